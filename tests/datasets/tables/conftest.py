from pathlib import Path

import pytest

from noisybench.contracts import InputError
from noisybench.datasets.finding import find_source
from noisybench.datasets.loading import read


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Reads `name[options]` in an empty folder, after writing `content` to it if there is any."""
    monkeypatch.chdir(tmp_path)

    def load(content=None, options="", name="t.csv"):
        if content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(find_source(f"{name}[{options}]"))

    return load


@pytest.fixture
def refusal(load):
    def refusal(*arguments, **keywords):
        with pytest.raises(InputError) as caught:
            load(*arguments, **keywords)
        return str(caught.value)

    return refusal


@pytest.fixture
def labels_of():
    def labels_of(dataset, split="train", matrix="labels"):
        rows = getattr(dataset.splits[split], matrix)
        return [[name for name, has in zip(dataset.label_names, row, strict=True) if has] for row in rows]

    return labels_of
