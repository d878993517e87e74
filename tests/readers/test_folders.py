from pathlib import Path

import docx
import pypdf
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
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
        ("<title>T</title><article><section>Pool</section><section>Dogs</section></article>", "Pool Dogs"),
        (
            "<p>Accom<wbr>mo&shy;dation, 1<sup>st</sup> street<sup>2</sup>, 9 m<sup>2</sup>",
            "Accommodation, 1st street 2, 9 m²",
        ),
        ("<header>Site</header><nav>Spa</nav><main>Room<nav>Next</nav></main><aside>Ads</aside>", "Room"),
        ("<nav>Spa</nav><article>Room<footer>By Ann</footer></article><footer>Cookies</footer>", "Room By Ann"),
        ("<ruby>湯<rp>(</rp><rt>ゆ</rt><rp>)</rp></ruby>です", "湯です"),
        ("", ""),
    ],
    ids=range(11),
)
def test_visible_text_of_html(texts, markup, words):
    [text] = texts("a.html", markup)
    assert text.split() == words.split()


@pytest.mark.skipif(etree.LIBXML_VERSION < (2, 13), reason="older parsers read any depth")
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


def test_word_styles_become_blocks(read):
    document = docx.Document()
    document.styles.add_style("Mine", 1).base_style = document.styles["Heading 2"]
    document.add_heading("Rooms", 1)
    document.add_paragraph("Suites", "Mine")
    document.add_paragraph("A safe", "List Bullet")
    paragraph = document.add_paragraph()
    paragraph.add_run("Price:").bold = True
    paragraph.add_run(" low")
    document.save("a.docx")
    [found] = read("a.docx")
    blocks = [(found.text[start:end], kind, level) for start, end, kind, level in found.blocks]
    assert [block for block in blocks if block[0] == "Price:" or block[1] != "bold"] == [
        ("Rooms", "heading", 1),
        ("Suites", "heading", 2),
        ("A safe", "item", 1),
        ("Price: low", "paragraph", 0),
        ("Price:", "bold", 0),
    ]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<w:r><w:t>Quiet.</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>Hint</w:t></w:r>", "Quiet."),
        ('<w:r><w:rPr><w:vanish w:val="0"/></w:rPr><w:t>Shown</w:t></w:r>', "Shown"),
        ("<m:oMath><m:r><m:t>x=2</m:t></m:r></m:oMath>", "x=2"),
        (
            "<w:r><w:ruby><w:rt><w:r><w:t>ゆ</w:t></w:r></w:rt><w:rubyBase><w:r><w:t>湯</w:t></w:r></w:rubyBase></w:ruby></w:r>",
            "湯",
        ),
    ],
    ids=range(4),
)
def test_what_word_shows(texts, content, text):
    document = docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'm')}>{content}</w:p>"))
    document.save("a.docx")
    assert texts("a.docx") == [text]


def test_files_embedded_in_word(texts, refusal):
    def save(content_type, content):
        document = docx.Document()
        part = Part(PackURI("/word/inner.bin"), content_type, content, document.part.package)
        id_ = document.part.relate_to(part, RELATIONSHIP_TYPE.A_F_CHUNK)
        document.element.body.insert(0, parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{id_}"/>'))
        document.save("a.docx")

    save("text/html", b"<p>A <b>sauna</b>.")
    assert texts("a.docx") == ["A sauna."]
    save(
        "message/rfc822",
        b"Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n<p>Caf=C3=A9",
    )
    assert texts("a.docx") == ["Café"]
    save("application/rtf", b"{\\rtf1 Lost}")
    assert "save it again" in refusal("a.docx")


def write_pdf(name, *pages):
    writer = pypdf.PdfWriter()
    font = DictionaryObject({NameObject("/Subtype"): NameObject("/Type1")})
    for lines in pages:
        page = writer.add_blank_page(400, 400)
        page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
        content = StreamObject()
        content.set_data(
            "".join(f"BT /F 12 Tf 9 {380 - 20 * n} Td ({line}) Tj ET " for n, line in enumerate(lines)).encode()
        )
        page.replace_contents(content)
    writer.write(name)


def test_pdf_and_scans(texts, notes):
    Path("in").mkdir()
    write_pdf("in/scan1.pdf", [])
    write_pdf("in/scan2.pdf", [])
    write_pdf("in/text.pdf", ["Sea view"])
    assert texts("in") == ["", "", "Sea view"]
    assert notes == ["in/scan1.pdf, in/scan2.pdf: has no text. A scan needs OCR first."]


def test_pdf_sentences_run_on_across_lines_and_pages(texts):
    write_pdf(
        "a.pdf",
        ["The Inn", "A well-kept, well-", "kept Anglo-", "Saxon res-", "taurant with a roof", "Page 7 of 9"],
        ["The Inn", "garden.", "Price: 90", "Page 8 of 9"],
        ["The Inn", "Suites.", "Price: 140", "Page 9 of 9"],
    )
    [text] = texts("a.pdf")
    assert " ".join(text.split()) == (
        "The Inn A well-kept, well-kept Anglo-Saxon restaurant with a roof garden. Price: 90 Suites. Price: 140"
    )


def test_one_message_names_every_unreadable_file(texts, refusal, notes, run):
    write("in/a.txt", "in/b.pdf", "in/c.docx", "in/d.txt")
    message = run("build", "in", "--out", "out", check=False).stderr
    assert all(part in message for part in ("b.pdf", "c.docx", "--skip-unreadable"))
    assert texts("in", skip_unreadable=True) == ["in/a.txt", "in/d.txt"]
    assert all(part in notes[0] for part in ("b.pdf", "c.docx"))


def test_markdown_front_matter(read, texts):
    content = "---\r\ntitle: Inn\r\nlang: no\r\ntags: [a, b]\r\n---\r\n# Rooms\r\nSee [the map](map.png)."
    [document] = read("a.md", content)
    assert (document.text, document.columns) == (
        "Rooms\n\nSee the map.",
        {"title": "Inn", "lang": "no", "tags": ["a", "b"]},
    )
    assert texts("a.md", markup="none") == [content]
    assert read("a.md", content.replace("\n", "")) == [document]
    assert texts("b.md", "---\nA line between rules\n\n---\nEnd") == ["A line between rules\n\nEnd"]


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
def test_damaged_file(refusal, name):
    assert refusal(name, "not what it says").startswith(f"{name}: cannot be read as")
