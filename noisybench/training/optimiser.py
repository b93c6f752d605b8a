"""Adam with a recipe's schedule, decay and clipping."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from noisybench.contracts import Recipe, Stage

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

    # What GradScaler expects of an optimiser that skips overflowed steps without waiting for the GPU.
    _step_supports_amp_scaling = True

    def __init__(self, network: nn.Module, recipe: Recipe, stage: Stage, scaler: torch.GradScaler) -> None:
        self.recipe, self.scaler, self.on_gradients = recipe, scaler, stage.on_gradients
        self.param_groups = _groups(network, recipe, stage)
        self.parameters = [parameter for group in self.param_groups for parameter in group["params"]]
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
        return {
            f"{index}.{part}": value
            for index, moments in enumerate(self.moments.values())
            for part, value in enumerate(moments)
        }

    def descend(self, loss: Tensor, progress: float) -> None:
        optimiser: Any = self
        self.scaler.scale(loss).backward()
        if self.recipe.clip_norm or self.on_gradients:
            self.scaler.unscale_(optimiser)
        if self.on_gradients:
            self.on_gradients(self.parameters)
        if self.recipe.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters, self.recipe.clip_norm)
        self.scaler.step(optimiser, progress)
        self.scaler.update()
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self, progress: float) -> None:
        share, momentum = schedule(self.recipe, progress)
        for group in self.param_groups:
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
                grad_scale=getattr(self, "grad_scale", None),
                found_inf=getattr(self, "found_inf", None),
                amsgrad=False,
                beta1=momentum,
                beta2=self.recipe.betas[1],
                lr=group["lr"] * share,
                weight_decay=group["weight_decay"],
                eps=EPSILON,
                maximize=False,
            )
