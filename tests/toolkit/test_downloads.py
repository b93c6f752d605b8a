import bz2
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from noisybench.contracts import InputError
from noisybench.toolkit import downloads, transfers
from noisybench.toolkit.downloads import Download, PublishedSource
from tests.datasets.published import serving, sha256, tarred, write, zipped

ARCHIVE = zipped({"a.txt": "first", "sub/b.txt": "second"})


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("NOISYBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfers, "RETRY_PAUSES", ())


def toy(site, files, megabytes=1, **options):
    """`files` is what the source expects to be served. It loads as the text of a.txt."""

    class Toy(PublishedSource):
        folder_name = "toy"

        def landmarks(self):
            return ["a.txt*"]

        def downloads(self):
            return [
                Download(f"{site}/{name}", None if name.endswith(".bz2") else sha256(content), name, megabytes)
                for name, content in files.items()
            ]

        def read(self, folder):
            return (folder / "a.txt").read_text()

    return Toy(**options)


@pytest.mark.parametrize("files", [{"a.zip": ARCHIVE}, {"a.tar.gz": tarred({"a.txt": "first"})}, {"a.txt": "first"}])
def test_a_small_dataset_is_downloaded_once_and_no_archive_is_left(files, tmp_path):
    with serving(files) as (site, asked):
        assert [toy(site, files).load() for _ in range(2)] == ["first", "first"]
    assert asked == list(files)
    left = {path.name for path in (tmp_path / "data").rglob("*") if path.is_file() and path.suffix != ".lock"}
    assert left <= {"a.txt", "b.txt"}


def test_progress_is_shown(caplog):
    files = {"a.txt": b"x" * 9_000_000}
    with serving(files) as (site, _), caplog.at_level("INFO"):
        toy(site, files).fetch()
    assert [line.strip() for line in caplog.messages[1:]] == [f"a.txt: {done} of 9.0 MB" for done in (4.2, 8.4, 9.0)]


@pytest.mark.parametrize(
    ("served", "cut", "cause"),
    [
        ({"a.zip": ARCHIVE[:-1] + b"!"}, (), "sha256 checksum is"),
        ({"a.zip": ARCHIVE}, ("a.zip",), "Incomplete"),
        ({}, (), "404"),
    ],
)
def test_a_failed_download_names_the_url_and_the_folder_and_is_not_data(served, cut, cause, tmp_path):
    with serving(served, cut) as (site, _), pytest.raises(InputError, match=cause) as refusal:
        toy(site, {"a.zip": ARCHIVE}).load()
    assert f"{site}/a.zip" in str(refusal.value).splitlines()[0]
    assert f"put it in {tmp_path / 'data' / 'toy'}" in str(refusal.value)
    assert toy(site, {"a.zip": ARCHIVE}).find() is None


def test_a_second_try_fetches_only_what_is_missing():
    files, cut = {"a.txt": "first", "b.txt": "second"}, {"b.txt"}
    with serving(files, cut) as (site, asked):
        with pytest.raises(InputError):
            toy(site, files).load()
        assert toy(site, files).find() is None
        cut.clear()
        assert (toy(site, files).fetch() / "b.txt").read_text() == "second"
    assert asked == ["a.txt", "b.txt", "b.txt"]


@pytest.mark.parametrize("served", [b"", b"<html>Moved</html>", bz2.compress(b"first" * 99)[:-5]])
def test_a_file_with_no_checksum_must_be_a_whole_bzip2_file(served):
    with serving({"a.txt.bz2": served}) as (site, _), pytest.raises(InputError, match="not a whole bzip2 file"):
        toy(site, {"a.txt.bz2": b""}).fetch()


def test_any_other_file_needs_a_checksum():
    with pytest.raises(ValueError, match="needs a checksum"):
        Download("http://127.0.0.1/a.zip", None, "a.zip", 1)


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError("disk full"), InputError)]
)
def test_an_interrupted_unpacking_is_not_data(fault, raised, monkeypatch):
    def unpack_one_and_stop(archive, path):
        archive.extract("a.txt", path)
        Path(path, "stray").touch()
        raise fault

    files = {"a.zip": ARCHIVE}
    with serving(files) as (site, asked):
        with monkeypatch.context() as patch:
            patch.setattr(zipfile.ZipFile, "extractall", unpack_one_and_stop)
            with pytest.raises(raised):
                toy(site, files).load()
        assert toy(site, files).find() is None
        assert sorted(path.name for path in toy(site, files).fetch().iterdir()) == ["a.txt", "sub"]
    assert asked == ["a.zip"]


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tar.gz", tarred)])
@pytest.mark.parametrize("entry", ["../x", "sub/../../x", "..\\x", "{folder}/x"])
def test_an_entry_outside_the_folder_is_refused_before_anything_is_unpacked(name, pack, entry, tmp_path):
    files = {name: pack({"a.txt": "first", entry.format(folder=tmp_path): "out"})}
    with serving(files) as (site, _), pytest.raises(InputError, match="points outside"):
        toy(site, files).load()
    assert not [*tmp_path.rglob("x"), *tmp_path.rglob("a.txt")]


def test_a_file_that_is_no_archive_is_refused():
    files = {"a.zip": "text"}
    with serving(files) as (site, _), pytest.raises(InputError, match="Could not unpack"):
        toy(site, files).load()


def test_a_large_download_starts_only_when_it_is_fetched():
    files = {"a.zip": ARCHIVE}
    with serving(files) as (site, asked):
        source = toy(site, files, megabytes=3100)
        with pytest.raises(InputError, match=r"3\.1 GB.*noisybench data fetch toy"):
            source.load()
        assert not asked
        source.fetch()
    assert source.load() == "first"


def test_a_read_only_data_folder_sends_the_download_to_the_cache(tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    # File modes do not bind root, as which containers run tests.
    monkeypatch.setattr(downloads.os, "access", lambda path, mode: not (path == data and mode & os.W_OK))
    files = {"a.zip": ARCHIVE}
    with serving(files) as (site, _):
        assert toy(site, files).load() == "first"
    assert toy(site, files).find() == tmp_path / "cache" / "downloads" / "toy"
    assert not list(data.iterdir())


def test_two_runs_at_once_share_one_download():
    files = {"a.zip": ARCHIVE}
    with serving(files) as (site, asked), ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: toy(site, files).load(), range(3))) == ["first"] * 3
    assert asked == ["a.zip"]


def test_root_wins_over_the_data_folder_and_neither_downloads(tmp_path):
    write(tmp_path, {"data/toy/a.txt": "in the data folder", "own/a.txt": "own", "other/b.txt": ""})
    files = {"a.zip": ARCHIVE}
    with serving(files) as (site, asked):
        assert toy(site, files).load() == "in the data folder"
        assert toy(site, files, root=tmp_path / "own").load() == "own"
        with pytest.raises(InputError, match=r"holds no copy of toy: it has no a\.txt"):
            toy(site, files, root=tmp_path / "other").load()
        with pytest.raises(InputError, match="is not a folder"):
            toy(site, files, root=tmp_path / "nowhere").load()
    assert not asked
