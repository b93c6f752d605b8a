"""The table formats and their options."""

import codecs
import io
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator

from noisybench.contracts import Array, Changes, Dataset, InputError, InputKind, ModelInputs, NewRows, option
from noisybench_datasets.formats.base import FileFormat
from noisybench_datasets.formats.files import plain_suffix, required_split_files, split_files
from noisybench_datasets.formats.images import without_bad_images
from noisybench_datasets.formats.tables.cells import folded
from noisybench_datasets.formats.tables.dataset import dataset_of, require_in_every_file
from noisybench_datasets.formats.tables.delimited import read_delimited
from noisybench_datasets.formats.tables.excel import read_excel
from noisybench_datasets.formats.tables.inputs import read_features, read_image_paths, read_texts
from noisybench_datasets.formats.tables.json_lines import holds_records, read_json_lines
from noisybench_datasets.formats.tables.label_edits import label_editor
from noisybench_datasets.formats.tables.new_rows import new_rows_of
from noisybench_datasets.formats.tables.parquet import read_parquet
from noisybench_datasets.formats.tables.roles import AUTO, NONE, ROLES, Roles, infer_roles
from noisybench_datasets.formats.tables.table import Table, stacked
from noisybench_datasets.formats.tables.writers import (
    Edits,
    edited_delimited,
    edited_json,
    edited_parquet,
    edited_workbook,
)


def _text_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError(f"{name!r} is not known. Try utf-8, cp1252 or utf-16.") from None
    return codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(_text_encoding)]


class TableFormat(FileFormat):
    """A subclass lists its suffixes, reads one file's cells and replaces some."""

    suffixes: ClassVar[tuple[str, ...]]

    text: str = option(AUTO, "The text columns, as in title+body")
    image: str = option(AUTO, "The column of image paths")
    features: str = option(AUTO, "The numeric columns, as in FIRST..LAST or pixel*")
    labels: str = option(AUTO, "A column of label lists, or the 0/1 columns")
    noisy_labels: str = option(AUTO, "A second, less reliable labelling, for the noise model real")
    id: str = option(AUTO, "The column that names each row")
    split: str = option(AUTO, "The column that says train, validation or test")
    group: str = option(AUTO, "Rows with equal values in this column stay on one side of a split")
    trusted: str = option(AUTO, "The 0/1 column that marks rows with checked labels")
    separator: str = option(AUTO, "Between a cell's labels: comma, semicolon, pipe, space, none or any characters")
    decimal: Literal["point", "comma"] = option("point", "The decimal mark of numbers written as text")
    image_root: Path | None = option(None, "Where relative image paths start; by default, the table's folder")

    @classmethod
    def accepts(cls, path: Path) -> bool:
        train = split_files(path, cls.suffixes).get("train")
        return train is not None and plain_suffix(train) in cls.suffixes

    @abstractmethod
    def read_table(self, file: Path) -> Table:
        """One file's raw cells, whether or not it has labels."""

    @abstractmethod
    def edited(self, table: Table, edits: Edits) -> bytes:
        """The content of the table's file, with some cells replaced."""

    def split_files(self) -> dict[str, Path]:
        return required_split_files(self.path, self.suffixes)

    def read(self) -> Dataset:
        if self.labels == NONE:
            raise InputError(f"{self.path}: a dataset needs labels, so labels=none cannot be used.")
        files = self.split_files()
        table = stacked(self.path, [self.read_table(file) for file in files.values()])
        roles = infer_roles(table, self.model_dump(include=set(ROLES)))
        require_in_every_file(table, [*roles.columns[roles.kind], *roles.columns["labels"]])
        dataset = dataset_of(table, roles, self.read_inputs(table, roles), list(files), self.separator)
        if self.path.is_dir():
            found = ", ".join(f"{split} = {file.name}" for split, file in files.items())
            dataset = dataset.with_splits(dataset.splits, f"Files: {found}.")
        return without_bad_images(dataset, self.path) if roles.kind == "image" else dataset

    def new_rows(self, model: ModelInputs) -> NewRows:
        return new_rows_of(self.read_table(self.path), self.model_dump(include=set(ROLES)), model, self.read_inputs)

    def read_inputs(self, table: Table, roles: Roles) -> Array:
        columns = roles.columns[roles.kind]
        if roles.kind == "text":
            return read_texts(table, columns)
        if roles.kind == "image":
            return read_image_paths(table, columns[0], self.image_root or table.origins[0].path.parent)
        return read_features(table, columns, "," if self.decimal == "comma" else ".")

    def corrected_files(self, changes: Mapping[Path, Changes]) -> Iterator[tuple[Path, bytes]]:
        tables = [self.read_table(file) for file in self.split_files().values()]
        whole = stacked(self.path, tables)
        labels = infer_roles(whole, self.model_dump(include=set(ROLES))).columns["labels"]
        edit, above = label_editor(whole, labels, self.separator), 0
        for table in tables:
            own = {folded(name): name for name in table.columns}  # the splits may spell a column differently
            spelling = {name: name if name in table.columns else own[folded(name)] for name in labels}
            edits = {
                position: {spelling[name]: cell for name, cell in edit(above + position, change).items()}
                for position, change in changes.get(table.path, {}).items()
            }
            yield table.path, self.edited(table, edits)
            above += len(table)

    def options_elsewhere(self, kind: InputKind) -> dict[str, Any]:
        root = self.image_root or self.split_files()["train"].parent
        return {"image_root": root.expanduser().absolute()} if kind == "image" else {}


