"""What the page asks of a review: the next card, a decision, an undo."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from noisybench.auditing import progress
from noisybench.auditing.following import Follower
from noisybench.auditing.journal import Undo
from noisybench.auditing.prose import shortened
from noisybench.auditing.reviewing import Review, update
from noisybench.auditing.served.suspects import Suspects
from noisybench.auditing.state import State
from noisybench.contracts import InputError
from noisybench.reports.escaping import printable

_LONGEST_TEXT = 100_000
_MOST_LABELS_MEASURED = 200

Json = dict[str, Any]


class View(BaseModel):
    """What one tab shows."""

    mode: Literal["sample", "suspects", "decided"]
    label: NonNegativeInt | None = None
    kind: Literal["missing", "spurious"] | None = None
    skipped: list[NonNegativeInt] = []


class Decision(BaseModel):
    merged: NonNegativeInt
    seen: str
    """The row's last decision when its card was made."""
    present: list[NonNegativeInt]
    suspects: list[NonNegativeInt]
    whole: bool


class ConflictError(Exception):
    """Another tab or command got to the row first."""

    def __init__(self, message: str, index: int) -> None:
        super().__init__(message)
        self.index = index


class Desk:
    """Safe to use from several threads."""

    def __init__(self, state: State) -> None:
        self.state, self._lock, self._writing = state, threading.RLock(), threading.Lock()
        with self._lock:
            self.suspects = Suspects(state, self._lock)
        self._order = state.sample.order.tolist()
        Follower(state.rows, []).index(
            state.settled.entry(0, {})
        )  # builds the look-ups that the first key would wait for

    def about(self) -> Json:
        rows = self.state.rows
        return {
            "title": printable(rows.data.label),
            "labels": [printable(name) for name in rows.names],
            "note": "" if self.state.learns else progress.NO_LEARNING,
        }

    def show(self, view: View) -> Json:
        with self._up_to_date():
            self._require_within(view.skipped, [] if view.label is None else [view.label])
            return self._answer(self._next_card(view))

    def show_row(self, view: View, index: int, suspects: Sequence[int] = ()) -> Json:
        with self._up_to_date():
            return self._answer(self._card(view, index, suspects))

    def decide(self, view: View, decision: Decision) -> Json:
        settled, index = self.state.settled, decision.merged
        self._require_within([index, *view.skipped], [*decision.present, *decision.suspects])
        with self._recording():
            if settled.latest(index) != decision.seen:
                raise ConflictError("This row was decided elsewhere meanwhile. Here it is as it now stands.", index)
            is_sampled = self._is_sampled(view, index)
            now = {label: label in decision.present for label in range(len(self.state.rows.names))}
            altered = [label for label, value in now.items() if value != settled.labels[index, label]]
            decided = list(now) if decision.whole or is_sampled else [*decision.suspects, *altered]
            uid = None
            if decided:
                seed = self.state.sample.seed if is_sampled else None
                entry = settled.entry(index, {label: now[label] for label in decided}, decision.suspects, seed)
                settled.record([entry])
                uid = entry.uid
        return self.show(view) | {"uid": uid}

    def undo(self, view: View, uid: str) -> Json:
        settled = self.state.settled
        with self._recording():
            if (decided := settled.decided.get(uid)) is None:
                raise InputError("That decision is undone already.")
            if settled.latest(decided.merged) != uid:
                raise ConflictError("This row was decided again elsewhere, and that stands.", decided.merged)
            settled.record([Undo(undoes=uid)])
        return self.show_row(view, decided.merged, decided.asked)

    def by_label(self) -> Json:
        with self._up_to_date():
            measure = self.state.measure()
        return {"table": progress.share_table(measure.by_label(self.state.rows.names)[:_MOST_LABELS_MEASURED])}

    def write_files(self) -> Review:
        """From a reading of its own, so that the page can go on meanwhile."""
        with self._writing:
            return update(self.state.reread())

    @contextmanager
    def _up_to_date(self) -> Iterator[None]:
        with self._lock:
            if self.state.settled.refresh():
                self.suspects.outdate()
            yield

    @contextmanager
    def _recording(self) -> Iterator[None]:
        with self._lock, self.state.folder.writing(), self.state.settled.journal.turn(), self._up_to_date():
            yield
            self.suspects.outdate()

    def _require_within(self, indices: Sequence[int], labels: Sequence[int]) -> None:
        rows = self.state.rows
        if any(index >= len(rows) for index in indices) or any(label >= len(rows.names) for label in labels):
            raise InputError("The page names a row or a label that the data does not have. Load it again.")

    def _is_sampled(self, view: View, index: int) -> bool:
        """Going back to a row of the sample mends the measure too."""
        is_revisit = view.mode == "decided" and index in self.state.settled.sampled(self.state.sample.seed)
        return view.mode == "sample" or is_revisit

    def _next_card(self, view: View) -> Json | None:
        settled, skipped = self.state.settled, set(view.skipped)
        if view.mode == "suspects":
            kinds = (False, True) if view.kind is None else (view.kind == "spurious",)
            pair = self.suspects.first(view.label, kinds, skipped)
            return pair and self._card(view, pair[0], self.suspects.company(*pair))
        if view.mode == "sample":
            done = settled.sampled(self.state.sample.seed)
            waiting = (index for index in self._order if index not in done)
        else:
            latest_first = (decided.merged for decided in reversed(settled.decided.values()))
            waiting = (index for index in latest_first if self._was_changed_so(view, index))
        index = next((index for index in waiting if index not in skipped), None)
        return None if index is None else self._card(view, index)

    def _was_changed_so(self, view: View, index: int) -> bool:
        settled, columns = self.state.settled, slice(None) if view.label is None else [view.label]
        now, given = settled.labels[index, columns], self.state.rows.labels[index, columns]
        if view.kind:
            return bool((now & ~given if view.kind == "missing" else given & ~now).any())
        return view.label is None or bool((settled.checked[index, columns] & (now | given)).any())

    def _card(self, view: View, index: int, suspects: Sequence[int] = ()) -> Json:
        rows, settled = self.state.rows, self.state.settled
        part = f" of {rows.parts[rows.part_of[index]]}" if rows.part_column else ""
        name = f" · id {shortened(rows.id(index), 100)}" if rows.id(index) else ""
        return {
            "merged": index,
            "seen": settled.latest(index),
            "place": printable(f"row {rows.positions[index]}{part}{name}"),
            "kind": rows.data.dataset.kind,
            "text": printable(shortened(rows.described(index).replace("\r\n", "\n"), _LONGEST_TEXT)),
            "columns": [[printable(name), printable(values[index])] for name, values in self.state.shown.items()],
            "given": rows.labels[index].nonzero()[0].tolist(),
            "present": settled.labels[index].nonzero()[0].tolist(),
            "suspects": list(self.suspects.scores(index, suspects).items()),
            "isSampled": self._is_sampled(view, index),
        }

    def _answer(self, card: Json | None) -> Json:
        settled, measure = self.state.settled, self.state.measure()
        shares = {"missing": measure.missing, "spurious": measure.spurious}
        status = {
            "checkedRows": measure.checked_rows,
            "sampleSize": self.state.sample.size,
            "population": measure.population,
            "shares": {
                name: share and share._asdict() | {"text": progress.with_interval(share)}
                for name, share in shares.items()
            },
            "caveats": [*progress.caveats(measure), *progress.astray_lines(settled)],
            "hits": progress.recent_hits(settled)[::-1],
            "rows": len(settled.by_row),
            "changed": int(np.count_nonzero(settled.labels != self.state.rows.labels)),
        }
        return {"card": card, "status": status}
