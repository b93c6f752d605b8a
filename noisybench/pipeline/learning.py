"""Runs one method on one task under a protocol. No test data comes here."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from noisybench.contracts import (
    Array,
    Backbone,
    Diagnostics,
    DivergedError,
    EncoderState,
    Fitted,
    InputError,
    Matrix,
    Method,
    Model,
    Predictor,
    Recipe,
    Task,
)
from noisybench.pipeline.ledger import Ledger
from noisybench.pipeline.scoring import choose_cutoff, selection_score
from noisybench.registry.catalogue import validated
from noisybench.results.records import Protocol
from noisybench.training.checkpoints import Checkpoints
from noisybench.training.trainer import SharedTrainer


@dataclass(frozen=True)
class Setup:
    """A method on the backbone that it really uses."""

    method: Method
    backbone: Backbone
    protocol: Protocol

    @classmethod
    def of(cls, method: Method, backbone: Backbone, protocol: Protocol) -> "Setup":
        return cls(method, method.own_backbone(backbone) or backbone, protocol)

    @property
    def recipe(self) -> Recipe:
        """The protocol's epochs win over the method's recipe, and that over the backbone's."""
        where = f"{type(self.method).__name__}.recipe()"
        if not isinstance(changes := self.method.recipe(), Mapping):
            raise InputError(f"{where} must return a dict of the fields to change, not {type(changes).__name__}.")
        own = validated(Recipe, {**self.backbone.recipe().model_dump(), **changes}, where)
        epochs, rate = self.protocol.epochs or own.epochs, own.learning_rate * self.method.lr_scale
        return own.model_copy(update={"epochs": epochs, "learning_rate": rate})

    @property
    def most_epochs(self) -> int:
        """That the protocol gives any method on this backbone."""
        return self.protocol.epochs or self.backbone.recipe().epochs


@dataclass(frozen=True)
class Outcome:
    predictor: Predictor
    diagnostics: Diagnostics
    validation_scores: Array
    validation_score: float | None
    cutoff: float
    history: list[dict[str, Any]]
    warnings: tuple[str, ...]
    seconds: float

    @property
    def model_size(self) -> int | None:
        if not isinstance(self.predictor, Model):
            return None
        return sum(parameter.numel() for parameter in self.predictor.network.parameters())


def make_trainer(
    setup: Setup,
    task: Task,
    encoder_state: EncoderState,
    device: str = "cpu",
    report: Callable[[str], None] = lambda progress: None,
    checkpoints: Checkpoints | None = None,
) -> SharedTrainer:
    rule = setup.protocol.select
    chooser = partial(selection_score, rule) if rule != "last" and task.validation_labels.any() else None
    return SharedTrainer(task, setup.backbone, encoder_state, setup.recipe, device, chooser, report, checkpoints)


def fit(
    setup: Setup,
    task: Task,
    encoder_state: EncoderState,
    device: str = "cpu",
    report: Callable[[str], None] = lambda progress: None,
    checkpoints: Path | None = None,
    ledger: Ledger | None = None,
) -> Outcome:
    """A long fit saves itself in the folder `checkpoints`, and carries on from what it finds there."""
    protocol = setup.protocol
    can_validate = bool(task.validation_labels.any())
    saves = Checkpoints(checkpoints)
    trainer = make_trainer(setup, task, encoder_state, device, report, saves)
    with ledger.keeping(trainer) if ledger else nullcontext():
        returned = setup.method.fit(task, trainer)
    fitted = returned if isinstance(returned, Fitted) else Fitted(returned, Diagnostics())
    scores = predict(fitted.predictor, task.validation_inputs, len(task.label_names))

    warnings = tuple(fitted.diagnostics.warnings)
    if protocol.validation and not can_validate:
        warnings += ("No validation label is positive, so the last epoch and the nominal threshold are used.",)
    return Outcome(
        predictor=fitted.predictor,
        diagnostics=fitted.diagnostics,
        validation_scores=scores,
        validation_score=selection_score(protocol.select, task.validation_labels, scores) if can_validate else None,
        cutoff=choose_cutoff(protocol.threshold, setup.method, task.validation_labels, scores),
        history=[asdict(history) for history in trainer.histories],
        warnings=warnings,
        seconds=saves.seconds,
    )


def predict(predictor: Predictor, inputs: Matrix, labels: int) -> Array:
    """Finite float32 logits of the right shape, or an error."""
    shape = (inputs.shape[0], labels)
    scores = np.asarray(predictor(inputs), dtype=np.float32) if shape[0] else np.empty(shape, np.float32)
    if scores.shape != shape:
        raise ValueError(f"The predictor returned shape {scores.shape}, not {shape}: rows by labels.")
    if not np.isfinite(scores).all():
        raise DivergedError("The predictor returned a score that is NaN or infinite.")
    return scores


@contextmanager
def fixed_threads(count: int) -> Iterator[None]:
    """Sums depend on the number of threads, so a cell fixes it whatever the machine offers."""
    before = torch.get_num_threads()
    with threadpool_limits(count):
        torch.set_num_threads(count)
        torch.set_flush_denormal(True)  # Adam's decaying moments otherwise slow the CPU many times over
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(before)
