"""Encodes texts as rows of word numbers."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from noisybench.contracts import Array, Encoder, EncoderState, InputError, Matrix
from noisybench.toolkit.hub_models import model_files
from noisybench.toolkit.model_vectors import model_vectors
from noisybench.toolkit.text import words
from noisybench.toolkit.word_vectors import read_word_vectors

logger = logging.getLogger(__name__)

PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2


def vector_files(file: Path | None, model: str | None) -> list[Path]:
    return [file] if file else model_files(Path(model)) if model else []


class TokenEncoder(Encoder):
    """The first `tokens` words of each text, padded on the right. A text without words is one unknown word.

    The state holds `words`, by falling document frequency, the first of which has the number
    FIRST_WORD. With a file or a model, it also holds `vectors` and the word numbers that they are for, `vector_ids`.
    """

    tokens: int
    vocabulary: int
    vectors: Path | None = None
    width: int | None = None
    """The width that the vectors must have, if any is asked for."""
    vectors_from: str | None = None

    def files(self) -> Sequence[Path]:
        return vector_files(self.vectors, self.vectors_from)

    def fit(self, inputs: Matrix) -> EncoderState:
        frequency = Counter(word for text in inputs for word in set(words(text)[: self.tokens]))
        if not frequency:
            raise InputError("The training texts have no words to learn from. Is this the text column?")
        known = self._known(frequency)
        kept = sorted(frequency, key=lambda word: (-frequency[word], word not in known, word))[: self.vocabulary]
        return {"words": np.array(kept)} | (self._vector_state(kept, known) if self._source else {})

    def transform(self, state: EncoderState, inputs: Matrix, device: str) -> Matrix:
        numbers = {word: number for number, word in enumerate(state["words"].tolist(), FIRST_WORD)}
        encoded = np.full((len(inputs), self.tokens), PADDING, np.int32)
        for row, text in zip(encoded, inputs, strict=True):
            found = [numbers.get(word, UNKNOWN) for word in words(text)[: self.tokens]] or [UNKNOWN]
            row[: len(found)] = found
        return encoded

    @property
    def _source(self) -> Path | str | None:
        return self.vectors or self.vectors_from

    def _known(self, wanted: Counter[str]) -> dict[str, Array]:
        if self.vectors_from:
            return model_vectors(self.vectors_from, list(wanted), self.width)
        return read_word_vectors(self.vectors, wanted) if self.vectors else {}

    def _vector_state(self, kept: list[str], known: dict[str, Array]) -> EncoderState:
        found = {number: known[word] for number, word in enumerate(kept, FIRST_WORD) if word in known}
        if not found:
            raise InputError(f"{self._source} has none of the training texts' words. Is it for their language?")
        vectors = np.stack(list(found.values()))
        if self.width not in (None, vectors.shape[1]):
            raise InputError(
                f"{self.vectors} has vectors of {vectors.shape[1]} numbers, not {self.width}. Leave embedding out."
            )
        logger.info("%s has vectors for %d of the %d words.", self._source, len(found), len(kept))
        return {"vectors": vectors, "vector_ids": np.array(list(found))}
