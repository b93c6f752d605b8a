"""Labels that are objects, as in [{"id": 7, "name": "cat"}], and the `label_key` option that names them."""

from collections.abc import Mapping, Sequence
from typing import Any

from noisybench_datasets.formats.tables import names as usual
from noisybench_datasets.formats.tables.cells import Cell, as_name, folded, is_empty
from noisybench_datasets.formats.tables.nested import nested, objects_in, stored_like
from noisybench_datasets.formats.tables.table import Table
from noisybench_datasets.formats.wording import listed, quoted


def why_objects_are_refused(objects: Sequence[Mapping[str, Any]]) -> str:
    first = objects[0]
    start = f"it holds objects with the keys {listed(list(map(str, first)))}, not labels."
    if doubtful := [key for key in first if usual.VERDICT.search(folded(key)) or isinstance(first[key], bool | float)]:
        return (
            f"{start} As they have {quoted(doubtful[0])}, they may be a model's guesses, or labels that do not apply. "
            "Make a column that lists only the labels that apply."
        )
    texts = [key for key in first if isinstance(first[key], str)]
    if names := [key for key in texts if folded(key) in usual.LABEL_KEYS] or texts:
        return f"{start} If each object is one label, pass label_key={names[0]}."
    return f"{start} Make a column that lists the labels' names."


class LabelObjects:
    """One column of them."""

    def __init__(self, table: Table, column: str, key: str) -> None:
        self._cells, self._key = table.columns[column], key
        self._known: dict[str, Mapping[str, Any]] = {}
        self.names: list[tuple[Cell, ...]] = []
        for row, cell in enumerate(self._cells):
            objects = objects_in(cell)
            is_whole = is_empty(cell) or nested(cell) in (objects, *objects)
            if not is_whole or any(is_empty(entry.get(key)) for entry in objects):
                cause = f"{quoted(cell)} is not a list of objects that each have {quoted(key)}, as label_key says."
                raise table.fault(row, column, cause)
            self.names.append(tuple(entry[key] for entry in objects))
            self._known |= self._by_name(cell)
        self._example = next((cell for cell in self._cells if objects_in(cell)), None)

    def cell(self, row: int, names: Sequence[Cell]) -> Cell:
        """A new label gets the object that it has in another row."""
        own = self._by_name(self._cells[row])
        return stored_like(self._example, [own.get(name) or self._known[name] for name in map(as_name, names)])

    def _by_name(self, cell: Cell) -> dict[str, Mapping[str, Any]]:
        return {as_name(entry[self._key]): entry for entry in objects_in(cell)}
