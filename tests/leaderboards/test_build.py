import csv
import shutil

import pytest
import typer

from leaderboards.build import build
from noisybench.datasets import profiles
from noisybench.results.folder import ResultsFolder
from noisybench.suites import shipped
from tests.leaderboards.notices import wrong_notices

GRID = """
datasets = "yeast"
noise = 0.4
epochs = 1
seeds = 1
backbone = "mlp[hidden=4]"
device = "cpu"
"""


@pytest.fixture
def boards(tmp_path):
    grids = {
        "one/grid.toml": 'methods = "gce"\nmetrics = "mAP,R@2"\nnotes = ["Reduced."]',
        "two/grid.toml": 'methods = "sce"\nmetrics = "OF1"',
        "two/grid-more.toml": 'methods = "gce"\nmetrics = "mAP"\nnames.gce = "=GCE"',
        "bad/grid.toml": 'methods = "gce[lr_scale=1e30]"\nreferences = false',
        "published/grid.toml": "not even TOML",
    }
    for name, text in grids.items():
        (tmp_path / "boards" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "boards" / name).write_text(GRID + text)
    return tmp_path / "boards"


def built(root, *names, **more):
    build(list(names), results=root.parent / "results", root=root, debug=True, **more)


def test_boards_share_cells_and_each_holds_only_its_own(boards):
    built(boards, "one,two")
    one, two = (
        list(csv.DictReader((boards / name / "results.csv").read_text().splitlines())) for name in ("one", "two")
    )
    assert [row["method"] for row in one] == ["bce", "bce", "gce"]
    assert [(row["name"], row["grids"]) for row in two[1:]] == [
        ("bce", "grid.toml; grid-more.toml"),
        ("'=GCE", "grid-more.toml"),
        ("sce", "grid.toml"),
    ]
    assert (one[2]["seconds"], "R@2" in one[0], "R@2" in two[0]) == (two[2]["seconds"], True, False)
    first, second = ((boards / name / "board.md").read_text(encoding="utf-8") for name in ("one", "two"))
    assert ("Reduced." in first, "Reduced." in second, "| method | OF1 | mAP |" in second) == (True, False, True)

    (boards / "two/board.md").unlink()
    built(boards, "two", redraw=True)
    assert (boards / "two/board.md").read_text(encoding="utf-8") == second


def test_only_stale_trains_the_new_method_and_keeps_the_other_rows_as_they_are(boards):
    built(boards, "one")
    table, grid = boards / "one/results.csv", boards / "one/grid.toml"
    before = table.read_text().splitlines()
    shutil.rmtree(boards.parent / "results")
    grid.write_text(grid.read_text().replace('"gce"', '"gce,sce"'))

    built(boards, "one", only_stale=True)
    assert [record.display_name for record in ResultsFolder(boards.parent / "results").records()] == ["sce"]
    *kept, new = table.read_text().splitlines()
    assert (kept, ",sce," in new) == (before, True)


@pytest.mark.parametrize(("name", "status"), [("bad", 1), ("published", 2), ("onne", 2)])
def test_a_failed_cell_or_an_unknown_board_writes_nothing(boards, name, status):
    with pytest.raises(typer.Exit) as stopped:
        built(boards, name)
    assert (stopped.value.exit_code, list(boards.glob("*/results.csv"))) == (status, [])


def test_a_board_is_stale_once_its_code_or_its_grid_changes_and_keeps_its_keys(boards, monkeypatch, capsys):
    shutil.rmtree(boards / "bad")
    readme = "| [one](one/board.md) | 1 |\n| [two](two/board.md) | 2 |\n"
    (boards / "README.md").write_text(readme)
    built(boards)
    tables = {path: path.read_bytes() for path in boards.glob("*/results.csv")}
    monkeypatch.setattr(profiles, "open_dataset", pytest.fail)
    assert (wrong_notices(boards), (boards / "README.md").read_text()) == ([], readme)

    grid = (boards / "two/grid.toml").read_text()
    (boards / "two/grid.toml").write_text(grid.replace('"sce"', '"elr"'))
    assert wrong_notices(boards) == ["two is stale and does not say so"]
    capsys.readouterr()
    with pytest.raises(typer.Exit) as checked:
        built(boards, list_stale=True)
    assert (checked.value.exit_code, capsys.readouterr().out[:13]) == (1, "two is stale.")
    (boards / "two/grid.toml").write_text(grid)

    with monkeypatch.context() as changed:
        changed.setattr(shipped, "RESULTS_VERSION", 0)
        assert wrong_notices(boards) == [f"{name} is stale and does not say so" for name in ("one", "two")]
        built(boards, redraw=True)
        assert (wrong_notices(boards), "**Stale:**" in (boards / "one/board.md").read_text()) == ([], True)
    assert wrong_notices(boards) == [f"{name} is fresh and says it is stale" for name in ("one", "two")]
    built(boards, redraw=True)
    assert (wrong_notices(boards), (boards / "README.md").read_text()) == ([], readme)
    assert tables == {path: path.read_bytes() for path in tables}
