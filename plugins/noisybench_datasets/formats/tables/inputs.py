"""A table's inputs: texts, the paths of images, or a matrix of features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from noisybench.contracts import Array
from noisybench.toolkit.limits import require_within_limits
from noisybench_datasets.formats.tables.cells import Cell, as_flag, as_number, as_text, is_empty, is_list
from noisybench_datasets.formats.tables.table import Table
from noisybench_datasets.formats.wording import quoted

_LARGEST = float(np.finfo(np.float32).max)


def read_texts(table: Table, columns: Sequence[str]) -> Array:
    """Several columns are joined, each on a line of its own."""
    for name in columns:
        for row, cell in enumerate(table.columns[name]):
            if isinstance(cell, bytes):
                raise table.fault(row, name, "this column holds bytes that are not UTF-8 text. Store it as strings.")
    rows = zip(*(map(as_text, table.columns[name]) for name in columns), strict=True)
    return np.array(["\n".join(filter(None, parts)) for parts in rows], dtype=object)


def read_image_paths(table: Table, column: str, root: Path) -> Array:
    """Absolute paths. An empty cell gives the folder, which counts as a missing image."""
    root = root.expanduser().absolute()
    # Not `as_text`: composing an accent would name another file.
    names = [cell.strip() if isinstance(cell, str) else as_text(cell) for cell in table.columns[column]]
    for row, name in enumerate(names):
        if "://" in name:
            raise table.fault(row, column, f"{quoted(name)} is an address. Download the images, and give their paths.")
    return np.array([str(root / name.replace("\\", "/")) for name in names], dtype=object)


def read_features(table: Table, columns: Sequence[str], decimal: str = ".") -> Array:
    """A column of equally long lists of numbers gives a feature for each place."""
    features = np.column_stack([_numbers(table, name, decimal) for name in columns])
    require_within_limits(table.path, features=features.shape[1])
    return features


def _numbers(table: Table, column: str, decimal: str) -> Array:
    cells = table.columns[column]
    if decimal == ".":
        try:
            whole = np.array(cells if isinstance(cells, np.ndarray) and cells.dtype != object else list(cells), float)
            if (np.abs(whole) <= _LARGEST).all() and whole.ndim < 3:
                return whole.astype(np.float32)
        except (ValueError, TypeError, OverflowError):
            pass  # the loop below finds the cell
    rows: list[list[float]] = []
    for row, cell in enumerate(cells):
        try:
            rows.append([_number(value, decimal) for value in (cell if is_list(cell) else [cell])])
        except ValueError as error:
            raise table.fault(row, column, str(error)) from None
        if len(rows[-1]) != len(rows[0]):
            raise table.fault(row, column, f"it has {len(rows[-1]):,} numbers, and the first row {len(rows[0]):,}.")
    return np.array(rows, dtype=np.float32)


def _number(cell: Cell, decimal: str) -> float:
    if is_empty(cell):
        raise ValueError("the value is missing. Fill it in, remove the row, or name the features: features=A..B.")
    number = as_number(cell, decimal)
    if number is None and (flag := as_flag(cell)) is not None:
        number = float(flag)
    if number is None:
        is_decimal_comma = decimal == "." and as_number(cell, ",") is not None
        advice = "If its comma is the decimal mark, pass decimal=comma. Else write" if is_decimal_comma else "Write"
        raise ValueError(
            f"{quoted(as_text(cell))} is not a plain number. {advice} it like -1234{decimal}5, with no unit or "
            "thousands mark, or name the features: features=A..B."
        )
    if not abs(number) <= _LARGEST:
        raise ValueError(f"{quoted(as_text(cell))} is not a finite number below 3.4e38. Correct it, or remove the row.")
    return number
