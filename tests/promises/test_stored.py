"""What users stored with a release still opens. Results and model folders: test_format_1.py, test_model_folder.py."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import noisybench

RELEASE = Path(__file__).parents[1] / "fixtures/released-0.1"


@pytest.fixture
def copied(tmp_path, monkeypatch):
    shutil.copytree(RELEASE / "audited", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_an_audit_folder_still_takes_decisions(copied):
    stored = json.loads((copied / "audit/audit.json").read_text())
    audit = noisybench.audit(out="audit", decisions="decided.csv")
    assert audit.corrected.read_bytes() == (copied / "expected.csv").read_bytes() != Path("tickets.csv").read_bytes()
    assert [audit.missing, audit.spurious, audit.flagged] == [
        stored[name] for name in ("missing_share", "spurious_share", "flagged")
    ]
    assert len(audit.issues) == len(pd.read_csv(RELEASE / "audited/audit/issues.csv"))
    rewritten = json.loads((copied / "audit/audit.json").read_text())
    assert all(rewritten[name] == stored[name] for name in stored.keys() - {"files", "reviewed", "format"})


def test_a_new_audit_knows_the_old_one_s_files_as_its_own(copied):
    noisybench.audit("tickets.csv", "audit", method="crossfit[rounds=1]", epochs=2, device="cpu")
    assert not list((copied / "audit").glob("*.1.*"))  # as a user's own work would be set aside


@pytest.mark.filterwarnings("ignore:.*cannot be estimated")
def test_a_pickled_classifier_predicts_as_it_did_and_can_be_fitted_again(tmp_path):
    classifier = pickle.loads((RELEASE / "classifier.pickle").read_bytes())
    known = np.load(RELEASE / "classifier.npz")
    assert isinstance(classifier, noisybench.NoisyLabelClassifier)
    assert np.allclose(classifier.predict_proba(known["inputs"]), known["scores"], atol=1e-5)
    assert list(classifier.held_out_.label) == list(classifier.label_names_)
    classifier.save(tmp_path / "model")
    assert np.allclose(
        noisybench.load_model(tmp_path / "model").predict_proba(known["inputs"]), known["scores"], atol=1e-5
    )
    assert (
        clone(classifier).fit(known["inputs"], known["labels"]).predict(known["inputs"]).shape == known["labels"].shape
    )
