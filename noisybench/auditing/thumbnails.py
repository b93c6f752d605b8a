"""A row's image for a page."""

import io

from PIL import Image, ImageOps

from noisybench.contracts import InputError
from noisybench.toolkit.pictures import read_image


def thumbnail(path: str, size: int) -> bytes:
    """A JPEG of the image's own shape, or nothing if the file has become unreadable."""
    try:
        square = read_image(path, size)
        with Image.open(path) as stored:
            stored.draft(None, (size, size))
            shape = ImageOps.exif_transpose(stored).size
    except (InputError, OSError):
        return b""
    width, height = (max(round(size * side / max(shape)), 1) for side in shape)
    square.resize((width, height)).save(content := io.BytesIO(), "JPEG", quality=80)
    return content.getvalue()
