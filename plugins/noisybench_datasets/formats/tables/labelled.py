"""A table with a row for each row of the dataset, and the way back to the cells of its files."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from noisybench_datasets.formats.tables.label_edits import Editor, label_editor
from noisybench_datasets.formats.tables.label_objects import LabelObjects
from noisybench_datasets.formats.tables.nested import objects_in
from noisybench_datasets.formats.tables.roles import Roles
from noisybench_datasets.formats.tables.table import Edits, Table


class LabelledTable(NamedTuple):
    table: Table
    roles: Roles
    separator: str
    edit: Callable[[int, Mapping[str, bool]], Edits]
    """From one of its rows and the labels to set or clear, to edits of the rows that were read from the files."""


def plain_table(table: Table, roles: Roles, separator: str, label_key: str | None) -> LabelledTable:
    labels = roles.columns["labels"]
    noisy = [name for name in roles.columns["noisy_labels"] if label_key and any(map(objects_in, table.columns[name]))]
    objects = {name: LabelObjects(table, name, label_key) for name in [*labels, *noisy]} if label_key else {}
    table = replace(table, columns={**table.columns, **{name: found.names for name, found in objects.items()}})

    @cache
    def editor() -> Editor:
        return label_editor(table, labels, separator)

    def edit(row: int, change: Mapping[str, bool]) -> Edits:
        cells = editor()(row, change)
        return {row: [cells | {name: objects[name].cell(row, cells[name]) for name in cells.keys() & objects.keys()}]}

    return LabelledTable(table, roles, separator, edit)
