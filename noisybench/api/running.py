"""`run`: train a grid into a results folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisybench.grid.request import Request
from noisybench.grid.running import run_grid
from noisybench.registry.plugin_files import files_unloaded_after
from noisybench.reports.tables import cell_rows
from noisybench.results.records import Record

if TYPE_CHECKING:
    import pandas as pd


def run(
    methods: Iterable[str] | str | None = None,
    noise: Iterable[float] | float | str | None = None,
    *,
    config: Path | str | None = None,
    **settings: Any,
) -> "pd.DataFrame":
    """Train what the grid still lacks, and return the folder's results.csv table.

    `settings` are the flags of `noisybench run`, with underscores; `references=False` is
    `--no-references`. Bad settings or data raise `InputError` before any training. A failed cell
    raises nothing: its `status` is "failed".
    """
    request = Request.of({"methods": methods, "noise": noise, **settings}, Path(config) if config else None)
    with files_unloaded_after():
        return results_table(run_grid(request).folder_records)


def results_table(records: Sequence[Record]) -> "pd.DataFrame":
    import pandas as pd

    rows = cell_rows(records)
    return pd.DataFrame(
        [{name: float("nan") if value is None else value for name, value in row.items()} for row in rows]
    )
