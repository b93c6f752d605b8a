"""Batches of one training."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from noisybench.contracts import Array, Feed, Step
from noisybench.toolkit.feeds import plan_on_device
from noisybench.training.devices import Precision


@dataclass(frozen=True)
class StepSource:
    network: nn.Module
    inputs: Feed
    targets: Feed
    device: torch.device
    precision: Precision

    def steps(
        self, plan: Sequence[Array], epoch: int, rng: np.random.Generator, augmentation: np.random.Generator
    ) -> Iterator[Step]:
        batches = self.inputs.batches(plan, augmentation)
        targets = self.targets.batches(plan, None)
        for inputs, target, rows in zip(batches, targets, plan_on_device(plan, self.device), strict=True):
            yield BatchStep(self, self.network, inputs, target.float(), rows, epoch, rng)


@dataclass(eq=False)
class BatchStep(Step):
    source: StepSource
    network: nn.Module
    inputs: Tensor
    targets: Tensor
    rows: Tensor
    epoch: int
    rng: np.random.Generator

    @cached_property
    def logits(self) -> Tensor:
        return self.run(self.network, self.inputs)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.source.precision.run(function, *arguments)

    def draw(self, rows: Array) -> Step:
        return next(self.source.steps([rows], self.epoch, self.rng, self.rng))
