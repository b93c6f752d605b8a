"""The `timm` backbone."""

from functools import cache
from pathlib import Path
from typing import Literal, Self

import torch
from pydantic import model_validator

from noisybench.contracts import Encoder, EncoderState, Feed, InputKind, Matrix, NetworkSpec, Recipe, option
from noisybench.contracts.network import Network
from noisybench.toolkit.extras import require_extra
from noisybench_backbones.augmentation import asl_augmentation
from noisybench_backbones.image_models import FrozenImageEncoder, ImageBody, timm_files
from noisybench_backbones.pixels import ImageFeed, require_readable
from noisybench_backbones.pretrained import FineTuned, PretrainedBackbone

# ASL adds its L2 of 1e-4 to a loss summed over 128 rows and 80 labels. Losses here are means, against
# which the same figure would pull ten thousand times as hard.
_WEIGHT_DECAY = 1e-8


class PathEncoder(Encoder):
    """Images stay on disk: an encoded row is its file's path."""

    def transform(self, state: EncoderState, inputs: Matrix, device: str) -> Matrix:
        require_readable(inputs)
        return inputs.astype(str)


@cache
def _require_loadable(model: str, size: int, pretrained: bool) -> None:
    ImageBody(model, size, pretrained)


class Timm(PretrainedBackbone):
    input_kinds = ("image",)
    fine_tuning = Recipe(
        epochs=40, batch_size=128, learning_rate=1e-4, weight_decay=_WEIGHT_DECAY, schedule="one-cycle", averaging="ema"
    )

    # No default: a board leaves default options out, and it must name the model.
    model: str = option(..., "A name of timm's, such as resnet18.a1_in1k; or hf-hub:OWNER/NAME, or local-dir:FOLDER")
    size: int = option(224, "Images are resized to a square of this many pixels", ge=16, le=2048)
    pretrained: bool = option(True, "Start from the model's published weights; false starts from random ones")
    augment: bool = option(True, "Cutout and RandAugment on the training images, when fine-tuning")
    cpu_bfloat16: bool = option(False, "Fine-tune in bfloat16 on a CPU too; slow unless the processor has it")

    @model_validator(mode="after")
    def _frozen_takes_no_options_of_fine_tuning(self) -> Self:
        if self.frozen and not self.augment:
            raise ValueError("a frozen model's images are never augmented, so leave augment out")
        if self.frozen and self.cpu_bfloat16:
            raise ValueError("a frozen model is not fine-tuned, so leave cpu_bfloat16 out")
        return self

    def files(self) -> list[Path]:
        return timm_files(self.model)

    def encoder(self, kind: InputKind) -> Encoder:
        require_extra("timm", "images")
        if self.frozen:
            return FrozenImageEncoder(model=self.model, size=self.size, pretrained=self.pretrained)
        _require_loadable(self.model, self.size, self.pretrained)
        return PathEncoder()

    def fine_tuned(self, spec: NetworkSpec) -> Network:
        body = ImageBody(self.model, self.size, self.pretrained, self.cpu_bfloat16)
        return FineTuned(body, body.feature_size, spec)

    def feed(self, inputs: Matrix, device: torch.device) -> Feed | None:
        if self.frozen:
            return None
        return ImageFeed(inputs, self.size, device, asl_augmentation if self.augment else None)

    def encodes_to(self) -> Literal["vectors", "images"]:
        return "vectors" if self.frozen else "images"
