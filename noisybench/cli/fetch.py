"""`noisybench data fetch`."""

import logging
from typing import Annotated

import typer

from noisybench.cli.console import command
from noisybench.reports.escaping import printable

logger = logging.getLogger(__name__)


@command
def fetch(name: Annotated[str, typer.Argument(help="A named dataset, with any options.")]) -> None:
    """Download a dataset, check it, and print its folder."""
    from noisybench.registry.catalogue import DATASETS
    from noisybench.toolkit.downloads import PublishedSource

    named = DATASETS.build(name)
    if not isinstance(source := named.component, PublishedSource):
        logger.info("%s has nothing to download.", named.label)
        return
    if folder := source.absence() is None and source.find():
        logger.info("%s is already here, so nothing is downloaded. To fetch it again, move this folder:", named.label)
    print(printable(str(folder or source.fetch())))
