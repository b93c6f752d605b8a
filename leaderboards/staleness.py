"""Whether today's code would train a committed board's cells again. It reads no dataset."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from leaderboards.outside_rows import OUTSIDE_ROWS
from noisybench.contracts import Dataset, DatasetSource, InputError, InputKind
from noisybench.grid.components import DatasetGrid, Grid, resolve
from noisybench.grid.expansion import PlannedCell, expand_cells
from noisybench.grid.request import Request
from noisybench.registry.catalogue import Named
from noisybench.results.records import RESULTS_VERSION, STALE, Cell, Record
from noisybench.results.tracks import dataset_in_track
from noisybench.suites.definitions import Suite, suite_of
from noisybench.suites.protocol import with_choices
from noisybench.suites.shipped import marked_if_stale
from noisybench.suites.sources import BoardFolder


class _Unread(DatasetSource):
    """Stands for a dataset, whether or not it is on this machine."""

    kind: InputKind = Field(exclude=True)  # or it would be part of the dataset's label
    sparse: bool = Field(exclude=True)

    def load(self) -> Dataset:
        raise InputError("A board's cells are worked out without its data.")

    def absence(self) -> str:
        return "It is not read."

    def expected_kind(self) -> InputKind:
        return self.kind

    def expects_sparse(self) -> bool:
        return self.sparse


def is_stale(folder: BoardFolder, results: str) -> bool:
    """Unless the grid files ask for just the cells of `results`, and their components' versions are today's."""
    return bool(stale_methods(folder, results))


def stale_methods(folder: BoardFolder, results: str) -> set[str]:
    """The display names of those with a cell that is lacking, is not asked for, or is of another version."""
    records = folder.records(results)
    asked = (planned for request in folder.requests.values() for planned in _cells(request, records))
    today = {planned.cell: planned.display_name for planned in asked}
    today |= _outside_cells(folder.suite) if folder.suite else {}
    stored = {record.cell: record.display_name for record in records}
    names = today | stored
    older = {record.display_name for record in records if _is_older(record)}
    return older | {names[cell] for cell in today.keys() ^ stored.keys()}


def _is_older(record: Record) -> bool:
    return STALE in marked_if_stale(record).marks or record.sources["harness"] != str(RESULTS_VERSION)


def listed(readme: str, name: str, stale: bool) -> str:
    """The README, whose list says after this board's link whether it is stale."""
    link = re.escape(f"| [{name}]({name}/board.md)")
    return re.sub(rf"(?m)^({link})( \(stale\))?", r"\1 (stale)" if stale else r"\1", readme)


def suite_methods(request: Request) -> list[str]:
    """By the names that they are asked for under. A grid file of a suite runs the same ones on all its datasets."""
    return [method.label for method in resolve(request).datasets[0].methods[None]]


def _cells(request: Request, records: Sequence[Record]) -> list[PlannedCell]:
    """A suite's methods have the options that its search chose for these records."""
    grid = resolve(request)
    if suite := suite_of(request):
        found = {(*dataset_in_track(record.cell), record.display_name): record.cell.method for record in records}
        grid = with_choices(grid, suite, lambda data, track, given: found.get((data, track, given.label), given.label))
    return _listed_cells(grid)


def _outside_cells(suite: Suite) -> dict[Cell, str]:
    return {
        cell: row.name
        for row in OUTSIDE_ROWS.get(suite.label, ())
        for request in row.requests(suite).values()
        for cell in row.cells(_listed_cells(resolve(request)))
    }


def _listed_cells(grid: Grid) -> list[PlannedCell]:
    return expand_cells(replace(grid, datasets=list(map(_unread, grid.datasets)), dry_run=True), "cpu")


def _unread(part: DatasetGrid) -> DatasetGrid:
    # Only the built-in datasets, which are never absent, do not say their kind.
    kind = part.source.component.expected_kind() or "features"
    return replace(
        part, source=Named(part.source.label, _Unread(kind=kind, sparse=part.source.component.expects_sparse()))
    )
