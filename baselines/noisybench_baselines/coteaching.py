"""Co-teaching: two networks, each of which learns from the rows that the other finds easiest.

Networks learn clean rows first, so a small loss marks a clean row; two of them err differently, and
do not feed on their own mistakes. The share of each batch that is dropped rises to the forget rate.

Shapes: B rows in a batch.
"""

import math

import numpy as np
from torch import Tensor, nn

from noisybench.contracts import Diagnostics, Fitted, Labels, Model, Rates, Stage, Step, Task, Trainer, option
from noisybench.toolkit.correction import ON_LOGITS, LossName
from noisybench.toolkit.losses import ASL_THRESHOLD
from noisybench.toolkit.rate_methods import RateMethod


class Pair(nn.Module):
    """Trained together; the first is validated, and predicts."""

    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, inputs: Tensor) -> Tensor:
        return self.first(inputs)


def noise_rate(rates: Rates, labels: Labels) -> float:
    """τ: the labels' rates of missing positives, each weighted by its observed count."""
    counts = labels.sum(axis=0)
    return float(np.sum(rates.missing * counts) / max(counts.sum(), 1))


def forget_rate(final: float, epoch: int, ramp: int) -> float:
    """For an epoch counted from 0."""
    return final * min((epoch + 1) / ramp, 1)


def exchanged_losses(first: Tensor, second: Tensor, forget: float) -> tuple[Tensor, Tensor]:
    """From the two networks' [B] row losses, each one's mean over the rows that the other picks."""
    kept = max(math.floor(round((1 - forget) * len(first), 9)), 1)
    first_pick, second_pick = (losses.detach().argsort(stable=True)[:kept] for losses in (first, second))
    return first[second_pick].mean(), second[first_pick].mean()


class Coteaching(RateMethod):
    citation = (
        "Han, Yao, Yu, Niu, Xu, Hu, Tsang and Sugiyama. Co-teaching: Robust Training of Deep Neural Networks with "
        "Extremely Noisy Labels. NeurIPS 2018."
    )
    faithfulness = "adapted"
    departures = (
        "A row's loss is taken over all its labels; the paper has one class for each row, and the TLCM paper does "
        "not define its multi-label form. The first network predicts.",
        "The forget rate is the estimated rate of missing positives, where the authors use the true noise rate. With "
        "several labels in a row, more rows than that hold an error, so this is only a convention.",
        "The optimiser and its schedule are the backbone's, and the mean loss is not divided by the count again.",
    )

    loss: LossName = option("bce", "The loss of both networks")
    forget_scale: float = option(1.0, "Multiplies the forget rate", ge=0, search=(0.02, 1.5), log=True)
    ramp: int = option(9, "The epoch in which the forget rate reaches its full value", ge=1, search=(2, 40))

    def nominal_threshold(self) -> float:
        return ASL_THRESHOLD if self.loss == "asl" else 0.5

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        rates, warnings = self.noise_rates(task, trainer)
        final = min(self.forget_scale * noise_rate(rates, task.labels), 1.0)
        pair = Pair(trainer.network(), trainer.network(start=1))

        def objective(step: Step) -> Tensor:
            both = step.logits, step.run(pair.second, step.inputs)
            first, second = (ON_LOGITS[self.loss](logits, step.targets).mean(dim=1) for logits in both)
            first, second = exchanged_losses(first, second, forget_rate(final, step.epoch, self.ramp))
            return first + second

        epoch = trainer.train(objective, network=pair, memory={}, stage=Stage(first_loss=ON_LOGITS[self.loss])).epoch
        diagnostics = Diagnostics(rates=rates, facts={"forget rate": final}, warnings=warnings)
        return Fitted(Model(pair.first, trainer, epoch), diagnostics)
