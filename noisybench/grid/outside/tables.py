"""A task's three Parquet tables, which hold what a method may see and nothing else."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from noisybench.contracts import Array, Dataset, InputError, InputKind, Labels, Matrix
from noisybench.datasets.loading import Loaded
from noisybench.pipeline.draws import Draw

MOST_VALUES = 1_000_000_000
"""Rows times features of a dataset: sparse features are written in full."""
_VALUES_AT_ONCE = 4_000_000


def require_writable(data: Loaded) -> None:
    values = sum(np.prod(split.inputs.shape, dtype=object) for split in data.dataset.splits.values())
    if values > MOST_VALUES:
        raise InputError(
            f"{data.label} has {values:,} feature values with its zeros; an export's limit is {MOST_VALUES:,}. "
            "Use a part of the data, or bring the method with --plugin."
        )


def write_tables(folder: Path, dataset: Dataset, draw: Draw) -> dict[str, int]:
    """Returns each table's number of rows."""
    names = np.array(dataset.label_names, dtype=object)
    train = {"labels": _named(draw.observed, names), "trusted": pa.array(draw.trusted)}
    validation = {"labels": _named(draw.validation_labels, names)}
    tables = {
        "train": ("train", draw.train_rows, train),
        "validation": ("train" if dataset.validation is None else "validation", draw.validation_rows, validation),
        "test": ("test", draw.test_rows, {}),
    }
    for name, (split, rows, columns) in tables.items():
        _write(folder / f"{name}.parquet", dataset, split, rows, columns)
    return {name: len(rows) for name, (_, rows, _) in tables.items()}


def _write(path: Path, dataset: Dataset, split: str, rows: Array, columns: Mapping[str, pa.Array]) -> None:
    source = dataset.splits[split]
    ids = [f"{split}-{row}" for row in rows] if source.ids is None else list(map(str, source.ids[rows]))
    step = max(1, _VALUES_AT_ONCE // max(source.inputs.shape[1:], default=100))

    def part(start: int, stop: int) -> pa.Table:
        inputs: dict[str, pa.Array] = {dataset.kind: _inputs(dataset.kind, source.inputs[rows[start:stop]])}
        others = {name: column[start:stop] for name, column in columns.items()}
        return pa.table({"id": pa.array(ids[start:stop], pa.string()), **inputs, **others})

    with pq.ParquetWriter(path, part(0, 0).schema) as writer:
        for start in range(0, len(rows), step):
            writer.write_table(part(start, start + step))


def _inputs(kind: InputKind, inputs: Matrix) -> pa.Array:
    if kind == "features":
        dense = inputs.toarray() if sparse.issparse(inputs) else inputs
        return pa.ListArray.from_arrays(np.arange(len(dense) + 1, dtype=np.int32) * dense.shape[1], dense.ravel())
    return pa.array([str(Path(each).absolute()) for each in inputs] if kind == "image" else inputs, pa.string())


def _named(labels: Labels, names: Array) -> pa.Array:
    return pa.array([names[row].tolist() for row in labels], pa.list_(pa.string()))
