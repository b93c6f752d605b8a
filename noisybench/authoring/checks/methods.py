"""What every method must do."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args
from unittest.mock import patch

import numpy as np
from scipy import sparse

from noisybench.authoring.checks.diagnostics import require_well_formed
from noisybench.authoring.checks.options import check_search_ranges
from noisybench.authoring.checks.tasks import require_untouched
from noisybench.authoring.exam import Advice, Breach, Exam, require
from noisybench.authoring.toy_cell import ToyCell, Trained, digest_on_one_thread
from noisybench.authoring.toy_data import toy_data, with_inputs
from noisybench.contracts import Faithfulness, InputError, InputKind, Method, Need, UnsupportedError
from noisybench.models.restoring import summary, verify_saving
from noisybench.pipeline.learning import fixed_threads, make_trainer, predict
from noisybench.registry.catalogue import BACKBONES
from noisybench.results.records import Protocol
from noisybench.training import checkpoints

# A method is checked on the first of these that it takes.
_TOY_BACKBONES: tuple[tuple[InputKind, str], ...] = (
    ("features", "mlp[hidden=16]"),
    ("text", "mlp[hidden=16]"),
    ("text", "bilstm[embedding=8,hidden=8,head_size=8]"),
    ("image", "timm[model=test_resnet,pretrained=false,size=32]"),
)
_TRAINING = ("loss", "fit")


class _Preempted(BaseException):
    """Like a signal, it passes a method's `except Exception`."""


def examine(method: Method, exam: Exam) -> None:
    unused = method.model_copy(deep=True)
    check_search_ranges(method, exam)
    with exam.check("declares its source, inputs and needs", "Correct the declaration."):
        _require_valid_declarations(method, exam)
    if not exam.last_passed:
        return
    with TemporaryDirectory() as name, fixed_threads(1):
        folder = Path(name)
        fix = "fit must return a predictor, such as trainer.train(): a function from inputs to [rows, labels] logits."
        with exam.check("trains, and gives finite scores, rows by labels", fix, *_TRAINING):
            cell = _toy_cell(method, folder, exam)
            first = cell.train()
            predict(first.outcome.predictor, cell.test_inputs[:1], first.scores.shape[1])
        if not exam.last_passed:
            return
        with exam.check("leaves its labels and inputs alone", "", *_TRAINING):
            require_untouched(first.task, cell, exam)
        _check_scores(cell, first, exam)
        _check_diagnostics(cell, first, exam)
        _check_saving(cell, first, exam)
        _check_awkward_data(cell, folder, exam)
        if _check_repeats(cell, first, unused, exam):
            _check_resuming(cell, first, folder / "checkpoints", exam)


def _require_valid_declarations(method: Method, exam: Exam) -> None:
    def declared(name: str, valid: object, problem: str) -> None:
        if not valid:
            raise Breach(problem, place=exam.code.of_definition([name]))

    for name, values, known in (
        ("faithfulness", [method.faithfulness], Faithfulness),
        ("input_kinds", method.input_kinds, InputKind),
        ("needs", method.needs(), Need),
    ):
        unknown = sorted(set(values) - set(get_args(known)))
        declared(name, not unknown, f"{name} has {unknown}, but takes only {list(get_args(known))}.")
    declared("faithfulness", method.citation or method.faithfulness == "original", "It has a source, but no citation.")
    declared(
        "faithfulness", method.departures or method.faithfulness != "adapted", "It is adapted, but has no departures."
    )
    declared("departures", not isinstance(method.departures, str), "departures is a string, not a tuple of them.")
    declared("nominal_threshold", 0 < method.nominal_threshold() < 1, "nominal_threshold must be between 0 and 1.")


def _toy_cell(method: Method, folder: Path, exam: Exam) -> ToyCell:
    reasons = []
    for kind, spec in _TOY_BACKBONES:
        backbone = BACKBONES.build(spec).component
        if kind not in method.input_kinds:
            continue
        if reason := method.skip_reason(backbone):
            reasons.append(f"on {spec}, {reason}")
        elif kind in (method.own_backbone(backbone) or backbone).input_kinds:
            return ToyCell(method, backbone, toy_data(kind, folder))
    raise Breach(
        f"Nothing could be checked: {'; '.join(reasons) or 'its backbone reads none of its input_kinds'}.",
        "Let input_kinds and skip_reason admit one of the built-in backbones, or install what the method lacks.",
        exam.code.of_definition(["skip_reason", "input_kinds"]),
    )


def _check_scores(cell: ToyCell, first: Trained, exam: Exam) -> None:
    scores = first.scores
    with exam.check("scores each row by its input, in logits", "", *_TRAINING, optional=True):
        varies = np.ptp(scores, axis=0).any()
        require(varies, "Every row has the same scores.", "Return a predictor that uses its inputs.")
        problem = "Every score is between 0 and 1, as probabilities are."
        require(scores.min() < 0 or scores.max() > 1, problem, "Leave the sigmoid out: thresholds apply it.")
        half = len(scores) // 2
        again = predict(first.outcome.predictor, cell.test_inputs[half:], scores.shape[1])
        require(
            np.allclose(again, scores[half:], rtol=1e-3, atol=1e-3),
            "Rows get other scores when they are scored again, without the rest.",
            "Predict in evaluation mode, as trainer.infer does, and take no statistics from the rows being scored.",
        )


