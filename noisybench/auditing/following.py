"""Finds the row that a decision was made on, in data that may have been edited, reordered or extended since."""

from collections.abc import Sequence
from functools import cached_property

from noisybench.auditing.journal import Entry
from noisybench.auditing.rows import Rows


class Follower:
    def __init__(self, rows: Rows, entries: Sequence[Entry]) -> None:
        self._rows, self._entries = rows, entries

    def index(self, entry: Entry) -> int | None:
        """By id and input; else by the input alone; else by the id alone, where the input was edited."""
        rows, named = self._rows, self._rows.index_by_id.get(entry.id)
        placed = None if entry.id else rows.index_of.get((entry.part, entry.row))
        for index in (named, placed):
            if index is not None and rows.digest(index) == entry.digest and (entry.id or self._fits(index, entry)):
                return index
        twins = rows.indices_by_digest.get(entry.digest, [])
        fitting = [index for index in twins if self._fits(index, entry) or (len(twins) == 1 and not entry.id)]
        if entry.twin < len(fitting):
            return fitting[entry.twin]
        return named if named is not None and self._ids_are_stable and self._fits(named, entry) else None

    def _fits(self, index: int, entry: Entry) -> bool:
        """Whether the row has the entry's labels, as they were or as they were decided."""
        now, given = set(self._rows.label_names(index)), set(entry.given)
        return now in (given, set(entry.present) if entry.whole else given - set(entry.absent) | set(entry.present))

    @cached_property
    def _ids_are_stable(self) -> bool:
        """Ids that merely count the rows pass to other rows in a sort, and their old inputs turn up elsewhere."""
        named = ((entry, self._rows.index_by_id.get(entry.id)) for entry in self._entries)
        others = [entry for entry, index in named if index is not None and self._rows.digest(index) != entry.digest]
        return 2 * sum(entry.digest in self._rows.indices_by_digest for entry in others) < len(others)


def twin_number(rows: Rows, index: int) -> int:
    earlier = [other for other in rows.indices_by_digest[rows.digest(index)] if other < index]
    return int((rows.labels[earlier] == rows.labels[index]).all(axis=1).sum())
