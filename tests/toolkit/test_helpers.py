import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from noisybench.toolkit.feeds import SparseFeed
from noisybench.toolkit.files import atomic_write
from noisybench.toolkit.layers import Dropout
from noisybench.toolkit.splitting import folds, hold_out
from noisybench.toolkit.text import words

groupings = st.lists(st.integers(0, 12), min_size=2, max_size=60).map(np.array).filter(lambda groups: np.ptp(groups))


@given(groupings, st.floats(0.01, 0.99))
def test_hold_out_keeps_groups_whole_and_both_sides_filled(groups, share):
    held = hold_out(groups, share, np.random.default_rng(0))
    assert 0 < held.sum() < len(groups)
    assert not set(groups[held]) & set(groups[~held])


@given(groupings)
def test_folds_cover_each_row_once_and_keep_groups_whole(groups):
    parts = folds(groups, 3, np.random.default_rng(0))
    assert sorted(np.concatenate(parts)) == list(range(len(groups)))
    assert all(len(part) for part in parts)
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))


def test_a_sparse_feed_serves_the_dense_rows():
    matrix = sparse.random_array((30, 9), density=0.1, format="csr", rng=0, dtype=np.float32)
    plan = [np.array([4, 4, 29, 0]), np.flatnonzero(np.diff(matrix.indptr) == 0), np.arange(30)]
    for rows, batch in zip(plan, SparseFeed(matrix, torch.device("cpu")).batches(plan, None), strict=True):
        assert np.array_equal(batch, matrix.toarray()[rows])


def test_dropout_drops_its_share_keeps_the_mean_and_follows_torchs_seed():
    layer, ones = Dropout(0.3), torch.ones(501, 301)
    torch.manual_seed(0)
    first, second = layer(ones), layer(ones)
    torch.manual_seed(0)
    assert torch.equal(layer(ones), first)
    assert not torch.equal(first, second)
    assert ((first == 0).float().mean().item(), first.mean().item()) == pytest.approx((0.3, 1), abs=0.01)
    assert torch.equal(layer.eval()(ones), ones)


def test_words_in_several_scripts():
    assert words("Café ÅR, U.S. 3% मराठी भाषा 中文 😀") == [
        "café",
        "år",
        "u",
        "s",
        "3",
        "मराठी",
        "भाषा",
        "中",
        "文",
        "😀",
    ]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "record"
    path.write_text("old")

    def interrupted():
        with atomic_write(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("record", "old")]
