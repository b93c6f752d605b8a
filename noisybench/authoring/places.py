"""Finds the line of an author's code that a fault comes from."""

import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any


def _place(file: str, line: int) -> str:
    path = Path(file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{shown}:{line}\n    {linecache.getline(file, line).strip()}".strip()


@dataclass(frozen=True)
class AuthorsCode:
    """The top-level package of `module`, and perhaps the class under test. A place is "" if none is found."""

    module: str
    kind: type | None = None

    def of_error(self, error: BaseException) -> str:
        """The author's innermost line on the way to the error, or to the one that caused it."""
        if error.__cause__ and (place := self.of_error(error.__cause__)):
            return place
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            return _place(error.filename, error.lineno)
        own = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if self._runs(frame)]
        return _place(own[-1][0].f_code.co_filename, own[-1][1]) if own else ""

    def of_definition(self, names: Iterable[str], pattern: str | None = None) -> str:
        """In the author's classes, the first line that matches `pattern`, or defines one of `names`, or the class."""
        patterns = [rf"^\s*(def {name}\(|{name}\s*[:=])" for name in names]
        lines = self._class_lines()
        for wanted in filter(None, [pattern, *patterns, r"^\s*class "]):
            for file, number, text in lines:
                if re.search(wanted, text.partition("#")[0]):
                    return _place(file, number)
        return ""

    def of_change(self, run: Callable[[], object], changed: Callable[[], object]) -> str:
        """Steps through `run`, and gives the author's line after which `changed()` first holds."""
        last: tuple[str, int] | None = None
        found = False

        def step(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal last, found
            if found or not self._runs(frame):
                return None
            found = bool(changed())
            if not found:
                # After a return, the caller's line carries on.
                stack = traceback.walk_stack(frame.f_back if event == "return" else frame)
                last = next(((each.f_code.co_filename, line) for each, line in stack if self._runs(each)), last)
            return step

        before = sys.gettrace()
        sys.settrace(step)
        try:
            run()
        finally:
            sys.settrace(before)
        return _place(*last) if found and last else ""

    def _owns(self, module: str) -> bool:
        return module.partition(".")[0] == self.module.partition(".")[0]

    def _runs(self, frame: FrameType) -> bool:
        return self._owns(frame.f_globals.get("__name__", ""))

    def _class_lines(self) -> list[tuple[str, int, str]]:
        lines = []
        for kind in self.kind.__mro__ if self.kind else ():
            if self._owns(kind.__module__):
                with suppress(OSError, TypeError):  # a class typed into a console has no source
                    source, first = inspect.getsourcelines(kind)
                    lines += [(inspect.getfile(kind), number, text) for number, text in enumerate(source, first)]
        return lines
