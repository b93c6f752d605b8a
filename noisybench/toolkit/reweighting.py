"""Importance reweighting: a BCE warm-up from which rates are estimated, then a training weighted by them.

Shapes: N rows, L labels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from noisybench.contracts import Array, Model, Observer, Rates, Stage, Step, Task, Trainer
from noisybench.toolkit.flip_rates import Channel
from noisybench.toolkit.losses import bce

_LEAST_PROBABILITY = 1e-12


def importance(logits: Tensor, targets: Tensor, channel: Channel) -> Tensor:
    """β, [N, L]: the probability that the observed value is the true one, over that of observing it."""
    positive = targets.bool()
    # Through the observed value's own probability: 1 − σ(z) would round to 0 on a confident mistake.
    agrees = torch.where(positive, logits, -logits).sigmoid().clamp(min=_LEAST_PROBABILITY)
    kept = 1 - torch.where(positive, channel.missing, channel.spurious)
    flipped_in = torch.where(positive, channel.spurious, channel.missing)
    return agrees / (kept * agrees + flipped_in * (1 - agrees))


def reweighted_loss(logits: Tensor, targets: Tensor, channel: Channel) -> Tensor:
    """[N, L] losses. The weight carries no gradient."""
    return importance(logits.detach(), targets, channel) * bce(logits, targets)


@dataclass(frozen=True)
class WarmUp:
    network: nn.Module
    """With the weights of the epoch that has the lowest validation BCE."""
    probabilities: Array
    """[N, L], for the training rows; each label's from the epoch of its own lowest validation BCE."""


def warm_up(
    task: Task,
    trainer: Trainer,
    epochs: int,
    observers: Sequence[Observer] = (),
    memory: Mapping[str, Tensor] | None = None,
) -> WarmUp:
    """Train with BCE. Without validation rows, the last epoch stands in for every best one."""
    validates, validation_labels = len(task.validation_labels) > 0, trainer.tensor(task.validation_labels)
    logits = torch.zeros(task.labels.shape, device=trainer.device)
    lowest = torch.full(task.labels.shape[1:], torch.inf, device=trainer.device)

    def label_losses(network: nn.Module) -> Tensor:
        return bce(trainer.infer(network, inputs=task.validation_inputs), validation_labels).mean(dim=0)

    def keep_best_columns(network: nn.Module, epoch: int) -> None:
        losses = label_losses(network) if validates else torch.full_like(lowest, -epoch)
        logits.copy_(torch.where(losses < lowest, trainer.infer(network), logits))
        lowest.copy_(lowest.minimum(losses))

    def score(network: nn.Module) -> float:
        return -label_losses(network).mean().item()

    model = trainer.train(
        epochs=epochs,
        observers=[keep_best_columns, *observers],
        memory={"logits": logits, "lowest": lowest, **(memory or {})},
        stage=Stage(recipe={"patience": None}, score=score if validates else None),
    )
    return WarmUp(model.network, logits.cpu().double().sigmoid().numpy())


def median_rates(rates: Rates) -> Rates:
    """The labels' median for every label: a rare label's own estimate is mostly chance."""
    return Rates(*(np.full(np.shape(rate), np.median(rate)) for rate in (rates.missing, rates.spurious)))


def train_reweighted(trainer: Trainer, network: nn.Module, rates: Rates) -> Model:
    """Go on from `network`, with a new optimiser."""
    channel = Channel.of(rates, trainer)

    def objective(step: Step) -> Tensor:
        return reweighted_loss(step.logits, step.targets, channel).mean()

    return trainer.train(objective, network=network, memory={})
