"""A file of noisy labels for a dataset's rows."""

import ast
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from noisybench.contracts import Array, InputError, Labels, NoiseContext, NoiseModel
from noisybench_noise.sheets import NoiseFromSheet, Sheet, number, places, require_body, require_distinct, unknown_label

Columns = Mapping[str, Sequence[str]]

_LIST_COLUMNS = ("noisy_labels", "labels")
_LEAST_AGREEMENT = 4
"""In standard deviations above that of shuffled rows."""


class FromFile(NoiseFromSheet):
    """The file has a column `noisy_labels` or `labels` that lists names, or a 0/1 column for each label.

    Rows are matched by the column `id` if the dataset has ids, and otherwise by their order.
    """

    def read(self, sheet: Sheet, context: NoiseContext) -> NoiseModel:
        if context.label_names is None:
            raise InputError("it is matched to a dataset's rows, and only labels were given. Use it in a run.")
        names = context.label_names
        if len(sheet[0]) == len(names) > 2 and all(_truth(text) is not None for text in sheet[0]):
            sheet = [list(names), *sheet]  # a bare matrix, in the order of the dataset's labels
        require_body(sheet)
        header = [name if name in names else name.lower() for name in sheet[0]]
        require_distinct(header, "column")
        columns = dict(zip(header, zip(*sheet[1:], strict=True), strict=True))
        rows = _by_position(columns, context.positions) if context.ids is None else _by_id(columns, context.ids)
        return _Given(labels=_labels(columns, names, rows), by_position=context.ids is None, file=self.file)


class _Given(NoiseModel):
    labels: Any
    by_position: bool
    file: Path

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        # With few rows even the true labels would not stand out, and nothing can be told.
        if self.by_position and _agreement(labels, self.labels) < _LEAST_AGREEMENT < _agreement(labels, labels) / 10:
            raise InputError(
                f"{self.file}: its labels agree with the dataset's no more than shuffled rows would. "
                "Put its rows in the order of noisybench.load_dataset(NAME).train."
            )
        return self.labels.copy()


def _agreement(clean: Labels, noisy: Labels) -> float:
    """The shared positives, in standard deviations above what rows in a random order would share."""
    first, second, rows = clean.mean(axis=0), noisy.mean(axis=0), len(clean)
    variance = rows * (first * (1 - first) * second * (1 - second)).sum()
    return float((np.count_nonzero(clean & noisy) - rows * first @ second) / math.sqrt(variance or 1))


def _by_id(columns: Columns, ids: Array) -> Array:
    """Further rows, such as the test split's, are left unread."""
    wanted = [str(each).strip() for each in ids]
    if "id" not in columns:
        raise InputError(f"its header needs a column id, as the dataset's rows have ids, such as {wanted[0]!r}.")
    if len(set(wanted)) < len(wanted):
        raise InputError("it cannot be matched by id, since some rows of the dataset share one.")
    require_distinct(columns["id"], "row for the id")
    found = {each: row for row, each in enumerate(columns["id"])}
    if absent := [each for each in wanted if each not in found]:
        raise InputError(f"it has no row for {len(absent):,} of the dataset's ids, such as {absent[0]!r}.")
    return np.array([found[each] for each in wanted])


def _by_position(columns: Columns, positions: Mapping[int, Array]) -> Array:
    count = len(next(iter(columns.values())))
    if count not in positions:
        raise InputError(
            f"it has {count:,} rows. The dataset has no ids, so it needs {' or '.join(f'{n:,}' for n in positions)}: "
            "the training and then the validation rows of noisybench.load_dataset(NAME), in that order."
        )
    if "id" in columns and not np.array_equal(np.diff([number(each) for each in columns["id"]]), np.ones(count - 1)):
        raise InputError("its ids do not count up by one, and the dataset has none to match. Sort it, and drop id.")
    return positions[count]


def _labels(columns: Columns, names: tuple[str, ...], rows: Array) -> Labels:
    labels = np.zeros((len(rows), len(names)), bool)
    if listed := next((columns[name] for name in _LIST_COLUMNS if name in columns and name not in names), None):
        place = {name: index for index, name in enumerate(names)}
        for index, row in enumerate(rows):
            labels[index, _listed(listed[row], place)] = True
        return labels
    if not columns.keys() & names:
        raise InputError(f"it needs a column labels, or one for each label, such as {names[0]!r}.")
    places([name for name in columns if name in names], names, "column")
    for index, name in enumerate(names):
        texts = [columns[name][row] for row in rows]
        values = {text: _truth(text) for text in set(texts)}
        if other := [text for text, value in values.items() if value is None]:
            raise InputError(f"its column {name!r} holds {min(other)!r}. Write 0 or 1.")
        labels[:, index] = [values[text] for text in texts]
    return labels


def _truth(text: str) -> bool | None:
    known: dict[str | float, bool] = {"true": True, "false": False, 1: True, 0: False}
    return known.get(text.lower(), known.get(number(text)))


def _listed(cell: str, place: Mapping[str, int]) -> list[int]:
    """The first reading that gives only the dataset's labels, so a name may hold a separator."""
    readings = [[cell], *(cell.split(separator) for separator in ";|, ")]
    if cell.startswith("["):
        with suppress(ValueError, SyntaxError, TypeError):
            readings.insert(0, [str(name) for name in ast.literal_eval(cell)])
    cleaned = [[name.strip() for name in reading if name.strip()] for reading in readings]
    for names in cleaned:
        if all(name in place for name in names):
            return [place[name] for name in names]
    closest = max(cleaned, key=lambda names: sum(name in place for name in names))
    raise InputError(unknown_label(next(name for name in closest if name not in place), list(place)))
