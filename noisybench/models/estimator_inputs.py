"""What scikit-learn's users pass as X and y, in the harness's types."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from noisybench.contracts import InputError, InputKind, Labels, Matrix
from noisybench.datasets.checks import input_matrix, label_matrix


class Inputs(NamedTuple):
    kind: InputKind
    matrix: Matrix
    columns: tuple[str, ...]
    """Empty unless X is a DataFrame whose columns are named."""


def read_inputs(given: Any, columns: Sequence[str] = ()) -> Inputs:
    """A DataFrame's `columns` are taken by name, if both have names."""
    if isinstance(given, str | bytes):
        raise InputError("X must hold one text for each row, and is a single string. Put it in a list.")
    names = _column_names(given)
    if names and columns:
        if lacking := sorted(set(columns) - set(names)):
            raise InputError(f"X lacks {len(lacking):,} of the columns that it had in fit, such as {lacking[0]!r}.")
        given, names = given[list(columns)], tuple(columns)
    if sparse.issparse(given):
        return Inputs("features", input_matrix("features", given, "The values of X"), names)
    # As objects, or a list of texts would be padded to its longest.
    has_text = isinstance(given, list | tuple) and any(isinstance(row, str) for row in given)
    try:
        values = np.asarray(given, dtype=object if has_text else None)
    except ValueError:
        raise InputError("The rows of X differ in length.") from None
    if not values.size or values.ndim not in (1, 2):
        raise InputError(f"X must be a matrix of rows by features, or a list of texts, but has shape {values.shape}.")
    if values.dtype.kind in "UTO" and any(isinstance(value, str) for value in values.flat):
        return Inputs("text", _texts(values.reshape(len(values), -1)), names)
    if values.dtype.kind not in "biufO":
        raise InputError(f"X must hold real numbers or texts, not {values.dtype}.")
    if values.dtype == object and pd.isna(values).any():
        raise InputError("The values of X hold a missing value. Fill it in or remove the row.")
    return Inputs("features", input_matrix("features", values, "The values of X"), names)


def read_labels(given: Any, rows: int) -> tuple[Labels, tuple[str, ...]]:
    """With the labels' names: a DataFrame's columns, or else their positions."""
    listing = isinstance(given, list | tuple) and any(np.ndim(row) != 1 or len(row) != len(given[0]) for row in given)
    if listing or np.ndim(given) != 2:
        raise InputError(
            "y must be a 0/1 matrix, rows by labels. Turn lists of labels into one with MultiLabelBinarizer, and one "
            "class for each row with pandas.get_dummies; for a single 0/1 label, pass a matrix of one column."
        )
    if isinstance(given, pd.DataFrame) and given.isna().any(axis=None):
        raise InputError("y must hold only 0 and 1, but holds a missing value.")
    labels = label_matrix(given, "y")
    if len(labels) != rows:
        raise InputError(f"X has {rows:,} rows, and y has {len(labels):,}.")
    return labels, tuple(map(str, given.columns if isinstance(given, pd.DataFrame) else range(labels.shape[1])))


def row_values(given: Any, rows: int, name: str) -> Any:
    if given is not None and np.shape(given) != (rows,):
        raise InputError(f"{name} must have one value for each of the {rows:,} rows, but has shape {np.shape(given)}.")
    return None if given is None else np.asarray(given)


def _column_names(given: Any) -> tuple[str, ...]:
    if not (isinstance(given, pd.DataFrame) and all(isinstance(name, str) for name in given.columns)):
        return ()
    if given.columns.has_duplicates:
        raise InputError(f"X has two columns named {given.columns[given.columns.duplicated()][0]!r}. Rename one.")
    return tuple(given.columns)


def _texts(cells: Matrix) -> Matrix:
    """Several columns are joined, each on a line of its own, as a file's are."""
    texts = np.empty(len(cells), dtype=object)
    for row, parts in enumerate(cells.tolist()):
        for part in parts:
            if not isinstance(part, str):
                raise InputError(
                    f"X holds texts, but row {row} has {part!r}. Give texts alone or numbers alone, and write a "
                    'missing text as "".'
                )
        texts[row] = "\n".join(filter(None, parts))
    return texts
