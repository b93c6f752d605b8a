"""The shares of missing and of spurious labels, measured on rows that were drawn at random and checked whole."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from noisybench.auditing.sampling import Sample
from noisybench.auditing.settled import Settled
from noisybench.contracts import Array, Labels

_MARGINS = (0.1, 0.05, 0.025, 0.01)
_FEWEST_TO_PLAN_BY = 10


class Share(NamedTuple):
    """From 0 to 1, with its 95% interval. `wrong` and `of` count labels in the checked rows."""

    share: float
    low: float
    high: float
    wrong: int
    of: int


class LabelShares(NamedTuple):
    label: str
    missing: Share | None
    spurious: Share | None


class Narrowing(NamedTuple):
    """About so many more rows would bring both intervals to this half-width."""

    rows: int
    margin: float


@dataclass(frozen=True)
class Measure:
    given: Labels
    truth: Labels
    """Checked rows by labels, as is `given`."""
    population: int
    passed_over: int = 0
    """How many of the sample's first rows, as many as were checked, are unchecked: skipped, or new to the data."""

    @property
    def checked_rows(self) -> int:
        return len(self.given)

    @property
    def missing(self) -> Share | None:
        """Of the labels that should be there, the share that is absent."""
        return _share((self.truth & ~self.given).sum(axis=1), self.truth.sum(axis=1), self.population)

    @property
    def spurious(self) -> Share | None:
        """Of the labels that are there, the share that should not be."""
        return _share((self.given & ~self.truth).sum(axis=1), self.given.sum(axis=1), self.population)

    @property
    def narrowing(self) -> Narrowing | None:
        widest = max(((share.high - share.low) / 2 for share in (self.missing, self.spurious) if share), default=0)
        margin = next((margin for margin in _MARGINS if margin < 0.9 * widest), None)
        if margin is None or self.checked_rows < _FEWEST_TO_PLAN_BY:
            return None
        # The square of the width goes with 1/n − 1/N.
        needed = 1 / (1 / self.population + (margin / widest) ** 2 * (1 / self.checked_rows - 1 / self.population))
        rows = 10 * math.ceil((needed - self.checked_rows) / 10)
        return Narrowing(min(rows, self.population - self.checked_rows), margin)

    def by_label(self, names: tuple[str, ...]) -> list[LabelShares]:
        """The labels that the checked rows have or should have, those with the most errors first."""
        errors, seen = (self.given != self.truth).sum(axis=0), (self.given | self.truth).sum(axis=0)
        columns = (label for label in np.lexsort((-seen, -errors)) if seen[label])
        parts = {names[j]: Measure(self.given[:, [j]], self.truth[:, [j]], self.population) for j in columns}
        return [LabelShares(name, part.missing, part.spurious) for name, part in parts.items()]


def measure(sample: Sample, settled: Settled) -> Measure:
    truths = sample.truths(settled)
    given = sample.rows.labels[list(truths)]
    truth = np.array(list(truths.values()), bool).reshape(given.shape)
    passed_over = sum(index not in truths for index in sample.order[: len(truths)].tolist())
    return Measure(given, truth, len(sample.order), passed_over)


def _share(wrong: Array, exposed: Array, population: int) -> Share | None:
    """A ratio of two sums over rows, with Wilson's interval on an effective count (Kish's).

    A row's labels go wrong together, so they count for fewer independent ones: as many as would give the variance
    that is found between rows. Without any variance to go by, each row counts as one.
    """
    total, rows, informative = int(exposed.sum()), len(exposed), int(np.count_nonzero(exposed))
    if not total:
        return None
    share = float(wrong.sum() / total)
    if rows >= population:
        return Share(share, share, share, int(wrong.sum()), total)
    variance = float(((wrong - share * exposed) ** 2).sum()) * rows / max(rows - 1, 1) / total**2
    count = min(share * (1 - share) / variance, total) if variance > 1e-12 else informative
    spread = float(stdtrit(max(rows - 1, 1), 0.975)) ** 2 * (1 - rows / population) / count
    centre, half = share + spread / 2, math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = (centre - half) / (1 + spread), (centre + half) / (1 + spread)
    return Share(share, max(min(low, share), 0.0), min(max(high, share), 1.0), int(wrong.sum()), total)
