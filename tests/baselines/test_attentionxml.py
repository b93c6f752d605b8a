import math

import numpy as np
import pytest
import torch
from torch import nn

from noisybench.contracts import NetworkSpec
from noisybench_baselines.attentionxml import AdaptiveClipping, AttentionXml, patience
from noisybench_baselines.httn import Httn
from noisybench_baselines.lsfa import Lsfa
from tests.support import prepare, toy_dataset, train


def clipped(norms):
    clipping, parameter, results = AdaptiveClipping.on(torch.device("cpu")), nn.Parameter(torch.zeros(2)), []
    for norm in norms:
        parameter.grad = norm * torch.tensor([0.6, 0.8])
        clipping([parameter])
        results.append(parameter.grad.norm().item())
    return results


def test_clipping_worked_example():
    assert clipped([0.1] * 5 + [3, 3, 3]) == pytest.approx([0.1] * 5 + [0.5, 1, 2])


def test_the_first_five_steps_are_not_clipped():
    assert clipped([100] * 6) == pytest.approx([100] * 5 + [5])


def test_clipping_outlives_an_overflow():
    assert clipped([0.1] * 5 + [math.nan, 3])[-1] == pytest.approx(1)


def test_default_size_is_the_authors():
    spec = NetworkSpec((500,), np.full(54, 0.1), {"words": np.array(["a"])})
    network = AttentionXml().own_backbone(None).network(spec)
    assert sum(p.numel() for name, p in network.named_parameters() if "embedding" not in name) == 1_303_041


def test_patience_is_converted_from_checks_to_epochs():
    assert patience(50, rows=15_249, batch_size=40) == 14


@pytest.mark.parametrize(("first", "averaged"), [(1, 2), (10, 0)])
def test_it_reports_whether_the_weights_are_averaged(first, averaged):
    method = AttentionXml(embedding=4, hidden=4, head_size=4, average_from=first)
    facts = train(method, toy_dataset("text"), select="last").outcome.diagnostics.facts
    assert facts == {"epochs in the weight average": averaged}


@pytest.mark.parametrize(("kind", "frozen"), [(AttentionXml, True), (Lsfa, True), (Httn, False)])
def test_options_reach_the_own_backbone(tmp_path, kind, frozen):
    path = tmp_path / "vectors.txt"
    path.write_text("topic0 1 2 3\n")
    setup, task, encoded, _ = prepare(kind(vectors=path, hidden=5, tokens=4, batch_size=7), toy_dataset("text"))
    reader = setup.backbone.network(NetworkSpec((4,), np.full(5, 0.3), encoded.state)).reader
    assert (task.inputs.shape[1], reader.width, reader.embedding.embedding_dim) == (4, 10, 3)
    assert reader.embedding.weight.requires_grad != frozen
    assert setup.recipe.batch_size == 7
    assert setup.method.files() == setup.backbone.files() == [path]
