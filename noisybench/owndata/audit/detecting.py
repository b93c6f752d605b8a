"""Trains a method on every row, and keeps what it found out about the labels. The only step that needs torch."""

import logging
import time
from collections.abc import Callable

import numpy as np
import torch

from noisybench.contracts import DivergedError, InputError, LossMethod, Method, UnsupportedError
from noisybench.evaluation.detection import suspicion_of
from noisybench.owndata.audit.findings import Findings, Options
from noisybench.owndata.audit.ranking import rank
from noisybench.owndata.audit.rows import Rows
from noisybench.owndata.audit.shares import estimate
from noisybench.owndata.preparing import choose, prepare
from noisybench.pipeline.fitting import fixed_threads, make_trainer
from noisybench.results.records import Protocol
from noisybench.training.devices import resolve_devices

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 15
_NO_VERDICT = "gives no suspicion scores and no corrected labels, so it cannot audit. Use the default, crossfit."


def detect(rows: Rows, options: Options) -> Findings:
    if rows.trusted.all():
        raise InputError(f"{rows.data.label}: every row is trusted, so none can be flagged. Pass trusted=none.")
    device = resolve_devices(options.device)[0]
    protocol = Protocol(select="last", epochs=options.epochs, validation=0, threads=options.threads, injected=False)
    default = "crossfit[trusted=true]" if rows.trusted.any() else "crossfit"
    choice = choose(rows.data, options.method or default, options.backbone, protocol, device)
    method, name = choice.setup.method, choice.method.label
    if type(method).fit is LossMethod.fit and type(method).audit is Method.audit:
        raise InputError(f"{name} {_NO_VERDICT}")
    if device.startswith("cuda"):
        torch.cuda.set_device(device)
    with fixed_threads(options.threads):
        task, draw, encoded = prepare(rows.data, choice.setup, options.seed, device)
        del draw  # it holds two more copies of the labels
        logger.info("Training %s on all %s rows.", name, f"{len(rows):,}")
        try:
            diagnostics = method.audit(task, make_trainer(choice.setup, task, encoded.state, device, _reporter(name)))
        except UnsupportedError as error:
            raise InputError(f"{name} cannot audit {rows.data.label}: {error}.") from error
        except DivergedError as error:
            advice = f"Try a lower learning rate: --method '{choice.method.name}[lr_scale=0.3]'."
            raise InputError(f"{name} diverged on {rows.data.label}. {error} {advice}") from error
    suspicion = suspicion_of(diagnostics, rows.labels)
    if suspicion is None:
        raise InputError(f"{name} {_NO_VERDICT}")
    # A method that is not told of the trusted rows estimates its rates over all rows.
    exposed = ~rows.trusted if "trusted" in method.needs() else np.ones(len(rows), bool)
    by_label, total = estimate(diagnostics.rates, rows.labels, exposed)
    ranking = rank(suspicion, rows.labels, rows.trusted)
    return Findings(rows, name, choice.backbone.label, ranking, by_label, total, tuple(diagnostics.warnings))


def _reporter(name: str) -> Callable[[str], None]:
    last = time.monotonic()

    def report(progress: str) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_REPORTS:
            logger.info("%s: %s", name, progress)
            last = time.monotonic()

    return report
