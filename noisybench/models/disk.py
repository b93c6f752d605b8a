"""Finding out before any training that its result could not be written."""

import errno
import os
import shutil
import tempfile
from pathlib import Path

from noisybench.results.disk import is_full


def require_space(folder: Path, least: int = 1) -> None:
    """Raises `OSError` unless the folder, which need not exist yet, can take a file and has `least` bytes free."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with tempfile.TemporaryFile(dir=nearest) as probe:  # a quota shows only in a write
        probe.write(b"?")
        probe.flush()
        os.fsync(probe.fileno())
    if (free := shutil.disk_usage(nearest).free) < least:
        sizes = f"at least {least / 1000:,.0f} kB are needed, and {free / 1000:,.0f} kB are free"
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)} ({sizes})")


def advice_for(error: OSError, otherwise: str = "give another --out") -> str:
    return f"Free some space, or {otherwise}." if is_full(error) else f"{otherwise.capitalize()}."
