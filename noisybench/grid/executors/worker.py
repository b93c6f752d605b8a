"""A worker process's start. It imports little, so its guards stand before torch has loaded."""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import psutil


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Keeps the garbage collector off all that is imported, which saves a fifth of torch's start and exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers itself
    os.dup2(2, 1)  # standard output is for results, not for a plugin's prints
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with lasting_imports():
        import_module("noisybench.grid.run_cell")


def _exit_with(parent: int) -> None:
    """After `kill -9` the parent can tell nobody, so each worker watches it."""
    while os.getppid() == parent and psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
