"""Every registered method, in a form that trains in a moment."""

from dataclasses import replace

import pytest

from noisybench.registry.catalogue import BACKBONES, METHODS
from tests.support import toy_dataset

# Options that switch to other code, beside each method's defaults.
VARIANTS = ["tlcm[matrix=true]", "nem[rates=true]", "ccmn[rates=true]", "coteaching[rates=true]"]
ALL_METHODS = [*METHODS.offers(), *VARIANTS]


def dataset_for(spec, labels=5, edit=None):
    """Toy data that the method reads. `edit` changes the training labels in place."""
    method = METHODS.build(spec).component
    if reason := method.skip_reason(BACKBONES.build("mlp").component):
        pytest.skip(reason)
    dataset = toy_dataset("features" if "features" in method.input_kinds else "text", rows=100, labels=labels)
    if edit is None:
        return dataset
    changed = dataset.train.labels.copy()
    edit(changed)
    return replace(dataset, train=replace(dataset.train, labels=changed))
