"""Boards as Markdown."""

from collections.abc import Iterable, Iterator

from noisybench.reports.boards import Block, Board, Row
from noisybench.reports.captions import footnotes, legend, protocol_line
from noisybench.reports.escaping import markdown


def render(boards: Iterable[Board]) -> str:
    return "\n".join(line for board in boards for line in _lines(board))


def _lines(board: Board) -> Iterator[str]:
    yield f"## {markdown(board.title)}\n\n{protocol_line(board)}.\n"
    yield _table_row(["labels", "method", *map(markdown, board.metrics)])
    yield _table_row(["---", "---", *["---:"] * len(board.metrics)])
    for block in board.blocks:
        for row in block.rows:
            numbers = [_number(block, row, metric) for metric in board.metrics]
            yield _table_row([block.title, markdown(board.row_label(row)), *numbers])
    yield f"\n{legend(board, '**bold**:')}\n"
    if notes := footnotes(board):
        yield "".join(f"- {markdown(note)}\n" for note in notes)


def _table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _number(block: Block, row: Row, metric: str) -> str:
    if not row.finished:
        return row.status
    found = row.estimate(metric)
    if found is None:
        return "-"
    mean = f"**{found.mean:.1f}**" if row.method in block.best(metric) else f"{found.mean:.1f}"
    return mean if found.half_width is None else f"{mean} ± {found.half_width:.1f}"
