"""`noisybench leaderboard`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from noisybench.cli import flags
from noisybench.cli.console import command

if TYPE_CHECKING:
    from noisybench.reports.boards import Board


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"


@command
def leaderboard(
    folders: Annotated[list[Path] | None, typer.Argument(help="Results folders. Default: results.")] = None,
    output: Annotated[Format, typer.Option("--format", help="How to print it.")] = Format.table,
    methods: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Only these methods.")] = None,
    datasets: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Only these datasets.")] = None,
    metrics: flags.Metrics = None,
) -> None:
    """Print the leaderboards of finished runs."""
    from noisybench.api.reading import read_records
    from noisybench.pipeline.scoring import canonical_name
    from noisybench.reports import markdown, tables
    from noisybench.reports.boards import make_boards

    shown = [canonical_name(name) for name in _items(metrics)]
    records = read_records(folders or [Path("results")], _items(methods), _items(datasets), shown)
    boards = make_boards(records, shown)
    if output == Format.table:
        print_boards(boards)
    else:
        print(
            markdown.render(boards) if output == Format.markdown else tables.as_csv(tables.board_rows(boards)),
            end="",
        )


def print_boards(boards: Sequence["Board"]) -> None:
    from rich.console import Console

    from noisybench.reports.terminal import render

    console = Console()
    for board in boards:
        console.print(render(board, console.width))


def _items(given: list[str] | None) -> list[str]:
    from noisybench.registry.specs import split_outside_brackets

    return [item for text in given or [] for item in split_outside_brackets(text) if item]
