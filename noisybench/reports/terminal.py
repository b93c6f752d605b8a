"""Boards for a terminal, readable at 80 columns."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from noisybench.reports.boards import Board
from noisybench.reports.captions import footnotes, protocol_line, ranking_scope
from noisybench.reports.escaping import printable
from noisybench.reports.rankings import make_rankings
from noisybench.reports.sheets import Figure, Line, Sheet, board_sheets, ranking_sheet

_NARROWEST_NAME = 16
_ROOM_FOR_NAME = 22
_NUMBER_WIDTH = 6


def render(board: Board, width: int) -> RenderableType:
    return Group(*_board(board, width, said=set()))


def render_all(boards: Sequence[Board], width: int) -> Iterator[RenderableType]:
    """With the mean ranks. Each legend comes once, under the first table that needs it."""
    said: set[str] = set()
    for board in boards:
        yield from _board(board, width, said)
    for ranking in make_rankings(boards):
        yield from _sheet(ranking_sheet(ranking), width, said)
        yield from (Text(printable(ranking_scope(ranking))), Text())


def _board(board: Board, width: int, said: set[str]) -> Iterator[RenderableType]:
    scores, *others = board_sheets(board, "*")
    yield Text(printable(board.title), style="bold")
    yield Text(printable(protocol_line(board)), style="dim")
    yield from _sheet(scores, width, said)
    yield from (Text(printable(note)) for note in footnotes(board))
    yield Text()
    for sheet in others:
        yield from _sheet(sheet, width, said)
        yield Text()


def _sheet(sheet: Sheet, width: int, said: set[str]) -> Iterator[RenderableType]:
    if sheet.title:
        yield Text(printable(sheet.title), style="bold")
    room = width - min(_ROOM_FOR_NAME, max(_NARROWEST_NAME, *(len(line.label) + 1 for line in sheet.lines)))
    for part in sheet.split(lambda part: sum(_widths(part, "\n")) <= room):
        # An interval goes beside its mean where the table then still fits, and otherwise under it.
        yield _table(part, " " if sum(_widths(part, " ")) <= room else "\n")
    if new := [sentence for sentence in sheet.legend if sentence not in said]:
        yield Text(" ".join(new), style="dim")
    said.update(new)


def _heading(column: str) -> str:
    return printable(column).replace(" ", "\n", 1)


def _widths(sheet: Sheet, between: str) -> list[int]:
    """Of each column, with the gap before it."""
    rows = [[_heading(column) for column in sheet.columns], *([t.plain for t in row] for row in _rows(sheet, between))]
    return [
        1 + max(_NUMBER_WIDTH, *(len(part) for text in column for part in text.split("\n")))
        for column in zip(*rows, strict=True)
    ]


def _table(sheet: Sheet, between: str) -> Table:
    table = Table(box=box.HORIZONTALS, show_edge=False, padding=0)
    table.add_column("method", overflow="fold", min_width=_NARROWEST_NAME)
    for column in sheet.columns:
        table.add_column(Text(_heading(column)), justify="right", no_wrap=True, min_width=_NUMBER_WIDTH)
    rows = _rows(sheet, between)
    for section in sheet.sections:
        if section.title:
            table.add_row(Text(section.title, style="bold"))
        for line in section.lines:
            table.add_row(Text(f" {printable(line.label)}"), *next(rows))
        table.add_section()
    return table


def _rows(sheet: Sheet, between: str) -> Iterator[list[Text]]:
    """Side by side, the intervals of a column are padded to one width, so that its means line up."""
    columns = zip(*(line.figures for line in sheet.lines), strict=True)
    pads = [max(len(_aside(figure)) for figure in column) if between == " " else 0 for column in columns]
    for line in sheet.lines:
        if line.status:
            yield _status(line)
        else:
            yield [_number(figure, between, pad) for figure, pad in zip(line.figures, pads, strict=True)]


def _status(line: Line) -> list[Text]:
    return [Text(line.status, style="red" if line.status == "failed" else "dim"), *(Text() for _ in line.figures[1:])]


def _aside(figure: Figure) -> str:
    return figure.aside.replace(" ", "")


def _number(figure: Figure, between: str, pad: int) -> Text:
    best = figure.place == 1
    style = "bold" if best else {"↑": "green", "↓": "red"}.get(figure.sign, "")
    text = Text.assemble((f"{'*' * best}{figure.sign}{figure.value}", style))
    if aside := _aside(figure).rjust(pad):
        text.append(between + aside, style="dim")
    return text
