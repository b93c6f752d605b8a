"""Gold loss correction: a corruption matrix from trusted rows, and the loss that uses it.

Shapes: N rows, K classes. A matrix's rows are true classes, and its columns observed ones.
"""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from noisybench.contracts import Model, Objective, Stage, Step, Task, Trainer, UnsupportedError
from noisybench.toolkit import losses

LossName = Literal["bce", "asl"]
Loss = Callable[[Tensor, Tensor], Tensor]

ON_LOGITS: dict[LossName, Loss] = {"bce": losses.bce, "asl": losses.asl}
ON_PROBABILITIES: dict[LossName, Loss] = {
    "bce": losses.bce_on_probabilities,
    "asl": losses.asl_on_probabilities,
}


def class_means(values: Tensor, labels: Tensor) -> Tensor:
    """Row k is the mean of the [N, K] `values` over the rows that have label k; e_k if there are none."""
    counts = labels.sum(dim=0)[:, None]
    identity = torch.eye(labels.shape[1], dtype=values.dtype, device=values.device)
    return torch.where(counts > 0, labels.T @ values / counts.clamp(min=1), identity)


def normalise_rows(matrix: Tensor) -> Tensor:
    """Negative entries become 0, and each row then sums to 1; an all-zero row becomes e_k."""
    clipped = matrix.clamp(min=0)
    sums = clipped.sum(dim=1, keepdim=True)
    return torch.where(sums > 0, clipped / sums, torch.eye(len(matrix), dtype=matrix.dtype, device=matrix.device))


def corrected_loss(logits: Tensor, targets: Tensor, gold: Tensor, matrix: Tensor, loss: LossName) -> Tensor:
    """[N, K] losses: gold rows ([N] bool) are judged on p, and silver ones on Cᵀp, clamped to [0, 1]."""
    silver = ON_PROBABILITIES[loss]((logits.sigmoid() @ matrix).clamp(0, 1), targets)
    return torch.where(gold[:, None], ON_LOGITS[loss](logits, targets), silver)


def plain_objective(loss: LossName) -> Objective:
    return lambda step: ON_LOGITS[loss](step.logits, step.targets).mean()


def train_silver(task: Task, trainer: Trainer, loss: LossName, epochs: int) -> Model:
    """A network of the untrusted rows, which learns what the noise makes of each input."""
    if task.trusted.all():
        raise UnsupportedError("every row is trusted, so there is no noise for it to estimate")
    objective, stage = None if loss == "bce" else plain_objective(loss), Stage(first_loss=ON_LOGITS[loss])
    return trainer.train(objective, rows=~task.trusted, epochs=epochs, memory={}, stage=stage)


def train_gold(task: Task, trainer: Trainer, matrix: Tensor, loss: LossName) -> Model:
    """A new network of all rows, under the corrected loss."""
    gold = trainer.tensor(task.trusted)

    def objective(step: Step) -> Tensor:
        return corrected_loss(step.logits, step.targets, gold[step.rows], matrix, loss).mean()

    return trainer.train(objective, memory={})
