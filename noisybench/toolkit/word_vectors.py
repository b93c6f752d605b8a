"""Reads word vectors from a GloVe or word2vec text file."""

import itertools
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from noisybench.contracts import Array, InputError

_FORM = "Each line holds a word and its numbers, separated by spaces."


def read_word_vectors(path: Path, wanted: Container[str]) -> dict[str, Array]:
    """The vectors of the `wanted` lower-case words. Every line is checked, wanted or not.

    A word takes its first entry. One that the file has only with capitals takes the first of those.
    """
    exact: dict[str, Array] = {}
    capitalised: dict[str, Array] = {}
    for word, vector in _entries(path):
        if (lower := word.lower()) in wanted:
            (exact if word == lower else capitalised).setdefault(lower, vector)
    return capitalised | exact


def _entries(path: Path) -> Iterator[tuple[str, Array]]:
    lines = _lines(path)
    first = next(lines, None)
    if first is None:
        raise InputError(f"{path} is empty. {_FORM}")
    start, fields = first
    if len(fields) == 2 and all(field.isdecimal() for field in fields):  # word2vec's header
        promised, width = map(int, fields)
    else:
        promised, width, lines = None, len(fields) - 1, itertools.chain([first], lines)
    if not width:
        raise InputError(f"{path}, line {start}: this gives vectors of no numbers. {_FORM}")
    count = 0
    for number, fields in lines:
        try:
            entry = _entry(fields, width, start)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}. {_FORM}") from None
        count += 1
        yield entry
    if promised not in (None, count):
        raise InputError(
            f"{path}, line {start}: the header promises {promised:,} words, and the file has {count:,}. "
            "If it was shortened on purpose, remove that line; otherwise fetch it again."
        )


def _entry(fields: list[str], width: int, start: int) -> tuple[str, Array]:
    # A few of GloVe's words hold spaces, as ". . ." does, so the vector is counted from the end.
    word = fields[:-width]
    if not word or any(map(_is_number, word[1:])):
        raise ValueError(f"the vector has length {len(fields) - 1}, where line {start} gives {width}")
    try:
        vector = np.array(fields[-width:], dtype=np.float64)
    except ValueError:
        raise ValueError(f"{next(f for f in fields[-width:] if not _is_number(f))[:40]!r} is not a number") from None
    if not np.abs(vector).max() <= np.finfo(np.float32).max:
        raise ValueError("a value is NaN, infinite or too large")
    return " ".join(word), vector.astype(np.float32)


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each line that is not blank."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                # Not split(): published files have words that are, or hold, other kinds of space.
                if fields := list(filter(None, line.rstrip("\n").replace("\t", " ").split(" "))):
                    yield number, fields
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Unpack it if it is compressed, take the text form of a binary "
            "word2vec file, or save it as UTF-8."
        ) from None
