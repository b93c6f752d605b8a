"""Runs each board's grid files, and writes its results.csv and board.md. `make leaderboards` calls it."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from leaderboards.board import ROOT, board_folders, board_page, results_csv
from leaderboards.staleness import is_stale, listed
from noisybench.cli import flags
from noisybench.cli.console import CELL_FAILED, command
from noisybench.contracts import InputError
from noisybench.grid.board_folder import BoardFolder
from noisybench.grid.request import Request
from noisybench.registry.catalogue import suggestion
from noisybench.reports.results_csv import read_text
from noisybench.results.records import DEFAULT_METRICS, Record
from noisybench.toolkit.files import write_text

logger = logging.getLogger("noisybench.leaderboards")

_MACHINE_PATH = re.compile(r"""(?<![^\s,="'(\[])(?:~?/|[A-Za-z]:[/\\]+)[\w.-]+[^\s,"'\])]*""")


@command
def build(
    names: Annotated[list[str] | None, typer.Argument(help="Boards, by folder. Default: all.")] = None,
    results: Annotated[Path, typer.Option(help="The results folder that all boards share.")] = Path(
        "results/leaderboards"
    ),
    root: Annotated[Path, typer.Option(help="The folder of boards.", exists=True, file_okay=False)] = ROOT,
    redraw: Annotated[bool, typer.Option("--redraw", help="Only write board.md again, from results.csv.")] = False,
    list_stale: Annotated[bool, typer.Option("--stale", help="Only name the boards that are stale.")] = False,
    workers: flags.Workers = None,
    debug: flags.Debug = False,
) -> None:
    """Train what the boards still lack, and write their files."""
    folders = _chosen(root, [name for text in names or [] for name in text.split(",") if name])
    for folder in folders:
        _ = folder.metrics  # a slip in the last grid file is found before the first one trains
    if list_stale:
        print(
            *(f"{folder.path.name}\n" for folder in folders if is_stale(folder, _kept_results(folder))), sep="", end=""
        )
        return
    failed = False
    for folder in folders:
        given = {"out": results, "workers": workers, "debug": debug or None}
        table = _kept_results(folder) if redraw else _trained_results(folder, given)
        if table is None:
            logger.error("%s has failed cells, so its files are left as they were.", folder.path.name)
            failed = True
        else:
            stale = is_stale(folder, table)
            _write(folder, {"results.csv": table, "board.md": board_page(folder, table, stale)})
            if (readme := root / "README.md").exists():
                write_text(readme, listed(read_text(readme), folder.path.name, stale))
    if failed:
        raise typer.Exit(CELL_FAILED)


def _chosen(root: Path, names: list[str]) -> list[BoardFolder]:
    folders = {folder.path.name: folder for folder in board_folders(root)}
    if not folders:
        raise InputError(f"{root} has no board. A board is a folder with a grid.toml in it.")
    if absent := set(names).difference(folders):
        raise InputError(f"There is no board {min(absent)!r}. {suggestion(min(absent), folders)}")
    return [folders[name] for name in names or folders]


def _kept_results(folder: BoardFolder) -> str:
    if not (folder.path / "results.csv").exists():
        raise InputError(f"{folder.path.name} has no results.csv yet. Build it first.")
    return read_text(folder.path / "results.csv")


def _trained_results(folder: BoardFolder, given: Mapping[str, object]) -> str | None:
    """Of just the cells that the folder's grid files ask for. None if one of them failed."""
    from noisybench.grid.running import run_grid

    # A default metric may be left empty, where one that is asked for by name must fit every dataset.
    metrics = None if tuple(folder.metrics) == DEFAULT_METRICS else folder.metrics
    records: dict[str, Record] = {}
    grids: dict[str, list[str]] = defaultdict(list)
    for path in folder.grid_files:
        logger.info("%s/%s", folder.path.name, path.name)
        ran = run_grid(Request.of({**given, "metrics": metrics}, path))
        for record in ran.records:
            records.setdefault(record.key, _only(record, ran.plan.metrics))
            grids[record.key].append(path.name)
    if any(record.status == "failed" for record in records.values()):
        return None
    return results_csv(list(records.values()), grids)


def _only(record: Record, metrics: tuple[str, ...]) -> Record:
    """Without the metrics that another board added to a cell which they share."""
    return record.model_copy(
        update={"metrics": {name: record.metrics[name] for name in record.metrics.keys() & metrics}}
    )


def _write(folder: BoardFolder, files: dict[str, str]) -> None:
    for name, text in files.items():
        if found := machine_path(text):
            raise InputError(
                f"{folder.path.name}/{name} would hold the path {found}. "
                "Name the dataset alone in the grid file, and point NOISYBENCH_DATA at its parent folder."
            )
    for name, text in files.items():
        write_text(folder.path / name, text)
        print(folder.path / name)


def machine_path(text: str) -> str | None:
    found = _MACHINE_PATH.search(text)
    return found[0] if found else None


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command()(build)
    app()
