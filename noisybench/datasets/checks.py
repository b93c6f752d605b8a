"""What every dataset must satisfy, whichever plugin made it."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy import sparse

from noisybench.contracts import Array, Dataset, InputError, InputKind, Labels, Matrix, Split
from noisybench.toolkit.limits import require_within_limits


def checked(dataset: Dataset) -> Dataset:
    """The dataset in the harness's own types, or an error that names the fault."""
    if repeated := [name for name, count in Counter(dataset.label_names).items() if count > 1]:
        raise InputError(f"the label {repeated[0]!r} is listed twice.")
    if not dataset.label_names:
        raise InputError("it has no labels.")
    rows = sum(map(len, dataset.splits.values()))
    require_within_limits("its size", rows=rows, labels=len(dataset.label_names))
    splits = {name: _checked_split(name, split, dataset) for name, split in dataset.splits.items()}
    widths = {name: split.inputs.shape[1:] for name, split in splits.items()}
    if len(set(widths.values())) > 1:
        raise InputError(f"its splits differ in their number of features: {widths}.")
    require_within_limits("its size", features=max(widths["train"], default=0))
    return dataset.with_splits(splits)


def label_matrix(values: Matrix, what: str = "labels") -> Labels:
    try:
        matrix = values.toarray() if sparse.issparse(values) else np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} must be a 0/1 matrix, rows by labels, but its rows differ in length.") from error
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{what} must be a 0/1 matrix, rows by labels, but has shape {matrix.shape}.")
    if matrix.dtype != bool and (others := (matrix != 0) & (matrix != 1)).any():
        raise InputError(f"{what} must hold only 0 and 1, but holds {matrix[others][:1].tolist()[0]!r}.")
    return matrix.astype(bool, copy=False)


def input_matrix(kind: InputKind, inputs: Matrix, what: str = "inputs") -> Matrix:
    if kind != "features":
        strings = np.asarray(inputs, dtype=object)
        if strings.ndim != 1 or not all(isinstance(value, str) for value in strings):
            raise InputError(f"{what} must be one string for each row.")
        return strings
    with np.errstate(over="ignore"):
        if sparse.issparse(inputs):
            matrix = sparse.csr_array(inputs, dtype=np.float32, copy=True)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        else:
            matrix = np.ascontiguousarray(inputs, dtype=np.float32)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(f"{what} must be a matrix, rows by features, but has shape {matrix.shape}.")
    values: Array = matrix.data if sparse.issparse(matrix) else matrix
    if not np.isfinite(values).all():
        raise InputError(f"{what} hold a missing or infinite value. Fill it in or remove the row.")
    return matrix


def _checked_split(name: str, split: Split, dataset: Dataset) -> Split:
    if not len(split):
        raise InputError(f"its {name} split has no rows.")
    labels = label_matrix(split.labels, f"the {name} labels")
    inputs = input_matrix(dataset.kind, split.inputs, f"the {name} inputs")
    if labels.shape != (inputs.shape[0], len(dataset.label_names)):
        raise InputError(
            f"its {name} split has {inputs.shape[0]} inputs and {len(dataset.label_names)} label names, "
            f"but its labels have shape {labels.shape}."
        )
    noisy = None if split.noisy_labels is None else label_matrix(split.noisy_labels, f"the {name} noisy labels")
    if noisy is not None and noisy.shape != labels.shape:
        raise InputError(f"its {name} noisy labels have shape {noisy.shape}, and its labels {labels.shape}.")
    if split.checked is not None and (noisy is None or np.shape(split.checked) != labels.shape):
        raise InputError(f"its {name} checked pairs need noisy labels beside them, and the shape {labels.shape}.")
    for column in ("groups", "trusted", "ids", "positions"):
        if (values := getattr(split, column)) is not None and np.shape(values) != (len(labels),):
            raise InputError(
                f"its {name} split has {len(labels)} rows, but its {column} have shape {np.shape(values)}."
            )
    return replace(split, inputs=inputs, labels=labels, noisy_labels=noisy)
