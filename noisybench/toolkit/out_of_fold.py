"""Scores for the training rows from networks that never saw them, and so cannot have memorised their labels."""

from collections.abc import Callable

import numpy as np

from noisybench.contracts import Array, Model, Stage, Task, Trainer, UnsupportedError
from noisybench.toolkit.splitting import folds


def score_folds(
    task: Task, trainer: Trainer, count: int, rng: np.random.Generator, train: Callable[[Array, Array], Model]
) -> Array:
    """Rows by labels. `train` gets the row numbers to train on, and those of the fold that its model will score."""
    parts = folds(task.groups, count, rng)
    if len(parts) < 2:
        raise UnsupportedError("it needs folds, and all training rows are duplicates or one group")
    logits = np.empty(task.labels.shape, np.float32)
    for held in parts:
        model = train(np.setdiff1d(np.arange(len(logits)), held), held)
        logits[held] = trainer.infer(model.network, held, to_host=True).numpy()
    return logits


def out_of_fold_logits(task: Task, trainer: Trainer, count: int, epochs: int) -> Array:
    """Rows by labels. Each of `count` BCE networks keeps the best of its `epochs`, as the protocol chooses it."""

    def train(rest: Array, held: Array) -> Model:
        return trainer.train(rows=rest, epochs=epochs, memory={}, stage=Stage(select=True))

    return score_folds(task, trainer, count, trainer.rng("folds"), train)
