"""Named arrays in the cache folder, written once and memory-mapped by every worker."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from filelock import FileLock
from scipy import sparse

from noisybench.contracts import InputError, Matrix
from noisybench.toolkit.folders import cache_folder

_CSR_PARTS = ("data", "indices", "indptr", "shape")


def cached(topic: str, key: str, compute: Callable[[], Mapping[str, Matrix]]) -> Path:
    """The folder that holds `compute()`'s arrays. It appears whole or not at all."""
    folder = cache_folder() / topic / key
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder.parent}: {error.strerror}. Set NOISYBENCH_CACHE.") from error
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            arrays = compute()
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            for name, matrix in arrays.items():
                _save(partial, name, matrix)
            partial.rename(folder)
    return folder


def load(folder: Path) -> dict[str, Matrix]:
    """Processes share the arrays' memory. A write changes only the writer's own view."""
    files = {path.stem: np.asarray(np.load(path, mmap_mode="c")) for path in folder.iterdir()}
    for name in [stem.removesuffix("@shape") for stem in files if stem.endswith("@shape")]:
        *parts, shape = (files.pop(f"{name}@{part}") for part in _CSR_PARTS)
        files[name] = sparse.csr_array(tuple(parts), shape=tuple(shape))
    return files


def _save(folder: Path, name: str, matrix: Matrix) -> None:
    if sparse.issparse(matrix):
        for part in _CSR_PARTS:
            _save(folder, f"{name}@{part}", np.asarray(getattr(matrix.tocsr(), part)))
    else:
        np.save(folder / f"{name}.npy", matrix, allow_pickle=False)
