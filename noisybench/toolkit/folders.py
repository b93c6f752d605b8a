"""Where data and derived files live."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """Holds one subfolder per dataset. It may be read-only."""
    return Path(os.environ.get("NOISYBENCH_DATA") or platformdirs.user_data_dir("noisybench")).expanduser()


def cache_folder() -> Path:
    """Holds everything derived. It is safe to delete between runs."""
    chosen = os.environ.get("NOISYBENCH_CACHE") or platformdirs.user_cache_dir("noisybench")
    return Path(chosen).expanduser().absolute()
