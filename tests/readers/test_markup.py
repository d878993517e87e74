import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import structurer
from structurer.readers import markup
from structurer.readers.inputs import documents_from_rows, read_documents
from structurer.readers.markup import read_html, read_markdown
from structurer.text.document import Span


def blocks(passage):
    return [(passage.text[start:end], kind, level) for start, end, kind, level in passage.blocks]


def seen(rows, **options):
    return [document.text for document in documents_from_rows(rows, **options)]


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_html, "<h2>Rooms</h2><p><b>Size:</b> big<ul><li>Bed<ul><li>soft</ul><li><p>TV</ul><pre>a\n  b</pre>"),
        (read_markdown, "## Rooms\n**Size:** big\n\n1. Bed\n   - soft\n2. TV\n\n<!-- hint -->\n```sh\na\n  b\n```"),
    ],
)
def test_both_markups_give_the_same_blocks(read, text):
    passage, _ = read(text)
    assert passage.text == "Rooms\n\nSize: big\n\nBed\nsoft\nTV\n\na\n  b"
    assert blocks(passage) == [
        ("Rooms", "heading", 2),
        ("Size: big", "paragraph", 0),
        ("Size:", "bold", 0),
        ("Bed", "item", 1),
        ("soft", "item", 2),
        ("TV", "item", 1),
        ("a\n  b", "code", 0),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Under <5 mg and >10 mg (p<0.05).",
        "Write to <EMAIL> or <ann@example.org> at <TIME>.",
        "R&D, B&B, ?a=1&copy=2",
        "If a<b and c>d, a List<String>.",
        "Use the <title> or <script> tag. <!-- Then stop.",
    ],
)
def test_what_only_looks_like_html_is_text(text):
    assert read_html(f" {text}\n")[0].text == f" {text}\n"
    assert read_html(f"<p>{text}</p><p>End")[0].text == f"{text}\n\nEnd"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("One.<br />Two.  Three.<BR><br/>Four.", "One.\nTwo.  Three.\n\nFour."),
        ("<p>Wrapped\n  source</p>", "Wrapped source"),
        ("<i>Typed</i>\nlines &amp; more", "Typed\nlines & more"),
        ('<a href="https://example.org/?a>b">Map</a><!-- <p>x</p> --><o:p></o:p>', "Map"),
        ("&lt;p&gt;R&amp;amp;D&lt;/p&gt;&lt;p&gt;End&lt;/p&gt;", "R&D\n\nEnd"),
        ("Type &lt;br&gt; here", "Type <br> here"),
        ('Cut <a href="x">short', "Cut short"),
        ("<table><tr><th>Beds<td>2<tr><th>Baths<td>1</table>", "Beds\t2\nBaths\t1"),
    ],
)
def test_html_as_seen(html, text):
    assert read_html(html)[0].text == text


def test_a_line_break_tag_is_only_a_line_break():
    assert read_html("One.<br />Two.")[0] == read_html("One.\nTwo.")[0]


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("2*3*4 m, x**2 + y**2 and (2*3)*4, *big*", "2*3*4 m, x**2 + y**2 and (2*3)*4, big"),
        ("3~~4~~5 ~~old~~", "3~~4~~5 old"),
        ("1986. A great year.", "1986. A great year."),
        ("1986. Built\n\n1987. **Sold**", "1986. Built\n1987. Sold"),
        ("1. Bed\n2. TV", "Bed\nTV"),
        ("这是*重点*内容", "这是重点内容"),
    ],
)
def test_markdown_loses_no_arithmetic_and_no_year(typed, text):
    assert read_markdown(typed)[0].text == text


def test_markdown_as_seen():
    text = "A [map](https://example.org/x) ![photo](p.png) of `a<b`,\n*big* 2 * 3 <EMAIL> p<0.05 snake_case_name"
    assert read_markdown(text)[0].text == "A map of a<b,\nbig 2 * 3 <EMAIL> p<0.05 snake_case_name"


SECTIONS = {
    read_html: [
        "<p>Café {}</p>",
        "<b>A &amp; B:</b> {}<br>",
        "<!-- w9 --><ul><li>{}<li>x</ul>",
        "{} <i hidden>w9</i> ",
    ],
    read_markdown: [
        "## Été {}\n\n",
        "- **{}** &amp;\n\n",
        "```\n{} <b>\n```\n\n",
        "<!-- w9 -->\n{} ![w9](u)\n\n",
        "é {} ",
    ],
}


@pytest.mark.parametrize("read", SECTIONS)
@given(data=st.data())
def test_true_fields_move_with_the_text_and_never_change_it(read, data):
    forms = data.draw(st.lists(st.sampled_from(SECTIONS[read]), min_size=1, max_size=6))
    text, fields = "", []
    for number, form in enumerate(forms):
        section = form.format(f"w{number}")
        fields.append(Span(len(text), len(text) + len(section.rstrip()), f"w{number}"))
        text += section
    passage, moved = read(text, fields)
    assert passage == read(text)[0]
    assert [field.label for field in moved] == [field.label for field in fields]
    assert all(label in passage.text[start:end] for start, end, label in moved)
    assert "".join("".join(passage.text[start:end] for start, end, _ in moved).split()) == "".join(passage.text.split())


