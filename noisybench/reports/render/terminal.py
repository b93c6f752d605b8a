"""A leaderboard for a terminal, readable at 80 columns."""

import io
from collections.abc import Iterable, Iterator

import rich.table
from rich import box
from rich.console import Console, RenderableType
from rich.text import Text

from noisybench.reports import captions
from noisybench.reports.contents import Contents
from noisybench.reports.table import Entry, Line, Table
from noisybench.toolkit.escaping import printable

_NARROWEST_NAME = 16
_ROOM_FOR_NAME = 22
_LONGEST_NAME_IN_A_LINE = 28
_NUMBER_WIDTH = 5
_MORE = "Add --full for the intervals and tests at each rate."
_MORE_OF_A_SUITE = "Add --full for the scores and tests on each dataset."


def show(contents: Contents, full: bool = False, on: Console | None = None) -> None:
    """The overall tables, and then the arranged ones or a compact one for each board. `full` adds every table."""
    console = on or Console()
    page = _Page(contents, console.width)
    parts = [part for table in [*contents.overall, *contents.arranged] for part in (*page.table(table), Text())]
    if full:
        parts += page.whole()
    elif not contents.arranged:
        # A suite's many tables would push its ranking off the screen.
        only_ranking = contents.overall and all(board.protocol.suite for board in contents.boards)
        parts += page.troubles() if only_ranking else page.compact()
    for part in parts:
        console.print(part)


def render(contents: Contents, full: bool = False, width: int = 80) -> str:
    text = io.StringIO()
    show(contents, full, Console(file=text, width=width, force_terminal=False, force_jupyter=False))
    return text.getvalue()


class _Page:
    """Each sentence of a legend comes once, under the first table that needs it."""

    def __init__(self, contents: Contents, width: int) -> None:
        self._contents, self._width = contents, width
        self._said: set[str] = set()

    def whole(self) -> Iterator[RenderableType]:
        for tables in self._contents.per_board:
            board = tables.board
            yield from (_text(board.title, "bold"), _text(captions.protocol_line(board), "dim"))
            yield from (*self.table(tables.scores), *map(_text, captions.footnotes(board)), Text())
            for table in [*tables.differences, *tables.detection]:
                yield from (*self.table(table), Text())
        for table in self._contents.rankings:
            yield from (*self.table(table), Text())

    def compact(self) -> Iterator[RenderableType]:
        """What all boards have in common comes once, at the end."""
        boards, means = self._contents.boards, [tables.means for tables in self._contents.per_board]
        said = [[f"{captions.rules_line(board)}.", *captions.footnotes(board)] for board in boards]
        shared = captions.in_common(said)
        looks = [(board.title, captions.rules_line(board)) for board in boards]
        for board, table, own, look in zip(boards, means, said, looks, strict=True):
            title = f"{board.title}; {captions.data_version(board)}" if looks.count(look) > 1 else board.title
            yield _text(title, "bold")
            yield from self._parts(table, rates_beside=True)
            yield from (*(_text(note) for note in own if note not in shared), Text())
        yield from map(_text, shared)
        yield from self._legend([*(sentence for table in means for sentence in table.legend_with("*")), _MORE])

    def troubles(self) -> Iterator[RenderableType]:
        boards = self._contents.boards
        troubles = (note for board in boards for note in captions.troubles(board))
        yield from map(_text, dict.fromkeys([*troubles, *captions.in_common([*map(captions.given_notes, boards)])]))
        yield from self._legend([_MORE_OF_A_SUITE])

    def table(self, table: Table) -> Iterator[RenderableType]:
        if table.title:
            yield _text(table.title, "bold")
        yield from self._parts(table)
        if table.finding:
            yield _text(table.finding)
        yield from (_text(note, "dim") for note in table.notes)
        yield from self._legend(table.legend_with("*"))

    def _legend(self, sentences: Iterable[str]) -> Iterator[Text]:
        if new := [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._said]:
            self._said.update(new)
            yield _text(" ".join(new), "dim")

    def _parts(self, table: Table, rates_beside: bool = False) -> Iterator[RenderableType]:
        name = max(_NARROWEST_NAME, *(len(line.label) + 1 for line in table.lines))
        width = self._width
        if rates_beside:
            width -= 1 + max(len("noise"), *(len(section.title) for section in table.sections))
        for part in table.split(lambda part: sum(_widths(part, "\n")) + min(name, _ROOM_FOR_NAME) <= width):
            # An interval goes beside its mean where the table then still fits, and otherwise under it.
            fits = sum(_widths(part, " ")) + min(name, _LONGEST_NAME_IN_A_LINE) <= width
            yield _drawn(part, " " if fits else "\n", rates_beside)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def _headings(table: Table) -> list[str]:
    if not table.groups:
        return [printable(column).replace(" ", "\n", 1) for column in table.columns]
    # A group's words stand one above another, over each of its columns.
    return [
        "\n".join(map(printable, [*group.split(" ", 1), column]))
        for group, column in zip(table.groups, table.columns, strict=True)
    ]


def _widths(table: Table, between: str) -> list[int]:
    """Of each column, with the gap before it."""
    rows = [_headings(table), *([text.plain for text in row] for row in _rows(table, between))]
    return [
        1 + max(_NUMBER_WIDTH, *(len(part) for text in column for part in text.split("\n")))
        for column in zip(*rows, strict=True)
    ]


def _drawn(table: Table, between: str, rates_beside: bool) -> RenderableType:
    drawn = rich.table.Table(box=box.HORIZONTALS, show_edge=False, padding=0)
    if rates_beside:
        drawn.add_column("noise", no_wrap=True)
    drawn.add_column(f" {table.heading}", overflow="fold", min_width=_NARROWEST_NAME)
    for heading in _headings(table):
        drawn.add_column(Text(heading), justify="right", no_wrap=True, min_width=_NUMBER_WIDTH)
    rows = _rows(table, between)
    for section in table.sections:
        title = _text(section.title, "bold")
        if section.title and not rates_beside:
            drawn.add_row(title)
        for line in section.lines:
            rate = [title if line is section.lines[0] else Text()] if rates_beside else []
            drawn.add_row(*rate, _text(f" {line.label}", "bold" if line.own else ""), *next(rows))
        if not rates_beside:
            drawn.add_section()
    return drawn


def _rows(table: Table, between: str) -> Iterator[list[Text]]:
    """Side by side, the intervals of a column are padded to one width, so that its means line up."""
    columns = zip(*(line.entries for line in table.lines), strict=True)
    pads = [max(len(_aside(entry)) for entry in column) if between == " " else 0 for column in columns]
    for line in table.lines:
        if line.status:
            yield _status(line)
        else:
            yield [_number(entry, between, pad) for entry, pad in zip(line.entries, pads, strict=True)]


def _status(line: Line) -> list[Text]:
    return [Text(line.status, style="red" if line.status == "failed" else "dim"), *(Text() for _ in line.entries[1:])]


def _aside(entry: Entry) -> str:
    return entry.aside.replace(" ", "")


def _number(entry: Entry, between: str, pad: int) -> Text:
    best = entry.place == 1
    style = "bold" if best else {"↑": "green", "↓": "red"}.get(entry.sign, "")
    text = Text.assemble((f"{'*' if best else entry.sign}{entry.value}", style))
    if aside := _aside(entry).rjust(pad):
        text.append(between + aside, style="dim")
    return text
