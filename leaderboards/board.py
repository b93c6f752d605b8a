"""A committed board's results.csv, and the board.md that follows from it and the grid files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from noisybench.grid.board_folder import STALE, BoardFolder
from noisybench.reports import markdown
from noisybench.reports.boards import make_boards
from noisybench.reports.escaping import markdown as escaped
from noisybench.reports.tables import as_csv, cell_rows
from noisybench.results.records import Record

ROOT = Path(__file__).parent
NOT_RUN = "published"
"""Grid files for the papers' tables, which need a GPU and the full datasets."""


def board_folders(root: Path = ROOT) -> list[BoardFolder]:
    folders = (BoardFolder(path) for path in sorted(root.iterdir()) if path.name != NOT_RUN)
    return [folder for folder in folders if folder.grid_files]


def board_page(folder: BoardFolder, results: str, stale: bool) -> str:
    """board.md, from the text of results.csv."""
    files = ", ".join(f"[{escaped(name)}]({name})" for name in [*folder.requests, "results.csv"])
    paragraphs = [
        f"# {escaped(folder.path.name)}",
        f"> **Stale:** {STALE}" * stale,
        f"Made by `make leaderboards ONLY={folder.path.name}`. Files: {files}.",
        markdown.render(make_boards(folder.records(results), folder.metrics)),
    ]
    return "\n\n".join(filter(None, paragraphs))


def results_csv(records: Sequence[Record], grids: Mapping[str, Sequence[str]]) -> str:
    """`grids` names the files that ask for each key. They hold the notes, which can then change without training."""
    rows = cell_rows(records)
    for row in rows:
        row["grids"] = "; ".join(grids[row["key"]])
        del row["notes"]
    return as_csv(rows)
