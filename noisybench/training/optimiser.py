"""Adam with a recipe's schedule, decay and clipping."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from noisybench.contracts import Recipe, Stage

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


class Optimiser:
    def __init__(self, network: nn.Module, recipe: Recipe, stage: Stage, scaler: torch.GradScaler) -> None:
        self.recipe, self.scaler, self.on_gradients = recipe, scaler, stage.on_gradients
        groups: list[dict[str, Any]] = []
        for group in stage.parameter_groups or [{"params": network.parameters()}]:
            trained = [parameter for parameter in group["params"] if parameter.requires_grad]
            if not recipe.weight_decay:
                groups.append({**group, "params": trained})
                continue
            groups.append({"weight_decay": recipe.weight_decay, **group, "params": [p for p in trained if p.ndim > 1]})
            groups.append({**group, "params": [p for p in trained if p.ndim <= 1]})
        self.parameters = [parameter for group in groups for parameter in group["params"]]
        fused = all(parameter.device.type in ("cpu", "cuda") for parameter in self.parameters)
        self.adam = torch.optim.Adam(groups, recipe.learning_rate, recipe.betas, fused=fused)
        self.peaks = [group["lr"] for group in self.adam.param_groups]

    def step(self, loss: Tensor, progress: float) -> None:
        share, momentum = schedule(self.recipe, progress)
        for group, peak in zip(self.adam.param_groups, self.peaks, strict=True):
            group["lr"], group["betas"] = peak * share, (momentum, self.recipe.betas[1])
        self.scaler.scale(loss).backward()
        if self.recipe.clip_norm or self.on_gradients:
            self.scaler.unscale_(self.adam)
        if self.on_gradients:
            self.on_gradients(self.parameters)
        if self.recipe.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters, self.recipe.clip_norm)
        self.scaler.step(self.adam)
        self.scaler.update()
        for parameter in self.parameters:
            parameter.grad = None
