"""Folders and single files, where each file is one document."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from structurer.errors import StructurerError, listed
from structurer.readers.decoding import join_lines, read_blocks, read_lines
from structurer.readers.records import Ids, storable
from structurer.readers.source import (
    MAX_RECORD_CHARACTERS,
    MAX_TEXT_CHARACTERS,
    Options,
    check_zip,
    failures_named,
    too_long,
)
from structurer.text.document import Document

_UNSEEN_HTML = (
    "//head | //template | //noscript | //body//*[@hidden]"
    " | //body//*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_INLINE_HTML = ("a", "abbr", "b", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u")
# Word stores each text box twice, the second time as a fallback.
_WORD_PARAGRAPHS = ".//w:p[not(ancestor::*[local-name() = 'Fallback'])]"
# Links, tracked insertions and form fields wrap their runs; a text box's own runs lie deeper.
_WORD_RUNS = "(./w:r | ./*/w:r | ./*/*/w:r | ./*/*/*/w:r)[not(ancestor::w:moveFrom or ancestor::w:del)]"
CORPUS_MARK = "structurer.json"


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


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    with failures_named(storable(str(folder)), "a folder"):
        if (real := folder.resolve()) in above:  # A link back up the tree.
            return
        for path in sorted(folder.iterdir(), key=lambda path: path.name):
            if path.name.startswith((".", "~$")):
                continue
            if not path.is_dir():
                yield path
            elif not (path / CORPUS_MARK).exists():
                yield from _walk(path, above | {real})


def folder_documents(folder: Path, options: Options, ids: Ids) -> Iterator[Document]:
    name = storable(str(folder))
    if (folder / CORPUS_MARK).exists():
        raise StructurerError(f"{name}: this is a corpus folder, not a folder of texts.")
    files, skipped = [], []
    for path in _walk(folder):
        if path.suffix.lower() in PROSE_READERS and path.is_file():
            files.append(path)
        else:
            skipped.append(path.relative_to(folder).as_posix())
    rule = f"A folder is read for {', '.join(PROSE_READERS)}; name tables and JSON files one by one."
    if not files:
        raise StructurerError(f"{name}: no file to read{' among ' * bool(skipped)}{listed(skipped, 5)}. {rule}")
    if skipped:
        options.note(f"{name}: skipped {listed(skipped, 5)}. {rule}")
    yield from file_documents(files, folder, options, ids)


def file_documents(files: Sequence[Path], root: Path, options: Options, ids: Ids) -> Iterator[Document]:
    stems = [path.relative_to(root).with_suffix("").as_posix() for path in files]
    uses = Counter(stems)
    remarks: list[str] = []
    remarked: defaultdict[str, list[str]] = defaultdict(list)
    collecting = replace(options, note=remarks.append)
    ids.begin(lambda number: storable(str(files[number])))
    for number, (path, stem) in enumerate(zip(files, stems, strict=True)):
        name = storable(str(path))
        with failures_named(name, "a file"), path.open("rb") as stream:
            text = PROSE_READERS[path.suffix.lower()](name, stream, collecting)
        while remarks:
            remarked[remarks.pop().removeprefix(name)].append(name)
        if len(text) > MAX_TEXT_CHARACTERS:
            raise too_long(name, "the text", MAX_TEXT_CHARACTERS)
        yield Document(ids.invent(storable(stem if uses[stem] == 1 else stem + path.suffix), number), text)
    for remark, names in remarked.items():  # One note for a thousand scans.
        more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
        options.note(", ".join(names[:5]) + more + remark)
