"""Expands a request into cells, and refuses whatever would fail before any of them trains."""

import itertools
import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from noisybench.contracts import Backbone, Component, DatasetSource, InputError, Method, NoiseModel
from noisybench.grid.request import Request
from noisybench.grid.settings import Settings
from noisybench.pipeline.draws import DrawSettings, measured_rate
from noisybench.pipeline.fitting import Setup
from noisybench.pipeline.loading import Loaded
from noisybench.pipeline.opening import Absent, open_dataset, open_without_fetching
from noisybench.pipeline.scoring import canonical_name, require_fit
from noisybench.pipeline.sources import find_source
from noisybench.pipeline.suitability import backbone_for, obstacle
from noisybench.registry.catalogue import BACKBONES, DATASETS, METHODS, NOISE_MODELS, Named
from noisybench.registry.fingerprint import digest, fingerprint, source_digest
from noisybench.registry.specs import Spec
from noisybench.results.records import REFERENCE_METHOD, RESULTS_VERSION, Cell, Header, Protocol

logger = logging.getLogger(__name__)

MOST_CELLS = 100_000


def code_fingerprint(setup: Setup) -> str:
    return digest([RESULTS_VERSION, fingerprint(setup.method), fingerprint(setup.backbone)])


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    noise: float
    data: Loaded
    method: Named[Method]
    backbone: Backbone
    noise_model: NoiseModel
    display_name: str
    notes: tuple[str, ...]
    dry_run: bool = False

    @cached_property
    def setup(self) -> Setup:
        return Setup.of(self.method.component, self.backbone, self.cell.protocol)

    @property
    def noise_title(self) -> str:
        """Without a rate that must be measured on data which is absent."""
        return self.cell.noise_model + ("" if math.isnan(self.noise) else f" {self.noise:g}")

    @property
    def draw_settings(self) -> DrawSettings:
        return DrawSettings(self.noise_model, self.cell.rate, self.cell.trusted, self.cell.seed, self.cell.protocol)

    @cached_property
    def missing_files(self) -> dict[Path, Component]:
        """Such as word vectors, each with the part that reads it."""
        parts = (self.setup.backbone, self.backbone, self.setup.method, self.noise_model)
        return {path: part for part in parts for path in part.files() if not os.path.exists(path)}  # noqa: PTH110 - never raises

    @property
    def missing(self) -> list[str]:
        """The names of the dataset and the files that it needs and this machine lacks."""
        return [*([self.data.label] if isinstance(self.data, Absent) else []), *map(str, self.missing_files)]

    @property
    def _own_network(self) -> bool:
        return self.setup.backbone is not self.backbone or not self.setup.method.uses_trainer

    def _key(self) -> str:
        if self.dry_run and self.missing:
            return ""  # it depends on their content, so no record can be matched to this cell
        setup = self.setup
        decisive = [
            self.cell.model_dump(),
            self.data.profile.summary.hash,
            code_fingerprint(setup),
            fingerprint(self.noise_model),
        ]
        if self._own_network:  # it may be built on the grid's backbone, as MPVAE is on its encoder
            decisive.append(fingerprint(self.backbone))
        return digest([*decisive, setup.recipe.model_dump()])

    @cached_property
    def header(self) -> Header:
        setup = self.setup
        parts = {"method": setup.method, "backbone": setup.backbone, "noise_model": self.noise_model}
        return Header(
            key=self._key(),
            cell=self.cell,
            noise=self.noise,
            data=self.data.profile.summary,
            display_name=self.display_name,
            marks=(*sorted(setup.method.needs()), *(["own-network"] if self._own_network else [])),
            notes=self.notes,
            parameters={name: part.model_dump(mode="json") for name, part in {**parts, "recipe": setup.recipe}.items()},
            sources={name: source_digest(type(part)) for name, part in parts.items()}
            | {"harness": str(RESULTS_VERSION)},
        )

    @cached_property
    def skip_reason(self) -> str | None:
        return obstacle(
            self.method.component, self.backbone, self.data.profile.kind, self.cell.protocol, self.cell.trusted
        )


def dataset_sources(request: Request) -> dict[str, Named[DatasetSource]]:
    return {source.label: source for source in map(find_source, DATASETS.expand(request.settings.datasets))}


def expand_cells(request: Request, device: str) -> list[PlannedCell]:
    sources, noise_models = dataset_sources(request), {}
    for label in sources:  # every name and option, before the first slow read
        specs = NOISE_MODELS.expand(request.settings_for(label).noise_model)
        noise_models[label] = [NOISE_MODELS.build(spec) for spec in specs]
        _check(request, label, len(specs))
    cells: dict[Cell, PlannedCell] = {}
    for label, source in sources.items():
        data = open_without_fetching(source) if request.dry_run else open_dataset(source)
        if data is None:
            continue
        for note in data.profile.notes:
            logger.info("%s: %s", label, note)
        cells |= {planned.cell: planned for planned in _dataset_cells(request, data, noise_models[label], device)}
    return list(cells.values())


