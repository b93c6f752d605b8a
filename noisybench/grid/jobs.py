"""What a worker needs to run one cell: plain data, and paths in the cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

from noisybench.contracts import InputKind
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Header, Record


@dataclass(frozen=True)
class Job:
    header: Header
    code: str
    """The fingerprint of the method and backbone when the job was planned."""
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
        return cell_title(self.header)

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


def cell_title(header: Header) -> str:
    cell = header.cell
    return f"{cell.dataset}, {cell.method}, {cell.noise_model} {header.noise:g}, seed {cell.seed}"
