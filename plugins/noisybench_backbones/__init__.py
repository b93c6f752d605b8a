"""The built-in backbones."""

from noisybench.contracts import Entry, hookimpl


@hookimpl
def noisybench_backbones() -> list[Entry]:
    return [
        Entry("linear", "One linear layer on features or TF-IDF", f"{__name__}.perceptrons:Linear"),
        Entry("mlp", "One hidden layer on features or TF-IDF", f"{__name__}.perceptrons:Mlp"),
    ]
