"""The protocol, seed and device of one training on a user's data."""

from typing import Any, NamedTuple

from noisybench.contracts import InputError
from noisybench.evaluation.thresholds import CUTOFF_RULES
from noisybench.grid.settings import Settings
from noisybench.registry.catalogue import validated
from noisybench.results.records import Protocol
from noisybench.training.devices import resolve_devices


class Rules(NamedTuple):
    protocol: Protocol
    seed: int
    device: str


def rules_of(seed: Any, **given: Any) -> Rules:
    """Checked as `run` checks its settings. Without validation rows, the last epoch and the nominal threshold serve."""
    given = {name: value for name, value in given.items() if value is not None}
    try:
        settings = validated(Settings, given | {"first_seed": seed}, "Bad setting")
    except InputError as error:
        raise InputError(str(error).replace("first_seed", "seed")) from None
    fields = settings.model_dump(include={"threshold", "epochs", "validation", "threads"})
    if not settings.validation:
        if given.get("threshold") in CUTOFF_RULES:
            raise InputError("With validation 0 no row can choose the threshold. Give nominal, or a probability.")
        fields |= {"select": "last", "threshold": settings.threshold if "threshold" in given else "nominal"}
    return Rules(Protocol(injected=False, **fields), settings.first_seed, resolve_devices(settings.device)[0])
