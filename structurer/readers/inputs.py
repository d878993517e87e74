"""The two ways in, paths and texts that are already in memory, and the reader that each input needs."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path, PurePath
from typing import IO, Any, cast

from structurer.errors import StructurerError, option
from structurer.readers.decoding import gunzip_blocks, read_blocks, read_lines
from structurer.readers.json_records import as_record, json_table
from structurer.readers.markup import Markups
from structurer.readers.prose import PROSE_READERS, file_documents, files_in, is_xml
from structurer.readers.records import Ids, json_value, storable, to_documents
from structurer.readers.source import Markup, Note, Options, Table, Unreadable, failures_named, ignore
from structurer.readers.tables import delimited_table, names_text
from structurer.readers.typed_tables import parquet_records, workbook_tables
from structurer.text.document import Document

Texts = Iterable[Document] | Iterable[Mapping[str, Any] | str | None]
"""Documents, strings or dicts; a pandas or polars column or data frame will do."""

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TAB_SUFFIXES = (".tsv", ".tab", ".txt")
SUFFIXES = (".csv", *TAB_SUFFIXES, *JSON_SUFFIXES, ".xlsx", ".xlsm", ".parquet", ".pq")
UNREAD = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Office file. Save it as plain .xlsx or .docx",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "not compressed with gzip. Unpack it first",
    (b"%PDF-",): "a PDF. Give it as a file named .pdf",
}


class Documents(Iterator[Document]):
    """Documents that are read as they are asked for."""

    def __init__(self, options: Options, read: Callable[[Markups], Iterator[Document]]) -> None:
        self._markups = Markups(options)
        self._documents = read(self._markups)
        self.frame_index: Any = None
        """The pandas index of the rows that they come from, which `transform` hands on."""

    def __next__(self) -> Document:
        return next(self._documents)

    @property
    def markup(self) -> str:
        """What the texts were read as, once they have been: "html", "markdown", "none" if told so, or else "auto"."""
        return self._markups.summary.value


def read_documents(
    inputs: str | Path | Iterable[str | Path],
    *,
    text_columns: str | Sequence[str] = (),
    id_column: str | None = None,
    encoding: str | None = None,
    markup: str = "auto",
    skip_unreadable: bool = False,
    record: str | None = None,
    columns: Mapping[str, str] | None = None,
    note: Note = ignore,
) -> Documents:
    """Stream the documents of files, folders and "-" (standard input), in order.

    In XML, `record` is the XPath of a document, and `text_columns`, `id_column` and the values of `columns` are
    XPaths from there. `note` is given remarks for the user. Bad input raises StructurerError, naming file, line and
    cause.
    """
    if not isinstance(columns, Mapping | None):
        raise StructurerError(f"{option('columns', '--column')} must map names to XPaths, not {columns!r:.80}.")
    options = Options(
        _as_list(text_columns), id_column, encoding, _as_markup(markup), skip_unreadable, record, columns or {}, note
    )
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise StructurerError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    given = [str(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    # A mistyped last input is reported before the first is read.
    for path in given:
        with failures_named(storable(path), "a file or folder"):
            if path != "-" and not (path and Path(path).exists()):
                raise StructurerError(f"{storable(path)}: no such file or folder.")
    return Documents(options, lambda markups: _read_inputs(given, options, markups))


def documents_from_rows(
    rows: Iterable[Mapping[Any, Any] | str | None],
    *,
    text_columns: str | Sequence[str] = (),
    id_column: str | None = None,
    markup: str = "auto",
    note: Note = ignore,
) -> Documents:
    """Documents from strings, dicts or a data frame, by the rules for files. None, NaN and NA are empty texts."""
    options = Options(_as_list(text_columns), id_column, markup=_as_markup(markup), note=note)
    documents = _row_documents(_iterate(rows), options)
    documents.frame_index = getattr(rows, "index", None) if hasattr(rows, "iloc") else None
    return documents


def as_documents(
    texts: Texts,
    note: Note,
    *,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
    markup: str = "auto",
    built_with: str = "auto",
) -> Documents:
    """Whatever the library takes for texts. `built_with` is the `markup` of the documents that they will join."""
    options = Options(
        _as_list(text or ()), id, markup=_as_markup(markup), note=note, text_parameter="text", id_parameter="id"
    )
    if isinstance(texts, Documents):
        documents, are_rows = texts, False
    else:
        rest = _iterate(texts)
        first = list(islice(rest, 1))
        rows, are_rows = chain(first, rest), not (first and isinstance(first[0], Document))
        documents = _row_documents(rows, options) if are_rows else Documents(Options(), lambda _: map(_checked, rows))
    if not are_rows and (text or id or markup != Markup.AUTO):
        raise StructurerError(
            "`text`, `id` and `markup` apply to strings, dicts and frames. These texts are Documents already: "
            "give the options to read_documents."
        )
    documents._markups.built_with = Markup(built_with)
    return documents


def _row_documents(rows: Iterator[Any], options: Options) -> Documents:
    name = "the input"
    records = ((number, as_record(json_value(row), name, "row", number)) for number, row in enumerate(rows, 1))
    table = Table(name, "row", records)
    return Documents(options, lambda markups: to_documents(table, options, Ids(options), markups))


def _as_list(columns: str | Sequence[str]) -> list[str]:
    return [str(column) for column in ([columns] if isinstance(columns, str | int) else columns)]


def _as_markup(markup: str) -> Markup:
    if markup not in list(Markup):
        raise StructurerError(f"{option('markup')} must be one of {', '.join(Markup)}, not {markup!r}.")
    return Markup(markup)


def _iterate(texts: Any) -> Iterator[Any]:
    if hasattr(texts, "iter_rows"):
        texts = texts.iter_rows(named=True)
    elif hasattr(texts, "to_pylist"):
        texts = texts.to_pylist()
    elif hasattr(texts, "columns") and hasattr(texts, "to_dict"):
        texts = texts.to_dict("records")
    # Iterating over some of these would give letters or names.
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise StructurerError("Give a list of texts, dicts or Documents. To read a file, give read_documents(path).")
    return iter(texts)


def _checked(document: Any) -> Document:
    if not isinstance(document, Document) or not isinstance(document.text, str):
        raise StructurerError(f"Expected a Document whose text is a string, not {document!r:.80}.")
    id_ = str(document.id)
    if not id_.isprintable() and id_ != storable(id_):
        raise StructurerError(f"The id {id_!r:.80} holds a line break, a NUL or half a surrogate pair.")
    return replace(document, id=id_, columns=json_value(document.columns))


def _read_inputs(inputs: Sequence[str], options: Options, markups: Markups) -> Iterator[Document]:
    ids, unreadable = Ids(options), Unreadable(options)
    # Files that are named one by one, as by a shell's *.txt, are judged together like those of a folder.
    for kind, members in groupby(inputs, lambda given: _kind_of(given, options)):
        group = list(members)
        if kind == "xml":
            paths = [(Path(given), Path(given).name) for given in group]
            yield from _xml_documents(paths, options, ids, markups, unreadable)
        elif kind == "prose":
            _refuse_xml_options(group[0], options)
            files = [(Path(given), Path(given).stem) for given in group]
            yield from file_documents(files, _group_name(group), options, ids, markups, unreadable)
        elif kind == "folder":
            for given in group:
                yield from _folder_documents(given, options, ids, markups, unreadable)
        elif not unreadable.is_fatal:
            for given in group:
                yield from _table_documents(given, options, ids, markups, unreadable)
    unreadable.report()


def _group_name(names: Sequence[str]) -> str:
    return storable(names[0]) + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def _refuse_xml_options(given: str, options: Options) -> None:
    if options.record or options.columns:
        flags = f"{option('record')} and {option('columns', '--column')}"
        raise StructurerError(f"{storable(given)}: {flags} apply to XML only, and this is not XML.")


def _folder_documents(
    given: str, options: Options, ids: Ids, markups: Markups, unreadable: Unreadable
) -> Iterator[Document]:
    files = files_in(Path(given), options)
    if is_xml(files[0][0]):
        paths = [(path, path.relative_to(given).as_posix()) for path, _ in files]
        return _xml_documents(paths, options, ids, markups, unreadable)
    _refuse_xml_options(given, options)
    return file_documents(files, storable(given), options, ids, markups, unreadable)


def _xml_documents(
    paths: Sequence[tuple[Path, str]], options: Options, ids: Ids, markups: Markups, unreadable: Unreadable
) -> Iterator[Document]:
    """Each file comes with the path that an export gives it."""
    from structurer.readers.xml_records import XmlFile, xml_documents

    def blocks(path: Path) -> Iterator[bytes]:
        with failures_named(name := storable(str(path)), "a file"), path.open("rb") as stream:
            yield from _unpacked(name, stream)

    files = [
        XmlFile(storable(str(path)), storable(inner).removesuffix(".gz"), partial(blocks, path))
        for path, inner in paths
    ]
    return xml_documents(files, _group_name([file.name for file in files]), options, ids, markups, unreadable)


def _kind_of(given: str, options: Options) -> str:
    path = Path(given)
    if given == "-":
        return "table"
    if path.is_dir():
        return "folder"
    if path.is_file() and (is_xml(path) or (options.record and path.suffix.lower() not in SUFFIXES)):
        return "xml"
    return "prose" if path.suffix.lower() in PROSE_READERS and not _is_spreadsheet_text(path, options) else "table"


def _is_spreadsheet_text(path: Path, options: Options) -> bool:
    """Excel names its tab-separated files .txt."""
    if path.suffix.lower() != ".txt":
        return False
    try:
        with path.open("rb") as stream:
            first = next(read_lines("", read_blocks("", stream), replace(options, note=ignore)), "")
    except (OSError, StructurerError):
        return False  # Reading it as prose will say what is wrong.
    return "\t" in first and names_text(first.replace('"', "").split("\t"), options)


def _table_documents(
    given: str, options: Options, ids: Ids, markups: Markups, unreadable: Unreadable
) -> Iterator[Document]:
    name = "standard input" if given == "-" else storable(given)
    stream: io.BufferedReader[Any]
    with failures_named(name, "input"), ExitStack() as stack:
        if given == "-":
            stream = io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
            stack.callback(stream.detach)  # Standard input is not ours to close.
        else:
            stream = stack.enter_context(Path(given).open("rb"))
        if not Path(given).suffix and stream.peek(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
            from structurer.readers.xml_records import XmlFile, xml_documents

            content = stream.read()  # XML is read twice, which a pipe does not allow.
            file = XmlFile(name, "input.xml", lambda: read_blocks(name, io.BytesIO(content)))
            yield from xml_documents([file], name, options, ids, markups, unreadable)
            return
        _refuse_xml_options(name, options)
        for table in _tables(name, stream, options):
            yield from to_documents(table, options, ids, markups)


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def _text_table(name: str, suffix: str, lines: Iterator[str], options: Options) -> Table:
    blanks, first = 0, ""
    for line in lines:
        if first := line if line.strip() else "":
            break
        blanks += 1
    lines = chain(("\n" for _ in range(blanks)), [first] if first else [], lines)
    opening = first.lstrip()[:1]
    if suffix in JSON_SUFFIXES or (opening in ("[", "{") and suffix not in (".csv", *TAB_SUFFIXES)):
        return json_table(name, first, lines, options, one_a_line=suffix in (".jsonl", ".ndjson"))
    return delimited_table(name, lines, options, "\t" if suffix in TAB_SUFFIXES else ",")


def _tables(name: str, stream: io.BufferedReader, options: Options) -> Iterator[Table]:
    magic = stream.peek(8)
    for marks, advice in UNREAD.items():
        if magic.startswith(marks):
            raise StructurerError(f"{name}: this is {advice}.")
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if suffix and suffix not in SUFFIXES:
        raise StructurerError(
            f"{name}: {suffix} files are not read. Give a folder of texts, or one of {', '.join(SUFFIXES)}, .xml."
        )
    if magic.startswith(b"PK\x03\x04"):
        yield from workbook_tables(name, _seekable(stream), options)
    elif magic.startswith(b"PAR1"):
        yield Table(name, "row", enumerate(parquet_records(name, _seekable(stream)), 1))
    else:
        yield _text_table(name, suffix, read_lines(name, _unpacked(name, stream), options), options)


def _unpacked(name: str, stream: io.BufferedReader) -> Iterator[bytes]:
    return gunzip_blocks(name, stream) if stream.peek(2).startswith(b"\x1f\x8b") else read_blocks(name, stream)
