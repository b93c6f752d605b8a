"""Holds each committed board.md to its results.csv, and that to its grid files. These need no data."""

import csv
import io
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from leaderboards.board import ROOT, board_files, board_page, built_boards, results_csv
from leaderboards.build import machine_path
from noisybench.datasets.sources import find_source
from noisybench.registry.catalogue import DATASETS
from noisybench.reports.boards import make_boards
from noisybench.reports.contents import Contents
from noisybench.reports.render import markdown
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import Protocol
from noisybench.suites.shipped import marked_if_stale
from noisybench.suites.sources import BoardFolder
from tests.leaderboards.notices import wrong_notices

FIXTURE = Path(__file__).parents[1] / "fixtures/results-format-1"
SETTINGS = ("dataset", "backbone", "noise_model", "rate", "trusted", "method", *Protocol.model_fields)


def check(folder):
    results, board = (path.read_text(encoding="utf-8") for path in (folder.results_file, folder.path / "board.md"))
    rows = list(csv.DictReader(io.StringIO(results)))
    assert all(row["status"] in ("ok", "skipped") for row in rows), "a cell failed"
    assert not machine_path(results + board)

    seeds, datasets = defaultdict(list), defaultdict(set)
    for row in rows:
        for grid in filter(None, row["grids"].split("; ")):  # none asks for an outside row
            seeds[grid, *(row.get(name) for name in SETTINGS)].append(int(row["seed"]))
            datasets[grid].add(row["dataset"])
    asked = {
        grid: {find_source(spec).label for spec in DATASETS.expand(request.settings.datasets)}
        for grid, request in folder.requests.items()
    }
    assert datasets == asked, "other datasets than the grid files ask for"
    for (grid, dataset, *_), found in seeds.items():
        settings = folder.requests[grid].settings_for(dataset)
        wanted = range(settings.first_seed, settings.first_seed + settings.seeds)
        assert sorted(found) == list(wanted), "other seeds than the grid file asks for"

    advice = f"board.md does not follow from results.csv: make leaderboards ONLY={folder.path.name} FLAGS=--redraw"
    files = board_files(folder, results, folder.says_stale)
    assert board == files.pop(folder.path / "board.md"), advice
    assert files == {path: path.read_text(encoding="utf-8") for path in files}, advice


@pytest.mark.parametrize("folder", built_boards(), ids=lambda folder: folder.path.name)
def test_a_committed_board_follows_from_its_results(folder):
    check(folder)


def test_just_the_stale_boards_say_so():
    wrong = wrong_notices(ROOT)
    assert not wrong, f"{'; '.join(wrong)}. Build them again, or mend the notices: make leaderboards FLAGS=--redraw"


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """A board folder of the fixture's three-seed cells, and those cells."""
    monkeypatch.chdir(tmp_path)
    for name in ("grid.toml", "toy.csv"):
        shutil.copy(FIXTURE / name, tmp_path)
    records = [record for record in ResultsFolder(FIXTURE).records() if record.cell.method in ("bce", "nem")]
    folder, results = BoardFolder(tmp_path), results_csv(records, defaultdict(lambda: ["grid.toml"]))
    (tmp_path / "results.csv").write_text(results, encoding="utf-8")
    (tmp_path / "board.md").write_text(board_page(folder, results, stale=False), encoding="utf-8")
    return folder, records


def test_the_csv_gives_the_same_board_as_the_records(sample):
    folder, records = sample
    check(folder)
    from_records = markdown.render(Contents(make_boards([*map(marked_if_stale, records)], ["P@1", "mAP", "OF1"])))
    assert (folder.path / "board.md").read_text(encoding="utf-8").endswith(from_records)


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("board.md", "78.0 ± 5.7", "78.1 ± 5.7", "does not follow"),
        ("board.md", "-0.3 ± 1.0 ?", "-0.3 ± 1.0 ↓", "does not follow"),
        ("board.md", "0.790", "0.791", "does not follow"),
        ("results.csv", ",ok,", ",failed,", "a cell failed"),
        ("results.csv", ",nem,2,", ",nem,1,", "other seeds"),
        ("grid.toml", "seeds = 3", "seeds = 4", "other seeds"),
        ("grid.toml", '["toy.csv"]', '["toy.csv", "digits"]', "other datasets"),
    ],
)
def test_an_edit_is_caught(sample, name, old, new, complaint):
    path = sample[0].path / name
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    with pytest.raises(AssertionError, match=complaint):
        check(BoardFolder(path.parent))


def test_an_edited_score_is_caught(sample):
    folder, (first, *others) = sample
    edited = first.model_copy(update={"metrics": first.metrics | {"mAP": first.metrics["mAP"] + 1}})
    (folder.path / "results.csv").write_text(results_csv([edited, *others], defaultdict(lambda: ["grid.toml"])))
    with pytest.raises(AssertionError, match="does not follow"):
        check(folder)


@pytest.mark.parametrize("text", ["rcv1[root=/srv/data]", "a,/home/me/x.csv,b", "see ~/data/x", r'"C:\data\x.csv"'])
def test_a_machines_path_is_recognised(text):
    assert machine_path(text)


def test_other_slashes_are_no_path():
    assert not machine_path("23,300 / 1,700, 5/10/15%, https://example.org/a, [x](../y.md), timm/resnet18, docs/a.md")
