"""Lists and counts in messages."""

from collections.abc import Sequence

_LONGEST_VALUE = 60


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}...")


def listed(names: Sequence[str], most: int = 8) -> str:
    """Quoted; a long list loses its middle."""
    if len(names) <= most:
        return ", ".join(map(quoted, names))
    return f"{listed(names[: most // 2], most)}, ..., {listed(names[-most // 2 :], most)} ({len(names):,} in all)"
