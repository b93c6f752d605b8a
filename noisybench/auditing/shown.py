"""`--show`: further columns of the audited table, for the reviewer to read."""

from collections.abc import Sequence

import numpy as np

from noisybench.auditing.rows import Rows
from noisybench.contracts import Array, Format, InputColumns, InputError, ModelInputs
from noisybench.models.rereading import reread

_INPUT_OPTIONS = ("text", "image", "features")


def shown_columns(rows: Rows, names: Sequence[str]) -> dict[str, Array]:
    """Each is read as the input of a text model would be, so that it gets all the care of the format's reader."""
    return {name: _column(rows, name) for name in names}


def _column(rows: Rows, name: str) -> Array:
    reader, values = rows.source.component, np.empty(len(rows), object)
    fields = type(reader).model_fields
    if not (isinstance(reader, Format) and rows.files and "text" in fields):
        raise InputError(f"--show takes columns of a table, and {rows.source.label} is none. Leave it out.")
    options = {option: fields[option].default for option in _INPUT_OPTIONS if option in fields} | {"text": name}
    wanted = ModelInputs("text", InputColumns((name,)), 0, ())
    for part, file in enumerate(rows.files):
        own, one_file = rows.part_of == part, reader.model_copy(update=options | {"path": file})
        try:
            values[own] = reread(one_file, wanted, rows.data.dataset, rows.split.take(own)).inputs
        except InputError as error:
            raise InputError(f"--show: {error}".replace(f"text={name} names", f"{name!r} names")) from None
    return values
