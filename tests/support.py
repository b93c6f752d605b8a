"""Small data, and the harness's pipeline around one method, for tests."""

from functools import cached_property

import torch

from noisybench.authoring.toy_cell import ToyCell
from noisybench.authoring.toy_data import toy_dataset
from noisybench.pipeline.encoding import Encoded, stored_encoding
from noisybench.registry.catalogue import BACKBONES, METHODS, NOISE_MODELS
from noisybench.results.records import Protocol


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


class StoredCell(ToyCell):
    """Its inputs come through the cache, as a grid's do."""

    @cached_property
    def encoded(self):
        return Encoded.load(stored_encoding(self.data, self.setup.backbone, "cpu"))


def _cell(
    method="bce", dataset=None, backbone="mlp[hidden=16]", noise="flip", rate=0.3, trusted=0.2, seed=0, **protocol
):
    method = METHODS.build(method).component if isinstance(method, str) else method
    backbone = BACKBONES.build(backbone).component if isinstance(backbone, str) else backbone
    noise, protocol = NOISE_MODELS.build(noise).component, Protocol(**{"epochs": 3, **protocol})
    return StoredCell(method, backbone, dataset or toy_dataset(), noise, rate, trusted, seed, protocol)


def prepare(*arguments, **keywords):
    """The setup, task, encoding and draw of one cell. `method` and `backbone` are specs or instances."""
    cell = _cell(*arguments, **keywords)
    return cell.setup, cell.new_task(), cell.encoded, cell.draw


def train(*arguments, device="cpu", **keywords):
    """One whole cell in this process; takes the arguments of `prepare`."""
    return _cell(*arguments, **keywords).train(device=device)
