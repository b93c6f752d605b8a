"""`noisybench list`."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

from noisybench.cli.console import command
from noisybench.reports.escaping import printable


class Kind(StrEnum):
    methods = "methods"
    datasets = "datasets"
    backbones = "backbones"
    noise = "noise"
    metrics = "metrics"


@command
def list_parts(
    kind: Annotated[Kind | None, typer.Argument(help="What to list. Default: everything.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="As JSON, with each one's options.")] = False,
) -> None:
    """List the installed methods, datasets, backbones, noise models and metrics."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from noisybench.registry import catalogue
    from noisybench.registry.details import details

    catalogues: dict[Kind, catalogue.Catalogue[Any]] = {
        Kind.methods: catalogue.METHODS,
        Kind.datasets: catalogue.DATASETS,
        Kind.backbones: catalogue.BACKBONES,
        Kind.noise: catalogue.NOISE_MODELS,
        Kind.metrics: catalogue.METRICS,
    }
    if as_json:
        listed = details(catalogues[kind]) if kind else {name: details(parts) for name, parts in catalogues.items()}
        print(json.dumps(listed, indent=2, ensure_ascii=False))
        return
    for name in [kind] if kind else Kind:
        table = Table(box=None, pad_edge=False)
        table.add_column(name.capitalize(), style="bold", no_wrap=True)
        table.add_column()
        for entry in catalogues[name].entries():
            table.add_row(Text(printable(entry.name)), Text(printable(entry.summary)))
        Console().print(table, "")
