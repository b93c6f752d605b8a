"""The records of finished runs, chosen for a leaderboard. Nothing here trains, or imports torch."""

from collections.abc import Callable, Sequence
from pathlib import Path

from noisybench.contracts import InputError
from noisybench.grid.rescoring import completed
from noisybench.registry.catalogue import suggestion
from noisybench.registry.specs import parse
from noisybench.results.folder import ResultsFolder, current
from noisybench.results.records import Record


def read_records(
    paths: Sequence[Path],
    methods: Sequence[str] = (),
    datasets: Sequence[str] = (),
    metrics: Sequence[str] = (),
) -> list[Record]:
    """The current records of the folders, merged, with any metric that they lack worked out."""
    homes: dict[int, ResultsFolder] = {}
    records: list[Record] = []
    for folder in map(ResultsFolder, paths):
        found = folder.records()
        if not found:
            raise InputError(f"{folder.path} holds no results. Give the --out folder of `noisybench run`.")
        homes |= dict.fromkeys(map(id, found), folder)
        records += found
    records = _matching(current(records), methods, "method", lambda record: (record.cell.method, record.display_name))
    records = _matching(records, datasets, "dataset", lambda record: (record.cell.dataset,))
    return [_with_all(record, metrics, homes[id(record)]) for record in records]


def _matching(
    records: list[Record], wanted: Sequence[str], noun: str, labels: Callable[[Record], tuple[str, ...]]
) -> list[Record]:
    """A bare name matches it with any options."""

    def names(record: Record) -> set[str]:
        return {*labels(record), parse(labels(record)[0]).name}

    known = sorted({name for record in records for name in names(record)})
    chosen = {name if name in known else str(parse(name)) for name in wanted}
    if absent := chosen.difference(known):
        raise InputError(f"The results have no {noun} {min(absent)!r}. {suggestion(min(absent), known)}")
    return [record for record in records if not chosen or names(record) & chosen]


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
