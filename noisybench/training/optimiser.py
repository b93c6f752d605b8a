"""Adam with a recipe's schedule, decay and clipping."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from noisybench.contracts import Recipe, Stage
from noisybench.training.loss_scale import LossScale

EPSILON = 1e-8
_ONE_CYCLE_RISE = 0.2


def schedule(recipe: Recipe, progress: float) -> tuple[float, float]:
    """The share of the peak learning rate, and Adam's β₁, when `progress` of the training is done."""
    if recipe.schedule == "constant":
        return 1.0, recipe.betas[0]
    if recipe.schedule == "cosine":
        return _anneal(1, 0, progress), recipe.betas[0]
    if progress < _ONE_CYCLE_RISE:
        phase = progress / _ONE_CYCLE_RISE
        return _anneal(1 / 25, 1, phase), _anneal(0.95, 0.85, phase)
    phase = (progress - _ONE_CYCLE_RISE) / (1 - _ONE_CYCLE_RISE)
    return _anneal(1, 1 / 25e4, phase), _anneal(0.85, 0.95, phase)


def _anneal(start: float, end: float, phase: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * phase)) / 2


def _groups(network: nn.Module, recipe: Recipe, stage: Stage) -> list[dict[str, Any]]:
    groups: list[dict[str, Any]] = []
    for given in stage.parameter_groups or [{"params": network.parameters()}]:
        if unknown := given.keys() - {"params", "lr", "weight_decay"}:
            raise ValueError(f"A parameter group takes params, lr and weight_decay, but not {min(unknown)}.")
        group = {"lr": recipe.learning_rate, "weight_decay": recipe.weight_decay, **given}
        trained = [parameter for parameter in group["params"] if parameter.requires_grad]
        if group["weight_decay"]:
            groups.append(group | {"params": [value for value in trained if value.ndim <= 1], "weight_decay": 0.0})
            trained = [value for value in trained if value.ndim > 1]
        groups.append(group | {"params": trained})
    return groups


class Optimiser:
    """Calls torch's fused Adam as a function: its Adam class imports the compiler, which takes seconds."""

    def __init__(self, network: nn.Module, recipe: Recipe, stage: Stage, scale: LossScale | None = None) -> None:
        self.recipe, self.scale, self.on_gradients = recipe, scale, stage.on_gradients
        self.groups = _groups(network, recipe, stage)
        self.parameters = [parameter for group in self.groups for parameter in group["params"]]
        self.moments = {
            parameter: (
                torch.zeros_like(parameter),
                torch.zeros_like(parameter),
                torch.zeros((), device=parameter.device),
            )
            for parameter in self.parameters
        }
        network.zero_grad()

    def state(self) -> dict[str, Tensor]:
        """The live tensors, for a checkpoint to save or fill."""
        return (vars(self.scale) if self.scale else {}) | {
            f"{index}.{part}": value
            for index, moments in enumerate(self.moments.values())
            for part, value in enumerate(moments)
        }

    def descend(self, loss: Tensor, progress: float) -> None:
        overflowed = None
        if self.scale:
            (loss * self.scale.factor).backward()
            overflowed = self.scale.unscale([each.grad for each in self.parameters if each.grad is not None])
        else:
            loss.backward()
        if self.on_gradients:
            self.on_gradients(self.parameters)
        if self.recipe.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters, self.recipe.clip_norm)
        self._update(progress, overflowed)
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def _update(self, progress: float, overflowed: Tensor | None) -> None:
        share, momentum = schedule(self.recipe, progress)
        for group in self.groups:
            moved = [parameter for parameter in group["params"] if parameter.grad is not None]
            if not moved:
                continue
            means, squares, steps = map(list, zip(*(self.moments[parameter] for parameter in moved), strict=True))
            adam(
                moved,
                [parameter.grad for parameter in moved],
                means,
                squares,
                [],
                steps,
                fused=True,
                found_inf=overflowed,
                amsgrad=False,
                beta1=momentum,
                beta2=self.recipe.betas[1],
                lr=group["lr"] * share,
                weight_decay=group["weight_decay"],
                eps=EPSILON,
                maximize=False,
            )
