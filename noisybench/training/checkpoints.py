"""Lets a long cell carry on after it is killed.

Each training of a cell has one file. The cell starts again from the top: a finished training
returns at once, the interrupted one continues, and one without a file runs again to the same end.
"""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from noisybench.toolkit.files import atomic_write
from noisybench.training.loop import Loop
from noisybench.training.weights import changing

SECONDS_BETWEEN_SAVES = 60.0


class Checkpoints:
    """With no folder, it is only the cell's clock."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        earlier = [float(np.load(path)["seconds"]) for path in folder.glob("*.npz")] if folder else []
        self._started = time.perf_counter() - max(earlier, default=0.0)
        self._saved = self.seconds

    @property
    def seconds(self) -> float:
        """The cell's time so far, its earlier attempts included."""
        return time.perf_counter() - self._started

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work that is not the method's."""
        start = time.perf_counter()
        yield
        self._started += time.perf_counter() - start

    def save_if_due(self, number: int, loop: Loop, memory: Mapping[str, Tensor]) -> None:
        waited = self.seconds if loop.finished else self.seconds - self._saved
        if self._folder is None or waited < SECONDS_BETWEEN_SAVES:
            return
        parts = {**_live(loop, memory), "best": loop.best, "average": loop.average.weights}
        if loop.finished:
            del parts["optimiser"]
        arrays = {
            f"{part}/{name}": value.cpu().numpy() for part, values in parts.items() for name, value in values.items()
        }
        plain = {"history": asdict(loop.history), "averaged": loop.average.count}
        with atomic_write(self._folder / f"{number}.npz") as file:
            np.savez(file, allow_pickle=False, seconds=self.seconds, plain=json.dumps(plain), **arrays)
        self._saved = self.seconds

    @torch.no_grad()
    def resume(self, number: int, loop: Loop, memory: Mapping[str, Tensor]) -> None:
        if self._folder is None or not (path := self._folder / f"{number}.npz").exists():
            return
        live, copies = _live(loop, memory), {"best": loop.best, "average": loop.average.weights}
        with np.load(path) as saved:
            plain = json.loads(saved["plain"].item())
            for key in saved.keys() - {"plain", "seconds"}:
                part, name = key.split("/", 1)
                value = torch.from_numpy(saved[key])
                if part in live:
                    live[part][name].copy_(value)
                else:
                    copies[part][name] = value.to(loop.source.device)
        vars(loop.history).update(plain["history"])
        loop.average.count = plain["averaged"]


def _live(loop: Loop, memory: Mapping[str, Tensor]) -> dict[str, Mapping[str, Tensor]]:
    remembered = {name: value.detach() for name, value in memory.items()}
    return {"network": changing(loop.source.network), "optimiser": loop.optimiser.state(), "memory": remembered}
