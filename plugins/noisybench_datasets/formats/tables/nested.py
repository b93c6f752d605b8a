"""Cells that hold objects or lists of lists, as such or as JSON's or Python's text."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any

from noisybench_datasets.formats.tables.cells import Cell, is_list

_FAULTS = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def nested(cell: Cell) -> Any:
    """The list or the object that a cell holds or spells; any other cell as it is."""
    if is_list(cell):
        return list(cell)
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(*_FAULTS):
            return json.loads(cell)
        with suppress(*_FAULTS), warnings.catch_warnings(action="ignore"):
            if isinstance(value := ast.literal_eval(cell.strip()), list | dict):
                return value
    return cell


def objects_in(cell: Cell) -> list[dict[str, Any]]:
    """A cell's lone object, or those in its list."""
    value = nested(cell)
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]


def stored_like(model: Cell, value: Any) -> Cell:
    """As text in the model's notation, if that is text."""
    if not isinstance(model, str):
        return value
    try:
        json.loads(model)
    except ValueError:
        return repr(value)
    is_tight = '":' in model and '": ' not in model
    return json.dumps(value, ensure_ascii="\\u" in model, separators=(",", ":") if is_tight else None)
