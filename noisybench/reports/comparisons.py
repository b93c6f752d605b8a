"""Paired differences from a reference method, and what they allow one to say."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from noisybench.reports.statistics import Estimate, estimate, holm, t_test

Verdict = Literal["better", "worse", "tie", "too few seeds", "no spread"]
"""As CSV and JSON have always spelt it for one block."""
Outcome = Literal["better", "worse", "undecided"]

FEWEST_SEEDS = 3
LEVEL = 0.05
DIGITS = 1
"""Of a metric on a board. Values that are equal to this many digits are treated as equal."""


@dataclass(frozen=True)
class Comparison:
    difference: Estimate
    """The method minus the reference, over the seeds that both finished. Its interval is not corrected."""
    p: float | None
    """Of the paired t test. None where none was made."""
    p_holm: float | None
    family: int
    """How many tests the correction covers."""

    @property
    def verdict(self) -> Verdict:
        if self.p_holm is None:
            return "too few seeds" if self.difference.seeds < FEWEST_SEEDS else "no spread"
        if self.p_holm >= LEVEL or not round(self.difference.mean, DIGITS):
            return "tie"
        return "better" if self.difference.mean > 0 else "worse"

    @property
    def outcome(self) -> Outcome:
        verdict = self.verdict
        return verdict if verdict in ("better", "worse") else "undecided"


def compare(methods: Mapping[str, Mapping[int, float]], reference: Mapping[int, float]) -> dict[str, Comparison]:
    """One family of tests, from values by seed. A method that shares no seed with the reference is left out."""
    paired = {
        method: [values[seed] - reference[seed] for seed in sorted(shared)]
        for method, values in methods.items()
        if (shared := values.keys() & reference.keys())
    }
    tests = {method: t_test(differences) for method, differences in paired.items() if len(differences) >= FEWEST_SEEDS}
    family = {method: p for method, p in tests.items() if p is not None}
    corrected = holm(family)
    return {
        method: Comparison(estimate(differences), family.get(method), corrected.get(method), len(family))
        for method, differences in paired.items()
    }
