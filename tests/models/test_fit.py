import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

import noisybench
from tests.models.files import QUICK_FLAGS, quick_fit, toy_table, write_csv


def words(text):
    return " ".join(text.split())


def test_a_file_without_splits_loses_only_its_validation_rows(cli):
    ran = cli("fit", write_csv(toy_table(), "a.csv"), "--out", "model", *QUICK_FLAGS)
    assert ran.exit_code == 0
    for text in (
        "label precision recall F1 support",
        "Measured on the 12 rows held out from training",
        "also chose the epoch and the threshold",
        "as noisy as the rest",
        "trained on 108 rows",
    ):
        assert text in words(ran.stdout)
    assert sorted(path.name for path in Path("model").iterdir()) == [
        "encoder.npz",
        "held-out.csv",
        "model.json",
        "seen-rows.npy",
        "weights.safetensors",
    ]


def test_the_default_method_needs_no_flag_and_is_told_of_trusted_rows(cli):
    table = toy_table("features").assign(trusted=[1, 0, 0] * 40)
    assert cli("fit", write_csv(table, "a.csv"), "--out", "model", "--epochs", 2).exit_code == 0
    method = json.loads(Path("model/model.json").read_text())["method"]
    assert (method["name"], method["options"]["trusted"]) == ("crossfit", True)


def test_a_label_that_no_training_row_has_is_counted(cli):
    table = toy_table(rows=6).assign(split=["train"] * 4 + ["validation", "test"])
    table["labels"] = [["a"], ["b"], ["a", "b"], ["a"], ["b"], ["once"]]
    shown = words(cli("fit", write_csv(table, "a.csv"), "--out", "model", *QUICK_FLAGS).stdout)
    assert "the 1 row of the test split" in shown
    assert "so not learned: 1 of 3 labels" in shown


def test_the_figures_are_those_of_the_saved_model_on_the_test_split(tmp_path):
    table = toy_table("features", rows=200)
    write_csv(table[:140], tmp_path / "train.csv"), write_csv(table[140:], tmp_path / "test.csv")
    training = quick_fit(tmp_path, tmp_path / "model")
    binary = MultiLabelBinarizer().fit(table.labels)
    predicted = noisybench.predict(tmp_path / "model", tmp_path / "test.csv").labels
    truth, found = binary.transform(table.labels[140:]), binary.transform(predicted)
    *shares, support = precision_recall_fscore_support(truth, found)
    stored = pd.read_csv(tmp_path / "model/held-out.csv")
    np.testing.assert_allclose(stored[["precision", "recall", "F1"]].T, 100 * np.array(shares), atol=0.006)
    assert stored.support.tolist() == support.tolist()
    micro = precision_recall_fscore_support(truth, found, average="micro")[:3]
    np.testing.assert_allclose(training.held_out.overall[["precision", "recall", "F1"]].iloc[0], 100 * np.array(micro))
    assert 70 < stored.F1.mean() < 100
    assert "60 rows of the test split, which had no part in any choice" in training.held_out.account


def test_test_labels_choose_nothing(tmp_path):
    table = toy_table().assign(split=["train"] * 90 + ["test"] * 30)
    other = table.assign(labels=[*table.labels[:90], *table.labels[:89:-1]])
    first, second = (quick_fit(write_csv(rows, tmp_path / "a.csv"), tmp_path / "m").model for rows in (table, other))
    np.testing.assert_equal(first.weights, second.weights)
    assert first.threshold == second.threshold


def test_a_test_split_without_labels_is_passed_over(tmp_path):
    table = toy_table().assign(split=["train"] * 90 + ["test"] * 30)
    table["labels"] = [*table.labels[:90], *[[]] * 30]
    assert quick_fit(write_csv(table, tmp_path / "a.csv"), tmp_path / "model").held_out.rows == 9


def test_without_validation_every_row_trains_and_nothing_is_claimed(cli):
    ran = cli("fit", write_csv(toy_table(), "a.csv"), "--out", "model", *QUICK_FLAGS, "--validation", 0)
    assert "No row was held out" in ran.stdout
    assert "trained on 120 rows, with the threshold 0.5." in ran.stdout
    assert "support" not in ran.stdout


def test_a_given_threshold_is_kept_and_not_said_to_be_chosen(tmp_path):
    training = quick_fit(write_csv(toy_table(), tmp_path / "a.csv"), tmp_path / "model", threshold=0.3)
    assert training.model.threshold == 0.3
    assert "also chose the epoch," in training.held_out.account


def test_many_labels_are_cut_short_and_stay_text(cli):
    names = ("=1+1", "[red]", "\x1b[2J", *(f"l{number}" for number in range(40)))
    table = toy_table("features", names=names)
    table["labels"] = [[*labels, *names[:3]] for labels in table.labels]
    table.to_json("a.jsonl", orient="records", lines=True)
    shown = cli("fit", "a.jsonl", "--out", "model", *QUICK_FLAGS).stdout
    assert "The 30 commonest of 43 labels" in shown
    assert ("[red]" in shown, "\x1b" in shown, max(map(len, shown.splitlines())) <= 80) == (True, False, True)
    assert {"'=1+1", "l39"} < set(pd.read_csv("model/held-out.csv").label)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method", "ilcao"], "Did you mean 'ilaco'"),
        (["--method", "tlcm"], "needs trusted rows, and the file marks none"),
        (["--method", "ccmn[rates=true]"], "needs the true noise"),
        (["--backbone", "bilstm"], "reads text"),
        (["--validation", "10"], "write 0.1"),
        (["--validation", "0", "--threshold", "validation"], "no row can choose the threshold"),
        (["--threshold", "2"], "probability"),
        (["--seed", "-1"], " seed=-1"),
        (["--epochs", "0"], "epochs=0"),
        (["--device", "tpu"], "no device"),
    ],
)
def test_bad_settings_are_refused(cli, flags, message):
    ran = cli("fit", write_csv(toy_table("features"), "a.csv"), "--out", "model", "--method", "bce", *flags)
    assert (ran.exit_code, message in ran.stderr, Path("model").exists()) == (2, True, False), ran.stderr


def test_a_trusted_column_reaches_the_method(tmp_path):
    table = toy_table().assign(trusted=[1, 0, 0] * 40)
    assert quick_fit(write_csv(table, tmp_path / "a.csv"), tmp_path / "model", "tlcm").held_out.overall.F1[0] > 50


def test_divergence_saves_nothing(cli):
    diverging = ["--method", "bce[lr_scale=1e30]", "--backbone", "mlp"]
    ran = cli("fit", write_csv(toy_table("features"), "a.csv"), "--out", "model", *diverging)
    assert (ran.exit_code, "No model was saved" in ran.stderr, Path("model").exists()) == (1, True, False)


def test_run_without_noise_says_that_the_test_labels_are_noisy(cli):
    grid = ["--methods", "bce", "--noise", 0, "--seeds", 1, "--epochs", 1, "--debug", "--device", "cpu"]
    ran = cli("run", "--datasets", write_csv(toy_table("features"), "a.csv"), *grid)
    assert "Warning: a.csv: no noise is injected, so its test labels are as noisy as the rest" in ran.stderr
    for board in (ran.stdout, cli("leaderboard").stdout, Path("results/leaderboard.md").read_text(encoding="utf-8")):
        assert "test labels as noisy as the rest" in words(board)
        assert "clean test labels" not in words(board)