class Csv(TableFormat):
    suffixes: ClassVar[tuple[str, ...]] = (".csv",)

    delimiter: Literal["comma", "semicolon", "tab", "pipe"] | None = option(None, "Between fields; by default, found")
    header: int | None = option(None, "The header's line, or 0 if there is none; by default, found", ge=0)
    quotes: bool = option(True, "False if a double quote is an ordinary character")
    encoding: Encoding = option("utf-8", "The file's encoding, such as cp1252 or utf-16")

    def read_table(self, file: Path) -> Table:
        return read_delimited(file, self.delimiter, header=self.header, encoding=self.encoding, quotes=self.quotes)

    def edited(self, table: Table, edits: Edits) -> bytes:
        return edited_delimited(table, edits, self.delimiter, self.encoding, self.quotes)


class Tsv(Csv):
    suffixes: ClassVar[tuple[str, ...]] = (".tsv", ".tab")


class Excel(TableFormat):
    suffixes: ClassVar[tuple[str, ...]] = (".xlsx", ".xlsm")

    sheet: str | None = option(None, "The sheet's name; by default, the only one that holds a table")
    header: int | None = option(None, "The header's row, or 0 if there is none; by default, found", ge=0)

    def read_table(self, file: Path) -> Table:
        return read_excel(file, self.sheet, header=self.header)

    def edited(self, table: Table, edits: Edits) -> bytes:
        return edited_workbook(table, edits, self.sheet)


class JsonLines(TableFormat):
    suffixes: ClassVar[tuple[str, ...]] = (".jsonl", ".ndjson", ".json")

    encoding: Encoding = option("utf-8", "The file's encoding, such as utf-16")

    @classmethod
    def accepts(cls, path: Path) -> bool:
        if not super().accepts(path):
            return False
        train = split_files(path, cls.suffixes)["train"]
        return plain_suffix(train) != ".json" or holds_records(train)

    def read_table(self, file: Path) -> Table:
        return read_json_lines(file, self.encoding)

    def edited(self, table: Table, edits: Edits) -> bytes:
        return edited_json(table.path, edits, self.encoding)


class Parquet(TableFormat):
    suffixes: ClassVar[tuple[str, ...]] = (".parquet", ".pq")

    def read_table(self, file: Path) -> Table:
        return read_parquet(file)

    def edited(self, table: Table, edits: Edits) -> bytes:
        return edited_parquet(table.path, edits)
