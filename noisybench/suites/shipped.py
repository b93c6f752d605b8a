"""A suite's shipped results, joined with a user's. Nothing here trains, or imports torch."""

import logging
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from noisybench.registry.catalogue import BACKBONES, METHODS, NOISE_MODELS
from noisybench.registry.fingerprint import digest, installed_version
from noisybench.reports.results_csv import read_cells, read_text
from noisybench.reports.selection import grouped
from noisybench.results.folder import current
from noisybench.results.records import OTHER_DEVICE, OUTSIDE, RESULTS_VERSION, STALE, Record
from noisybench.results.tracks import dataset_in_track
from noisybench.suites.definitions import SUITES, Suite
from noisybench.toolkit.wording import counted

logger = logging.getLogger(__name__)

_STALE_NOTE = "(stale): trained by an earlier version of its method, backbone or noise model, or of the trainer."

_ALWAYS_NEWEST = datetime.max.replace(tzinfo=UTC)
"""Results of the installed versions: a cell of other code is the outdated one, whenever it was trained."""


def shipped(suite: Suite) -> list[Record]:
    cells = read_cells(read_text(suite.results_file), str(suite.results_file))
    notes = tuple(read_text(suite.notes_file).splitlines()) if suite.notes_file.exists() else ()
    marked = (marked_if_stale(record.model_copy(update={"notes": notes})) for record, _ in cells)
    return [each if STALE in each.marks else each.model_copy(update={"written": _ALWAYS_NEWEST}) for each in marked]


def marked_if_stale(record: Record) -> Record:
    """A published cell, with a mark and a note if the installed noisybench might give it other numbers."""
    cell, sources = record.cell, record.sources
    installed = {
        "method": installed_version(METHODS, cell.method),
        "backbone": None if "own-network" in record.marks else installed_version(BACKBONES, cell.backbone),
        "noise_model": None if cell.rate == 0 else installed_version(NOISE_MODELS, cell.noise_model),
        "harness": str(RESULTS_VERSION),
    }
    if OUTSIDE in record.marks or all(version in (None, sources[role]) for role, version in installed.items()):
        return record
    return record.model_copy(update={"marks": (*record.marks, STALE), "notes": (*record.notes, _STALE_NOTE)})


def standing(suite: Suite, records: Iterable[Record]) -> list[Record]:
    """A method that was trained again takes the place of its shipped results where it is whole, and from a CPU."""
    entries = grouped(shipped(suite), _entry)
    for entry, own in grouped(of_suite(suite, records), _entry).items():
        if sum(record.status == "ok" and OTHER_DEVICE not in record.marks for record in own) >= len(
            entries.get(entry, ())
        ):
            entries[entry] = own
    return [record for entry in entries.values() for record in entry]


def ranked_with(suite: Suite, records: Sequence[Record]) -> list[Record]:
    """The standing on just the datasets and tracks of these records."""
    places = {dataset_in_track(record.cell) for record in records}
    return [record for record in standing(suite, records) if dataset_in_track(record.cell) in places]


def with_shipped(records: Sequence[Record]) -> list[Record]:
    """A folder's records, with those of a suite ranked among its shipped results. Any others are as they were."""
    by_suite = grouped(records, _suite_of)
    return [record for suite, own in by_suite.items() for record in (ranked_with(suite, own) if suite else own)]


def of_suite(suite: Suite, records: Iterable[Record]) -> list[Record]:
    """Those of this version and its very tasks, and of each search only the latest choice."""
    by_obstacle = grouped(current(records), lambda record: obstacle(suite, record))
    fitting = by_obstacle.pop(None, [])
    for reason, own in by_obstacle.items():
        other = str(own[0].cell.protocol.suite)
        hint = f" Name {other} as the source to rank those." if other != suite.label and other in SUITES else ""
        logger.warning("Left out of %s: %s %s.%s", suite.label, counted(len(own), "cell"), reason, hint)
    latest = {_entry(record): record.cell.method for record in sorted(fitting, key=lambda record: record.written)}
    return [record for record in fitting if latest[_entry(record)] == record.cell.method]


def obstacle(suite: Suite, record: Record) -> str | None:
    """Why the record cannot be ranked on the suite, to follow the word "cell"."""
    if (label := record.cell.protocol.suite) != suite.label:
        return f"of the suite {label}" if label else "that ran without --suite"
    drawn = dict(suite.checksums.get(suite.task_name(record.cell), {}))
    if drawn.pop("data", None) != record.data.hash or (record.status == "ok" and record.draw != digest(drawn)):
        return "with other data, splits or noisy labels than its tasks"
    return None


def _suite_of(record: Record) -> Suite | None:
    """None also for a suite whose results are being built for the first time."""
    suite = SUITES.get(str(record.cell.protocol.suite))
    return suite if suite and suite.results_file.exists() and not obstacle(suite, record) else None


def _entry(record: Record) -> tuple[str, ...]:
    """Equal for the cells that share one search."""
    return record.display_name, *dataset_in_track(record.cell)
