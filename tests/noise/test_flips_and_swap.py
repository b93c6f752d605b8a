import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisybench import corrupt
from noisybench.contracts import InputError
from noisybench.registry.catalogue import NOISE_MODELS

MODELS = ["flip", "swap", "missing", "spurious", "uniform"]


def random_labels(seed, labels=30, density=0.1, rows=1500):
    return np.random.default_rng(seed).random((rows, labels)) < density


def defined_rates(model, labels, rate):
    average = labels.sum(axis=1).mean()
    balanced = rate * average / (labels.shape[1] - average)
    return {"missing": (rate, 0), "spurious": (0, balanced), "uniform": (rate, rate)}.get(model, (rate, balanced))


@pytest.mark.parametrize("model", MODELS)
@given(seed=st.integers(0, 2**31), rate=st.floats(0.02, 0.95), density=st.sampled_from([0.03, 0.1, 0.15]))
def test_measured_rates_follow_the_definition(model, seed, rate, density):
    labels = random_labels(seed, density=density)
    observed = corrupt(labels, model, rate, seed)
    for flipped, expected in zip(
        (~observed[labels], observed[~labels]), defined_rates(model, labels, rate), strict=True
    ):
        assert abs(flipped.mean() - expected) <= 5 * np.sqrt(expected * (1 - expected) / flipped.size)


@pytest.mark.parametrize("model", MODELS)
def test_the_rates_given_to_methods_are_the_defined_ones(model):
    labels = random_labels(0)
    rates = NOISE_MODELS.build(model).component.rates(labels, 0.4)
    assert (rates.missing, rates.spurious) == pytest.approx(defined_rates(model, labels, 0.4))


@pytest.mark.parametrize("model", MODELS)
def test_the_seed_decides_and_the_input_stays(model):
    labels = random_labels(0).astype(np.int8)
    before = labels.copy()
    first = corrupt(labels, model, 0.4, seed=1)
    assert first.dtype == np.int8
    assert np.array_equal(first, corrupt(labels, model, 0.4, seed=1))
    assert not np.array_equal(first, corrupt(labels, model, 0.4, seed=2))
    assert np.array_equal(corrupt(labels, model, 0), before)
    assert np.array_equal(labels, before)


@given(seed=st.integers(0, 2**31), rate=st.floats(0, 1), density=st.floats(0, 1), width=st.integers(1, 8))
def test_swap_keeps_each_rows_count_even_when_classes_run_out(seed, rate, density, width):
    labels = random_labels(seed, width, density, rows=50)
    assert np.array_equal(corrupt(labels, "swap", rate, seed).sum(axis=1), labels.sum(axis=1))


def test_swap_example():
    observed = corrupt(np.tile([1, 1, 0, 0], (20_000, 1)), "swap", 0.3)
    assert observed.mean(axis=0) == pytest.approx([0.7, 0.7, 0.3, 0.3], abs=0.015)


def test_impossible_rates_are_refused():
    with pytest.raises(InputError, match=r"highest possible rate is 0\.333"):
        corrupt([[1, 1, 1, 0]], "flip", 0.5)
    with pytest.raises(InputError, match=r"write 0\.2"):
        corrupt([[1, 0]], "flip", 20)
