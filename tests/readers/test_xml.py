import gzip
from pathlib import Path

import pytest

from structurer import StructurerError
from structurer.readers import xml_records
from structurer.readers.xml_paths import record_test, stays_in_record
from structurer.text.document import Inline, Span

TEI = """<TEI xmlns="http://www.tei-c.org/ns/1.0" xmlns:x="urn:x">
<teiHeader><title>Letters</title></teiHeader>
<text><body n="1850">
  <div type="preface"><p>By the editor.</p></div>
  <div type="letter" xml:id="a" x:by="Ann">
    <head>To <persName>Bo</persName></head>
    <p>It <choice><sic>ranes</sic><corr>rains</corr></choice> <del>much </del>in
       <placeName key="r">Rome</placeName> to<lb break="no"/>
       day.</p>
    <list><item>Ink</item><item>Wax</item></list>
  </div>
  <div type="letter" xml:id="b" x:by="Bo"><p>Thanks.</p></div>
</body></text></TEI>"""
JOBS = """<jobs>
<job lang="en"><id>7</id><title>Cook</title><body>Make soup.\nWash up.</body></job>
<job lang="fr"><id>8</id><title>Guide</title><body>Show the town.</body></job>
</jobs>"""
LETTERS = "//div[@type='letter']"


def test_tei_as_a_reader_sees_it(read):
    first, second = read("a.xml", TEI, record=LETTERS)
    assert first.text == "To Bo\n\nIt rains in Rome today.\n\nInk\nWax"
    assert [block.kind for block in first.blocks] == ["heading", "paragraph", "item", "item"]
    assert Inline(19, 23, "placeName", {"key": "r"}) in first.inlines
    assert (first.id, first.columns, second.text) == ("a", {"type": "letter", "by": "Ann"}, "Thanks.")


@pytest.mark.parametrize(
    "record",
    [
        LETTERS,
        "div[@type='letter']",
        "/TEI/text//div[@xml:id and @type != 'preface']",
        "TEI/text/body/div[position() > 1]",
        "//tei:div[@x:by]",
        "//*[p and (@xml:id = 'a' or count(*) div 1 = 1 * 1)][preceding-sibling::div]",
    ],
)
def test_ways_to_name_the_same_records(read, record):
    assert [document.id for document in read("a.xml", TEI, record=record)] == ["a", "b"]


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("../@n", ["1850", "1850"]),
        ("/TEI/teiHeader/title", ["Letters", "Letters"]),
        ("following-sibling::div/p", ["Thanks.", ""]),
        (".//item", ["Ink; Wax", ""]),
        ("count(.//item)", ["2", "0"]),
        ("concat($file, '-', @x:by)", ["a-Ann", "a-Bo"]),
    ],
)
def test_columns(read, path, values):
    assert [document.columns["c"] for document in read("a.xml", TEI, record=LETTERS, columns={"c": path})] == values


def test_records_like_rows(read, notes):
    assert [(document.id, document.text) for document in read("a.xml", JOBS)] == [
        ("7", "Cook\n\nMake soup.\nWash up."),
        ("8", "Guide\n\nShow the town."),
    ]
    assert "each of the 2 //job" in notes[0]
    assert read("a.xml", text_columns="body")[0].columns == {"lang": "en", "title": "Cook"}
    joined = read("a.xml", text_columns=["title", "body"], id_column="@lang")[1]
    assert (joined.id, joined.true_fields) == ("fr", (Span(0, 5, "title"), Span(6, 20, "body")))


def test_escaped_html(texts):
    feed = "<rss><item><title>A</title><description><![CDATA[<p>B</p><p>C &amp; D</p>]]></description></item></rss>"
    assert texts("a.xml", feed, record="item") == ["A\n\nB\n\nC & D"]
    assert texts("a.xml", record="item", text_columns="description") == ["B\n\nC & D"]
    assert texts("b.xml", '<r><row Body="&lt;p>B&lt;/p>"/></r>', record="row", text_columns="@Body") == ["B"]


def test_candidates_are_listed_with_their_counts(refusal):
    lines = [line.split() for line in refusal("a.xml", TEI).splitlines()]
    assert ["3", "//div"] in lines
    assert ["2", LETTERS] in lines
    assert LETTERS in refusal("a.xml", record="//letter")


def test_a_folder_of_files_that_are_documents(read):
    Path("in/sub").mkdir(parents=True)
    Path("in/README.md").write_text("About")
    Path("in/a.xml").write_text("<TEI><teiHeader>H</teiHeader><text><p>A</p><p>B</p></text></TEI>")
    Path("in/sub/b.xml.gz").write_bytes(gzip.compress(b"<TEI><text><p>C</p></text></TEI>"))
    assert [(document.id, document.text) for document in read("in")] == [("a", "A\n\nB"), ("sub/b", "C")]


