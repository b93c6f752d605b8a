"""Jobs, which hold what a worker needs to run one cell, and their progress on standard error."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from rich.text import Text

from noisybench.contracts import InputKind
from noisybench.reports.folder_files import refresh
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Header, Record
from noisybench.results.tracks import noise_title
from noisybench.toolkit.escaping import printable


@dataclass(frozen=True)
class Job:
    header: Header
    code: str
    """The identity of the method and backbone when the job was planned."""
    kind: InputKind
    label_names: tuple[str, ...]
    encoded: Path
    draw: Path
    metrics: tuple[str, ...]
    folder: ResultsFolder
    planned: datetime
    light: bool
    """True if several such cells fit on one GPU."""
    trial: bool = False
    """True for a trial of tuning, whose data has no test split."""
    curves: bool = False
    """True to record the test metrics after each epoch."""
    time_limit: float | None = None
    """In seconds."""
    plugins: tuple[Path, ...] = ()
    """The grid's plugin files."""

    @property
    def title(self) -> str:
        cell = self.header.cell
        return f"{cell.dataset}, {cell.method}, {noise_title(cell, self.header.noise)}, seed {cell.seed}"

    def new_record(self) -> Record | None:
        """The cell's record, if it was written after this job was planned."""
        stored = self.folder.record(self.header.key)
        return stored if stored and stored.written > self.planned else None

    def write(self, record: Record) -> None:
        # A node's clock may lag behind that of the machine which planned the job and looks for a newer record.
        written = max(record.written, self.planned + timedelta.resolution)
        self.folder.write(record.model_copy(update={"written": written}))

    def done_by(self, record: Record) -> bool:
        """Whether the record holds all that this job was to find."""
        measured = record.status == "ok" and record.metrics.keys() >= {*self.metrics}
        return measured and (not self.curves or record.has_curves(self.metrics))

    def record_loss(self, reason: str, traceback: str) -> None:
        """For a job that ended without a word. Its checkpoints stay, for the next attempt."""
        stored = self.new_record()
        if not (stored and stored.status == "ok"):
            self.write(self.header.concluded("failed", reason=reason, traceback=traceback))

    def record_overrun(self) -> None:
        self.record_loss(f"It reached the time limit of {self.time_limit:g} s. Raise --time-limit.", "")


class Watcher(Protocol):
    def running(self, jobs: Sequence[Job]) -> None:
        """Called again and again while jobs run."""

    def recorded(self, job: Job) -> None:
        """Called once the job's record is written."""


logger = logging.getLogger(__name__)

_REFRESH_SECONDS, _MOST_TIME_REFRESHING = 20, 0.02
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
        self._logged = time.monotonic()
        self._refresh_due = self._logged + _REFRESH_SECONDS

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
        if not job.trial and (start := time.monotonic()) > self._refresh_due:
            refresh(job.folder, warn=False)  # the last one does
            # A folder of thousands of cells takes seconds, in which finished workers wait.
            self._refresh_due = start + max(_REFRESH_SECONDS, (time.monotonic() - start) / _MOST_TIME_REFRESHING)

    def _line_is_due(self) -> bool:
        bar = self.tasks[0]
        at_a_step = (bar.completed * _LINES_IN_A_LOG) % (bar.total or 1) < _LINES_IN_A_LOG
        return self._debug or at_a_step or time.monotonic() - self._logged > _LONGEST_SILENCE


def _running_line(job: Job) -> Text:
    stage = "starting"
    with suppress(OSError):
        stage = job.folder.work_file(job.header.key, "progress").read_text() or stage
    return Text(printable(f"  {job.title}: {stage}"), style="dim", no_wrap=True, overflow="ellipsis")
