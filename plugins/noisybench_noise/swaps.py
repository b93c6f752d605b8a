"""Noise that moves a positive to another class, so each row keeps its number of labels."""

import numpy as np

from noisybench.contracts import Labels, NoiseContext, NoiseModel, Rates


class Swap(NoiseModel):
    """A target is neither true nor already added. A row with no such class left keeps its label."""

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        rows, sources = np.nonzero(labels)
        moving = rng.random(len(rows)) < rate
        # In random order, or a row that runs out of classes would always keep its last labels.
        order = rng.permutation(np.flatnonzero(moving))
        rows, sources = rows[order], sources[order]
        observed, taken = labels.copy(), labels.copy()
        while len(rows):  # each round moves one label of every row that has one waiting
            active, first = np.unique(rows, return_index=True)
            free = ~taken[active]
            room = free.sum(axis=1)
            picks = (rng.random(len(active)) * room).astype(np.int32)
            targets = (free.cumsum(axis=1, dtype=np.int32) > picks[:, None]).argmax(axis=1)
            moved = room > 0
            observed[active[moved], sources[first][moved]] = False
            observed[active[moved], targets[moved]] = taken[active[moved], targets[moved]] = True
            rows, sources = np.delete(rows, first), np.delete(sources, first)
        return observed

    def rates(self, labels: Labels, rate: float) -> Rates | None:
        if 2 * labels.sum(axis=1).max() > labels.shape[1]:
            return None  # some rows can run out of classes, so the rates are measured
        positives = np.count_nonzero(labels)
        return Rates(rate, float(rate * positives / (labels.size - positives)))
