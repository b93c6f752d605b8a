"""The served page and review.html, in Chromium."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import noisybench
from tests.auditing.browser import CHROMIUM, SHIFT, Browser, Tab
from tests.auditing.scripted import TEXTS, copied, flat

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    errors = started.errors
    started.close()
    assert not errors


@pytest.fixture
def start_server():
    servers = []

    def start():
        command = [sys.executable, "-m", "noisybench", "review", "audit", "--no-browser"]
        servers.append(server := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return server, server.stdout.readline().strip()

    yield start
    for server in servers:
        server.kill()
        server.communicate()


class Served(Tab):
    def __init__(self, browser, address):
        super().__init__(browser, address)
        self.keys()

    def keys(self, *keys, **options):
        for key in keys:
            self.press(key, **options)
            self.until("document.body.ariaBusy === 'false'")
        self.until("document.body.ariaBusy === 'false'")

    @property
    def card(self):
        present = "[...document.querySelectorAll('#chips [aria-pressed=true] bdi')].map(chip => chip.textContent)"
        return int(self.text("#place").split()[1]), self.value(present)


def test_a_review_by_keyboard_outlives_a_killed_server(audited, browser, start_server):
    server, address = start_server()
    assert address.startswith("http://127.0.0.1:")
    tab = Served(browser, address)
    tab.keys("m")
    assert (tab.card, tab.text("#questions")) == ((0, ["007", "7"]), "Remove? 007 score 0.90 Add? café score 0.50")
    tab.keys("1", "3")
    assert tab.text("#bare") == "This leaves the row with no label."
    tab.keys("Enter")
    tab.keys("u")
    assert tab.card == (0, ["007", "7"])
    tab.keys("a")
    tab.keys("Enter", autoRepeat=True)
    tab.keys("f", "=", "Enter")
    assert (tab.card[0], tab.text("#text")) == (1, f"{TEXTS[1]} shared words")
    assert tab.value("document.title") == "Review of tickets.csv"
    tab.keys("/", *"CAFE", "Enter")
    tab.keys("Enter", modifiers=SHIFT)
    tab.keys("m", "m")
    skipped = tab.card
    tab.keys("ArrowRight")
    assert tab.card != skipped
    tab.keys("ArrowLeft")
    assert tab.card == skipped
    tab.keys("2", "Enter")
    expected = {0: ["7", "café"], 1: ["<b>", "café"]} | {skipped[0]: sorted({*skipped[1]} ^ {"1-2"})}
    assert tab.text("#checked").startswith("1 of 4 random rows")
    saved = tab.text("#saved")

    server.kill()
    server.wait()
    waiting = tab.card
    tab.keys("Enter")
    assert (tab.card, "does not answer" in tab.text("#message")) == (waiting, True)
    server, other_address = start_server()
    tab, found = Served(browser, other_address), {}
    tab.keys("m", "m")
    while tab.value("document.querySelector('#empty').hidden"):
        found |= dict([tab.card])
        tab.keys("s")
    assert (found, tab.text("#saved")) == (expected, saved)
    tab.keys("l")
    tab.until("document.querySelector('#by-label').open")
    assert "1-2" in tab.text("#by-label table")

    server.send_signal(signal.SIGTERM)
    assert "is the corrected copy" in flat(server.stdout.read())
    assert {row: sorted(copied()[row].split("|")) for row in expected} == expected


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
