"""The words around a board's numbers, the same in every format."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from noisybench.metrics.frequency import is_of_a_third
from noisybench.reports.boards import Board, Row, is_mostly_missing, listed, signs
from noisybench.reports.selection import OLDER, data_of
from noisybench.reports.statistics import FEWEST_SEEDS, LEVEL, Comparison
from noisybench.results.records import REFERENCE_METHOD, TRUSTED_THRESHOLD, Protocol
from noisybench.toolkit.wording import counted

MARK_MEANINGS = {
    "✓": "uses trusted rows, and also sees what their labels were before they were checked",
    "†": "uses trusted rows, which are training rows whose labels are known to be right",
    "‡": "is told the true noise",
    "§": "brings its own network",
    "¶": "did not follow the protocol's epochs and choice of epoch",
    "°": "runs at reduced settings: see its departures in the method reference",
    "◊": "was trained outside the harness, which only checked its data and scored it",
    "#": "was trained on a GPU, so it is not paired with the suite's results from a CPU: run it again without --device",
    "Ø": "takes unknown training labels for absent",
}
REFERENCE_MEANING = "plain training with binary cross-entropy, which ignores the noise"
_METRIC_MEANINGS = {
    "P": "precision of a row's top {k}",
    "R": "recall of a row's top {k}",
    "N": "nDCG (ranking quality) of a row's top {k}",
    "PSP": "precision of a row's top {k}, in which rare labels count more",
    "mAP": "average precision of each label, averaged over the labels",
    "AUROC": "area under each label's ROC curve, averaged over the labels",
    "micro-AP": "average precision over all pairs of row and label",
    "CF1": "F1 of each label, averaged over the labels",
    "OF1": "F1 over all pairs of row and label",
    "CF1-harmonic": "harmonic mean of the labels' mean precision and their mean recall",
}

_THIRDS_LEGEND = (
    "Head, middle and tail are thirds of the labels, by their clean positives in each seed's training rows."
)

_CLEAN_VALIDATION, _NOISY_TEST = "clean validation labels", "test labels as noisy as the rest"
UNUSUAL_RULES = (_CLEAN_VALIDATION, _NOISY_TEST)
_THRESHOLD_RULES = {"validation": "micro-F1", "robust": "the robust rule"}
_REASONS = {
    "too few seeds": f"A difference is undecided with too few seeds, as a verdict takes {FEWEST_SEEDS}.",
    "no spread": "A difference is undecided if it is the same at every seed, which leaves nothing to test.",
    "too small": "A difference that shows as 0.0 is undecided.",
}


def metric_meaning(metric: str) -> str:
    """To follow "is the". Empty for a plugin's metric."""
    name, _, k = metric.partition("@")
    return _METRIC_MEANINGS.get(name, "").format(k="label" if k == "1" else f"{k} labels")


def metric_legend(boards: Iterable[Board]) -> list[str]:
    metrics = dict.fromkeys(metric for board in boards for metric in board.metrics)
    return [f"{metric} is the {meaning}." for metric in metrics if (meaning := metric_meaning(metric))]


def dataset_headings(labels: Sequence[str]) -> list[str]:
    """Such as "absa hotels" for absa[set=hotels], if that tells them apart."""
    short = [re.sub(r"[\[,]\w+=", " ", label).removesuffix("]") if label.endswith("]") else label for label in labels]
    return short if len({*short}) == len(labels) else list(labels)


def protocol_line(board: Board) -> str:
    return f"{rules_line(board)}; {data_version(board)}"


def data_version(board: Board) -> str:
    return f"data {data_of(board.records[0])}"


def rules_line(board: Board) -> str:
    """The rules that boards of several datasets can have in common."""
    trusted = f"{100 * board.records[0].cell.trusted:g}% trusted rows"
    return "; ".join([counted(len(board.seeds), "seed"), trusted, *protocol_rules(board.protocol)])


def suite_rule(protocol: Protocol) -> str:
    return f"suite {protocol.suite}" if protocol.suite else ""


def protocol_rules(protocol: Protocol) -> list[str]:
    rules = [
        suite_rule(protocol),
        counted(protocol.epochs, "epoch") if protocol.epochs else "",
        _selection(protocol),
        _threshold(protocol),
        f"validation fraction {protocol.validation:g}" if protocol.validation != Protocol().validation else "",
        _CLEAN_VALIDATION if protocol.clean_validation else "",
        "single-label rows removed" if protocol.single_label != "keep" else "",
        f"{protocol.threads} threads" if protocol.threads > 1 else "",
        "clean test labels" if protocol.injected else _NOISY_TEST,
    ]
    return list(filter(None, rules))


def in_common(notes: Sequence[Sequence[str]]) -> list[str]:
    """Those that every board has."""
    return [note for note in notes[0] if all(note in own for own in notes)] if notes else []


def about(boards: Sequence[Board]) -> list[str]:
    """For a table that is drawn from these boards. What holds for only some of them follows their titles."""
    said = [[f"{rules_line(board)}.", *footnotes(board)] for board in boards]
    shared = in_common(said)
    apart = [
        " ".join([f"{board.title}; {data_version(board)}.", *(note for note in own if note not in shared)])
        for board, own in zip(boards, said, strict=True)
    ]
    return [*shared, *(apart if len(boards) > 1 else [f"{data_version(boards[0]).capitalize()}."])]


