"""Whether the scores know anything, whether the labels pin the noise rates down, and what to assume if not.

A weak model is unsure of most pairs, and "unsure" explains a surprising label as well as "noisy"
does. The likelihood is then flat along the rates.
"""

from dataclasses import replace

import numpy as np

from noisybench.contracts import Array, Labels, Rates
from noisybench_methods.crossfit.likelihood import Calibration, Likelihood

TOLERANCE = 0.15
"""For the share of true positives that are missing, and of observed positives that are spurious."""

_RULED_OUT = 1.92  # half of χ²(1) at 95%
_CLEAR = 3.0
"""Standard errors."""


def has_skill(logits: Array, observed: Labels) -> bool:
    """True if out-of-fold scores clearly rise with the observed values, within the labels. Rows are the sample."""
    by_row = np.einsum("nl,nl->n", logits - logits.mean(axis=0), observed - observed.mean(axis=0))
    return bool(by_row.sum() > _CLEAR * np.linalg.norm(by_row))


def is_pinned_down(likelihood: Likelihood, best: Calibration) -> bool:
    """True if the labels rule out each rate at `TOLERANCE` from its estimate, whatever the other parameters."""
    sample = likelihood.sample
    frequency = float(sample.weights @ sample.observed / sample.weights.sum())
    for side, step in (("missing", TOLERANCE), ("spurious", TOLERANCE * frequency / max(1 - frequency, 1e-6))):
        estimate = getattr(best.rates, side)
        for rival in (estimate - step, estimate + step):
            if 0 < rival < 1 and not _ruled_out(likelihood.fit(replace(best.rates, **{side: rival}), (side,)), best):
                return False
    return True


def shows_random_noise(likelihood: Likelihood, best: Calibration) -> bool:
    """Mistakes that are made every time give rates near 0, or none."""
    return bool(best.rates.missing + best.rates.spurious > TOLERANCE) and is_pinned_down(likelihood, best)


def least_noise(likelihood: Likelihood, best: Calibration) -> Calibration:
    """The lowest rates that the labels allow, so that no label is changed on a guess."""
    lowest = best
    for share in (0.75, 0.5, 0.25, 0.05):
        rates = Rates(share * best.rates.missing, share * best.rates.spurious)
        if _ruled_out(rival := likelihood.fit(rates, ("missing", "spurious")), best):
            break
        lowest = rival
    return lowest


def _ruled_out(rival: Calibration, best: Calibration) -> bool:
    return rival.misfit - best.misfit > _RULED_OUT
