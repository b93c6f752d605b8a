"""An audit with its decisions so far: what `audit`, `review --add` and the served page all work on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from noisybench.auditing.decisions import listed_scores
from noisybench.auditing.evidence import Evidence
from noisybench.auditing.folder import ISSUES, SCORES, AuditFolder, Record
from noisybench.auditing.journal import Journal
from noisybench.auditing.learning import learned_suspicion, undecided_ranking
from noisybench.auditing.listing import Listing
from noisybench.auditing.locating import audited_rows, required_record
from noisybench.auditing.measuring import Measure, measure
from noisybench.auditing.rows import Rows
from noisybench.auditing.sampling import Sample
from noisybench.auditing.settled import Settled
from noisybench.auditing.shown import shown_columns
from noisybench.contracts import Array, InputError


@dataclass(frozen=True)
class State:
    folder: AuditFolder
    record: Record
    settled: Settled
    evidence: Evidence
    sample: Sample
    shown: Mapping[str, Array]

    @property
    def rows(self) -> Rows:
        return self.settled.rows

    @property
    def learns(self) -> bool:
        return self.evidence.logits is not None

    def reread(self) -> "State":
        """With the folder's record and decisions as they are now, whatever other commands have done."""
        folder = AuditFolder(self.folder.path)
        if folder.record is None or folder.record.version != self.record.version:
            raise InputError(f"{folder.path} was audited anew meanwhile. Your decisions are kept; review it again.")
        return replace(self, folder=folder, record=folder.record, settled=Settled(self.rows, Journal(folder.path)))

    def measure(self) -> Measure:
        return measure(self.sample, self.settled)

    def listing(self) -> Listing:
        """Of the undecided pairs, ranked by all that is known now."""
        settled = self.settled
        suspicion = learned_suspicion(self.evidence, settled.before, settled.checked, settled.labels)
        return Listing(self.rows, undecided_ranking(suspicion, settled), settled.labels, self.shown)


def open_state(path: Path) -> State:
    folder = AuditFolder(path)
    record, rows = required_record(folder), audited_rows(folder)
    if SCORES in record.files:
        evidence = Evidence.load(folder.path / SCORES, rows.labels.shape)
    else:  # release 0.1 kept only its list
        evidence = Evidence(np.zeros(rows.labels.shape, np.float32))
        for pair, score in listed_scores(folder.path / ISSUES, rows):
            evidence.suspicion[pair] = score
    sample = Sample(rows, record.sample_seed, record.sample_size)
    return State(
        folder, record, Settled(rows, Journal(folder.path)), evidence, sample, shown_columns(rows, record.show)
    )
