"""Rows that share an id: one label on each line, or one rater."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from noisybench.contracts import UnsupportedError

LINES = "id,text,label\r\n1,one,a\r\n2,two,a\r\n3,three,\r\n1,one,b\r\n2,two,c\r\n1,one,c\r\n4,four,b"
RECORDS = list(csv.DictReader(io.StringIO(LINES)))
parquet.write_table(pa.Table.from_pylist(RECORDS), PARQUET := io.BytesIO())
FORMS = {
    "t.csv": LINES,
    "texts once.csv": LINES.replace("one,b", ",b").replace("one,c", ",c"),
    "t.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "t.json": json.dumps(RECORDS, indent=1),
    "t.parquet": PARQUET.getvalue(),
}
RATERS = "id,text,annotator,labels\n7,one,x,a;b\n7,one,y,a\n7,one,z,a;b;c\n2,two,x,c\n2,two,y,b;c\n"


@pytest.mark.parametrize("name", FORMS)
def test_lines_with_one_label_each_are_merged(load, labels_of, name):
    dataset = load(FORMS[name], name=name)
    assert (dataset.train.ids.tolist(), labels_of(dataset)) == (list("1234"), [["a", "b", "c"], ["a", "c"], [], ["b"]])
    assert "became 4 rows" in dataset.notes[0]
    assert len(load(options="merge=none", name=name).train) == 7


@pytest.mark.parametrize("name", FORMS)
@settings(max_examples=20, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(changes=st.dictionaries(st.integers(0, 2), st.dictionaries(st.sampled_from("abc"), st.booleans())))
def test_the_copy_reads_back_with_any_changes(corrected, name, changes):
    corrected(FORMS[name], changes, name=name)


def test_the_copy_still_has_one_label_on_each_line(corrected):
    copy = corrected(LINES, {0: {"a": False}, 1: {"a": False, "c": False}, 2: {"a": True}, 3: {"c": True}})
    assert copy == "id,text,label\r\n1,one,b\r\n2,two,\r\n3,three,a\r\n1,one,c\r\n4,four,b\r\n4,four,c"


def test_a_workbook_cannot_take_new_lines(corrected):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(LINES)):
        book.active.append(row)
    book.save(content := io.BytesIO())
    with pytest.raises(UnsupportedError, match="rows cannot be added"):
        corrected(content.getvalue(), {3: {"a": True}}, name="t.xlsx")


@pytest.mark.parametrize(
    "content",
    [
        RATERS,
        "id,text,label\n1,one,a\n1,other,b\n",
        "id,text,label\n1,one,a\n1,one,a\n",
        "id,text,rater,label\n1,one,x,a\n1,one,y,b\n",
    ],
)
def test_other_repeats_stay_apart_and_name_the_option(load, content):
    dataset = load(content)
    assert len(dataset.train) == content.count("\n") - 1
    assert any("pass merge=id" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (RATERS, "merge=id", [["a", "b"], ["c"]]),
        (RATERS, "merge=id,vote=any", [["a", "b", "c"], ["b", "c"]]),
        (RATERS.replace("annotator", "who"), "rater=who,vote=all", [["a"], ["c"]]),
        ("text,a,b\none,1,1\none,1,0\ntwo,0,1\n", "merge=id", [["a"], ["b"]]),
        ("rater_id,doc_id,text,label\nx,7,one,a\nx,7,one,b\ny,7,one,a\nx,2,two,b\n", "merge=id", [["a"], ["b"]]),
    ],
)
def test_raters_vote(load, labels_of, corrected, content, options, expected):
    assert labels_of(load(content, options)) == expected
    corrected(content, {0: {"b": "b" not in expected[0]}, 1: {"a": True}}, options)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (LINES + "\r\n4,for,a", "", "line 9, column 'text': it differs from t.csv, line 8"),
        ("id,text,label,value\n1,one,a,1\n1,one,b,0\n", "", "column 'value': the lines of this id have one label each"),
        ("id,text,label,score\n1,one,a,.9\n1,one,b,.1\n", "", "may say whether it applies"),
    ],
)
def test_an_unclear_merge_is_refused(refusal, content, options, cause):
    assert cause in refusal(content, options)


def test_a_column_with_one_value_is_not_the_id(load):
    rows = "".join(f"7,{row},text {row},a;b\n" for row in range(5))
    assert load("project_id,doc_id,text,labels\n" + rows).train.ids.tolist() == list("01234")
    assert load("project_id,batch,text,labels\n" + rows).train.ids is None
