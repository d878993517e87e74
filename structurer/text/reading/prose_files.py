"""The text of a file that is one document."""

import logging
import re
from collections.abc import Callable
from typing import IO, Any

from structurer.errors import StructurerError
from structurer.text.reading.decoding import join_lines, read_blocks, read_lines
from structurer.text.reading.limits import MAX_RECORD_CHARACTERS, MAX_TEXT_CHARACTERS, check_zip
from structurer.text.reading.source import Options, failures_named

_UNSEEN_HTML = (
    "//head | //template | //noscript | //body//*[@hidden]"
    " | //body//*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_INLINE_HTML = ("a", "abbr", "b", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u")
# Word stores each text box twice, the second time as a fallback.
_WORD_PARAGRAPHS = ".//w:p[not(ancestor::*[local-name() = 'Fallback'])]"
# Links, tracked insertions and form fields wrap their runs; a text box's own runs lie deeper.
_WORD_RUNS = "(./w:r | ./*/w:r | ./*/*/w:r | ./*/*/*/w:r)[not(ancestor::w:moveFrom or ancestor::w:del)]"


def _plain(name: str, stream: IO[bytes], options: Options, limit: int = MAX_TEXT_CHARACTERS) -> str:
    return join_lines(name, read_lines(name, read_blocks(name, stream), options), "the file", limit)


def _html(name: str, stream: IO[bytes], options: Options) -> str:
    markup = _plain(name, stream, options, MAX_RECORD_CHARACTERS)
    with failures_named(name, "HTML"):
        import html_text
        from lxml import etree, html

        parser = html.HTMLParser(encoding="utf-8", huge_tree=True)  # Or a long text is dropped in silence.
        # The parser drops what follows </html>; browsers show it.
        root: Any = etree.fromstring(re.sub(r"(?i)</(html|body)\s*>", "", markup).encode(), parser)
        if fatal := parser.error_log.filter_from_fatals():
            raise StructurerError(f"{name}, line {fatal[0].line}: the HTML breaks off ({fatal[0].message}).")
        if root is None:
            return ""
        for element in root.xpath(_UNSEEN_HTML):
            element.drop_tree()
        etree.strip_tags(root, *_INLINE_HTML)  # html_text would put a space in "<b>H</b>otel".
        return str(html_text.extract_text(root))


def _word(name: str, stream: IO[bytes], options: Options) -> str:
    with failures_named(name, "a Word document", extra="docx"):
        import docx

        check_zip(name, stream)
        paragraphs = docx.Document(stream).element.body.xpath(_WORD_PARAGRAPHS)
        return "\n".join("".join(run.text for run in paragraph.xpath(_WORD_RUNS)) for paragraph in paragraphs)


def _pdf(name: str, stream: IO[bytes], options: Options) -> str:
    with failures_named(name, "PDF", extra="pdf"):
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.ERROR)  # It warns of every flaw that it mends.
        pages = [page.extract_text().strip() for page in pypdf.PdfReader(stream).pages]
    if not all(pages):
        where = "some pages have" if any(pages) else "has"
        options.note(f"{name}: {where} no text. A scan needs OCR first.")
    return "\n".join(filter(None, pages))


PROSE_READERS: dict[str, Callable[[str, IO[bytes], Options], str]] = {
    ".txt": _plain,
    ".md": _plain,
    ".markdown": _plain,
    ".html": _html,
    ".htm": _html,
    ".docx": _word,
    ".pdf": _pdf,
}
