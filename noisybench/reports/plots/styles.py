"""How each method is drawn, in figures and in the report."""

from collections.abc import Iterable
from dataclasses import dataclass

from noisybench.results.records import REFERENCE_METHOD

# The first is for the reference method. The others stay apart under the common kinds of colour blindness.
COLOURS = ("#333333", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ((), (5, 2), (1, 1.5), (5, 1.5, 1, 1.5))


@dataclass(frozen=True)
class Style:
    """Places in the three lists."""

    colour: int
    marker: int
    dash: int


def styles(names: Iterable[str]) -> dict[str, Style]:
    """Up to 28 methods differ in marker or dash too, so that none is known by its colour alone."""
    others = [name for name in dict.fromkeys(names) if name != REFERENCE_METHOD]
    return {REFERENCE_METHOD: Style(0, 0, 0)} | {
        name: Style(1 + (place - 1) % (len(COLOURS) - 1), place % len(MARKERS), place // len(MARKERS) % len(DASHES))
        for place, name in enumerate(others, 1)
    }
