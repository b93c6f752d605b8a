"""Noise by a transition matrix from a file."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from noisybench.contracts import Array, InputError, Labels, NoiseContext, NoiseModel, Rates
from noisybench_noise.sheets import NoiseFromSheet, Sheet, number, places, require_labels, share

_ROUNDING = 0.02
"""By how much a row of rounded figures may pass 1."""


class Transition(NoiseFromSheet):
    """T[i, j] is the chance that the true label i is given as j. What a row lacks to 1 is the chance that it is lost.

    The first row and column name the labels. A matrix of numbers alone follows the order of the dataset's labels.
    """

    def read(self, sheet: Sheet, context: NoiseContext) -> NoiseModel:
        names, cells = _in_order(sheet, context.label_names)
        chances = np.array(
            [
                [share(text or "0", f"row {true!r}, column {given!r}") for given, text in zip(names, row, strict=True)]
                for true, row in zip(names, cells, strict=True)
            ]
        )
        sums = chances.sum(axis=1)
        if sums.max() > 1 + _ROUNDING:
            turned = np.allclose(chances.sum(axis=0), 1, atol=_ROUNDING)
            advice = "Its columns sum to 1, so transpose it." if turned else "Each row may sum to at most 1."
            raise InputError(f"the row of the true label {names[sums.argmax()]!r} sums to {sums.max():.3g}. {advice}")
        return _Moves(chances=chances / np.maximum(sums, 1)[:, None])


def _in_order(sheet: Sheet, wanted: tuple[str, ...] | None) -> tuple[tuple[str, ...], Sheet]:
    """The labels' names, and the matrix's cells in their order."""
    rows, columns = len(sheet), len(sheet[0])
    if rows == columns + 1:  # names above the columns only, which the rows follow
        names = sheet[0]
        sheet = [["", *names], *([name, *row] for name, row in zip(names, sheet[1:], strict=True))]
    elif rows != columns:
        raise InputError(f"it has {rows} rows and {columns} columns, and a transition matrix is square.")
    elif not math.isnan(number(sheet[0][0])):
        if wanted and len(wanted) != rows:
            raise InputError(f"it has {rows} labels, and the dataset has {len(wanted)}.")
        return wanted or tuple(map(str, range(rows))), sheet
    (_, *header), *body = sheet
    wanted = wanted or tuple(header)
    across, down = places(header, wanted, "column"), places([row[0] for row in body], wanted, "row")
    return wanted, [[body[row][column + 1] for column in across] for row in down]


class _Moves(NoiseModel):
    """Each true label moves by itself. Two of one row that arrive at the same label become one."""

    chances: Any

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        require_labels(len(self.chances), labels)
        observed = np.zeros((len(labels), labels.shape[1] + 1), bool)  # the last column takes those that are lost
        for true, bounds in enumerate(self.chances.cumsum(axis=1)):
            rows = np.flatnonzero(labels[:, true])
            observed[rows, np.searchsorted(bounds, rng.random(len(rows)), side="right")] = True
        return observed[:, :-1]

    def rates(self, labels: Labels, rate: float) -> Rates:
        # A pair is given as 0 if none of its row's true labels arrives there.
        absent = np.exp(sparse.csr_array(labels, dtype=np.float64) @ np.log(np.maximum(1 - self.chances, 1e-300)))
        positives = labels.sum(axis=0)
        missing = (absent * labels).sum(axis=0) / np.maximum(positives, 1)
        spurious = ((1 - absent) * ~labels).sum(axis=0) / np.maximum(len(labels) - positives, 1)
        return Rates(np.where(positives, missing, 1 - self.chances.diagonal()), spurious)

    def matrix(self, labels: Labels, rate: float) -> Array:
        return self.chances.astype(np.float32)
