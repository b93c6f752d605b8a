"""What a noise model may know of the rows that it corrupts."""

import numpy as np
from scipy import sparse

from noisybench.contracts import Array, Dataset, Matrix, NoiseContext


def noise_context(dataset: Dataset, train_rows: Array, validation_rows: Array) -> NoiseContext:
    """`validation_rows` are of the validation split if there is one, else of the training split."""
    splits = [dataset.train, *filter(None, [dataset.validation])]
    rows = np.concatenate([train_rows, validation_rows + len(dataset.train) * (len(splits) - 1)])
    parts = [dataset.train.take(train_rows), *([splits[-1].take(validation_rows)] if len(validation_rows) else [])]

    def column(name: str) -> Matrix | None:
        values = [getattr(part, name) for part in parts]
        if any(value is None for value in values):
            return None
        return sparse.vstack(values, format="csr") if sparse.issparse(values[0]) else np.concatenate(values)

    positions = {sum(map(len, splits)): rows}
    if (length := _rows_of_one_file(dataset)) and (in_file := column("positions")) is not None:
        positions[length] = in_file
    return NoiseContext(
        dataset.kind, column("inputs"), column("noisy_labels"), dataset.label_names, column("ids"), positions
    )


def _rows_of_one_file(dataset: Dataset) -> int | None:
    """How many there are, if the splits' positions count one file's rows without a gap."""
    known = [split.positions for split in dataset.splits.values() if split.positions is not None]
    if len(known) < len(dataset.splits):
        return None
    ordered = np.sort(np.concatenate(known))
    return len(ordered) if np.array_equal(ordered, np.arange(len(ordered))) else None
