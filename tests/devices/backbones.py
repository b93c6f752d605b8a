"""Every backbone in a tiny form, with data that it reads."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import sparse

from tests.support import toy_dataset

_TIMM = "timm[model=test_resnet,pretrained=false,size=32"
BACKBONE_CASES = [
    ("linear", "features"),
    ("mlp[averaging=swa]", "sparse"),
    ("bilstm[embedding=8,hidden=8,head_size=8]", "text"),
    (f"{_TIMM}]", "image"),
    (f"{_TIMM},frozen=true]", "image"),
    ("transformer[model=FOLDER]", "text"),
    ("transformer[model=FOLDER,frozen=true]", "text"),
]


def backbone_case(case, folder):
    """The dataset and the backbone's spec. Files that they need go into `folder`."""
    spec, inputs = case
    dataset = toy_dataset("text" if inputs == "text" else "features", rows=20)
    if inputs == "sparse":
        dataset = _with_inputs(dataset, "features", lambda name, split: sparse.csr_array(split.inputs))
    if inputs == "image":
        pytest.importorskip("timm")
        dataset = _with_inputs(dataset, "image", lambda name, split: _images(folder / name, len(split)))
    if "FOLDER" in spec:
        save_tiny_bert(folder)
    return dataset, spec.replace("FOLDER", str(folder))


def save_tiny_bert(folder):
    transformers = pytest.importorskip("transformers")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "topic0", "topic1"]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))


def _with_inputs(dataset, kind, make):
    splits = {name: replace(split, inputs=make(name, split)) for name, split in dataset.splits.items()}
    return replace(dataset, kind=kind, **splits)


def _images(folder, count):
    folder.mkdir()
    rng, paths = np.random.default_rng(count), [str(folder / f"{row}.png") for row in range(count)]
    for path in paths:
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(path)
    return np.array(paths, dtype=object)
