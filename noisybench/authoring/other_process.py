"""A second interpreter, as a grid's worker is: with its own hash seed, and none of this one's state."""

import os
from collections.abc import Callable
from typing import TypeVar

import loky

T = TypeVar("T")


class OtherProcess:
    """Starts at the first call, and lives until `close`."""

    def __init__(self) -> None:
        hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
        # Its standard output joins standard error: a plugin's prints are not part of the report.
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=os.dup2, initargs=(2, 1), env={"PYTHONHASHSEED": hash_seed}
        )

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        return self._pool.submit(function, *arguments).result()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)
