"""Puts a claim to a paired test, on a committed board's cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from noisybench.reports.selection import grouped
from noisybench.reports.statistics import LEVEL, Estimate, overall_test, stratum
from noisybench.results.records import Record

Verdict = Literal["Holds", "Does not hold", "Undecided"]


@dataclass(frozen=True)
class Cells:
    """One method's, at each dataset and seed. Several rates are averaged, on the datasets that have them all."""

    method: str
    rates: tuple[float, ...] = (0.4,)
    trusted: float | None = None
    noise_model: str | None = None
    dataset: str | None = None
    """If given, its cells are paired with another dataset's by their seeds alone."""

    def values(self, records: Sequence[Record], measure: str) -> dict[tuple[str, int], float]:
        own = [record for record in records if self._holds(record)]
        by_task = grouped(own, lambda record: ("" if self.dataset else record.cell.dataset, record.cell.seed))
        by_task = {task: each for task, each in by_task.items() if len(each) >= len(self.rates)}
        if not by_task or any(len(each) > len(self.rates) for each in by_task.values()):
            raise LookupError(f"The board does not have just one cell of {self} for each rate, dataset and seed.")
        return {task: fmean(_measured(record, measure) for record in each) for task, each in by_task.items()}

    def _holds(self, record: Record) -> bool:
        cell = record.cell
        named = self.method in (record.display_name, cell.method)
        wanted = ((self.trusted, cell.trusted), (self.noise_model, cell.noise_model), (self.dataset, cell.dataset))
        fits = all(asked in (None, own) for asked, own in wanted)
        return named and fits and cell.rate in self.rates and cell.protocol.select != "last"


Contrast = Mapping[Cells, float]
"""A weighted sum of scores."""


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    rival: str
    """The name of the contrast that decides, or else of the least."""
    estimate: Estimate
    exceptions: list[str]
    """The datasets on which the mean of some contrast is below the bound."""


def judged(records: Sequence[Record], measure: str, contrasts: Mapping[str, Contrast], bound: float) -> Judged:
    """The claim is that every contrast is above `bound`.

    To hold it must pass each test, so those need no correction. One failure refutes it, so those are corrected.
    """
    excesses = {name: _excess(records, measure, contrast, bound) for name, contrast in contrasts.items()}
    tests = {name: _tested(excess, bound) for name, excess in excesses.items()}
    by_mean = sorted(tests, key=lambda name: tests[name][0].mean)
    refuting = [name for name in by_mean if tests[name][0].mean < bound and tests[name][1] < LEVEL / len(tests)]
    open_ones = [name for name in by_mean if tests[name][0].mean <= bound or tests[name][1] >= LEVEL]
    verdict: Verdict = "Does not hold" if refuting else "Undecided" if open_ones else "Holds"
    shown = (refuting or open_ones or by_mean)[0]
    below = {name for excess in excesses.values() for name, own in excess.items() if fmean(own.values()) < 0}
    return Judged(verdict, shown, tests[shown][0], sorted(below))


def _excess(records: Sequence[Record], measure: str, contrast: Contrast, bound: float) -> dict[str, dict[int, float]]:
    """The contrast above `bound`, by dataset and seed, where all its terms are there."""
    terms = [(weight, cells.values(records, measure)) for cells, weight in contrast.items()]
    tasks = sorted(set.intersection(*(set(values) for _, values in terms)))
    return {
        name: {task[1]: sum(weight * values[task] for weight, values in terms) - bound for task in own}
        for name, own in grouped(tasks, lambda task: task[0]).items()
    }


def _tested(excess: Mapping[str, dict[int, float]], bound: float) -> tuple[Estimate, float]:
    """The contrast's mean over the datasets, and the two-sided p of its being `bound`."""
    found = overall_test({name: stratum([by_seed]) for name, by_seed in excess.items()})
    return replace(found.difference, mean=found.difference.mean + bound), 1.0 if found.p is None else found.p


def _measured(record: Record, measure: str) -> float:
    value = record.processor_seconds if measure == "seconds" else record.metrics[measure]
    if value is None:
        raise LookupError(f"{record.display_name} has no {measure} on {record.cell.dataset}.")
    return value
