"""A timm model as a map from pixels to features, and its frozen encoder."""

import difflib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from noisybench.contracts import Array, EncoderState, Feed, InputError, Matrix
from noisybench.toolkit.hub_models import model_files
from noisybench_backbones.frozen import FrozenEncoder
from noisybench_backbones.pixels import ImageFeed, require_readable

_FOLDER_PREFIX = "local-dir:"


def timm_files(model: str) -> list[Path]:
    return model_files(Path(model.removeprefix(_FOLDER_PREFIX))) if model.startswith(_FOLDER_PREFIX) else []


class ImageBody(nn.Module):
    """[batch, 3, size, size] pixels from 0 to 1, normalised as the weights expect, to [batch, feature_size]."""

    mean: Tensor
    std: Tensor
    cpu_bfloat16 = False
    """An older pickle lacks its own."""

    def __init__(self, model: str, size: int, pretrained: bool, cpu_bfloat16: bool = False) -> None:
        super().__init__()
        self.model, self.cpu_bfloat16 = _create(model, size, pretrained), cpu_bfloat16
        for name in ("mean", "std"):
            values = self.model.pretrained_cfg[name]
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32).view(-1, 1, 1))
        try:
            with torch.no_grad():
                _, self.feature_size = self.eval()(torch.zeros(1, 3, size, size)).shape
        except (RuntimeError, AssertionError, ValueError) as error:
            raise InputError(f"{model} cannot read RGB images of {size} px: {error}\nGive another size.") from error
        self.train()

    def forward(self, pixels: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.cpu_bfloat16):
            return self.model((pixels - self.mean) / self.std).float()


def _create(model: str, size: int, pretrained: bool) -> Any:
    import timm

    _require_known(model, pretrained)
    try:
        # With its own classifier, because timm forgives missing weights once the number of classes differs.
        network: Any = timm.create_model(model, pretrained=pretrained)
        settings = network.pretrained_cfg
        if settings.get("fixed_input_size") and tuple(settings["input_size"][1:]) != (size, size):
            network = timm.create_model(model, pretrained=pretrained, img_size=size)
    except Exception as error:  # the hub, the file formats and each architecture raise their own kinds
        raise InputError(
            f"timm could not load {model}: {error}\n"
            f"Check the name and the connection, or give a folder that holds its config.json and weights, as in "
            f"timm[model={_FOLDER_PREFIX}FOLDER]. pretrained=false starts from random weights."
        ) from error
    network.reset_classifier(0)
    return network.to(memory_format=torch.channels_last)


def _require_known(model: str, pretrained: bool) -> None:
    import timm

    if ":" in model:  # hf-hub: or local-dir:, whose own config names the architecture
        return
    with_weights = timm.list_pretrained()
    if model not in with_weights and model not in timm.list_models():
        close = difflib.get_close_matches(model.lower(), [*with_weights, *timm.list_models()], n=1)
        guess = f"Did you mean {close[0]!r}? " if close else ""
        forms = f"one of timm's names, hf-hub:OWNER/NAME or {_FOLDER_PREFIX}FOLDER"
        raise InputError(f"timm has no model {model!r}. {guess}Give {forms}.")
    if pretrained and not timm.is_model_pretrained(model):
        raise InputError(f"timm has no weights for {model}. Choose another model, or give pretrained=false.")


class FrozenImageEncoder(FrozenEncoder):
    model: str
    size: int
    pretrained: bool

    def files(self) -> list[Path]:
        return timm_files(self.model)

    def body(self) -> nn.Module:
        return ImageBody(self.model, self.size, self.pretrained)

    def feed(self, inputs: Matrix, device: torch.device) -> Feed:
        require_readable(inputs)
        return ImageFeed(inputs, self.size, device)

    def scaling(self, features: Array) -> EncoderState:
        # One scale for all features: scaling each would blow up those that seldom fire.
        centre = features.mean(axis=0)
        return {"mean": centre, "scale": np.array((features - centre).std() or 1, np.float32)}
