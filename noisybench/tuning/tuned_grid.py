"""A tuning, from its plan to the grid file that it writes.

That file stands alone: the preset, the first grid file and the flags are all in it.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, PositiveInt

from noisybench.contracts import InputError
from noisybench.grid.components import TUNED, Grid, resolve
from noisybench.grid.request import GRID_FORMAT, Request
from noisybench.grid.settings import PER_RATE, WHOLE_RUN, Settings
from noisybench.registry.catalogue import METHODS, validated
from noisybench.registry.specs import Spec
from noisybench.results.folder import ResultsFolder
from noisybench.results.written import WrittenFile
from noisybench.tuning.search import Search
from noisybench.tuning.studies import Study, make_studies, run_studies

logger = logging.getLogger(__name__)

_FIRST_LINE = "# Written by `noisybench tune`, for `noisybench run --config`."
_OF_ONE_COMMAND = {"preset", "rerun", "debug", "shard"}


class Budget(BaseModel):
    trials: PositiveInt = 20
    trial_seeds: PositiveInt = 1


@dataclass(frozen=True)
class Tuning:
    request: Request
    grid: Grid
    budget: Budget
    studies: list[Study]
    file: Path | None
    """The grid file. A shard writes none, as it knows only its own studies."""


def plan_tuning(
    flags: dict[str, Any],
    config: Path | None,
    write: Path | None,
    trials: int | None,
    trial_seeds: int | None,
    dry_run: bool = False,
) -> Tuning:
    counts = {"trials": trials, "trial_seeds": trial_seeds}
    budget = validated(Budget, {name: count for name, count in counts.items() if count is not None}, "Bad setting")
    request = Request.of(flags, config, dry_run)
    if request.settings.suite:
        raise InputError(f"{request.settings.suite} has its own search, which `noisybench run` does. Remove suite.")
    file = write or request.settings.out / "tuned.toml"
    if config and file.resolve() == config.resolve():
        raise InputError(f"The tuned grid would replace {config}, which it is read from. Name another with --write.")
    if file.is_dir():
        raise InputError(f"--write takes a file, and {file} is a folder. Try {file / 'tuned.toml'}.")
    if not (dry_run or request.settings.shard):
        _written(request, file).require_replaceable("--write")
    grid = resolve(request)
    studies = make_studies([grid], lambda method, seed: Search(method, budget.trials, seed), budget.trial_seeds)
    if shard := request.settings.shard:
        return Tuning(request, grid, budget, shard.of(studies, lambda study: study.name), None)
    return Tuning(request, grid, budget, studies, file)


def execute_tuning(tuning: Tuning) -> None:
    logger.info("%d studies of up to %d trials each.", len(tuning.studies), tuning.budget.trials)
    run_studies(tuning.studies, tuning.grid)
    if tuning.file:
        text = _tuned_file(tuning.request, tuning.studies, tuning.budget.trials, tuning.budget.trial_seeds)
        _write(_written(tuning.request, tuning.file), text)


def _written(request: Request, file: Path) -> WrittenFile:
    folder = ResultsFolder(request.settings.out)
    return WrittenFile(folder, file, lambda content: content.startswith(_FIRST_LINE.encode()))


def _write(file: WrittenFile, text: str) -> None:
    try:
        with file.folder.lock("derived"):
            file.require_replaceable("--write")  # it may have been edited while the trials ran
            file.write(text)
    except OSError as error:
        raise InputError(
            f"Cannot write {file.path}: {error.strerror}. The trials are kept: repeat with another --write."
        ) from error


def _tuned_file(request: Request, studies: Sequence[Study], trials: int, trial_seeds: int) -> str:
    seeds = f", each the mean of {trial_seeds} seeds" if trial_seeds > 1 else ""
    labels = " or ".join(sorted({study.judged_on for study in studies}))
    note = f"{TUNED}: options chosen for each rate on {labels}, in {trials} trials per method{seeds}."
    top = _values(request.settings, note)
    if not request.settings.slurm.model_fields_set:
        del top["slurm"]
    scopes: dict[str, dict[float | None, list[Study]]] = defaultdict(lambda: defaultdict(list))
    for study in studies:
        scopes[study.cell.dataset][study.cell.rate].append(study)
    overrides = []
    # A bare name covers that dataset with any options, so it goes first, and the others restate what it changed.
    changed: set[str] = set()
    for dataset in sorted(scopes):
        rates = scopes[dataset]
        own = _values(request.settings_for(dataset), note)
        own["backbone"] = [next(iter(rates.values()))[0].cell.backbone]  # `auto` depends on the machine
        changed |= {name for name in own.keys() - WHOLE_RUN - PER_RATE if own[name] != top.get(name)}
        if different := {name: value for name, value in own.items() if name in changed}:
            overrides.append({"dataset": dataset, **different})
        for rate, scope in rates.items():
            place = {"dataset": dataset} if rate is None else {"dataset": dataset, "rate": rate}
            overrides.append(place | _tuned(request.settings_for(dataset, rate), rate, scope))
    top["names"] |= dict(_display_names(studies))
    document = {"format": GRID_FORMAT, **{name: value for name, value in top.items() if value not in ({}, [])}}
    sections = [tomli_w.dumps(document), *map(_override_text, overrides)]
    return "\n".join([_FIRST_LINE, *sections])


def _values(settings: Settings, note: str) -> dict[str, Any]:
    values = settings.model_dump(mode="json", exclude_none=True, exclude=_OF_ONE_COMMAND)
    options = {name: _spelled(chosen) for name, chosen in values["options"].items()}
    return values | {"options": options, "notes": list(dict.fromkeys([*settings.notes, note]))}


def _tuned(settings: Settings, rate: float | None, studies: Sequence[Study]) -> dict[str, Any]:
    """Options go by method name, so they hold under any `--methods`. Variants of one method need whole specs."""
    variants = Counter(study.method.name for study in studies)
    options, methods = {}, []
    for study in studies:
        name = study.method.name
        shared = settings.options.get(name, {})
        plain = METHODS.build(Spec(name, shared)).component if variants[name] > 1 else None
        if plain is None or plain.model_dump(mode="json", exclude_unset=True) == study.fixed:
            options[name] = _spelled(study.chosen_spec.options)
            methods.append(name)
        else:
            methods.append(str(study.chosen_spec))
    ceiling_only = rate == 0 and 0 not in settings.noise
    return {"options": options} if ceiling_only else {"methods": methods, "options": options}


def _display_names(studies: Sequence[Study]) -> Iterator[tuple[str, str]]:
    for study in studies:
        if study.best and study.search.space:
            yield METHODS.build(study.chosen_spec).label, f"{study.display_name} {TUNED}"


def _spelled(options: Mapping[str, Any]) -> dict[str, Any]:
    """TOML has no null."""
    return {name: "none" if value is None else value for name, value in options.items()}


def _override_text(override: dict[str, Any]) -> str:
    """Always as `[[overrides]]`: given the whole list, tomli-w would put short ones on one line."""
    return tomli_w.dumps({"overrides": override}).replace("[overrides]", "[[overrides]]", 1)
