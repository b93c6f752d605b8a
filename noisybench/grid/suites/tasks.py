"""Proves that a suite's tasks came out on this machine as they did for its shipped results."""

from collections.abc import Iterable

from noisybench.contracts import InputError
from noisybench.grid.outside.layout import checksums
from noisybench.grid.planned import PlannedCell
from noisybench.grid.suites.definitions import Suite, task_name
from noisybench.pipeline.draws import Draw, stored_draw


def task_checksums(cells: Iterable[PlannedCell]) -> dict[str, dict[str, str]]:
    tasks = {task_name(planned.cell): planned for planned in cells}
    return {
        name: checksums(planned.data, Draw.load(stored_draw(planned.data, planned.draw_settings)))
        for name, planned in tasks.items()
    }


def require_same_tasks(suite: Suite, cells: Iterable[PlannedCell]) -> None:
    for name, found in task_checksums(cells).items():
        for what, checksum in suite.checksums[name].items():
            if found[what] != checksum:
                raise InputError(
                    f"{name}: the {what} here are not those of {suite.label}, so no result could be ranked on it. "
                    "Use the whole dataset as it is downloaded, with no edits. If you do, report this as a fault."
                )
