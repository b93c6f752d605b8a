"""A grid's settings, built into components. Every name and option is checked here, before any data is read."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from noisybench.contracts import Backbone, DatasetSource, InputError, Method, NoiseModel
from noisybench.datasets.sources import find_source
from noisybench.grid.request import Request
from noisybench.grid.settings import Settings
from noisybench.metrics.thresholds import CUTOFF_RULES
from noisybench.migrations.grids import former_options
from noisybench.pipeline.scoring import canonical_name
from noisybench.pipeline.suitability import chosen_backbone
from noisybench.registry.catalogue import BACKBONES, DATASETS, METHODS, NOISE_MODELS, Named
from noisybench.registry.plugin_files import load_files
from noisybench.registry.specs import MOST_CELLS, Spec, parse
from noisybench.results.records import DEFAULT_METRICS, REFERENCE_METHOD, Protocol

TUNED = "(tuned)"


def is_tuning_note(note: str) -> bool:
    return note.startswith(f"{TUNED}:")


def tuned_methods(request: Request, dataset: str, rate: float | None) -> frozenset[str]:
    """The labels of the methods that tuning chose for just this dataset and rate, unless flags moved the grid."""
    file = replace(request, layers=request.layers[:-1])
    if _conditions(file.settings_for(dataset)) != _conditions(request.settings_for(dataset)):
        return frozenset()
    labels = set()
    for layer in file.layers:
        if (layer.dataset, layer.rate) == (dataset, rate) and (options := layer.values.get("options")) is not None:
            shared = file.settings_for(dataset, rate).options
            for spec in METHODS.expand(Settings(methods=layer.values.get("methods", [*options])).methods):
                labels.add(METHODS.build(Spec(spec.name, {**shared.get(spec.name, {}), **spec.options})).label)
    return frozenset(labels)


def untuned_name(label: str, name: str) -> str:
    """Options that were tuned elsewhere are spelled out."""
    if not name.endswith(f" {TUNED}"):
        return name
    return label if parse(label).options else name.removesuffix(f" {TUNED}")


def _conditions(settings: Settings) -> tuple[list[str], list[str], list[float]]:
    """Those of which a tuning takes only one."""
    return settings.noise_model, settings.backbone, settings.trusted


@dataclass(frozen=True)
class DatasetGrid:
    """What a grid runs on one dataset."""

    source: Named[DatasetSource]
    settings: Settings
    protocol: Protocol
    backbones: list[Named[Backbone] | None]
    """None is `auto`, which depends on the data."""
    noise_models: list[Named[NoiseModel]]
    methods: Mapping[float | None, list[Named[Method]]]
    """By rate, with the reference; under None, for noise models that take no rate."""
    ceiling: Named[Method] | None
    """The reference on clean labels."""
    tuned: Mapping[float | None, frozenset[str]] | None
    """By rate, the labels of the methods that were tuned there. None unless tuning wrote the grid file."""


@dataclass(frozen=True)
class Grid:
    settings: Settings
    """Those that hold for the whole run."""
    datasets: list[DatasetGrid]
    metrics: tuple[str, ...]
    """Those to show."""
    display_names: Mapping[str, str]
    rerun: frozenset[str]
    dry_run: bool

    @property
    def inputs(self) -> Iterator[Path]:
        """The files and folders that its datasets and noise models read."""
        for part in self.datasets:
            yield from part.source.component.origins() or ()
            yield from (path for model in part.noise_models for path in model.component.files())


def resolve(request: Request) -> Grid:
    settings = request.settings
    _load_plugins(request)
    _require_few(DATASETS.count(settings.datasets))
    sources = {source.label: source for source in map(find_source, DATASETS.expand(settings.datasets))}
    for cells in itertools.accumulate(_most_cells(request, label) for label in sources):
        _require_few(cells)
    datasets = [_on_dataset(request, source) for source in sources.values()]
    return Grid(
        settings=settings,
        datasets=datasets,
        metrics=tuple(dict.fromkeys(map(canonical_name, settings.metrics or DEFAULT_METRICS))),
        display_names=_display_names(settings, datasets),
        rerun=frozenset(METHODS.build(spec).label for spec in METHODS.expand(settings.rerun)),
        dry_run=request.dry_run,
    )


def _display_names(settings: Settings, datasets: list[DatasetGrid]) -> dict[str, str]:
    names = {METHODS.build(spec).label: name for spec, name in settings.names.items()}
    together = {frozenset(method.label for method in methods) for part in datasets for methods in part.methods.values()}
    for labels in together if names else ():
        for label in labels.difference(names):
            spec = parse(label)
            former = str(Spec(spec.name, former_options(spec.name, spec.options)))
            if former in names and former not in labels:
                names[label] = names[former]
    return names


def _load_plugins(request: Request) -> None:
    load_files(request.settings.plugin)
    for dataset in {layer.dataset for layer in request.layers if layer.dataset and request.settings.plugin}:
        if (label := find_source(dataset).label) != dataset:
            raise InputError(f"An override names the dataset {dataset}. Write it as {label}.")


def _most_cells(request: Request, dataset: str) -> int:
    """Counted without writing any sweep out."""
    settings = request.settings_for(dataset)
    at_rates = (request.settings_for(dataset, rate) for rate in settings.noise)
    methods = sum(METHODS.count(each.methods) + each.references for each in at_rates)
    tables = NOISE_MODELS.count(settings.noise_model) * BACKBONES.count(settings.backbone) * len(settings.trusted)
    return methods * tables * settings.seeds


def _require_few(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(
            f"The grid would have {cells:,} cells or more; the limit is {MOST_CELLS:,}. "
            "Sweeps multiply, and --seeds is a count."
        )


def _on_dataset(request: Request, source: Named[DatasetSource]) -> DatasetGrid:
    settings = request.settings_for(source.label)
    methods = {rate: _method_specs(request.settings_for(source.label, rate)) for rate in [None, *settings.noise]}
    backbones, noise_models = BACKBONES.expand(settings.backbone), NOISE_MODELS.expand(settings.noise_model)
    ceiling = _with_shared_options(Spec(REFERENCE_METHOD), request.settings_for(source.label, 0.0))
    from_tuning = any(map(is_tuning_note, settings.notes))
    return DatasetGrid(
        source=source,
        settings=settings,
        noise_models=[NOISE_MODELS.build(spec) for spec in noise_models],
        methods={rate: [METHODS.build(spec) for spec in specs] for rate, specs in methods.items()},
        backbones=[chosen_backbone(spec) for spec in backbones],
        protocol=_protocol(settings),
        ceiling=METHODS.build(ceiling) if settings.references else None,
        tuned={rate: tuned_methods(request, source.label, rate) for rate in [0.0, *methods]} if from_tuning else None,
    )


def _method_specs(settings: Settings) -> list[Spec]:
    for name in settings.options:
        METHODS.load(name)
    specs = METHODS.expand([*settings.methods, *([REFERENCE_METHOD] if settings.references else [])])
    return [_with_shared_options(spec, settings) for spec in specs]


def _with_shared_options(spec: Spec, settings: Settings) -> Spec:
    """Its own options win over those that the settings hold for its name."""
    return Spec(spec.name, {**settings.options.get(spec.name, {}), **spec.options})


def _protocol(settings: Settings) -> Protocol:
    select = settings.select
    if select not in ("validation", "last"):
        try:
            select = canonical_name(select)
        except InputError as error:
            raise InputError(f"--select takes validation, last or a metric. {error}") from None
    if not settings.validation and (select != "last" or settings.threshold in CUTOFF_RULES):
        raise InputError(
            "There is no validation split to choose an epoch or a threshold on. "
            "Give --validation 0.1, or --select last with --threshold nominal."
        )
    if settings.clean_validation and not settings.validation:
        raise InputError("--clean-validation needs a validation split. Give --validation 0.1.")
    return Protocol.model_validate(settings.model_dump(include=set(Protocol.model_fields)) | {"select": select})
