"""Follows how a method trains its weights, to tell whether its predictor was trained as the protocol says.

Weights are known by their values, so a copy or a part of a trained network counts as that network does.
It notices departures made in good faith, and is no defence against a method that hides one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook

from noisybench.contracts import Model, Objective, Predictor, Stage, Trainer


class _Past(NamedTuple):
    epochs: int = 0
    """All that were asked for, whether or not a training stopped early."""
    regular: bool = True
    """False if the method, and not the protocol, chose the epoch of the last training."""


class Ledger:
    _trainer: Trainer

    def __init__(self) -> None:
        self._pasts: dict[tuple[int, int], _Past] = {}
        self._own_steps: dict[int, Tensor] = {}
        self._predicting: dict[int, nn.Module] = {}
        self._in_trainer = False

    @contextmanager
    def keeping(self, trainer: Trainer) -> Iterator[None]:
        """Around the method's `fit`."""
        self._trainer, train = trainer, trainer.train

        def noted_train(objective: Objective | None = None, **options: Any) -> Model:
            given = () if options.get("network") is None else options["network"].parameters()
            before = {id(weight): _checksum(weight) for weight in given}
            outer, self._in_trainer = self._in_trainer, True
            try:
                model = train(objective, **options)
            finally:
                self._in_trainer = outer
            self._note_training(model.network, before, _asked(trainer, **options))
            return model

        with _replaced(trainer, "train", noted_train), register_optimizer_step_pre_hook(self._note_step):
            yield

    @contextmanager
    def predicting(self, predictor: Predictor) -> Iterator[None]:
        """Around a call of the predictor, which shows the networks behind a plain function."""
        infer = self._trainer.infer

        def noted_infer(network: nn.Module, *arguments: Any, **options: Any) -> Tensor:
            self._note_use(network)
            return infer(network, *arguments, **options)

        if isinstance(predictor, Model):
            self._note_use(predictor.network)
            yield
        else:
            with _replaced(self._trainer, "infer", noted_infer), register_module_forward_pre_hook(self._note_use):
                yield

    def followed_protocol(self, most_epochs: int) -> bool:
        """Whether the trainer, and nothing else, trained every weight that predicted, for at most so many epochs."""
        weights = {id(each): each for network in self._predicting.values() for each in network.parameters()}
        unknown = _Past(regular=False)
        pasts = [self._pasts.get(_checksum(weight), unknown) for weight in weights.values()]
        regular = all(past.regular for past in pasts) and not weights.keys() & self._own_steps
        return regular and 0 < max((past.epochs for past in pasts), default=0) <= most_epochs

    def _note_training(self, network: nn.Module, before: dict[int, tuple[int, int]], asked: _Past) -> None:
        found = {}
        for weight in network.parameters():
            start, end = before.get(id(weight)), _checksum(weight)
            past = self._pasts.get(start, _Past()) if start else _Past()
            trained = weight.requires_grad and start != end
            found[end] = _Past(past.epochs + asked.epochs, asked.regular) if trained else past
        self._pasts |= found

    def _note_step(self, optimiser: torch.optim.Optimizer, *arguments: Any) -> None:
        if not self._in_trainer:
            self._own_steps |= {id(weight): weight for group in optimiser.param_groups for weight in group["params"]}

    def _note_use(self, network: nn.Module, *arguments: Any) -> None:
        self._predicting[id(network)] = network


@contextmanager
def _replaced(trainer: Trainer, name: str, function: Callable[..., Any]) -> Iterator[None]:
    setattr(trainer, name, function)
    try:
        yield
    finally:
        delattr(trainer, name)  # a cycle would keep the trainer's inputs on the device after the cell


def _asked(trainer: Trainer, epochs: int | None = None, warmup: int = 0, stage: Stage | None = None, **_: Any) -> _Past:
    stage = stage or Stage()
    length = stage.recipe.get("epochs", trainer.recipe.epochs) if epochs is None else epochs
    return _Past(max(length, warmup + 1), (epochs is None or stage.select) and stage.score is None)


def _checksum(weight: Tensor) -> tuple[int, int]:
    """A sum of integers, which neither the layout nor the device changes."""
    return weight.numel(), int(weight.detach().float().view(torch.int32).sum())
