"""The text of Word documents and PDFs."""

import email
import email.policy
import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import IO, Any

from structurer.readers.decoding import read_lines
from structurer.readers.markup import write_html
from structurer.readers.page import Page, Passage
from structurer.readers.source import Options, check_zip, failures_named
from structurer.text.document import BlockKind

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_PART_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# Word stores each text box and drawing twice, the second time as a fallback.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_PARAGRAPHS = "(.//w:p | .//w:altChunk)[not(ancestor::*[local-name() = 'Fallback'] or ancestor::w:del)]"
# Deletions and reading aids are no text. A text box's paragraphs come after the one that holds it.
_PASSED_OVER = {_FALLBACK, *(_W + name for name in ("pPr", "del", "moveFrom", "rt", "txbxContent"))}
_SIGNS = {_W + "tab": "\t", _W + "ptab": "\t", _W + "noBreakHyphen": "-"}
_HEADING_STYLE = re.compile(r"heading ([1-9])|title", re.IGNORECASE)
_DEEPEST_STYLE = 20

_MARGIN_LINES = 2
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BROKEN_WORD = re.compile(r"(?<![\w-])([^\W\d]++)([-\u2010\xad]) ?\n([^\W\d]++)")


def read_word(name: str, stream: IO[bytes], options: Options) -> Passage:
    page = Page()
    with failures_named(name, "a Word document", extra="docx"):
        _Word(name, stream, options).write(page)
    return page.passage()


class _Word:
    def __init__(self, name: str, stream: IO[bytes], options: Options) -> None:
        import docx

        check_zip(name, stream)
        self._name, self._options, self._document = name, options, docx.Document(stream)
        self._styles = {style.get(_W + "styleId"): style for style in self._document.styles.element.iter(_W + "style")}
        self._of_style = cache(self._style_setting)

    def write(self, page: Page) -> None:
        for element in self._document.element.body.xpath(_PARAGRAPHS):
            if element.tag == _W + "p":
                page.open_block(*self._kind(element))
                self._write_runs(page, element, _value(element, "pPr/pStyle"), bold=False)
            else:
                page.open_block(BlockKind.PARAGRAPH)
                self._write_embedded(page, self._document.part.related_parts[element.get(_PART_ID)])
            page.close_block()

    def _kind(self, paragraph: Any) -> tuple[BlockKind, int]:
        style = _value(paragraph, "pPr/pStyle")

        def setting(path: str) -> str:
            return _value(paragraph, path) or self._of_style(style, path) or ""

        if (outline := setting("pPr/outlineLvl")) in tuple("012345678"):
            return BlockKind.HEADING, min(int(outline) + 1, 6)
        if heading := _HEADING_STYLE.fullmatch(self._of_style(style, "name") or ""):
            return BlockKind.HEADING, min(int(heading[1] or 1), 6)
        if setting("pPr/numPr/numId") not in ("", "0"):
            depth = setting("pPr/numPr/ilvl")
            return BlockKind.ITEM, int(depth) + 1 if depth.isdigit() else 1
        return BlockKind.PARAGRAPH, 0

    def _write_runs(self, page: Page, parent: Any, paragraph_style: str | None, bold: bool) -> None:
        for element in parent:
            if element.tag in (_W + "t", _MATH_TEXT):
                text = (element.text or "").replace("\xad", "")
                is_raised = _value(parent, "rPr/vertAlign") == "superscript"
                page.write(page.raised(text) if is_raised else text, bold=bold, as_typed=True)
            elif element.tag in _SIGNS:
                page.write(_SIGNS[element.tag], bold=bold, as_typed=True)
            elif element.tag in (_W + "br", _W + "cr"):
                page.break_line()
            elif element.tag == _W + "r":
                if not self._is_on(element, paragraph_style, "rPr/vanish"):
                    self._write_runs(page, element, paragraph_style, self._is_on(element, paragraph_style, "rPr/b"))
            elif element.tag not in _PASSED_OVER:
                self._write_runs(page, element, paragraph_style, bold)

    def _write_embedded(self, page: Page, part: Any) -> None:
        """Programs that make documents often put in a whole other file, which Word shows in its place."""
        if "html" in part.content_type:
            write_html(page, "".join(read_lines(self._name, iter([part.blob]), self._options)))
        elif part.content_type == "text/plain":
            page.write("".join(read_lines(self._name, iter([part.blob]), self._options)), as_typed=True)
        elif part.content_type in ("message/rfc822", "multipart/related"):
            body: Any = email.message_from_bytes(part.blob, policy=email.policy.default).get_body(("html",))
            write_html(page, body.get_content())
        elif part.blob.startswith(b"PK"):
            _Word(self._name, io.BytesIO(part.blob), self._options).write(page)
        else:
            raise ValueError(f"it embeds a file of type {part.content_type}. Open it in Word, and save it again.")

    def _is_on(self, run: Any, paragraph_style: str | None, path: str) -> bool:
        run_style = _value(run, "rPr/rStyle")
        setting = _value(run, path) or self._of_style(run_style, path) or self._of_style(paragraph_style, path)
        return setting in ("1", "true", "on")

    def _style_setting(self, style_id: str | None, path: str) -> str | None:
        """From the style, or the nearest one that it is based on."""
        for _ in range(_DEEPEST_STYLE):
            if (style := self._styles.get(style_id)) is None:
                break
            if value := _value(style, path):
                return value
            style_id = _value(style, "basedOn")
        return None


