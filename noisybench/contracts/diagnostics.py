"""What a method returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from noisybench.contracts.arrays import Array, Matrix
from noisybench.contracts.noise import Rates

Predictor: TypeAlias = Callable[[Matrix], Array]
"""Encoded inputs to float32 logits, rows by labels."""


@dataclass(frozen=True)
class PairScores:
    """One value for each of some (training row, label) pairs."""

    rows: Array
    labels: Array
    values: Array


@dataclass(frozen=True)
class Diagnostics:
    """What a method found out about the noise. The harness, which knows the flips, scores it."""

    corrected: Matrix | None = None
    """Training labels after correction, hard or soft, rows by labels."""
    suspicion: Matrix | None = None
    """In [0, 1], rows by labels; above 0.5 calls the pair wrong. Default: |corrected − observed|."""
    rates: Rates | None = None
    matrices: Mapping[str, Array] = field(default_factory=dict)
    """Estimated corruption matrices, C[true, observed], by title."""
    pair_scores: Mapping[str, PairScores] = field(default_factory=dict)
    """Scores meant to part clean from noisy pairs, by title. The record keeps their histograms."""
    facts: Mapping[str, float | int | str | bool] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    """Printed after the run, and kept in the record."""
    out_of_fold: Array | None = None
    """Logits of the training rows, rows by labels, from networks that never trained on the row that they score."""


@dataclass(frozen=True)
class Fitted:
    """A predictor together with diagnostics."""

    predictor: Predictor
    diagnostics: Diagnostics

    def __call__(self, inputs: Matrix) -> Array:
        return self.predictor(inputs)
