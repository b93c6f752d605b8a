"""The network that a backbone builds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor, nn


class Network(nn.Module, ABC):
    """logits = head(features(inputs)).

    Features are [batch, feature_size], or [batch, labels, feature_size] if each label has its own.
    """

    head: nn.Module
    feature_size: int

    @abstractmethod
    def features(self, inputs: Tensor) -> Tensor: ...

    @abstractmethod
    def new_head(self) -> nn.Module:
        """A freshly initialised module, on the CPU, from features to [batch, labels] logits."""

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.features(inputs))

    def plain_chain(self) -> Sequence[nn.Module]:
        """The layers that `forward` calls in order, if it does nothing else. The trainer has a fast path for some."""
        return ()
