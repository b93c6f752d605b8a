"""What the pretrained backbones share: each is fine-tuned whole, or frozen under the `mlp` network."""

from abc import abstractmethod
from typing import ClassVar

from torch import Tensor, nn

from noisybench.contracts import NetworkSpec, Recipe, option
from noisybench.contracts.network import Network
from noisybench.toolkit.backbones import TunableBackbone
from noisybench.toolkit.layers import prior_head
from noisybench_backbones.perceptrons import Mlp


class FineTuned(Network):
    """A pretrained body under a new linear head."""

    def __init__(self, body: nn.Module, feature_size: int, spec: NetworkSpec) -> None:
        super().__init__()
        self.body, self.feature_size, self.label_prior = body, feature_size, spec.label_prior
        self.head = self.new_head()

    def features(self, inputs: Tensor) -> Tensor:
        return self.body(inputs)

    def new_head(self) -> nn.Module:
        return prior_head(self.feature_size, self.label_prior)


class PretrainedBackbone(TunableBackbone):
    fine_tuning: ClassVar[Recipe]

    frozen: bool = option(False, "Compute the model's features once, and train only the mlp network on them")

    @abstractmethod
    def fine_tuned(self, spec: NetworkSpec) -> Network: ...

    def network(self, spec: NetworkSpec) -> Network:
        return Mlp().network(spec) if self.frozen else self.fine_tuned(spec)

    def usual_recipe(self) -> Recipe:
        return Mlp().usual_recipe() if self.frozen else self.fine_tuning
