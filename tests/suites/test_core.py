"""The suites: their frozen tasks, and the results that ship."""

import os
import subprocess
import sys
from dataclasses import astuple, replace
from pathlib import Path

import pytest

import noisybench
from leaderboards.board import ROOT
from leaderboards.staleness import stale_methods
from noisybench.registry.catalogue import METHODS, Offer, offers
from noisybench.registry.fingerprint import digest
from noisybench.reports.selection import grouped
from noisybench.results.records import OUTSIDE, STALE
from noisybench.results.tracks import CONTROL, dataset_in_track
from noisybench.suites.definitions import CORE, CORE_1, MANY_LABELS
from noisybench.suites.protocol import task_checksums
from noisybench.suites.shipped import obstacle, shipped
from noisybench.suites.sources import BoardFolder
from scripts.suite_tasks import reference_cells

COPY_OF_BCE = """
from torch.nn.functional import binary_cross_entropy_with_logits
from noisybench.contracts import LossMethod


class Copy(LossMethod):
    name = "copy"

    def loss(self, logits, targets):
        return binary_cross_entropy_with_logits(logits, targets, reduction="none")
"""


@pytest.fixture(scope="module")
def records():
    return shipped(CORE)


def test_version_1_is_as_it_was_released():
    factors = (1.0, *CORE_1.search.rate_factors)
    assert digest([CORE_1.label, CORE_1.grid(), factors, CORE_1.checksums]) == "9254c04e6e0057f33352db97"


@pytest.mark.parametrize(
    ("suite", "frozen"), [(CORE, "3750fe2ed8a4f0f61674fa2c"), (MANY_LABELS, "29c1227cde843c5e4a4ae615")]
)
def test_a_suite_is_frozen(suite, frozen):
    assert digest([suite.label, suite.grid(), astuple(suite.search), suite.checksums]) == frozen


@pytest.mark.parametrize("suite", [CORE_1, CORE, MANY_LABELS], ids=lambda suite: suite.label)
def test_a_method_ships_whole_on_each_dataset_and_track_that_it_ran_on(suite):
    records = shipped(suite)
    trained = (record for record in records if OUTSIDE not in record.marks)
    assert {record.provenance["noisybench"] for record in trained} <= {"0.2.0", noisybench.__version__}
    assert {(record.status, obstacle(suite, record)) for record in records} == {("ok", None)}
    entries = grouped(records, lambda record: (record.display_name, dataset_in_track(record.cell)))
    for (name, place), own in entries.items():
        wanted = [each.cell for each in entries["bce", place] if each.cell.rate != 0 or name == "bce"]
        wanted = [cell for cell in wanted if not (cell.noise_model == CONTROL and OUTSIDE in own[0].marks)]
        assert sorted(suite.task_name(each.cell) for each in own) == sorted(map(suite.task_name, wanted))
    assert {suite.task_name(each.cell) for each in records if each.display_name == "bce"} == suite.checksums.keys()


@pytest.mark.parametrize("name", ["bce", "finetune", "gce", "ilaco", "tlcm", "veit"])
def test_a_shipped_cell_trains_to_its_shipped_scores(name, records, tmp_path):
    task = "digits, flip, seed 0"
    record = next(each for each in records if (each.display_name, CORE.task_name(each.cell)) == (name, task))
    if STALE in record.marks:
        pytest.skip("a version was raised, which `make release-check` reports")
    settings = CORE.settings | {"seeds": 1, "references": False, "device": "cpu", "debug": True, "out": tmp_path}
    (again,) = noisybench.run(record.cell.method, datasets="digits", **settings).to_dict("records")
    assert again["draw"] == record.draw
    assert again["mAP"] == pytest.approx(record.metrics["mAP"], abs=0.5)  # other processors round otherwise


def test_a_raised_version_marks_just_its_shipped_rows(cli, records, monkeypatch):
    before = {record.display_name for record in records if STALE in record.marks}
    ((plugin, entry),) = METHODS.offers()["gce"]
    monkeypatch.setitem(offers()[METHODS.hook], "gce", [Offer(plugin, replace(entry, version=entry.version + 1))])
    assert {record.display_name for record in shipped(CORE) if STALE in record.marks} == before | {"gce"}
    assert "gce (stale)" in cli("leaderboard", "core", "--datasets", "digits", "--format", "markdown").stdout
    ranking = " ".join(cli("leaderboard", "core", "--datasets", "digits").stdout.split())
    assert ("gce (stale)" in ranking, "(stale): trained by an earlier version" in ranking) == (True, True)
    board = BoardFolder(ROOT / "core")
    assert "gce" in stale_methods(board, CORE.results_file.read_text(encoding="utf-8"))


def test_the_ranking_prints_offline_without_torch_or_data(tmp_path):
    script = "import sys, noisybench; print(noisybench.leaderboard('core')); assert 'torch' not in sys.modules"
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    titles = ("suite core-2", "Methods by datasets", "Each track apart", "Real noise beside random flips", "Spearman")
    assert [title for title in titles if title not in ran.stdout] == []
    assert not [*tmp_path.iterdir()]


def test_the_ranking_is_across_at_least_18_datasets():
    ranked = noisybench.leaderboard("core").overall.dropna(subset="rank")
    assert set(ranked.unit) == {"datasets"}
    assert min(map(len, ranked.datasets)) >= 18


def test_plain_bce_is_not_significantly_below_an_outside_row_on_real_noise():
    for name in ("logistic-reference", "extra-trees"):
        alone = noisybench.leaderboard("core", track="real", methods=name, metrics="mAP").overall
        assert [(len(row.datasets), row.low < 0) for row in alone.itertuples()] == [(11, True)]


@pytest.mark.parametrize("dataset", CORE.noise_models)
def test_the_tasks_still_come_out_as_frozen(dataset, real_data):
    cells = reference_cells(CORE, datasets=[dataset])
    found = task_checksums(CORE, (planned for planned in cells if planned.cell.seed == 2))
    assert found
    assert found.items() <= CORE.checksums.items()


def test_another_processors_kernels_draw_the_same_tasks(tmp_path):
    """In single precision, `instance` noise flips other pairs under them."""
    flags = ["--suite", "core", "--datasets", "digits", "--out", "tasks"]
    other = os.environ | {"OPENBLAS_CORETYPE": "Nehalem", "NOISYBENCH_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "noisybench", "export", *flags]
    ran = subprocess.run(command, cwd=tmp_path, env=other, capture_output=True, text=True)
    assert (ran.returncode, len(ran.stdout.splitlines())) == (0, 15), ran.stderr


def test_a_copy_of_bce_is_undecided_against_bce(cli):
    Path("copy_of_bce.py").write_text(COPY_OF_BCE)
    noisybench.run("copy", suite="core", datasets="yeast", plugin="copy_of_bce.py", device="cpu", debug=True)
    copy = noisybench.leaderboard("core", "results", datasets="yeast").overall.query("name == 'copy'")
    assert (set(copy.verdict), set(copy.conditions), len(copy)) == ({"undecided"}, {5}, 4)
