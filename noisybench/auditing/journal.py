"""decisions.jsonl: every decision of a review. Lines are only ever added, by any number of processes."""

import json
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field, TypeAdapter

from noisybench.contracts import InputError

JOURNAL = "decisions.jsonl"


class Entry(BaseModel, frozen=True):
    """What was decided on one row at one time, and enough about the row to find it again."""

    uid: str = Field(default_factory=lambda: uuid.uuid4().hex[:16])
    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    part: int
    row: int
    id: str
    digest: str
    """Of the row's input."""
    twin: int
    """If it has no id, how many rows before it have the same input and labels."""
    given: list[str]
    present: list[str]
    absent: list[str]
    whole: bool
    """Whether every label that is not `present` is absent, of those in the last `Vocabulary` before this line."""
    sample: int | None
    """The seed of the random sample, if the row was checked as part of one."""
    asked: list[str]
    """The labels that were put to the reviewer as suspects."""


class Undo(BaseModel, frozen=True):
    undoes: str


class Vocabulary(BaseModel, frozen=True):
    labels: list[str]


Line = Entry | Undo | Vocabulary
_LINE: TypeAdapter[Line] = TypeAdapter(Line)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self._bytes_read = self._lines_read = 0

    def news(self) -> list[Line]:
        """The lines that were added since the last call. One without its end was never confirmed, and is left out."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._bytes_read)
                *whole, rest = file.read().split(b"\n")
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from error
        lines = [self._parsed(text, number) for number, text in enumerate(whole, self._lines_read + 1) if text.strip()]
        if rest.strip(b"\0 \r") and not rest.startswith(b"{"):  # or the next writer would cut it off
            self._parsed(rest, self._lines_read + len(whole) + 1)
        self._bytes_read += sum(len(text) + 1 for text in whole)
        self._lines_read += len(whole)
        return lines

    @contextmanager
    def turn(self) -> Iterator[None]:
        """No other process writes meanwhile."""
        with FileLock(self.path.with_name(f".{JOURNAL}.lock")):
            yield

    def append(self, lines: Sequence[Line]) -> None:
        """In a `turn`, after `news`. When it returns, all the lines are on disk; if it fails, none is."""
        content = "".join(f"{json.dumps(line.model_dump())}\n" for line in lines).encode()
        with self.path.open("ab", buffering=0) as file:
            try:
                file.truncate(self._bytes_read)
                while content:
                    content = content[file.write(content) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self._bytes_read)
                raise

    def _parsed(self, text: bytes, number: int) -> Line:
        try:
            return _LINE.validate_python(json.loads(text))
        except ValueError:
            raise InputError(
                f"{self.path}, line {number}: it is not a review's decision. Remove the line, or if the file is your "
                "own, move it."
            ) from None
