"""From a method's noise rates to how many labels are missing, and how many are spurious."""

from dataclasses import dataclass

import numpy as np

from noisybench.contracts import Array, Labels, Rates


@dataclass(frozen=True)
class Shares:
    """Expected numbers of pairs, by label or in total. NaN where they cannot be estimated."""

    given: Array
    missing: Array
    spurious: Array

    @property
    def right(self) -> Array:
        """The labels that should be there."""
        return self.given - self.spurious + self.missing

    @property
    def missing_share(self) -> Array:
        """Of the labels that should be there, the share that is absent."""
        return _share(self.missing, self.right)

    @property
    def spurious_share(self) -> Array:
        """Of the labels that are there, the share that should not be."""
        return _share(self.spurious, self.given)


def estimate(rates: Rates | None, observed: Labels, exposed: Labels) -> tuple[Shares, Shares]:
    """By label, and in total. The rates hold for the `exposed` rows; the others are right.

    Of n rows, t have the label, and t(1 − ρ₊) + (n − t)ρ₋ show it. That gives t, unless ρ₊ + ρ₋ ≥ 1, as may
    happen to a label that is on almost no row or on all. The total leaves such labels out.
    """
    given = np.count_nonzero(observed, axis=0)
    unknown = np.full(len(given), np.nan)
    if rates is None:
        return Shares(given, unknown, unknown), Shares(given.sum(), unknown.sum(), unknown.sum())
    shown, rows = given - np.count_nonzero(observed[~exposed], axis=0), int(exposed.sum())
    drop, add = np.asarray(rates.missing, float), np.asarray(rates.spurious, float)
    if all(np.ptp(rate) == 0 for rate in (drop, add)) and len(given) > 1:
        # One pair of rates for all labels says nothing about any one of them.
        pooled = _errors(shown.sum(), rows * len(given), drop.flat[0], add.flat[0])
        return Shares(given, unknown, unknown), Shares(given.sum(), *pooled)
    missing, spurious = _errors(shown, rows, drop, add)
    known = ~np.isnan(missing)
    counted = known if given[known].any() else np.ones_like(known)
    return Shares(given, missing, spurious), Shares(*(counts[counted].sum() for counts in (given, missing, spurious)))


def _errors(shown: Array, pairs: int, drop: Array, add: Array) -> tuple[Array, Array]:
    signal = np.where(drop + add < 1, 1 - drop - add, np.nan)
    true = np.clip((shown - pairs * add) / signal, 0, pairs)
    kept = np.minimum(true * (1 - drop), shown)
    return true - kept, shown - kept


def _share(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.nan)
