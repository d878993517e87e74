from pathlib import Path

import docx
import pypdf
import pytest
from docx.oxml import OxmlElement
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from structurer.readers.inputs import read_documents


def write(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def test_walk(read, notes):
    write("in/b.txt", "in/b.md", "in/a/z.TXT", "in/c.d.txt", "in/photo.png")
    write("in/.hidden.txt", "in/.git/x.txt", "in/~$b.docx", "in/out/structurer.json", "in/out/tags.txt")
    Path("in/a/loop").symlink_to("..")
    assert [(document.id, document.text) for document in read("in")] == [
        ("a/z", "in/a/z.TXT"),
        ("b.md", "in/b.md"),
        ("b.txt", "in/b.txt"),
        ("c.d", "in/c.d.txt"),
    ]
    [note] = notes
    assert "skipped 'photo.png'." in note


def test_ids_stay_unique_and_on_one_line():
    write("x/a.txt", "y/a.txt", "y/b\nc.txt")
    assert [document.id for document in read_documents(["x", "y"])] == ["a", "a_2", "b c"]


def test_folders_without_texts(refusal):
    write("tables/a.csv", "corpus/structurer.json")
    assert "no file to read among 'a.csv'" in refusal("tables")
    assert "a corpus folder" in refusal("corpus")


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("<title>T</title><style>p{}</style><p>H&ocirc;<b>tel</b></p><script>x</script><p>Mer", "Hôtel Mer"),
        ('<p hidden>x</p>Sea<!-- x --> <i style="display: none">x</i>view', "Sea view"),
        ('<?xml version="1.0" encoding="latin-1"?><html><body>Été</body></html><p>Fin', "Été Fin"),
        ("<table><tr><td>Sea</td><td>view</td></tr></table>", "Sea view"),
        ("<div>" * 300 + "Deep", "Deep"),
        ("", ""),
    ],
    ids=range(6),
)
def test_visible_text_of_html(texts, markup, words):
    [text] = texts("a.html", markup)
    assert text.split() == words.split()


def test_html_that_the_parser_gives_up_on(refusal):
    assert "the HTML breaks off" in refusal("a.html", "<div>" * 3000 + "Lost")


def test_word_tables_and_tracked_insertions(texts):
    document = docx.Document()
    paragraph = document.add_paragraph("Sea")
    insertion = OxmlElement("w:ins")
    insertion.append(paragraph.add_run(" view").element)
    paragraph._p.append(insertion)
    document.add_table(1, 1).cell(0, 0).text = "Pool"
    document.add_paragraph("Tennis")
    document.save("a.docx")
    assert texts("a.docx") == ["Sea view\n\nPool\n\nTennis"]


def test_pdf_and_scans(texts, notes):
    Path("in").mkdir()
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(200, 200)
    writer.write("in/scan1.pdf")
    writer.write("in/scan2.pdf")
    font = DictionaryObject({NameObject("/Subtype"): NameObject("/Type1")})
    page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
    content = StreamObject()
    content.set_data(b"BT /F 12 Tf (Sea view) Tj ET")
    page.replace_contents(content)
    writer.write("in/text.pdf")
    assert texts("in") == ["", "", "Sea view"]
    assert notes == ["in/scan1.pdf, in/scan2.pdf: has no text. A scan needs OCR first."]


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
def test_damaged_file(refusal, name):
    assert refusal(name, "not what it says").startswith(f"{name}: cannot be read as")
