"""A user's files are never replaced, what is derived is made again, and a full disk is named."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.processes import TINY, results

GRID = [*TINY, "--seeds", "1", "--methods", "bce", "--no-references", "--debug"]
RELEASED = Path(__file__).parents[1] / "fixtures/results-format-1"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("command", "name"), [("run", "results.csv"), ("run", "leaderboard.md"), ("tune", "tuned.toml")]
)
def test_a_user_s_own_file_is_refused_before_training(cli, tmp_path, command, name):
    mine = tmp_path / "results" / name
    mine.parent.mkdir()
    mine.write_text("| method | mine |")
    ran = cli(command, *GRID)
    assert (ran.exit_code, f"{name} is not noisybench's" in ran.stderr) == (2, True)
    assert (mine.read_text(), list(mine.parent.iterdir())) == ("| method | mine |", [mine])


def test_an_input_is_not_replaced(cli, tmp_path):
    text = "\n".join(["text,labels", *(f"word{row} and more,{'ab'[row % 2]}" for row in range(40))])
    (tmp_path / "results.csv").write_text(text)
    ran = cli("run", "--datasets", "results.csv", "--out", ".", "--methods", "bce", "--epochs", "1", "--debug")
    assert (ran.exit_code, "is an input" in ran.stderr, (tmp_path / "results.csv").read_text()) == (2, True, text)


@pytest.mark.parametrize(
    ("command", "name", "status"),
    [
        (["run"], "results.csv", 2),
        (["run"], "leaderboard.md", 2),
        (["run"], "report.html", 0),
        (["tune", "--trials", "1"], "tuned.toml", 2),
    ],
)
def test_an_edit_of_our_file_is_not_lost(cli, tmp_path, command, name, status):
    assert cli(*command, *GRID).exit_code == cli(*command, *GRID, "--seeds", "2").exit_code == 0
    path = tmp_path / "results" / name
    path.write_text(edited := f"{path.read_text()}# my note")
    ran = cli(*command, *GRID)
    assert (ran.exit_code, f"{name} has changed" in ran.stderr, path.read_text()) == (status, True, edited)
    path.unlink()
    assert (cli(*command, *GRID).exit_code, path.exists()) == (0, True)
    assert not (tmp_path / "results/earlier").exists()


def test_a_folder_of_the_release_is_ours_and_edits_to_it_are_kept(cli, tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "results")
    (folder / "leaderboard.md").write_text(board := "## toy.csv\n\n| labels | method | mAP |\n\nMy note.")
    assert cli("run", *GRID).exit_code == cli("run", *GRID, "--seeds", "2").exit_code == 0
    assert len(results(folder)) == len(results(RELEASED)) + 2
    kept = {path.name: path.read_text() for path in (folder / "earlier").iterdir()}
    assert kept == {"leaderboard.md": board, "results.csv": (RELEASED / "results.csv").read_text()}


def test_a_table_that_cannot_be_replaced_is_a_warning(cli, tmp_path, monkeypatch):
    replace = Path.replace

    def held_open(self, target):
        if target.name == "results.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(self, target)

    cli("run", *GRID)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", held_open)
        ran = cli("run", *GRID, "--seeds", "2")
    assert (ran.exit_code, ran.stderr.count("results.csv is out of date"), "bce" in ran.stdout) == (0, 1, True)
    assert "0 to train" in cli("run", *GRID, "--seeds", "2").stderr
    assert len(results(tmp_path / "results")) == 2


@pytest.mark.parametrize("damage", [truncate, Path.unlink, lambda path: path.write_bytes(b"")])
def test_damaged_scores_are_made_again(cli, tmp_path, damage):
    cli("run", *GRID)
    damage(next((tmp_path / "results/scores").iterdir()))
    assert cli("leaderboard", "--metrics", "P@2").exit_code == 2
    assert "1 to train" in cli("run", *GRID, "--metrics", "P@2").stderr
    assert cli("leaderboard", "--metrics", "R@2").exit_code == 0


def test_a_damaged_cache_is_made_again(cli, tmp_path, cache):
    expected = cli("run", *GRID).stdout
    damages = [("profiles/*", truncate), ("encoded/*/train*", truncate), ("draws/*/*", Path.unlink)]
    for pattern, damage in [*damages, ("draws/*/clean@data*", Path.unlink), ("*/*.sizes", truncate)]:
        assert list(map(damage, list(cache.glob(pattern))))
        ran = cli("run", *GRID, "--rerun", "bce")
        assert (ran.exit_code, ran.stdout) == (0, expected)


@pytest.mark.parametrize("name", ["checkpoints/1.npz", "curves"])
def test_a_cell_starts_over_if_its_interrupted_state_is_damaged(cli, tmp_path, name):
    expected = cli("run", *GRID, "--curves").stdout
    (record,) = (tmp_path / "results/cells").iterdir()
    record.unlink()
    state = tmp_path / f"results/.work/{record.stem}.{name}"
    state.parent.mkdir(exist_ok=True)
    state.write_bytes(b"PK\x03\x04 cut short")
    assert cli("run", *GRID, *["--curves"] * (name == "curves")).stdout == expected


def no_space(*arguments, **keywords):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def short_write(*arguments, **keywords):
    raise OSError("4000 requested and 128 written")


@pytest.mark.parametrize(
    ("module", "function", "failure", "folder"),
    [
        (np, "savez", no_space, "results/scores"),
        (np, "save", short_write, "cache/draws"),
        (os, "fsync", no_space, "cache/profiles"),
    ],
)
def test_a_full_disk_gets_one_line_that_names_the_folder(
    cli, tmp_path, cache, monkeypatch, module, function, failure, folder
):
    with monkeypatch.context() as patch:
        patch.setattr(module, function, failure)
        ran = cli("run", *GRID, "--seeds", "2")
    (error,) = (line for line in ran.stderr.splitlines() if line.startswith("Error"))
    assert (ran.exit_code, f"Cannot write to {tmp_path / folder}: No space" in error) == (2, True)
    assert not list(tmp_path.rglob("*.partial"))
    assert cli("run", *GRID).exit_code == 0
