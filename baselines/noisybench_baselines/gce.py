"""Generalised cross-entropy, (1 − s^q)/q, where s is the probability given to the observed value.

Its gradient is BCE's times s^q, so pairs that the network disbelieves count for less.
"""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from noisybench.contracts import LossMethod, Predictor, Task, Trainer, option
from noisybench_baselines.warmups import usually, warmup_epochs

_USUAL_WARMUP = 5


class Gce(LossMethod):
    citation = (
        "Zhang and Sabuncu. Generalized Cross Entropy Loss for Training Deep Neural Networks with Noisy "
        "Labels. NeurIPS 2018."
    )
    faithfulness = "adapted"
    departures = (
        "Each label is its own two-class problem; the paper has one class for each row.",
        "BCE comes first. With sparse labels, positives otherwise lose their gradient before they are learned.",
    )
    reads_known = True

    q: float = option(0.7, "Near 0 the loss is BCE; at 1 it is the absolute error", gt=0, le=1, search=(0.05, 1.0))
    warmup: int | None = option(  # type: ignore[assignment]
        None, f"Epochs of BCE before the loss takes over; {usually(_USUAL_WARMUP)}", ge=0, search=(1, 12)
    )

    def fit(self, task: Task, trainer: Trainer) -> Predictor:
        warmup = warmup_epochs(self.warmup, _USUAL_WARMUP, trainer.network())
        return LossMethod.fit(self.model_copy(update={"warmup": warmup}), task, trainer)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        # Through the logarithm: a direct power has an infinite slope at s = 0.
        return -torch.expm1(self.q * logsigmoid((2 * targets - 1) * logits)) / self.q
