"""The files of a results folder that follow from its records."""

from noisybench.reports import markdown
from noisybench.reports.boards import make_boards
from noisybench.reports.tables import as_csv, cell_rows
from noisybench.results.folder import ResultsFolder, current
from noisybench.results.records import Record
from noisybench.toolkit.files import write_text


def refresh(folder: ResultsFolder) -> list[Record]:
    """Rewrite them, and return the current records."""
    with folder.lock("derived"):
        records = current(folder.records())
        if records:
            write_text(folder.path / "results.csv", as_csv(cell_rows(records)))
            write_text(folder.path / "leaderboard.md", markdown.render(make_boards(records)))
    return records
