"""The records of finished runs, chosen for a leaderboard. Nothing here trains, or imports torch."""

from collections.abc import Callable, Sequence
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.pipeline.rescoring import completed
from noisybench.registry.catalogue import suggestion
from noisybench.registry.specs import parse
from noisybench.reports.boards import Selection, method_names, spelled_method
from noisybench.results.folder import ResultsFolder, current
from noisybench.results.records import REFERENCE_METHOD, Record


def read_records(
    paths: Sequence[Path],
    methods: Sequence[str] = (),
    datasets: Sequence[str] = (),
    metrics: Sequence[str] = (),
    against: str | None = None,
) -> Selection:
    """The current records of the folders, merged, with any metric that they lack worked out.

    Boards made of them keep the filters' order, and compare with `against` even if `methods` leaves it out.
    """
    homes: dict[int, ResultsFolder] = {}
    records: list[Record] = []
    for folder in map(ResultsFolder, paths):
        found = folder.records()
        if not found:
            raise InputError(f"{folder.path} holds no results. Give the --out folder of `noisybench run`.")
        homes |= dict.fromkeys(map(id, found), folder)
        records += found
    records = current(records)
    method_places = _places(records, methods, "method", method_names)
    dataset_places = _places(records, datasets, "dataset", _dataset_names)
    records = [record for record in records if not datasets or record.cell.dataset in dataset_places]
    shown = [record for record in records if not methods or record.cell.method in method_places]
    if not shown:
        raise InputError(f"The results have none of {', '.join(methods)} on {', '.join(datasets)}. Widen a filter.")
    reference = spelled_method(against, records) if against else REFERENCE_METHOD
    left_out = (record for record in records if methods and record.cell.method not in method_places)
    hidden = [record for record in left_out if reference in method_names(record)]
    shown, hidden = ([_with_all(record, metrics, homes[id(record)]) for record in part] for part in (shown, hidden))
    return Selection(shown, method_places, dataset_places, hidden)


def _dataset_names(record: Record) -> tuple[str, ...]:
    return record.cell.dataset, parse(record.cell.dataset).name


def _places(
    records: list[Record], wanted: Sequence[str], noun: str, names: Callable[[Record], tuple[str, ...]]
) -> dict[str, int]:
    """The position in `wanted` of each label that it names. A bare name matches it with any options."""
    if not wanted:
        return {}
    spellings = set(map(names, records))
    known = sorted({name for own in spellings for name in own})
    chosen = [name if name in known else str(parse(name)) for name in wanted]
    if absent := set(chosen).difference(known):
        raise InputError(f"The results have no {noun} {min(absent)!r}. {suggestion(min(absent), known)}")
    # The most exact name comes last, and so decides.
    return {own[0]: chosen.index(name) for own in sorted(spellings) for name in reversed(own) if name in chosen}


def _with_all(record: Record, metrics: Sequence[str], folder: ResultsFolder) -> Record:
    lacking = [name for name in metrics if name not in record.metrics]
    if record.status != "ok" or not lacking:
        return record
    if whole := completed(record, lacking, folder):
        return whole
    raise InputError(
        f"{record.cell.dataset} has no kept scores to work out {lacking[0]} from. "
        f"Run its grid again with --metrics {lacking[0]}."
    )
