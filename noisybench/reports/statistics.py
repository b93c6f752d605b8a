"""Means and intervals over seeds."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    mean: float
    half_width: float | None
    """Of the 95% t interval. None for one seed or identical runs, which say nothing about spread."""


def estimate(values: Sequence[float]) -> Estimate:
    from scipy.special import stdtrit

    mean = statistics.fmean(values)
    if len(set(values)) < 2:
        return Estimate(mean, None)
    return Estimate(mean, float(stdtrit(len(values) - 1, 0.975)) * statistics.stdev(values) / math.sqrt(len(values)))
