"""XML that goes in, and comes out as our XML and as itself."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import structurer
from structurer import StructurerError, read_documents

TEI = """<?xml version="1.0" encoding="iso-8859-1"?>
<?xml-model href="tei.rng"?><!DOCTYPE TEI [<!ENTITY inn "Auberge">]>
<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><title>Guide d'été</title></teiHeader>
<text>{}</text></TEI><!-- end -->"""
OURS = "//*[local-name() = 'seg'][@resp = '#structurer']"

words = st.sampled_from(
    ["The pool is warm. ", "From 490 euros! ", "near the &inn; ", "\n  ", "a &amp; b", "Tennis.", ""]
)
leaves = words | st.sampled_from(['<pb n="1"/>', "<!-- c -->", "<?pi x?>", "<hi></hi>", "<![CDATA[1 < 2]]>", "<p/>"])
names = st.sampled_from(["p", "name", "hi", "s", "seg", "head", "item", "note"])
contents = st.recursive(
    leaves,
    lambda inner: st.builds(
        lambda name, parts: f"<{name}>{''.join(parts)}</{name}>", names, st.lists(inner, max_size=4)
    ),
    max_leaves=12,
)
records = st.lists(st.lists(contents, max_size=4).map("".join), min_size=1, max_size=6)


def canonical(path):
    tree = etree.parse(path)
    for element in tree.xpath(OURS):
        element.tag = "ours"
    etree.strip_tags(tree, "ours")
    return etree.tostring(tree, method="c14n")


def characters(root, describe):
    """Each visible character, with a description of the elements around it."""
    for text in root.xpath(".//text()"):
        parent = text.getparent().getparent() if text.is_tail else text.getparent()
        around = describe([parent, *parent.iterancestors()])
        yield from ((character, around) for character in text if not character.isspace())


def numbered(around):
    return [element.get("k") for element in around if element.get("k")]


def our_types(around):
    return [element.get("type") for element in around if element.get("resp")]


def write_tei(path, *records):
    divisions = "\n".join(f'<div xml:id="d{number}">{record}</div>' for number, record in enumerate(records))
    path.write_bytes(TEI.format(divisions).encode("latin-1"))
    return path


@settings(max_examples=40)
@given(records)
@pytest.mark.slow
def test_any_mixed_content(built, exported, tmp_path_factory, records):
    folder, count = tmp_path_factory.mktemp("xml"), iter(range(10_000))
    records = [
        re.sub(r"<(name|hi|s|seg|note|pb)\b", lambda tag: f'{tag[0]} k="{next(count)}"', each) for each in records
    ]
    source = write_tei(folder / "a.xml", *records)
    corpus = structurer.apply(built, read_documents(source, record="div"), folder / "corpus").corpus
    structurer.export(corpus, folder / "out", "source")
    assert canonical(folder / "out/a.xml") == canonical(source)

    ours = etree.fromstring(exported(corpus))
    etree.XMLSchema(etree.fromstring(exported(corpus, "xsd"))).assertValid(ours)
    divisions = etree.parse(folder / "out/a.xml").iterfind(".//{*}div")
    for (document, chunks), doc, division in zip(corpus.tagged(), ours, divisions, strict=True):
        assert doc.xpath("string()") == document.text
        assert len(doc.xpath(".//s")) == len(chunks)
        assert list(characters(doc, numbered)) == list(characters(division, numbered))
        if chunks:  # Each element stands once, and in the same others, even if it is empty.
            firsts = doc.xpath(".//*[@k][not(@part = 'M' or @part = 'F')]")
            chains = [
                [numbered([e, *e.iterancestors()]) for e in found] for found in (firsts, division.xpath(".//*[@k]"))
            ]
            assert chains[0] == chains[1]
        tags = [
            (c, [chunk.path[-1]]) for chunk in chunks for c in "".join(document.text[chunk.start : chunk.end].split())
        ]
        assert list(characters(division, our_types)) == tags


def test_divided_elements_and_names_that_are_ours(folder, tmp_path, exported):
    source = write_tei(
        tmp_path / "a.xml", '<p><q xml:id="q">One is <a>here</a>. Two is here. <s>Three</s></q> too.</p>'
    )
    corpus = structurer.apply(folder, read_documents(source, record="div"), tmp_path / "new").corpus
    root = etree.fromstring(exported(corpus))
    assert root.xpath("//s/q[@id = 'q']/@part") == ["I", "M", "F"]
    assert root.xpath("//source-a/text() | //source-s/text()") == ["here", "Three"]


def test_removed_records_are_gone_and_the_rest_of_the_file_stays(folder, tmp_path):
    source = write_tei(tmp_path / "a.xml", '<p n="Zanzibar">Quokka farm.</p>', "<p>The pool.</p>")
    structurer.add(folder, read_documents(source, record="div"))
    structurer.remove(folder, ["d0"])
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).lower()
    assert b"quokka" not in stored
    assert b"zanzibar" not in stored
    structurer.export(folder, tmp_path / "out", "source")
    assert etree.parse(tmp_path / "out/a.xml").xpath("normalize-space()") == "Guide d'été The pool."
    structurer.remove(folder, ["d1"])
    assert not any(b"teiHeader" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    with pytest.raises(StructurerError, match="needs XML input"):
        structurer.export(folder, tmp_path / "out", "source")


def test_an_export_replaces_no_original_and_can_be_read_again(built, tmp_path):
    source = write_tei(tmp_path / "a.xml", "<p>The pool is warm. From 490 euros.</p>")
    first = structurer.apply(built, read_documents(source, record="div"), tmp_path / "first").corpus
    with pytest.raises(StructurerError, match="not an earlier export"):
        structurer.export(first, tmp_path, "source")
    structurer.export(first, tmp_path / "out", "source")
    written = (tmp_path / "out/a.xml").read_text("utf-8")
    assert written.count("xmlns") == 1
    second = structurer.apply(built, read_documents(tmp_path / "out", record="div"), tmp_path / "second").corpus
    structurer.export(second, tmp_path / "out", "source")
    assert (tmp_path / "out/a.xml").read_text("utf-8") == written


def test_files_of_one_name_and_texts_that_cannot_be_tagged(built, tmp_path, notes):
    paths = [tmp_path / name / "a.xml" for name in "xy"]
    for path in paths:
        path.parent.mkdir()
        path.write_text(f'<r xmlns:n="urn:n"><n:d t="Sea.">Pool {path.parent.name}.<n:x>Unread</n:x></n:d></r>')
    documents = read_documents(paths, record="//n:d", text_columns=["@t", "text()"])
    structurer.export(
        structurer.apply(built, documents, tmp_path / "c").corpus, tmp_path / "out", "source", reporter=notes
    )
    for path, name in zip(paths, ["a.xml", "a_2.xml"], strict=True):
        assert canonical(tmp_path / "out" / name) == canonical(path)
        assert etree.parse(tmp_path / "out" / name).xpath(f"{OURS}/text()") == [f"Pool {path.parent.name}."]
    assert "In 2 record(s)" in notes.text


@pytest.mark.slow
def test_old_bailey_goes_in_and_comes_back(corpora, tmp_path, run):
    run("build", corpora / "old_bailey", "--record", "//div1[@type='trialAccount']", "--out", tmp_path / "trials")
    run("export", tmp_path / "trials", "--format", "source", "--out", tmp_path / "out")
    assert len(structurer.open_corpus(tmp_path / "trials")) == 163
    sources = sorted(Path(corpora, "old_bailey").iterdir())
    assert [canonical(tmp_path / "out" / path.name) for path in sources] == [canonical(path) for path in sources]
    untagged = "//div1[@type='trialAccount']//text()[normalize-space()][not(ancestor::seg)]"
    assert not any(etree.parse(tmp_path / "out" / path.name).xpath(untagged) for path in sources)
