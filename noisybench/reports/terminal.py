"""Boards for a terminal, readable at 80 columns."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from noisybench.reports.boards import Block, Board, Row
from noisybench.reports.captions import footnotes, legend, protocol_line
from noisybench.reports.escaping import printable

_NARROWEST_NAME = 22
_NUMBER_WIDTH = 6


def render(board: Board, width: int) -> RenderableType:
    return Group(
        Text(printable(board.title), style="bold"),
        Text(protocol_line(board), style="dim"),
        *(_table(board, metrics) for metrics in _fitting(board.metrics, width)),
        Text(legend(board, "*"), style="dim"),
        *(Text(printable(note)) for note in footnotes(board)),
        Text(),
    )


def _fitting(metrics: Sequence[str], width: int) -> Iterator[list[str]]:
    """As many metrics to a table as leave room for the names."""
    columns: list[str] = []
    for metric in metrics:
        if columns and sum(max(len(name), _NUMBER_WIDTH) + 1 for name in [*columns, metric]) > width - _NARROWEST_NAME:
            yield columns
            columns = []
        columns.append(metric)
    yield columns


def _table(board: Board, metrics: Sequence[str]) -> Table:
    table = Table(box=box.HORIZONTALS, show_edge=False, padding=0)
    table.add_column("method", overflow="fold", min_width=16)
    for metric in metrics:
        table.add_column(Text(printable(metric)), justify="right", no_wrap=True, min_width=_NUMBER_WIDTH)
    for block in board.blocks:
        table.add_row(Text(block.title, style="bold"))
        for row in block.rows:
            table.add_row(Text(f" {printable(board.row_label(row))}"), *_numbers(block, row, metrics))
        table.add_section()
    return table


def _numbers(block: Block, row: Row, metrics: Sequence[str]) -> Iterator[Text]:
    if not row.finished:
        yield Text(row.status, style="red" if row.status == "failed" else "dim")
        return
    for metric in metrics:
        found = row.estimate(metric)
        if found is None:
            yield Text("-", style="dim")
            continue
        best = row.method in block.best(metric)
        text = Text.assemble((f"{'*' * best}{found.mean:.1f}", "bold" if best else ""))
        if found.half_width is not None:
            text.append(f"\n±{found.half_width:.1f}", style="dim")
        yield text
