"""Means, intervals, tests and ranks over seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

K = TypeVar("K")

_ROUNDING = 1e-9
"""Percentages this close differ by floating-point error alone, which a test would take for a tiny spread."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    half_width: float | None
    """Of the 95% t interval. None for one seed or identical runs, which say nothing about spread."""
    seeds: int = 1


def estimate(values: Sequence[float]) -> Estimate:
    from scipy.special import stdtrit

    error = _standard_error(values)
    half_width = None if error is None else float(stdtrit(len(values) - 1, 0.975)) * error
    return Estimate(fmean(values), half_width, len(values))


def t_test(differences: Sequence[float]) -> float | None:
    """The two-sided p of a mean of 0. None where there is no spread to judge by."""
    from scipy.special import stdtr

    error = _standard_error(differences)
    return None if error is None else 2 * float(stdtr(len(differences) - 1, -abs(fmean(differences)) / error))


def holm(family: Mapping[K, float]) -> dict[K, float]:
    """The p values after Holm's step-down correction."""
    corrected, highest = {}, 0.0
    for done, key in enumerate(sorted(family, key=family.__getitem__)):
        highest = max(highest, min(1.0, (len(family) - done) * family[key]))
        corrected[key] = highest
    return corrected


def ranks(values: Mapping[K, float]) -> dict[K, float]:
    """1 for the highest. Equal values share the mean of their places."""
    ordered = sorted(values.values(), reverse=True)
    return {key: ordered.index(value) + (ordered.count(value) + 1) / 2 for key, value in values.items()}


def places(values: Mapping[K, float]) -> dict[K, int]:
    """1 for all with the highest value, 2 for all with the next, and so on. Empty where nothing competes."""
    distinct = sorted(set(values.values()), reverse=True)
    return {key: distinct.index(value) + 1 for key, value in values.items()} if len(values) > 1 else {}


def _standard_error(values: Sequence[float]) -> float | None:
    if max(values) - min(values) <= _ROUNDING:
        return None
    count = len(values)  # statistics.stdev works in fractions, which would take most of a large board's time
    return math.dist(values, [fmean(values)] * count) / math.sqrt(count * (count - 1))
