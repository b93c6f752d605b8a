"""Finding a named dataset's files, and fetching them."""

import logging
from pathlib import Path

from filelock import FileLock

from noisybench.contracts import InputError
from noisybench.toolkit.folders import cache_folder

logger = logging.getLogger(__name__)


def download_archive(name: str, url: str, checksum: str, home: Path) -> Path:
    """The folder of the unpacked archive, in the cache. `home` is where a user would put the files."""
    import pooch

    folder = cache_folder() / "downloads" / name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        try:
            pooch.retrieve(url, checksum, "archive", folder, pooch.Untar(extract_dir="files"))
        except (OSError, ValueError) as error:
            raise InputError(f"Could not download {url}: {error}\nUnpack it by hand into {home}.") from error
    return folder / "files"
