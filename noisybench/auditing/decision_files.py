"""The decided lines of a CSV file or a workbook, as a spreadsheet or the review page saved it."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from noisybench.contracts import InputError

_REQUIRED = {"row", "label", "decision"}
_READ = (*_REQUIRED, "given", "suggested", "file", "split", "id", "key")


class Line(NamedTuple):
    where: str
    cells: dict[str, str]
    """By column, trimmed."""


def decided_lines(path: Path) -> list[Line]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. --decisions takes a CSV or .xlsx file.") from error
    tables = _sheets(path, content) if path.suffix.lower() in (".xlsx", ".xlsm") else _readings(path, content)
    found = [lines for table in tables if (lines := _decided(table)) is not None]
    if not found:
        raise InputError(
            f"{path} has no header with the columns row, label and decision. Give the audit's issues.csv or the "
            "review page's download, saved as CSV (UTF-8) or .xlsx."
        )
    if not any(found):
        raise InputError(f"{path}: its decision column is empty. Type keep or change there, and save the file.")
    return [line for lines in found for line in lines]


def _readings(path: Path, content: bytes) -> Iterator[Iterator[tuple[str, Sequence[object]]]]:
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
            if {name.strip(' "\xa0') for name in first_line.split(delimiter)} >= _REQUIRED:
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


def _decided(table: Iterable[tuple[str, Sequence[object]]]) -> list[Line] | None:
    """None if the table has no header."""
    header: list[str] = []
    lines = []
    for where, values in table:
        cells = ["" if value is None else str(value).strip() for value in values]
        if not header:
            names = [name.lower() for name in cells]
            header = names if set(names) >= _REQUIRED else []
            if twice := [name for name in _READ if header.count(name) > 1]:
                raise InputError(f"{where}: two columns are named {twice[0]!r}. Rename one.")
        elif any(cells[len(header) :]):
            raise InputError(f"{where}: it has more cells than the header. Name the column, or quote the cell.")
        elif (named := dict(zip(header, cells, strict=False))).get("decision"):
            lines.append(Line(where, {name: named.get(name, "") for name in _READ}))
    return lines if header else None
