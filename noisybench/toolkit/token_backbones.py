"""Bases for backbones that read words with a BiLSTM, and for methods that bring one of their own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch

from noisybench.contracts import Component, Encoder, Feed, InputKind, Matrix, Method, NetworkSpec, option
from noisybench.toolkit.backbones import TunableBackbone
from noisybench.toolkit.recurrent import TextReader, word_embedding
from noisybench.toolkit.token_feed import TokenFeed
from noisybench.toolkit.tokens import TokenEncoder

MOST_UNITS = 4096
MOST_TOKENS = 10_000


class ReaderOptions(Component):
    embedding: int | None = option(None, "Numbers in a word's vector: 300, or as in `vectors`", ge=1, le=MOST_UNITS)
    hidden: int = option(256, "LSTM units in each direction", ge=1, le=MOST_UNITS)
    tokens: int = option(500, "Words read from the start of each text", ge=1, le=MOST_TOKENS)
    vocabulary: int = option(500_000, "The most words to know; those in most training texts are kept", ge=1)
    vectors: Path | None = option(None, "A GloVe or word2vec text file to start the embeddings from")
    freeze_vectors: bool = option(False, "Leave the embeddings untrained, if `vectors` is given")

    def files(self) -> Sequence[Path]:
        return [self.vectors.expanduser()] if self.vectors else []


class TokenBackbone(ReaderOptions, TunableBackbone):
    input_kinds = ("text",)

    def encoder(self, kind: InputKind) -> Encoder:
        from_file = {"vectors": self.files()[0], "width": self.embedding} if self.vectors else {}
        return TokenEncoder.model_validate({"tokens": self.tokens, "vocabulary": self.vocabulary, **from_file})

    def feed(self, inputs: Matrix, device: torch.device) -> Feed | None:
        # A method may also pass vectors of its own through the trainer.
        return TokenFeed(inputs, device) if np.issubdtype(inputs.dtype, np.integer) else None

    def encodes_to(self) -> Literal["tokens"]:
        return "tokens"

    def reader(self, spec: NetworkSpec, input_dropout: float, dropout: float, learn_start: bool = True) -> TextReader:
        embedding = word_embedding(spec.encoder_state, self.embedding, self.freeze_vectors)
        return TextReader(embedding, self.hidden, input_dropout, dropout, learn_start)


Own = TypeVar("Own", bound=TokenBackbone)


class TokenMethod(ReaderOptions, Method):
    input_kinds: ClassVar[tuple[InputKind, ...]] = ("text",)

    def configured(self, kind: type[Own]) -> Own:
        """A backbone with each of the method's options that it has a field for."""
        shared: dict[str, Any] = self.model_dump(include=set(kind.model_fields))
        return kind(**shared)
