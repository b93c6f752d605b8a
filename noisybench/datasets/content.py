"""Digests of a dataset's content: its version in keys, and its duplicate rows."""

import hashlib
import itertools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse

from noisybench.contracts import Array, InputKind, Matrix, Split
from noisybench.datasets import cache
from noisybench.registry.fingerprint import digest, file_digest


def row_digests(kind: InputKind, inputs: Matrix) -> Array:
    """16 bytes for each row, equal for equal inputs."""
    if kind == "image":
        return _image_digests([Path(path) for path in inputs])
    if kind == "text":
        return _digests(text.encode(errors="surrogatepass") for text in inputs)
    if sparse.issparse(inputs):
        columns = inputs.indices.astype(np.int64)
        spans = itertools.pairwise(inputs.indptr)
        return _digests(columns[start:end].tobytes() + inputs.data[start:end].tobytes() for start, end in spans)
    return _digests(row.tobytes() for row in inputs)


def array_digest(values: Array | None) -> str | None:
    if values is None:
        return None
    return digest([values.shape, hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()])


def row_groups(split: Split, digests: Array) -> Array:
    """One number for each set of rows linked by equal inputs or an equal group, in order of appearance."""
    groups = _numbered(digests)
    if split.groups is None:
        return groups
    from scipy.sparse.csgraph import connected_components

    rows = len(split)
    links = (np.ones(rows), (groups, rows + _numbered(split.groups.astype(str))))
    return _numbered(connected_components(sparse.coo_array(links, shape=(2 * rows, 2 * rows)))[1][groups])


def _numbered(values: Array) -> Array:
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _digests(rows: Iterable[bytes]) -> Array:
    return np.array([hashlib.sha256(row).digest()[:16] for row in rows], dtype="S16")


def _image_digests(paths: list[Path]) -> Array:
    """Reading every image is slow, so it is done again only when a file's size or time changes."""

    def read_all() -> dict[str, Array]:
        with ThreadPoolExecutor() as pool:
            return {"digests": _digests(value.encode() for value in pool.map(file_digest, paths))}

    stamps = [(str(path.absolute()), (status := path.stat()).st_size, status.st_mtime_ns) for path in paths]
    return cache.load(cache.cached("image-digests", digest(stamps), read_all))["digests"]
