"""For the commands that keep nothing of unfinished work: audit, fit and predict."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from noisybench.cli.console import CELL_FAILED, INTERRUPTED

logger = logging.getLogger(__name__)


@contextmanager
def all_or_nothing(outcome: str, advice: str = "") -> Iterator[None]:
    """`outcome` says that nothing was written; `advice` is for scores that are not finite."""
    from noisybench.contracts import DivergedError

    try:
        yield
    except DivergedError as error:
        logger.error("%s", " ".join(filter(None, (str(error), advice, outcome))))
        raise typer.Exit(CELL_FAILED) from None
    except KeyboardInterrupt:
        logger.info("Interrupted. %s", outcome)
        raise typer.Exit(INTERRUPTED) from None
