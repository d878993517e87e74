import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from structurer.errors import StructurerError
from structurer.readers.inputs import as_documents, documents_from_rows, read_documents
from structurer.text.document import Document, Span

PROSE = "The room was quiet and very clean."
RECORDS = [
    {"id": 7, "text": "a\r\n\ud83d\u2028", "n": [1], "spans": [[0, 1, "x"]]},
    {"ID": "b", "Text": None},
]
LINES = "\n\n".join(map(json.dumps, RECORDS))
DOCUMENTS = [Document("7", "a\r\n\ud83d\u2028", {"n": [1]}, (Span(0, 1, "x"),)), Document("b", "")]


def from_rows(rows, **options):
    return list(documents_from_rows(rows, **options))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a"])
@pytest.mark.parametrize("content", [LINES, json.dumps(RECORDS, indent=1)], ids=["lines", "array"])
def test_json(read, name, content):
    assert read(name, content) == DOCUMENTS


@pytest.mark.parametrize(
    ("data", "documents"),
    [(gzip.compress(LINES.encode()), DOCUMENTS), (b"id;text\na;Pool\n", [Document("a", "Pool")])],
    ids=["json", "csv"],
)
def test_standard_input(read, monkeypatch, data, documents):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read("-") == documents
    assert not sys.stdin.closed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n{"text": "b"\n', "line 2: not valid JSON"),
        ('[\n{"text": "a"},\n{text}]', "line 3: not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('"a"\n12', "line 2: expected named columns or a text"),
        ('{"text": ["a"]}', "'text' holds a list"),
        ('{"id": "a\\nb", "text": ""}', "holds a line break"),
        ('{"id": "\\ud83d", "text": ""}', "half a surrogate pair"),
        ('{"id": 1, "text": ""}\n{"text": ""}', "line 2: the id is empty"),
        ('{"text": "ab", "spans": [[0, 3, "x"]]}', "does not lie in the text's 2 characters"),
        ('{"text": "ab", "spans": [[0, 1]]}', "but one is [0, 1]"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_json(refusal, content, message):
    assert message in refusal("a.jsonl", content)


def test_unreadable_inputs(refusal):
    assert refusal("a.csv") == "a.csv: no such file or folder."
    assert ".rtf files are not read" in refusal("a.rtf", "text")
    assert "Save it as plain .xlsx" in refusal("a.xls", b"\xd0\xcf\x11\xe0")


def test_row_numbers_run_on_across_inputs():
    Path("a.csv").write_text("text\na\nb\n")
    assert [document.id for document in read_documents(["a.csv", Path("a.csv")])] == ["1", "2", "3", "4"]


def test_repeated_id_names_both_inputs():
    Path("a.csv").write_text("id,text\nx,a\ny,b\n")
    Path("b.jsonl").write_text('{"id": "y", "text": "c"}')
    with pytest.raises(StructurerError, match=r"b\.jsonl, line 1: .* by a\.csv, line 3"):
        list(read_documents(["a.csv", "b.jsonl"]))


def test_text_columns_are_joined():
    row = {"b": "Pool.", "a": "Sea.", "gap": None, "ref": 3.0, "id": "x", "spans": []}
    assert from_rows([row], text_columns=["a", "gap", "B"], id_column="ref") == [
        Document("3", "Sea. Pool.", {"id": "x"}, (Span(0, 4, "a"), Span(5, 10, "b")))
    ]


def test_induced_spans_are_not_true_fields():
    row = {"text": "Sea", "spans": [[0, 3, "x"]]}
    assert from_rows([row | {"labels": "induced"}, row | {"labels": "mine"}]) == [
        Document("1", "Sea"),
        Document("2", "Sea", {"labels": "mine"}, (Span(0, 3, "x"),)),
    ]


def test_spans_of_another_column_are_dropped():
    row = {"text": "Sea", "title": "Pool", "spans": [[0, 3, "x"]]}
    assert from_rows([row], text_columns=["title"]) == [Document("1", "Pool", {"text": "Sea"})]


@pytest.mark.parametrize("text", [PROSE, "部屋はとても静かで清潔でした。朝食もおいしかったです。"])
def test_only_long_text_column_is_chosen(notes, text):
    rows = [{"url": "https://example.org/" + "a" * 40, "review": text}, None]
    assert [document.text for document in from_rows(rows, note=notes.append)] == [text, ""]
    assert notes == ["the input: reading column 'review', the only one with long texts."]


def test_unclear_text_column():
    with pytest.raises(StructurerError, match="Long texts are in 'good', 'bad'"):
        from_rows([{"good": PROSE, "bad": PROSE, "city": "Nice"}])
    with pytest.raises(StructurerError, match="Did you mean 'review'"):
        from_rows([{"review": PROSE}], text_columns=["reveiw"])


def test_records_without_the_text_column_are_reported(texts, notes):
    assert texts("a.jsonl", '{"text": "a"}\n{"body": "b"}\n{"text": NaN}') == ["a", "", ""]
    assert "1 record(s) lack 'text'" in notes[0]


def test_missing_values_in_rows():
    pandas_na = type("NAType", (), {})()
    documents = from_rows(["a", None, float("nan"), pandas_na, {"text": np.float32("nan"), "n": np.int64(2)}])
    assert [document.text for document in documents] == ["a", "", "", "", ""]
    assert json.dumps(documents[-1].columns) == '{"n": 2}'


def test_one_string_is_not_rows():
    with pytest.raises(StructurerError, match="list of texts"):
        from_rows("Sea view")


def test_format_libraries_load_lazily(request):
    code = "import sys, structurer.readers.inputs; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=request.config.rootpath)
    assert not {"chardet", "docx", "lxml", "openpyxl", "pyarrow", "pypdf", "pyromark", "yaml"} & set(loaded.split())


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_json_that_pandas_writes(read, orient, indent):
    frame = pd.DataFrame({"id": ["a", "b"], "text": ["Pool.", "Sea."]})
    documents = read("a.json", frame.to_json(orient=orient, indent=indent))
    assert [(document.id, document.text) for document in documents] == [("a", "Pool."), ("b", "Sea.")]


@pytest.mark.parametrize(
    "content",
    [
        '{"count": 2, "next": null, "data": [{"text": "Pool."}, {"text": "Sea."}]}',
        '{"hits": {"total": 2, "hits": [{"text": "Pool."}, {"text": "Sea."}]}}',
        '{"about": "An export of all the reviews so far", "users": [{"n": 1}],\n"r": [{"text": "Pool."}, "Sea."]}',
        '{"text": ["Pool.", "Sea."], "n": [1, 2]}',
        '{"a": {"text": "Pool."}, "b": {"text": "Sea."}}',
        '{"text": "Pool.", "replies": [{"text": "No."}]}\n{"text": "Sea."}',
    ],
)
def test_records_inside_an_object(texts, content):
    assert texts("a.json", content) == ["Pool.", "Sea."]


def test_an_object_is_one_record_or_names_its_lists(texts, refusal):
    assert texts("a.json", '{\n"text": "Pool.",\n"replies": [{"text": "No."}]\n}') == ["Pool."]
    assert "'train', 'test'" in refusal("a.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}')


def test_one_path_and_one_column_need_no_list():
    Path("x.csv").write_text("id,body\n1,Pool.\n")
    for path in ("x.csv", Path("x.csv")):
        assert [document.text for document in read_documents(path, text_columns="body")] == ["Pool."]


def test_an_error_names_the_parameter_of_its_own_function():
    frame = pd.DataFrame({"a": [1], "b": [2]})
    with pytest.raises(StructurerError, match="with `text`"):
        list(as_documents(frame, print))
    with pytest.raises(StructurerError, match="with `text_columns`"):
        list(documents_from_rows(frame))
