"""Whether a device learns what the CPU learns. Finite scores would not show that."""

import copy
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity

from noisybench import evaluate
from noisybench.contracts import NetworkSpec
from noisybench.registry.catalogue import BACKBONES
from noisybench.training.devices import Precision
from scripts.cells import make_cell
from scripts.gpu_check.backbones import Case

MOST_LOST, LEAST_LEARNED = 3.0, 70.0
"""In mAP. Guessing scores about 33."""
LEAST_AGREEMENT = 0.99


@dataclass(frozen=True)
class Learned:
    on_cpu: float
    on_device: float

    @property
    def passed(self) -> bool:
        return self.on_device >= max(self.on_cpu - MOST_LOST, LEAST_LEARNED)


def learned(case: Case, device: str, rows: int, seeds: int) -> Learned:
    """Mean test mAP of `bce` on clean labels."""
    with tempfile.TemporaryDirectory() as folder:
        dataset, backbone = case.made(Path(folder), rows)
        cells = [make_cell("bce", dataset, backbone, rate=0, seed=seed, epochs=8) for seed in range(seeds)]
        means = {}
        for name in dict.fromkeys(["cpu", device]):
            trained = [cell.train(device=name) for cell in cells]
            means[name] = fmean(evaluate(each.draw.test_labels, each.scores, "mAP")["mAP"] or 0.0 for each in trained)
    return Learned(means["cpu"], means[device])


def lstm_agreement(precision: Precision, rows: int, tokens: int, labels: int) -> float:
    """The least cosine between an LSTM weight's gradient on the device and on the CPU.

    Long texts with thousands of labels make it small enough to vanish in float16.
    """
    torch.manual_seed(0)
    spec = NetworkSpec((tokens,), np.full(labels, 0.5), {"words": np.arange(1000).astype(str)})
    network = BACKBONES.build("bilstm[embedding=64,hidden=64,head_size=16]").component.network(spec)
    for module in network.modules():
        module.train(not isinstance(module, torch.nn.Dropout))  # cuDNN has no backward pass in evaluation mode
    texts, targets = torch.randint(2, 1000, (rows, tokens)), (torch.rand(rows, labels) < 5 / labels).float()
    gradients = []
    for each in (Precision(torch.device("cpu")), precision):
        placed = copy.deepcopy(network).to(each.device)
        binary_cross_entropy_with_logits(each.run(placed, texts.to(each.device)), targets.to(each.device)).backward()
        weights = (value for name, value in placed.named_parameters() if "lstm" in name and "weight" in name)
        gradients.append([value.grad.double().cpu().flatten() for value in weights if value.grad is not None])
    return min(cosine_similarity(cpu, own, dim=0, eps=1e-30).item() for cpu, own in zip(*gradients, strict=True))
