"""Blends of two rows: of their inputs where these are real numbers, and of their features otherwise."""

from torch import Tensor

from noisybench.contracts import Step
from noisybench.contracts.network import Network

TOKEN_DEPARTURE = "Tokens cannot be blended, so a backbone that reads them blends the features before its head."


def blendable(network: Network, step: Step) -> Tensor:
    """What stands for the batch's rows in a blend."""
    return step.inputs if step.inputs.is_floating_point() else step.run(network.features, step.inputs)


def blend_logits(network: Network, step: Step, blend: Tensor) -> Tensor:
    """The logits of a weighted mean of `blendable`s."""
    return step.run(network if step.inputs.is_floating_point() else network.head, blend)
