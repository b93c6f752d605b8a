"""Runs all studies side by side, a round at a time. Finished trials are replayed from their records."""

from collections.abc import Callable, Sequence

from noisybench.contracts import InputError
from noisybench.grid.jobs import Job
from noisybench.grid.plan import Plan, make_jobs
from noisybench.grid.planned import PlannedCell
from noisybench.grid.resolved import Grid
from noisybench.grid.tuning.studies import Study, TrialFolder
from noisybench.pipeline.draws import Draw


def run_studies(studies: Sequence[Study], grid: Grid, train: Callable[[Sequence[Job]], None]) -> None:
    folder = TrialFolder(grid.settings.out.absolute())
    folder.create()
    plan, tried = Plan(grid, folder, []), set[str]()

    def to_train(planned: PlannedCell) -> bool:
        """A failed trial is tried once by each command."""
        stored = folder.record(planned.header.key)
        return planned.header.key not in tried and not (stored and stored.status == "ok")

    while rounds := [(study, trials) for study in studies if (trials := study.next_round())]:
        cells = {planned.header.key: planned for _, trials in rounds for trial in trials for planned in trial.cells}
        plan.pending = list(filter(to_train, cells.values()))
        if jobs := make_jobs(plan, trials=True):
            _require_validation_labels(jobs)
            train(jobs)
        tried |= cells.keys()
        for study, trials in rounds:
            for trial in trials:
                trial.records = [record for planned in trial.cells if (record := folder.record(planned.header.key))]
            study.search.tell([trial.score for trial in trials])


def _require_validation_labels(jobs: Sequence[Job]) -> None:
    for draw, job in {job.draw: job for job in jobs}.items():
        if not Draw.load(draw).validation_labels.any():
            raise InputError(f"{job.title}: no validation row has a label to score a trial on. Raise --validation.")
