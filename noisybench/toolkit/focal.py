"""The focal margin loss, per (row, label) pair. Its focusing weight carries gradient, unlike ASL's."""

from torch import Tensor
from torch.nn.functional import logsigmoid


def focal_margin(logits: Tensor, observed: Tensor, targets: Tensor, margin: float, gamma: float) -> Tensor:
    """−(1 − s)^γ·log s, where s is the probability of the 0/1 target. All tensors are [rows, labels].

    The margin is taken off the logits of the `observed` positives, whatever their target has become.
    """
    agreement = (2 * targets - 1) * (logits - margin * observed)
    # Through the logarithm: with γ below 1, a direct power has an infinite slope at s = 1.
    return -(gamma * logsigmoid(-agreement)).exp() * logsigmoid(agreement)
