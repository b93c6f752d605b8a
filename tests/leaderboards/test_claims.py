"""The claims page follows the tests, and the tests say what they should."""

import pytest
from scipy.stats import ttest_rel

from leaderboards import claims
from leaderboards.board import ROOT
from leaderboards.contrasts import judged
from tests.reports.made_up import seeds

BASE = [50.0, 52.0, 48.0, 51.0]
WOBBLE = [0.2, -0.2, 0.1, -0.1]


def board(**leads):
    """`ours` leads each rival by so much."""
    rivals = ([value - lead + off for value, off in zip(BASE, WOBBLE, strict=True)] for lead in leads.values())
    return [*seeds("ours", BASE), *(each for name, own in zip(leads, rivals, strict=True) for each in seeds(name, own))]


def test_the_page_is_what_the_boards_give():
    assert (ROOT.parent / "docs/claims.md").read_text(encoding="utf-8") == claims.page(), "run: make docs"


@pytest.mark.parametrize(
    ("leads", "bound", "verdict", "rival"),
    [
        ({"a": 3, "b": 1}, 0, "Holds", "b"),
        ({"a": 3, "b": 0.2}, 0, "Undecided", "b"),
        ({"a": -0.2}, 0, "Undecided", "a"),
        ({"a": 3, "b": -1}, 0, "Does not hold", "b"),
        ({"a": -0.32}, 0, "Does not hold", "a"),
        ({"a": -0.32, "b": 3, "c": 3}, 0, "Undecided", "a"),
        ({"a": -0.5}, -1, "Holds", "a"),
        ({"a": -0.9}, -1, "Undecided", "a"),
        ({"a": -2}, -1, "Does not hold", "a"),
    ],
)
def test_a_verdict_follows_the_interval_and_not_the_mean(leads, bound, verdict, rival):
    found = judged(board(**leads), "mAP", claims.over("ours", *leads), bound)
    assert (found.verdict, found.rival, found.estimate.mean) == (verdict, rival, pytest.approx(leads[rival]))


def test_the_interval_is_the_paired_t_tests():
    records = board(a=1)
    low, high = ttest_rel(BASE, [record.metrics["mAP"] for record in records[4:]]).confidence_interval()
    assert judged(records, "mAP", claims.over("ours", "a"), 0).estimate.half_width == pytest.approx((high - low) / 2)


def test_a_claim_that_holds_on_average_names_the_dataset_on_which_it_does_not(monkeypatch):
    def on(dataset, **leads):
        return [
            each.model_copy(update={"cell": each.cell.model_copy(update={"dataset": dataset})})
            for each in board(**leads)
        ]

    monkeypatch.setattr(claims, "board_records", lambda _: [*on("first", a=5, b=2), *on("second", a=-1, b=2)])
    assert claims.Claim("", "toy", claims.over("ours", "b")).row("mAP").endswith("| Holds |")
    both = claims.Claim("", "toy", claims.over("ours", "a", "b"))
    assert both.row("mAP").endswith("| Holds on average, but not on second |")


def test_two_seeds_decide_nothing_and_a_missing_rival_is_an_error():
    records = [record for record in board(a=30) if record.cell.seed < 2]
    assert judged(records, "mAP", claims.over("ours", "a"), 0).verdict == "Undecided"
    with pytest.raises(LookupError):
        judged(records, "mAP", claims.over("ours", "b"), 0)
