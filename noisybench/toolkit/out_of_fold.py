"""Scores for the training rows from networks that never saw them, and so cannot have memorised their labels."""

import numpy as np

from noisybench.contracts import Array, Stage, Task, Trainer, UnsupportedError
from noisybench.toolkit.splitting import folds


def out_of_fold_logits(task: Task, trainer: Trainer, count: int, epochs: int) -> Array:
    """Rows by labels. Each of `count` BCE networks keeps the best of its `epochs`, as the protocol chooses it."""
    parts = folds(task.groups, count, trainer.rng("folds"))
    if len(parts) < 2:
        raise UnsupportedError("it needs folds, and all training rows are duplicates or one group")
    logits = np.empty(task.labels.shape, np.float32)
    for held in parts:
        rest = np.setdiff1d(np.arange(len(logits)), held)
        model = trainer.train(rows=rest, epochs=epochs, memory={}, stage=Stage(select=True))
        logits[held] = trainer.infer(model.network, held, to_host=True).numpy()
    return logits
