"""`noisybench data`."""

import json
import logging
from typing import Annotated

import typer

from noisybench.cli.console import command
from noisybench.reports.escaping import printable

logger = logging.getLogger(__name__)

app = typer.Typer(help="Look at datasets.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
@command
def describe(
    dataset: Annotated[str, typer.Argument(help="A dataset, with any options.")],
    as_json: Annotated[bool, typer.Option("--json", help="As JSON.")] = False,
) -> None:
    """Count a dataset's rows and labels."""
    from noisybench.pipeline import describing
    from noisybench.pipeline.loading import with_test_split
    from noisybench.pipeline.sources import find_source, read

    source = find_source(dataset)
    loaded = with_test_split(source.label, read(source))
    for note in loaded.notes:
        logger.info("%s: %s", source.label, note)
    found = describing.describe(source.label, loaded)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    rows = ", ".join(f"{count:,} {name}" for name, count in found["rows"].items())
    print(printable(f"{source.label}: {found['kind']}; rows: {rows}"))
    print(f"{len(found['labels']):,} labels, {found['labels_per_row']:g} per row")
    for label, count in sorted(found["labels"].items(), key=lambda item: -item[1]):
        print(printable(f"{count:>9,}  {label}"))
