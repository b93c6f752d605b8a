"""Training and predicting in the caller's own process, without a trace in it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch


@contextmanager
def isolated(device: str) -> Iterator[None]:
    """Makes a GPU current. That, and the global generators, which the trainer seeds, are put back afterwards."""
    on_gpu = device.startswith("cuda")
    gpus = range(torch.cuda.device_count() if on_gpu or torch.cuda.is_initialized() else 0)
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(gpus), torch.cuda.device(device) if on_gpu else nullcontext():
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
