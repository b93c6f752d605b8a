"""Metrics of one or two models on the same rows, with intervals for the luck of which rows those are."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from noisybench.contracts import Array, Scored
from noisybench.pipeline.scoring import measure
from noisybench.toolkit.seeds import stream

METRICS = ("mAP", "CF1", "OF1", "P@1")
FEWEST_ROWS = 20
"""With a label, and apart from duplicates, for an interval."""
_BLOCKS = 40


class Estimate(NamedTuple):
    """In percent, with its 95% interval if there are enough rows for one."""

    value: float
    low: float | None
    high: float | None


class Figures(NamedTuple):
    model: Estimate
    against: Estimate | None = None
    difference: Estimate | None = None
    verdict: Literal["better", "worse", "undecided"] | None = None


def compared(models: Sequence[Scored], groups: Array) -> dict[str, Figures]:
    """By the jackknife: blocks of rows are left out in turn, the same for both models, and a group's rows together."""

    def values(rows: Array | slice) -> Array:
        parts = (Scored(model.labels[rows], model.scores[rows], model.cutoff) for model in models)
        return np.array([list(measure(METRICS, part).values()) for part in parts], float)

    blocks = _blocks(groups, np.count_nonzero(models[0].labels, axis=1) > 0)
    # Models by metrics by trials, of which the first has every row.
    trials = np.stack([values(slice(None)), *(values(blocks != block) for block in range(blocks.max() + 1))], axis=-1)
    return {name: _figures(trials[:, number]) for number, name in enumerate(METRICS)}


def _blocks(groups: Array, is_labelled: Array) -> Array:
    """Each row's block, or -1 for all if they are too few."""
    if len(np.unique(groups[is_labelled])) < FEWEST_ROWS:
        return np.full(len(groups), -1)
    distinct, numbered = np.unique(groups, return_inverse=True)
    return (stream(0, "blocks").permutation(len(distinct)) % _BLOCKS)[numbered]


def _figures(trials: Array) -> Figures:
    if len(trials) == 1:
        return Figures(_estimate(trials[0], 0))
    difference = _estimate(trials[0] - trials[1], -100)
    is_better, is_worse = (difference.low or 0) > 0, (difference.high or 0) < 0
    verdict: Literal["better", "worse", "undecided"] = "better" if is_better else "worse" if is_worse else "undecided"
    return Figures(_estimate(trials[0], 0), _estimate(trials[1], 0), difference, verdict)


def _estimate(trials: Array, least: float) -> Estimate:
    value, others = float(trials[0]), trials[1:]
    if not len(others):
        return Estimate(value, None, None)
    margin = float(stdtrit(len(others) - 1, 0.975) * np.sqrt((len(others) - 1) * others.var()))
    return Estimate(value, max(value - margin, least), min(value + margin, 100))
