"""The suspects that the page offers. A thread ranks them again after decisions, and no request waits for it."""

import logging
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from noisybench.auditing.learning import asked_by_kind, learned_suspicion, next_kind
from noisybench.auditing.ranking import best_pairs
from noisybench.auditing.state import State
from noisybench.contracts import Array

logger = logging.getLogger(__name__)

_QUEUED = 2_000
_MOST_ON_A_CARD = 4
_COMPANY = 0.5
"""A row's other pairs are put on its card if they score this share of its first suspect's score, or of 0.5."""


@dataclass(frozen=True)
class _Ranked:
    scores: Array
    queues: dict[bool, Array]
    """By given value, the flat places of the best pairs."""
    revision: int


class Suspects:
    def __init__(self, state: State, lock: threading.RLock) -> None:
        """`lock` guards the state's decisions."""
        self._state, self._lock = state, lock
        self._revision = 0
        self._ranked = self._queued(state.evidence.suspicion, state.settled.checked, 0)
        self._thread: threading.Thread | None = None
        if state.settled.decided:
            self.outdate()

    def outdate(self) -> None:
        """With the lock held."""
        self._revision += 1
        if self._thread is None:
            self._thread = threading.Thread(target=self._catch_up, daemon=True)
            self._thread.start()

    def wait(self) -> None:
        """Until every decision so far is in the ranking."""
        while (thread := self._thread) is not None:
            thread.join()

    def rank_again(self) -> None:
        settled = self._state.settled
        with self._lock:
            revision, before = self._revision, settled.before.copy()
            checked, labels = settled.checked.copy(), settled.labels.copy()
        scores = learned_suspicion(self._state.evidence, before, checked, labels)
        self._ranked = self._queued(scores, checked, revision)

    def first(self, label: int | None, kinds: Collection[bool], skipped: Collection[int]) -> tuple[int, int] | None:
        """The pair to ask about next, of that label and those given values."""
        ranked, rows, settled = self._ranked, self._state.rows, self._state.settled
        is_open = ~rows.trusted
        is_open[list(skipped)] = False
        best: dict[bool, tuple[int, int]] = {}
        for kind in kinds:
            if label is None:
                indices, labels = np.divmod(ranked.queues[kind], len(rows.names))
            else:
                indices = np.flatnonzero((rows.labels[:, label] == kind) & (ranked.scores[:, label] > 0))
                labels = np.full(len(indices), label)
            scores = ranked.scores[indices, labels] * (is_open[indices] & ~settled.checked[indices, labels])
            if scores.any():
                best[kind] = int(indices[scores.argmax()]), int(labels[scores.argmax()])
        if not best:
            return None
        return best[next_kind(asked_by_kind(settled), {kind: ranked.scores[pair] for kind, pair in best.items()})]

    def company(self, index: int, label: int) -> list[int]:
        """The suspects for the row's card: that label, and others nearly as suspect."""
        scores = self._ranked.scores[index] * ~self._state.settled.checked[index]
        others = (other for other in best_pairs(scores, _MOST_ON_A_CARD).tolist() if other != label)
        least = _COMPANY * max(scores[label], _COMPANY)
        return [label, *(other for other in others if scores[other] >= least)][:_MOST_ON_A_CARD]

    def scores(self, index: int, labels: Iterable[int]) -> dict[int, float]:
        return {label: float(self._ranked.scores[index, label]) for label in labels}

    def _catch_up(self) -> None:
        while True:
            try:
                self.rank_again()
            except MemoryError:
                logger.warning("There is too little memory to rank the suspects again, so they keep their order.")
                self._ranked = replace(self._ranked, revision=self._revision)
            with self._lock:
                if self._ranked.revision == self._revision:
                    self._thread = None
                    return

    def _queued(self, scores: Array, checked: Array, revision: int) -> _Ranked:
        rows = self._state.rows
        is_open = ~checked & ~rows.trusted[:, None]
        queues = {kind: best_pairs(scores * (is_open & (rows.labels == kind)), _QUEUED) for kind in (False, True)}
        return _Ranked(scores, queues, revision)
