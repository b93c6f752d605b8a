"""What every export is: items, such as texts, and the answers that raters gave for them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from noisybench.contracts import InputError
from noisybench_datasets.formats.tables.cells import Cell, folded
from noisybench_datasets.formats.tables.label_lists import labels_in
from noisybench_datasets.formats.tables.roles import AUTO
from noisybench_datasets.formats.tables.table import Column, Edits, Table
from noisybench_datasets.formats.wording import listed


class Answer(NamedTuple):
    row: int
    rater: Hashable
    labels: list[str]
    asked: Collection[str] | None = None
    """The labels that the rater was shown; None for all."""
    place: int = 0
    """Among the answers in its row."""


class Export(ABC):
    """An item is the list of the table's rows that are about it."""

    title: ClassVar[str]
    unanswered: ClassVar[str] = "not annotated"
    """Why an item may have no answer."""
    prefix: ClassVar[str] = ""
    """What the file puts before the names of the fields."""

    def __init__(self, table: Table, options: Mapping[str, str]) -> None:
        self.table = table
        self.options = {
            name: "+".join(part.removeprefix(self.prefix) for part in value.split("+"))
            for name, value in options.items()
        }

    @abstractmethod
    def fields(self) -> dict[str, Column]:
        """The columns that describe an item: no answers, and nothing that a model suggested."""

    @abstractmethod
    def questions(self) -> list[str]:
        """Those whose answers could be the labels."""

    @abstractmethod
    def answers(self, item: Sequence[int]) -> list[Answer]:
        """Those to `question` that were submitted, the oldest first."""

    @abstractmethod
    def edits(self, item: Sequence[int], change: Mapping[str, bool]) -> Edits:
        """Changes every rater's answer, so that any vote gives the new labels."""

    def keys(self) -> Iterable[Hashable]:
        """Equal for the rows of one item."""
        return range(len(self.table))

    def parts(self) -> list[int]:
        """For each row, the file that it belongs to. An item lies in one, and has its position there."""
        return self.table.files.tolist()

    def settled_roles(self) -> dict[str, list[str]]:
        """The roles of the fields that need no inference."""
        return {}

    def named_question(self, name: str) -> str | None:
        return next((question for question in self.questions() if folded(question) == folded(name)), None)

    def notes(self) -> list[str]:
        return []

    @cached_property
    def question(self) -> str:
        asked, questions = self.options["labels"], self.questions()
        if asked != AUTO and (named := self.named_question(asked)):
            return named
        if asked == AUTO and len(questions) == 1:
            return questions[0]
        if not questions:
            raise self.without_answers()
        raise InputError(
            f"{self.table.path}: this is {self.title} with answers to {listed(questions)}. "
            f"Say which are the labels: {' or '.join(f'labels={question}' for question in questions[:4])}."
        )

    @cached_property
    def items(self) -> list[list[int]]:
        rows: dict[Hashable, list[int]] = {}
        for row, key in enumerate(zip(self.parts(), self.keys(), strict=True)):
            rows.setdefault(key, []).append(row)
        return list(rows.values())

    def item_table(self) -> Table:
        """Each item's fields, from its first row."""
        firsts = [item[0] for item in self.items]
        parts = np.array(self.parts())[firsts]
        numbers = np.arange(len(parts)) - np.searchsorted(parts, parts)
        # What a JSON reader notes about missing keys is the rule in an export.
        notes = self.table.notes if self.table.places else ()
        return replace(replace(self.table, columns=self.fields(), notes=notes).take(firsts), numbers=numbers)

    def without_answers(self, where: object = None) -> InputError:
        return InputError(
            f"{where or self.table.path}: this is {self.title} in which nobody has submitted labels. "
            "Skipped tasks and a model's suggestions are not labels. Label some tasks, and export them again."
        )

    def cell(self, column: str, row: int) -> Cell:
        return self.table.columns[column][row] if column in self.table.columns else None

    def names(self, row: int, column: str, value: Cell) -> list[str]:
        """The labels in a list, or a lone one."""
        try:
            return labels_in(tuple(value) if isinstance(value, list | tuple) else (value,))
        except ValueError as error:
            raise self.table.fault(row, column, str(error)) from None

    def fields_after_prefix(self) -> dict[str, Column]:
        own = {name: cells for name, cells in self.table.columns.items() if name.startswith(self.prefix)}
        return {name.removeprefix(self.prefix): cells for name, cells in own.items()}


class ToolExport(Export):
    @classmethod
    @abstractmethod
    def fits(cls, table: Table) -> bool:
        """Whether the table has this tool's shape."""
