"""Progress and warnings, on standard error."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from rich.text import Text

from noisybench.grid.jobs import Job
from noisybench.reports.derived import refresh
from noisybench.reports.escaping import printable

logger = logging.getLogger(__name__)

_REFRESH_SECONDS = 20
_MOST_RUNNING_SHOWN = 8
_LINES_IN_A_LOG, _LONGEST_SILENCE = 6, 120


class GridProgress(Progress):
    """A bar with the time left, and under it the running cells. In a log, a line now and then."""

    def __init__(self, total: int, debug: bool, noun: str = "cells") -> None:
        self._lines: list[Text] = []
        columns = (
            BarColumn(),
            MofNCompleteColumn(),
            noun,
            TimeElapsedColumn(),
            "left",
            TimeRemainingColumn(),
        )
        console = Console(stderr=True)
        hidden = debug or not (console.is_terminal or console.is_jupyter)
        # Cells take minutes, so the speed is judged on the whole run.
        super().__init__(*columns, console=console, transient=True, disable=hidden, speed_estimate_period=1e9)
        self._bar, self._debug = self.add_task("", total=total), debug
        self._refreshed = self._logged = time.monotonic()

    def get_renderables(self) -> Iterator[RenderableType]:
        yield from super().get_renderables()
        yield from self._lines

    def running(self, jobs: Sequence[Job]) -> None:
        self._lines = [_running_line(job) for job in jobs[:_MOST_RUNNING_SHOWN]]

    def recorded(self, job: Job) -> None:
        self.advance(self._bar)
        record = job.folder.record(job.header.key)
        if record and record.status == "failed":
            logger.error("%s failed: %s", job.title, record.traceback if self._debug else record.reason)
        elif self.disable and self._line_is_due():
            bar, self._logged = self.tasks[0], time.monotonic()
            left = f", about {bar.time_remaining:.0f} s left" if bar.time_remaining else ""
            logger.info("[%d/%d] %s%s", bar.completed, bar.total, job.title, left)
        if not job.trial and time.monotonic() - self._refreshed > _REFRESH_SECONDS:
            refresh(job.folder, warn=False)  # the last one does
            self._refreshed = time.monotonic()

    def _line_is_due(self) -> bool:
        bar = self.tasks[0]
        at_a_step = (bar.completed * _LINES_IN_A_LOG) % (bar.total or 1) < _LINES_IN_A_LOG
        return self._debug or at_a_step or time.monotonic() - self._logged > _LONGEST_SILENCE


def _running_line(job: Job) -> Text:
    stage = "starting"
    with suppress(OSError):
        stage = job.folder.work_file(job.header.key, "progress").read_text() or stage
    return Text(printable(f"  {job.title}: {stage}"), style="dim", no_wrap=True, overflow="ellipsis")
