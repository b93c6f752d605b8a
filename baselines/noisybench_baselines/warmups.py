"""The length of a warm-up whose default depends on the network.

No epoch of a warm-up can be chosen, and a wide layer is often at its best after two epochs. A longer warm-up would hand
such a method a network that has already memorised the noise.
"""

from torch import nn

from noisybench.toolkit.wide import wide_layers

ON_A_WIDE_LAYER = 1


def usually(epochs: int) -> str:
    """For the description of an option whose default is None."""
    return f"{epochs}, or {ON_A_WIDE_LAYER} on a wide layer"


def warmup_epochs(given: int | None, usual: int, network: nn.Module) -> int:
    if given is not None:
        return given
    return min(usual, ON_A_WIDE_LAYER) if wide_layers(network) else usual
