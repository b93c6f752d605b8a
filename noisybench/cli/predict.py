"""`noisybench predict`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from noisybench.cli.console import CELL_FAILED, INTERRUPTED, command
from noisybench.reports.escaping import printable

logger = logging.getLogger(__name__)


@command
def predict(
    model: Annotated[Path, typer.Argument(help="A folder that `noisybench fit` wrote.")],
    file: Annotated[str, typer.Argument(help="The rows to predict, with any options. It needs no labels.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .csv, .tsv, .jsonl or .parquet file to write.")],
    threshold: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Predict labels above this probability. Default: the model's.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")] = "auto",
    threads: Annotated[int, typer.Option(metavar="N", help="Threads to predict with; changes the last digits.")] = 1,
) -> None:
    """Write the id, labels and scores of each row of a file."""
    from noisybench.contracts import DivergedError
    from noisybench.grid.worker import lasting_imports

    with lasting_imports():
        from noisybench.api.predicting import make_predictions

    try:
        made = make_predictions(model, file, out, threshold, device, threads)
    except DivergedError as error:
        logger.error("%s Are some inputs far larger than those that the model was trained on?", error)
        raise typer.Exit(CELL_FAILED) from None
    except KeyboardInterrupt:
        logger.info("Interrupted. Nothing was written.")
        raise typer.Exit(INTERRUPTED) from None
    rows = len(made.logits)
    print(printable(f"Wrote {rows:,} row{'s' * (rows > 1)} to {out}, with the threshold {made.threshold:.3g}."))
