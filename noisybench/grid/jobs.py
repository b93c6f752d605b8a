"""What a worker needs to run one cell: plain data, and paths in the cache."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from noisybench.contracts import InputKind
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Header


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

    @property
    def title(self) -> str:
        return cell_title(self.header)


def cell_title(header: Header) -> str:
    cell = header.cell
    return f"{cell.dataset}, {cell.method}, {cell.noise_model} {header.noise:g}, seed {cell.seed}"
