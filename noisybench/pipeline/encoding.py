"""Encodes a dataset's inputs once, for every cell and every later run."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from noisybench.contracts import Backbone, EncoderState, Matrix
from noisybench.pipeline import cache
from noisybench.pipeline.loading import Loaded
from noisybench.registry.fingerprint import digest, fingerprint

logger = logging.getLogger(__name__)

_STATE = "state-"


@dataclass(frozen=True)
class Encoded:
    splits: dict[str, Matrix]
    state: EncoderState

    @classmethod
    def load(cls, folder: Path) -> "Encoded":
        arrays = cache.load(folder)
        state = {name.removeprefix(_STATE): arrays.pop(name) for name in list(arrays) if name.startswith(_STATE)}
        return cls(splits=arrays, state=state)


def stored_encoding(data: Loaded, backbone: Backbone, device: str) -> Path:
    """The encoder sees the dataset's training split and no label, so all seeds share its output."""
    dataset = data.dataset
    encoder = backbone.encoder(dataset.kind)

    def compute() -> dict[str, Matrix]:
        logger.info("%s: encoding its inputs, once.", data.label)
        # One BLAS thread: a decomposition's last digits would otherwise depend on the core count.
        with threadpool_limits(1, user_api="blas"):
            state = encoder.fit(dataset.train.inputs)
            splits = {name: encoder.transform(state, split.inputs, device) for name, split in dataset.splits.items()}
        return splits | {_STATE + name: np.asarray(value) for name, value in state.items()}

    # Encoded images may be their paths, which equal content does not fix.
    paths = [split.inputs.tolist() for split in dataset.splits.values()] if dataset.kind == "image" else None
    return cache.cached("encoded", digest([data.inputs_hash, fingerprint(encoder), paths]), compute)
