"""The work that `make bench` times. Each function runs in a new process: python -m ... NAME ARGUMENTS."""

import json
import resource
import sys
import time

import numpy as np

from scripts.speed import synthetic

RATES, SEEDS = (0.2, 0.4, 0.6), 4
BILSTM_DOCUMENTS, BILSTM_BATCH = 384, 32


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - started, result


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def reuters_cells(method, backbone, rates=(0.4,), seeds=1):
    from noisybench.datasets.finding import find_source
    from noisybench.datasets.loading import read
    from tests.support import prepare

    reuters = read(find_source("reuters"))
    for rate in rates:
        for seed in range(seeds):
            yield prepare(method, reuters, backbone, rate=rate, trusted=0.1, seed=seed, epochs=None)


def bilstm():
    """Both sides get a warm-up step, the same documents and all cores."""
    from noisybench.training.trainer import SharedTrainer
    from scripts.speed.rivals import libmultilabel_epoch

    ((setup, task, encoded, _),) = reuters_cells("bce", f"bilstm[batch_size={BILSTM_BATCH}]")
    rows = np.random.default_rng(0).choice(len(task.labels), BILSTM_DOCUMENTS, replace=False)
    trainer = SharedTrainer(task, setup.backbone, encoded.state, setup.recipe)
    network = trainer.network()
    epoch = libmultilabel_epoch(*network.reader.embedding.weight.shape, setup.backbone.hidden, len(task.label_names))
    trainer.train(network=network, rows=rows[:4], epochs=1)
    epoch(task.inputs[rows[:4]], task.labels[rows[:4]], BILSTM_BATCH)
    ours, _ = timed(trainer.train, network=network, rows=rows, epochs=1)
    theirs, _ = timed(epoch, task.inputs[rows], task.labels[rows], BILSTM_BATCH)
    return {"ours": ours, "theirs": theirs}


def textbook_grid(device):
    """Seconds of its cells alone. Loading the data and importing torch are not counted against it."""
    from scripts.speed.rivals import textbook_cell

    return sum(
        timed(textbook_cell, task, encoded.splits["test"], draw.test_labels, setup.recipe, device)[0]
        for setup, task, encoded, draw in reuters_cells("bce", "mlp", RATES, SEEDS)
    )


def matrix_products():
    """Seconds for one cell on one thread."""
    from noisybench.pipeline.learning import fixed_threads
    from scripts.speed.rivals import matrix_product_seconds

    ((setup, task, _, _),) = reuters_cells("bce", "mlp")
    with fixed_threads(1):
        return matrix_product_seconds(*task.inputs.shape, len(task.label_names), setup.recipe)


def metrics():
    from noisybench import evaluate

    labels, scores = synthetic.labels_and_scores(781_265, 103)
    ours, found = timed(evaluate, labels, scores)
    peak = peak_gigabytes()

    from scripts.speed.rivals import scikit_learn_metrics

    theirs, expected = timed(scikit_learn_metrics, labels, scores)
    assert all(abs(found[name] - value) < 0.001 for name, value in expected.items()), (found, expected)
    return {"ours": ours, "theirs": theirs, "peak": peak}


def generated_cell(method, rows, labels, per_row, epochs):
    from sklearn import mixture  # noqa: F401 - an import is no part of the work that is timed

    from noisybench.grid.monitor import peak_memory
    from noisybench.pipeline.learning import fit, fixed_threads
    from tests.support import prepare

    setup, task, encoded, _ = prepare(
        method, synthetic.dataset(rows, labels, per_row), "mlp", rate=0.4, trusted=0.1, epochs=epochs
    )
    with fixed_threads(1), peak_memory() as peak:
        seconds = fit(setup, task, encoded.state).seconds
    return {"seconds": seconds, "peak": peak.megabytes / 1000}


def gpu_name():
    import torch

    return torch.cuda.get_device_name(0) if torch.cuda.is_available() else None


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
