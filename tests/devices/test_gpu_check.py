"""`make gpu-check` must not rot while no GPU is at hand, and must be able to fail."""

import pytest
import torch

from noisybench.registry.catalogue import BACKBONES
from noisybench.registry.specs import parse
from noisybench.training.devices import Precision
from noisybench.training.optimiser import Optimiser
from scripts.gpu_check import __main__ as command
from scripts.gpu_check import learning
from scripts.gpu_check.backbones import CASES


def test_its_rehearsal_passes(capsys):
    pytest.importorskip("timm")
    pytest.importorskip("transformers")
    command.main(["--rehearse"])
    printed = capsys.readouterr().out
    assert printed.count("| yes |") == len(CASES) + 1
    assert "for the textbook loop" in printed


def test_without_a_gpu_it_says_so_and_fails(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="no GPU"):
        command.main([])


def test_a_backbone_that_stops_learning_fails_though_its_scores_are_finite(monkeypatch):
    monkeypatch.setattr(Optimiser, "descend", lambda *arguments: None)
    (bilstm,) = (case for case in CASES if case.spec.startswith("bilstm"))
    assert not learning.learned(bilstm, "cpu", rows=100, seeds=1).passed


def test_a_gradient_that_vanishes_in_float16_is_noticed():
    class Rounding(Precision):
        def run(self, network, texts):
            def round_gradient(module, inputs, states):
                states.register_hook(lambda gradient: (gradient / 1000).half().float())  # as at the full size

            network.reader.lstm.register_forward_hook(round_gradient)
            return network(texts)

    assert learning.lstm_agreement(Rounding(torch.device("cpu")), 8, 50, 200) < learning.LEAST_AGREEMENT


def test_no_backbone_is_left_out():
    assert {parse(case.spec).name for case in CASES} == BACKBONES.offers().keys()
