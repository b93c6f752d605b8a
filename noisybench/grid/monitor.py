"""What a running cell notes about itself: its progress, its memory and its software."""

import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil
import torch

_LIBRARIES = ("noisybench", "torch", "numpy", "scipy", "scikit-learn")


@dataclass
class ProgressFile:
    """A file, because it reaches the progress bar from any kind of worker."""

    path: Path
    last: float = 0.0

    def __call__(self, progress: str) -> None:
        if time.monotonic() - self.last > 1:
            self.last = time.monotonic()
            with suppress(OSError):  # not worth a cell
                self.path.write_text(progress)


@dataclass
class Peak:
    megabytes: float = 0.0


@contextmanager
def peak_memory() -> Iterator[Peak]:
    """The worker's resident size, sampled: the system's own peak would cover its earlier cells too."""
    peak, process, done = Peak(), psutil.Process(), threading.Event()

    def sample() -> None:
        finished = False
        while not finished:
            finished = done.wait(0.05)
            peak.megabytes = max(peak.megabytes, round(process.memory_info().rss / 1e6, 1))

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()


@cache
def provenance(device: str) -> dict[str, str]:
    hardware = f"cpu ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})"
    return {
        "device": torch.cuda.get_device_name(device) if device.startswith("cuda") else hardware,
        "python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
    }
