"""The served review page, in Chromium."""

import io
import json
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import noisybench
from noisybench.auditing.state import open_state
from noisybench.auditing.web import desk as desk_module
from noisybench.auditing.web.desk import Desk
from noisybench.auditing.web.server import listen
from tests.auditing.scripted import TEXTS, copied, flat
from tests.auditing.world import NAMES, HalfLabelled, values
from tests.browser import CONTROL, SHIFT, Tab

TYPING = 0.15
"""Seconds between the letters of a word."""


class Page(Tab):
    def __init__(self, browser, address, size=None):
        super().__init__(browser, address, size)
        self.keys()

    def keys(self, *keys, **options):
        for key in keys:
            self.press(key, **options)
            self.until("document.body.ariaBusy === 'false'")
        self.until("document.body.ariaBusy === 'false'")

    def type(self, word):
        self.keys(word[0])
        self.keys(*word[1:], "Enter", after=TYPING)

    def write_copy(self):
        self.keys("c")
        self.until("!document.querySelector('#message').textContent.startsWith('Writing')")
        return self.text("#message")

    @property
    def row(self):
        return int(self.text("#place").split()[1])

    @property
    def labels(self):
        return self.texts("#chips [aria-pressed=true] bdi")

    @property
    def card(self):
        return self.row, self.labels

    @property
    def is_alarmed(self):
        colour = self.value("getComputedStyle(document.querySelector('#message')).borderLeftColor")
        red, green, _ = map(int, colour.removeprefix("rgb(").rstrip(")").split(","))
        return red > green


class Server:
    def __init__(self, port):
        self.desk = Desk(open_state(Path("audit")))
        self.server, self.address = listen(self.desk, port)
        self.thread = threading.Thread(target=self.server.serve_forever, args=(0.02,))
        self.thread.start()
        self.fix = f"{self.address}#mode=suspects"

    def stop(self):
        self.server.shutdown()
        self.thread.join()
        self.desk.close()


@pytest.fixture
def start(cli):
    """Serves the working folder's audit from this process."""
    servers = []
    yield lambda port=0: servers.append(Server(port)) or servers[-1]
    for server in servers:
        server.stop()


