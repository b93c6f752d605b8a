"""Reading an image file in whatever mode it was saved."""

import numpy as np
from PIL import Image, ImageOps

from noisybench.contracts import InputError


def read_image(path: str, size: int) -> Image.Image:
    """The whole picture as a viewer shows it, upright and on white, resized to an RGB square."""
    try:
        with Image.open(path) as stored:
            stored.draft(None, (2 * size, 2 * size))  # a large JPEG decodes faster at a fraction of its size
            return _as_rgb(ImageOps.exif_transpose(stored)).resize((size, size), Image.Resampling.BILINEAR)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as an image: {error}") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    # Pillow's own conversion clips deeper pixels at 255, which would turn these pictures white.
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise ValueError("its 32-bit pixels have no fixed range; save it as PNG or JPEG")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
