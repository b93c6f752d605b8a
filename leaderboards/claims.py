"""Prints docs/claims.md, whose every verdict is a test on a committed board: `python -m leaderboards.claims`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from leaderboards.board import board_records
from leaderboards.contrasts import Cells, Contrast, judged
from leaderboards.suite_figures import MANY_LABEL_ILACO, TIB_SID_FORMS

NEARLY = -1.0

_PAGE = """# The papers' claims

This page tests what the iLaCo and TLCM papers claim, on this project's [boards](../leaderboards/README.md).
`make docs` writes it.

The boards use the methods' [default forms](methods.md), on other data and far smaller networks than the papers'. So
"Does not hold" does not refute a paper in its own setting. Its [own tables](../leaderboards/published/README.md) have
not been run.

## iLaCo

These are the claims of [Xu et al. (2024)](method-reference.md#ilaco). The metric is N@5, and the noise is `flip` at
0.4, unless a claim says otherwise.

{ilaco}

## TLCM

These are the claims of [Ghiassi et al. (2022)](method-reference.md#tlcm). The metric is mAP, under `swap` noise with
10% trusted rows. TLCM's regulators are clean rows with a single label.

{tlcm}

## How a claim is tested

- "Measured" is the claimed lead in points, with its 95% interval. It is the mean over the board's datasets that have
  all the cells that the claim needs.
- The verdict is a paired test at 5%: [across the datasets](reference/leaderboards.md#the-overall-test) on `core`,
  and over seeds on the other boards. There is no correction across claims.
- A claim against several rivals holds only if it holds against each, and the table shows the rival that decides. One
  significant loss refutes it, so that test is corrected for the number of rivals.
- "Nearly matches" means that it is at most 1 point behind.
"""


@dataclass(frozen=True)
class Claim:
    text: str
    board: str
    contrasts: Mapping[str, Contrast]
    """By rival, or under "" if there is only one."""
    bound: float = 0.0
    measure: str = ""
    """In place of its paper's metric."""
    second_board: str = ""

    def row(self, measure: str) -> str:
        boards = list(filter(None, [self.board, self.second_board]))
        records = [record for board in boards for record in board_records(board)]
        found = judged(records, self.measure or measure, self.contrasts, self.bound)
        figure = f"{found.estimate.mean:+z.1f} ± {found.estimate.half_width or 0:.1f}"
        against = f" against `{found.rival}`" if len(self.contrasts) > 1 else ""
        link = ", ".join(f"[{board}](../leaderboards/{board}/board.md)" for board in boards)
        verdict: str = found.verdict
        if verdict == "Holds" and found.exceptions:
            verdict += f" on average, but not on {' or '.join(found.exceptions)}"
        return f"| {self.text} | {link} | {figure}{against} | {verdict} |"


def over(method: str, *rivals: str, **where: Any) -> dict[str, Contrast]:
    return {rival: {Cells(method, **where): 1, Cells(rival, **where): -1} for rival in rivals}


def gains_more(method: str, rival: str, on: str, than_on: str) -> dict[str, Contrast]:
    lead = {Cells(method, dataset=on): 1, Cells(rival, dataset=on): -1}
    return {"": lead | {Cells(method, dataset=than_on): -1, Cells(rival, dataset=than_on): 1}}


def loses_less(method: str, *rivals: str, low: float, high: float) -> dict[str, Contrast]:
    def kept(name: str, sign: int) -> dict[Cells, float]:
        return {Cells(name, (high,)): sign, Cells(name, (low,)): -sign}

    return {rival: kept(method, 1) | kept(rival, -1) for rival in rivals}


_BASELINES = ("bce", "gce", "mllsc[warmup=5]", "multi-t", "nem", "reweight-t", "wsic[mode=noisy-only]")
"""Those of iLaCo's paper that are on many-labels."""
_LOSS, _FILTER, _RANK = "loss", "loss, filter", "loss, filter, rank"
_HIGH = (0.6,)

ILACO = [
    Claim("It beats its baselines on a BiLSTM (§3.2)", "bilstm", over("ilaco", "bce", "gce", "attentionxml")),
    Claim(
        "It beats its baselines on the shared network, at noise 0.2 to 0.6; two ran only on delicious",
        "many-labels",
        over(MANY_LABEL_ILACO, *_BASELINES, rates=(0.2, 0.4, 0.6)),
    ),
    Claim(
        "It loses less than they do as the noise rises from 0.2 to 0.6 (§3.2)",
        "many-labels",
        loses_less(MANY_LABEL_ILACO, *_BASELINES, low=0.2, high=0.6),
    ),
    Claim("It beats `bce` and `gce` with 159 labels or fewer", "core", over("ilaco", "bce", "gce", noise_model="flip")),
    Claim(
        "It gains more over `bce` with more labels (§3.2): on `tib-sid` with a `min_count` of 10 than of 200",
        "label-counts",
        gains_more(MANY_LABEL_ILACO, "bce", on=TIB_SID_FORMS[-1], than_on=TIB_SID_FORMS[0]),
        second_board="many-labels",
    ),
    Claim("Its filter of negatives by co-occurring labels helps (§3.3)", "ablation-ilaco", over(_FILTER, _LOSS)),
    Claim("Using a label's rank within its row helps (§3.3)", "ablation-ilaco", over(_RANK, _FILTER)),
    Claim("Averaging over epochs helps (§3.3)", "ablation-ilaco", over("ilaco", _RANK)),
    Claim(
        "Its cost is comparable (A.5): under twice the processor seconds of `gce`",
        "bilstm",
        {"": {Cells("gce"): 2, Cells("ilaco"): -1}},
        measure="seconds",
    ),
    Claim("It beats `bce` under instance-dependent noise (§6)", "core", over("ilaco", "bce", noise_model="instance")),
]

TLCM = [
    Claim(
        "It beats its baselines at noise 0.6, fine-tuned (§4.2)",
        "resnet",
        over("tlcm", "bce", "asl", "glc", rates=_HIGH),
    ),
    Claim("It beats ASL and MPVAE at noise 0.6, on frozen features", "swap", over("tlcm", "asl", "mpvae", rates=_HIGH)),
    Claim(
        "It beats `bce` at noise 0.4, on seven datasets that are not images",
        "core",
        over("tlcm", "bce", noise_model="swap"),
    ),
    Claim("It nearly matches ASL on clean labels (§4.2)", "swap", over("tlcm", "asl", rates=(0,)), NEARLY),
    Claim(
        "It loses less than ASL as the noise rises from 0 to 0.6 (§4.2)",
        "swap",
        loses_less("tlcm", "asl", low=0, high=0.6),
    ),
    Claim("Regulators help (§3.2)", "ablation-tlcm", over("tlcm", "tlcm[regulators=false]", trusted=0.1)),
    Claim(
        "Its estimated noise matrix nearly matches the true one (§4.3)",
        "ablation-tlcm",
        over("tlcm", "tlcm[matrix=true]", trusted=0.1),
        NEARLY,
    ),
    Claim(
        "More trusted rows help (§4.3): 15% against 5%",
        "ablation-tlcm",
        {"": {Cells("tlcm", trusted=0.15): 1, Cells("tlcm", trusted=0.05): -1}},
    ),
    Claim(
        "A few regulators are enough (§4.3): one for each label nearly matches all",
        "ablation-tlcm",
        over("tlcm[regulator_cap=1]", "tlcm", trusted=0.1),
        NEARLY,
    ),
    Claim(
        "It only prevents overfitting (§4.2): ASL at its chosen epoch nearly matches it at noise 0.6",
        "swap",
        over("asl", "tlcm", rates=_HIGH),
        NEARLY,
    ),
    Claim(
        "Single-label methods do not carry over (§1): `bce` nearly matches them at noise 0.6",
        "swap",
        over("bce", "coteaching", "glc", rates=_HIGH),
        NEARLY,
    ),
]


def page() -> str:
    def table(claims: list[Claim], measure: str) -> str:
        return "\n".join(
            ["| Claim | Board | Measured | Verdict |", "|---|---|---|---|", *(each.row(measure) for each in claims)]
        )

    return _PAGE.format(ilaco=table(ILACO, "N@5"), tlcm=table(TLCM, "mAP"))


if __name__ == "__main__":
    print(page(), end="")
