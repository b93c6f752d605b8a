import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from noisybench.reports.boards import make_boards
from noisybench.reports.contents import Contents
from noisybench.reports.overall import make_overalls
from noisybench.reports.overall_tables import advice_on_seeds
from noisybench.reports.render import markdown
from noisybench.reports.render.json import overall_entries
from noisybench.reports.statistics import mean_of_strata, stratum
from noisybench.results.records import DEFAULT_METRICS, Protocol
from tests.reports.made_up import contents, record, seeds, shown, stored

RELEASED_FLIP = Path(__file__).parents[1] / "fixtures/flip-0.4.csv"
BASE = np.array([50.0, 60.0, 70.0])
STEADY, WILD = np.array([-0.1, 0, 0.1]), np.array([-9, 0, 9])


def grid(gains, datasets="xy", rates=(0.2, 0.4), **fields):
    """bce, and each method ahead of it by these gains at the three seeds."""
    return [
        each
        for dataset in datasets
        for rate in rates
        for method, gain in {"bce": 0, **gains}.items()
        for each in seeds(method, BASE + gain, dataset, rate=rate, **fields)
    ]


def entries(records, metrics=("mAP",)):
    return {each["name"]: each for each in overall_entries(contents(records, metrics))}


def said(records):
    (table,) = contents(records, ["mAP"]).overall
    return table.finding


