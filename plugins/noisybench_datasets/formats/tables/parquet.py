"""Reads Parquet."""

import contextlib
from pathlib import Path
from typing import Any

from noisybench.contracts import InputError
from noisybench_datasets.formats.files import open_bytes
from noisybench_datasets.formats.tables.cells import as_name
from noisybench_datasets.formats.tables.table import Column, Origin, Table, require_table_size
from noisybench_datasets.formats.wording import quoted


def read_parquet(path: Path) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    with open_bytes(path) as file:
        content = file.read()
    try:
        stored = parquet.ParquetFile(pa.BufferReader(content))
        require_table_size(path, stored.metadata.num_rows, stored.metadata.num_columns)
        table = stored.read().flatten()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    columns: dict[str, Column] = {}
    for name, values in zip(map(as_name, table.column_names), table.columns, strict=True):
        if name in columns:
            raise InputError(f"{path}: two columns are named {quoted(name)}. Rename one.")
        columns[name] = _cells(values)
    return Table(path, columns, (Origin(path, range(1, table.num_rows + 1), "row"),))


def _cells(values: Any) -> Column:
    """Floats stay in arrays, where they take an eighth of the memory."""
    from pyarrow import types

    if types.is_floating(getattr(values.type, "value_type", values.type)):
        return values.to_numpy()
    if types.is_binary(values.type) or types.is_large_binary(values.type):
        with contextlib.suppress(ValueError):  # some programs store text as bytes
            values = values.cast("large_string")
    return [tuple(cell) if isinstance(cell, list) else cell for cell in values.to_pylist()]
