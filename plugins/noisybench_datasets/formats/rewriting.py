"""What the writers of corrected copies share. They replace only what changes, so the rest stays as it was typed."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from noisybench.contracts import Changes
from noisybench_datasets.formats.files import open_bytes


def exact_text(path: Path, encoding: str = "utf-8") -> str:
    """With its line endings, and in UTF-8 with its byte-order mark."""
    with open_bytes(path) as file:
        return file.read().decode(encoding)


def exact_lines(text: str) -> list[str]:
    """The lines that the readers count, with their endings."""
    return io.StringIO(text, newline="").readlines()


def spliced(text: str, replacements: Iterable[tuple[int, int, str]]) -> str:
    """Each replacement is a start, an end and the new text. They come in order."""
    parts, done = [], 0
    for start, end, new in replacements:
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])


def changed_list(names: Sequence[str], change: Mapping[str, bool]) -> list[str]:
    """The labels that stay keep their order, and new ones follow."""
    kept = [name for name in names if change.get(name, True)]
    return kept + [name for name, present in change.items() if present and name not in names]


def with_changed_lines(
    path: Path, changes: Changes, is_row: Callable[[str], bool], changed: Callable[[str, Mapping[str, bool]], str]
) -> bytes:
    """For a format with a row on each line. The functions see each line in turn, without its ending."""
    text = exact_text(path)
    body = text.removeprefix("\ufeff")
    parts, position = [text[: len(text) - len(body)]], 0
    for line in exact_lines(body):
        content = new = line.rstrip("\r\n")
        if is_row(content):
            new = changed(content, changes[position]) if position in changes else content
            position += 1
        parts += [new, line[len(content) :]]
    return "".join(parts).encode()
