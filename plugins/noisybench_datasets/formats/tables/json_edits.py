"""JSON text with some values replaced. All else keeps its spelling."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from noisybench_datasets.formats.rewriting import exact_text, spliced
from noisybench_datasets.formats.tables.cells import Cell, as_name
from noisybench_datasets.formats.tables.table import Edits

_KEY = re.compile(r'\s*,?\s*("(?:[^"\\]|\\.)*")\s*:\s*')
_BEFORE_ITEM = re.compile(r"\s*+,?\s*+(?!\])")
_DECODER = json.JSONDecoder()


def edited_json(path: Path, edits: Edits, encoding: str) -> bytes:
    """For an object on each line, and for one array of them."""
    text = exact_text(path, encoding)
    is_array, line_end = re.match(r"[\ufeff\s]*\[", text), "\r\n" if "\r\n" in text else "\n"

    def replacements() -> Iterator[tuple[int, int, str]]:
        end = 0
        for position in range(max(edits, default=-1) + 1):
            above, start = end, text.index("{", end)
            _, end = _DECODER.raw_decode(text, start)
            if position in edits:
                gap = "," + re.split(r"[\[,]", text[above:start])[-1] if is_array else line_end
                records = [_with_cells(text[start:end], cells) for cells in edits[position]]
                yield start if records else above, end, gap.join(records)

    return spliced(text, replacements()).encode(encoding)


def _with_cells(record: str, cells: Mapping[str, Cell]) -> str:
    separators = None if re.search(r'":\s', record) else (",", ":")
    spell = partial(json.dumps, ensure_ascii=record.isascii(), separators=separators)
    for name, cell in cells.items():
        record = _with_member(record, name, cell, spell)
    return record


def _with_member(record: str, name: str, value: Any, spell: Callable[[Any], str]) -> str:
    end = 1
    for key, start, end in _members(record):
        old = record[start:end]
        if key == name:
            return spliced(record, [(start, end, _respelled(old, value, spell))])
        if old.startswith("{") and name.startswith(f"{key}."):
            return spliced(record, [(start, end, _with_member(old, name.removeprefix(f"{key}."), value, spell))])
    return spliced(record, [(end, end, f"{', ' if end > 1 else ''}{json.dumps(name)}: {spell(value)}")])


def _respelled(text: str, value: Any, spell: Callable[[Any], str]) -> str:
    """Goes down to the values that differ, so that a task's annotations keep their layout."""
    old = json.loads(text)
    if old == value:
        return text
    if isinstance(old, dict) and isinstance(value, dict) and list(old) == list(value):
        value = list(value.values())
    elif not (isinstance(old, list) and isinstance(value, list) and len(old) == len(value)):
        return spell(value)
    pairs = zip(_members(text), value, strict=True)
    return spliced(text, [(start, end, _respelled(text[start:end], new, spell)) for (_, start, end), new in pairs])


def _members(text: str) -> Iterator[tuple[str, int, int]]:
    """The key, the start and the end of each value of an object; or of a list, whose keys are empty."""
    is_object, end = text.startswith("{"), 1
    while before := (_KEY if is_object else _BEFORE_ITEM).match(text, end):
        _, end = _DECODER.raw_decode(text, before.end())
        yield as_name(json.loads(before[1])) if is_object else "", before.end(), end
