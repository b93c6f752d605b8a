"""Opens what `leaderboard` and `plot` read: results folders, results.csv files and published boards."""

from collections.abc import Iterable
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.grid.board_folder import STALE, BoardFolder
from noisybench.reports.reading import Results, Source
from noisybench.reports.results_csv import read_cells, read_text
from noisybench.results.folder import ResultsFolder


def open_results(paths: Iterable[Path | str]) -> Results:
    return Results([_source(Path(path).expanduser()) for path in list(paths) or ["results"]])


def _source(path: Path) -> Source:
    folder = ResultsFolder(path)
    if path.is_dir() and (records := folder.records()):
        return Source(records, folder)
    table = path / "results.csv" if path.is_dir() else path
    if not table.exists():
        raise InputError(
            f"{path} holds no results. Give the --out folder of `noisybench run`, a results.csv, or a board's folder."
        )
    board = BoardFolder(table.parent)
    cells = read_cells(read_text(table), str(table))
    # The notes of a board's grid files say where it is reduced, so they go with its table wherever that is shown.
    if not (board.grid_files and all("grids" in row for _, row in cells)):
        return Source([record for record, _ in cells])
    notice = [f"The board {table.parent.resolve().name} is stale: {STALE}"] * board.says_stale
    return Source(board.annotated(cells, notice), metrics=board.metrics)
