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
    json = "json"
    latex = "latex"
    html = "html"


@command
def leaderboard(
    folders: Annotated[list[Path] | None, typer.Argument(help="Results folders. Default: results.")] = None,
    output: Annotated[Format, typer.Option("--format", help="How to print it.")] = Format.table,
    methods: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Only these methods, in order.")] = None,
    datasets: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Only these datasets, in order.")] = None,
    metrics: flags.Metrics = None,
    against: Annotated[
        str | None, typer.Option(metavar="METHOD", help="The method that the others are compared with. Default: bce.")
    ] = None,
) -> None:
    """Print the leaderboards of finished runs."""
    from noisybench.pipeline.scoring import canonical_name
    from noisybench.reports.boards import make_boards
    from noisybench.reports.reading import read_records

    shown = list(dict.fromkeys(map(canonical_name, items(metrics))))
    records = read_records(folders or [Path("results")], items(methods), items(datasets), shown, against)
    boards = make_boards(records, shown, against)
    if output == Format.table:
        print_boards(boards)
    else:  # as bytes, since a redirected document must be UTF-8 whatever the console's encoding
        typer.echo(_document(output, boards).encode(), nl=False)


def print_boards(boards: Sequence["Board"], full: bool = False) -> None:
    from rich.console import Console

    from noisybench.reports.terminal import render, render_all

    console = Console()
    for part in render_all(boards, console.width) if full else (render(board, console.width) for board in boards):
        console.print(part)


def _document(output: Format, boards: Sequence["Board"]) -> str:
    from noisybench.reports import as_json, latex, markdown, tables

    if output == Format.csv:
        return tables.as_csv(tables.board_rows(boards))
    if output == Format.html:
        from noisybench.reports import html

        return html.render(boards)
    return {Format.markdown: markdown.render, Format.json: as_json.render, Format.latex: latex.render}[output](boards)


def items(given: list[str] | None) -> list[str]:
    from noisybench.registry.specs import split_outside_brackets

    return [item for text in given or [] for item in split_outside_brackets(text) if item]
