"""The one way from a request to its records, for the command, the Python function and the committed boards."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from noisybench.grid.executors.choice import open_executor
from noisybench.grid.executors.slurm.executor import require_slurm
from noisybench.grid.plan import Plan, make_jobs, make_plan
from noisybench.grid.progress import GridProgress
from noisybench.grid.request import Request
from noisybench.grid.resolved import Grid, resolve
from noisybench.grid.suites.rate_search import searched
from noisybench.grid.suites.standing import with_shipped
from noisybench.reports.derived import refresh, require_replaceable
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Record

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GridRun:
    plan: Plan
    folder_records: list[Record]
    """All current records of the results folder, those of other grids included."""

    @property
    def records(self) -> list[Record]:
        keys = {planned.header.key for planned in self.plan.cells}
        return [record for record in self.folder_records if record.key in keys]

    @property
    def failed(self) -> bool:
        return any(record.status == "failed" for record in self.records)


def plan_grid(request: Request) -> Plan:
    return _plan(request, resolve(request))


def run_grid(request: Request) -> GridRun:
    grid = resolve(request)
    require_replaceable(ResultsFolder(grid.settings.out), grid.inputs)
    plan = _plan(request, grid)
    return GridRun(plan, execute(plan))


def _plan(request: Request, grid: Grid) -> Plan:
    return make_plan(searched(request, grid, request.suite) if request.suite else grid)


def execute(plan: Plan) -> list[Record]:
    """Carry a plan out, and return all current records of its folder."""
    settings = plan.grid.settings
    if plan.pending and settings.on_slurm:
        require_slurm()  # before the encoding, which can take long
    plan.folder.create()
    jobs = make_jobs(plan)
    logger.info("%d cells, %d to train.", len(plan.cells), len(jobs))
    try:
        for key, twin in plan.rescored.items():
            if kept := plan.folder.scores(twin):
                plan.folder.write_scores(key, kept)
        for record in plan.updates:
            plan.folder.write(record)
        if jobs:
            with open_executor(settings) as executor, GridProgress(len(jobs), settings.debug) as progress:
                executor(jobs, progress)
    finally:
        records = refresh(plan.folder, shown=with_shipped)
    trained = {job.header.key for job in jobs}
    _warn(record for record in records if record.key in trained)
    return records


def _warn(records: Iterable[Record]) -> None:
    """One warning for each method and dataset; the records keep them all."""
    first = {(record.cell.dataset, record.cell.method): record for record in records if record.warnings}
    for (dataset, method), record in first.items():
        logger.warning("%s on %s: %s", method, dataset, " ".join(record.warnings))
