"""Saved models on a labelled dataset."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from noisybench.contracts import Dataset, DatasetSource, Format, InputError, Matrix, Scored, Split
from noisybench.datasets.content import row_digests, row_groups
from noisybench.datasets.loading import read
from noisybench.evaluation.thresholds import logit
from noisybench.models.comparing import FEWEST_ROWS, Estimate, Figures, compared
from noisybench.models.model import TrainedModel
from noisybench.models.rereading import reread
from noisybench.models.wording import counted, some
from noisybench.registry.catalogue import Named

logger = logging.getLogger(__name__)

_NEVER = -1e30
"""The logit of a label that a model does not know."""


@dataclass(frozen=True)
class Evaluation:
    rows: int
    labels: int
    metrics: dict[str, Figures]
    seen: dict[str, int | None]
    """For "model" and any "against", how many of the rows it was trained on. None if it kept no record."""
    warnings: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            return (
                {name: plain(part) for name, part in value._asdict().items()}
                if isinstance(value, Figures | Estimate)
                else value
            )

        return vars(self) | {"metrics": {name: plain(figures) for name, figures in self.metrics.items()}}


def evaluate(
    models: Mapping[str, tuple[str, TrainedModel]], source: Named[DatasetSource], device: str, threads: int
) -> Evaluation:
    """`models` holds, by role, each one's name for messages and the model."""
    dataset = read(source)
    split = dataset.test or dataset.train
    for note in (*dataset.notes, *["Using its test split."] * bool(dataset.test), *_unused(dataset)):
        logger.info("%s: %s", source.label, note)
    if not split.labels.any():
        raise InputError(f"{source.label}: none of these rows has a label, so there is nothing to measure.")
    scored, seen, warnings = [], {}, list[str]()
    for role, (name, model) in models.items():
        if not set(model.label_names) & set(dataset.label_names):
            raise InputError(
                f"{name} knows none of the labels of {source.label}. Its own are {some(model.label_names)}."
            )
        inputs = _inputs(source, dataset, split, name, model)
        logits = model.decision_function(inputs, device=device, threads=threads)
        column_of = {label: column for column, label in enumerate(model.label_names)}
        padded = np.pad(logits, ((0, 0), (0, 1)), constant_values=_NEVER)
        scores = padded[:, [column_of.get(label, -1) for label in dataset.label_names]]
        scored.append(Scored(split.labels, scores, logit(model.threshold)))
        seen[role] = None if (known := model.has_seen(inputs)) is None else int(known.sum())
        warnings += _warnings(name, model, dataset, seen[role], len(split))
    metrics = compared(scored, row_groups(split, row_digests(dataset.kind, split.inputs)))
    if metrics["mAP"].model.low is None:
        warnings.append(f"An interval needs {FEWEST_ROWS} different rows that have a label, so none is given.")
    for warning in warnings:
        logger.warning("%s", warning)
    return Evaluation(len(split), len(dataset.label_names), metrics, seen, tuple(warnings))


def _unused(dataset: Dataset) -> Iterator[str]:
    if dataset.validation and not dataset.test:
        yield "It has no test split, so its training split is used."


def _inputs(source: Named[DatasetSource], dataset: Dataset, split: Split, name: str, model: TrainedModel) -> Matrix:
    """As `predict` would read them: by the model's own columns."""
    described, reader = model.description, source.component
    if dataset.kind != described.kind:
        raise InputError(f"{source.label} holds {dataset.kind}, and {name} reads {described.kind}.")
    same_columns = replace(dataset.columns, id=None) == replace(described.columns, id=None)
    is_as_read = same_columns and split.inputs.shape[1:] in ((), (described.width,))
    if is_as_read or dataset.kind == "image" or not isinstance(reader, Format):
        return split.inputs
    files = reader.split_files()
    file = files.get("test" if dataset.test else "train", files.get("train", reader.path))
    rows = reread(reader.model_copy(update={"path": file}), described.inputs, dataset, split)
    if rows.kind == "features" and not rows.aligned:
        logger.info("%s: The features are matched by their order, not by name.", source.label)
    return rows.inputs


def _warnings(name: str, model: TrainedModel, dataset: Dataset, seen: int | None, rows: int) -> Iterator[str]:
    if seen is None:
        yield (
            f"{name} is from a release that kept no record of its training rows, so it is not known whether these "
            f"are among them. It was trained on {model.description.trained_on}."
        )
    elif seen:
        yield (
            f"{name} was trained on {seen:,} of these {counted(rows, 'row')}, or on rows with the same input. That "
            "flatters its figures: use rows that no model has seen."
        )
    if unknown := [label for label in dataset.label_names if label not in model.label_names]:
        yield f"{name} does not know {some(unknown)}, which count as never predicted."
    if absent := [label for label in model.label_names if label not in dataset.label_names]:
        yield f"{name} also predicts {some(absent)}, which the data lacks. That is left out."
