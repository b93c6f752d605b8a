"""Noise that moves a positive to another class, so each row keeps its number of labels."""

from collections.abc import Iterator

import numpy as np

from noisybench.contracts import Array, Labels, NoiseContext, NoiseModel, Rates


def moves(
    labels: Labels, rate: float, rng: np.random.Generator, weights: Array | None
) -> Iterator[tuple[Array, Array, Array]]:
    """Rows, sources and targets, in rounds. Targets are drawn by weights[source, target], or uniformly."""
    rows, sources = np.nonzero(labels)
    moving = rng.random(len(rows)) < rate
    # In random order, or a row that runs out of classes would always keep its last labels.
    order = rng.permutation(np.flatnonzero(moving))
    rows, sources = rows[order], sources[order]
    taken = labels.copy()
    while len(rows):  # each round moves one label of every row that has one waiting
        active, first = np.unique(rows, return_index=True)
        free = ~taken[active]
        shares = free.cumsum(axis=1, dtype=np.int32) if weights is None else (free * weights[sources[first]]).cumsum(1)
        targets = (shares > rng.random((len(active), 1)) * shares[:, -1:]).argmax(axis=1)
        moved = free.any(axis=1)
        taken[active[moved], targets[moved]] = True
        yield active[moved], sources[first][moved], targets[moved]
        rows, sources = np.delete(rows, first), np.delete(sources, first)


class Swap(NoiseModel):
    """A target is neither true nor already added. A row with no such class left keeps its label."""

    def target_weights(self, labels: Labels) -> Array | None:
        return None

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        observed = labels.copy()
        for rows, sources, targets in moves(labels, rate, rng, self.target_weights(labels)):
            observed[rows, sources], observed[rows, targets] = False, True
        return observed

    def rates(self, labels: Labels, rate: float) -> Rates | None:
        if 2 * labels.sum(axis=1).max() > labels.shape[1]:
            return None  # some rows can run out of classes, so the rates are measured
        positives = np.count_nonzero(labels)
        return Rates(rate, float(rate * positives / (labels.size - positives)))
