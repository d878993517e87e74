import csv
import io
import json
import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from lxml import etree

import structurer
from structurer import Document, StructurerError
from structurer.corpus.chunk_table import Chunk, TaggedDocument
from structurer.corpus.rows import wide_rows
from structurer.corpus.xml import XmlWriter, schema_lines

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
PIECES = ["The pool. ", "From 490 €! ", "\r\n", "\r", "\n\n", "- ", "<s>", "]]>", "&amp;", '"', "\0", "\f", "\ufffe"]
PIECES += ["\ud83d", "\x85", "\u2028", "e\u0301", "泳池。", "😀", " ", "\t", "=1+1"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=12).map("".join)
names = st.sampled_from(["id", "xmlns", "xml:lang", "a b", "a_b", "1", "", "text", "é"]) | st.text(max_size=4)
rows = st.lists(st.tuples(texts, st.dictionaries(names, texts, max_size=3)), min_size=1, max_size=8)


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@settings(max_examples=30)
@given(rows, st.booleans())
@example([("word " * 900 + "\r", {}), ("", {"a\0": "x", "\ud800": "y"})], False)
@pytest.mark.slow
def test_the_xml_is_valid_and_each_doc_is_its_text(built, exported, tmp_path_factory, rows, repeat_tags):
    documents = [Document(f'<"{number}&', *row) for number, row in enumerate(rows)]
    corpus = structurer.apply(built, documents, tmp_path_factory.mktemp("texts")).corpus
    root = etree.fromstring(exported(corpus, repeat_tags=repeat_tags))
    etree.XMLSchema(etree.fromstring(exported(corpus, "xsd"))).assertValid(root)
    for doc, document in zip(root, documents, strict=True):
        assert doc.xpath("string()") == NOT_XML.sub(" ", document.text)
        values = [document.columns.get(column, "") for column in corpus.store.columns]
        assert list(doc.attrib.values()) == [NOT_XML.sub(" ", v) for v in (document.id, *values) if v.strip()]
    assert [json.loads(line)["text"] for line in exported(corpus, "jsonl").splitlines()] == [row[0] for row in rows]


def test_the_schema_follows_edits_and_refuses_other_trees(folder, exported):
    before = etree.fromstring(exported(folder))
    structurer.split_tag(folder, "b")
    corpus = structurer.move_tags(folder, ["a"], "string")
    schema = etree.XMLSchema(etree.fromstring(exported(corpus, "xsd")))
    assert schema.validate(etree.fromstring(exported(corpus)))
    assert not schema.validate(before)


def test_neighbours_share_elements_unless_told(built, exported):
    shared, apart = (etree.fromstring(exported(built, repeat_tags=repeat)) for repeat in (False, True))
    assert apart.xpath("count(/corpus/doc/*)") == apart.xpath("count(//s)") == len(built.chunks)
    assert shared.xpath("count(//*[not(self::s or self::doc)][name() = name(following-sibling::*[1])])") == 0


def test_json_lines_read_back_with_no_true_fields(built, documents, tmp_path):
    structurer.export(built, tmp_path / "out.jsonl", "jsonl")
    again = list(structurer.read_documents([tmp_path / "out.jsonl"]))
    assert again == [Document(each.id, each.text, each.columns) for each in documents]


def test_wide_rows_hold_each_leafs_chunks(folder, exported):
    chunks, wide = table(exported(folder, "csv")), table(exported(folder, "csv", wide=True))
    assert list(wide[0]) == ["id", *"abcd", "season", "source"]
    assert len(wide) == 300
    for row in wide[:30]:
        for tag in "abcd":
            assert row[tag] == " ".join(c["text"] for c in chunks if (c["id"], c["tag"]) == (row["id"], tag))
    assert [json.loads(line) for line in exported(folder, "jsonl", wide=True).splitlines()] == wide


def test_wide_columns_never_collide(folder, exported):
    structurer.rename_tag(folder, "a", "id")
    structurer.rename_tag(folder, "b", "season")
    assert list(table(exported(folder, "csv", wide=True))[0]) == ["id", "id_2", "season", *"cd", "season_2", "source"]


def test_csv_keeps_formulas_as_text_and_empty_documents(built, exported, tmp_path):
    documents = [Document("=1", "@SUM(A1)", {"n": -3, "ok": True, "list": [1], "+x": "-y"}), Document("empty", "")]
    first, second = table(exported(structurer.apply(built, documents, tmp_path).corpus, "csv"))
    assert [first[key] for key in ("id", "text", "n", "ok", "list", "'+x")] == [
        "'=1",
        "'@SUM(A1)",
        "-3",
        "true",
        "[1]",
        "'-y",
    ]
    assert (second["id"], second["text"]) == ("empty", "")


@pytest.mark.parametrize(("format", "options"), [("pdf", {}), ("xml", {"wide": True}), ("csv", {"repeat_tags": True})])
def test_a_refused_export_leaves_the_file(built, tmp_path, format, options):
    (out := tmp_path / "out").write_text("mine")
    with pytest.raises(StructurerError, match="`format`"):
        structurer.export(built, out, format, **options)
    assert out.read_text() == "mine"


def test_the_command_takes_the_format_from_the_suffix(built, exported, tmp_path, run):
    run("export", built.folder.path, "--out", tmp_path / "out.csv", "--wide")
    assert (tmp_path / "out.csv").read_bytes() == exported(built, "csv", wide=True)


def test_the_library_takes_the_format_from_the_suffix(built, exported, tmp_path):
    structurer.export(built.folder.path, tmp_path / "out.CSV")
    assert (tmp_path / "out.CSV").read_bytes() == exported(built, "csv")
    with pytest.raises(StructurerError, match=r"not written as \.xlsx"):
        structurer.export(built, tmp_path / "out.xlsx")


def test_a_heading_is_marked_and_left_out_of_wide_cells(built):
    path = built.tree.paths[built.tree.leaves[0].id]
    chunks = [Chunk(0, 5, path, 1.0, 0.0, [1], is_heading=True), Chunk(6, 11, path, 1.0, 0.0, [1])]
    tagged = TaggedDocument(Document("a", "Pool: Warm."), chunks)
    root = etree.fromstring("".join(XmlWriter.of(built).corpus([tagged])))
    assert root.xpath("//s[@heading = 'true']/text()") == ["Pool:"]
    assert etree.XMLSchema(etree.fromstring("".join(schema_lines(built)).encode())).validate(root)
    assert list(wide_rows([tagged], [], built.tree))[1][:2] == ["a", "Warm."]


FORMS = [("xml", {}), ("xml", {"repeat_tags": True}), ("csv", {}), ("csv", {"wide": True}), ("jsonl", {"wide": True})]


@pytest.mark.parametrize(("format", "options"), FORMS)
def test_pages_leave_no_mark(built, exported, monkeypatch, format, options):
    whole = exported(built, format, **options)
    monkeypatch.setattr("structurer.api.export._PAGE_CHARACTERS", len(built) * 100)
    assert exported(built, format, **options) == whole


@pytest.mark.slow
def test_workers_export_the_snapshot_whatever_has_become_of_the_folder(folder, exported, monkeypatch):
    corpus = structurer.open_corpus(folder)
    whole = exported(corpus)
    monkeypatch.setattr("structurer.api.export._PAGE_CHARACTERS", 2000)
    structurer.rename_tag(folder, "a", "renamed")
    assert exported(corpus) == whole
    structurer.remove(folder, corpus.store.ids(np.arange(3)))
    assert exported(corpus) == whole
