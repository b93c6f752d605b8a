"""The asymmetric loss: easy negatives are discounted, and those below a margin ignored."""

from torch import Tensor

from noisybench.contracts import LossMethod, option
from noisybench.toolkit.losses import ASL_THRESHOLD, asl


class Asl(LossMethod):
    citation = (
        "Ridnik, Ben-Baruch, Zamir, Noy, Friedman, Protter and Zelnik-Manor. Asymmetric Loss for "
        "Multi-Label Classification. ICCV 2021."
    )
    faithfulness = "follows the authors' code"
    departures = ("The loss is averaged, not summed. Adam cancels the factor, except against weight decay.",)

    gamma_positive: float = option(0.0, "Focusing exponent of positives", ge=0, search=(0.0, 2.0))
    gamma_negative: float = option(4.0, "Focusing exponent of negatives", ge=0, search=(0.0, 6.0))
    margin: float = option(0.05, "Negatives with a probability below this cost nothing", ge=0, lt=1, search=(0.0, 0.2))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return asl(logits, targets, self.gamma_positive, self.gamma_negative, self.margin)

    def nominal_threshold(self) -> float:
        return ASL_THRESHOLD
