"""Reads CSV and TSV."""

import contextlib
import csv
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from noisybench.contracts import InputError
from noisybench_datasets.formats.files import open_text
from noisybench_datasets.formats.sizes import LONGEST_LINE
from noisybench_datasets.formats.tables.header import SAMPLE_ROWS, Row, table_of, without_blanks
from noisybench_datasets.formats.tables.table import Table

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}
_SAMPLE_LINES = 1000


def read_delimited(
    path: Path, delimiter: str | None = None, *, header: int | None = None, encoding: str = "utf-8", quotes: bool = True
) -> Table:
    """`delimiter` is a key of `DELIMITERS`, or None to find it."""
    csv.field_size_limit(LONGEST_LINE)
    character = delimiter_of(path, delimiter, encoding, quotes)
    with open_text(path, encoding) as file:
        return table_of(path, _rows(path, file, character, quotes), header)


def delimiter_of(path: Path, delimiter: str | None, encoding: str, quotes: bool) -> str:
    if delimiter:
        return DELIMITERS[delimiter]
    with open_text(path, encoding) as file:
        return _likeliest_delimiter(path, list(itertools.islice(file, _SAMPLE_LINES)), quotes)


def _rows(path: Path, lines: Iterable[str], delimiter: str, quotes: bool) -> Iterator[Row]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            # In a TSV that quotes nothing, two stray quotes would swallow the rows between them.
            if delimiter == "\t" and reader.line_num > line and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("it runs over other rows")
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a field opens with a double quote and does not end with one ({error}). "
            'Close it, and write a quote inside it as "". If the file quotes no fields, pass quotes=false.'
        ) from None


def _likeliest_delimiter(path: Path, lines: list[str], quotes: bool) -> str:
    """By the header, then by even rows: counting would be misled by the commas in texts and label lists."""

    def merit(delimiter: str) -> tuple[bool, int, int]:
        rows: list[Row] = []
        with contextlib.suppress(InputError):
            rows.extend(itertools.islice(without_blanks(_rows(path, lines, delimiter, quotes)), SAMPLE_ROWS))
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        first = next((row for row in rows if row.filled > 1), None)
        is_header = first is not None and first.has_usual_name
        return (is_header, count, width) if is_header or 2 * count >= len(rows) else (False, 0, 0)

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS.values()}
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) else "\t"  # one column, whose texts may hold commas
