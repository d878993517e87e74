"""Folders and single files, where each file is one document."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import IO, Any

from structurer.errors import StructurerError, listed
from structurer.readers.decoding import join_lines, read_blocks, read_lines
from structurer.readers.markup import Markups, read_html_page, read_markdown
from structurer.readers.office import read_pdf, read_word
from structurer.readers.page import Passage
from structurer.readers.records import Ids, storable
from structurer.readers.source import (
    MAX_RECORD_CHARACTERS,
    MAX_TEXT_CHARACTERS,
    Markup,
    Options,
    Unreadable,
    failures_named,
    too_long,
)
from structurer.text.document import Document

CORPUS_MARK = "structurer.json"
XML_SUFFIXES = (".xml", ".tei", ".nxml", ".rss", ".atom")
_MARKDOWN_SUFFIXES = (".md", ".markdown")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(\s*+[\w\"'#].*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)

File = tuple[Path, str]
"""A path, and the id of its document."""


def _decoded(name: str, stream: IO[bytes], options: Options, limit: int = MAX_TEXT_CHARACTERS) -> str:
    return join_lines(name, read_lines(name, read_blocks(name, stream), options), "the file", limit)


def _plain(name: str, stream: IO[bytes], options: Options) -> Passage:
    return Passage(_decoded(name, stream, options))


def _html(name: str, stream: IO[bytes], options: Options) -> Passage:
    with failures_named(name, "HTML"):
        return read_html_page(_decoded(name, stream, options, MAX_RECORD_CHARACTERS))


PROSE_READERS: dict[str, Callable[[str, IO[bytes], Options], Passage]] = {
    ".txt": _plain,
    **dict.fromkeys(_MARKDOWN_SUFFIXES, _plain),
    ".html": _html,
    ".htm": _html,
    ".docx": read_word,
    ".pdf": read_pdf,
}


def is_xml(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(XML_SUFFIXES)


def files_in(folder: Path, options: Options) -> list[File]:
    """Either all are XML, or none is."""
    name = storable(str(folder))
    if (folder / CORPUS_MARK).exists():
        raise StructurerError(f"{name}: this is a corpus folder, not a folder of texts.")
    paths = list(_walk(folder))
    readable = {path for path in paths if path.suffix.lower() in PROSE_READERS and path.is_file()}
    xml = {path for path in paths if is_xml(path) and path.is_file()}
    # Beside as many other texts, XML is a site map, settings or notes on them.
    if xml and (options.record or len(xml) > sum(path.stem.lower() != "readme" for path in readable)):
        readable = xml
    skipped = [path.relative_to(folder).as_posix() for path in paths if path not in readable]
    rule = f"A folder is read for {', '.join(PROSE_READERS)}, or else for .xml; name other files one by one."
    if not readable:
        raise StructurerError(f"{name}: no file to read{' among ' * bool(skipped)}{listed(skipped, 5)}. {rule}")
    if skipped:
        options.note(f"{name}: skipped {listed(skipped, 5)}. {rule}")
    stems = {path: path.relative_to(folder).with_suffix("").as_posix() for path in paths if path in readable}
    uses = Counter(stems.values())
    return [(path, stem if uses[stem] == 1 else stem + path.suffix) for path, stem in stems.items()]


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


def file_documents(
    files: Sequence[File], name: str, options: Options, ids: Ids, markups: Markups, unreadable: Unreadable
) -> Iterator[Document]:
    remarks: list[str] = []
    remarked: defaultdict[str, list[str]] = defaultdict(list)
    collecting = replace(options, note=remarks.append)
    ids.begin(lambda number: storable(str(files[number][0])))

    def read(numbers: Iterator[int]) -> Iterator[Document]:
        for number in numbers:
            (path, id_), document = files[number], None
            with unreadable.gathering():
                document = _file_document(path, ids.invent(storable(id_), number), collecting)
            while remarks:
                remarked[remarks.pop().removeprefix(storable(str(path)))].append(storable(str(path)))
            if document and not unreadable.is_fatal:
                yield document

    # Only a .txt file does not say what its markup is.
    for is_plain, numbers in groupby(range(len(files)), lambda number: files[number][0].suffix.lower() == ".txt"):
        documents = read(numbers)
        yield from markups.read(documents, name, [".txt"]) if is_plain else documents
    for remark, names in remarked.items():  # One note for a thousand scans.
        more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
        options.note(", ".join(names[:5]) + more + remark)


def _file_document(path: Path, id_: str, options: Options) -> Document:
    name, suffix = storable(str(path)), path.suffix.lower()
    columns: dict[str, Any] = {}
    with failures_named(name, "a file"), path.open("rb") as stream:
        passage = PROSE_READERS[suffix](name, stream, options)
        if suffix in _MARKDOWN_SUFFIXES and options.markup != Markup.NONE:
            columns, body = _front_matter(name, re.sub(r"\r\n?", "\n", passage.text), options)
            passage, _ = read_markdown(body)
    if len(passage.text) > MAX_TEXT_CHARACTERS:
        raise too_long(name, "the text", MAX_TEXT_CHARACTERS)
    return Document(id_, passage.text, columns, blocks=passage.blocks)


def _front_matter(name: str, text: str, options: Options) -> tuple[dict[str, Any], str]:
    """The columns in a Markdown file's front matter, and the rest of the file."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    import yaml

    try:
        matter = yaml.load(found[1], yaml.BaseLoader)  # Values stay as typed: "no" is not false, nor 007 seven.
    except yaml.YAMLError:
        options.note(f"{name}: the front matter is not valid YAML, so it is read as text.")
        return {}, text
    if not isinstance(matter, dict):
        return {}, text
    return {key: value for key, value in matter.items() if _is_flat(value)}, text[found.end() :]


def _is_flat(value: Any) -> bool:
    """A text, or a list or mapping of texts. YAML's aliases can make deeper values endless."""
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, str) or all(isinstance(item, str) for item in items)
