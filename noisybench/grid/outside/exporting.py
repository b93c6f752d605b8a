"""Writes a grid's tasks into a new folder."""

import itertools
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.grid.executors.choice import job_devices
from noisybench.grid.expansion import expand_cells
from noisybench.grid.outside.layout import INDEX_FILE, TASK_FILE, ExportedTask, Index, checksums
from noisybench.grid.outside.tables import require_writable, write_tables
from noisybench.grid.planned import PlannedCell
from noisybench.grid.request import Layer, Request
from noisybench.grid.resolved import resolve
from noisybench.grid.suites.tasks import require_same_tasks
from noisybench.grid.tuned_rows import is_tuning_note
from noisybench.pipeline.draws import Draw, stored_draw
from noisybench.registry.fingerprint import file_digest
from noisybench.registry.specs import parse
from noisybench.reports.selection import grouped
from noisybench.results.records import REFERENCE_METHOD
from noisybench.results.written import require_empty
from noisybench.toolkit.files import write_text


def export(request: Request, out: Path) -> list[Path]:
    """Returns the tasks' folders. An export that fails leaves none of them."""
    written: list[Path] = []
    require_empty(out, "an export")  # even an earlier export stays: its scores would pass for the new tasks'
    # The cells of one method are the tasks, and the clean ceiling is the reference's alone.
    one_method = Layer({"methods": REFERENCE_METHOD, "references": False})
    grid = resolve(replace(request, layers=(*request.layers, one_method)))
    cells = expand_cells(grid, job_devices(grid.settings)[0])
    if request.suite:
        require_same_tasks(request.suite, cells)
    tasks = list(grouped(cells, lambda planned: planned.cell.model_copy(update={"backbone": ""})).values())
    for planned, *_ in tasks:
        require_writable(planned.data)
    try:
        out.mkdir(parents=True, exist_ok=True)
        listed = {}
        for name, alike in zip(_names([alike[0] for alike in tasks]), tasks, strict=True):
            (out / name).mkdir()
            written.append(out / name)
            listed[name] = _write_task(out / name, alike).checksum
        write_text(out / INDEX_FILE, Index(metrics=grid.metrics, tasks=listed).model_dump_json(indent=1))
    except BaseException as error:
        for folder in written:
            shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise InputError(f"Cannot write to {out}: {error.strerror or error}. Choose another --out.") from error
        if isinstance(error, UnicodeEncodeError):
            raise InputError(f"The text {error.object[:60]!a} holds half a character. Mend or remove it.") from error
        raise
    return written


def _names(tasks: Sequence[PlannedCell]) -> Iterator[str]:
    """Such as yeast-flip-0.4-seed-0. Tasks that differ only in options or in the trusted share are numbered."""
    taken = set()
    for cell in (planned.cell for planned in tasks):
        noise = [parse(cell.noise_model).name, *([] if cell.rate is None else [f"{cell.rate:g}"])]
        words = "-".join([Path(parse(cell.dataset).name).stem[:60], *noise, f"seed-{cell.seed}"])
        plain = re.sub(r"[^\w.]+", "-", words.lower()).lstrip(".-")
        name = next(each for n in itertools.count(1) if (each := plain + f"-{n}" * (n > 1)) not in taken)
        taken.add(name)
        yield name


def _write_task(folder: Path, alike: Sequence[PlannedCell]) -> ExportedTask:
    """`alike` differ only in their backbone."""
    planned, data = alike[0], alike[0].data
    draw = Draw.load(stored_draw(data, planned.draw_settings))
    rows = write_tables(folder, data.dataset, draw)
    task = ExportedTask(
        **planned.cell.model_dump(exclude={"method", "backbone"}),
        labels=data.profile.label_names,
        kind=data.profile.kind,
        rows=rows,
        noise=planned.noise,
        backbones=tuple(each.cell.backbone for each in alike),
        notes=tuple(itertools.filterfalse(is_tuning_note, planned.notes)),
        checksums=checksums(data, draw),
        files={f"{name}.parquet": file_digest(folder / f"{name}.parquet") for name in rows},
    )
    write_text(folder / TASK_FILE, task.model_dump_json(indent=1))
    return task
