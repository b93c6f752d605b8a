import json
import re
import shlex
from html.parser import HTMLParser

import pytest

from noisybench.api import run as running
from noisybench.reports import folder_files, html
from noisybench.reports.boards import make_boards
from noisybench.reports.html.reproduction import reproduction
from noisybench.results.folder import ResultsFolder
from noisybench.results.records import OUTSIDE
from noisybench.suites.definitions import CORE
from noisybench.suites.shipped import shipped
from tests.processes import TINY
from tests.reports.made_up import contents, record, seeds, stored


class Page(HTMLParser):
    """The tags, the words outside scripts, and the charts' data."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(text)
        self.charts = json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip() and self.lasttag not in ("script", "style"):
            self.words.append(data.strip())

    @property
    def text(self):
        return " ".join(self.words)


def only_run(**fields):
    (table,) = Page(html.render(contents([record(**fields)], ["mAP"]))).charts
    return table["methods"][0]["points"][0]["runs"][0]


def test_the_tables_are_in_the_page_and_it_asks_for_nothing_else():
    records = [
        each
        for dataset in "ab"
        for each in seeds("bce", [70, 72, 74], dataset) + seeds("gce", [80, 82.1, 84], dataset, detection={"AP": 33.3})
    ]
    page = Page(
        html.render(contents([*records, record("elr", status="failed", reason="It broke", traceback="line 7")]))
    )
    for words in [
        "bce 72.0 ± 5.0",
        "Difference from bce",
        "gce +10.0 ± 0.1 ↑",
        "gce 33.3",
        "Mean rank",
        "It broke",
        "line 7",
    ]:
        assert words in page.text
    assert [value for _, given in page.tags for name, value in given.items() if name in ("src", "href")] == ["data:,"]
    assert "Difference from gce" in Page(html.render(contents(records, ["P@1"], "gce"))).text


def test_hostile_names_stay_text():
    name = "</script><img src=x onerror=alert(1)>{{7*7}}\"'&<!--"
    hostile = record(
        cell={"dataset": name},
        display_name=name,
        notes=(name,),
        warnings=(name + "\u202e",),
        provenance={name: name},
        parameters={"method": {name: name}},
        metrics={name: 5.0},
        diagnostics={"facts": {name: name}, "matrices": {name: [[1.0]]}, "matrix_labels": [0]},
    )
    text = html.render(contents([hostile, record("gce", status="failed", reason=name, traceback=name)]))
    page = Page(text)
    tags = [tag for tag, _ in page.tags]
    assert (tags.count("script"), "img" in tags, "\u202e" in text) == (2, False, False)
    assert name in Page(text.replace("<wbr>", "")).words
    assert name in [table["methods"][0]["name"] for table in page.charts]


def test_the_curve_is_that_of_the_training_which_gave_the_result():
    final = {"loss": [3, 2, 1], "validation": [50, 70, 60], "chosen": 1}
    own_score = {"loss": [1], "validation": [-0.3], "chosen": 0}
    run = only_run(history=[own_score, final, own_score], validation_score=70)
    assert (run["validation"], run["chosen"], run["test"]) == ([50, 70, 60], 1, None)
    assert only_run(history=[own_score], validation_score=70) == {"seed": 0}

    curves = [{"mAP": [1]}, {"mAP": [60, 62, 70]}]
    run = only_run(history=[own_score, final], curves=curves, validation_score=70, value=62)
    assert (run["test"], run["changedLater"]) == ([[60, 62, 70]], False)
    assert only_run(history=[own_score, final], curves=curves, validation_score=75, value=66)["changedLater"]
    run = only_run(history=[final, own_score], curves=curves[::-1], validation_score=70, value=62)
    assert (run["test"], run["changedLater"]) == ([[60, 62, 70]], False)


def test_every_run_writes_the_report_even_if_it_trains_nothing(cli, tmp_path):
    arguments = ["run", *TINY, "--seeds", "1", "--debug", "--methods", "ilaco[history_epochs=2],tlcm[silver_epochs=1]"]
    cli(*arguments, "--curves")
    report = tmp_path / "results/report.html"
    first = report.read_text(encoding="utf-8")
    _, ilaco, tlcm = (method["points"][0] for method in Page(first).charts[0]["methods"])
    assert len(ilaco["diagnostics"]["histograms"]) == 3
    assert [each["title"] for each in tlcm["diagnostics"]["matrices"]] == [
        "without regulators",
        "with regulators",
        "true",
    ]
    assert [len(values) for values in (tlcm["runs"][0]["validation"], *tlcm["runs"][0]["test"])] == [2] * 9
    report.unlink()
    assert "0 to train" in cli(*arguments).stderr
    assert report.read_text(encoding="utf-8") == first == cli("leaderboard", "--format", "html").stdout


def test_a_fault_in_the_report_loses_nothing_and_leaves_no_stale_page(tmp_path, monkeypatch, caplog):
    folder = ResultsFolder(stored(tmp_path, [record()]))
    folder_files.refresh(folder)
    assert (tmp_path / "report.html").exists()
    monkeypatch.setattr(html, "render", lambda boards: 1 / 0)
    assert len(folder_files.refresh(folder)) == 1
    assert sorted(path.name for path in tmp_path.glob("[a-z]*.*")) == ["leaderboard.md", "results.csv"]
    assert "ZeroDivisionError" in caplog.text


def test_a_users_own_report_html_is_kept(tmp_path, caplog):
    (tmp_path / "report.html").write_text("mine")
    folder_files.refresh(ResultsFolder(stored(tmp_path, [record()])))
    assert (tmp_path / "report.html").read_text() == "mine"
    assert "left as it is" in caplog.text


class PlannedError(Exception):
    pass


OWN_FILE = "it's my $data, v2.csv"
TUNED = """
methods = ["gce"]
noise = [0.2, 0.4]
names = {"gce[q=0.3]" = "gce (tuned)", "gce[q=0.9]" = "gce (tuned)"}
overrides = [{rate = 0.2, options.gce.q = 0.3}, {rate = 0.4, options.gce.q = 0.9}, {rate = 0, options.bce.lr_scale = 2}]
"""
RATELESS = 'noise_model = "single-positive"\nmethods = "gce"\n'
GRIDS = {
    "plain": [""],
    "every flag": [
        """
        methods = ["ilaco[alpha=0.3|0.7,rank=false]", "tlcm[regulator_cap=10]"]
        noise = [0, 0.29]
        noise_model = ["swap", "flip"]
        backbone = "mlp[hidden=8,dropout=0.1]"
        trusted = [0, 0.05]
        first_seed = 4
        epochs = 3
        select = "N@5"
        threshold = 0.35
        validation = 0.2
        threads = 2
        clean_validation = true
        """
    ],
    "the first threshold rule": ['threshold = "validation"\nmethods = "gce"'],
    "no references": ['references = false\nmethods = "gce"'],
    "tuned": [TUNED],
    "preset": ['preset = "tlcm-paper"\nbackbone = "mlp"\nnoise = [0, 0.3]'],
    "uneven seeds": ['methods = "gce"\nseeds = 1', 'methods = "elr"\nnoise = 0.4\nfirst_seed = 3'],
    "no rate": [RATELESS],
    "no rate, tuned": [RATELESS + "options.bce.lr_scale = 3\noverrides = [{rate = 0, options.bce.lr_scale = 1}]"],
    "own file": [f'datasets = ["{OWN_FILE}"]\nmethods = "gce"'],
    "own file as given": [f'datasets = ["{OWN_FILE}"]\nmethods = "gce"\nnoise = 0'],
}


@pytest.fixture
def planned(cli, tmp_path, monkeypatch):
    """The headers of the cells that a command would train, with a grid file beside it."""
    rows = (f"{row},{row * row % 7},{'cat' if row % 2 else 'dog;cat' if row % 3 else 'dog'}" for row in range(60))
    (tmp_path / OWN_FILE).write_text("\n".join(["x,y,labels", *rows]))

    def stop(plan):
        raise PlannedError([each.header for each in plan.cells])

    def headers(command, file_name, file_text):
        if file_name:
            (tmp_path / file_name).write_text(file_text, encoding="utf-8")
        with pytest.raises(PlannedError) as stopped:
            cli(*shlex.split(command)[1:])
        return stopped.value.args[0]

    monkeypatch.setattr(running, "execute", stop)
    return headers


def board_and_rerun(planned, records):
    for board in make_boards(records):
        steps = reproduction(board)
        yield (
            board,
            steps,
            [header for step in steps for header in planned(step.command, step.file_name, step.file_text)],
        )


def finished(planned, grid):
    flags = "" if "datasets" in grid else " --datasets yeast"
    flags += "" if "seeds" in grid else " --seeds 2"
    return [header.concluded("ok") for header in planned(f"noisybench run --config g.toml{flags}", "g.toml", grid)]


@pytest.mark.parametrize("name", GRIDS)
def test_each_tables_commands_plan_exactly_its_cells(name, planned):
    records = [each for grid in GRIDS[name] for each in finished(planned, grid)]
    for board, steps, again in board_and_rerun(planned, records):
        assert sorted(header.key for header in again) == sorted(each.key for each in board.records)
        assert {(h.display_name, h.notes) for h in again} == {(r.display_name, r.notes) for r in board.records}
        assert len(steps) == len(GRIDS[name])
        assert bool(steps[0].file_name) == (name in ("tuned", "preset", "no rate, tuned"))


@pytest.mark.parametrize("name", ["own file", "no rate"])
def test_a_ceiling_that_cannot_be_asked_for_alone_is_still_reproduced(name, planned):
    records = [each for each in finished(planned, *GRIDS[name]) if each.cell.rate == 0 or each.cell.seed == 0]
    ((_, _, again),) = board_and_rerun(planned, records)
    assert {header.key for header in again} >= {each.key for each in records}


def test_the_command_under_a_suites_board_plans_that_board_alone(planned):
    records = [each for each in shipped(CORE) if (each.cell.dataset, each.cell.noise_model) == ("digits", "swap")]
    ((step, outside),) = map(reproduction, make_boards(records))
    assert "swap" in shlex.split(step.command)
    assert outside.command.startswith("noisybench import")
    assert outside.command.endswith("--name logistic-reference")
    again = planned(step.command, "", "")

    def settings(cell):
        return cell.model_copy(update={"protocol": cell.protocol.model_copy(update={"suite": None})})

    assert {header.cell for header in again} == {settings(each.cell) for each in records if OUTSIDE not in each.marks}
    assert "--suite core-2 --datasets digits --methods" in Page(html.render(contents(records))).text
