"""The photographers' own tags of MIRFLICKR's images, as noisy labels for its 24 concepts."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from noisybench.contracts import Dataset, InputError
from noisybench.toolkit.downloads import Download, PublishedFiles
from noisybench_datasets.formats.wording import quoted
from noisybench_datasets.rows import numbered_lines

TAGGED_IMAGES, CONCEPTS = 20_015, 24
_SITE = "https://raw.githubusercontent.com/louisfanhz/VTMUCH/f250eae0a14f061e6492722248cbd5ef8f672f93/dataset/flickr25k"
_IMAGES_FILE, _TAGS_FILE = "all_imgs.txt", "all_tags.txt"
_SHA256 = {
    _IMAGES_FILE: "e27a3478d6a9539032e0d055e665655ef7e2aa2700edc047f440c8248fd32a1b",
    _TAGS_FILE: "203145a545d0faec72ab94002800e97da91faf7fefdf6bc08d214286a961266f",
}
_IRREGULAR = {"plant_life": {"plant", "plants"}, "baby": {"baby", "babies"}, "sky": {"sky", "skies"}}


class TagLists(PublishedFiles):
    """A third party's copy of the common tags. It is a download of its own, so that the 3 GB of images are shared."""

    folder_name = "mirflickr-tags"

    images: Path

    def landmarks(self) -> list[str]:
        return [_TAGS_FILE]

    def downloads(self) -> list[Download]:
        return [Download(f"{_SITE}/{name}", f"sha256:{sha}", name, 0.6) for name, sha in _SHA256.items()]

    def places(self) -> list[Path]:
        return [self.images, self.images.parent / self.folder_name, *super().places()]


def with_tags(dataset: Dataset, folder: Path) -> Dataset:
    """Only the images that have tags, and only the concepts: no tag tells a stricter `_r1` list from its concept."""
    tags = _tags_by_image(folder)
    rows = dataset.train.take(np.isin(np.asarray(dataset.train.ids), list(tags)))
    if not len(rows):
        raise InputError(f"{folder / _IMAGES_FILE} lists none of the images of this copy of mirflickr.")
    kept = [not name.endswith("_r1") for name in dataset.label_names]
    concepts = tuple(name for name, keep in zip(dataset.label_names, kept, strict=True) if keep)
    spellings = [_spellings(concept) for concept in concepts]
    noisy = np.array([[bool(tags[image] & names) for names in spellings] for image in np.asarray(rows.ids)])
    return replace(dataset, label_names=concepts, train=replace(rows, labels=rows.labels[:, kept], noisy_labels=noisy))


def _spellings(concept: str) -> set[str]:
    singular = concept.removesuffix("s")
    return _IRREGULAR.get(concept, {singular, f"{singular}s"})


def _tags_by_image(folder: Path) -> dict[int, set[str]]:
    images, lines = list(numbered_lines(folder / _IMAGES_FILE)), list(numbered_lines(folder / _TAGS_FILE))
    if len(images) != len(lines):
        raise InputError(
            f"{folder}: {_IMAGES_FILE} has {len(images):,} lines and {_TAGS_FILE} {len(lines):,}, "
            "but they go line by line. Is one cut short?"
        )
    tags = {}
    for (where, image), (_, line) in zip(images, lines, strict=True):
        if not (name := re.fullmatch(r"mirflickr/im(\d{1,5})\.jpg", image.strip())):
            raise InputError(f"{where}: {quoted(image)} is not an image's path, such as mirflickr/im1.jpg.")
        tags[int(name[1])] = {tag.strip() for tag in line.split(",")}
    return tags
