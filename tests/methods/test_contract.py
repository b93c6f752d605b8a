"""What every registered method must do."""

from pathlib import Path

import numpy as np
import pytest
import torch

from noisybench.pipeline.fitting import fit, predict
from noisybench.registry.catalogue import METHODS
from noisybench.training import checkpoints
from tests.contract import ALL_METHODS, dataset_for
from tests.support import prepare, train

every_method = pytest.mark.parametrize("method", ALL_METHODS)


@every_method
def test_the_same_seed_gives_the_same_finite_scores_and_the_labels_stay(method):
    dataset = dataset_for(method)
    first = train(method, dataset)
    torch.rand(3), np.random.rand(3)  # what ran in between must not matter
    second = train(method, dataset)
    assert (first.scores.shape, first.scores.dtype) == (dataset.test.labels.shape, np.float32)
    assert np.isfinite(first.scores).all()
    assert np.ptp(first.scores, axis=0).any()
    assert np.array_equal(first.scores, second.scores)
    assert np.array_equal(first.task.labels, first.draw.observed)
    assert np.array_equal(first.task.validation_labels, first.draw.validation_labels)


def empty_rows_and_a_label_without_positives(labels):
    labels[::2] = labels[:, 1] = False


@every_method
@pytest.mark.parametrize(
    ("data", "protocol"),
    [
        pytest.param(
            {"edit": empty_rows_and_a_label_without_positives}, {"rate": 0}, id="rate 0, empty rows and label"
        ),
        pytest.param({"labels": 2}, {}, id="two labels"),
        pytest.param({}, {"validation": 0, "select": "last", "threshold": "nominal"}, id="no validation"),
    ],
)
def test_awkward_data_gives_finite_scores(method, data, protocol):
    assert np.isfinite(train(method, dataset_for(method, **data), **protocol).scores).all()


@every_method
def test_a_cell_that_is_interrupted_again_and_again_ends_the_same(method, tmp_path, monkeypatch):
    dataset = dataset_for(method)
    whole = train(method, dataset)
    epochs = [
        f"training {number}, epoch {epoch + 1}/"
        for number, history in enumerate(whole.outcome.history, 1)
        for epoch in range(len(history["loss"]))
    ]
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)

    def attempt(stop_at):
        def report(progress):
            if progress.startswith(stop_at):
                raise KeyboardInterrupt

        setup, task, encoded, _ = prepare(method, dataset)
        outcome = fit(setup, task, encoded.state, report=report, checkpoints=tmp_path)
        return predict(outcome.predictor, encoded.splits["test"], len(task.label_names))

    for stop_at in dict.fromkeys(epochs[len(epochs) // 3 :][:1] + epochs[-1:]):
        with pytest.raises(KeyboardInterrupt):
            attempt(stop_at)
    assert np.array_equal(attempt("never"), whole.scores)


@pytest.mark.parametrize("name", METHODS.offers())
def test_a_method_says_where_it_comes_from_and_its_search_ranges_are_valid(name):
    kind = METHODS.load(name)
    assert bool(kind.citation) or kind.faithfulness == "original"
    assert kind.departures or kind.faithfulness != "adapted"
    for option, field in kind.model_fields.items():
        search = (field.json_schema_extra or {}).get("search", {})
        if option != "lr_scale":
            for value in search.get("choices", [search[end] for end in ("low", "high") if end in search]):
                assert getattr(kind(**{option: value}), option) == value


def test_the_reference_page_is_what_the_classes_say(cli):
    page = Path(__file__).parents[2] / "docs/method-reference.md"
    assert page.read_text(encoding="utf-8") == cli("list", "methods", "--markdown").stdout, "run `make docs`"


def test_details_in_the_terminal(cli):
    shown = cli("list", "methods", "--details").stdout
    assert max(map(len, shown.splitlines())) <= 80
    words = " ".join(shown.split())
    for text in (
        "NAACL 2024",
        "Needs single-label regulators, trusted rows",
        "alpha=0.7",
        "reconstructed without a source",
    ):
        assert text in words
