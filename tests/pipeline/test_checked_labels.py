"""The labels of checked rows and pairs as they were before: who gets them, and what nobody gets."""

import gc
from dataclasses import replace
from types import FunctionType, ModuleType

import numpy as np
import pytest

from noisybench.contracts import Method
from tests.support import prepare, toy_dataset, train


class Asks(Method):
    wants: tuple[str, ...] = ("checked",)

    def needs(self):
        return set(self.wants)

    def fit(self, task, trainer):
        return trainer.train()


def with_real_noise():
    dataset = toy_dataset(rows=300)
    wrong = np.random.default_rng(1).random(dataset.train.labels.shape) < 0.2
    return replace(dataset, train=replace(dataset.train, noisy_labels=dataset.train.labels ^ wrong))


def reachable_arrays(*roots):
    """Every array that a method could get at from its arguments, through attributes, closures and views' bases."""
    seen, waiting = {}, list(roots)
    while waiting:
        value = waiting.pop()
        if id(value) in seen or isinstance(value, type | ModuleType):
            continue
        seen[id(value)] = value
        if isinstance(value, np.ndarray):
            waiting.append(value.base)
        else:
            waiting += (value.__closure__ or ()) if isinstance(value, FunctionType) else gc.get_referents(value)
    return [value for value in seen.values() if isinstance(value, np.ndarray)]


def all_that_it_is_given(wants, dataset):
    given = []

    class Spy(Asks):
        def fit(self, task, trainer):
            given.extend(array.tobytes() for array in reachable_arrays(task, trainer))
            return trainer.train()

    return train(Spy(wants=wants), dataset, noise="real", epochs=1).draw, sorted(given)


def test_trusted_rows_come_with_both_labellings():
    dataset = with_real_noise()
    _, task, _, draw = prepare(Asks(), dataset, noise="real")
    assert np.array_equal(task.checked.before, dataset.train.noisy_labels[draw.train_rows])
    assert np.array_equal(task.checked.pairs, np.tile(draw.trusted[:, None], 5))
    assert np.array_equal(task.labels[draw.trusted], draw.clean[draw.trusted])
    assert not task.checked.before.flags.writeable


def test_without_the_need_the_earlier_labels_are_out_of_reach():
    dataset, others = with_real_noise(), ("trusted", "regulators")
    draw, given = all_that_it_is_given(others, dataset)
    noisy = dataset.train.noisy_labels.copy()
    noisy[draw.train_rows[draw.trusted]] ^= True
    altered = replace(dataset, train=replace(dataset.train, noisy_labels=noisy))
    assert all_that_it_is_given(others, altered)[1] == given
    assert all_that_it_is_given(("checked",), altered)[1] != all_that_it_is_given(("checked",), dataset)[1]
    with pytest.raises(LookupError, match="did not declare 'checked'"):
        _ = prepare(Asks(wants=others), dataset, noise="real")[1].checked


def test_no_method_can_reach_the_reference_labels_of_other_rows():
    dataset, wants = with_real_noise(), ("trusted", "regulators", "checked")
    draw, given = all_that_it_is_given(wants, dataset)
    reference = ~dataset.train.labels
    reference[draw.train_rows[draw.trusted]] ^= True
    test = replace(dataset.test, labels=~dataset.test.labels)
    altered = replace(dataset, train=replace(dataset.train, labels=reference), test=test)
    assert all_that_it_is_given(wants, altered)[1] == given


def own_task(**columns):
    dataset = with_real_noise()
    own = replace(dataset, train=replace(dataset.train, **columns), user_file=True)
    return prepare(Asks(), own, rate=0, injected=False, validation=0)[1]


def test_single_checked_pairs_of_a_users_data_pass_through():
    rows = with_real_noise().train
    pairs = np.random.default_rng(2).random(rows.labels.shape) < 0.1
    task = own_task(labels=np.where(pairs, rows.labels, rows.noisy_labels), checked=pairs)
    assert np.array_equal(task.checked.pairs, pairs)
    assert np.array_equal(task.checked.before, rows.noisy_labels)


def test_a_users_trusted_rows_count_as_checked_only_beside_their_earlier_labels():
    rows, trusted = with_real_noise().train, np.arange(300) < 40
    partly_checked = np.where(trusted[:, None], rows.labels, rows.noisy_labels)
    assert np.array_equal(own_task(labels=partly_checked, trusted=trusted).checked.pairs.all(axis=1), trusted)
    assert not own_task(labels=partly_checked, trusted=trusted, noisy_labels=None).checked.pairs.any()
    assert not own_task(trusted=trusted).checked.pairs.any()  # the second labelling is another process's
