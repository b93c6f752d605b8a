"""Small data, and the harness's pipeline around one method, for tests."""

from dataclasses import dataclass

import numpy as np
import torch

from noisybench.contracts import Dataset, Split, Task
from noisybench.pipeline.checks import checked
from noisybench.pipeline.draws import Draw, DrawSettings, make_draw
from noisybench.pipeline.encoding import Encoded, stored_encoding
from noisybench.pipeline.fitting import Outcome, Setup, fit, predict
from noisybench.pipeline.loading import Loaded
from noisybench.pipeline.tasks import make_task
from noisybench.registry.catalogue import BACKBONES, METHODS, NOISE_MODELS
from noisybench.results.records import Protocol


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def toy_dataset(kind="features", rows=160, labels=5, seed=0):
    """Easy to learn: each label adds its own direction, or its own word, to the input."""
    rng = np.random.default_rng(seed)
    total = rows + 60
    truth = rng.random((total, labels)) < 0.3
    if kind == "features":
        inputs = truth @ rng.normal(size=(labels, 12)) + 0.3 * rng.normal(size=(total, 12))
    else:
        sentences = [
            [f"topic{j}" for j in np.flatnonzero(row)] + [f"w{n}" for n in rng.integers(30, size=4)] for row in truth
        ]
        inputs = np.array([" ".join(rng.permutation(words)) for words in sentences], dtype=object)
    everything = Split(inputs, truth)
    names = tuple(f"label{j}" for j in range(labels))
    return Dataset(kind, names, everything.take(slice(rows)), everything.take(slice(rows, None)))


@dataclass
class Trained:
    task: Task
    draw: Draw
    outcome: Outcome
    scores: np.ndarray


def prepare(
    method="bce", dataset=None, backbone="mlp[hidden=16]", noise="flip", rate=0.3, trusted=0.2, seed=0, **protocol
):
    """The setup, task, encoding and draw of one cell. `method` and `backbone` are specs or instances."""
    data = Loaded("toy", checked(dataset or toy_dataset()))
    method = METHODS.build(method).component if isinstance(method, str) else method
    backbone = BACKBONES.build(backbone).component if isinstance(backbone, str) else backbone
    setup = Setup.of(method, backbone, Protocol(**{"epochs": 3, **protocol}))
    draw = make_draw(data, DrawSettings(NOISE_MODELS.build(noise).component, rate, trusted, seed, setup.protocol))
    encoded = Encoded.load(stored_encoding(data, setup.backbone, "cpu"))
    task = make_task(data.dataset.kind, data.dataset.label_names, encoded, draw, method.needs(), seed)
    return setup, task, encoded, draw


def train(*arguments, device="cpu", **keywords):
    """One whole cell in this process; takes the arguments of `prepare`."""
    setup, task, encoded, draw = prepare(*arguments, **keywords)
    outcome = fit(setup, task, encoded.state, device)
    scores = predict(outcome.predictor, encoded.splits["test"][draw.test_rows], len(task.label_names))
    return Trained(task, draw, outcome, scores)