def _check_diagnostics(cell: ToyCell, first: Trained, exam: Exam) -> None:
    fix = "Give NumPy arrays on the CPU. corrected and suspicion have the shape of task.labels, and lie in [0, 1]."
    with exam.check("gives well-formed diagnostics, or none", fix, *_TRAINING):
        require_well_formed(first.outcome.diagnostics, cell.draw)
    if type(cell.method).audit is not Method.audit:
        with exam.check("gives well-formed diagnostics from audit", fix, "audit"):
            task = cell.new_task()
            require_well_formed(cell.method.audit(task, make_trainer(cell.setup, task, cell.encoded.state)), cell.draw)


def _check_saving(cell: ToyCell, first: Trained, exam: Exam) -> None:
    fix = (
        "Define blank_network if fit returns a Model of another network than the backbone's, and otherwise "
        "save_predictor and restore_predictor. Boards do not need this."
    )
    suspects = ("restore_predictor", "blank_network", *_TRAINING)
    with exam.check("can be saved by `noisybench fit`", fix, *suspects, optional=True):
        try:
            verify_saving(cell.setup, first.task, cell.encoded.state, first.outcome.predictor)
        except InputError as error:  # its own words are for the method's users
            cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
            raise Advice(f"It cannot be saved: {summary(cause)}.", place=exam.code.of_error(error)) from None


def _check_awkward_data(cell: ToyCell, folder: Path, exam: Exam) -> None:
    dataset = cell.dataset
    emptied = dataset.train.labels.copy()
    emptied[::2] = emptied[:, 1] = False
    cases = {
        "no noise, empty rows and a label without positives": replace(
            cell, dataset=replace(dataset, train=replace(dataset.train, labels=emptied)), rate=0
        ),
        "two labels": replace(cell, dataset=toy_data(dataset.kind, folder, labels=2)),
        "no validation rows": replace(
            cell, protocol=Protocol(epochs=cell.protocol.epochs, validation=0, select="last", threshold="nominal")
        ),
    }
    for title, case in cases.items():
        with exam.check(f"copes with {title}", "Handle this case, or raise UnsupportedError to skip it.", *_TRAINING):
            try:
                trained = case.train()
            except UnsupportedError as error:
                raise Advice(f"Such cells will be skipped: {error}", "Handle this case if you can.") from None
            if exam.report.passed:  # otherwise it may have been said already
                require_well_formed(trained.outcome.diagnostics, case.draw)
                require_untouched(trained.task, case, exam)


def _check_repeats(cell: ToyCell, first: Trained, unused: Method, exam: Exam) -> bool:
    """The other process starts with the fit that comes later here, so anything kept from the first one shows."""
    later, digest = replace(cell, seed=1), None
    if cell.dataset.kind == "features":
        fix = "Wide features, such as bibtex's, come as a SciPy CSR array. Use the trainer, or .toarray()."
        with exam.check("takes sparse inputs", fix, *_TRAINING, optional=True):
            case = replace(later, dataset=with_inputs(cell.dataset, lambda name, inputs: sparse.csr_array(inputs)))
            later, digest = case, case.train().digest

    def same_elsewhere() -> bool:
        return (digest or later.train().digest) == exam.elsewhere(digest_on_one_thread, replace(later, method=unused))

    exam.check_repeats(
        "gives the same results for the same seed",
        "Draw from trainer.rng(purpose) or step.rng, and give libraries task.seed.",
        *_TRAINING,
        here=lambda: cell.train().digest == first.digest,
        there=same_elsewhere,
    )
    return exam.last_passed


def _check_resuming(cell: ToyCell, first: Trained, folder: Path, exam: Exam) -> None:
    epochs = [
        f"training {number}, epoch {epoch + 1}/"
        for number, history in enumerate(first.outcome.history, 1)
        for epoch in range(len(history["loss"]))
    ]
    if not epochs:
        return

    def preempt(stop: str, progress: str) -> None:
        if progress.startswith(stop):
            raise _Preempted

    attempt = partial(cell.train, checkpoints=folder)
    fix = "List every tensor that the objective and observers change in trainer.train(memory=...), or leave memory out."
    with (
        exam.check("ends the same when it is interrupted and resumed", fix, *_TRAINING),
        patch.object(checkpoints, "SECONDS_BETWEEN_SAVES", 0),
    ):
        for stop in dict.fromkeys([epochs[len(epochs) // 3], epochs[-1]]):
            with suppress(_Preempted):
                attempt(report=partial(preempt, stop))
                raise Breach("The fit carried on after it was told to stop.", "Catch Exception, not BaseException.")
        require(attempt().digest == first.digest, "The resumed fit gives other scores or diagnostics.")
