"""Symmetric cross-entropy, −α·log s − β·A·(1 − s), where s is the probability given to the observed value.

The second term is the cross-entropy with label and prediction exchanged, and log 0 replaced by A.
It is bounded, so a wrong label can cost only so much.
"""

import math

from torch import Tensor

from noisybench.contracts import LossMethod, option
from noisybench.toolkit.losses import bce

_LOG_ZERO = math.log(1e-4)


class Sce(LossMethod):
    citation = (
        "Wang, Ma, Chen, Luo, Yi and Bailey. Symmetric Cross Entropy for Robust Learning with Noisy Labels. ICCV 2019."
    )
    faithfulness = "adapted"
    departures = ("Each label is its own two-class problem; the paper has one class for each row.",)

    alpha: float = option(0.1, "Weight of the cross-entropy", gt=0, search=(0.1, 20.0), log=True)
    beta: float = option(1.0, "Weight of the reverse cross-entropy", ge=0)
    warmup: int = option(0, "Epochs of BCE before the loss takes over", ge=0, search=(0, 12))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        reverse = -_LOG_ZERO * ((1 - 2 * targets) * logits).sigmoid()
        return self.alpha * bce(logits, targets) + self.beta * reverse
