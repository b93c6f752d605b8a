"""The built-in datasets."""

from noisybench.contracts import Entry, hookimpl


@hookimpl
def noisybench_datasets() -> list[Entry]:
    return [
        Entry("yeast", "Gene functions: 2,417 rows, 14 labels; offline", f"{__name__}.yeast:Yeast"),
        Entry(
            "digits",
            "Composed mosaics of handwritten digits: 10 labels; offline",
            f"{__name__}.digits:Digits",
        ),
        Entry("reuters", "Reuters-21578 news: 10,789 texts, 90 topics", f"{__name__}.reuters:Reuters"),
    ]
