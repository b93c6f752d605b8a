"""The second leaderboard: how well methods find the injected flips, and their rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from noisybench.reports.boards import Block, Board, Row
from noisybench.reports.statistics import places


@dataclass(frozen=True)
class Measure:
    name: str
    """Its key in `Record.detection`."""
    digits: int = 1
    best: Literal["highest", "lowest"] | None = "highest"

    def places(self, block: Block) -> dict[str, int]:
        """By method: 1 for the best mean as shown, among the competing rows that have it at every seed."""
        if self.best is None:
            return {}
        sign = 1 if self.best == "highest" else -1
        return places(
            {
                row.method: sign * round(found.mean, self.digits)
                for row in block.competing
                if (found := row.detection(self.name)) and found.seeds == len(row.records)
            }
        )


_FINDING = ("AP", "precision", "recall", "F1")

# Most pairs are negative, so shares of all pairs and of the negatives are far below 1%.
PARTS = {
    "Wrong labels found": (*map(Measure, _FINDING), Measure("flagged", 3, None)),
    "Missing and spurious labels apart": tuple(
        Measure(f"{side} {name}") for side in ("missing", "spurious") for name in _FINDING
    ),
    "Estimated noise rates": (
        Measure("missing rate", 1, None),
        Measure("missing rate error", 1, "lowest"),
        Measure("spurious rate", 3, None),
        Measure("spurious rate error", 3, "lowest"),
    ),
}
MEASURES = tuple(measure for measures in PARTS.values() for measure in measures)


@dataclass(frozen=True)
class DetectionBoard:
    """Holds only the rows and the measures that have a value. `Row.detection` gives the values."""

    title: str
    measures: list[Measure]
    blocks: list[Block]


def detection_boards(board: Board) -> list[DetectionBoard]:
    """One for each part that some method of the board has."""
    parts = []
    for title, measures in PARTS.items():
        present = [measure for measure in measures if any(_has(row, [measure]) for row in board.rows)]
        blocks = [Block(block.title, [row for row in block.rows if _has(row, present)]) for block in board.blocks]
        if present:
            parts.append(DetectionBoard(title, present, [block for block in blocks if block.rows]))
    return parts


def _has(row: Row, measures: Sequence[Measure]) -> bool:
    return any(measure.name in record.detection for record in row.finished for measure in measures)
