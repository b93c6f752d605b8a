"""`load_dataset`: the data that a run sees, as arrays."""

from pathlib import Path

from noisybench.contracts import Dataset, InputError
from noisybench.datasets.finding import find_source
from noisybench.datasets.loading import read, with_test_split


def load_dataset(dataset: str | Path) -> Dataset:
    """A named dataset, a file or a folder, with any options, as `noisybench run` reads it.

    It has `label_names`, `notes` on what was found, and the splits `train`, `test` and perhaps `validation`. Each
    split has `inputs`, boolean `labels` and, with real noise, `noisy_labels`. Data without a test split gets the
    fixed one that every run uses. Bad input raises `InputError`.
    """
    if not isinstance(dataset, str | Path):
        raise InputError(f"load_dataset takes a dataset's name or path, not a {type(dataset).__name__}.")
    source = find_source(str(dataset))
    return with_test_split(source.label, read(source))
