"""Training and predicting in the caller's own process, without a trace in it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def own_random_state(device: str) -> Iterator[None]:
    """The trainer seeds the global generators, so they are put back afterwards."""
    uses_gpu = device.startswith("cuda") or torch.cuda.is_initialized()
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count() if uses_gpu else 0)):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
