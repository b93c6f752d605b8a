"""What release 0.2 stored of tables that today's readers take otherwise, or refuse."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import noisybench
from tests.auditing.scripted import flat, lines, save

RELEASED = Path(__file__).parents[1] / "fixtures/released-0.2"
QUICK = ["--method", "bce", "--backbone", "linear", "--epochs", 1, "--device", "cpu"]
AGAIN = ["--method", "crossfit[rounds=1]", *QUICK[2:]]
IMPLIED = {
    "author-feature": {"features": "x0..author"},
    "confidence": {"value": "none"},
    "few-authors": {"group": "none"},
    "image-lines": {"merge": "none"},
    "lines": {"merge": "none"},
    "mixed": {"blank": "absent"},
    "shown": {},
    "signed-column": {"labels": "bug..login"},
    "tags": {"separator": "comma"},
    "words": {"text": "word"},
}


def having(file):
    return sorted(path.parent.name for path in (RELEASED / "readings").glob(f"*/{file}"))


@pytest.fixture
def stored(cli, tmp_path, monkeypatch):
    def enter(name):
        if name == "image-lines":
            shutil.copytree(RELEASED / "models/images", tmp_path / "models/images")
        monkeypatch.chdir(shutil.copytree(RELEASED / "readings" / name, tmp_path / "readings" / name))

    return enter


def stored_json(path):
    return json.loads(Path(path).read_bytes())


def decisions():
    return [line for line in Path("audit/decisions.jsonl").read_text().splitlines() if line.startswith('{"uid"')]


@pytest.mark.parametrize("name", IMPLIED)
def test_a_review_has_the_same_decisions_and_corrected_copy(cli, stored, name):
    stored(name)
    [copy] = Path("audit").glob("corrected*")
    content, expected = copy.read_bytes(), stored_json("expected.json")
    for _ in range(2):  # the second time, the record has today's format
        found = cli("review", "audit", "--json")
        assert found.exit_code == 0, found.stderr
        assert json.loads(found.stdout).items() >= expected.items()
        assert (list(Path("audit").glob("corrected*")), copy.read_bytes()) == ([copy], content)
        assert stored_json("audit/audit.json")["implied"] == IMPLIED[name]
    assert "Nothing is new" in cli("review", "audit", "--add", "decided.csv").stderr


@pytest.mark.parametrize("name", sorted(IMPLIED.keys() - {"image-lines", "shown"}))
def test_fit_follows_every_decision_with_the_command_of_that_release(cli, stored, name):
    stored(name)
    found = cli("fit", "table.csv", "--review", "audit", "--out", "new", *QUICK)
    assert found.exit_code == 0, found.stderr
    assert "Following 8 decisions in audit, of which 6 changed a label." in flat(found.stderr)


def test_fit_reads_the_table_as_the_user_now_says(cli, stored):
    stored("mixed")
    assert cli("review", "audit", "--json").exit_code == 0
    found = cli("fit", "table.csv[blank=unknown]", "--review", "audit", "--out", "new", *QUICK)
    assert (found.exit_code, "blank label values as unknown" in flat(found.stderr)) == (0, True)


def test_a_new_audit_reads_the_table_as_it_is_read_today_and_keeps_the_decisions(cli, stored):
    stored("mixed")
    assert cli("audit", "table.csv", *AGAIN).exit_code == 0
    found = noisybench.review("audit")
    assert (stored_json("audit/audit.json")["dataset"], found.decided, found.unknown > 0) == ("../table.csv", 8, True)


def test_a_new_audit_that_would_read_other_inputs_names_the_earlier_reading(cli, stored):
    stored("author-feature")
    assert "table.csv[features=x0..author]" in cli("audit", "table.csv", *AGAIN).stderr


def test_an_edited_table_is_not_taken_for_another_reading(cli, stored):
    stored("lines")
    before = {path: path.read_bytes() for path in Path("audit").iterdir()}
    save("table.csv", lines("table.csv")[1:])
    assert "it has changed since, or no option reads it" in flat(cli("review", "audit", "--json").stderr)
    assert {path: path.read_bytes() for path in Path("audit").iterdir()} == before


def test_decisions_on_the_label_1_of_a_signed_list_are_set_aside_and_change_no_place(cli, stored):
    stored("signed-lists")
    made, copy = decisions(), Path("audit/corrected.csv").read_bytes()
    refusal = flat(cli("review", "audit", "--json").stderr)
    assert "no option reads it as that release did" in refusal
    assert "unknown=-1" in refusal
    assert "can follow no decision" in cli("fit", "table.csv[unknown=-1]", "--review", "audit", "--out", "new").stderr
    assert cli("audit", "table.csv[unknown=-1]", *AGAIN).exit_code == 0
    found = noisybench.review("audit")
    assert (found.decided, found.changed, decisions()) == (0, 0, made)
    assert Path("audit/corrected.1.csv").read_bytes() == copy
    asked = {(line["row"], line["label"].lstrip("'")) for line in lines("decided.csv")}
    assert {(line["row"], line["label"].lstrip("'")) for line in lines("audit/set-aside.csv")} == asked


def test_an_export_and_a_model_of_signed_lists_say_that_no_option_reads_them(cli, stored):
    stored("signed-lists")
    assert "no option reads them" in flat(cli("import", "tasks", "--name", "mine").stderr)
    assert "No option reads it" in flat(cli("evaluate", "model", "new.csv[unknown=-1]").stderr)


@pytest.mark.parametrize("name", ["author-feature", "lines", "mixed"])
def test_an_export_is_imported_with_the_same_scores(stored, name):
    stored(name)
    table, expected = noisybench.import_scores("tasks", "mine", "again"), pd.read_csv("imported/results.csv")
    scores = ["P@1", "P@3", "N@3", "mAP", "CF1", "OF1", "validation_score"]
    np.testing.assert_allclose(table[scores], expected[scores])
    assert table[["dataset", "data_hash", "draw"]].equals(expected[["dataset", "data_hash", "draw"]])


@pytest.mark.parametrize("name", having("model"))
def test_a_model_predicts_as_it_did(cli, stored, name):
    stored(name)
    assert cli("predict", "model", "new.csv", "--out", "again.csv").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("predicted.csv"), atol=1e-6)


@pytest.mark.parametrize("name", [name for name in having("model") if name in IMPLIED])
def test_a_model_is_evaluated_as_it_was(stored, name):
    stored(name)
    found, expected = noisybench.evaluate_model("model", "new.csv"), stored_json("evaluated.json")
    assert (found.rows, found.labels) == (expected["rows"], expected["labels"])
    for metric, figures in expected["metrics"].items():
        allowed = [figures["model"]["value"]]
        if (name, metric) == ("lines", "mAP"):
            # The stored figure is from a processor that rounded the scores of equal rows apart. Others keep the ties.
            scores = pd.read_csv("predicted.csv").filter(like="score_").round(5)
            allowed.append(100 * average_precision_score(pd.get_dummies(pd.read_csv("new.csv").label), scores))
        assert found.metrics[metric].model.value in [pytest.approx(value) for value in allowed]


def test_evaluate_says_how_it_read_and_takes_the_users_option(cli, stored):
    stored("mixed")
    assert "with blank=absent" in flat(cli("evaluate", "model", "new.csv").stderr)
    assert noisybench.evaluate_model("model", "new.csv[blank=unknown]").unknown > 0


def test_a_model_is_not_evaluated_on_joined_lines_that_may_deny_their_label(cli, stored):
    stored("confidence")
    rows = lines("new.csv")
    save("new.csv", [*rows, *(row | {"label": "other", "confidence": 0} for row in rows)])
    assert "value=confidence" in cli("evaluate", "model", "new.csv").stderr


def test_results_of_real_noise_that_is_only_spurious_keep_their_scores_and_name_that_noise(cli):
    folder = RELEASED / "spurious"
    found = json.loads(cli("leaderboard", folder / "results", "--format", "json").stdout)
    for new, old in zip(found["overall"], stored_json(folder / "leaderboard.json")["overall"], strict=True):
        assert new.items() >= old.items()
    printed = flat(cli("leaderboard", folder / "results").stdout)
    assert "measured bce" in printed
    assert "8.57% of the true negatives are spurious" in printed
