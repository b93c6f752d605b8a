"""From image files to batches of pixels, streamed from disk."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from noisybench.contracts import Array, Feed, InputError
from noisybench.toolkit.feeds import to_device
from noisybench.toolkit.pictures import read_image

Augmentation = Callable[[Image.Image, np.random.Generator], Image.Image]

_READERS = min(8, os.cpu_count() or 1)


def require_readable(paths: Array) -> None:
    """Decode every file, so that a damaged one stops the run now and not hours into it."""

    def fault(path: str) -> str | None:
        try:
            read_image(path, 1)
        except InputError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(_READERS) as pool:
        faults = list(filter(None, pool.map(fault, paths)))
    if faults:
        heading = f"{len(faults):,} of {len(paths):,} images are unreadable. Replace them, or remove their rows."
        raise InputError("\n".join([heading, *faults[:10]]))


class ImageFeed(Feed):
    """[batch, 3, size, size] floats from 0 to 1. Threads read the next batch while this one is in use."""

    def __init__(self, paths: Array, size: int, device: torch.device, augmentation: Augmentation | None = None) -> None:
        self.paths, self.size, self.device, self.augmentation = paths, size, device, augmentation

    def batches(self, plan: Sequence[Array], rng: np.random.Generator | None) -> Iterator[Tensor]:
        # Each picture has its own seed, so the order in which the threads finish changes nothing.
        seeds = [[None] * len(rows) if rng is None else rng.integers(2**63, size=len(rows)) for rows in plan]
        # On the CPU the network is the slow part, and the other cores belong to other cells.
        with ThreadPoolExecutor(1 if self.device.type == "cpu" else _READERS) as pool:
            started = (pool.map(self._pixels, rows, draws) for rows, draws in zip(plan, seeds, strict=True))
            current = next(started, None)
            while current is not None:
                following = next(started, None)
                yield to_device(np.stack(list(current)), self.device).permute(0, 3, 1, 2) / 255
                current = following

    def _pixels(self, row: int, seed: int | None) -> Array:
        image = read_image(str(self.paths[row]), self.size)
        if self.augmentation and seed is not None:
            image = self.augmentation(image, np.random.default_rng(seed))
        return np.asarray(image)
