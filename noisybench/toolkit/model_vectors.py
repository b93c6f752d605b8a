"""Word vectors from a Hugging Face model's token embeddings."""

from collections.abc import Sequence

import numpy as np

from noisybench.contracts import Array, InputError
from noisybench.toolkit.extras import require_extra
from noisybench.toolkit.hub_models import load_model, load_tokeniser

SPREAD = 0.4
"""The standard deviation that the components are scaled to. It was not tuned."""


def model_vectors(model: str, words: Sequence[str], width: int | None) -> dict[str, Array]:
    """Each word's is the mean of its tokens'. A word with a token that the model does not know has none."""
    require_extra("transformers", "transformers")
    tokeniser, table = load_tokeniser(model), load_model(model).get_input_embeddings().weight.detach().float().numpy()
    if (width or 0) > min(table.shape):
        raise InputError(f"{model} gives vectors of at most {min(table.shape)} numbers, not {width}. Lower embedding.")
    table = principal_components(table, width)
    # After a space, as in a text: some tokenisers have other tokens for a word's first letters without it.
    tokens = tokeniser([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    known = ((word, own) for word, own in zip(words, tokens, strict=True) if own and tokeniser.unk_token_id not in own)
    return {word: table[own].mean(axis=0) for word, own in known}


def principal_components(table: Array, width: int | None) -> Array:
    """The first `width` of a [tokens, numbers] table, or all, scaled to SPREAD."""
    from sklearn.decomposition import PCA

    components = PCA(width, svd_solver="covariance_eigh").fit_transform(table.astype(np.float64))
    return (components * SPREAD / components.std()).astype(np.float32)
