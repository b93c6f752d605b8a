"""Building a suite's shipped results."""

from dataclasses import replace
from pathlib import Path

from leaderboards.build import build
from leaderboards.outside_models import logistic_scores
from leaderboards.outside_rows import OUTSIDE_ROWS, OutsideRow
from leaderboards.staleness import stale_methods
from noisybench.results.folder import ResultsFolder
from noisybench.suites.definitions import SUITES
from noisybench.suites.shipped import shipped
from noisybench.suites.sources import BoardFolder


def test_a_new_method_is_added_without_training_the_fresh_ones(toy, monkeypatch):
    suite, grid = replace(toy, folder=Path.cwd()), Path("boards/toy/grid.toml")
    monkeypatch.setitem(SUITES, "toy", suite)
    monkeypatch.setitem(SUITES, "toy-1", suite)
    suite.tasks_file.write_bytes(toy.tasks_file.read_bytes())
    suite.results_file.write_bytes(toy.results_file.read_bytes())
    grid.parent.mkdir(parents=True)
    grid.write_text('suite = "toy"\nmethods = "bce,sce"')

    def stale():
        return stale_methods(BoardFolder(grid.parent), suite.results_file.read_text(encoding="utf-8"))

    assert stale() == {"gce", "sce"}
    build(["toy"], results=Path("results"), root=Path("boards"), only_stale=True, debug=True)
    assert {record.display_name for record in ResultsFolder(Path("results")).records()} == {"sce"}
    assert [each for each in shipped(suite) if each.display_name != "sce"] == [
        each for each in shipped(toy) if each.display_name == "bce"
    ]
    assert stale() == set()
    assert "(../../results.csv)" in grid.with_name("board.md").read_text(encoding="utf-8")


def test_an_outside_row_joins_through_export_and_import_and_is_stale_while_it_lacks_a_task(toy, monkeypatch):
    suite, grid = replace(toy, folder=Path.cwd()), Path("boards/toy/grid.toml")
    for name in ("toy", "toy-1"):
        monkeypatch.setitem(SUITES, name, suite)
    monkeypatch.setitem(OUTSIDE_ROWS, "toy-1", [OutsideRow("regression", logistic_scores, "logits", ("injected",))])
    suite.tasks_file.write_bytes(toy.tasks_file.read_bytes())
    suite.results_file.write_bytes(toy.results_file.read_bytes())
    grid.parent.mkdir(parents=True)
    grid.write_text('suite = "toy"\nmethods = "bce,gce"')
    folder = BoardFolder(grid.parent)

    assert stale_methods(folder, suite.results_file.read_text(encoding="utf-8")) == {"regression"}
    build(["toy"], results=Path("results"), root=Path("boards"), only_stale=True, debug=True)
    assert stale_methods(folder, suite.results_file.read_text(encoding="utf-8")) == set()
    own = [each for each in shipped(suite) if each.display_name == "regression"]
    untrained = max(each.metrics["mAP"] for each in shipped(suite) if each.display_name == "bce" and each.cell.rate)
    assert [("outside" in each.marks, each.metrics["mAP"] > untrained) for each in own] == [(True, True)] * 6


def test_an_outside_row_is_taken_from_the_folder_only_if_it_has_every_task(toy, monkeypatch):
    calls, folder = [], ResultsFolder(Path("results"))
    row = OutsideRow("regression", lambda *data: calls.append(1) or logistic_scores(*data), "logits", ("injected",))
    keys = {record.key for record in row.records(toy, "yeast", folder)}
    assert ({record.key for record in row.records(toy, "yeast", folder)}, len(calls)) == (keys, 6)

    Path(f"results/cells/{min(keys)}.json").unlink()
    assert {record.key for record in row.records(toy, "yeast", folder)} == keys


def test_the_notes_of_a_suites_board_ship_and_stand_under_its_ranking(toy, cli, monkeypatch):
    suite, grid = replace(toy, folder=Path.cwd()), Path("boards/toy/grid.toml")
    for name in ("toy", "toy-1"):
        monkeypatch.setitem(SUITES, name, suite)
    suite.tasks_file.write_bytes(toy.tasks_file.read_bytes())
    suite.results_file.write_bytes(toy.results_file.read_bytes())
    grid.parent.mkdir(parents=True)
    grid.write_text('suite = "toy"\nmethods = "bce,gce"\nnotes = ["Reduced: two methods."]')

    build(["toy"], root=Path("boards"), redraw=True)
    for shape in ("table", "markdown", "html"):
        assert "Reduced: two methods." in cli("leaderboard", "toy", "--format", shape).stdout
