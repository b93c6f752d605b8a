"""What a suite asks of a run: the tasks of its shipped results, and the same search for all methods."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from statistics import pstdev
from typing import Any

from noisybench.contracts import InputError, Method
from noisybench.grid.components import DatasetGrid, Grid
from noisybench.grid.expansion import PlannedCell, expand_cells
from noisybench.grid.plan import job_devices
from noisybench.grid.request import Request
from noisybench.pipeline.draws import Draw, stored_draw
from noisybench.registry.catalogue import METHODS, Named
from noisybench.registry.specs import Spec
from noisybench.reports.selection import grouped
from noisybench.results.records import REFERENCE_METHOD
from noisybench.results.tracks import NO_NOISE, Track, track_of
from noisybench.suites.definitions import Search, Suite
from noisybench.suites.manifests import checksums
from noisybench.tuning.search import moved_options, search_space
from noisybench.tuning.studies import Trial, make_studies, replay_round, run_studies

logger = logging.getLogger(__name__)

Choice = Callable[[str, Track, Named[Method]], Spec | str]
"""From a dataset, a track and a method as it was given, to that method with the options that the search chose."""


def task_checksums(suite: Suite, cells: Iterable[PlannedCell]) -> dict[str, dict[str, str]]:
    tasks = {suite.task_name(planned.cell): planned for planned in cells}
    return {
        name: checksums(planned.data, Draw.load(stored_draw(planned.data, planned.draw_settings)))
        for name, planned in tasks.items()
    }


def require_same_tasks(suite: Suite, cells: Iterable[PlannedCell]) -> None:
    for name, found in task_checksums(suite, cells).items():
        for what, checksum in suite.checksums[name].items():
            if found.get(what) != checksum:
                raise InputError(
                    f"{name}: the {what} here are not those of {suite.label}, so no result could be ranked on it. "
                    "Use the whole dataset as it is downloaded, with no edits. If you do, report this as a fault."
                )


class Candidates:
    """The trials of one method. They are fixed, so no score changes them."""

    def __init__(self, method: Method, search: Search) -> None:
        self.defaults: dict[str, Any] = {}
        own = [moved_options(method, upwards) for upwards in (False, True)][: len(search.option_trials)]
        factors = [
            *search.rate_factors,
            *(factor for factor, moved in zip(search.option_trials, own, strict=True) if not moved),
        ]
        rates = [{"lr_scale": round(method.lr_scale * factor, 12)} for factor in factors if method.uses_trainer]
        others = [*rates, *filter(None, own)]
        self.options = [self.defaults, *others] if others else []
        self.space = {name for options in others for name in options}
        self.budget, self.proposed = len(self.options), 0

    def ask(self) -> list[dict[str, Any]]:
        rest, self.proposed = self.options[self.proposed :], self.budget
        return rest

    def tell(self, scores: Sequence[float | None]) -> None:
        pass


def searched(request: Request, grid: Grid, suite: Suite) -> Grid:
    """The grid with each method's chosen options. A dry run takes the defaults where the search is still to come."""
    _require_methods(request, grid, suite)
    if job_devices(grid.settings) != ["cpu"]:
        logger.warning(
            "The shipped results of %s are from a CPU. Cells from a GPU are marked, and not ranked against them.",
            suite.label,
        )
    if not grid.dry_run:
        require_same_tasks(suite, expand_cells(grid, "cpu"))
    studies = make_studies(
        (replace(grid, datasets=[replace(part, noise_models=part.noise_models[:1])]) for part in _by_track(grid)),
        lambda method, seed: Candidates(method, suite.search),
        trial_seeds=1,
        may_replace=partial(is_clearly_better, search=suite.search),
    )
    if not grid.dry_run:
        run_studies(studies, grid)
    elif lacking := replay_round(studies, grid):
        logger.info("First come %d trials, which choose the methods' options.", lacking)
    chosen = {
        (study.cell.dataset, track_of(study.cell.noise_model), study.method.label): study.chosen_spec
        for study in studies
    }
    return with_choices(
        grid, suite, lambda dataset, track, method: chosen.get((dataset, track, method.label), method.label)
    )


def with_choices(grid: Grid, suite: Suite, choice: Choice) -> Grid:
    """Each method keeps the name that it was given under, so that all its rows are one entrant's.

    The reference also gets its ceiling, if the suite has one.
    """
    parts: list[DatasetGrid] = []
    names: dict[str, str] = {}
    for part in _by_track(grid):
        first, *others = part.noise_models
        dataset, given = part.source.label, part.methods[None]
        chosen = {method.label: METHODS.build(choice(dataset, track_of(first.label), method)) for method in given}
        names |= {method.label: name for name, method in chosen.items()}
        on_all = replace(part, methods={rate: [*chosen.values()] for rate in part.methods})
        has_ceiling = suite.has_ceiling and first.label != NO_NOISE
        parts.append(
            replace(on_all, noise_models=[first], ceiling=chosen.get(REFERENCE_METHOD) if has_ceiling else None)
        )
        parts += [replace(on_all, noise_models=others)] if others else []
    return replace(grid, datasets=parts, display_names=names)


def _by_track(grid: Grid) -> list[DatasetGrid]:
    return [
        replace(part, noise_models=models)
        for part in grid.datasets
        for models in grouped(part.noise_models, lambda model: track_of(model.label)).values()
    ]


def is_clearly_better(trial: Trial, defaults: Trial, search: Search) -> bool:
    """The standard error is the jackknife's, from the gains with each tenth of the validation rows left out."""
    own, usual = (each.records[0] for each in (trial, defaults))
    gains = [mine - theirs for mine, theirs in zip(own.validation_jackknife, usual.validation_jackknife, strict=True)]
    error = math.sqrt(len(gains) - 1) * pstdev(gains) if gains else 0.0
    return (trial.score or 0.0) - (defaults.score or 0.0) > max(search.least_gain, search.least_errors * error)


def _require_methods(request: Request, grid: Grid, suite: Suite) -> None:
    if not any("methods" in layer.values for layer in request.layers):
        raise InputError(f"Name a method with --methods. `noisybench leaderboard {suite.name}` shows those ranked.")
    for method in grid.datasets[0].methods[None]:
        if "lr_scale" in method.component.model_fields_set:
            raise InputError(f"{method.label}: {suite.label} searches every method's rate alike. Leave lr_scale out.")
        if suite.search.option_trials:
            _require_own_trials(method, suite)


def _require_own_trials(method: Named[Method], suite: Suite) -> None:
    """Two entrants with a trial in common could choose the same cells, and a cell has only one name."""

    def trials(fixed: dict[str, Any]) -> set[str]:
        candidates = Candidates(METHODS.build(Spec(method.name, fixed)).component, suite.search).options
        return {str(Spec(method.name, dict(sorted((usual | fixed | options).items())))) for options in candidates}

    kind, given = type(method.component), method.component.model_dump(mode="json", exclude_unset=True)
    if searchable := given.keys() & search_space(kind.model_construct()):
        usual = {name: field.default for name, field in kind.model_fields.items()}
        if trials(given) & trials({name: value for name, value in given.items() if name not in searchable}):
            raise InputError(
                f"{Spec(method.name, given)}: the search of {suite.label} tries these very options for {method.name}. "
                f"Leave {min(searchable)} out, or give it another value."
            )
