"""Copies and running averages of a network's weights."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from noisybench.contracts import Recipe

Weights = dict[str, Tensor]


def changing(network: nn.Module) -> Weights:
    """The tensors that training can change: frozen parameters need no copy."""
    trained = {name: value.detach() for name, value in network.named_parameters() if value.requires_grad}
    return trained | dict(network.named_buffers())


def snapshot(network: nn.Module) -> Weights:
    return {name: value.clone() for name, value in changing(network).items()}


@torch.no_grad()
def restore(network: nn.Module, weights: Weights) -> None:
    current = dict(network.named_parameters()) | dict(network.named_buffers())
    for name, value in weights.items():
        current[name].copy_(value)


def twin(network: nn.Module, weights: Weights) -> nn.Module:
    """A copy that holds `weights`. Whatever its calls change or remember, the original never sees."""
    kept = [value for module in network.modules() for value in vars(module).values() if isinstance(value, Tensor)]
    # deepcopy refuses a tensor that is part of a graph, such as features kept from the last batch.
    copied = copy.deepcopy(network, {id(value): value.detach().clone() for value in kept if not value.is_leaf})
    restore(copied, weights)
    return copied


class Average:
    """SWA is the mean of the weights at the epochs' ends; EMA decays after every step."""

    def __init__(self, network: nn.Module, recipe: Recipe, first_epoch: int, total_steps: int) -> None:
        self.network, self.kind, self.first_epoch = network, recipe.averaging, first_epoch
        # A decay made for large datasets would leave a short run at its initial weights.
        self.decay = min(recipe.ema_decay, max(0.0, 1 - 10 / total_steps))
        self.weights: Weights = {}
        self.count = 0
        self._parameters = {name: value for name, value in network.named_parameters() if value.requires_grad}
        self._has_buffers = any(True for _ in network.buffers())

    def after_step(self, epoch: int) -> None:
        if self.kind == "ema" and epoch >= self.first_epoch:
            # Faster at first, or the random start would still weigh on the average at a noisy set's best epoch.
            self._move(max(1 - self.decay, 2 / (self.count + 2)))

    def after_epoch(self, epoch: int) -> None:
        if self.kind == "swa" and epoch >= self.first_epoch:
            self._move(1 / (self.count + 1))

    @torch.no_grad()
    def _move(self, share: float) -> None:
        self.count += 1
        if not self.weights:
            self.weights = snapshot(self.network)
            return
        # A module may replace a buffer, so only the parameters are looked up once.
        for name, value in (changing(self.network) if self._has_buffers else self._parameters).items():
            if value.is_floating_point():
                self.weights[name].lerp_(value, share)
            else:
                self.weights[name].copy_(value)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """The network holds the average, once there is one, and then goes on from its own weights."""
        own = snapshot(self.network) if self.weights else {}
        restore(self.network, self.weights)
        yield
        restore(self.network, own)
