"""What a dry run prints: a grid's cells, and the data that this machine lacks for them."""

import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from noisybench.contracts import Component
from noisybench.grid.plan import Plan
from noisybench.grid.planned import PlannedCell
from noisybench.grid.resolved import Grid


def listing(plan: Plan) -> Iterator[str]:
    pending = {planned.cell for planned in plan.pending}
    for planned in plan.cells:
        yield f"{_place(planned)}: {_state(planned, planned.cell in pending)}"
    waiting = sum(bool(planned.missing) for planned in plan.pending)
    lack = f", {waiting} of them without their data" if waiting else ""
    yield f"{len(plan.cells)} cells, {len(pending)} to train{lack}."
    yield from missing_data(plan.grid, plan.cells)


def missing_data(grid: Grid, cells: Iterable[PlannedCell]) -> Iterator[str]:
    for name, advice in _missing(grid, cells).items():
        yield f"\nMissing: {name}\n{textwrap.indent(advice, '  ')}"


def _place(planned: PlannedCell) -> str:
    cell = planned.cell
    training = f"seed {cell.seed}, {cell.backbone}, trusted {cell.trusted:g}"
    return f"{cell.dataset}, {cell.method}, {planned.noise_title}, {training}"


def _state(planned: PlannedCell, pending: bool) -> str:
    if pending:
        return f"to train, needs {' and '.join(planned.missing)}" if planned.missing else "to train"
    return f"skipped, as {planned.skip_reason}" if planned.skip_reason else "finished"


def _missing(grid: Grid, cells: Iterable[PlannedCell]) -> dict[str, str]:
    """How to get each dataset and file."""
    missing = {}
    for source in (part.source for part in grid.datasets):
        if (advice := source.component.absence()) is not None:
            unlisted = "\nIts cells are not listed, as its plugin does not say which kind of inputs it has."
            missing[source.label] = advice if source.component.expected_kind() else advice + unlisted
    files = {path: part for planned in cells for path, part in planned.missing_files.items()}
    return missing | {str(path): _file_advice(path, part) for path, part in files.items()}


def _file_advice(path: Path, part: Component) -> str:
    purposes = [
        f"The option {name} names it: {field.description}.\n"
        for name, field in type(part).model_fields.items()
        if field.description and isinstance(value := getattr(part, name), Path) and value.expanduser() == path
    ]
    return f"{''.join(purposes)}No run downloads it. Put it at {path.absolute()}, or correct the path."
