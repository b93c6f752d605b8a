"""The results, grid files, models and pickles that each release stored open whole, with the same figures."""

import io
import json
import pickle
import pickletools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import noisybench
from noisybench.grid.components import resolve
from noisybench.grid.request import Request
from tests.models.files import scores

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRST, SECOND = FIXTURES / "released-0.1", FIXTURES / "released-0.2"
MODELS = json.loads((SECOND / "models/index.json").read_bytes())
NEW_TEXTS = list(pd.read_csv(SECOND / "models/new-texts.csv").text)
NEW_FEATURES = pd.read_csv(SECOND / "models/new-features.csv").drop(columns="id")


def unpickled(release, name):
    pytest.importorskip("pandas", "3", reason="the pickles hold tables of pandas 3")
    expected = json.loads((release / "pickles/expected.json").read_bytes())
    return pickle.loads((release / f"pickles/{name}.pickle").read_bytes()), expected.get(name)


def as_json(value):
    return json.loads(json.dumps(value))


def assert_same_predictions(found, file):
    expected = pd.read_csv(file, keep_default_na=False)
    assert list(found) == list(expected)
    assert (found.id.tolist(), found.labels.str.join(",").tolist()) == (
        expected.id.tolist(),
        expected.labels.astype(str).tolist(),
    )
    np.testing.assert_allclose(scores(found), scores(expected), atol=1e-5)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Moved, so the path of each local pretrained network is corrected, as the docs say."""
    folder = shutil.copytree(SECOND / "models", tmp_path_factory.mktemp("stored") / "models")
    for path in folder.glob("*/model.json"):
        path.write_text(path.read_text().replace("/tmp/released/models", folder.as_posix()))
    return folder


def test_a_model_of_a_table_with_blanks_gives_its_predictions():
    folder = SECOND / "blanks"
    assert_same_predictions(noisybench.predict(folder / "model", folder / "tickets.csv"), folder / "predicted.csv")


def test_a_model_of_the_first_release_gives_its_predictions():
    folder = FIXTURES / "model-format-1"
    assert_same_predictions(noisybench.predict(folder / "model", folder / "new.csv"), folder / "expected.csv")


@pytest.mark.parametrize("name", MODELS)
def test_a_model_of_the_second_release_gives_its_predictions(models, name):
    for backbone, extra in (("sentence", "transformers"), ("transformer", "transformers"), ("timm", "timm")):
        if name.startswith(backbone):
            pytest.importorskip(extra)
    found = noisybench.predict(models / name, models / MODELS[name]["new"], device="cpu")
    assert_same_predictions(found, models / f"{name}.csv")


def test_a_stored_model_still_knows_its_training_rows(models):
    texts = list(pd.read_csv(models / "texts.csv").text)
    seen = noisybench.load_model(models / "mlp-text").has_seen([*texts, *NEW_TEXTS])
    assert seen.tolist() == [True] * len(texts) + [False] * len(NEW_TEXTS)


@pytest.mark.parametrize(
    ("release", "name"),
    [
        *((FIRST, name) for name in ("classifier-text", "fit")),
        *((SECOND, name) for name in ("classifier-text", "fit", "classifier-features", "classifier-logistic")),
        (SECOND, "load_model"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_pickled_model_predicts_as_it_did_also_once_pickled_or_saved_again(release, name, tmp_path):
    stored, expected = unpickled(release, name)
    rows = NEW_TEXTS if name in ("classifier-text", "fit") else NEW_FEATURES
    forms = [stored, pickle.loads(pickle.dumps(stored))]
    if name != "load_model":
        stored.save(tmp_path / "model")
        forms.append(noisybench.load_model(tmp_path / "model"))
        assert pd.read_csv(tmp_path / "model/held-out.csv").support.sum() > 0
    for model in (getattr(form, "model", form) for form in forms):
        np.testing.assert_allclose(model.predict_proba(rows), expected["scores"], atol=1e-5)
        np.testing.assert_array_equal(model.predict(rows), expected["predicted"])


@pytest.mark.filterwarnings("ignore:.*cannot be estimated")
def test_a_pickled_classifier_keeps_its_attributes_and_can_be_fitted_again():
    pytest.importorskip("pandas", "3", reason="the pickle holds a table of pandas 3")
    classifier, known = pickle.loads((FIRST / "classifier.pickle").read_bytes()), np.load(FIRST / "classifier.npz")
    assert type(classifier) is noisybench.NoisyLabelClassifier
    np.testing.assert_allclose(classifier.predict_proba(known["inputs"]), known["scores"], atol=1e-5)
    assert list(classifier.held_out_.label) == list(classifier.label_names_)
    refitted = clone(classifier).fit(known["inputs"], known["labels"])
    assert refitted.predict(known["inputs"]).shape == known["labels"].shape
    unfitted = noisybench.NoisyLabelClassifier("ilaco", method_options={"alpha": 0.5}, epochs=3)
    assert unpickled(SECOND, "classifier-unfitted")[0].get_params() == unfitted.get_params()


@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda release: release.name)
def test_a_pickled_audit_keeps_its_figures(release):
    audit, expected = unpickled(release, "audit")
    assert (audit.flagged, str(audit).strip()) == (expected["flagged"], expected["text"].strip())
    assert "flagged" in repr(audit)


@pytest.mark.parametrize("name", ["review", "evaluate_model"])
def test_a_pickled_result_keeps_its_figures(name):
    result, expected = unpickled(SECOND, name)
    assert expected.items() <= as_json(result.as_json()).items()


def test_a_new_process_needs_only_pickle():
    code = "import pickle, sys; print(pickle.loads(sys.stdin.buffer.read()).flagged)"
    stored = (FIRST / "pickles/audit.pickle").read_bytes()
    ran = subprocess.run([sys.executable, "-c", code], input=stored, capture_output=True, check=True)
    assert int(ran.stdout) == unpickled(FIRST, "audit")[1]["flagged"]


@pytest.mark.parametrize("name", ["classifier-text", "load_model"])
def test_a_new_pickle_names_no_class_but_its_own(name):
    stored = unpickled(SECOND, name)[0]
    named = {value for code, value, _ in pickletools.genops(pickle.dumps(stored, 3)) if code.name == "GLOBAL"}
    own = f"{type(stored).__module__} {type(stored).__name__}"
    assert {name for name in named if not name.startswith("numpy")} == {own}


@pytest.fixture
def results(cli):
    shutil.copytree(SECOND / "results", ".", dirs_exist_ok=True)


def holds(found, stored):
    """Later versions may add fields."""
    if isinstance(stored, dict):
        return all(name in found and holds(found[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == (pytest.approx(stored) if isinstance(stored, float) else stored)


def figures(document):
    """Of a leaderboard's JSON, without the titles and notes, which are prose."""
    rows = [row for board in document["boards"] for block in board["blocks"] for row in block["rows"]]
    overall = [{name: row[name] for name in row.keys() - {"table"}} for row in document["overall"]]
    return {"rows": [{name: row[name] for name in ("method", "name", "metrics")} for row in rows], "overall": overall}


