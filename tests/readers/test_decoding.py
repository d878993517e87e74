import gzip
import zipfile

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from structurer.readers import decoding, records, source


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Café", "où", "Dès 490 €.", "Cœur de l’île, à côté.", "30°C"])
def test_short_french_files(texts, text, encoding):
    assert texts("a.txt", text.encode(encoding)) == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("before", [decoding.BLOCK_BYTES - 1, 1_000_000])
def test_first_accent_comes_late(texts, notes, encoding, before):
    text = "a" * before + "été chaud"
    assert texts("a.txt", text.encode(encoding)) == [text]
    assert len(notes) == (encoding == "cp1252")


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
@example('<meta charset="windows-1252">\0€')
def test_valid_utf8_is_kept_exactly(texts, text):
    assert texts("a.txt", text) == [text]


def test_encoding_option(texts, refusal):
    assert texts("a.txt", "Привет".encode("cp1251"), encoding="cp1251") == ["Привет"]
    assert texts("a.txt", "\ufeffété", encoding="utf-8") == ["été"]
    assert "Unknown encoding 'base64'" in refusal("a.txt", encoding="base64")
    assert "a.txt, line 3: byte 0xE9" in refusal("a.txt", b"a\nb\n\xe9t\xe9", encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Тихий номер рядом с метро. Завтрак включён.", "cp1251"),
        ("Hôtel près de la gare, à côté du musée. Très calme l'été.", "cp850"),
        ("Hôtel près de la gare, à côté du musée. Très calme l'été.", "mac-roman"),
        ("Pokój był czysty, a śniadanie świeże. Łóżko wygodne.", "cp1250"),
        ("駅の近くの静かなホテルです。朝食もあります。", "cp932"),
    ],
)
def test_other_code_pages_are_not_guessed(texts, refusal, text, encoding):
    assert "`encoding`" in refusal("a.txt", text.encode(encoding))
    assert texts("a.txt", encoding=encoding) == [text]


def test_declared_charset_is_obeyed(texts):
    assert texts("a.html", '<meta charset="iso-8859-7"><p>Θέα</p>'.encode("iso-8859-7")) == ["Θέα"]


def test_unmarked_utf16_is_not_misread(refusal):
    assert "`encoding` to utf-16-le" in refusal("a.txt", "Sea view".encode("utf-16-le"))


def test_crlf_across_two_blocks_is_one_line_end(refusal):
    first = '"' + "a" * (decoding.BLOCK_BYTES - 3) + '"\r\n'
    assert "a.jsonl, line 2:" in refusal("a.jsonl", first + "oops")


def test_gzip(texts, refusal):
    packed = gzip.compress(b"id,text\n1,Pool\n")
    assert texts("a.csv.gz", packed) == ["Pool"]
    assert "a.csv.gz: cannot be read as gzip" in refusal("a.csv.gz", packed[:-5])


def test_ten_megabyte_document(texts):
    text = "a" * 10_000_000
    assert texts("a.csv.gz", gzip.compress(f"text\n{text}\n".encode())) == [text]


def test_bombs_are_refused(refusal, monkeypatch):
    monkeypatch.setattr(source, "HARMLESS_BYTES", 1_000_000)
    blank = b"\n" * 5_000_000
    assert "decompression bomb" in refusal("a.jsonl.gz", gzip.compress(blank))
    for name in ("a.xlsx", "a.docx"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("part.xml", blank)
        assert "decompression bomb" in refusal(name)


def test_long_lines_and_texts_are_refused(refusal, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_RECORD_CHARACTERS", 1_000)
    monkeypatch.setattr(records, "MAX_TEXT_CHARACTERS", 5)
    assert "line 2: the line is over the limit of 1,000" in refusal("a.jsonl", '"a"\n' + "b" * 200_000)
    assert "line 2: the text is over the limit of 5" in refusal("a.jsonl", '"a"\n"abcdef"')
