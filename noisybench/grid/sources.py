"""Opens what `leaderboard` and `plot` read: results folders, results.csv files, published boards and suites."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.grid.board_folder import STALE, BoardFolder
from noisybench.grid.suites.definitions import SUITES, Suite
from noisybench.grid.suites.standing import standing
from noisybench.grid.suites.submissions import ABOUT_FILE, read_submission
from noisybench.reports.reading import Results, Source
from noisybench.reports.results_csv import read_cells, read_text
from noisybench.reports.selection import grouped
from noisybench.results.folder import ResultsFolder


def open_results(paths: Iterable[Path | str]) -> Results:
    given = list(paths) or ["results"]
    suites = {path: SUITES[str(path)] for path in given if str(path) in SUITES and not _holds_results(Path(path))}
    sources = [_source(Path(path).expanduser()) for path in given if path not in suites]
    return Results(_on_suite(next(iter(suites.values())), sources) if suites else sources)


def _holds_results(path: Path) -> bool:
    """A user's results may have a suite's name."""
    return (path / "results.csv").exists() or any((path / "cells").glob("*.json"))


def _on_suite(suite: Suite, sources: Sequence[Source]) -> list[Source]:
    folders = {id(record): source.folder for source in sources for record in source.records}
    ranked = standing(suite, [record for source in sources for record in source.records])
    by_folder = grouped(ranked, lambda record: folders.get(id(record)))
    return [Source(records, folder, suite.settings["metrics"]) for folder, records in by_folder.items()]


def _source(path: Path) -> Source:
    folder = ResultsFolder(path)
    if path.is_dir() and (records := folder.records()):
        return Source(records, folder)
    if (path / ABOUT_FILE).exists():
        return Source(read_submission(path))
    board = BoardFolder(path if path.is_dir() else path.parent)
    table = board.results_file if path.is_dir() else path
    if not table.exists():
        raise InputError(
            f"{path} holds no results. Give the --out folder of `noisybench run`, a results.csv, or a board's folder."
        )
    cells = read_cells(read_text(table), str(table))
    # The notes of a board's grid files say where it is reduced, so they go with its table wherever that is shown.
    if not (board.grid_files and all("grids" in row for _, row in cells)):
        return Source([record for record, _ in cells])
    notice = [f"The board {board.path.resolve().name} is stale: {STALE}"] * board.says_stale
    return Source(board.annotated(cells, notice), metrics=board.metrics)
