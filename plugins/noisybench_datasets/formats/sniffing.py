"""Telling a format by a file's first lines."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from noisybench.contracts import InputError
from noisybench_datasets.formats.files import first_bytes, split_of


def first_lines(path: Path) -> list[str]:
    """Those in the first 64 KB that are not blank. The last may be cut short."""
    head = first_bytes(path).decode("utf-8-sig", errors="replace")
    return [line for line in re.split(r"[\r\n]+", head) if line.strip()]


def file_or_any_split(path: Path, looks_right: Callable[[Path], bool]) -> bool:
    """A folder may be another format's, so a fault in one of its files is left for the reader to name."""
    if not path.is_dir():
        return looks_right(path)
    for file in sorted(path.glob("[!.]*")):
        with suppress(InputError):
            if split_of(file.name) and file.is_file() and looks_right(file):
                return True
    return False