@pytest.mark.parametrize("record", ["//d", "//d[true()]"])
def test_a_record_inside_another_is_part_of_it(texts, notes, record):
    assert texts("a.xml", "<r><d>A <d>B</d></d><d>C</d></r>", record=record) == ["A B", "C"]
    assert "1 record(s) stand inside others" in notes[0]


@pytest.mark.parametrize("encoding", ["iso-8859-1", "windows-1252", "utf-16"])
def test_declared_encodings_and_internal_entities(texts, encoding):
    content = (
        f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE r SYSTEM "r.dtd" [<!ENTITY h "Hôtel">]><r>&h; été</r>'
    )
    assert texts("a.xml", content.encode(encoding)) == ["Hôtel été"]


@pytest.mark.parametrize(
    "doctype",
    ['[<!ENTITY e SYSTEM "{}/secret.txt">]', 'SYSTEM "{}/r.dtd"', '[<!ENTITY % p SYSTEM "{}/r.dtd"> %p;]'],
)
def test_nothing_outside_the_file_is_read(refusal, tmp_path, doctype):
    Path("secret.txt").write_text("Private")
    Path("r.dtd").write_text('<!ENTITY e "Private">')
    assert "Nothing outside the file is read" in refusal("a.xml", f"<!DOCTYPE r {doctype.format(tmp_path)}><r>&e;</r>")


def test_standard_entities_stand_in_for_the_dtd(texts):
    content = '<!DOCTYPE r SYSTEM "r.dtd"><r><a xml:id="1">Caf&eacute;</a> <a xml:id="1">&lt;3</a>!</r>'
    assert texts("a.xml", content, record="/r") == ["Café <3!"]


def test_xinclude_is_not_followed(texts):
    Path("secret.txt").write_text("Private")
    assert texts(
        "a.xml", '<r xmlns:i="http://www.w3.org/2001/XInclude">A<i:include href="secret.txt" parse="text"/></r>'
    ) == ["A"]


def test_entities_that_multiply_are_refused(refusal):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    assert "cannot be read as XML" in refusal("a.xml", f'<!DOCTYPE r [<!ENTITY e0 "word">{entities}]><r>&e9;</r>')


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("<r>\n<a>R&D</a></r>", {}, "a.xml, line 2: cannot be read as XML"),
        ("", {}, "a.xml: cannot be read as XML"),
        (b"<r>\xe9t\xe9</r>", {}, "`encoding`"),
        (JOBS, {"record": "//job["}, "not a valid XPath"),
        (JOBS, {"record": "//job/@lang"}, "must select elements"),
        (JOBS, {"text_columns": "bdy"}, "'bdy' selects nothing in any record. The first record has '@lang', 'id'"),
        (JOBS, {"id_column": "lang"}, "line 2: an id needs one value"),
        (JOBS.replace("8", "7"), {}, "line 4: the id '7' is already used by a.xml, line 2"),
    ],
    ids=range(8),
)
def test_refusals(refusal, content, options, message):
    assert message in refusal("a.xml", content, **options)


def test_xml_options_on_other_input(refusal):
    assert "XML only" in refusal("a.csv", "text\nPool\n", record="//a")


def test_records_are_let_go_as_they_are_read(read, monkeypatch):
    held = []
    kept = xml_records._kept
    monkeypatch.setattr(
        xml_records, "_kept", lambda record, slots: held.append(len(record.getparent())) or kept(record, slots)
    )
    assert len(read("a.xml", "<r>" + f"<d>{'word ' * 400}</d>" * 1000 + "</r>", record="//d")) == 1000
    assert max(held) < 100


def test_only_paths_that_need_no_tree_are_streamed():
    assert record_test("//a/b[@c='1' or @d]//e")
    assert not any(map(record_test, ["//a[1]", "//a[b]", "//a | //b", "(//a)[2]"]))
    assert all(map(stays_in_record, [".//p", "a/b[@c = '/..']", "ancestor::div/@n"]))
    assert not any(map(stays_in_record, ["//title", "../head", "concat(a, /b)", "preceding::pb[1]/@n"]))


def test_a_dump_with_its_texts_in_attributes_is_told_which_to_choose(read):
    dump = "<posts>" + '<row Title="Why?" Body="It fails when I run it twice."/>' * 3 + "</posts>"
    with pytest.raises(StructurerError, match="such as '@Body'"):
        read("a.xml", dump)
    assert read("a.xml", dump, text_columns=["@Body"])[0].text == "It fails when I run it twice."
