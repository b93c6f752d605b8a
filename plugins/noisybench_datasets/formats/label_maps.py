"""The `label_map` option: pairs written in place, or a CSV file of them."""

import csv
from collections.abc import Collection, Iterator
from pathlib import Path

from noisybench.contracts import InputError
from noisybench_datasets.formats.files import open_text
from noisybench_datasets.formats.wording import listed, quoted

_HOW = "Write label_map=old:new;old:new, or name a CSV file with a line old,new for each label."


def map_file(label_map: str) -> Path | None:
    return Path(label_map).expanduser() if label_map.lower().endswith(".csv") else None


def read_label_map(label_map: str, names: Collection[str]) -> dict[str, str]:
    """Old names to new ones; an empty new name removes the label."""
    path = map_file(label_map)
    renamed: dict[str, str] = {}
    for where, old, new in _file_pairs(path, names) if path else _written_pairs(label_map, names):
        if old not in names:
            raise InputError(f"{where}: there is no label {quoted(old)}. The labels are {listed(list(names), 20)}.")
        if renamed.setdefault(old, new) != new:
            raise InputError(f"{where}: {quoted(old)} is mapped to both {quoted(renamed[old])} and {quoted(new)}.")
    return renamed


def _written_pairs(text: str, names: Collection[str]) -> Iterator[tuple[str, str, str]]:
    for pair in filter(str.strip, text.split(";")):
        colons = [index for index, character in enumerate(pair) if character == ":"]
        if not colons:
            raise InputError(f"label_map: {quoted(pair)} is not a pair. {_HOW}")
        # A label may hold a colon of its own.
        cut = next((index for index in reversed(colons) if pair[:index].strip() in names), colons[0])
        yield "label_map", pair[:cut].strip(), pair[cut + 1 :].strip()


def _file_pairs(path: Path, names: Collection[str]) -> Iterator[tuple[str, str, str]]:
    with open_text(path) as file:
        reader = csv.reader(file, skipinitialspace=True)
        for row in reader:
            cells, where = [cell.strip() for cell in row], f"{path}, line {reader.line_num}"
            is_header = [cell.lower() for cell in cells] in (["old", "new"], ["from", "to"]) and cells[0] not in names
            if is_header or not any(cells):
                continue
            if len(cells) != 2:
                raise InputError(f"{where}: it is not two names with a comma between them. {_HOW}")
            yield where, cells[0], cells[1]
