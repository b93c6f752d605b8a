"""`fit`: train one method on a user's data, and save it as a model folder."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from noisybench.contracts import InputError
from noisybench.grid.settings import Settings
from noisybench.owndata import DEFAULT_METHOD
from noisybench.owndata.model_folder import require_room, save_model
from noisybench.owndata.preparing import choose
from noisybench.owndata.restoring import require_saving_code
from noisybench.owndata.training import Training, train_model
from noisybench.pipeline.loading import Loaded
from noisybench.pipeline.sources import find_source, read
from noisybench.registry.catalogue import BACKBONES, METHODS, validated
from noisybench.reports.escaping import spreadsheet
from noisybench.results.records import Protocol
from noisybench.training.devices import resolve_devices

logger = logging.getLogger(__name__)


class Rules(NamedTuple):
    protocol: Protocol
    seed: int
    device: str


def fit(
    dataset: str | Path,
    out: str | Path,
    method: str = DEFAULT_METHOD,
    *,
    backbone: str = "auto",
    seed: int = 0,
    epochs: int | None = None,
    validation: float | str = 0.1,
    threshold: float | str | None = None,
    device: str = "auto",
    threads: int = 1,
) -> Training:
    """Train `method` on a file, a folder or a named dataset, with its labels as they are, and save it in `out`.

    The arguments are the flags of `noisybench fit`. The result has the `model`, and in `held_out.table` each
    label's precision and recall. Bad settings or data raise `InputError` before any training.
    """
    folder = Path(out).expanduser()
    rules = rules_of(seed, epochs=epochs, validation=validation, threshold=threshold, device=device, threads=threads)
    require_saving_code(METHODS.build(method).component)
    if backbone != "auto":
        BACKBONES.build(backbone)
    require_room(folder)
    data = _load(str(dataset))
    choice = choose(data, method, backbone, rules.protocol, rules.device)
    logger.info("Training %s on %s.", choice.method.label, data.label)
    training = train_model(data, choice, rules.seed, rules.device)
    save(training, folder)
    for warning in training.warnings:
        logger.warning("%s: %s", choice.method.label, warning)
    return training


def rules_of(seed: Any, **given: Any) -> Rules:
    """Checked as `run` checks its settings. Without validation rows, the last epoch and the nominal threshold serve."""
    given = {name: value for name, value in given.items() if value is not None}
    try:
        settings = validated(Settings, given | {"first_seed": seed}, "Bad setting")
    except InputError as error:
        raise InputError(str(error).replace("first_seed", "seed")) from None
    fields = settings.model_dump(include={"threshold", "epochs", "validation", "threads"})
    if not settings.validation:
        if given.get("threshold") == "validation":
            raise InputError("With validation 0 no row can choose the threshold. Give nominal, or a probability.")
        fields |= {"select": "last", "threshold": settings.threshold if "threshold" in given else "nominal"}
    return Rules(Protocol(injected=False, **fields), settings.first_seed, resolve_devices(settings.device)[0])


def save(training: Training, folder: Path) -> None:
    table = training.held_out.table
    readable = table.assign(label=table.label.map(spreadsheet))
    save_model(training.model, readable.to_csv(index=False, float_format="%.2f", lineterminator="\n"), folder)


def _load(spec: str) -> Loaded:
    """With no test split but the data's own."""
    source = find_source(spec)
    dataset = read(source)
    if dataset.test and not dataset.test.labels.any():
        dataset = replace(dataset, test=None, notes=(*dataset.notes, "Its test split has no label, and is not used."))
    for note in dataset.notes:
        logger.info("%s: %s", source.label, note)
    return Loaded(source.label, dataset)