@pytest.mark.parametrize(("folder", "board"), [("results", "leaderboard.json"), ("tuned", "tuned-leaderboard.json")])
def test_results_give_the_same_leaderboard(cli, results, folder, board):
    stored = re.sub(r'(?<="verdict": )"(tie|no spread|too few seeds)"', '"undecided"', Path(board).read_text())
    expected = figures(json.loads(stored))
    for source in (folder, f"{folder}/results.csv"):
        assert holds(figures(json.loads(cli("leaderboard", source, "--format", "json").stdout)), expected), source


def test_kept_scores_give_a_new_metric(cli, results):
    """With four labels, the four best are all of them, and every row has one."""
    table = pd.read_csv(io.StringIO(cli("leaderboard", "results", "--metrics", "R@4", "--format", "csv").stdout))
    assert set(table["R@4"]) == {100}


@pytest.mark.parametrize(("grid", "folder"), [("grid.toml", "results"), ("tuned.toml", "tuned")])
def test_a_grid_file_trains_the_same_cells_to_the_same_scores(results, grid, folder):
    def table():
        rows = pd.read_csv(f"{folder}/results.csv")[["method", "noise", "seed", "name", "mAP", "OF1"]]
        return rows.sort_values(["method", "noise", "seed"], ignore_index=True)

    stored = table()
    noisybench.run(config=grid, out=folder, debug=True, device="cpu")
    # The tuned grid spells out a warm-up that was then the default. That is another cell now, under the same name.
    again = stored[stored.name == "gce (tuned)"].assign(method="gce[warmup=5]")
    assert len(again) == (2 if folder == "tuned" else 0)
    pd.testing.assert_frame_equal(table(), pd.concat([stored, again], ignore_index=True), atol=0.05)


@pytest.mark.parametrize(
    ("methods", "named"),
    [
        (["gce[q=0.5,warmup=5]"], {"gce[q=0.5,warmup=5]"}),
        (["gce[q=0.5,warmup=5]", "gce[q=0.5]"], {"gce[q=0.5]"}),
        (["gce[q=0.5,warmup=4]"], set()),
    ],
)
def test_a_name_follows_a_method_whose_warm_up_is_no_longer_the_default(methods, named):
    grid = resolve(Request.of({"methods": methods, "names": {"gce[q=0.5]": "mine"}}))
    assert {method for method in methods if grid.display_names.get(method) == "mine"} == named
