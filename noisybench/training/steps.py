"""Batches of one training."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from noisybench.contracts import Array, Feed, Matrix, Step
from noisybench.toolkit.feeds import plan_on_device
from noisybench.training.devices import Precision
from noisybench.training.perceptron import Batch, Masks, Perceptron
from noisybench.training.sparse_rows import SparseRows, sparse_batches


@dataclass(frozen=True)
class Streams:
    """One epoch's random draws."""

    objective: np.random.Generator
    augmentation: np.random.Generator
    masks: Masks


@dataclass(frozen=True)
class StepSource:
    network: nn.Module
    inputs: Feed
    targets: Feed
    device: torch.device
    precision: Precision
    perceptron: Perceptron | None = None
    thin_inputs: Matrix | None = None
    """The matrix behind `inputs`, if the perceptron is to read it sparse."""

    def steps(self, plan: Sequence[Array], epoch: int, streams: Streams) -> Iterator["BatchStep"]:
        thin = self.thin_inputs
        batches: Iterator[Batch] = (
            self.inputs.batches(plan, streams.augmentation) if thin is None else sparse_batches(thin, plan)
        )
        parts = zip(batches, self.targets.batches(plan, None), plan_on_device(plan, self.device), plan, strict=True)
        for batch, targets, rows, host_rows in parts:
            yield BatchStep(self, streams, batch, host_rows, self.network, targets.float(), rows, epoch)


@dataclass(eq=False)
class BatchStep(Step):
    source: StepSource
    streams: Streams
    batch: Batch
    host_rows: Array
    network: nn.Module
    targets: Tensor
    rows: Tensor
    epoch: int

    def __post_init__(self) -> None:
        self.rng = self.streams.objective

    @cached_property
    def inputs(self) -> Tensor:  # type: ignore[override]
        return self.batch.dense() if isinstance(self.batch, SparseRows) else self.batch

    @cached_property
    def logits(self) -> Tensor:
        if perceptron := self._perceptron:
            return perceptron.logits(self.batch, self.streams.masks)
        return self.run(self.network, self.inputs)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.source.precision.run(function, *arguments)

    def draw(self, rows: Array) -> Step:
        streams = Streams(self.rng, self.rng, self.streams.masks)
        return next(self.source.steps([rows], self.epoch, streams))

    def second_view(self) -> Step:
        return self.draw(self.host_rows)

    def mean_bce(self) -> Tensor:
        """The default objective. A perceptron's comes with no graph: its gradients are on the parameters already."""
        if perceptron := self._perceptron:
            return perceptron.mean_bce(self.batch, self.targets, self.streams.masks)
        return binary_cross_entropy_with_logits(self.logits, self.targets)

    @property
    def _perceptron(self) -> Perceptron | None:
        """An objective that has taken the inputs may have changed them, or want their gradient."""
        perceptron = self.source.perceptron
        usual = "inputs" not in vars(self) and self.network is self.source.network
        return perceptron if perceptron and usual and not perceptron.hooked else None
