"""Passes a table of rows by labels through in pieces, so that memory stays bounded."""

_PAIRS_AT_ONCE = 1 << 20


def row_blocks(rows: int, labels: int, stride: int = 1) -> list[slice]:
    """Slices of about a million pairs each, which together hold every `stride`-th row."""
    step = stride * max(1, _PAIRS_AT_ONCE // labels)
    return [slice(start, min(start + step, rows), stride) for start in range(0, rows, step)]
