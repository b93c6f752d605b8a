"""Scores the arrays that came back in an export, as the cells of one method."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from noisybench.contracts import InputError, NoiseModel
from noisybench.datasets.finding import find_source
from noisybench.datasets.loading import Loaded
from noisybench.datasets.remembering import open_dataset
from noisybench.grid.outside.layout import ExportedTask, checksums, read_tasks
from noisybench.grid.outside.score_files import Scale, ScoreFiles
from noisybench.grid.suites.definitions import suite_named
from noisybench.grid.suites.standing import ranked_with, with_shipped
from noisybench.pipeline.draws import Draw, DrawSettings, stored_draw
from noisybench.pipeline.rescoring import tested
from noisybench.pipeline.scoring import canonical_name, choose_cutoff, selection_score
from noisybench.registry.catalogue import METHODS, NOISE_MODELS
from noisybench.registry.fingerprint import digest, file_digest, source_digest
from noisybench.registry.plugin_files import PART_NAME
from noisybench.reports.boards import method_names
from noisybench.reports.derived import refresh, require_replaceable
from noisybench.reports.selection import table_of
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import DEFAULT_METRICS, OUTSIDE, REFERENCE_METHOD, Cell, Header, Record
from noisybench.results.version import RESULTS_VERSION

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RebuiltTask:
    """An exported task whose draw came out the same here."""

    folder: Path
    task: ExportedTask
    data: Loaded
    noise_model: NoiseModel
    draw: Path


@dataclass(frozen=True)
class Imported:
    records: list[Record]
    folder_records: list[Record]
    """All current records of the results folder."""
    metrics: tuple[str, ...]

    @property
    def with_rivals(self) -> list[Record]:
        """The records of the boards that it joins."""
        tables = set(map(table_of, self.records))
        beside = [record for record in self.folder_records if table_of(record) in tables]
        suite = self.records[0].cell.protocol.suite
        return ranked_with(suite_named(suite), beside) if suite else beside


def import_export(export: Path, name: str, folder: ResultsFolder, scale: Scale | None) -> Imported:
    """Everything is checked before anything is written."""
    _require_free(name, folder)
    index, tasks = read_tasks(export)
    for suite in filter(None, {task.protocol.suite for task in tasks.values()}):
        suite_named(suite)  # an export of another version is refused
    metrics = tuple(map(canonical_name, index.metrics))
    scores = ScoreFiles.checked(tasks, scale)
    rebuilt = list(_rebuilt(tasks))
    require_replaceable(folder, [])
    logger.info("The splits and noisy labels are those exported. The scores are read as %s.", scores.scale)

    folder.create()
    measured = list(dict.fromkeys([*DEFAULT_METRICS, *metrics]))
    with folder.lock("import"):
        records = [record for each in rebuilt for record in _scored(each, name, scores, measured, folder)]
        keys = {record.key for record in records}
        # The earlier import goes first, so that not even an interruption leaves cells of both.
        for earlier in folder.records():
            if OUTSIDE in earlier.marks and earlier.cell.method == name and earlier.key not in keys:
                folder.remove(earlier.key)
        for record in records:
            folder.write(record)
    return Imported(records, refresh(folder, shown=with_shipped), metrics)


def _require_free(name: str, folder: ResultsFolder) -> None:
    if not PART_NAME.fullmatch(name):
        raise InputError(f"--name {name!r}: use letters, digits, hyphens and underscores, as in extra-trees.")
    if name.lower() in map(str.lower, [*METHODS.offers(), *METHODS.groups()]):
        raise InputError(f"--name {name} is that of a registered method, or of a group of them. Choose another.")
    if any(OUTSIDE not in record.marks and name in method_names(record) for record in folder.records()):
        raise InputError(f"--name {name} is that of a method which was trained into {folder.path}. Choose another.")


def _rebuilt(tasks: Mapping[Path, ExportedTask]) -> Iterator[RebuiltTask]:
    opened = cache(lambda dataset: open_dataset(find_source(dataset)))
    for folder, task in tasks.items():
        for name, checksum in task.files.items():
            # The tables need not come back, but scores of edited or reordered rows would be scored wrongly.
            if (folder / name).exists() and file_digest(folder / name) != checksum:
                raise InputError(f"{folder / name} has changed since the export. Export again, and work on a copy.")
        try:
            data, model = opened(task.dataset), NOISE_MODELS.build(task.noise_model).component
            draw = stored_draw(data, DrawSettings(model, task.rate, task.trusted, task.seed, task.protocol))
        except InputError as error:
            raise InputError(
                f"{folder} cannot be rebuilt. {error} Import from the export's working folder, with its --plugin files."
            ) from error
        for what, checksum in checksums(data, Draw.load(draw)).items():
            if checksum != task.checksums.get(what):
                raise InputError(
                    f"{folder}: the {what} of {task.dataset} here are not those exported. "
                    "Restore the data and the version of that time, or export and train again."
                )
        yield RebuiltTask(folder, task, data, model, draw)


def _scored(
    rebuilt: RebuiltTask, name: str, scores: ScoreFiles, metrics: Sequence[str], folder: ResultsFolder
) -> Iterator[Record]:
    """Keeps the scores in the folder, where they count for nothing until their record is there too."""
    task, draw = rebuilt.task, Draw.load(rebuilt.draw)
    validation, test = (scores.logits(rebuilt.folder, task, split) for split in ("validation", "test"))
    labels, reference = draw.validation_labels, METHODS.build(REFERENCE_METHOD).component
    cutoff = choose_cutoff(task.protocol.threshold, reference, labels, validation)
    score = selection_score(task.protocol.select, labels, validation) if labels.any() else None
    for cell in task.cells(name):
        started = _header(rebuilt, cell, scores, bool(draw.trusted.any())).concluded("ok", validation_score=score)
        record, kept = tested(started, draw, validation, test, cutoff, metrics)
        folder.write_scores(record.key, kept)
        yield record


def _header(rebuilt: RebuiltTask, cell: Cell, scores: ScoreFiles, had_trusted: bool) -> Header:
    task, model = rebuilt.task, rebuilt.noise_model
    return Header(
        key=digest([OUTSIDE, cell.model_dump(), task.checksums, scores.checksum, RESULTS_VERSION]),
        cell=cell,
        noise=task.noise,
        data=rebuilt.data.profile.summary,
        display_name=cell.method,
        marks=(*["trusted"] * had_trusted, "own-network", OUTSIDE),
        notes=task.notes,
        parameters={"noise_model": model.model_dump(mode="json")},
        # The scores stand for the method's code, so two imports in merged folders are never averaged.
        sources={
            "method": scores.checksum,
            "backbone": OUTSIDE,
            "noise_model": source_digest(type(model)),
            "harness": str(RESULTS_VERSION),
        },
    )
