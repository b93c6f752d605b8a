"""Finds the few cells that lie so far from the rest of their column that scaling squashes the rest into one value."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from noisybench.contracts import Array, Dataset, Split

_LEAST_GAP = 100
_FEW_CELLS, _FEW_SHARE = 3, 0.01
_LEAST_OTHERS = 20
_SCREENING_ROWS = 1000
_MOST_NOTES = 3


def outlier_notes(dataset: Dataset) -> list[str]:
    """Sparse rows are each brought to unit length, so there a wild cell spoils only its own row."""
    splits = dataset.splits
    if dataset.kind != "features" or any(sparse.issparse(split.inputs) for split in splits.values()):
        return []
    notes = []
    for column in _suspect_columns([split.inputs for split in splits.values()]):
        values = np.concatenate([split.inputs[:, column] for split in splits.values()], dtype=np.float64)
        if len(rows := _far_rows(values)):
            rest = np.delete(values, rows)
            more = f", with {len(rows) - 1:,} more like it" if len(rows) > 1 else ""
            notes.append(
                f"{_column_name(dataset, column)} holds {values[rows[0]]:.6g} in {_row_name(splits, rows[0])}{more}; "
                f"its other values lie from {rest.min():.3g} to {rest.max():.3g}. Scaling by such a cell can erase "
                "the column. If it is a slip or a code for a missing value, correct it."
            )
    if len(notes) > _MOST_NOTES + 1:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more columns have such cells."]
    return notes


def _suspect_columns(matrices: list[Array]) -> Iterator[int]:
    """A quick pass, which spares most columns a sort."""
    sample = matrices[0][:: max(1, len(matrices[0]) // _SCREENING_ROWS)].astype(np.float64)
    centres = np.median(sample, axis=0)
    ends = np.array([end for matrix in matrices for end in (matrix.min(axis=0), matrix.max(axis=0))])
    usual = np.median(np.abs(sample - centres), axis=0)
    yield from np.flatnonzero(np.abs(ends - centres).max(axis=0) > _LEAST_GAP * usual).tolist()


def _far_rows(values: Array) -> Array:
    """The rows beyond a wide gap in the distances from the median, the farthest first.

    A skewed column has wide gaps by nature, so the gap must also be a larger factor than the one by which the
    other rows outrun their own typical distance.
    """
    distances = np.abs(values - np.median(values))
    rows = np.flatnonzero(distances)
    rows = rows[np.argsort(-distances[rows], kind="stable")]
    distances = distances[rows]
    counts = np.arange(1, 1 + min(max(_FEW_CELLS, int(_FEW_SHARE * len(values))), len(rows) - _LEAST_OTHERS))
    next_farthest, typical = distances[counts], distances[(counts + len(rows)) // 2]
    apart = distances[counts - 1] / next_farthest > np.maximum(_LEAST_GAP, next_farthest / typical)
    return rows[: counts[apart].max(initial=0)]


def _column_name(dataset: Dataset, column: int) -> str:
    if len(names := dataset.columns.names) == dataset.train.inputs.shape[1]:
        return f"The column {names[column]!r}"
    return f"Feature {column + 1:,} of {dataset.train.inputs.shape[1]:,}"


def _row_name(splits: dict[str, Split], index: int) -> str:
    ends = np.cumsum([len(split) for split in splits.values()])
    part = int(np.searchsorted(ends, index, side="right"))
    name, split = list(splits.items())[part]
    index -= ends[part] - len(split)
    position = index if split.positions is None else split.positions[index]
    details = [f"{name} split"] * (len(splits) > 1) + ([] if split.ids is None else [f"id {str(split.ids[index])!r}"])
    return f"data row {position + 1:,} ({', '.join(['counting from 1', *details])})"