def _check(request: Request, dataset: str, noise_models: int) -> None:
    settings = request.settings_for(dataset)
    methods = max(len(_methods(request.settings_for(dataset, rate))) for rate in [None, *settings.noise])
    backbones = BACKBONES.expand(settings.backbone)
    for spec in backbones:
        if spec != Spec("auto"):
            BACKBONES.build(spec)
    _protocol(settings, injected=True)
    _display_names(settings)
    count = methods * noise_models * len(backbones) * len(settings.noise) * len(settings.trusted) * settings.seeds
    if count > MOST_CELLS:
        raise InputError(f"{dataset} would have {count:,} cells; the limit is {MOST_CELLS:,}. --seeds is a count.")


def _dataset_cells(
    request: Request, data: Loaded, noise_models: list[Named[NoiseModel]], device: str
) -> Iterator[PlannedCell]:
    settings = request.settings_for(data.label)
    adds_noise = any(settings.noise) or not all(model.component.takes_rate for model in noise_models)
    protocol = _protocol(settings, injected=adds_noise or not data.profile.summary.user_file)
    selection = [] if protocol.select in ("validation", "last") else [protocol.select]
    if not isinstance(data, Absent):
        require_fit([*(settings.metrics or []), *selection], data.profile.summary.labels, data.label)
    shares = settings.trusted
    if not protocol.injected:
        marked = data.profile.trusted_share
        shares = [marked and max(round(marked, 3), 0.001)]
        logger.warning("%s: no noise is injected, so its test labels are as noisy as the rest.", data.label)
    elif data.profile.trusted_share:
        logger.warning("%s: noise is injected, so --trusted draws the trusted rows, not its own column.", data.label)
    names = _display_names(settings)
    seeds = range(settings.first_seed, settings.first_seed + settings.seeds)
    backbones = [backbone_for(spec, data, device) for spec in BACKBONES.expand(settings.backbone)]
    for backbone, noise_model in itertools.product(backbones, noise_models):
        line_up = list(_line_up(request, data, noise_model.component))
        for trusted, (rate, noise, method), seed in itertools.product(shares, line_up, seeds):
            cell = Cell(
                dataset=data.label,
                backbone=backbone.label,
                noise_model=noise_model.label,
                rate=rate,
                trusted=trusted,
                method=method.label,
                seed=seed,
                protocol=protocol,
            )
            name = names.get(method.label, method.label)
            yield PlannedCell(
                cell,
                noise,
                data,
                method,
                backbone.component,
                noise_model.component,
                name,
                tuple(settings.notes),
                request.dry_run,
            )


def _line_up(request: Request, data: Loaded, model: NoiseModel) -> Iterator[tuple[float | None, float, Named[Method]]]:
    """Each method at each rate, with the rate to show; then the clean ceiling."""
    settings = request.settings_for(data.label)
    rates: list[float | None] = [*sorted(settings.noise)] if model.takes_rate else [None]
    for rate in rates:
        noise = _measured_rate(data, model) if rate is None else rate
        yield from ((rate, noise, method) for method in _methods(request.settings_for(data.label, rate)))
    if settings.references:
        yield 0.0, 0.0, build_method(Spec(REFERENCE_METHOD), request.settings_for(data.label, 0.0))


def _measured_rate(data: Loaded, model: NoiseModel) -> float:
    return math.nan if isinstance(data, Absent) else measured_rate(data, model)


def _methods(settings: Settings) -> list[Named[Method]]:
    for name in settings.options:
        METHODS.load(name)
    specs = METHODS.expand([*settings.methods, *([REFERENCE_METHOD] if settings.references else [])])
    return [build_method(spec, settings) for spec in specs]


def build_method(spec: Spec, settings: Settings) -> Named[Method]:
    """Its own options win over those that the settings hold for its name."""
    return METHODS.build(Spec(spec.name, {**settings.options.get(spec.name, {}), **spec.options}))


def _display_names(settings: Settings) -> dict[str, str]:
    return {METHODS.build(spec).label: name for spec, name in settings.names.items()}


def _protocol(settings: Settings, injected: bool) -> Protocol:
    select = settings.select
    if select not in ("validation", "last"):
        try:
            select = canonical_name(select)
        except InputError as error:
            raise InputError(f"--select takes validation, last or a metric. {error}") from None
    if not settings.validation and (select != "last" or settings.threshold == "validation"):
        raise InputError(
            "There is no validation split to choose an epoch or a threshold on. "
            "Give --validation 0.1, or --select last with --threshold nominal."
        )
    shared = settings.model_dump(include={"threshold", "epochs", "validation", "single_label", "threads"})
    return Protocol(select=select, injected=injected, **shared)
