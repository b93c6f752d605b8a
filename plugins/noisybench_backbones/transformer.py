"""The `transformer` backbone."""

from functools import cache
from pathlib import Path
from typing import Literal

import torch

from noisybench.contracts import Encoder, Feed, InputKind, Matrix, NetworkSpec, Recipe, option
from noisybench.contracts.network import Network
from noisybench.toolkit.extras import require_extra
from noisybench.toolkit.hub_models import model_files
from noisybench.toolkit.token_feed import TokenFeed
from noisybench_backbones.pretrained import FineTuned, PretrainedBackbone
from noisybench_backbones.text_models import FrozenTextEncoder, SubwordEncoder, TextBody


@cache
def _require_loadable(model: str) -> None:
    TextBody(model)


class Transformer(PretrainedBackbone):
    input_kinds = ("text",)
    fine_tuning = Recipe(epochs=10, batch_size=32, learning_rate=5e-5, schedule="one-cycle", clip_norm=1.0)

    # No default: a board leaves default options out, and it must name the model.
    model: str = option(..., "A name on the Hugging Face Hub, or the folder of a saved model", min_length=1)
    max_tokens: int = option(256, "Each text is cut after this many tokens", ge=4, le=8192)

    def files(self) -> list[Path]:
        return model_files(Path(self.model))

    def encoder(self, kind: InputKind) -> Encoder:
        require_extra("transformers", "transformers")
        if self.frozen:
            return FrozenTextEncoder(model=self.model, max_tokens=self.max_tokens)
        _require_loadable(self.model)
        return SubwordEncoder(model=self.model, max_tokens=self.max_tokens)

    def fine_tuned(self, spec: NetworkSpec) -> Network:
        body = TextBody(self.model)
        return FineTuned(body, body.feature_size, spec)

    def feed(self, inputs: Matrix, device: torch.device) -> Feed | None:
        return None if self.frozen else TokenFeed(inputs, device)

    def encodes_to(self) -> Literal["vectors", "tokens"]:
        return "vectors" if self.frozen else "tokens"
