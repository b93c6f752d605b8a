"""Which tool wrote a table."""

from collections.abc import Mapping

from noisybench.contracts import InputError
from noisybench_datasets.formats.exports.argilla import ArgillaColumns, ArgillaRecords
from noisybench_datasets.formats.exports.base import ToolExport
from noisybench_datasets.formats.exports.label_studio import LabelStudioRows, LabelStudioTasks
from noisybench_datasets.formats.exports.prodigy import Prodigy
from noisybench_datasets.formats.tables.roles import AUTO
from noisybench_datasets.formats.tables.selection import selected
from noisybench_datasets.formats.tables.table import Table

_TOOLS: tuple[type[ToolExport], ...] = (LabelStudioTasks, LabelStudioRows, ArgillaRecords, ArgillaColumns, Prodigy)


def export_in(table: Table, options: Mapping[str, str]) -> ToolExport | None:
    """None for a plain table, and where `labels` names columns that are not the tool's answers."""
    export = next((tool(table, options) for tool in _TOOLS if tool.fits(table)), None)
    if export is None or options["labels"] == AUTO or export.named_question(options["labels"]):
        return export
    try:
        selected(table, "labels", options["labels"])
    except InputError:
        return export  # whose message lists the questions
    return None
