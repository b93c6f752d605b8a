"""The epochs of one training, and the choice among them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from noisybench.contracts import Array, DivergedError, Objective, Observer
from noisybench.toolkit.seeds import stream, stream_seed
from noisybench.training.devices import seed_torch
from noisybench.training.optimiser import Optimiser
from noisybench.training.perceptron import Masks
from noisybench.training.steps import BatchStep, StepSource, Streams
from noisybench.training.weights import Average, Weights, restore, snapshot


@dataclass
class History:
    """One training, epoch by epoch. `validation` is empty if no checkpoint was chosen."""

    loss: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    chosen: int = -1


@dataclass
class Loop:
    source: StepSource
    objective: Objective | None
    """None is mean BCE."""
    optimiser: Optimiser
    average: Average
    plan: Callable[[int, np.random.Generator], Sequence[Array]]
    score: Callable[[nn.Module], float] | None
    observers: Sequence[Observer]
    epochs: int
    warmup: int
    patience: int | None
    seed: int
    history: History = field(default_factory=History)
    best: Weights = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        done, chosen = len(self.history.loss), self.history.chosen
        stalled = self.patience is not None and chosen >= 0 and done - 1 - chosen >= self.patience
        return done >= self.epochs or stalled

    def run_epoch(self) -> None:
        epoch = len(self.history.loss)
        self.history.loss.append(self._descend(epoch))
        self.average.after_epoch(epoch)
        for observer in self.observers:
            observer(self.source.network, epoch)
        self._judge(epoch)

    def keep_chosen_weights(self) -> None:
        restore(self.source.network, self.best or self.average.weights)
        self.source.network.eval()

    def _descend(self, epoch: int) -> float:
        # Every stream starts anew from (seed, epoch): all methods see the same batches, and
        # nothing that ran before, or was interrupted, can shift them.
        seed_torch(stream_seed(self.seed, "dropout", epoch), self.source.device)
        plan = self.plan(epoch, stream(self.seed, "order", epoch))
        draws, augmentation, masks = (stream(self.seed, use, epoch) for use in ("objective", "augmentation", "masks"))
        self.source.network.train()
        losses = []
        for index, step in enumerate(self.source.steps(plan, epoch, Streams(draws, augmentation, Masks(masks)))):
            loss, progress = (self.objective or BatchStep.mean_bce)(step), (epoch + index / len(plan)) / self.epochs
            if self.objective or loss.requires_grad:
                self.optimiser.descend(loss, progress)
            else:
                self.optimiser.update(progress)
            self.average.after_step(epoch)
            losses.append(loss.detach())
        mean = torch.stack(losses).mean().item()  # the epoch's only wait for the device
        if not math.isfinite(mean):
            raise DivergedError(f"The loss became {mean} in epoch {epoch + 1}. Try a smaller lr_scale.")
        return mean

    def _judge(self, epoch: int) -> None:
        history = self.history
        if self.score is None:
            history.chosen = epoch
            return
        with self.average.applied():
            history.validation.append(value := self.score(self.source.network))
            if not math.isfinite(value):
                raise DivergedError(f"The validation score became {value} in epoch {epoch + 1}.")
            if epoch >= self.warmup and (history.chosen < 0 or value > history.validation[history.chosen]):
                history.chosen, self.best = epoch, snapshot(self.source.network)
