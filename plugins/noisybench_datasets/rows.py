"""A file's rows with their line numbers, and label matrices built from them."""

import csv
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from noisybench.contracts import Array, InputError, Labels
from noisybench.toolkit.limits import require_within_limits
from noisybench.toolkit.text import words
from noisybench_datasets.formats.files import open_text
from noisybench_datasets.formats.wording import quoted


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place: "FILE, line N"."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if not line.isspace():
                yield f"{path}, line {number}", line.rstrip("\n")


def numbered_rows(path: Path, delimiter: str = ",") -> Iterator[tuple[str, list[str]]]:
    """The same for a CSV file, all of whose rows must be as long as its first."""
    with open_text(path) as file:
        reader, width = csv.reader(file, delimiter=delimiter, strict=True), 0
        try:
            for row in filter(any, reader):
                where, width = f"{path}, line {reader.line_num}", width or len(row)
                if len(row) != width:
                    raise InputError(f"{where}: it has {len(row)} fields, and the first row has {width}.")
                yield where, row
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}.") from error
    if not width:
        raise InputError(f"{path} is empty.")


def flags(where: str, cells: Iterable[str]) -> list[bool]:
    """Cells that must each be 0 or 1."""
    try:
        return [{"0": False, "1": True}[cell.strip()] for cell in cells]
    except KeyError as error:
        raise InputError(f"{where}: a label is {quoted(error.args[0])}, not 0 or 1.") from None


def label_matrix(where: object, rows: Sequence[Sequence[Hashable]], names: Sequence[Hashable]) -> Labels:
    """From each row's list of labels, all of which are among `names`."""
    require_within_limits(where, rows=len(rows), labels=len(names))
    column_of = {name: column for column, name in enumerate(names)}
    columns = np.fromiter((column_of[name] for name in chain.from_iterable(rows)), np.int64)
    matrix = np.zeros((len(rows), len(names)), bool)
    matrix[np.repeat(np.arange(len(rows)), [len(row) for row in rows]), columns] = True
    return matrix


def sorted_labels(names: Iterable[str]) -> tuple[str, ...]:
    """Without repeats; by value if all are whole numbers."""
    unique = sorted(set(names))
    if all(name.isdecimal() for name in unique):
        unique.sort(key=lambda name: (len(digits := name.lstrip("0")), digits))
    return tuple(unique)


def strings(values: Iterable[object]) -> Array:
    return np.array([str(value) for value in values], dtype=object)


def wording_groups(texts: Iterable[str]) -> Array:
    """One number for texts that differ only in case, spacing or punctuation."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(" ".join(words(text)) or text, len(numbers)) for text in texts], int)