def score_legend(board: Board, intervals: bool = True) -> list[str]:
    if len(board.seeds) == 1:
        legend = ["Scores are in percent. They come from one seed, so they have no interval."]
    elif intervals:
        legend = ["Scores are in percent: the mean over seeds, ± its 95% t interval."]
    else:
        legend = ["Scores are means over seeds, in percent."]
    if any(block.is_ceiling for block in board.blocks):
        legend.append('"clean" is trained without noise, and shows what the noise costs.')
    if any(map(is_of_a_third, board.metrics)):
        legend.append(_THIRDS_LEGEND)
    return [*legend, *mark_legend(board.rows)]


def mark_legend(rows: Iterable[Row]) -> list[str]:
    return [f"{sign} {MARK_MEANINGS[sign]}." for sign in signs(rows)]


def reference_name(board: Board) -> str:
    """Of the rows that were in fact compared with, which a bare name need not be."""
    return listed(block.reference for block in board.blocks if block.reference and block.rivals)


def difference_legend(comparisons: Collection[Comparison]) -> list[str]:
    legend = ["Differences are paired by seed, on identical noisy data."]
    if any(comparison.p is not None for comparison in comparisons):
        legend.append(
            f"At one rate, ↑ is better, ↓ is worse and ? is undecided, by a paired t test at {LEVEL:.0%} with Holm's "
            "correction over the methods shown. The 95% intervals are not corrected."
        )
    reasons = {comparison.reason for comparison in comparisons}
    return [*legend, *(sentence for reason, sentence in _REASONS.items() if reason in reasons)]


def given_notes(board: Board) -> list[str]:
    """Those that came with its records, as from a dataset or a grid file."""
    return list(dict.fromkeys(note for record in board.records for note in record.notes))


def footnotes(board: Board) -> list[str]:
    found = [
        *_measured_noise(board),
        *_thresholds(board),
        *_unfinished(board),
        *_not_compared(board),
        *_test_gaps(board),
    ]
    return list(dict.fromkeys([*found, *_older_code(board), *given_notes(board)]))


def troubles(board: Board) -> list[str]:
    """The footnotes that say what is missing from a comparison."""
    return [*_unfinished(board), *_not_compared(board), *_older_code(board)]


def _selection(protocol: Protocol) -> str:
    if protocol.select == "last":
        return "last epoch"
    metric = "micro-AP" if protocol.select == "validation" else protocol.select
    return f"epoch chosen by {metric} on {_validation(protocol)}"


def _threshold(protocol: Protocol) -> str:
    if not isinstance(protocol.threshold, str):
        return f"threshold {protocol.threshold:g}"
    if protocol.threshold == "nominal":
        return "each method's nominal threshold"
    return f"threshold chosen by {_THRESHOLD_RULES[protocol.threshold]} on {_validation(protocol)}"


def _validation(protocol: Protocol) -> str:
    return f"{'clean' if protocol.clean_validation else 'noisy'} validation labels"


def _measured_noise(board: Board) -> Iterator[str]:
    for block in board.blocks:
        if rates := block.measured_noise:
            yield (
                f"Measured noise: {100 * rates['missing']:.3g}% of the true positives are missing, and "
                f"{100 * rates['spurious']:.3g}% of the true negatives are spurious labels."
            )


def _thresholds(board: Board) -> Iterator[str]:
    if board.protocol.clean_validation or not any("F1" in metric for metric in board.metrics):
        return
    if any(map(is_mostly_missing, board.records)):
        yield "Where most labels are missing, F1 depends much on the threshold. Compare methods by mAP first."
    if any(TRUSTED_THRESHOLD in record.marks for record in board.records):
        yield "There, a method with trusted rows predicts as many labels as those rows have."


def _unfinished(board: Board) -> Iterator[str]:
    for record in board.records:
        if record.status != "ok":
            first_line = record.reason.partition("\n")[0]
            yield f"{record.display_name} {record.status}: {first_line}"


def _not_compared(board: Board) -> Iterator[str]:
    if board.against != REFERENCE_METHOD and not any(map(board.candidates, board.blocks)):
        yield f"This board has no {board.against} to compare with."
    for block in board.blocks:
        if len(board.candidates(block)) > 1:
            yield f"Where several rows are forms of {board.against}, there are no differences. Name one with --against."
        if methods := ", ".join(sorted({method for method, _ in block.unpaired})):
            yield (
                f"Left out of the differences: cells of {methods} that may have had other noise than the reference, "
                "or another kind of device."
            )


def _test_gaps(board: Board) -> Iterator[str]:
    counts = next((record.counts for record in board.records if record.counts), {})
    if unknown := counts.get("unknown_test_pairs"):
        pairs = counts["test_rows"] * board.records[0].data.labels
        yield f"Test pairs whose label is unknown, left out of every metric: {unknown:,} of {pairs:,}."
    if rows := counts.get("test_rows_without_label"):
        yield f"Test rows without a label, which score 0 in P@k and N@k: {rows:,} of {counts['test_rows']:,}."
    if labels := counts.get("labels_without_test_positive"):
        total = board.records[0].data.labels
        yield f"Labels without a test positive, left out of mAP and CF1: {labels:,} of {total:,}."


def _older_code(board: Board) -> Iterator[str]:
    for block in board.blocks:
        for row in block.rows:
            if older := board.older_seeds(row):
                yield (
                    f"{row.name}, {block.title}: {counted(len(row.records), 'seed')} of the newest code, without "
                    f"the {len(older)} of older code. Run the whole grid again."
                )
    if any(OLDER in record.marks for record in board.records):
        yield "Rows of older code are never averaged with those of newer code. Run the whole grid again."
