"""MPVAE's network, as a backbone that reads another backbone's vectors.

Shapes: B rows, K labels, D inputs, and 50 latent dimensions.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from pydantic import SerializeAsAny
from torch import Tensor, nn

from noisybench.contracts import Backbone, Encoder, Feed, InputKind, Matrix, NetworkSpec, Recipe
from noisybench.contracts.network import Network
from noisybench.toolkit.layers import Dropout

_LATENT = 50


class Branch(NamedTuple):
    """The [B, 50] latent Gaussian of one encoder, and the [B, K] probit means decoded from a draw of it."""

    mean: Tensor
    log_variance: Tensor
    probit_means: Tensor


def _hidden_layers(widths: Sequence[int], dropout: float) -> list[nn.Module]:
    return [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(), Dropout(dropout))]


class ProbitHead(nn.Module):
    """The exact marginals of a multivariate probit with covariance I + RRᵀ, as logits."""

    def __init__(self, features: int, labels: int) -> None:
        super().__init__()
        self.means = nn.Linear(features, labels)
        bound = math.sqrt(3 / labels)
        self.factor = nn.Parameter(torch.empty(labels, labels).uniform_(-bound, bound))

    def forward(self, features: Tensor) -> Tensor:
        standardised = self.means(features).float() / (1 + self.factor.square().sum(dim=1)).sqrt()
        return torch.special.log_ndtr(standardised) - torch.special.log_ndtr(-standardised)


class MpvaeNetwork(Network):
    """Its call is the feature branch at the latent mean. The label branch serves only in training."""

    head: ProbitHead

    def __init__(self, spec: NetworkSpec, dropout: float) -> None:
        super().__init__()
        (width,) = spec.input_shape
        self.feature_size, self.labels = 512, spec.labels
        self.label_encoder, self.feature_encoder = (
            nn.Sequential(*_hidden_layers(widths, dropout), nn.Linear(widths[-1], 2 * _LATENT))
            for widths in [(width + spec.labels, 512, 256), (width, 256, 512, 256)]
        )
        self.decoder = nn.Sequential(*_hidden_layers((width + _LATENT, 256, self.feature_size), 0.0))
        self.label_means = nn.Linear(self.feature_size, spec.labels)
        self.head = self.new_head()

    def new_head(self) -> ProbitHead:
        return ProbitHead(self.feature_size, self.labels)

    def features(self, inputs: Tensor) -> Tensor:
        return self.decoder(torch.cat([inputs, self.feature_encoder(inputs)[:, :_LATENT]], dim=1))

    def branches(self, inputs: Tensor, labels: Tensor) -> tuple[Branch, Branch]:
        """The label branch and the feature branch, which share the decoder and one draw of noise."""
        noise = torch.randn(len(inputs), _LATENT, device=inputs.device)

        def decoded(encoding: Tensor, means: nn.Module) -> Branch:
            mean, log_variance = encoding.float().chunk(2, dim=1)
            latent = mean + (log_variance / 2).exp() * noise
            return Branch(mean, log_variance, means(self.decoder(torch.cat([inputs, latent], dim=1))))

        return (
            decoded(self.label_encoder(torch.cat([inputs, labels], dim=1)), self.label_means),
            decoded(self.feature_encoder(inputs), self.head.means),
        )


class MpvaeBackbone(Backbone):
    input_kinds = ("features", "text", "image")

    source: SerializeAsAny[Backbone]
    """Only its encoder, its feed and its weight averaging are used."""
    dropout: float

    def encoder(self, kind: InputKind) -> Encoder:
        return self.source.encoder(kind)

    def feed(self, inputs: Matrix, device: torch.device) -> Feed | None:
        return self.source.feed(inputs, device)

    def files(self) -> Sequence[Path]:
        return self.source.files()

    def network(self, spec: NetworkSpec) -> Network:
        return MpvaeNetwork(spec, self.dropout)

    def recipe(self) -> Recipe:
        averaging = self.source.recipe().averaging  # as the other methods of its board have it
        return Recipe(epochs=25, learning_rate=1e-3, weight_decay=1e-5, schedule="cosine", averaging=averaging)
