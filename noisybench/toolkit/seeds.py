"""Separate random streams from one seed."""

import zlib

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A generator that depends only on the seed and the purpose."""
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in purpose)])


def stream_seed(seed: int, *purpose: str | int) -> int:
    """The same, for libraries that take an integer."""
    return int(stream(seed, *purpose).integers(2**31))
