"""Splits and folds that keep each group of rows on one side."""

import numpy as np

from noisybench.contracts import Array, Labels


def hold_out(groups: Array, share: float, rng: np.random.Generator) -> Labels:
    """Mark whole groups that make up about `share` of the rows: at least one of several, never all."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    held = np.zeros(len(sizes), bool)
    room = min(round(share * len(groups)), len(groups) - 1)
    order = rng.permutation(len(sizes))
    for group in order:
        if room <= 0:
            break
        if sizes[group] <= room:
            held[group] = True
            room -= sizes[group]
    if share > 0 and len(sizes) > 1 and not held.any():
        held[order[np.argmin(sizes[order])]] = True
    return held[members]


def folds(groups: Array, count: int, rng: np.random.Generator) -> list[Array]:
    """The row numbers of each fold; fewer than `count` folds if there are fewer groups."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    fold_of_group = np.empty(len(sizes), int)
    filled = [0] * min(count, len(sizes))
    for group in order:
        fold_of_group[group] = emptiest = filled.index(min(filled))
        filled[emptiest] += sizes[group]
    return [np.flatnonzero(fold_of_group[members] == fold) for fold in range(len(filled))]
