from dataclasses import replace

import numpy as np
import pytest
import torch

from noisybench.contracts import Rates, UnsupportedError
from noisybench.toolkit.correction import corrected_loss, normalise_rows
from noisybench.toolkit.losses import bce
from noisybench.toolkit.rates import even_matrix
from noisybench_methods.tlcm import capped, corruption_matrix, single_label_matrix, with_pooled_rows
from tests.support import tensor, toy_dataset, train

Z, Y = tensor([[2, -1, 0.5], [-3, 1, 0]]), tensor([[1, 0, 0], [0, 0, 1]])
SINGLE = tensor([[2, 0, -1], [-1, 1, 0], [0, -2, 2]])
GOLD_LOGITS, GOLD_LABELS = tensor([[1, 0.5, -2], [-1, 0, 1.5]]), tensor([[1, 1, 0], [0, 1, 1]])
REGULATOR = single_label_matrix(SINGLE, torch.arange(3))
ESTIMATE = corruption_matrix(GOLD_LOGITS, GOLD_LABELS, REGULATOR)
SILVER = torch.tensor([False, False])


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        (REGULATOR, [[0.843795, 0.114195, 0.042010], [0.090031, 0.665241, 0.244728], [0.117310, 0.015876, 0.866813]]),
        (
            corruption_matrix(GOLD_LOGITS, GOLD_LABELS, None),
            [[0.731059, 0.622459, 0.119203], [0.5, 0.561230, 0.468389], [0.268941, 0.5, 0.817574]],
        ),
        (ESTIMATE, [[1.484823, 0.071414, -0.083515], [0.109478, 1.161435, 0.258705], [0.296221, -0.149365, 1.439659]]),
        (normalise_rows(ESTIMATE), [[0.954111, 0.045889, 0], [0.071572, 0.759297, 0.169131], [0.170646, 0, 0.829354]]),
    ],
)
def test_the_matrices(matrix, expected):
    np.testing.assert_allclose(matrix, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        (ESTIMATE, 1.395255),
        (normalise_rows(ESTIMATE), 0.750427),
        (tensor(even_matrix(Rates(0.4, 0.2), 3, 1.0)), 1.267010),
        (tensor(np.eye(3)), 1.157756),
    ],
)
def test_the_silver_loss(matrix, expected):
    assert corrected_loss(Z, Y, SILVER, matrix, "asl").sum().item() == pytest.approx(expected, abs=1e-5)


def test_gold_rows_and_the_identity_matrix_give_the_plain_loss():
    torch.testing.assert_close(corrected_loss(Z, Y, ~SILVER, ESTIMATE, "bce"), bce(Z, Y))
    assert corrected_loss(Z, Y, SILVER, tensor(np.eye(3)), "bce").sum().item() == pytest.approx(3.469263, abs=1e-5)


def test_a_saturated_mixture_has_a_finite_loss_and_gradient():
    logits = Z.float().mul(30).requires_grad_()
    loss = corrected_loss(logits, Y.float(), SILVER, torch.full((3, 3), 5.0), "bce").sum()
    loss.backward()
    assert loss.isfinite() & logits.grad.isfinite().all()


def test_absent_classes_get_the_unit_vector():
    regulator = single_label_matrix(SINGLE[:1], torch.tensor([0]))
    assert regulator[1:].tolist() == [[0, 1, 0], [0, 0, 1]]
    assert corruption_matrix(GOLD_LOGITS[:1], GOLD_LABELS[:1], regulator)[2].tolist() == [0, 0, 1]
    assert normalise_rows(tensor([[-1, 0], [1, 3]])).tolist() == [[1, 0], [0.25, 0.75]]


def test_a_class_without_regulators_borrows_the_average_one():
    classes = torch.tensor([0, 1])
    pooled = with_pooled_rows(single_label_matrix(SINGLE[:2], classes), classes)
    torch.testing.assert_close(pooled[:2], REGULATOR[:2])
    np.testing.assert_allclose(pooled[2], [0.122741, 0.122741, 0.754518], atol=1e-5)
    assert torch.equal(with_pooled_rows(torch.eye(3), classes[:0]), torch.eye(3))


def test_the_cap_holds_for_each_class():
    classes = np.array([0, 1, 0, 0, 2, 0, 1, 1])
    assert np.bincount(classes[capped(classes, 2, np.random.default_rng(0))]).tolist() == [2, 2, 1]


def test_the_switches_change_what_is_needed_and_used():
    plain, true = train("tlcm[regulators=false]", noise="swap"), train("tlcm[matrix=true]", noise="missing")
    assert set(plain.task.extras) == {"trusted"}
    assert list(plain.outcome.diagnostics.matrices) == ["without regulators"]
    assert len(true.outcome.history) == 1
    np.testing.assert_allclose(true.outcome.diagnostics.matrices["given"], 0.7 * np.eye(5), atol=1e-6)
    assert not np.array_equal(train("tlcm[regulator_cap=1]").scores, train("tlcm").scores)


def test_regulators_bring_the_estimate_nearer_the_truth_and_the_literal_rows_sum_past_one():
    data = toy_dataset(rows=1500, labels=8)
    matrices = train("tlcm", data, "mlp", noise="swap").outcome.diagnostics.matrices
    errors = {name: abs(np.diag(matrix).mean() - 0.7) for name, matrix in matrices.items()}
    assert errors["with regulators"] < errors["without regulators"] / 2
    assert train("tlcm-literal", data, "mlp", noise="swap").outcome.diagnostics.facts["mean row sum"] > 3


def test_a_file_whose_rows_are_all_trusted_is_skipped():
    dataset = toy_dataset()
    dataset = replace(dataset, train=replace(dataset.train, trusted=np.ones(160, bool)))
    with pytest.raises(UnsupportedError, match="every row is trusted"):
        train("tlcm", dataset, rate=0, injected=False)
