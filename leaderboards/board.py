"""A committed board's results.csv, and the board.md that follows from it and the grid files."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.reports.boards import make_boards
from noisybench.reports.contents import Contents
from noisybench.reports.render import markdown
from noisybench.reports.results_csv import as_csv, cell_rows, read_text
from noisybench.results.records import Record
from noisybench.suites.shipped import marked_if_stale
from noisybench.suites.sources import STALE_BOARD, BoardFolder
from noisybench.suites.submissions import read_submission
from noisybench.toolkit.escaping import markdown as escaped

ROOT = Path(__file__).parent
NOT_RUN = "published"
"""Grid files for the papers' tables, which need a GPU and the full datasets."""


def board_folders(root: Path = ROOT) -> list[BoardFolder]:
    folders = (BoardFolder(path) for path in sorted(root.iterdir()) if path.name != NOT_RUN)
    return [folder for folder in folders if folder.grid_files]


def built_boards(root: Path = ROOT) -> list[BoardFolder]:
    return [folder for folder in board_folders(root) if folder.results_file.exists()]


@cache
def board_records(name: str) -> list[Record]:
    """The cells that this project trained for a committed board."""
    folder = BoardFolder(ROOT / name)
    return folder.records(read_text(folder.results_file))


def board_files(folder: BoardFolder, results: str, stale: bool) -> dict[Path, str]:
    """The text of each file. A suite's notes ship beside its results, as its grid files do not."""
    files = {folder.results_file: results, folder.path / "board.md": board_page(folder, results, stale)}
    if folder.suite:
        notes = dict.fromkeys(note for request in folder.requests.values() for note in request.settings.notes)
        files[folder.suite.notes_file] = "".join(f"{note}\n" for note in notes)
    return files


def board_page(folder: BoardFolder, results: str, stale: bool) -> str:
    """board.md, from the text of results.csv."""
    links = {name: name for name in folder.requests} | {"results.csv": _link(folder.results_file, folder)}
    files = ", ".join(f"[{escaped(name)}]({link})" for name, link in links.items())
    own = [*map(marked_if_stale, folder.records(results))]
    releases = ", ".join(sorted({record.provenance["noisybench"] for record in own if record.provenance}))
    records = [*submitted(folder), *own]  # among undated records, the last count as the newest
    paragraphs = [
        f"# {escaped(folder.path.name)}",
        f"> **Stale:** {STALE_BOARD}" if stale else "",
        f"Made by `make leaderboards ONLY={folder.path.name}`, with noisybench {releases}. Files: {files}.",
        markdown.render(Contents(make_boards(records, folder.metrics))),
    ]
    return "\n\n".join(filter(None, paragraphs))


def submitted(folder: BoardFolder) -> list[Record]:
    """The cells of all submissions, each of which is checked."""
    entries = [read_submission(path) for path in sorted(folder.path.glob("submissions/*/"))]
    names = [entry[0].display_name for entry in entries]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two submissions to {folder.path.name} are called {twice[0]}. Rename one, and run it again.")
    if folder.suite and (other := [each[0] for each in entries if each[0].cell.protocol.suite != folder.suite.label]):
        raise InputError(f"{other[0].display_name} ran on {other[0].cell.protocol.suite}, not on {folder.suite.label}.")
    notes = {name: (f"{name} was submitted: its author's scores were not trained again here.",) for name in names}
    return [each.model_copy(update={"notes": notes[each.display_name]}) for entry in entries for each in entry]


def _link(path: Path, folder: BoardFolder) -> str:
    return Path(os.path.relpath(path, folder.path)).as_posix()


def results_csv(records: Sequence[Record], grids: Mapping[str, Sequence[str]]) -> str:
    """`grids` names the files that ask for each key. They hold the notes, which can then change without training."""
    rows = cell_rows(records)
    for row in rows:
        row["grids"] = "; ".join(grids[row["key"]])
        del row["notes"]
    return as_csv(rows)
