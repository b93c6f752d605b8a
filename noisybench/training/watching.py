"""Lets the harness look at each epoch's network, unseen by the method.

The watcher may hold test data, so it is kept here and never on the trainer, which methods receive.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from noisybench.contracts import Predictor

Watcher = Callable[[int, int, Callable[[], Predictor]], None]
"""Gets the training's number and the epoch, both from 0, and a maker of that epoch's predictor."""

_WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def is_watched() -> bool:
    return _WATCHER.get() is not None


def show(training: int, epoch: int, predictor: Callable[[], Predictor]) -> None:
    """Puts back the global random streams that the loop does not seed anew in each epoch, as it does torch's."""
    watcher = _WATCHER.get()
    assert watcher is not None
    python_state, numpy_state = random.getstate(), np.random.get_state()
    watcher(training, epoch, predictor)
    random.setstate(python_state)
    np.random.set_state(numpy_state)
