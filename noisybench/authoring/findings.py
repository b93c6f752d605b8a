"""What the checks found."""

import textwrap
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Verdict: TypeAlias = Literal["ok", "failed", "advice"]


@dataclass(frozen=True)
class Finding:
    """One check's outcome. Only "failed" breaks the contract."""

    check: str
    verdict: Verdict
    problem: str = ""
    place: str = ""
    """The file and line in the author's code, with that line below."""
    fix: str = ""

    def __str__(self) -> str:
        details = [self.problem, self.place and f"At {self.place}", self.fix and textwrap.fill(f"Fix: {self.fix}", 72)]
        shown = "FAILED" if self.verdict == "failed" else self.verdict
        return "\n".join([f"{shown:<7} {self.check}", *(textwrap.indent(text, " " * 8) for text in details if text)])


@dataclass(frozen=True)
class Report:
    """Prints as `noisybench plugin check` does."""

    findings: list[Finding] = field(default_factory=list)

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "failed"]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))
