"""ASL's training augmentation: Cutout, then RandAugment. All draws come from the given generator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

Operation = Callable[[Image.Image, float], Image.Image]
"""Takes a strength from −1 to 1; an operation without a direction ignores the sign."""

_GREY = (128, 128, 128)


def _affine(
    image: Image.Image, shear_x: float = 0, shift_x: float = 0, shear_y: float = 0, shift_y: float = 0
) -> Image.Image:
    matrix = (1, shear_x, shift_x * image.width, shear_y, 1, shift_y * image.height)
    return image.transform(image.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor=_GREY)


def _enhancing(enhancer: Callable[[Image.Image], Any]) -> Operation:
    return lambda image, strength: enhancer(image).enhance(1 + 0.9 * strength)


OPERATIONS: tuple[Operation, ...] = (
    lambda image, strength: image,
    lambda image, strength: ImageOps.autocontrast(image),
    lambda image, strength: ImageOps.equalize(image),
    lambda image, strength: ImageOps.posterize(image, 8 - round(4 * abs(strength))),
    lambda image, strength: ImageOps.solarize(image, round(256 * (1 - abs(strength)))),
    lambda image, strength: image.rotate(30 * strength, Image.Resampling.BILINEAR, fillcolor=_GREY),
    lambda image, strength: _affine(image, shear_x=0.3 * strength),
    lambda image, strength: _affine(image, shear_y=0.3 * strength),
    lambda image, strength: _affine(image, shift_x=0.45 * strength),
    lambda image, strength: _affine(image, shift_y=0.45 * strength),
    _enhancing(ImageEnhance.Brightness),
    _enhancing(ImageEnhance.Color),
    _enhancing(ImageEnhance.Contrast),
    _enhancing(ImageEnhance.Sharpness),
)


def cutout(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """One box of a random colour, half as wide and high as the picture, clipped at its border."""
    size = np.array(image.size)
    corner = rng.integers(size) - size // 4
    covered = image.copy()
    covered.paste(tuple(rng.integers(256, size=3).tolist()), (*corner.tolist(), *(corner + size // 2).tolist()))
    return covered


def asl_augmentation(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    image = cutout(image, rng)
    for choice in rng.integers(len(OPERATIONS), size=2):
        image = OPERATIONS[choice](image, rng.uniform(-1, 1))
    return image
