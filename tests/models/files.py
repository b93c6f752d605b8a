"""Small files to fit models on, and a quick way to fit them."""

import pandas as pd

import noisybench
from tests.support import toy_dataset

QUICK = {
    "backbone": "mlp[hidden=16,dimensions=0,dropout=0,input_dropout=0,learning_rate=0.1]",
    "epochs": 8,
    "device": "cpu",
}
QUICK_FLAGS = ["--method", "bce", *(part for name, value in QUICK.items() for part in (f"--{name}", value))]


def toy_table(kind="text", rows=120, names=("billing", "bug", "refund")):
    split = toy_dataset(kind, rows=rows, labels=len(names)).train
    inputs = {"text": split.inputs} if kind == "text" else {f"x{n}": split.inputs[:, n].round(3) for n in range(4)}
    labels = [[name for name, has in zip(names, row, strict=True) if has] for row in split.labels]
    return pd.DataFrame({"id": [f"r{row}" for row in range(rows)], **inputs, "labels": labels})


def write_csv(table, path):
    lists = {"labels": table.labels.str.join(",")} if "labels" in table else {}
    table.assign(**lists).to_csv(path, index=False)
    return path


def quick_fit(dataset, out, method="bce", **settings):
    return noisybench.fit(dataset, out, method, **QUICK | settings)


def scores(predictions):
    return predictions.filter(regex="^score_").to_numpy()
