"""Tables for a paper: a row for each method, and the rates or the datasets side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from noisybench.reports import captions
from noisybench.reports.boards import Block, Board, Row, row_order, signs
from noisybench.reports.overall import by_protocol
from noisybench.reports.selection import grouped
from noisybench.reports.sheets import ABSENT, Line, Section, Sheet, count_legend, score_figure

Blocks: TypeAlias = Mapping[str, tuple[Board, Block]]
"""By the heading of their columns."""


def across_rates(boards: Sequence[Board], best: str) -> list[Sheet]:
    """One for each board. `best` is how the format marks the best mean."""
    return [
        _sheet(board.title, [board], {"": {block.title: (board, block) for block in board.blocks}}, best)
        for board in boards
    ]


def across_datasets(boards: Sequence[Board], best: str) -> list[Sheet]:
    """One for each protocol, noise model and trusted share, with a section for each rate."""
    return [
        _sheet(_title(alike[0]), alike, _by_rate(alike), best)
        for same_rules in by_protocol(boards)
        for alike in grouped(same_rules, _title).values()
    ]


def _title(board: Board) -> str:
    return f"{board.noise_title}, {100 * board.records[0].cell.trusted:g}% trusted"


def _by_rate(boards: Sequence[Board]) -> dict[str, Blocks]:
    placed = [
        (heading, board, block)
        for heading, board in zip(_headings(boards), boards, strict=True)
        for block in board.blocks
    ]
    placed.sort(key=lambda each: (each[2].is_ceiling, each[2].rate or 0))
    # A rate that is measured differs from one dataset to the next.
    sections = grouped(placed, lambda each: "noise as measured" if each[2].rate is None else each[2].title)
    return {title: {heading: (board, block) for heading, board, block in own} for title, own in sections.items()}


def _headings(boards: Sequence[Board]) -> list[str]:
    """The datasets, with as much more as it takes to tell their boards apart."""
    facts = [
        (cell.dataset, cell.backbone, captions.data_version(board), f"{cell.protocol.threads} threads")
        for board in boards
        for cell in [board.records[0].cell]
    ]
    depth = next(depth for depth in range(1, 5) if len({own[:depth] for own in facts}) == len(facts))
    return [", ".join(own[:depth]) for own in facts]


def _sheet(title: str, boards: Sequence[Board], sections: Mapping[str, Blocks], best: str) -> Sheet:
    present = {heading: board for blocks in sections.values() for heading, (board, _) in blocks.items()}
    headings = [heading for board in boards for heading, owner in present.items() if owner is board]
    metrics = list(dict.fromkeys(metric for board in boards for metric in board.metrics))
    shown = [Section(name, list(_lines(blocks, headings, metrics))) for name, blocks in sections.items()]
    legend = [sentence for board in boards for sentence in captions.score_legend(board, best)]
    return Sheet(
        title,
        metrics * len(headings),
        shown,
        [*dict.fromkeys(legend), *count_legend(shown)],
        notes=captions.about(boards),
        groups=[heading for heading in headings for _ in metrics],
    )


def _lines(blocks: Blocks, headings: Sequence[str], metrics: Sequence[str]) -> Iterator[Line]:
    """Methods are joined by display name, since a tuned one has other options in each block."""
    placed = [(heading, board, row) for heading, (board, block) in blocks.items() for row in block.rows]
    placed.sort(key=lambda each: row_order(each[2], each[1].order))
    for (name, age), own in grouped(placed, lambda each: (each[1].row_name(each[2]), each[2].age)).items():
        rows: dict[str, Row] = {heading: row for heading, _, row in own}
        figures = [
            score_figure(*blocks[heading], rows[heading], metric) if heading in rows else ABSENT
            for heading in headings
            for metric in metrics
        ]
        yield Line(f"{name} {signs(rows.values())}".rstrip() + age, figures, name=name + age)
