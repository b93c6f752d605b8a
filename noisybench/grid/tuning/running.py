"""Plans a tuning, runs its studies and writes the grid file."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt

from noisybench.contracts import InputError
from noisybench.grid.request import Request
from noisybench.grid.resolved import Grid, resolve
from noisybench.grid.tuning.rounds import run_studies
from noisybench.grid.tuning.search import Search
from noisybench.grid.tuning.studies import Study, make_studies
from noisybench.grid.tuning.tuned_file import FIRST_LINE, tuned_file
from noisybench.registry.catalogue import validated
from noisybench.results.folder import ResultsFolder
from noisybench.results.written import WrittenFile

logger = logging.getLogger(__name__)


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
    if request.suite:
        raise InputError(f"{request.suite.label} has a search of its own, which `noisybench run` does. Remove suite.")
    file = write or request.settings.out / "tuned.toml"
    if config and file.resolve() == config.resolve():
        raise InputError(f"The tuned grid would replace {config}, which it is read from. Name another with --write.")
    if file.is_dir():
        raise InputError(f"--write takes a file, and {file} is a folder. Try {file / 'tuned.toml'}.")
    if not (dry_run or request.settings.shard):
        _written(request, file).require_replaceable("--write")
    grid = resolve(request)
    studies = make_studies(grid, lambda method, seed: Search(method, budget.trials, seed), budget.trial_seeds)
    if shard := request.settings.shard:
        return Tuning(request, grid, budget, shard.of(studies, lambda study: study.name), None)
    return Tuning(request, grid, budget, studies, file)


def execute_tuning(tuning: Tuning) -> None:
    logger.info("%d studies of up to %d trials each.", len(tuning.studies), tuning.budget.trials)
    run_studies(tuning.studies, tuning.grid)
    if tuning.file:
        text = tuned_file(tuning.request, tuning.studies, tuning.budget.trials, tuning.budget.trial_seeds)
        _write(_written(tuning.request, tuning.file), text)


def _written(request: Request, file: Path) -> WrittenFile:
    folder = ResultsFolder(request.settings.out)
    return WrittenFile(folder, file, lambda content: content.startswith(FIRST_LINE.encode()))


def _write(file: WrittenFile, text: str) -> None:
    try:
        with file.folder.lock("derived"):
            file.require_replaceable("--write")  # it may have been edited while the trials ran
            file.write(text)
    except OSError as error:
        raise InputError(
            f"Cannot write {file.path}: {error.strerror}. The trials are kept: repeat with another --write."
        ) from error
