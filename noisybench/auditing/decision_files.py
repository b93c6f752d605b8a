"""The filled lines of a CSV file or a workbook, as a spreadsheet or the review page saved it."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from noisybench.contracts import InputError


class Layout(NamedTuple):
    required: tuple[str, ...]
    """The last is the column that a reviewer fills in."""
    optional: tuple[str, ...]
    file: str
    words: str

    @property
    def filled(self) -> str:
        return self.required[-1]


_WHEREABOUTS = ("file", "split", "id", "key")
PAIRS = Layout(("row", "label", "decision"), ("given", "suggested", *_WHEREABOUTS), "issues.csv", "keep or change")
WHOLE_ROWS = Layout(("row", "correct"), _WHEREABOUTS, "sample.csv", "same, none or the right labels")
SCORED = Layout(("row", "label", "score"), _WHEREABOUTS, "issues.csv", "the scores")


class Line(NamedTuple):
    where: str
    cells: dict[str, str]
    """By column, trimmed."""


def filled_lines(path: Path, layouts: Sequence[Layout]) -> list[Line]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give a CSV or .xlsx file.") from error
    tables = _sheets(path, content) if path.suffix.lower() in (".xlsx", ".xlsm") else _readings(path, content, layouts)
    found = [filled for table in tables if (filled := _filled(table, layouts))]
    if not found:
        columns = ", or ".join(f"{', '.join(layout.required[:-1])} and {layout.filled}" for layout in layouts)
        other = " A filled sample.csv goes to `noisybench review --add`." * (layouts == (PAIRS,))
        raise InputError(
            f"{path} has no header with the columns {columns}. Give the audit's "
            f"{' or '.join(layout.file for layout in layouts)}, saved as CSV (UTF-8) or .xlsx.{other}"
        )
    if not any(lines for _, lines in found) and (layout := found[0][0]) is not SCORED:
        raise InputError(f"{path}: its {layout.filled} column is empty. Type {layout.words} there, and save the file.")
    return [line for _, lines in found for line in lines]


def _readings(
    path: Path, content: bytes, layouts: Sequence[Layout]
) -> Iterator[Iterator[tuple[str, Sequence[object]]]]:
    """One for each delimiter; only the right one shows the header."""
    # Texts are not read, and the key restores a label, so letters that were saved in another encoding do no harm.
    text = content.decode("utf-8-sig", errors="replace")

    def records(delimiter: str) -> Iterator[tuple[str, Sequence[object]]]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield f"{path}, line {line}", cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: a double quote is out of place ({error}). Correct it.") from None

    for first_line in text[:100_000].lower().splitlines():
        for delimiter in ",;\t|":
            if _layout([name.strip(' "\xa0') for name in first_line.split(delimiter)], layouts):
                yield records(delimiter)
                return


def _sheets(path: Path, content: bytes) -> list[list[tuple[str, Sequence[object]]]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()
            return [
                [(f"{path}, sheet {sheet.title!r}, line {number}", row) for number, row in enumerate(sheet.values, 1)]
                for sheet in sheets
            ]
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError(f"{path} cannot be read as a workbook: {error}. Save it as .xlsx or CSV.") from error


def _layout(header: Sequence[str], layouts: Sequence[Layout]) -> Layout | None:
    return next((layout for layout in layouts if set(header) >= set(layout.required)), None)


def _filled(
    table: Iterable[tuple[str, Sequence[object]]], layouts: Sequence[Layout]
) -> tuple[Layout, list[Line]] | None:
    """None if the table has no header."""
    layout: Layout | None = None
    header: list[str] = []
    lines = []
    for where, values in table:
        cells = ["" if value is None else str(value).strip() for value in values]
        if layout is None:
            header = [name.lower() for name in cells]
            layout = _layout(header, layouts)
            read = (*layout.required, *layout.optional) if layout else ()
            if twice := [name for name in read if header.count(name) > 1]:
                raise InputError(f"{where}: two columns are named {twice[0]!r}. Rename one.")
        elif any(cells[len(header) :]):
            raise InputError(f"{where}: it has more cells than the header. Name the column, or quote the cell.")
        elif (named := dict(zip(header, cells, strict=False))).get(layout.filled):
            lines.append(Line(where, {name: named.get(name, "") for name in read}))
    return (layout, lines) if layout else None
