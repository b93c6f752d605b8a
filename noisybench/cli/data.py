"""`noisybench data`."""

import json
import logging
from typing import Annotated

import typer

from noisybench.cli.console import command
from noisybench.cli.fetch import fetch

logger = logging.getLogger(__name__)

app = typer.Typer(help="Look at datasets, and download them.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
@command
def describe(
    dataset: Annotated[str, typer.Argument(help="A dataset's name, a file or a folder, with any options.")],
    as_json: Annotated[bool, typer.Option("--json", help="As JSON.")] = False,
) -> None:
    """Count a dataset's rows, labels and real noise, and show what may need tidying."""
    from noisybench.datasets import describing
    from noisybench.datasets.finding import find_source
    from noisybench.datasets.loading import read, with_test_split
    from noisybench.reports.dataset_summary import description_lines, wrapped

    source = find_source(dataset)
    loaded = with_test_split(source.label, read(source))
    for note in loaded.notes:
        logger.info("%s", "\n".join(wrapped(note, indent=2)))
    found = describing.describe(loaded)
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        print("\n".join(description_lines(source.label, found, loaded.user_file)))


app.command()(fetch)
