"""`run`: train a grid into a results folder."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisybench.api.progress import GridProgress
from noisybench.grid.executors import open_executor
from noisybench.grid.plan import Plan, make_jobs, make_plan
from noisybench.grid.request import Request
from noisybench.grid.settings import Settings
from noisybench.grid.slurm.executor import require_slurm
from noisybench.reports.derived import refresh
from noisybench.reports.tables import cell_rows
from noisybench.results.records import Record

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


def run(
    methods: Iterable[str] | str | None = None,
    noise: Iterable[float] | float | str | None = None,
    *,
    config: Path | str | None = None,
    **settings: Any,
) -> "pd.DataFrame":
    """Train what the grid still lacks, and return the folder's results.csv table.

    `settings` are the flags of `noisybench run`, with underscores; `references=False` is
    `--no-references`. Bad settings or data raise `InputError` before any training. A failed cell
    raises nothing: its `status` is "failed".
    """
    import pandas as pd

    request = Request.of({"methods": methods, "noise": noise, **settings}, Path(config) if config else None)
    rows = cell_rows(execute(make_plan(request), request.settings))
    return pd.DataFrame(
        [{name: float("nan") if value is None else value for name, value in row.items()} for row in rows]
    )


def execute(plan: Plan, settings: Settings) -> list[Record]:
    """Carry a plan out, and return all current records of its folder."""
    if plan.pending and settings.on_slurm:
        require_slurm()  # before the encoding, which can take long
    plan.folder.create()
    jobs = make_jobs(plan)
    logger.info("%d cells, %d to train.", len(plan.cells), len(jobs))
    try:
        for record in plan.updates:
            plan.folder.write(record)
        if jobs:
            with open_executor(settings) as executor, GridProgress(len(jobs), settings.debug) as progress:
                executor(jobs, progress)
    finally:
        records = refresh(plan.folder)
    trained = {job.header.key for job in jobs}
    _warn(record for record in records if record.key in trained)
    return records


def _warn(records: Iterable[Record]) -> None:
    """One warning for each method and dataset; the records keep them all."""
    first = {(record.cell.dataset, record.cell.method): record for record in records if record.warnings}
    for (dataset, method), record in first.items():
        logger.warning("%s on %s: %s", method, dataset, " ".join(record.warnings))
