"""The tables in which researchers bring their noise, as rows of text."""

import csv
import difflib
import io
import json
import math
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from noisybench.contracts import InputError, Labels, NoiseContext, NoiseModel

Sheet = list[list[str]]
"""Rows of one length."""

_PREAMBLE = re.compile(r"\A\n*(sep=.\n)?")


class NoiseFromSheet(NoiseModel):
    """Noise that a file describes. `read` matches the file to the rows at hand."""

    takes_rate = False

    file: Path = Field(description="A CSV, TSV, Excel, Parquet, JSON lines or .npy file")

    @abstractmethod
    def read(self, sheet: Sheet, context: NoiseContext) -> NoiseModel: ...

    def files(self) -> list[Path]:
        return [self.file.expanduser()]

    def given(self, context: NoiseContext) -> NoiseModel:
        try:
            return self.read(read_sheet(self.file.expanduser()), context)
        except InputError as error:
            raise InputError(f"{self.file}: {error}") from None

    def corrupt(self, labels: Labels, rate: float, rng: np.random.Generator, context: NoiseContext) -> Labels:
        return self.given(context).corrupt(labels, rate, rng, context)


def read_sheet(path: Path) -> Sheet:
    try:
        rows = [[_text(value) for value in row] for row in _rows(path)]
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as CSV UTF-8.") from None
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"it cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    width = max(map(len, rows), default=0)
    if width > 1 and any(rows[0][:1]) and not any(rows[0][1:]) and math.isnan(number(rows[0][0])):
        rows = rows[1:]  # a title
    columns = [column for column in zip(*(row + [""] * (width - len(row)) for row in rows), strict=True) if any(column)]
    if not columns:
        raise InputError("it is empty.")
    # In a lone column, an empty line is a row without labels.
    return [list(row) for row in zip(*columns, strict=True) if any(row) or len(columns) == 1]


def places(names: Sequence[str], wanted: Sequence[str], what: str) -> list[int]:
    """Where each of the dataset's labels is among `names`, which must be the same ones. `what` is "row" or "column"."""
    require_distinct(names, f"{what} for")
    found = {name: place for place, name in enumerate(names)}
    if unknown := found.keys() - set(wanted):
        raise InputError(unknown_label(min(unknown), wanted))
    if absent := [name for name in wanted if name not in found]:
        raise InputError(f"it has no {what} for {len(absent)} of the dataset's labels, such as {absent[0]!r}.")
    return [found[name] for name in wanted]


def require_body(sheet: Sheet) -> None:
    if len(sheet) < 2:
        raise InputError("it has no row under its header.")
    if sheet[0].count("") > 1:
        raise InputError("its first row must name its columns. Remove the rows above the header.")


def require_distinct(names: Iterable[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"it has more than one {what} {repeated[0]!r}.")


def require_labels(count: int, labels: Labels) -> None:
    if count != labels.shape[1]:
        raise InputError(f"The noise model's file has {count} labels, and the data has {labels.shape[1]}.")


def unknown_label(name: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Its labels begin {', '.join(map(repr, known[:3]))}."
    return f"the dataset has no label {name!r}. {hint}"


def number(text: str) -> float:
    """NaN for what is none. A comma can only be a decimal one, as no share reaches a thousand."""
    try:
        return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan


def share(text: str, where: str) -> float:
    if not 0 <= (value := number(text)) <= 1:
        raise InputError(f"{where} is {text!r}. Write a share from 0 to 1, such as 0.2 or 20%.")
    return value


def _rows(path: Path) -> Iterable[Sequence[Any]]:
    match path.suffix.lower():
        case ".npy":
            return np.load(path).tolist()
        case ".xlsx":
            import pandas as pd

            return pd.read_excel(path, header=None, dtype=object, keep_default_na=False).to_numpy().tolist()
        case ".parquet":
            import pyarrow.parquet

            return _record_rows(pyarrow.parquet.read_table(path).to_pylist())
        case ".jsonl":
            return _record_rows([json.loads(line) for line in _content(path).split("\n") if line.strip()])
    text = _PREAMBLE.sub("", _content(path)).removeprefix("# ")  # as NumPy writes a header
    first = text.partition("\n")[0]
    # The rarer first: a semicolon's file has decimal commas. NumPy writes numbers with spaces.
    spaced = not math.isnan(sum(map(number, text.rstrip().rpartition("\n")[2].split()))) and " " in first
    delimiter = next((mark for mark in "\t;," if mark in first), " " if spaced else "\t")
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _content(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def _record_rows(records: list[dict[str, Any]]) -> list[list[Any]]:
    columns = list(dict.fromkeys(name for record in records for name in record))
    return [columns, *([record.get(name) for name in columns] for record in records)]


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()
