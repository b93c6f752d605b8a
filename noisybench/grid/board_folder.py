"""A published board: a folder of grid files, with the results.csv of their cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from noisybench.grid.request import Request
from noisybench.grid.suites.definitions import Suite
from noisybench.pipeline.scoring import canonical_name
from noisybench.reports.results_csv import read_cells, read_text
from noisybench.results.records import DEFAULT_METRICS, Record

STALE = "today's code gives these cells other keys, so training them again may give other numbers."
"""What the board.md of a stale board says."""


@dataclass(frozen=True)
class BoardFolder:
    path: Path

    @cached_property
    def grid_files(self) -> list[Path]:
        return [*self.path.glob("grid.toml"), *sorted(self.path.glob("grid-*.toml"))]

    @cached_property
    def requests(self) -> dict[str, Request]:
        """By the grid file's name."""
        return {path.name: Request.of({}, path) for path in self.grid_files}

    @cached_property
    def metrics(self) -> list[str]:
        asked = (name for request in self.requests.values() for name in request.settings.metrics or DEFAULT_METRICS)
        return list(dict.fromkeys(map(canonical_name, asked)))

    @property
    def suite(self) -> Suite | None:
        return next((request.suite for request in self.requests.values()), None)

    @property
    def results_file(self) -> Path:
        """A suite's is in the package, which ships it."""
        own = self.path / "results.csv"
        return self.suite.results_file if not own.exists() and self.suite else own

    @property
    def says_stale(self) -> bool:
        page = self.path / "board.md"
        return page.exists() and STALE in read_text(page)

    def records(self, results: str) -> list[Record]:
        """From the text of results.csv."""
        return self.annotated(read_cells(results, str(self.results_file)))

    def annotated(self, cells: Iterable[tuple[Record, Mapping[str, str]]], first: Sequence[str] = ()) -> list[Record]:
        """With the notes of the grid files that asked for each, after the notes `first`."""
        asked = [(record, (record.cell.dataset, row.get("grids", ""))) for record, row in cells]
        notes = {origin: (*first, *self._notes(*origin)) for origin in {origin for _, origin in asked}}
        return [record.model_copy(update={"notes": notes[origin]}) for record, origin in asked]

    def _notes(self, dataset: str, grids: str) -> tuple[str, ...]:
        requests = (self.requests[name] for name in grids.split("; ") if name in self.requests)
        return tuple(note for request in requests for note in request.settings_for(dataset).notes)