PIECES = ["<p>", "</p>", "<b>", "</b>", "<li>", "<br>", "<!--", "-->", "<", "&", "&#0;", "<sup>", "2", "<pre>", "<h1>"]
PIECES += ["<script>", "\0", "\ud83d", "\r\n", "\n\n", "# ", "**", "```", "- ", "[a](", "|", "> ", "word ", "é", "\xa0"]


@pytest.mark.parametrize("read", [read_html, read_markdown])
@given(st.lists(st.sampled_from(PIECES), max_size=15).map("".join), st.integers(0, 40))
def test_any_text_gives_blocks_and_fields_that_lie_in_it(read, text, cut):
    cut = min(cut, len(text))
    passage, fields = read(text, [Span(0, cut, "a"), Span(cut, len(text), "b")])
    assert all(0 <= start <= end <= len(passage.text) for start, end, _ in fields)
    assert all(piece and piece == piece.strip() for piece, _, _ in blocks(passage))
    edges = [edge for block in passage.blocks if block.kind != "bold" for edge in block[:2]]
    assert edges == sorted(edges)


def test_a_column_is_judged_as_a_whole(notes):
    plain = ["Rated **** by 2*3 guests.", "# 1 in town\nReally."] * 20
    assert seen([*plain, "**Wow**, use <br> here"], note=notes.append) == [*plain, "**Wow**, use <br> here"]
    assert notes == []
    assert seen(["## Rooms\nBig.", "Plain.", "*Very* nice.", "Plain."], note=notes.append)[2] == "Very nice."
    assert "reading 'text' as Markdown" in notes[0]


def test_markup_that_starts_late(monkeypatch):
    monkeypatch.setattr(markup, "_WINDOW_DOCUMENTS", 100)
    assert seen(["Plain."] * 100 + ["A<br>B"] * 100 + ["<i>C</i>"])[100:] == ["A\nB"] * 100 + ["C"]
    assert seen(["Plain."] * 100 + ["**A**"])[-1] == "**A**"


def test_the_option_overrides():
    assert seen(["A<br>B"], markup="none") == ["A<br>B"]
    assert seen(["*A*"], markup="markdown") == ["A"]
    with pytest.raises(structurer.StructurerError, match="`markup` must be one of"):
        seen(["A"], markup="rst")


def test_joined_columns_each_have_their_own_markup():
    [document] = documents_from_rows(pd.DataFrame({"a": ["2*3*4"], "b": ["## Rooms\n*Big*"]}), text_columns=["a", "b"])
    assert document.text == "2*3*4 Rooms\n\nBig"
    assert document.true_fields == (Span(0, 5, "a"), Span(6, 16, "b"))
    assert blocks(document)[0] == ("Rooms", "heading", 2)


def test_text_files_are_judged_together():
    Path("a.txt").write_text("One.<br />Two.")
    Path("b.txt").write_text("Plain.\n")
    assert [document.text for document in read_documents(["a.txt", "b.txt"])] == ["One.\nTwo.", "Plain.\n"]


def test_an_export_is_not_read_as_markup_twice(texts):
    assert texts("a.jsonl", json.dumps({"text": "Type <br>", "spans": [], "labels": "induced"})) == ["Type <br>"]


@pytest.mark.parametrize(
    ("flags", "expected"), [([], "A quiet pool."), (["--markup", "none"], "A *quiet* <b>pool</b>.")]
)
def test_one_new_text_is_read_as_the_build_did(documents, run, flags, expected):
    Path("old.jsonl").write_text("".join(json.dumps(f"## Hotel\n{each.text}") + "\n" for each in documents[:100]))
    Path("new.jsonl").write_text(json.dumps("A *quiet* <b>pool</b>."))
    said = run("build", "old.jsonl", "--out", "corpus", "--tags", 3, "--rungs", 3, *flags).stderr
    assert ("as Markdown" in said) == (not flags)
    run("add", "corpus", "new.jsonl")
    assert list(structurer.open_corpus("corpus").tagged())[-1].document.text == expected
    assert structurer.Structurer.load("corpus").transform(["A *quiet* <b>pool</b>."])[0].document.text == expected


def test_real_corpora_are_recognised_or_left_as_typed(corpora):
    expected = {"bug_reports_mixed": "markdown", "clinical_visits_mixed": "html"}
    for name in ["airbnb_boston", "bug_reports", "jobs_wttj_fr", "pubmed_abstracts_raw", *expected]:
        documents = read_documents(corpora / f"{name}.jsonl.gz")
        with_blocks = sum(bool(document.blocks) for document in documents)
        assert (with_blocks > 0) == (name in expected)
        assert documents.markup == expected.get(name, "auto")
