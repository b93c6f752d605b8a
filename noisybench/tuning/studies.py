"""Studies, each of which tunes one method on one dataset at one rate, and never has the test split.

All run side by side, a round at a time. Finished trials are replayed from their records.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

from noisybench.contracts import InputError, Method
from noisybench.datasets.loading import Loaded
from noisybench.datasets.profiles import Absent
from noisybench.grid.components import DatasetGrid, Grid
from noisybench.grid.executors.slurm import require_slurm
from noisybench.grid.expansion import PlannedCell, expand_cells
from noisybench.grid.jobs import GridProgress, Job
from noisybench.grid.plan import Plan, is_misplaced, job_devices, make_jobs, open_executor
from noisybench.pipeline.draws import Draw
from noisybench.registry.catalogue import METHODS, Named
from noisybench.registry.specs import MOST_CELLS, Spec
from noisybench.reports.selection import grouped
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Record
from noisybench.toolkit.seeds import stream_seed

logger = logging.getLogger(__name__)


class Proposals(Protocol):
    """A search over one method's options."""

    defaults: dict[str, Any]
    budget: int
    proposed: int

    @property
    def space(self) -> Collection[str]:
        """The options that it varies."""

    def ask(self) -> list[dict[str, Any]]:
        """The next round's options; none once the budget is spent."""

    def tell(self, scores: Sequence[float | None]) -> None: ...


NewSearch = Callable[[Method, int], Proposals]
"""From the method and a seed."""


class TrialFolder(ResultsFolder):
    """Keeps its records beside `cells`, where nothing that makes a leaderboard looks."""

    def _record_path(self, key: str) -> Path:
        return self.path / "trials" / f"{key}.json"


@dataclass
class Trial:
    options: dict[str, Any]
    """The searched ones."""
    cells: list[PlannedCell]
    """One for each seed; none if the method refuses these options."""
    records: list[Record] = field(default_factory=list)

    @property
    def score(self) -> float | None:
        """None unless every seed has one: the mean of the rest would be a lucky sample."""
        scores = [record.validation_score for record in self.records if record.validation_score is not None]
        return fmean(scores) if scores and len(scores) == len(self.cells) else None

    @property
    def failed(self) -> bool:
        return any(record.status == "failed" for record in self.records)


MayReplace = Callable[[Trial, Trial], bool]
"""Whether a trial is far enough ahead of the defaults' trial to be chosen."""


class Study:
    def __init__(
        self, method: Named[Method], seeds: list[PlannedCell], new_search: NewSearch, may_replace: MayReplace
    ) -> None:
        """`seeds` are the grid's cells of the method as the user gave it."""
        self.method, self.cell, self.seeds = method, seeds[0].cell, seeds
        self.noise = seeds[0].noise
        self.fixed = method.component.model_dump(mode="json", exclude_unset=True)
        self.spec = str(Spec(method.name, self.fixed))
        self.display_name = self.spec if seeds[0].display_name == method.label else seeds[0].display_name
        self.search = new_search(method.component, stream_seed(self.cell.seed, "tuning"))
        self.trials: list[Trial] = []
        self._may_replace = may_replace

    @property
    def name(self) -> str:
        return f"{self.cell.dataset}, {self.spec}, {self.seeds[0].noise_title}"

    @property
    def judged_on(self) -> str:
        return f"{'clean' if self.cell.protocol.clean_validation else 'noisy'} validation labels"

    @property
    def skip_reason(self) -> str | None:
        records = self.trials[0].records if self.trials else []
        return self.seeds[0].skip_reason or next((each.reason for each in records if each.status == "skipped"), None)

    @property
    def best(self) -> Trial | None:
        """Among equals the earliest, so the defaults stay unless something beats them."""
        scored = [trial for trial in self.trials if trial.score is not None]
        if scored and (defaults := scored[0]) is self.trials[0]:
            scored = [defaults, *(trial for trial in scored[1:] if self._may_replace(trial, defaults))]
        return max(scored, key=lambda trial: trial.score or 0.0, default=None)

    @property
    def chosen(self) -> dict[str, Any]:
        """The searched options' values: the defaults if no trial has a score."""
        return self.best.options if self.best else self.search.defaults

    @property
    def chosen_spec(self) -> Spec:
        return Spec(self.method.name, self.fixed | self.chosen)

    def next_round(self) -> list[Trial]:
        trials = [] if self.skip_reason else [Trial(options, self._cells(options)) for options in self.search.ask()]
        self.trials += trials
        return trials

    def _cells(self, options: Mapping[str, Any]) -> list[PlannedCell]:
        try:
            method = METHODS.build(Spec(self.method.name, {**self.fixed, **options}))
        except InputError:
            return []
        named = {"method": method.label}
        cells = [
            replace(seed, method=method, cell=seed.cell.model_copy(update=named), display_name=method.label)
            for seed in self.seeds
        ]
        return [] if cells[0].skip_reason else cells