def test_one_dataset_gives_the_t_test_of_each_seeds_mean_over_the_conditions():
    gains = np.array([[1.0, 2, 4], [3, 3, 7]])
    found = entries([*grid({"a": gains[0]}, "x", [0.2]), *grid({"a": gains[1]}, "x", [0.4])])["a"]
    expected = stats.ttest_1samp(gains.mean(axis=0), 0)
    assert (found["p"], found["low"], found["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_two_datasets_give_welchs_test_and_count_alike_whatever_their_conditions():
    first, second = np.array([1.0, 2, 4]), np.array([3.0, 3, 9])
    found = entries([*grid({"a": first}, "x", [0.2, 0.4, 0.6]), *grid({"a": second}, "y", [0.4])])["a"]
    expected = stats.ttest_ind(first, -second, equal_var=False)
    assert (found["p"], 2 * found["low"]) == pytest.approx((expected.pvalue, expected.confidence_interval().low))


def test_conditions_with_other_seeds_are_independent():
    found = stratum([{0: 1, 1: 2, 2: 3}, {5: 0, 6: 4, 7: 8, 8: 4}])
    assert (found.mean, found.variance, found.seeds) == pytest.approx((3, (1 / 3 + 8 / 3) / 4, 3))


def test_a_noisy_dataset_that_looks_quiet_by_chance_earns_no_degrees_of_freedom():
    strata = dict.fromkeys("abcdef", stratum([{0: 1, 1: 2, 2: 3}]))
    t = 2 * np.sqrt(18)
    assert mean_of_strata(strata, dict.fromkeys(strata, 1))[1] == pytest.approx(2 * stats.t.sf(t, 12))
    assert mean_of_strata(strata, dict.fromkeys(strata, 0) | {"a": 1})[1] == pytest.approx(2 * stats.t.sf(t, 2))


def equal_methods(rng, methods, spreads, rates, blanks):
    """A seed's luck is shared by the rates of a dataset, and the metrics are independent, which is hardest."""
    size = (len(spreads), methods + 1, 3, len(DEFAULT_METRICS))
    values = 50 + (rng.normal(size=size) + 0.5 * rng.normal(size=(rates, *size))) * np.reshape(spreads, (-1, 1, 1, 1))
    for place in np.ndindex(values.shape[:-1]):
        if place not in blanks:
            rate, dataset, method, seed = place
            name = f"m{method}" if method else "bce"
            blanks[place] = record(name, seed=seed, rate=0.2 * (rate + 1), cell={"dataset": str(dataset)})
        yield blanks[place].model_copy(
            update={"metrics": dict(zip(DEFAULT_METRICS, values[place].tolist(), strict=True))}
        )


@pytest.mark.parametrize(
    ("methods", "spreads", "rates", "boards"),
    [(2, [1, 3], 2, 250), (1, [1, 10], 1, 500), (6, [1, 1, 1, 1, 10], 1, 100)],
    ids=["as in the README", "one method, and a far noisier dataset", "many of each"],
)
def test_among_equal_methods_about_5_percent_of_boards_or_fewer_declare_any_difference(methods, spreads, rates, boards):
    rng, blanks, declared = np.random.default_rng(0), {}, 0
    for _ in range(boards):
        found = contents(equal_methods(rng, methods, spreads, rates, blanks))
        ((_, overall),) = found.comparisons
        assert len(overall.comparisons) == methods * len(DEFAULT_METRICS)
        outcomes = {each.verdict for each in overall.comparisons.values()}
        declared += outcomes != {"undecided"} or "significantly" in found.overall[0].finding
    assert declared <= 0.06 * boards


def test_the_main_metric_has_half_of_the_level_and_the_others_share_the_rest():
    boards = make_boards(grid({"a": np.array([1, 2, 3])}), ["P@1", "P@3", "mAP", "OF1"])
    factors = {each["metric"]: each["p_holm"] / each["p"] for each in overall_entries(Contents(boards))}
    assert factors == pytest.approx({"mAP": 2, "P@1": 6, "P@3": 6, "OF1": 6})


@pytest.mark.parametrize(
    ("gains", "words"),
    [
        ({"a": 5 + STEADY}, "a has the best mean mAP: 5.0 ± 0.1 above the runner-up, bce. It is significantly better"),
        (
            {"a": 5 + STEADY, "b": 2 - STEADY},
            "above bce, and 3.0 ± 0.2 above the runner-up, b. It is significantly bet",
        ),
        ({"a": 5 + STEADY, "b": 2 + WILD}, "significantly better than bce; against b it is undecided."),
        ({"a": 5 + STEADY, "b": 2 - STEADY, "c": WILD}, "runner-up, b. It is significantly better than bce; against c"),
        ({"a": 5 + WILD, "b": 2 + WILD + STEADY}, "Whether it is really better than bce is undecided"),
        ({"a": -5 + STEADY}, "bce has the best mean mAP: 5.0 ± 0.1 above the runner-up, a. It is significantly better"),
        ({"a": -5 + STEADY, "b": -1 + WILD}, "runner-up, b. Whether it is really better than b is undecided"),
        ({"a": 5}, "5.0 above the runner-up, bce. Whether it is really better than bce is undecided"),
    ],
)
def test_the_sentence_claims_no_more_than_the_tests_allow(gains, words):
    assert words in said(grid(gains))


@pytest.mark.parametrize(
    ("a_on_y", "b_on_y", "ending"),
    [(3, 2, "2."), (3, 4, "2 on average, but behind b on y."), (-1, -2, "2 on average, but behind bce on y.")],
)
def test_a_verdict_over_seeds_names_the_dataset_on_which_the_leader_is_behind(a_on_y, b_on_y, ending):
    on_x = grid({"a": 9 + STEADY, "b": 1 - STEADY}, "x")
    on_y = grid({"a": a_on_y + STEADY, "b": b_on_y - STEADY}, "y")
    assert said([*on_x, *on_y]).endswith(f"It is significantly better than each of the other {ending}")


@pytest.mark.parametrize(("count", "has_interval"), [(1, False), (2, True)])
def test_too_few_seeds_decide_nothing(count, has_interval):
    records = [each for each in grid({"a": 30 + STEADY}, "wxyz") if each.cell.seed < count]
    found = entries(records)["a"]
    assert (found["verdict"], found["p"], found["low"] is not None) == ("undecided", None, has_interval)
    assert said(records).endswith("That is undecided, as a verdict takes 3 seeds.")


def test_a_method_that_lacks_cells_says_so_and_is_not_called_the_best():
    unlucky = [
        *seeds("unlucky", [99, 98.1, 97], "x"),
        record("unlucky", seed=3, status="failed", cell={"dataset": "x"}),
    ]
    records = [*grid({"a": 1 + STEADY}), *seeds("rare", BASE + 9 + STEADY, "x"), *unlucky]
    records.append(record("broken", status="failed", cell={"dataset": "y"}))
    (table,) = Contents(make_boards(records, ["mAP"])).overall
    assert [line.label.partition(",")[0] for line in table.lines[1:]] == [
        "unlucky (1 of 4 conditions",
        "rare (1 of 4 conditions",
    ]
    assert table.finding.startswith("a has the best mean mAP, of the 2 with the most complete results")
    assert "Left out, for having no seed in common with the reference: broken." in table.notes[0]


def test_a_condition_with_one_seed_does_not_take_the_verdict_of_the_others():
    records = [*grid({"a": 1 + STEADY}), record(cell={"dataset": "z"}), record("a", 0, cell={"dataset": "z"})]
    assert (entries(records)["a"]["verdict"], entries(records)["a"]["datasets"]) == ("better", ["x", "y"])
    assert "too few paired seeds or for older code: 1 condition." in markdown.render(contents(records))


def test_the_clean_ceiling_counts_only_where_nothing_else_was_run():
    clean = grid({"a": -20 + STEADY}, rates=[0])
    assert entries([*grid({"a": 1 + STEADY}), *clean])["a"]["difference"] == pytest.approx(1)
    assert entries(clean)["a"]["difference"] == pytest.approx(-20)


@pytest.mark.parametrize(
    ("rules", "dataset", "words"),
    [
        ({"clean_validation": True}, "z", "clean validation labels"),
        ({"select": "last"}, "z", "last epoch"),
        ({"threshold": 0.5}, "z", "threshold 0.5"),
        ({"epochs": 3}, "x", "3 epochs"),
    ],
)
def test_each_protocol_has_its_own_table(rules, dataset, words):
    other = {"dataset": dataset, "protocol": Protocol(**rules)}
    more = [record("bce", 50, cell=other), record("a", 10, cell=other)]
    usual, apart = overall_entries(contents([*more, *grid({"a": 1})], ["mAP"]))
    assert (usual["difference"], apart["difference"]) == pytest.approx((1, -40))
    assert (words in usual["table"], words in apart["table"]) == (False, True)


def test_clean_validation_labels_are_marked_even_where_all_cells_have_them():
    cell = {"protocol": Protocol(clean_validation=True)}
    text = " ".join(shown([record(cell=cell), record("a", cell=cell)], full=False).split())
    assert text.startswith("Overall difference from bce; clean validation labels")
    assert ("toy: flip noise, clean validation labels," in text, "noisy validation" in text) == (True, False)


def test_a_tuned_method_is_one_row_and_namesakes_are_two():
    tuned = [record(f"a[n={rate}]", 71, rate=rate, display_name="A") for rate in (0.2, 0.4)]
    records = [record(rate=0.2), record(rate=0.4), *tuned]
    assert [(each["method"], each["conditions"]) for each in entries(records).values()] == [("A", 2)]
    assert len(entries([*records, record("b", display_name="A")])) == 3


@pytest.mark.parametrize("style", ["table", "markdown", "latex", "html", "json", "csv"])
def test_it_is_on_top_in_every_format_and_no_person_reads_of_a_tie(cli, tmp_path, style):
    stored(tmp_path / "results", grid({"a": 5 + STEADY, "b": WILD}))
    text = cli("leaderboard", "--format", style, "--full").stdout
    if style == "json":
        document = json.loads(text, parse_constant=pytest.fail)
        found = {each["method"]: each for each in document["overall"] if each["metric"] == "mAP"}
        assert (found["a"]["verdict"], found["b"]["verdict"]) == ("better", "undecided")
        assert found["a"]["low"] < found["a"]["difference"] == pytest.approx(5)
        at_one_rate = document["boards"][0]["blocks"][0]["rows"][2]["metrics"]["mAP"]["difference"]
        assert (at_one_rate["verdict"], at_one_rate["reason"]) == ("undecided", "not significant")
    elif style == "csv":
        rows = {row["method"]: row for row in csv.DictReader(io.StringIO(text))}
        assert [rows[name]["mAP overall verdict"] for name in ("bce", "a", "b")] == ["", "better", "undecided"]
        assert (rows["b"]["mAP verdict"], rows["b"]["mAP reason"]) == ("undecided", "not significant")
    else:
        text = re.sub("<option.*?</option>", "", text)  # the page's menu of boards
        assert text.index("a has the best mean mAP") < text.index("x: flip noise")
        assert ("undecided" in text, " tie" in text, "≈" in text) == (True, False, False)


def test_a_grid_like_the_readmes_takes_at_most_55_lines(cli, tmp_path):
    found = {"detection": {"AP": 70, "missing rate": 3}}
    records = [*grid({"ilaco": 1 + STEADY}, **found), *grid({}, rates=[0]), *grid({"ilaco": WILD}, rates=[0.6])]
    records += [
        each
        for each in grid({"tlcm": 2 + WILD}, rates=[0.2, 0.4, 0.6], marks=("trusted",))
        if each.cell.method != "bce"
    ]
    stored(tmp_path / "results", records)
    short, long = (cli("leaderboard", *more).stdout.splitlines() for more in ([], ["--full"]))
    assert len(short) <= 55 < 150 < len(long)
    assert max(map(len, short)) <= 80
    assert ["0.6", "bce", *["60.0"] * 8] in [line.split() for line in short]


def test_the_released_flip_cells_at_one_rate_decide_most_methods_over_seeds(cli, monkeypatch):
    monkeypatch.setattr("noisybench.reports.statistics.FEWEST_DATASETS", 7)  # they have six
    document = json.loads(cli("leaderboard", RELEASED_FLIP, "--format", "json").stdout)
    verdicts = [each["verdict"] for each in document["overall"] if each["metric"] == "mAP"]
    assert (len(verdicts), len({each["metric"] for each in document["overall"]})) == (22, 8)
    assert 22 - verdicts.count("undecided") >= 12


def test_the_advised_seeds_decide_a_difference_of_that_size_at_least_four_times_in_five():
    advice = advice_on_seeds(make_overalls(make_boards(grid({"a": np.array([0.0, 1, 2])}, "x", [0.4]), ["mAP"])))
    gains = np.random.default_rng(0).normal(1, 1, size=(4000, advice.seeds))
    power = [np.mean(stats.ttest_1samp(own, 0, axis=1).pvalue < 0.05) for own in (gains, gains[:, 2:])]
    assert power[0] > 0.78 > power[1]


@pytest.mark.parametrize(("gain", "seeds"), [(5 + STEADY, None), (5, None), (0.1 + WILD, 30)])
def test_no_seeds_are_advised_where_they_cannot_help_and_none_are_promised_for_a_tiny_difference(gain, seeds):
    advice = advice_on_seeds(make_overalls(make_boards(grid({"a": gain}), ["mAP"])))
    assert (advice and advice.seeds) == seeds
    assert not advice or "may decide none" in advice.sentence
