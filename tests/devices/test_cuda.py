"""On a GPU: every method and backbone runs, and learns what it learns on the CPU."""

import numpy as np
import pytest
import torch

import noisybench
from tests.contract import ALL_METHODS, dataset_for
from tests.devices.backbones import BACKBONE_CASES, backbone_case
from tests.support import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("method", ALL_METHODS)
def test_methods(method):
    assert np.isfinite(train(method, dataset_for(method), device="cuda:0").scores).all()


@pytest.mark.parametrize("case", BACKBONE_CASES)
def test_backbones(case, tmp_path):
    dataset, backbone = backbone_case(case, tmp_path)
    assert np.isfinite(train("ilaco[history_epochs=1]", dataset, backbone, device="cuda:0", epochs=1).scores).all()


def test_a_grid_agrees_with_the_cpu(tmp_path):
    """Dropout masks and precision differ, so the means over seeds are compared."""
    cpu, gpu = (
        noisybench.run(noise=0.4, datasets="digits", device=name, out=tmp_path / name) for name in ("cpu", "cuda")
    )
    assert (gpu.status == "ok").all()
    means = [table.groupby(["noise", "method"]).mAP.mean() for table in (cpu, gpu)]
    assert (means[0] - means[1]).abs().max() < 2