def make_studies(
    grids: Iterable[Grid], new_search: NewSearch, trial_seeds: int, may_replace: MayReplace = lambda *_: True
) -> list[Study]:
    """For every method of the grids at each dataset and rate, the references included."""
    studies = [
        Study(method, seeds, new_search, may_replace)
        for grid in grids
        for method, seeds in _methods_and_seeds(grid, trial_seeds)
    ]
    if (count := sum(study.search.budget for study in studies) * trial_seeds) > MOST_CELLS:
        raise InputError(f"Tuning would take {count:,} trainings; the limit is {MOST_CELLS:,}. Give fewer --trials.")
    return studies


def _methods_and_seeds(grid: Grid, trial_seeds: int) -> Iterator[tuple[Named[Method], list[PlannedCell]]]:
    by_dataset = grouped(expand_cells(grid, job_devices(grid.settings)[0]), lambda planned: planned.cell.dataset)
    for part in grid.datasets:
        if part.source.label not in by_dataset:
            continue
        cells = _blind(by_dataset[part.source.label])
        _require_tunable(cells, trial_seeds)
        seeds = grouped(cells, lambda planned: (planned.cell.rate, planned.cell.method))
        for rate in dict.fromkeys(rate for rate, _ in seeds):
            for method in _methods_as_given(part, rate):
                if (rate, method.label) in seeds:
                    yield method, seeds[rate, method.label][:trial_seeds]


def _blind(cells: list[PlannedCell]) -> list[PlannedCell]:
    if isinstance(cells[0].data, Absent):
        return cells
    data = Loaded(cells[0].data.label, replace(cells[0].data.dataset, test=None), in_grid=True)
    return [replace(planned, data=data) for planned in cells]


def _methods_as_given(part: DatasetGrid, rate: float | None) -> list[Named[Method]]:
    """`gce` and `gce[q=0.7]` are one cell of a grid but two studies, as only the second has q fixed."""
    methods = part.methods.get(rate, [])
    if part.ceiling:  # the reference comes first
        methods = [methods[-1], *methods[:-1]] if methods else [part.ceiling]
    return list({(method.label, *sorted(method.component.model_fields_set)): method for method in methods}.values())


def _require_tunable(cells: list[PlannedCell], trial_seeds: int) -> None:
    first = cells[0].cell
    if not first.protocol.validation:
        raise InputError(f"{first.dataset} has no validation split to score trials on. Give --validation 0.1.")
    for setting in ("backbone", "noise_model", "trusted"):
        if len({getattr(planned.cell, setting) for planned in cells}) > 1:
            raise InputError(
                f"Options are chosen for each dataset and rate, so tuning takes one --{setting.replace('_', '-')}. "
                "Tune each into a grid file of its own, with --write."
            )
    if trial_seeds > (seeds := len({planned.cell.seed for planned in cells})):
        raise InputError(f"--trial-seeds {trial_seeds} is more than the grid's {seeds} seeds. Raise --seeds.")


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
        is_done = stored and stored.status == "ok" and not is_misplaced(stored, grid.settings)
        return planned.header.key not in tried and not is_done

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
        if not Draw.load(draw).sparse("validation_labels").nnz:
            raise InputError(f"{job.title}: no validation row has a label to score a trial on. Raise --validation.")
