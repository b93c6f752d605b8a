"""Runs one part's checks, and turns whatever they raise into findings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from noisybench.authoring.findings import Finding, Report, Verdict
from noisybench.authoring.other_process import OtherProcess
from noisybench.authoring.places import AuthorsCode
from noisybench.contracts import Component, DivergedError

T = TypeVar("T")

_UNSEEDED = r"(default_rng|RandomState|Random|\bseed)\(\)|\btime\.\w+\(|\.now\(|urandom|uuid|getpid"
_HASH_ORDER = r"\bhash\(|(?<!return )\bset\("
_FIXES_BY_MESSAGE = {
    "read-only": "Labels belong to the harness. Change a copy, and pass it as trainer.train(targets=...).",
    "did not declare": "Define needs(), so that it returns a set with that name. Boards will mark the method.",
    "The predictor returned shape": "Return one logit for each row and label, also for a single row.",
}


class Breach(Exception):
    """Ends a check. Without a fix or a place, those of the check are shown."""

    verdict: Verdict = "failed"

    def __init__(self, problem: str, fix: str = "", place: str = "") -> None:
        super().__init__(problem)
        self.fix, self.place = fix, place


class Advice(Breach):
    """Allowed, but seldom meant."""

    verdict = "advice"


def require(condition: object, problem: str, fix: str = "", place: str = "") -> None:
    if not condition:
        raise Breach(problem, fix, place)


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


class Exam:
    def __init__(self, part: Component, other_process: OtherProcess) -> None:
        self.report, self.code = Report(), AuthorsCode(type(part).__module__, type(part))
        self._other_process = other_process

    @contextmanager
    def check(self, title: str, fix: str, *suspects: str, optional: bool = False) -> Iterator[None]:
        """`suspects` are the members to point at if no traceback passes through the author's code."""
        try:
            yield
        except Breach as breach:
            place = breach.place or self.code.of_definition(suspects)
            verdict = "advice" if optional else breach.verdict
            finding = Finding(title, verdict, str(breach), place, breach.fix or fix)
        except (Exception, SystemExit) as error:
            place = self.code.of_error(error) or self.code.of_definition(suspects)
            finding = Finding(title, "advice" if optional else "failed", described(error), place, _fix(error) or fix)
        else:
            finding = Finding(title, "ok")
        self.report.findings.append(finding)

    @property
    def last_passed(self) -> bool:
        return self.report.findings[-1].verdict != "failed"

    def check_repeats(
        self, what: str, seeding: str, *suspects: str, here: Callable[[], bool], there: Callable[[], bool]
    ) -> None:
        """Whether `what` comes out the same when it is done again in this process, and then in another."""
        fix = f"{seeding} Do not use the clock, and keep nothing in a module or class from one call to the next."
        with self.check(f"{what} again", fix):
            require(
                here(), "The second result differs from the first.", place=self.code.of_definition(suspects, _UNSEEDED)
            )
        if not self.last_passed:
            return
        fix = (
            "Sort a set of strings before you use its order, and do not use hash(), the clock or a generator made "
            "at import. Keep nothing in a module or class from one call to the next: a worker runs many cells."
        )
        with self.check(f"{what} in a new process", fix, *suspects):
            problem = "A new process gives another result."
            require(there(), problem, place=self.code.of_definition(suspects, f"{_UNSEEDED}|{_HASH_ORDER}"))

    def elsewhere(self, function: Callable[..., T], *arguments: object) -> T:
        return self._other_process.call(function, *arguments)


def _fix(error: BaseException) -> str | None:
    if isinstance(error, DivergedError):
        return "Look for log(0), 0/0 or the mean of nothing. Prefer logsigmoid to sigmoid().log(), and clamp divisors."
    return next((fix for words, fix in _FIXES_BY_MESSAGE.items() if words in str(error)), None)
