"""`review --add`: from filled spreadsheets and Label Studio's exports to entries of the journal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from noisybench.auditing.checked_rows import right_labels
from noisybench.auditing.decision_files import PAIRS, WHOLE_ROWS, filled_lines
from noisybench.auditing.decisions import Faults, LineError, PairFinder, decided_value
from noisybench.auditing.journal import Entry
from noisybench.auditing.label_studio import exported_labels
from noisybench.auditing.rows import Rows
from noisybench.auditing.state import State


class Added(NamedTuple):
    rows: int
    """Checked whole."""
    pairs: int
    overruled: int
    """Pairs that had been decided otherwise."""
    unsampled: int
    """Whole rows that are not of the sample."""


@dataclass
class _Answer:
    """All that one file says of one row."""

    values: dict[int, bool] = field(default_factory=dict)
    places: dict[int, str] = field(default_factory=dict)
    is_whole: bool = False
    is_sampled: bool = False


def add_files(state: State, paths: Sequence[Path]) -> Added:
    """All of them, or nothing. What is settled so already is not recorded again."""
    settled, faults = state.settled, Faults()
    answers = [item for path in paths for item in _answers(state, path, faults).items()]
    faults.raise_any()
    with state.folder.writing(), settled.journal.turn():
        settled.refresh()
        checked, labels = settled.checked.copy(), settled.labels.copy()
        entries = list(_new_entries(state, answers))
        if entries:
            settled.record(entries)
    whole = [entry for entry in entries if entry.whole and not entry.asked]
    overruled = int((checked & (labels != settled.labels)).sum())
    unsampled = sum(entry.sample is None for entry in whole)
    return Added(len(whole), sum(len(entry.asked) for entry in entries), overruled, unsampled)


def _answers(state: State, path: Path, faults: Faults) -> dict[int, _Answer]:
    rows, sample, answers = state.rows, state.sample, dict[int, _Answer]()
    if path.suffix.lower() == ".json":
        exported = exported_labels(path, rows).items()
        return {index: _Answer(_whole(right, rows), is_whole=True) for index, right in exported}
    finder, listed = PairFinder(rows, follows_ids=True), set(sample.order[: sample.size].tolist())
    for where, cells in filled_lines(path, (PAIRS, WHOLE_ROWS)):
        with faults.of(where):
            if is_whole := "correct" in cells:
                index = finder.find_row(cells, sample.topic)
                values = _whole(right_labels(cells["correct"], index, rows, finder), rows)
            else:
                index, label = finder.find(cells)
                values = {label: decided_value(cells, bool(rows.labels[index, label]))}
            answer = answers.setdefault(index, _Answer())
            for label, value in values.items():
                if answer.values.setdefault(label, value) != value:
                    raise LineError(f"it contradicts {answer.places[label]}, on the same row. Empty one of them.")
                answer.places[label] = where
            answer.is_whole |= is_whole
            answer.is_sampled |= is_whole and (bool(cells["key"]) or index in listed)
    return answers


def _whole(right: set[int], rows: Rows) -> dict[int, bool]:
    return {label: label in right for label in range(len(rows.names))}


def _new_entries(state: State, answers: Sequence[tuple[int, _Answer]]) -> Iterator[Entry]:
    settled, known = state.settled, dict[int, dict[int, bool]]()
    measured = {index: dict(enumerate(truth.tolist())) for index, truth in state.sample.truths(settled).items()}
    for index, answer in answers:
        if index not in known:
            known[index] = {
                label: settled.labels[index, label] for label in settled.checked[index].nonzero()[0].tolist()
            }
        news = {label: value for label, value in answer.values.items() if known[index].get(label) != value}
        known[index] |= news
        if answer.is_sampled and (news or measured.get(index) != answer.values):
            measured[index] = answer.values
            yield settled.entry(index, answer.values, sample=state.sample.seed)
        elif news:
            yield settled.entry(index, answer.values) if answer.is_whole else settled.entry(index, news, asked=news)