def _value(element: Any, path: str) -> str | None:
    """A setting that is there with no value is on."""
    found = element.find(_W + path.replace("/", "/" + _W))
    return None if found is None else str(found.get(_W + "val", "1"))


def read_pdf(name: str, stream: IO[bytes], options: Options) -> Passage:
    with failures_named(name, "PDF", extra="pdf"):
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.ERROR)  # It warns of every flaw that it mends.
        pages = [page.extract_text().strip() for page in pypdf.PdfReader(stream).pages]
    if not all(pages):
        where = "some pages have" if any(pages) else "has"
        options.note(f"{name}: {where} no text. A scan needs OCR first.")
    text = "\n".join(_running_text([page.splitlines() for page in pages]))
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    return Passage(_rejoin_words(text).replace("\xad", ""))


def _running_text(pages: list[list[str]]) -> Iterator[str]:
    """The lines, less page numbers. A header or footer that recurs is kept once, where it breaks no sentence."""
    margins = [
        {at: _forms(line, number) for at, line in enumerate(lines) if min(at, len(lines) - 1 - at) < _MARGIN_LINES}
        for number, lines in enumerate(pages)
    ]
    uses = Counter(form for margin in margins for form in set().union(*margin.values()))
    least = max(2, sum(map(bool, pages)) // 2)  # Left and right pages may each have their own.
    recurring: dict[str, None] = {}
    body = []
    for lines, margin in zip(pages, margins, strict=True):
        for at, line in enumerate(lines):
            steps = [step for form in margin.get(at, ()) if uses[form] >= least for step in form[1:]]
            if not steps or len(lines) == 1:
                body.append(line)
            elif None in steps:
                recurring[line.strip()] = None
    yield from (line + "\n" for line in recurring if line)
    yield from body


def _forms(line: str, page_number: int) -> set[tuple[str, int | None]]:
    """The line as it is, and with each number in turn taken for the page's, with how far it is from that."""
    line = line.strip()
    numbers = re.finditer(r"(?<!\d)\d{1,5}(?!\d)", line)
    return {(line, None), *((line[: at.start()] + "\0" + line[at.end() :], int(at[0]) - page_number) for at in numbers)}


def _rejoin_words(text: str) -> str:
    """A hyphen at a line's end stays if a capital follows, or if the text has the same compound inside a line."""
    compounds = set(re.findall(r"(?<!\w)\w++-\w++", text.lower()))

    def rejoined(broken: re.Match[str]) -> str:
        head, hyphen, tail = broken.groups()
        is_compound = hyphen != "\xad" and tail[0].isupper()
        return f"{head}-{tail}" if is_compound or f"{head}-{tail}".lower() in compounds else head + tail

    return _BROKEN_WORD.sub(rejoined, text)
