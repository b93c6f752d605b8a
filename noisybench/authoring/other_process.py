"""A second interpreter, as a grid's worker is: with its own hash seed, and none of this one's state."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import loky

from noisybench.registry.plugin_files import load_files, loaded_files

T = TypeVar("T")


class OtherProcess:
    """Starts at the first call, and lives until `close`."""

    def __init__(self) -> None:
        hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
        files = [file.path for file in loaded_files()]
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=_start, initargs=(files,), env={"PYTHONHASHSEED": hash_seed}
        )

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        return self._pool.submit(function, *arguments).result()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _start(plugin_files: list[Path]) -> None:
    os.dup2(2, 1)  # a plugin's prints are not part of the report
    load_files(plugin_files)
