"""review.html, in Chromium."""

from pathlib import Path

import numpy as np
import pytest

import noisybench
from tests.auditing.scripted import copied
from tests.auditing.world import HalfLabelled, values
from tests.browser import CONTROL, Tab

DOWNLOAD = """new Promise(resolve => {
  HTMLAnchorElement.prototype.click = () => {};
  URL.createObjectURL = blob => resolve(blob.text());
  document.getElementById("download").click();
})"""
SHOWN = "[...document.querySelectorAll('article:not([hidden])')].map(card => +card.dataset.row)"


def test_the_file_takes_keys_undoes_and_shares_its_decisions_between_tabs(audited, browser):
    older, tab = (Tab(browser, Path("audit/review.html").absolute().as_uri()) for _ in range(2))
    assert (tab.value(SHOWN), tab.value("document.title")) == ([0, 1, 2, 3], "Audit of tickets.csv")
    for key in ("ArrowDown", "k", "k", "k", "u", "k", "c"):
        tab.press(key)
    assert (tab.text("#count"), tab.value("document.activeElement.closest('article').dataset.row")) == (
        "4 of 6 decided",
        "3",
    )
    tab.click("#open")
    tab.click("#undo")
    assert tab.value(SHOWN) == [2, 3]
    tab.click("article:not([hidden]) [value=change]", times=2)
    assert (tab.value(SHOWN), tab.text("#count")) == ([3], "4 of 6 decided")

    tab.click("#open")
    tab.value("document.getElementById('kind').focus()")
    tab.press("s")
    tab.load("Page.reload")
    assert (tab.value(SHOWN), tab.text("#count"), tab.value("kind.value")) == ([0, 2], "2 of 2 decided", "spurious")

    older.until("count.textContent === '4 of 6 decided'")
    Path("decisions.csv").write_text(older.value(DOWNLOAD))
    assert (noisybench.review("audit", "decisions.csv").decided, copied()) == (4, ["007|7", "<b>", "=sum", "café"])


def test_the_file_keeps_its_bar_on_top_and_says_when_no_label_is_left(cli, world, browser):
    tab = Tab(browser, Path("audit/review.html").absolute().as_uri())
    covered = """Array.from({length: 60}, (_, step) => {
      scrollTo(0, 400 + 5 * step);
      const {x, y} = document.getElementById("kind").getBoundingClientRect();
      return document.elementFromPoint(x + 9, y + 9).id;
    })"""
    assert set(tab.value(covered)) == {"kind"}
    strip = """{
      const lone = cards.filter(card => card.querySelectorAll(".label").length === 1);
      const card = lone.find(card => card.querySelector("[data-kind=spurious]"));
      const before = card.querySelector(".bare").hidden;
      card.querySelector("[value=change]").click();
      [before, card.querySelector(".bare").hidden];
    }"""
    assert tab.value(strip) == [True, False]


@pytest.fixture
def tab(comments, browser):
    opened = Tab(browser, Path("audit/review.html").absolute().as_uri())
    yield opened
    opened.value("localStorage.clear()")


def pick_from_the_list(tab):
    """What the page gets from an open list. Chromium may shut a real one between two keys, when another tab loads."""
    tab.value("label.value = [...label.options].find(option => option.text === 'surprise').value")
    tab.value("label.dispatchEvent(new Event('change', {bubbles: true}))")


def pick_by_typing(tab):
    tab.press("s")
    for key in ("u", "Enter"):
        tab.press(key, after=0.1)


@pytest.mark.parametrize("pick", [pick_from_the_list, pick_by_typing])
def test_keys_work_at_once_after_a_filter_is_picked(tab, pick):
    tab.focus("#label")
    pick(tab)
    for key in ("ArrowDown", "c"):
        tab.press(key)
    assert tab.text("#count") == "1 of 16 decided"
    assert tab.value("Object.values(decisions).map(line => [line.label, line.decision])") == [["surprise", "change"]]


def test_no_key_decides_a_pair_that_is_out_of_sight(tab):
    tab.press("ArrowDown")
    tab.value("scrollTo(0, 1500)")
    tab.press("Enter")
    tab.press("c")
    assert tab.text("#count").startswith("0 of")
    assert tab.is_in_sight("button:focus")


def test_undo_says_what_it_undid(tab):
    tab.press("ArrowDown")
    tab.press("c")
    tab.press("z", modifiers=CONTROL)
    assert tab.text("#count").startswith("0 of")
    assert "Undid your decision on anger in row 0." in tab.text("nav")


def test_the_file_fills_in_unknown_pairs_only_by_their_own_keys(cli, browser):
    half = HalfLabelled(rows=30)
    half.scores[0] = [0.999, 0.998, 0.997, 0.01]
    half.audit()
    tab, expected = Tab(browser, Path("audit/review.html").absolute().as_uri()), values("data.csv")
    tab.focus("#kind")
    for key in ("u", "Enter", "k"):
        tab.press(key)
    assert (tab.is_in_sight("#to-fill"), tab.text("#count")) == (True, f"0 of {(~half.known).sum()} decided")
    assert "Press 1 if the label is present" in tab.text("#said")
    for key in ("1", "0"):
        tab.press(key)
    Path("decisions.csv").write_text(tab.value(DOWNLOAD))
    noisybench.review("audit", "decisions.csv")
    expected[0, :2] = 1, 0
    np.testing.assert_array_equal(values(), expected)
