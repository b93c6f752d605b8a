"""Learns from checked labels how the given labels go wrong.

A mistake that is made every time looks like the truth, so only checks can show it. As in Veit et al., CVPR 2017, a
model predicts the true labels from the given ones and the input. This one is logistic, and small enough for a few
dozen checks. It predicts from what was known before the check, so any of that, suspicion included, may have chosen
the pairs.

Shapes: N rows, L labels.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from noisybench.contracts import Array, Labels, Matrix
from noisybench.toolkit.blocks import row_blocks
from noisybench.toolkit.shrinkage import Design, fit_weights

_TRUST = 3.0
"""What a given label adds to its pair's log-odds, where the caller has no better prior."""
_SUREST = 20.0
_MOST_VALUES = 1 << 25
"""Of the terms and features of the fitted rows."""
_WIDEST_LABELS, _WIDEST_INPUTS = 256, 2048
_SCALED_ON = 2000
_TERMS, _BY_LABEL = 10, 3


@dataclass(frozen=True)
class _Rows:
    """What is known of some rows without a check."""

    logits: Array
    given: Labels
    inputs: Matrix | None
    offset: Array | None

    @classmethod
    def of(cls, logits: Array, given: Labels, inputs: Matrix | None, offset: Array | None) -> "_Rows":
        if inputs is None or inputs.ndim != 2 or inputs.dtype.kind != "f":
            return cls(logits, given, None, offset)
        return cls(logits, given, inputs.tocsr() if sparse.issparse(inputs) else inputs, offset)

    def take(self, rows: Array | slice) -> "_Rows":
        inputs, offset = (None if part is None else part[rows] for part in (self.inputs, self.offset))
        return _Rows(_bounded(self.logits[rows]), self.given[rows].astype(bool), inputs, offset)

    def prior(self) -> Array:
        return _bounded(self.logits + np.where(self.given, _TRUST, -_TRUST) if self.offset is None else self.offset)

    def terms(self, pairs: Labels, frequency: Array) -> Array:
        """[_TERMS, pairs]: five of them for every pair, and again for those given as 1."""
        given = self.given.astype(np.float32)
        others = np.log1p(given.sum(axis=1, keepdims=True) - given)
        sides = (self.logits - frequency) / 2, (frequency - frequency.mean()) / 2, others, self.prior() / 4
        given, *sides = (np.broadcast_to(term, pairs.shape)[pairs] for term in (given, *sides))
        return np.stack([np.ones_like(given), given, *sides, *(given * side for side in sides)])

    def views(self) -> list[tuple[Matrix, int]]:
        """The rows' features of each kind, with the most columns to keep."""
        of_labels = [(view, _WIDEST_LABELS) for view in (self.given, expit(self.logits), self.logits)]
        return of_labels if self.inputs is None else [*of_labels, (self.inputs, _WIDEST_INPUTS)]


@dataclass(frozen=True)
class _Scaling:
    """Centres one kind of features, and scales its rows to a mean square length of 1."""

    centre: Array
    scale: float

    @classmethod
    def of(cls, values: Matrix, widest: int) -> "_Scaling":
        values = _narrowed(values, widest)
        return cls(values.mean(axis=0), 1 / (math.sqrt(values.var(axis=0).sum()) + 1e-3))

    def __call__(self, values: Matrix) -> Array:
        return (_narrowed(values, len(self.centre)) - self.centre) * self.scale


@dataclass(frozen=True)
class Mislabelling:
    """What `fit_mislabelling` learned."""

    frequency: Array
    """Of each given label, as log-odds."""
    scalings: list[_Scaling]
    weights: Array

    def probabilities(
        self, logits: Array, given: Labels, inputs: Matrix | None = None, offset: Array | None = None
    ) -> Array:
        """[N, L]: P(true 1), for any rows. Pass `inputs` and `offset` if the fit had them.

        A checked pair gets the model's opinion like any other: the caller knows better, and puts its value in.
        """
        known, values = _Rows.of(logits, given, inputs, offset), np.empty(given.shape, np.float32)
        for rows in row_blocks(len(given), self._values_per_row):
            part = known.take(rows)
            learned = self._design(part, np.ones(part.given.shape, bool)).logits(self.weights)
            values[rows] = expit(part.prior() + learned.reshape(part.given.shape))
        return values

    def _design(self, rows: _Rows, pairs: Labels) -> Design:
        features = [scaling(view) for scaling, (view, _) in zip(self.scalings, rows.views(), strict=True)]
        return Design(pairs, rows.terms(pairs, self.frequency), _BY_LABEL, np.hstack(features))

    @property
    def _widths(self) -> list[int]:
        return [len(scaling.centre) for scaling in self.scalings]

    @property
    def _values_per_row(self) -> int:
        return _TERMS * len(self.frequency) + sum(self._widths)


def fit_mislabelling(
    logits: Array,
    given: Labels,
    checked: Labels,
    truth: Labels,
    inputs: Matrix | None = None,
    offset: Array | None = None,
) -> Mislabelling:
    """All but `inputs` are [N, L].

    logits: out of fold, from networks that saw no checked value of the row that they score.
    given: the labels as they were before any check.
    checked: the pairs to learn from. With none, the probabilities are the prior's.
    truth: the right values, read only where `checked`.
    inputs: the encoded rows. They are used if they are vectors, and ignored if tokens or images.
    offset: the prior log-odds that each pair is truly 1, which may be infinite. By default they follow from `logits`
        and `given`.
    """
    known = _Rows.of(logits, given, inputs, offset)
    frequency = logit((given.sum(axis=0) + 0.5) / (len(given) + 1)).astype(np.float32)
    views = known.take(slice(None, None, math.ceil(len(given) / _SCALED_ON))).views()
    model = Mislabelling(frequency, [_Scaling.of(*view) for view in views], np.empty(0))
    rows = np.flatnonzero(checked.any(axis=1))
    rows = rows[:: max(1, math.ceil(len(rows) * model._values_per_row / _MOST_VALUES))]
    part, pairs = known.take(rows), checked[rows].astype(bool)
    weights = fit_weights(model._design(part, pairs), model._widths, part.prior()[pairs], truth[rows][pairs] > 0.5)
    return replace(model, weights=weights)


def _bounded(logits: Array) -> Array:
    return np.clip(logits, -_SUREST, _SUREST).astype(np.float32)


def _narrowed(values: Matrix, widest: int) -> Array:
    """Dense float32. Columns past `widest` are added to earlier ones with random signs, which keeps rows' angles."""
    if (width := values.shape[1]) > widest:
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), width)
        values = values @ sparse.csr_array((signs, (np.arange(width), np.arange(width) % widest)))
    return np.asarray(values.toarray() if sparse.issparse(values) else values, np.float32)
