"""Leaves out, and reports, the rows whose image is missing or unreadable."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from noisybench.contracts import Dataset, InputError

_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")  # of a whole JPEG and a whole PNG


def without_bad_images(dataset: Dataset, where: object) -> Dataset:
    """The dataset with only the rows whose image opens, and a note for each split that lost some."""
    kept, notes = {}, []
    for name, split in dataset.splits.items():
        with ThreadPoolExecutor() as pool:
            faults = list(pool.map(image_fault, split.inputs))
        usable = np.array([fault is None for fault in faults], dtype=bool)
        kept[name] = (split if usable.all() else split.numbered()).take(usable)
        if not usable.all():
            counts = " and ".join(f"{count:,} {fault}" for fault, count in Counter(filter(None, faults)).items())
            found = f"{len(split):,} {name} images, {counts}, such as {split.inputs[usable.argmin()]}"
            if not usable.any():
                raise InputError(f"{where}: no image can be used. Of its {found}. Check where the images are.")
            notes.append(f"Of its {found}; their rows are left out.")
    return dataset.with_splits(kept, *notes)


def image_fault(path: str) -> str | None:
    """Reads the header and the last bytes, and decodes only a file that may have been cut short."""
    from PIL import Image

    try:
        with Path(path).open("rb") as file:
            file.seek(-8, os.SEEK_END)
            whole = file.read().endswith(_ENDINGS)
            with Image.open(file) as image:
                if not whole:
                    image.load()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return "missing"
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
        return "unreadable"
    return None
