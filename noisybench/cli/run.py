"""`noisybench run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from noisybench.cli import flags
from noisybench.cli.console import CELL_FAILED, command
from noisybench.cli.leaderboard import print_boards
from noisybench.reports.escaping import printable

if TYPE_CHECKING:
    from noisybench.grid.plan import Plan


@command
def run(
    methods: flags.Methods = None,
    noise: flags.Noise = None,
    datasets: flags.Datasets = None,
    noise_model: flags.NoiseModel = None,
    trusted: flags.Trusted = None,
    seeds: flags.Seeds = None,
    first_seed: flags.FirstSeed = None,
    backbone: flags.Backbone = None,
    epochs: flags.Epochs = None,
    select: flags.Select = None,
    threshold: flags.Threshold = None,
    validation: flags.Validation = None,
    metrics: flags.Metrics = None,
    out: flags.Out = None,
    workers: flags.Workers = None,
    threads: flags.Threads = None,
    device: flags.Device = None,
    executor: flags.Executor = None,
    shard: flags.Shard = None,
    preset: flags.Preset = None,
    config: flags.Config = None,
    rerun: Annotated[
        list[str] | None, typer.Option(metavar="METHOD", help="Train this method's finished cells again.")
    ] = None,
    curves: Annotated[
        bool | None, typer.Option("--curves", help="Record the test metrics after each epoch, for the report.")
    ] = None,
    no_references: flags.NoReferences = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the cells, and train nothing.")] = False,
    debug: flags.Debug = False,
) -> None:
    """Train methods across noise rates and print the leaderboards."""
    given = flags.as_settings(locals(), ("config", "dry_run"))

    from noisybench.grid.request import Request
    from noisybench.grid.worker import lasting_imports

    request = Request.of(given, config)

    with lasting_imports():
        from noisybench.api.running import execute
        from noisybench.grid.plan import make_plan
        from noisybench.reports.boards import make_boards

    plan = make_plan(request)
    if dry_run:
        _print_cells(plan)
        return
    keys = {planned.header.key for planned in plan.cells}
    records = [record for record in execute(plan, request.settings) if record.key in keys]
    print_boards(make_boards(records, plan.shown_metrics))
    if any(record.status == "failed" for record in records):
        raise typer.Exit(CELL_FAILED)


def _print_cells(plan: "Plan") -> None:
    from noisybench.grid.jobs import cell_title

    pending = {planned.cell for planned in plan.pending}
    for planned in plan.cells:
        state = f"skipped, as {planned.skip_reason}" if planned.skip_reason else "finished"
        place = f"{cell_title(planned.header)}, {planned.cell.backbone}, trusted {planned.cell.trusted:g}"
        print(printable(f"{place}: {'to train' if planned.cell in pending else state}"))
    print(f"{len(plan.cells)} cells, {len(pending)} to train.")
