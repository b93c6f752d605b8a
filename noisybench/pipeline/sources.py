"""From what a user typed to the plugin that reads it."""

from noisybench.contracts import Dataset, DatasetSource, InputError
from noisybench.pipeline.checks import checked
from noisybench.registry.catalogue import DATASETS, Named
from noisybench.registry.specs import Spec


def find_source(spec: Spec | str) -> Named[DatasetSource]:
    """Checks the name and the options; reads no data."""
    return DATASETS.build(spec)


def read(source: Named[DatasetSource]) -> Dataset:
    """The dataset as its plugin gives it, which may be without a test split."""
    dataset = source.component.load()
    try:
        return checked(dataset)
    except InputError as error:
        raise InputError(f"{source.label}: {error}") from None
