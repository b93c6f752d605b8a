"""What each suite is. Any change to its grid, its search or its tasks takes a new version."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from noisybench.contracts import InputError
from noisybench.datasets.sources import find_source
from noisybench.grid.request import Layer, Request, layers_of
from noisybench.grid.settings import PER_RATE, WHOLE_RUN, as_list
from noisybench.registry.catalogue import DATASETS, suggestion
from noisybench.results.records import Cell
from noisybench.results.tracks import CONTROL, NO_NOISE, TRACKS, Track, track_of

_FREE_IN_A_SUITE = (WHOLE_RUN - {"names", "preset", "shard"}) | PER_RATE | {"notes"}
"""Settings that change nothing about a suite's tasks or rules."""


@dataclass(frozen=True)
class Search:
    """What every method may try, once for each dataset and track. Its defaults are always the first trial."""

    rate_factors: tuple[float, ...] = ()
    """Of the method's own learning rate."""
    option_trials: tuple[float, ...] = ()
    """Up to two. The first moves the method's options down their ranges, and the second up.

    A method without options tries these factors of its learning rate, so that all have as many trials.
    """
    least_gain: float = 0.0
    """The defaults stay unless a trial gains more than so many points on the validation rows."""
    least_errors: float = 0.0
    """And more than so many standard errors of that gain."""


@dataclass(frozen=True, eq=False)
class Suite:
    name: str
    version: int
    noise_models: Mapping[str, tuple[str, ...]]
    """By dataset. The search runs under the first of each track, at the first seed, and so does the ceiling."""
    settings: Mapping[str, Any]
    search: Search
    has_ceiling: bool = True
    """Whether the reference also runs on clean labels."""

    @property
    def label(self) -> str:
        return f"{self.name}-{self.version}"

    @property
    def results_file(self) -> Path:
        return Path(__file__).with_name(self.label) / "results.csv"

    @property
    def tasks_file(self) -> Path:
        return self.results_file.with_name("tasks.json")

    @property
    def notes_file(self) -> Path:
        """What a reader must know of the shipped results, such as where they are reduced: a note on each line."""
        return self.results_file.with_name("notes.txt")

    @property
    def tracks(self) -> list[Track]:
        own = {track_of(model) for models in self.noise_models.values() for model in models}
        return [track for track in TRACKS if track in own]

    def within(self, tracks: Collection[Track] = TRACKS) -> dict[str, tuple[str, ...]]:
        """The noise models of each dataset that has some in these tracks."""
        found = {
            dataset: tuple(model for model in models if track_of(model) in tracks)
            for dataset, models in self.noise_models.items()
        }
        return {dataset: models for dataset, models in found.items() if models}

    def grid(self, tracks: Collection[Track] = TRACKS) -> dict[str, Any]:
        """In the form of a grid file."""
        overrides = [{"dataset": name, "noise_model": models} for name, models in self.within(tracks).items()]
        return {**self.settings, "datasets": [*self.within(tracks)], "references": False, "overrides": overrides}

    @cached_property
    def checksums(self) -> dict[str, dict[str, str]]:
        """By `task_name`: of its data, splits, trusted rows and noisy labels. The ceilings are among them."""
        return json.loads(self.tasks_file.read_bytes())

    @property
    def tasks(self) -> list[str]:
        """The names of those that every method runs."""
        return [name for name in self.checksums if f", {_CLEAN}, " not in name]

    def task_name(self, cell: Cell) -> str:
        has_rates = cell.rate and len(as_list(self.settings["noise"])) > 1
        noise = _CLEAN if cell.rate == 0 else f"{cell.noise_model} {cell.rate:g}" if has_rates else cell.noise_model
        return f"{cell.dataset}, {noise}, seed {cell.seed}"


_CLEAN = "clean"
_INJECTED, _PARTIAL, _REAL = ("flip", "swap", "instance"), ("single-positive", "unobserved"), ("real", CONTROL)
_PROTOCOL = {"trusted": 0.1, "select": "validation", "threshold": "robust", "validation": 0.1}
_CORE_METRICS = ["P@1", "mAP", "CF1", "OF1"]

CORE_1 = Suite(
    name="core",
    version=1,
    noise_models={
        **dict.fromkeys(["digits", "reuters", "bibtex"], _INJECTED),
        **dict.fromkeys(["openi", "goemotions-gpt4", "brighter"], ("real",)),
    },
    settings={**_PROTOCOL, "noise": 0.4, "seeds": 5, "backbone": "mlp", "metrics": _CORE_METRICS},
    search=Search(rate_factors=(0.3, 3.0)),
    has_ceiling=False,
)

