import numpy as np
import pytest
import torch

from noisybench.contracts import Task
from noisybench.toolkit.anchors import dual_t_rates
from noisybench_baselines.multi_t import (
    MultiT,
    Solutions,
    candidates,
    decompose,
    disagreement,
    scaled_by_group,
    small_loss_rows,
)
from tests.support import tensor, train


def example():
    """1,000 rows of two labels, and the selected ones."""
    counts, selected = (522, 168, 128, 182), (504, 126, 72, 168)
    labels = np.repeat(np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool), counts, axis=0)
    return labels, np.concatenate([np.arange(count) < kept for count, kept in zip(counts, selected, strict=True)])


def test_decomposition_worked_example():
    labels, selected = example()
    solutions = decompose(labels, 0, selected)
    assert [*solutions.prior, *solutions.determinant] == pytest.approx([0.3, 0.105])
    np.testing.assert_allclose(solutions.rates, [[0.2, 0.1]])


@pytest.mark.parametrize("value", [False, True])
def test_a_constant_partner_is_skipped(value):
    labels, selected = example()
    solutions = decompose(np.column_stack([labels, np.full(len(labels), value)]), 0, selected)
    np.testing.assert_allclose(solutions.rates, [[0.2, 0.1]])


@pytest.mark.parametrize(
    ("aggregation", "scores"), [("plain", [0.38, 0.30, 0.52]), ("weighted", [0.0038, 0.0182, 0.0622])]
)
def test_aggregation_worked_example(aggregation, scores):
    rates = np.array([[0.20, 0.10], [0.26, 0.12], [0.30, 0.30]])
    solutions = Solutions(np.full(3, 0.3), np.array([0.2, 0.01, -0.01]), rates)
    assert disagreement(rates, solutions, aggregation) == pytest.approx(scores)


def test_candidates_are_rates_after_rounding_up_the_barely_negative():
    rates = np.array([[0.2, -0.02], [0.2, -0.04], [0.6, 0.4], [0.1, 0.1], [0.1, 0.1]])
    solutions = Solutions(np.array([0.3, 0.3, 0.3, 1.1, -0.1]), np.ones(5), rates)
    assert candidates(solutions, labels=10).tolist() == [[0.2, 0]]


def test_losses_are_scaled_within_each_label_and_observed_value():
    losses = tensor([[1, 7], [3, 8], [2, 9], [10, 11], [10, 7]])
    positive = torch.tensor([[1, 0], [1, 0], [1, 0], [0, 0], [0, 0]]).bool()
    assert scaled_by_group(losses, positive).T.tolist() == [[0, 1, 0.5, 0, 0], [0, 0.25, 0.5, 1, 0]]


def test_a_group_of_equal_losses_is_selected_whole():
    losses, observed = np.array([0, 0.1, 0.05, 0.9, 1, 0.7, 0.7]), np.arange(7) < 5
    assert small_loss_rows(losses, observed, seed=0).tolist() == [True, True, True, False, False, True, True]


def test_each_label_takes_its_route_and_a_perfect_selection_gives_the_injected_rates():
    rng, rows = np.random.default_rng(0), 20_000
    clean = rng.random((rows, 1)) < [0.3, 0.4, 0.001]
    clean[:, 2] &= np.arange(rows) % 2 == 0
    observed = np.where(clean, rng.random(clean.shape) >= 0.3, rng.random(clean.shape) < [0.1, 0.1, 0])
    losses = (clean != observed) + 0.05 * rng.random(clean.shape)
    probabilities = np.where(clean, 0.9, 0.05)
    task = Task("features", ("a", "b", "rare"), None, observed, None, None, None, seed=0)

    rates, routes = MultiT().estimate(task, probabilities, losses)

    assert list(routes.values()) == [2, 1, 0]
    assert rates.missing[:2] == pytest.approx([0.3, 0.3], abs=0.03)
    assert rates.spurious[:2] == pytest.approx([0.1, 0.1], abs=0.03)
    assert rates.missing[2] == dual_t_rates(probabilities, observed).missing[2]


def test_a_label_without_a_telling_partner_falls_back():
    observed = np.column_stack([np.arange(200) < 100, np.zeros(200, bool)])
    task = Task("features", ("a", "empty"), None, observed, None, None, None, seed=0)
    _, routes = MultiT().estimate(task, np.where(observed, 0.8, 0.1), np.zeros(observed.shape))
    assert list(routes.values()) == [0, 1, 1]


def test_the_routes_are_reported():
    few, many = (train(f"multi-t[least_selected={least}]").outcome.diagnostics.facts for least in (3, 1000))
    assert sum(few.values()) == many["labels by Dual-T, too few selected rows"] == 5
    assert few["labels by correlation"] > 0
