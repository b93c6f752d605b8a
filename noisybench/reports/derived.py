"""The files of a results folder that follow from its records."""

import logging
from contextlib import suppress
from pathlib import Path

from noisybench.reports import html, markdown
from noisybench.reports.boards import Board, make_boards
from noisybench.reports.tables import as_csv, cell_rows
from noisybench.results.folder import ResultsFolder, current
from noisybench.results.records import Record
from noisybench.toolkit.files import write_text

logger = logging.getLogger(__name__)


def refresh(folder: ResultsFolder) -> list[Record]:
    """Rewrite them, and return the current records."""
    with folder.lock("derived"):
        records = current(folder.records())
        if records:
            write_text(folder.path / "results.csv", as_csv(cell_rows(records)))
            boards = make_boards(records)
            write_text(folder.path / "leaderboard.md", markdown.render(boards))
            _write_report(folder.path / "report.html", boards)
    return records


def _write_report(path: Path, boards: list[Board]) -> None:
    """Whatever goes wrong here, the run ends with its results, and no older report passes for theirs."""
    if path.exists() and not html.is_report(path):
        logger.warning("%s is not noisybench's, and was left as it is. Move it to get the report.", path)
        return
    try:
        write_text(path, html.render(boards))
    except Exception as error:
        logger.warning("%s was not written, but all results are kept. %s: %s", path, type(error).__name__, error)
        with suppress(OSError):
            path.unlink()