@pytest.fixture
def start_process():
    servers = []

    def start():
        command = [sys.executable, "-m", "noisybench", "review", "audit", "--no-browser"]
        servers.append(server := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return server, server.stdout.readline().strip()

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def page(comments, browser, start):
    return Page(browser, start().fix)


def journal():
    """Each decision's row, and "undo" for each undo."""
    path = Path("audit/decisions.jsonl")
    lines = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    return [line.get("row", "undo") for line in lines if line.keys() & {"row", "undoes"}]


def test_several_labels_are_typed_in_one_go(page):
    page.keys("/")
    page.type("joy")
    page.type("sadness")
    assert (journal(), page.card) == ([], (0, ["feeling number 10", "joy", "sadness"]))
    page.keys("Enter")
    assert (journal(), noisybench.review("audit").changed) == ([0], 2)


@pytest.mark.parametrize("word", ["sadness", "surprise", "ks", "joy"])
def test_a_word_typed_outside_the_field_decides_and_undoes_nothing(page, word):
    page.keys("a")
    page.type(word)
    assert journal() == [0]


@pytest.mark.parametrize("word", ["anger", "alarm", "audio", "account", "urgent", "ulcer"])
@pytest.mark.parametrize("unsaved", ["", "1"])
@pytest.mark.parametrize("waits", [True, False])
def test_a_word_that_starts_with_a_deciding_key_leaves_the_decisions_and_the_card_as_they_were(
    page, word, unsaved, waits
):
    def decisions():
        return open_state(Path("audit")).settled.labels.tolist(), noisybench.review("audit").changed

    page.keys("a", *unsaved)
    before = decisions(), page.card
    for place, letter in enumerate(word):
        (page.keys if waits else page.press)(letter, after=TYPING if place else None)
    page.until(f"document.querySelector('#typed').value === {word!r} && document.body.ariaBusy === 'false'")
    assert (decisions(), page.card) == before


def test_a_key_that_comes_with_a_new_row_does_not_decide_it(page):
    page.keys("a")
    page.clock -= 2
    page.keys("a", "Enter", after=0.01)
    page.keys("Enter", autoRepeat=True)
    assert (journal(), "only just appeared" in page.text("#message")) == ([0], True)


def test_undo_takes_unsaved_changes_first_and_says_what_it_undid(page):
    page.keys("a")
    before = page.card
    page.keys("1", "2")
    page.keys("z", "z", modifiers=CONTROL)
    assert (journal(), page.card) == ([0], before)
    page.keys("z", modifiers=CONTROL)
    assert (journal(), page.row) == ([0, "undo"], 0)
    assert page.text("#message").startswith("Undid your decision on row 0")


def test_unsaved_changes_outlast_skip_back_and_another_tab_of_the_page(page):
    page.keys("1")
    first = page.card
    page.keys("ArrowRight", "2")
    second = page.card
    page.keys("ArrowLeft")
    assert page.card == first
    page.keys("ArrowRight")
    assert page.card == second
    page.keys("m")
    assert page.text("#drafts") == "Unsaved changes on 2 other rows"
    page.click("#drafts")
    page.keys()
    assert (page.card, journal()) == (first, [])


def test_back_returns_to_the_skipped_row_though_the_list_was_ranked_again(comments, browser, start, monkeypatch):
    def reversed_order(evidence, *_):
        assert released.wait(60)
        return evidence.suspicion * np.linspace(0.01, 1, len(evidence.suspicion), dtype=np.float32)[:, None]

    released, server = threading.Event(), start()
    monkeypatch.setattr(desk_module, "learned_suspicion", reversed_order)
    page = Page(browser, server.fix)
    page.keys("a")
    skipped = page.card, page.texts("#questions bdi")
    page.keys("ArrowRight")
    released.set()
    server.desk.suspects.wait()
    page.keys("ArrowLeft")
    assert (page.card, page.texts("#questions bdi")) == skipped


@pytest.mark.parametrize("mode", ["suspects", "sample"])
def test_two_tabs_that_take_turns_each_land_every_decision(comments, browser, start, mode):
    address = f"{start().address}#mode={mode}"
    first, second = Page(browser, address), Page(browser, address)
    for page in (first, second) * 3:
        page.keys("Enter")
    assert len(set(journal())) == 6
    row = first.row
    first.load("Page.reload")
    first.keys()
    assert first.row != second.row
    assert mode == "suspects" or first.row == row


def test_after_picking_a_filter_a_accepts_only_what_the_filter_shows(page):
    page.click("#label")
    page.keys(*"sur")
    page.click("#label-matches [role=option]")
    page.until("location.hash.includes('label')")
    page.keys()
    row = page.row
    page.keys("a")
    assert journal() == [row]
    assert (noisybench.review("audit").decided, "surprise" in copied()[row]) == (1, True)


def test_a_filter_by_kind_keeps_the_other_kind_off_the_card(page):
    assert page.texts("#questions b") == ["Add?", "Add?", "Remove?"]
    page.keys("k")
    assert page.texts("#questions b") == ["Add?", "Add?"]


def test_long_dialogs_open_at_their_top(comments, browser, start):
    pd.read_csv("audit/sample.csv").assign(correct="same").to_csv("checked.csv", index=False)
    noisybench.review("audit", "checked.csv")
    page = Page(browser, start().fix, (900, 480))
    for key, dialog in (("l", "#by-label"), ("?", "#keys")):
        page.keys(key)
        page.until(f"document.querySelector('{dialog}').open")
        assert page.is_in_sight(f"{dialog} tr")
        page.keys("Enter")
    assert len(journal()) == 140


@pytest.mark.parametrize("size", [(900, 480), (1100, 400), (390, 800)])
def test_in_a_small_window_the_row_and_the_buttons_are_in_sight(comments, browser, start, size):
    page = Page(browser, start().fix, size)
    actions = [f"[data-action={action}]" for action in ("save", "accept", "skip")]
    assert [each for each in ("#text", "#questions b", "#typed", *actions) if not page.is_in_sight(each)] == []


@pytest.fixture
def x_rays(cli):
    """Twelve bits in a file of sixteen."""
    for row in range(2):
        Image.fromarray(np.linspace(row, 4095, 64 * 64).reshape(64, 64).astype(np.uint16)).save(f"{row}.png")
    Path("x-rays.csv").write_text("image,labels\n0.png,mass\n1.png,nodule\n")
    Path("scores.csv").write_text("mass,nodule\n0.9,0.7\n0.6,0.9\n")
    noisybench.audit("x-rays.csv", scores="scores.csv")


def test_a_twelve_bit_picture_uses_all_greys_and_a_lost_one_cannot_be_decided(x_rays, browser, start):
    page = Page(browser, start().fix)
    page.until("document.querySelector('#picture').naturalWidth")
    box = page.value("document.querySelector('#picture').getBoundingClientRect().toJSON()")
    column = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L"))[:, int(box["x"] + box["width"] / 2)]
    assert 110 < column[int(box["top"]) : int(box["bottom"])].mean() < 145
    Path("1.png").unlink()
    page.keys("s")
    page.until("document.querySelector('#picture').complete")
    page.keys("a")
    assert (journal(), page.text("#message")[:34]) == ([], "This row's picture cannot be shown")


def test_a_tab_of_an_earlier_start_is_sent_to_the_new_address(comments, browser, start):
    server = start()
    page = Page(browser, server.fix)
    server.stop()
    page.keys("a")
    assert "does not answer" in page.text("#message")
    start(urlsplit(server.address).port)
    page.keys("a")
    assert ("earlier start" in page.text("#message"), page.is_alarmed, journal()) == (True, True, [])


def test_success_does_not_look_like_an_error(page):
    page.keys("a")
    assert ("Wrote" in page.write_copy(), page.is_alarmed) == (True, False)


def test_a_label_that_no_row_has_is_given_only_on_purpose(page):
    page.keys("/")
    page.type("relief")
    assert page.labels == ["feeling number 10"]
    page.keys("ArrowDown", "Enter")
    assert page.labels == ["feeling number 10", "relief"]
    page.keys("Enter", "/")
    page.type("rel")
    row = page.row
    page.keys("Enter")
    page.write_copy()
    assert [number for number, labels in enumerate(copied()) if "relief" in labels] == [0, row]


def test_the_copy_is_absent_until_it_holds_the_last_decision(page):
    page.keys("a")
    page.write_copy()
    row = page.row
    page.keys("a")
    with suppress(FileNotFoundError):
        assert "anger" in copied()[row]
    page.until("document.querySelector('#copy').textContent.includes('holds every decision')")
    assert "anger" in copied()[row]


def test_closing_the_terminal_writes_the_copy(comments, browser, start_process):
    server, address = start_process()
    Page(browser, f"{address}#mode=suspects").keys("a")
    server.send_signal(signal.SIGHUP)
    server.wait()
    assert pd.read_csv("audit/issues.csv")["row"][0] != 0
    assert "feeling" not in copied()[0]


def test_a_changed_table_leaves_the_last_copy_and_is_named(page):
    page.keys("a")
    page.write_copy()
    good = Path("audit/corrected.csv").read_bytes()
    with Path("comments.csv").open("a") as table:
        table.write("One more comment.,joy\n")
    assert "140 rows, and now gives 141" in page.write_copy()
    assert (page.is_alarmed, Path("audit/corrected.csv").read_bytes()) == (True, good)


def test_a_moved_picture_leaves_the_last_copy_and_is_named(x_rays, browser, start):
    page = Page(browser, start().fix)
    page.until("document.querySelector('#picture').naturalWidth")
    page.keys("a")
    page.write_copy()
    Path("1.png").rename("moved.png")
    assert ("1.png" in page.write_copy(), Path("audit/corrected.csv").exists()) == (True, True)


def test_a_review_by_keyboard_outlives_a_killed_server(audited, browser, start_process):
    server, address = start_process()
    assert address.startswith("http://127.0.0.1:")
    tab = Page(browser, address)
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
    server, other_address = start_process()
    tab, found = Page(browser, other_address), {}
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


def test_unknown_pairs_are_filled_in_as_shown_and_the_others_stay_unknown(cli, browser, start):
    half = HalfLabelled()
    half.scores[0] = [0.999, 0.998, 0.997, 0.01]
    half.audit()
    page, expected = Page(browser, start().fix), values("data.csv")
    page.keys("m")
    assert (page.row, page.texts("#questions b"), page.text("#save")) == (0, ["Present?"] * 3, "Leave unknown")
    page.keys("1", "3", "3", "4", "u")
    assert (page.labels, page.texts("#chips .denied bdi")) == (["billing"], ["login"])
    assert page.texts("#chips [aria-pressed=mixed] bdi") == ["bug", "refund"]
    page.keys("Enter")
    assert (page.row, page.texts("#questions bdi")) == (0, ["bug"])
    page.keys("a", "u", "Enter")
    assert (page.row != 0, "2 filled in" in page.text("#filled"), page.texts("#hits i")) == (True, True, [])
    expected[0] = [1, np.nan, 0, np.nan]
    for key, value in (("0", 0), ("a", 1)):
        expected[page.row, np.searchsorted(NAMES, page.texts("#questions bdi"))] = value
        page.keys(key)

    page.keys("m", "m")
    while not np.isnan(expected[page.row]).sum() == (~half.known[page.row]).sum() == 2:
        page.keys("Enter")
    row, (first, _) = page.row, np.flatnonzero(~half.known[page.row])
    assert page.text("#save") == "The known labels are right"
    assert page.texts("#chips [aria-pressed=mixed] bdi") == list(NAMES[~half.known[row]])
    page.keys(str(first + 1), str(first + 1))
    assert "stays unknown" in page.text("#unknown")
    page.keys("Enter", modifiers=SHIFT)
    expected[row, first] = 0
    page.write_copy()
    np.testing.assert_array_equal(values(), expected)
