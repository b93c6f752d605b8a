"""A committed board: its grid files, its results.csv, and the board.md that follows from those alone."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from noisybench.grid.request import Request
from noisybench.pipeline.scoring import canonical_name
from noisybench.reports import markdown
from noisybench.reports.boards import make_boards
from noisybench.reports.detection import MEASURES
from noisybench.reports.escaping import markdown as escaped
from noisybench.reports.escaping import spreadsheet
from noisybench.reports.tables import as_csv, cell_rows, detection_column
from noisybench.results.records import DEFAULT_METRICS, Cell, DataSummary, Protocol, Record

ROOT = Path(__file__).parent
NOT_RUN = "published"
"""Grid files for the papers' tables, which need a GPU and the full datasets."""

_COUNTS = ("test_rows", "test_rows_without_label", "labels_without_test_positive")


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

    def render(self, results: str) -> str:
        """board.md, from the text of results.csv."""
        boards = make_boards(map(self._record, read_rows(results)), self.metrics)
        files = ", ".join(f"[{escaped(name)}]({name})" for name in [*self.requests, "results.csv"])
        origin = f"Made by `make leaderboards ONLY={self.path.name}`. Files: {files}."
        return f"# {escaped(self.path.name)}\n\n{origin}\n\n{markdown.render(boards)}"

    def _record(self, row: Mapping[str, str]) -> Record:
        rate = float(row["rate"]) if row["rate"] else None
        protocol = Protocol.model_validate({name: row[name] for name in Protocol.model_fields if row.get(name)})
        cell = Cell.model_validate({**row, "rate": rate, "protocol": protocol})
        grids = (self.requests[name].settings_for(cell.dataset) for name in row["grids"].split("; "))
        return Record.model_validate(
            {
                **{name: row[name] for name in ("key", "noise", "status", "reason")},
                "cell": cell,
                "data": DataSummary(
                    hash=row["data"], caption=row["caption"], labels=int(row["labels"]), rows={}, user_file=False
                ),
                "display_name": row["name"],
                "marks": row["marks"].split(),
                "notes": [note for settings in grids for note in settings.notes],
                "parameters": {},
                # A build takes cells by their keys, which cover the code, so it never mixes versions.
                "sources": dict.fromkeys(("harness", "noise_model", "backbone"), ""),
                "metrics": {name: row[name] for name in self.metrics if row.get(name)},
                "counts": {name: row[name] for name in _COUNTS if row[name]},
                "detection": {each.name: value for each in MEASURES if (value := row[detection_column(each.name)])},
            }
        )


def board_folders(root: Path = ROOT) -> list[BoardFolder]:
    folders = (BoardFolder(path) for path in sorted(root.iterdir()) if path.name != NOT_RUN)
    return [folder for folder in folders if folder.grid_files]


def results_csv(records: Sequence[Record], grids: Mapping[str, Sequence[str]]) -> str:
    """The usual columns, and what else the board says. `grids` names the files that ask for each key."""
    more = {
        record.key: {
            "grids": "; ".join(grids[record.key]),
            "rate": record.cell.rate,
            "caption": record.data.caption,
            "labels": record.data.labels,
            **{name: record.counts.get(name) for name in _COUNTS},
        }
        for record in records
    }
    return as_csv([row | more[row["key"]] for row in cell_rows(records)])


def read_rows(results: str) -> list[dict[str, str]]:
    return [{name: _typed(text) for name, text in row.items()} for row in csv.DictReader(io.StringIO(results))]


def _typed(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return text[1:] if spreadsheet(text[1:]) == text else text
