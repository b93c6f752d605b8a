"""From an export's answers to one row of labels for each item."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from noisybench_datasets.formats.exports.base import Answer, Export
from noisybench_datasets.formats.tables.labelled import LabelledTable
from noisybench_datasets.formats.tables.roles import infer_roles
from noisybench_datasets.formats.wording import counted

Vote: TypeAlias = Literal["majority", "any", "all"]

_RULES: dict[str, tuple[str, Callable[[list[bool]], bool]]] = {
    "majority": ("more than half", lambda says: 2 * sum(says) > len(says)),
    "any": ("any", any),
    "all": ("all", all),
}


class Verdict(NamedTuple):
    labels: tuple[str, ...]
    is_disputed: bool


def voted_table(export: Export, vote: Vote) -> LabelledTable:
    """An item that nobody answered is left out: it is no negative."""
    question, answers = export.question, [export.answers(item) for item in export.items]
    kept = [index for index, given in enumerate(answers) if given]
    _require_answers_in_every_part(export, kept)
    verdicts = [verdict(answers[index], vote) for index in kept]
    items = export.item_table().take(kept)
    notes = (*items.notes, *_export_notes(export, answers), *_vote_notes(answers, verdicts, vote))
    table = replace(items, columns={**items.columns, question: [found.labels for found in verdicts]}, notes=notes)
    roles = infer_roles(table, export.options, export.settled_roles() | {"labels": [question]})
    return LabelledTable(
        table, roles, export.options["separator"], lambda row, change: export.edits(export.items[kept[row]], change)
    )


def verdict(answers: Sequence[Answer], vote: str) -> Verdict:
    """Each label is decided by the raters who were asked about it. A rater's last answer counts."""
    says = {
        label: list(
            {one.rater: label in one.labels for one in answers if one.asked is None or label in one.asked}.values()
        )
        for answer in answers
        for label in answer.labels
    }
    kept = tuple(label for label, said in says.items() if _RULES[vote][1](said))
    return Verdict(kept, any(any(said) and not all(said) for said in says.values()))


def _require_answers_in_every_part(export: Export, kept: Sequence[int]) -> None:
    parts = export.parts()
    if silent := set(parts) - {parts[export.items[index][0]] for index in kept}:
        raise export.without_answers(export.table.origins[min(silent)].path if max(parts) else None)


def _export_notes(export: Export, answers: Sequence[Sequence[Answer]]) -> Iterator[str]:
    table = export.table
    merged = f": {counted(len(table), table.origins[0].unit)} became {counted(len(answers), 'row')}"
    yield f"Read as {export.title}{merged if len(table) > len(answers) else ''}."
    yield from export.notes()
    if silent := [item[0] for item, given in zip(export.items, answers, strict=True) if not given]:
        yield f"Left out {counted(len(silent), 'row')} as {export.unanswered}, the first at {table.place(silent[0])}."
    names = {label for given in answers for answer in given for label in answer.labels}
    partial = [given for given in answers if given and all(answer.asked is not None for answer in given)]
    if unasked := sum(len(names.difference(*(answer.asked or () for answer in given))) for given in partial):
        yield f"Nobody answered for {counted(unasked, 'pair')} of a row and a label; such a label counts as absent."


def _vote_notes(answers: Sequence[Sequence[Answer]], verdicts: Sequence[Verdict], vote: Vote) -> Iterator[str]:
    if shared := sum(len({answer.rater for answer in given}) > 1 for given in answers):
        others = " or ".join(f"vote={other}" for other in _RULES if other != vote)
        yield (
            f"Several raters answered {counted(shared, 'row')}, and differ on "
            f"{sum(found.is_disputed for found in verdicts):,}. With vote={vote}, a row has a label if "
            f"{_RULES[vote][0]} of its raters gave it. For another rule, pass {others}."
        )
