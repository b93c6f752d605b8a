"""Runs one cell and writes its record, whatever becomes of it."""

import time
import traceback

import numpy as np
import torch

from noisybench.contracts import UnsupportedError
from noisybench.grid.cells import code_fingerprint
from noisybench.grid.jobs import Job
from noisybench.grid.monitor import ProgressFile, peak_memory, provenance
from noisybench.grid.rescoring import with_metrics
from noisybench.pipeline.diagnosis import summarise
from noisybench.pipeline.draws import Draw
from noisybench.pipeline.encoding import Encoded
from noisybench.pipeline.fitting import Setup, fit, fixed_threads, predict
from noisybench.pipeline.tasks import make_task
from noisybench.registry.catalogue import BACKBONES, METHODS
from noisybench.results.records import Record
from noisybench.toolkit.rates import measured_rates

_MEMORY_ADVICE = "Out of memory. Try fewer --workers, or a smaller batch, as in --backbone 'NAME[batch_size=16]'."


def run_cell(job: Job, device: str) -> None:
    header, folder = job.header, job.folder
    progress = ProgressFile(folder.work_file(header.key, "progress"))
    with folder.lock(header.key):
        stored = folder.record(header.key)
        if (
            stored
            and stored.status == "ok"
            and stored.written > job.planned
            and stored.metrics.keys() >= {*job.metrics}
        ):
            return  # another run that shares the folder has done it meanwhile
        try:
            record = _train(job, device, progress)
        except UnsupportedError as error:
            record = header.concluded("skipped", reason=str(error))
        except (Exception, SystemExit) as error:
            out_of_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
            reason = _MEMORY_ADVICE if out_of_memory else f"{type(error).__name__}: {error}"
            record = header.concluded("failed", reason=reason, traceback=traceback.format_exc())
        folder.write(record)
        progress.path.unlink(missing_ok=True)
    if device.startswith("cuda"):
        torch.cuda.empty_cache()  # other workers share the card


def _train(job: Job, device: str, progress: ProgressFile) -> Record:
    cell = job.header.cell
    setup = Setup.of(METHODS.build(cell.method).component, BACKBONES.build(cell.backbone).component, cell.protocol)
    if code_fingerprint(setup) != job.code:
        raise RuntimeError("The method's or the backbone's code changed after this cell was queued. Run it again.")
    if device.startswith("cuda"):
        torch.cuda.set_device(device)
    with fixed_threads(cell.protocol.threads), peak_memory() as peak:
        encoded, draw = Encoded.load(job.encoded), Draw.load(job.draw)
        task = make_task(job.kind, job.label_names, encoded, draw, setup.method.needs(), cell.seed)
        started = time.perf_counter()
        outcome = fit(setup, task, encoded.state, device, progress)
        seconds = time.perf_counter() - started
        test_scores = predict(outcome.predictor, encoded.splits["test"][draw.test_rows], len(job.label_names))
    kept = {
        "test_scores": test_scores,
        "test_labels": np.packbits(draw.test_labels, axis=1),
        "validation_scores": outcome.validation_scores,
        "validation_labels": np.packbits(draw.validation_labels, axis=1),
        "train_counts": draw.clean.sum(axis=0),
    }
    record = job.header.concluded(
        "ok",
        warnings=outcome.warnings,
        cutoff=outcome.cutoff,
        validation_score=outcome.validation_score,
        counts=_counts(draw),
        measured_noise=vars(measured_rates(draw.clean[~draw.trusted], draw.observed[~draw.trusted])),
        history=outcome.history,
        diagnostics=summarise(outcome.diagnostics, draw),
        seconds=round(seconds, 3),
        peak_memory_mb=peak.megabytes,
        model_size=outcome.model_size,
        provenance=provenance(device),
    )
    record = with_metrics(record, job.metrics, kept)
    job.folder.write_scores(job.header.key, kept)
    return record


def _counts(draw: Draw) -> dict[str, int]:
    return {
        "train_rows": len(draw.train_rows),
        "trusted_rows": int(draw.trusted.sum()),
        "validation_rows": len(draw.validation_rows),
        "test_rows": len(draw.test_rows),
        "test_rows_without_label": int((~draw.test_labels.any(axis=1)).sum()),
        "labels_without_test_positive": int((~draw.test_labels.any(axis=0)).sum()),
    }
