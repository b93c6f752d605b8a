"""Runs all studies side by side, a round at a time. Finished trials are replayed from their records."""

import logging
from collections.abc import Callable, Sequence

from noisybench.contracts import InputError
from noisybench.grid.executors.choice import open_executor
from noisybench.grid.executors.slurm.executor import require_slurm
from noisybench.grid.jobs import Job
from noisybench.grid.plan import Plan, make_jobs
from noisybench.grid.planned import PlannedCell
from noisybench.grid.progress import GridProgress
from noisybench.grid.resolved import Grid
from noisybench.grid.tuning.studies import Study, Trial, TrialFolder
from noisybench.pipeline.draws import Draw

logger = logging.getLogger(__name__)


def run_studies(studies: Sequence[Study], grid: Grid) -> None:
    settings = grid.settings
    if settings.on_slurm:
        require_slurm()
    with open_executor(settings) as executor:

        def train(jobs: Sequence[Job]) -> None:
            reached, most = max((study.search.proposed, study.search.budget) for study in studies)
            logger.info("Up to trial %d of %d: %d to train.", reached, most, len(jobs))
            with GridProgress(len(jobs), settings.debug, noun="trials") as progress:
                executor(jobs, progress)

        _run_rounds(studies, grid, train)


def replay_round(studies: Sequence[Study], grid: Grid) -> int:
    """Reads each study's next round from the records, and trains nothing. Returns how many trials have none."""
    folder = TrialFolder(grid.settings.out.absolute())
    trials = [trial for study in studies for trial in study.next_round()]
    _read_records(trials, folder)
    return sum(len(trial.cells) - len(trial.records) for trial in trials)


def _read_records(trials: Sequence[Trial], folder: TrialFolder) -> None:
    for trial in trials:
        trial.records = [record for planned in trial.cells if (record := folder.record(planned.header.key))]


def _run_rounds(studies: Sequence[Study], grid: Grid, train: Callable[[Sequence[Job]], None]) -> None:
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
            _read_records(trials, folder)
            study.search.tell([trial.score for trial in trials])


def _require_validation_labels(jobs: Sequence[Job]) -> None:
    for draw, job in {job.draw: job for job in jobs}.items():
        if not Draw.load(draw).validation_labels.any():
            raise InputError(f"{job.title}: no validation row has a label to score a trial on. Raise --validation.")
