"""MIRFLICKR-25K (Huiskes and Lew, 2008): photographs, and a list of image numbers for each label."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from noisybench.contracts import Dataset, InputError, Split, option
from noisybench.toolkit.downloads import Download, PublishedSource
from noisybench.toolkit.folders import data_folder
from noisybench.toolkit.seeds import stream
from noisybench_datasets.captions import with_size_caption
from noisybench_datasets.formats.images import without_bad_images
from noisybench_datasets.formats.wording import quoted
from noisybench_datasets.mirflickr_tags import CONCEPTS, TAGGED_IMAGES, TagLists, with_tags
from noisybench_datasets.rows import numbered_lines, strings

IMAGES, TEST_IMAGES, LABELS = 25_000, 1_700, 38
_SITE = "https://press.liacs.nl/mirflickr/mirflickr25k.v3b"
_LIST_FOLDERS = ("annotations", "mirflickr25k_annotations_v080", ".")


class Mirflickr(PublishedSource):
    folder_name = "mirflickr"
    kind = "image"

    tags: bool = option(False, "The 24 concepts and the tagged images, with the photographers' tags as real noise")

    def landmarks(self) -> list[str]:
        return ["mirflickr/im*.jpg"]

    def downloads(self) -> list[Download]:
        lists = "mirflickr25k_annotations_v080.zip"
        return [
            Download(f"{_SITE}/{lists}", "md5:aa0138c79892b1b670184d142380948f", f"annotations/{lists}", 1),
            Download(f"{_SITE}/mirflickr25k.zip", "md5:a23d0a8564ee84cda5622a6c2f947785", "mirflickr25k.zip", 3100),
        ]

    def places(self) -> list[Path]:
        return [*super().places(), *([data_folder() / "samples" / self.folder_name] if self.tags else [])]

    def origins(self) -> list[Path] | None:
        if (folder := self.find()) is None:
            return None
        if not self.tags:
            return [folder]
        return [folder, lists] if (lists := TagLists(images=folder).find()) else None

    def absence(self) -> str | None:
        folder = self.find()
        if folder and self.tags and not TagLists(images=folder).find():
            return f"A run downloads its tags, about 1 MB, and so does: {self._fetch_command()}"
        return super().absence()

    def fetch(self) -> Path:
        folder = self.find() or super().fetch()
        if self.tags:
            TagLists(images=folder).obtain()
        return folder

    def read(self, folder: Path) -> Dataset:
        lists = {path.stem: _image_numbers(path) for path in _list_files(folder)}
        names = (re.fullmatch(r"im([1-9]\d*)\.jpg", path.name) for path in (folder / "mirflickr").iterdir())
        numbers = np.array(sorted({int(name[1]) for name in names if name}.union(*lists.values())))
        labels = np.column_stack([np.isin(numbers, listed) for listed in lists.values()])
        rows = Split(strings(folder / "mirflickr" / f"im{n}.jpg" for n in numbers), labels, ids=numbers)
        dataset, size = Dataset("image", tuple(lists), rows), (IMAGES, "images", LABELS)
        if self.tags:
            dataset = with_tags(dataset, TagLists(images=folder).obtain())
            size = (TAGGED_IMAGES, "tagged images", CONCEPTS)
        return with_size_caption(_with_paper_sized_split(without_bad_images(dataset, folder)), *size)


def _list_files(folder: Path) -> list[Path]:
    for name in _LIST_FOLDERS:
        paths = [path for path in (folder / name).glob("[!.]*.txt") if path.stem.lower() != "readme"]
        if paths:
            return sorted(paths, key=lambda path: path.stem)
    raise InputError(
        f"{folder} has no label lists. Unpack mirflickr25k_annotations_v080.zip into {folder}/annotations."
    )


def _image_numbers(path: Path) -> list[int]:
    numbers = []
    for where, line in numbered_lines(path):
        if not (re.fullmatch(r"\s*\d{1,5}\s*", line) and 1 <= int(line) <= IMAGES):
            raise InputError(f"{where}: {quoted(line)} is not an image number from 1 to {IMAGES:,}.")
        numbers.append(int(line))
    return numbers


def _with_paper_sized_split(dataset: Dataset) -> Dataset:
    """Drawn by image number, so that a copy with a few files missing has the same split.

    A sample would get too few test images that way, so it is left to the harness, which holds out a quarter.
    """
    rows = dataset.train
    if len(rows) < IMAGES / 2:
        return dataset
    held = np.isin(np.asarray(rows.ids), 1 + stream(0, "mirflickr").permutation(IMAGES)[:TEST_IMAGES])
    return replace(dataset, train=rows.take(~held), test=rows.take(held))
