"""Without a GPU: which card is taken, and in which precision recurrent layers run on it."""

import pytest
import torch
from torch import nn

from noisybench.contracts import InputError
from noisybench.toolkit.recurrent import PaddedBiLstm
from noisybench.training import devices
from noisybench.training.devices import Precision, resolve_devices


@pytest.fixture
def cards(monkeypatch):
    """Makes torch see cards of these generations. It has kernels from 8 on."""

    def install(*generations):
        def ones(*size, device):
            if generations[int(device[-1])] < 8:
                raise RuntimeError("CUDA error: no kernel image is available\nCompile with TORCH_USE_CUDA_DSA")
            return torch.zeros(1)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(generations))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_80"])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda name: (generations[int(str(name)[-1])], 0))
        monkeypatch.setattr(torch, "ones", ones)
        devices._is_usable.cache_clear()

    yield install
    devices._is_usable.cache_clear()


def test_auto_leaves_out_a_card_that_torch_has_no_kernels_for(cards, caplog):
    cards(7, 8, 9)
    assert resolve_devices("auto") == ["cuda:1", "cuda:2"]
    assert "cannot compute on cuda:0 (CUDA error: no kernel image is available)" in caplog.text
    with pytest.raises(InputError, match="cannot compute on cuda:0"):
        resolve_devices("cuda:0")
    cards(7)
    assert resolve_devices("auto") == ["cpu"]


def test_the_lstm_runs_outside_autocast_which_would_make_it_float16(cards):
    cards(8)
    network, casting = PaddedBiLstm(4, 4, learn_start=True), []
    for lstm in (network.rightward, network.leftward):
        lstm.register_forward_pre_hook(lambda _, inputs: casting.append(torch.is_autocast_enabled("cuda")))
    precision = Precision(torch.device("cuda:0"))
    assert precision.run(torch.is_autocast_enabled, "cuda")
    precision.run(network, torch.randn(3, 2, 4), torch.tensor([3, 2]))
    assert casting == [False, False]


@pytest.mark.parametrize(
    ("generation", "layer", "scaled"), [(8, nn.GRU, True), (8, nn.Linear, False), (7, nn.Linear, True)]
)
def test_the_loss_is_scaled_wherever_float16_may_occur(cards, generation, layer, scaled):
    cards(generation)
    precision = Precision(torch.device("cuda:0"))
    precision.device = torch.device("cpu")
    assert (precision.loss_scale(nn.Sequential(layer(2, 2))) is not None) == scaled
