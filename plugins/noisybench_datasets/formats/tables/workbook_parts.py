"""A workbook as the zip file of XML parts that it is, for what openpyxl does not offer."""

import io
import posixpath
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from noisybench_datasets.formats.sizes import require_unpacked_size, size_of_entries


def open_workbook(path: Path, content: bytes, *, formulas: bool = False) -> Any:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        require_unpacked_size(path, size_of_entries(archive), "Save the sheet as CSV")
    return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas)


def sheet_part(archive: zipfile.ZipFile, title: str) -> str:
    """The name of the entry that holds a sheet's cells."""
    workbook = _related_part(archive, "", "Type", "officeDocument")
    sheets = ElementTree.fromstring(archive.read(workbook)).iterfind("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    relation = next(value for key, value in sheet.items() if key.endswith("}id"))
    return _related_part(archive, workbook, "Id", relation)


def _related_part(archive: zipfile.ZipFile, part: str, attribute: str, value: str) -> str:
    """The target of the part's relation with this id, or whose type has this last step."""
    folder, name = posixpath.split(part)
    relations = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    target = next(found.get("Target", "") for found in relations if found.get(attribute, "").split("/")[-1] == value)
    return posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
