"""How well `noisybench audit`, with its defaults, finds wrong labels in tables whose right labels are known.

python -m scripts.audit_quality [brighter] [digits]. BRIGHTER must be fetched first.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import noisybench
from noisybench.datasets.finding import find_source
from noisybench.datasets.loading import read

TOP = 100
SEEDS = (0, 1, 2)


def audited(inputs, labels, names, **options):
    """Saves a CSV as a user would, and gives its audit and the rows and columns of the listed pairs."""
    columns = [f"label_{name}" for name in names]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        pd.concat([inputs, pd.DataFrame(labels.astype(int), columns=columns)], axis=1).to_csv(table, index=False)
        audit = noisybench.audit(table, Path(folder, "audit"), **options)
        issues = audit.issues
    return audit, (issues["row"].to_numpy(int), pd.Index(columns).get_indexer(issues["label"]))


def shares(audit, right, given):
    true = {"missing": (right & ~given).sum() / right.sum(), "spurious": (given & ~right).sum() / given.sum()}
    estimated = {name: "no estimate" if (value := getattr(audit, name)) is None else f"{value:.1%}" for name in true}
    return "; ".join(f"{name} {estimated[name]} (true {true[name]:.1%})" for name in true)


def brighter():
    """The training and validation texts with one rater's labels, judged by the raters' consensus."""
    for language in ("swe", "mar"):
        dataset = read(find_source(f"brighter[language={language}]"))
        texts, given, right = (
            np.concatenate([getattr(split, name) for split in (dataset.train, dataset.validation)])
            for name in ("inputs", "noisy_labels", "labels")
        )
        audit, listed = audited(pd.DataFrame({"text": texts}), given, dataset.label_names)
        wrong = given != right
        top, top_given = wrong[listed][:TOP], given[listed][:TOP]
        # Most errors may be of one kind, which a ranking could exploit without reading any text.
        matched = np.where(top_given, wrong[given].mean(), wrong[~given].mean()).mean()
        print(
            f"BRIGHTER {language}, {len(texts):,} texts: {top.mean():.0%} of the top {len(top)} are wrong, against "
            f"{wrong.mean():.1%} of all pairs and {matched:.1%} of random pairs with the same given values; "
            f"{audit.flagged:,} flagged; {shares(audit, right, given)}",
            flush=True,
        )


def digits():
    """All 5,500 mosaics. The seed draws the flips and is the audit's own."""
    dataset = read(find_source("digits"))
    inputs = pd.DataFrame(np.concatenate([dataset.train.inputs, dataset.test.inputs])).add_prefix("pixel")
    right = np.concatenate([dataset.train.labels, dataset.test.labels])
    for rate in (0, 0.2):
        for seed in SEEDS:
            given = noisybench.corrupt(right, "flip", rate, seed)
            audit, listed = audited(inputs, given, dataset.label_names, seed=seed)
            wrong = given != right
            hits = wrong[listed][: audit.flagged].sum()
            found = (
                f"{hits / wrong.sum():.1%} of the flips flagged, precision {hits / max(audit.flagged, 1):.1%}; "
                if rate
                else ""
            )
            print(
                f"digits, flip {rate}, seed {seed}: {audit.flagged / wrong.size:.2%} of pairs flagged; "
                f"{found}{shares(audit, right, given)}",
                flush=True,
            )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["brighter", "digits"]:
        {"brighter": brighter, "digits": digits}[name]()
