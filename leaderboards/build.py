"""Runs each board's grid files, and writes its results.csv and board.md. `make leaderboards` calls it."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from leaderboards.board import ROOT, board_files, board_folders, built_boards, results_csv
from leaderboards.outside_rows import OUTSIDE_ROWS
from leaderboards.staleness import is_stale, listed, stale_methods, suite_methods
from noisybench.api.run import GridRun, execute, plan_grid
from noisybench.cli import flags
from noisybench.cli.console import CELL_FAILED, command
from noisybench.contracts import InputError
from noisybench.grid.request import Request
from noisybench.registry.catalogue import suggestion
from noisybench.reports.folder_files import require_replaceable
from noisybench.reports.results_csv import read_cells, read_text
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import DEFAULT_METRICS, Record
from noisybench.suites.definitions import Suite, read_request
from noisybench.suites.sources import BoardFolder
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
    list_stale: Annotated[
        bool, typer.Option("--stale", help="Only name the stale boards, and fail if any is.")
    ] = False,
    only_stale: Annotated[
        bool, typer.Option("--only-stale", help="Train only the methods that are new or stale.")
    ] = False,
    workers: flags.Workers = None,
    debug: flags.Debug = False,
) -> None:
    """Train what the boards still lack, and write their files."""
    folders = _chosen(root, [name for text in names or [] for name in text.split(",") if name])
    if (redraw or list_stale) and not names:
        folders = built_boards(root)
    for folder in folders:
        _ = folder.metrics  # a slip in the last grid file is found before the first one trains
    if list_stale:
        stale_boards = [folder.path.name for folder in folders if is_stale(folder, _kept_results(folder))]
        for name in stale_boards:
            print(f"{name} is stale. Train it again: make leaderboards ONLY={name}")
        raise typer.Exit(1 if stale_boards else 0)
    failed = False
    for folder in folders:
        given = {"out": results, "workers": workers, "debug": debug or None}
        table = _kept_results(folder) if redraw else _trained_results(folder, given, only_stale)
        if table is None:
            logger.error("%s has failed cells, so its files are left as they were.", folder.path.name)
            failed = True
        else:
            stale = is_stale(folder, table)
            _write(folder, board_files(folder, table, stale))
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
    if not folder.results_file.exists():
        raise InputError(f"{folder.path.name} has no results.csv yet. Build it first.")
    return read_text(folder.results_file)


def _trained_results(folder: BoardFolder, given: Mapping[str, Any], only_stale: bool) -> str | None:
    """Of just the cells that the folder's grid files ask for. None if one of them failed.

    Each method is searched and trained apart, so with `only_stale` the fresh ones are kept as they are.
    """
    kept = _fresh_cells(folder) if only_stale else []
    records = {record.key: record for record, _ in kept}
    grids = defaultdict(list, {record.key: files for record, files in kept})
    fresh = {record.display_name for record in records.values()}
    # A default metric may be left empty, where one that is asked for by name must fit every dataset.
    metrics = None if tuple(folder.metrics) == DEFAULT_METRICS else folder.metrics
    for path, request in zip(folder.grid_files, folder.requests.values(), strict=True):
        # A suite's plan comes after its search, which must leave the fresh methods out too.
        methods = [name for name in suite_methods(request) if name not in fresh] if fresh and folder.suite else None
        if methods == []:
            continue
        logger.info("%s/%s", folder.path.name, path.name)
        ran = _run(read_request({**given, "metrics": metrics, "methods": methods}, path), fresh)
        for record in ran.records:
            records.setdefault(record.key, record if folder.suite else _only(record, ran.plan.metrics))
            grids[record.key].append(path.name)
    for record in _outside_records(folder.suite, fresh, ResultsFolder(given["out"])) if folder.suite else ():
        records[record.key] = record
    if any(record.status == "failed" for record in records.values()):
        return None
    return results_csv(list(records.values()), grids)


def _run(request: Request, without: Collection[str]) -> GridRun:
    """`without` are display names."""
    plan = plan_grid(request)
    require_replaceable(plan.folder, plan.grid.inputs)
    plan.cells, plan.pending = (
        [planned for planned in cells if planned.display_name not in without] for cells in (plan.cells, plan.pending)
    )
    return GridRun(plan, execute(plan))


def _fresh_cells(folder: BoardFolder) -> list[tuple[Record, list[str]]]:
    """Each with the grid files that ask for it."""
    results = _kept_results(folder)
    stale = stale_methods(folder, results)
    cells = read_cells(results, str(folder.results_file))
    return [
        (record, [*filter(None, row["grids"].split("; "))]) for record, row in cells if record.display_name not in stale
    ]


def _outside_records(suite: Suite, fresh: Collection[str], results: ResultsFolder) -> Iterator[Record]:
    for row in OUTSIDE_ROWS.get(suite.label, ()):
        for dataset in row.requests(suite) if row.name not in fresh else ():
            yield from row.records(suite, dataset, results)


def _only(record: Record, metrics: tuple[str, ...]) -> Record:
    """Without the metrics that another board added to a cell which they share."""
    return record.model_copy(
        update={"metrics": {name: record.metrics[name] for name in record.metrics.keys() & metrics}}
    )


def _write(folder: BoardFolder, files: dict[Path, str]) -> None:
    for path, text in files.items():
        if found := machine_path(text):
            raise InputError(
                f"{folder.path.name}/{path.name} would hold the path {found}. "
                "Name the dataset alone in the grid file, and point NOISYBENCH_DATA at its parent folder."
            )
    for path, text in files.items():
        write_text(path, text)
        print(path)


def machine_path(text: str) -> str | None:
    found = _MACHINE_PATH.search(text)
    return found[0] if found else None


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command()(build)
    app()
