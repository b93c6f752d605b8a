"""Puts a table's parsed columns together as a dataset."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from noisybench.contracts import Array, Dataset, InputColumns, InputError, Labels, Split
from noisybench.toolkit.limits import require_within_limits
from noisybench_datasets.formats.files import SPLIT_WORDS
from noisybench_datasets.formats.tables import names as usual
from noisybench_datasets.formats.tables.cells import as_flag, as_text, folded
from noisybench_datasets.formats.tables.labels import Labelling, read_flags, read_labels
from noisybench_datasets.formats.tables.roles import Roles
from noisybench_datasets.formats.tables.table import Table
from noisybench_datasets.formats.wording import counted, listed, quoted


def dataset_of(table: Table, roles: Roles, inputs: Array, file_splits: Sequence[str], separator: str) -> Dataset:
    """`file_splits` names the split of each of the table's files."""
    labels = read_labels(table, roles.columns["labels"], separator)
    if not labels.matrix.any():
        raise InputError(f"{table.path}: no row has a label in {listed(roles.columns['labels'])}.")
    if roles.kind == "features":
        _refuse_labels_as_features(table, roles.columns["features"], labels)
    noisy = _noisy_labels(table, roles.columns["noisy_labels"], labels, separator)
    # Sorted, so that the order of rows or columns changes no result.
    names = sorted({*labels.names, *(noisy.names if noisy else ())})
    require_within_limits(table.path, rows=len(table), labels=len(names))
    trusted = [read_flags(table, name, "Correct it, or pass trusted=none.")[0] for name in roles.columns["trusted"]]
    rows = Split(
        inputs,
        labels.over(names),
        noisy_labels=noisy.over(names) if noisy else None,
        groups=_groups(_texts(table, roles.columns["group"])),
        trusted=trusted[0] if trusted else None,
        ids=_texts(table, roles.columns["id"]),
        positions=table.positions,
    )
    notes = [*table.notes, roles.note, *labels.notes, *(noisy.notes if noisy else ()), *_repeated_ids(table, rows.ids)]
    if roles.kind == "text":
        notes += _empty_texts(table, inputs == "", rows.labels)
    sides = _sides(table, roles.columns["split"], file_splits)
    splits = {name: _with_own_noise(rows.take(sides == name)) for name in set(sides.tolist())}
    columns = InputColumns(tuple(roles.columns[roles.kind]), next(iter(roles.columns["id"]), None))
    return Dataset(roles.kind, tuple(names), splits["train"], columns=columns).with_splits(splits, *notes)


def require_in_every_file(table: Table, columns: Sequence[str]) -> None:
    for origin in table.origins:
        if lacking := [name for name in columns if name in origin.lacks]:
            raise InputError(
                f"{origin.path} lacks the {'column' if len(lacking) == 1 else 'columns'} {listed(lacking)} of the "
                "other splits. Give every split the same inputs and labels, or give the training file alone."
            )


def _refuse_labels_as_features(table: Table, features: Sequence[str], labels: Labelling) -> None:
    """A table may hold its labels twice, as lists and as 0/1 columns."""
    column_of = {name: column for column, name in enumerate(labels.names)}
    for name in filter(column_of.__contains__, features):
        if [bool(as_flag(cell)) for cell in table.columns[name]] == labels.matrix[:, column_of[name]].tolist():
            raise InputError(
                f"{table.path}: the feature {quoted(name)} is a copy of the label of that name, and would give it "
                "away. Name the features without it: features=FIRST..LAST."
            )


def _noisy_labels(table: Table, columns: Sequence[str], labels: Labelling, separator: str) -> Labelling | None:
    if not columns:
        return None
    noisy = read_labels(table, columns, separator)
    if list(noisy.names) != list(columns):
        return noisy
    names = [usual.NOISY_AFFIX.sub("", name) for name in columns]
    if sorted(names) != sorted(labels.names):
        raise InputError(
            f"{table.path}: the noisy 0/1 columns {listed(columns)} do not match the labels {listed(labels.names)}. "
            "Give each label one column, named noisy_LABEL or LABEL_noisy."
        )
    return replace(noisy, names=names)


def _with_own_noise(split: Split) -> Split:
    """A split with no noisy label at all was not labelled twice; it has not lost every label."""
    return split if split.noisy_labels is None or split.noisy_labels.any() else replace(split, noisy_labels=None)


def _texts(table: Table, columns: Sequence[str]) -> Array | None:
    return np.array([as_text(cell) for cell in table.columns[columns[0]]], dtype=object) if columns else None


def _groups(values: Array | None) -> Array | None:
    """A row with no group is on its own. No trimmed value starts with a space."""
    return None if values is None else np.array([value or f" {row}" for row, value in enumerate(values)], dtype=object)


def _sides(table: Table, columns: Sequence[str], file_splits: Sequence[str]) -> Array:
    by_file = np.repeat(file_splits, [len(origin.lines) for origin in table.origins])
    if (values := _texts(table, columns)) is None:
        return by_file
    side_of = {value: SPLIT_WORDS.get(folded(value)) for value in set(values)}
    several_files = len(set(file_splits)) > 1
    for row, value in enumerate(values):
        if several_files and value and side_of[value] != by_file[row]:
            cause = f"it says {quoted(value)} in the {by_file[row]} file. Correct it, or pass split=none."
            raise table.fault(row, columns[0], cause)
        if not several_files and not side_of[value]:
            cause = f"{quoted(value)} is not train, validation or test. Correct it, or pass split=none."
            raise table.fault(row, columns[0], cause)
    if several_files:
        return by_file
    if "train" not in side_of.values():
        raise InputError(f"{table.path}: no row says train in {quoted(columns[0])}. To split it anew, pass split=none.")
    return np.array([side_of[value] for value in values])


def _repeated_ids(table: Table, ids: Array | None) -> Iterator[str]:
    if repeated := [value for value, count in Counter(() if ids is None else ids).items() if value and count > 1]:
        advice = " If they are the raters or the labels of one row, pass merge=id." if table.numbers is None else ""
        yield f"Rows that share an id are kept as separate rows: {listed(repeated, 4)}.{advice}"


def _empty_texts(table: Table, empty: Labels, labels: Labels) -> Iterator[str]:
    if empty.all():
        raise InputError(f"{table.path}: its text column is empty in every row. Pass text=COLUMN.")
    ends = np.cumsum([len(origin.lines) for origin in table.origins])
    for row in sorted({0, *ends[:-1], *(ends - 1)}):
        if empty[row] and not labels[row].any():
            raise InputError(
                f"{table.place(row)}: it has no text and no label, like a row of units or a footnote. Remove it."
            )
    if empty.any():
        yield f"Kept {counted(int(empty.sum()), 'row')} with no text, the first at {table.place(int(empty.argmax()))}."
