"""Other columns of rows that were read as a dataset."""

from dataclasses import replace

import numpy as np

from noisybench.contracts import Dataset, Format, InputError, ModelInputs, NewRows, Split


def reread(reader: Format, wanted: ModelInputs, dataset: Dataset, split: Split) -> NewRows:
    """The `wanted` inputs of the split's rows, from the reader's one file."""
    found = reader.new_rows(replace(wanted, columns=replace(wanted.columns, id=dataset.columns.id)))
    lines = np.asarray(split.numbered().positions)
    if split.ids is not None and found.ids is not None and not np.array_equal(found.ids[lines], split.ids):
        # The dataset has joined the lines of one id.
        first = {name: line for line, name in reversed(list(enumerate(found.ids)))}
        if not first.keys() >= set(split.ids):
            raise InputError(f"{reader.path}: its rows cannot be told by their ids. Give each row one line.")
        lines = np.array([first[name] for name in split.ids])
    return replace(found, inputs=found.inputs[lines], ids=split.ids)
