"""The suspects that are still to be decided, as the audit's files list them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from noisybench.auditing.ranking import Ranking
from noisybench.auditing.rows import Rows
from noisybench.contracts import Array, Labels
from noisybench.evaluation.detection import FLAG_ABOVE

_DECIMALS = 4


class Issue(NamedTuple):
    merged: int
    """The row's index among the merged rows."""
    label: int
    given: bool
    flagged: bool
    score: str


@dataclass(frozen=True)
class Listing:
    rows: Rows
    ranking: Ranking
    labels: Labels
    """With the decisions so far."""
    shown: Mapping[str, Array]
    """Further columns of the data, by name."""

    def issues(self, most: int | None = None) -> Iterator[Issue]:
        pairs, scores = self.ranking.pairs, self.ranking.scores[:most]
        indices, labels = pairs.indices[:most], pairs.labels[:most]
        columns = (indices, labels, self.rows.labels[indices, labels], scores)
        for index, label, given, score in zip(*(column.tolist() for column in columns), strict=True):
            flagged = score > FLAG_ABOVE
            # Rounding must not hide that a flag is above the threshold.
            shown = max(score, FLAG_ABOVE + 10**-_DECIMALS) if flagged else score
            yield Issue(index, label, given, flagged, f"{shown:.{_DECIMALS}f}")

    def by_row(self, most: int) -> dict[int, list[Issue]]:
        """The first issues, with each row's together, and the rows in the order of their first."""
        grouped: dict[int, list[Issue]] = {}
        for issue in self.issues(most):
            grouped.setdefault(issue.merged, []).append(issue)
        return grouped
