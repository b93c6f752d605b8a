"""`--show`: further columns of the audited table, for the reviewer to read."""

from collections.abc import Sequence

import numpy as np

from noisybench.auditing.rows import Rows
from noisybench.contracts import Array, Format, InputColumns, InputError, ModelInputs

_INPUT_OPTIONS = ("text", "image", "features")


def shown_columns(rows: Rows, names: Sequence[str]) -> dict[str, Array]:
    """Each is read as the input of a text model would be, so that it gets all the care of the format's reader."""
    reader = rows.source.component
    if names and not (isinstance(reader, Format) and rows.files and "text" in type(reader).model_fields):
        raise InputError(f"--show takes columns of a table, and {rows.source.label} is none. Leave it out.")
    return {name: _column(rows, name) for name in names}


def _column(rows: Rows, name: str) -> Array:
    reader, values = rows.source.component, np.empty(len(rows), object)
    unset = {option: field.default for option, field in type(reader).model_fields.items() if option in _INPUT_OPTIONS}
    for part, file in enumerate(rows.files):
        try:
            found = reader.model_copy(update=unset | {"path": file, "text": name}).new_rows(
                ModelInputs("text", InputColumns((name,)), 0, ())
            )
        except InputError as error:
            raise InputError(f"--show: {error}".replace(f"text={name} names", f"{name!r} names")) from None
        own = rows.part_of == part
        values[own] = found.inputs[rows.positions[own]]
    return values
