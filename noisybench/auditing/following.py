"""Finds the row that a decision was made on, in data that may have been edited, reordered or extended since."""

from collections import defaultdict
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
        for index in (named, entry.row if not entry.id and entry.row < len(rows) else None):
            if index is not None and rows.digest(index) == entry.digest and (entry.id or self._fits(index, entry)):
                return index
        twins = self._by_digest.get(entry.digest, [])
        if fitting := [index for index in twins if self._fits(index, entry) or (len(twins) == 1 and not entry.id)]:
            return min(fitting, key=lambda index: abs(rows.positions[index] - entry.row))
        return named if named is not None and self._ids_are_stable and self._fits(named, entry) else None

    def _fits(self, index: int, entry: Entry) -> bool:
        """Whether the row has the entry's labels, as they were or as they were decided."""
        now, given = set(self._rows.label_names(index)), set(entry.given)
        return now in (given, set(entry.present) if entry.whole else given - set(entry.absent) | set(entry.present))

    @cached_property
    def _by_digest(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index in range(len(self._rows)):
            indices[self._rows.digest(index)].append(index)
        return indices

    @cached_property
    def _ids_are_stable(self) -> bool:
        """Ids that merely count the rows pass to other rows in a sort, and their old inputs turn up elsewhere."""
        named = ((entry, self._rows.index_by_id.get(entry.id)) for entry in self._entries)
        others = [entry for entry, index in named if index is not None and self._rows.digest(index) != entry.digest]
        return 2 * sum(entry.digest in self._by_digest for entry in others) < len(others)
