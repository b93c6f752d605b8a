"""The `linear` and `mlp` backbones."""

from collections.abc import Sequence

from torch import Tensor, nn

from noisybench.contracts import Encoder, InputKind, NetworkSpec, Recipe, option
from noisybench.contracts.network import Network
from noisybench.toolkit.backbones import TunableBackbone
from noisybench.toolkit.layers import Dropout, prior_head
from noisybench_backbones.vectors import FeatureEncoder, TfidfEncoder


class Perceptron(Network):
    """Dropout on the input, at most one hidden layer, and a linear head."""

    def __init__(self, spec: NetworkSpec, input_dropout: float, hidden: int = 0, dropout: float = 0.0) -> None:
        super().__init__()
        (width,) = spec.input_shape
        self.feature_size, self.label_prior = hidden or width, spec.label_prior
        layers = [nn.Linear(width, hidden), nn.ReLU(inplace=True), Dropout(dropout)] if hidden else []
        self.body = nn.Sequential(Dropout(input_dropout), *layers)
        self.head = self.new_head()

    def features(self, inputs: Tensor) -> Tensor:
        return self.body(inputs)

    def new_head(self) -> nn.Module:
        return prior_head(self.feature_size, self.label_prior)

    def plain_chain(self) -> Sequence[nn.Module]:
        unchanged = (
            type(self) is Perceptron
            and type(self.body) is nn.Sequential
            and not {"forward", "features"} & {*vars(self)}
        )
        return [*self.body, self.head] if unchanged else ()


class Linear(TunableBackbone):
    input_kinds = ("features", "text")

    dimensions: int = option(512, "Text and wide sparse features are reduced to this; 0 keeps them sparse", ge=0)
    input_dropout: float = option(0.2, "Dropout on the input", ge=0, lt=1)

    def usual_recipe(self) -> Recipe:
        return Recipe(averaging="ema", patience=5, patience_steps=150)

    def encoder(self, kind: InputKind) -> Encoder:
        return (TfidfEncoder if kind == "text" else FeatureEncoder)(dimensions=self.dimensions)

    def network(self, spec: NetworkSpec) -> Network:
        return Perceptron(spec, self.input_dropout)


class Mlp(Linear):
    hidden: int = option(256, "Hidden units", ge=1)
    dropout: float = option(0.3, "Dropout on the hidden layer", ge=0, lt=1)

    def network(self, spec: NetworkSpec) -> Network:
        return Perceptron(spec, self.input_dropout, self.hidden, self.dropout)
