"""Which rows of a tuned grid file were tuned. Its names and its note are stored for the whole grid."""

from dataclasses import replace

from noisybench.grid.request import Request
from noisybench.grid.settings import Settings
from noisybench.registry.catalogue import METHODS
from noisybench.registry.specs import Spec, parse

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
