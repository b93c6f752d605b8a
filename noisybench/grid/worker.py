"""A worker process's start. It imports little, so its guards stand before torch has loaded."""

import os
import signal
import threading
import time

import psutil


def start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers itself
    os.dup2(2, 1)  # standard output is for results, not for a plugin's prints
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """After `kill -9` the parent can tell nobody, so each worker watches it."""
    while os.getppid() == parent and psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)
