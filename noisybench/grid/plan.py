"""Sets a grid's cells against a results folder: what is finished, skipped or still to train."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from noisybench.contracts import InputError
from noisybench.grid.executors.choice import encoding_device, job_devices
from noisybench.grid.expansion import expand_cells
from noisybench.grid.jobs import Job
from noisybench.grid.planned import PlannedCell, code_fingerprint
from noisybench.grid.resolved import Grid
from noisybench.pipeline.draws import stored_draw
from noisybench.pipeline.encoding import stored_encoding
from noisybench.pipeline.rescoring import completed, with_threshold
from noisybench.registry.plugin_files import loaded_files
from noisybench.results.folder import ResultsFolder, current
from noisybench.results.records import DEFAULT_METRICS, Record, Threshold, now


@dataclass
class Plan:
    grid: Grid
    folder: ResultsFolder
    cells: list[PlannedCell]
    pending: list[PlannedCell] = field(default_factory=list)
    updates: list[Record] = field(default_factory=list)
    """Records that need writing but no training: skipped, rescored, renamed or current again."""
    rescored: dict[str, str] = field(default_factory=dict)
    """For an update's key, the key under which the same training was scored with another threshold."""
    made: datetime = field(default_factory=now)
    """Just before the records were read: a newer one is the work of a job that was still running."""

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*DEFAULT_METRICS, *self.grid.metrics]))


def make_plan(grid: Grid) -> Plan:
    """Reads data and records; writes nothing to the results folder."""
    settings, rerun = grid.settings, grid.rerun
    plan = Plan(grid, ResultsFolder(settings.out.absolute()), expand_cells(grid, job_devices(settings)[0]))
    if absent := rerun - {name for planned in plan.cells for name in (planned.method.name, planned.cell.method)}:
        raise InputError(f"--rerun {min(absent)}: the grid has no such method. Add it to --methods.")
    if settings.shard:
        plan.cells = settings.shard.of(plan.cells, lambda planned: planned.cell.model_dump_json())

    records = {record.key: record for record in plan.folder.records()}
    newest = {record.key for record in current(records.values())}
    thresholds = {record.cell.protocol.threshold for record in records.values()}
    for planned in plan.cells:
        stored = records.get(planned.header.key)
        repeat = planned.method.name in rerun or planned.cell.method in rerun
        settled = _without_training(planned, None if repeat else stored, plan)
        if settled is None and not (repeat or settings.curves):
            settled = _from_another_threshold(planned, thresholds, records, plan)
        if settled is None:
            plan.pending.append(planned)
        elif settled != stored or settled.key not in newest:
            plan.updates.append(settled.model_copy(update={"written": now()}))
    return plan


def make_jobs(plan: Plan, trials: bool = False) -> list[Job]:
    """Draws and encodes what the pending cells need, each once, so that bad data stops the run here."""
    device = encoding_device(plan.grid.settings)
    draws = [stored_draw(planned.data, planned.draw_settings) for planned in plan.pending]
    return [
        Job(
            header=planned.header,
            code=code_fingerprint(planned.setup),
            kind=planned.data.profile.kind,
            label_names=planned.data.profile.label_names,
            encoded=stored_encoding(planned.data, planned.setup.backbone, device),
            draw=drawn,
            metrics=() if trials else plan.metrics,
            folder=plan.folder,
            planned=plan.made,
            light=planned.setup.backbone.encodes_to() == "vectors",
            trial=trials,
            curves=plan.grid.settings.curves and not trials,
            time_limit=plan.grid.settings.time_limit,
            plugins=tuple(file.path for file in loaded_files()),
        )
        for planned, drawn in zip(plan.pending, draws, strict=True)
    ]


def _without_training(planned: PlannedCell, stored: Record | None, plan: Plan) -> Record | None:
    if stored and stored.status == "ok":
        if plan.grid.settings.curves and not stored.has_curves(plan.metrics):
            return None
        return completed(stored.under(planned.header), plan.metrics, plan.folder)
    if reason := planned.skip_reason:
        return planned.header.concluded("skipped", reason=reason, written=stored.written if stored else now())
    return None


def _from_another_threshold(
    planned: PlannedCell, thresholds: set[Threshold], records: Mapping[str, Record], plan: Plan
) -> Record | None:
    """No training sees the threshold, so a key that differs only by it names the same training."""
    for rule in thresholds - {planned.cell.protocol.threshold}:
        twin = records.get(replace(planned, cell=planned.cell.with_threshold(rule)).header.key)
        if twin and twin.status == "ok" and (kept := plan.folder.scores(twin.key)):
            plan.rescored[planned.header.key] = twin.key
            return with_threshold(twin, planned.header, planned.method.component, plan.metrics, kept)
    return None
