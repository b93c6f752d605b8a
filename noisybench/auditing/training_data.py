"""`fit --review`: a dataset with what a review has settled."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from noisybench.auditing import progress
from noisybench.auditing.folder import AuditFolder
from noisybench.auditing.journal import Journal
from noisybench.auditing.locating import required_record
from noisybench.auditing.rows import rows_of
from noisybench.auditing.settled import Settled
from noisybench.contracts import Dataset, DatasetSource, InputError
from noisybench.models.wording import counted
from noisybench.registry.catalogue import Named


def with_decisions(source: Named[DatasetSource], dataset: Dataset, path: Path) -> Dataset:
    """Decided pairs have their right values and are marked as checked; rows that were checked whole are trusted."""
    folder = AuditFolder(path)
    required_record(folder)
    rows = rows_of(source, dataset)
    settled = Settled(rows, Journal(folder.path))
    if settled.astray and not settled.count:
        raise InputError(f"No decision in {folder.path} is on a row of {source.label}. Is it the audited data?")
    if not settled.count:
        raise InputError(f"{folder.path} holds no decision yet. Make some with `noisybench review`, or its --add.")
    splits, index_of = {}, np.argsort(rows.origins)
    ends = np.cumsum([len(split) for split in dataset.splits.values()])
    for (name, split), own in zip(dataset.splits.items(), np.split(index_of, ends[:-1]), strict=True):
        checked = settled.checked[own]
        trusted = rows.trusted[own] | checked.all(axis=1)
        splits[name] = replace(
            split, labels=settled.labels[own], noisy_labels=settled.before[own], checked=checked, trusted=trusted
        )
    mended = int((settled.labels != settled.before).sum())
    note = f"Following {counted(settled.count, 'decision')} in {folder.path}, of which {mended:,} changed a label."
    return dataset.with_splits(splits, note, *progress.astray_lines(settled))
