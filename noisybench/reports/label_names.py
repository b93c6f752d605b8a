"""The names of a record's labels. A record has only their numbers, so they come from its dataset."""

from functools import cache

from noisybench.contracts import InputError
from noisybench.datasets.finding import find_source
from noisybench.datasets.remembering import open_without_fetching
from noisybench.registry.specs import parse
from noisybench.results.records import Record

UNNAMED = "Labels are numbered from 0, since the dataset with their names is not here, or has changed."


def label_names(record: Record) -> tuple[str, ...] | None:
    """None unless the very data is on this machine. Nothing is downloaded."""
    try:
        return _names(record.cell.dataset, record.data.hash)
    except (InputError, LookupError):
        return None


@cache
def _names(dataset: str, data_hash: str) -> tuple[str, ...]:
    """Raises where it finds none, so that only a success is remembered."""
    data = open_without_fetching(find_source(parse(dataset)))
    if data is None or data.profile.summary.hash != data_hash:
        raise LookupError(dataset)
    return data.profile.label_names
