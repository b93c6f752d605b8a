"""Limits on what a file may hold, so that a small one cannot fill the memory."""

import io
import zipfile
from pathlib import Path

from noisybench.contracts import InputError

LONGEST_LINE = 50_000_000
"""In characters: twice a dense row of the most features."""
MOST_UNPACKED_BYTES = 500_000_000
MOST_GROWTH = 100
"""A file may unpack past `MOST_UNPACKED_BYTES` while it grows less than this."""


def unpacked_limit(path: Path) -> int:
    return max(MOST_UNPACKED_BYTES, MOST_GROWTH * path.stat().st_size)


def require_unpacked_size(path: Path, size: int, fix: str = "Unpack it, and give the file") -> None:
    if size > (limit := unpacked_limit(path)):
        raise InputError(
            f"{path} unpacks to more than {limit:,} bytes. That is past the limit for a compressed file: "
            f"{MOST_UNPACKED_BYTES:,} bytes, or {MOST_GROWTH} times its own size if that is more. {fix}."
        )


def size_of_entries(archive: zipfile.ZipFile) -> int:
    """An entry cannot lie about it: `zipfile` reads no more than its stated size."""
    return sum(entry.file_size for entry in archive.infolist())


class BoundedLines(io.TextIOWrapper):
    """Text whose lines, as a loop takes them, stay within `LONGEST_LINE`."""

    path: Path
    _lines_read = 0

    def __next__(self) -> str:  # type: ignore[override]
        line = self.readline(LONGEST_LINE + 1)
        self._lines_read += 1
        if not line:
            raise StopIteration
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{self.path}, line {self._lines_read}: it is past the limit of {LONGEST_LINE:,} characters in a line. "
                "Is the file damaged, or has it lost its line breaks?"
            )
        return line