CORE = Suite(
    name="core",
    version=2,
    noise_models={
        **dict.fromkeys(["openi", "goemotions-gpt4"], _REAL),
        **dict.fromkeys(["brighter", "brighter[language=mar]", "brighter[language=ukr]"], _REAL),
        **dict.fromkeys(["absa", "absa[set=coursera]", "absa[set=hotels]", "absa[set=flightabsa]"], _REAL),
        **dict.fromkeys(["pml", "pml[set=yeastbp]"], _REAL),
        **dict.fromkeys(["digits", "yeast", "bibtex"], (*_INJECTED, *_PARTIAL)),
        **dict.fromkeys(["emotions", "medical", "reuters", "tmc2007"], _INJECTED),
        **dict.fromkeys(["tox21", "toxcast"], (NO_NOISE,)),
    },
    settings={**_PROTOCOL, "noise": 0.4, "seeds": 3, "backbone": "auto", "metrics": _CORE_METRICS},
    search=Search(rate_factors=(0.3, 3.0), option_trials=(0.1, 10.0), least_gain=1.0, least_errors=2.0),
)

MANY_LABELS = Suite(
    name="many-labels",
    version=1,
    noise_models=dict.fromkeys(["delicious", "tib-sid[min_count=10]"], ("flip",)),
    settings={
        **_PROTOCOL,
        "noise": [0.2, 0.4, 0.6],
        "trusted": 0,
        "seeds": 3,
        "backbone": "auto",
        "metrics": ["N@5", "P@1", "P@5", "PSP@5"],
    },
    search=Search(),
)

SUITES = {name: suite for suite in [CORE_1, CORE, MANY_LABELS] for name in (suite.name, suite.label)}
"""A bare name stands for the newest version. An earlier one stays, so that results on it can still be ranked."""


def suite_named(name: str) -> Suite:
    if name not in SUITES:
        raise InputError(f"This noisybench has no suite {name!r}. {suggestion(name, SUITES)}")
    return SUITES[name]


def suite_of(request: Request) -> Suite | None:
    return suite_named(request.settings.suite) if request.settings.suite else None


def read_request(flags: Mapping[str, Any], config: Path | None = None, dry_run: bool = False) -> Request:
    """As `Request.of`, on top of the settings of the suite that the flags or the grid file name."""
    request = Request.of(flags, config, dry_run)
    if not (suite := suite_of(request)):
        if request.settings.track:
            raise InputError("--track chooses among a suite's tasks. Add --suite core, or give --noise-model instead.")
        return request
    tracks = request.settings.track or suite.tracks
    _require_within(suite, tracks, [layer for layer in request.layers if not layer.of_preset])
    *file, typed = request.layers
    # A GPU has other dropout masks and a lower precision than the shipped results had, so it is never chosen unasked.
    is_chosen = request.settings.device != "auto" or (request.settings.on_slurm and request.settings.slurm.gpus)
    device = {} if is_chosen else {"device": "cpu"}
    versioned = replace(typed, values={**typed.values, **device, "suite": suite.label})
    return replace(request, layers=(*layers_of(suite.grid(tracks), suite.label), *file, versioned))


def _require_within(suite: Suite, tracks: Collection[Track], layers: Iterable[Layer]) -> None:
    if absent := set(tracks).difference(suite.tracks):
        raise InputError(f"{suite.label} has no track {min(absent)}. It has {', '.join(suite.tracks)}.")
    datasets = suite.within(tracks)
    where = "" if len(datasets) == len(suite.noise_models) else f" in the track {' or '.join(tracks)}"
    for layer in layers:
        if layer.dataset is not None or layer.rate is not None:
            raise InputError(f"{suite.label} runs a method with the same options throughout. Remove the overrides.")
        if refused := layer.values.keys() - _FREE_IN_A_SUITE:
            raise InputError(f"{suite.label} is frozen, and takes no {min(refused)}. Leave it out, or the suite.")
        for typed in as_list(layer.values.get("datasets", [*datasets])):
            if any(find_source(spec).label not in datasets for spec in DATASETS.expand([typed])):
                raise InputError(f"{suite.label} has no dataset {typed}{where}. It has {', '.join(datasets)}.")
