"""XML files to documents: which elements are records, and their texts, ids and columns.

A file is read twice: once for its frame, which is all that stands around the records, and once for the records.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from html.entities import html5
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from lxml import etree

from structurer.errors import StructurerError, listed, option
from structurer.readers.markup import Markups
from structurer.readers.page import join
from structurer.readers.records import Ids, as_id, storable
from structurer.readers.source import MAX_TEXT_CHARACTERS, BadValue, Markup, Options, Unreadable, too_long
from structurer.readers.xml_paths import XmlPath, record_test, stays_in_record
from structurer.readers.xml_text import RUNNING_TEXT, RecordText, attributes_of, has_own_text, local_name
from structurer.text.document import Document, Source

OUR_MARK = "#structurer"
"""The `resp` of the elements that an export adds to a source."""

_GAP = "structurer-record-stood-here"
_EMPTIED_RECORD = re.compile(rf'<[^<>]* {_GAP}=""/>')
_OUR_ELEMENTS = etree.XPath(f".//*[local-name() = 'seg'][@resp = '{OUR_MARK}']")
_USUAL_IDS = ("@xml:id", "@id", "id")
_CANDIDATES_SHOWN = 12


class XmlFile(NamedTuple):
    name: str
    """For messages."""
    path: str
    """Where an export writes it, inside a folder."""
    blocks: Callable[[], Iterator[bytes]]


class Frame(NamedTuple):
    """`Source.frame`, as JSON."""

    path: str
    digest: str
    """Tells apart two files that differ only in their records."""
    pieces: list[str]
    """A record stood between each two."""


class KeptRecord(NamedTuple):
    """`Source.record`, as JSON."""

    xml: str
    inherited: list[str]
    """The namespace declarations that `xml` has only so that it can be parsed alone."""
    slots: list[int]
    """As `RecordText.slots`."""


class _StandardEntities(etree.Resolver):
    """Stands in for every outside DTD, so that none is opened. What files want of one is mostly `&eacute;`."""

    def resolve(self, address: Any, public_id: Any, context: Any) -> Any:  # type: ignore[override]
        return self.resolve_string(_entity_declarations(), context)  # type: ignore[call-arg]


@cache
def _entity_declarations() -> str:
    entities = {name[:-1]: text for name, text in html5.items() if name.endswith(";") and not {"<", "&"} & set(text)}
    references = {name: "".join(f"&#{ord(character)};" for character in text) for name, text in entities.items()}
    return "".join(f'<!ENTITY {name} "{text}">' for name, text in references.items())


def _parser(kind: Any, **settings: Any) -> Any:
    # With `collect_ids` off, as files that repeat an xml:id need, libxml2 asks for the DTD whatever `load_dtd` says.
    parser = kind(resolve_entities="internal", no_network=True, load_dtd=True, collect_ids=False, **settings)
    parser.resolvers.add(_StandardEntities())
    return parser


def parse_record(xml: str) -> Any:
    return etree.fromstring(xml, _parser(etree.XMLParser))


def xml_documents(
    files: Sequence[XmlFile], name: str, options: Options, ids: Ids, markups: Markups, unreadable: Unreadable
) -> Iterator[Document]:
    reader = _Reader(options, ids)
    record = options.record or _Survey(files, options).choose(name)
    documents = reader.documents(files, _Records(record, options), unreadable)
    yield from markups.read(documents, name, list(dict.fromkeys(options.text_columns)) or ["text"])
    if unreadable.is_fatal:
        return
    if not reader.count and options.record and reader.without_records:
        candidates = _Survey(files, options).candidates()
        raise StructurerError(f"{name}: {option('record')} {options.record!r} selects nothing. {candidates}")
    if reader.without_records:
        options.note(f"No record is in {listed(reader.without_records, 5)}.")
    reader.check_paths(name)


def _events(file: XmlFile, options: Options, events: Any, tag: str | None = None) -> Iterator[tuple[str, Any]]:
    """The last event is ("root", the root)."""
    parser = _parser(etree.XMLPullParser, events=events, tag=tag, encoding=options.encoding)
    try:
        for block in file.blocks():
            parser.feed(block)
            yield from parser.read_events()
        root = parser.close()
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+$", "", error.msg or "it is empty").strip().rstrip(".")
        advice = ""
        if re.search(r"Entity '.*' not defined", cause):
            advice = " Nothing outside the file is read, so declare it in the file itself, with its text."
        elif "encoding" in cause.lower():
            advice = f" Name the right encoding with {option('encoding')}."
        place = f"{file.name}, line {error.lineno}" if error.lineno else file.name
        raise StructurerError(f"{place}: cannot be read as XML: {cause}.{advice}") from None
    yield from parser.read_events()
    yield "root", root


class _Records:
    """Finds the records of a file. It is streamed, unless an XPath may look at more than has been kept."""

    def __init__(self, record: str, options: Options) -> None:
        self._options = options
        record = f"//{record}" if re.fullmatch(r"[\w:.-]*\w(?:\[.*\])?", record.strip()) else record
        self._path = XmlPath(record, option("record"), from_document=True)
        paths = [*options.text_columns, options.id_column or ".", *options.columns.values()]
        self._test = record_test(record) if all(map(stays_in_record, paths)) else None
        self.nested = 0

    def frame(self, file: XmlFile) -> str:
        digest = blake2b(digest_size=8)
        for event, element in self._find(file):
            if event == "record":
                digest.update(etree.tostring(element, with_tail=False))
                element.clear(keep_tail=True)
                element.set(_GAP, "")
        pieces = _EMPTIED_RECORD.split(etree.tostring(element.getroottree(), encoding="unicode"))
        return json.dumps(Frame(file.path, digest.hexdigest(), pieces), ensure_ascii=False)

    def of(self, file: XmlFile) -> Iterator[Any]:
        for event, element in self._find(file):
            self.nested += event == "nested"
            if event == "record":
                yield element
                if self._test:
                    element.clear(keep_tail=True)
                    if (previous := element.getprevious()) is not None and element.getparent() is not None:
                        element.getparent().remove(previous)

    def _find(self, file: XmlFile) -> Iterator[tuple[str, Any]]:
        """Each "record", each that is "nested" in another, and last the "root"."""
        if self._test:
            for event, element in _events(file, self._options, ["end"], self._test.tag):
                if event == "root":
                    yield event, element
                elif self._test.matches(element):
                    yield "nested" if self._test.is_nested(element) else "record", element
            return
        *_, (_, root) = _events(file, self._options, [])
        found = self._path(root, file.path)
        if not all(not isinstance(node, str) and local_name(node) for node in found):
            raise StructurerError(f"{option('record')} must select elements, and {self._path.typed!r} does not.")
        records = set(found)
        yield from [("record" if records.isdisjoint(node.iterancestors()) else "nested", node) for node in found]
        yield "root", root


class _Reader:
    """Records to documents."""

    def __init__(self, options: Options, ids: Ids) -> None:
        self._options, self._ids = options, ids
        self._texts = {path: XmlPath(path, options.text_option) for path in options.text_columns}
        self._id = XmlPath(options.id_column, options.id_option) if options.id_column else None
        flag = option("columns", "--column")
        self._columns = {name: XmlPath(path, flag) for name, path in options.columns.items()}
        self._usual_text = XmlPath("text", options.text_option)
        self._first_names: list[str] = []
        self._has_text, self._longest_attribute = False, ("", "")
        self.count = 0
        self.without_records: list[str] = []

    def documents(self, files: Sequence[XmlFile], records: _Records, unreadable: Unreadable) -> Iterator[Document]:
        for file in files:
            frame, position = None, -1
            with unreadable.gathering():
                frame = records.frame(file)
            if frame is None or unreadable.is_fatal:
                continue
            lines: list[int] = []
            self._ids.begin(_place_in(file.name, lines))
            for position, record in enumerate(records.of(file)):
                lines.append(record.sourceline)
                try:
                    yield self._document(record, file, frame, position)
                except BadValue as error:
                    raise StructurerError(f"{file.name}, line {lines[-1]}: {error}") from None
            if position < 0:
                self.without_records.append(file.name)
        if records.nested:
            self._options.note(f"{records.nested:,} record(s) stand inside others, and were read as part of those.")

    def check_paths(self, name: str) -> None:
        if not self._has_text and not self._texts and " " in self._longest_attribute[1]:
            raise StructurerError(
                f"{name}: the records hold no text but in their attributes. "
                f"Choose one with {self._options.text_option}, such as '@{self._longest_attribute[0]}'."
            )
        for path in [*self._texts.values(), *self._columns.values()]:
            if self.count and not path.has_matched:
                raise StructurerError(
                    f"{name}: {path.option} {path.typed!r} selects nothing in any record.{self._hint}"
                )

    @property
    def _hint(self) -> str:
        return f" The first record has {listed(self._first_names, 20)}." if self._first_names else ""

    def _document(self, record: Any, file: XmlFile, frame: str, position: int) -> Document:
        _take_out_our_elements(record)
        if not self.count:
            inside = [*("@" + name for name in attributes_of(record)), *filter(None, map(local_name, record))]
            self._first_names = list(dict.fromkeys(inside))
            usual = (XmlPath(path, self._options.id_option) for path in _USUAL_IDS)
            self._id = self._id or next((path for path in usual if path(record, file.path)), None)
        self.count += 1
        id_nodes = self._id(record, file.path) if self._id else []
        selections = {name: path(record, file.path) for name, path in self._texts.items()}
        selections = selections or {"text": self._usual_text(record, file.path) or [record]}
        text = RecordText(record, finds_html=self._options.markup in (Markup.AUTO, Markup.HTML))
        id_element = next((node for node in id_nodes if self._id and self._id.typed == "id"), None)
        passage, fields = join({name: text.read(nodes, id_element) for name, nodes in selections.items()})
        if len(passage.text) > MAX_TEXT_CHARACTERS:
            raise too_long(f"{file.name}, line {record.sourceline}", "the text", MAX_TEXT_CHARACTERS)
        self._has_text = self._has_text or bool(passage.text)
        if not self._has_text:
            self._longest_attribute = max([self._longest_attribute, *attributes_of(record).items()], key=_value_length)
        used = [node for nodes in [id_nodes, *selections.values()] for node in nodes]
        columns = _other_columns(record, used)
        for name, path in self._columns.items():
            columns[name] = "; ".join(filter(None, map(_string_value, path(record, file.path))))
        is_numbered = self._id is None and record.getparent() is not None
        return Document(
            self._ids.next_row(position) if is_numbered else self._own_id(id_nodes, file, position),
            passage.text,
            columns,
            fields if len(selections) > 1 else (),
            is_numbered,
            passage.blocks,
            passage.inlines,
            Source(frame, position, _kept(record, text.slots)),
        )

    def _own_id(self, nodes: Sequence[Any], file: XmlFile, position: int) -> str:
        if self._id is None:
            return self._ids.invent(storable(str(PurePosixPath(file.path).with_suffix(""))), position)
        if len(nodes) != 1:
            raise BadValue(
                f"an id needs one value, and {self._id.typed!r} selects {len(nodes)}. "
                f"Give another XPath with {self._id.option}.{self._hint}"
            )
        return self._ids.claim(as_id(_string_value(nodes[0]), self._id.typed, self._options), position)


def _value_length(attribute: tuple[str, str]) -> int:
    return len(attribute[1])


def _place_in(name: str, lines: list[int]) -> Callable[[int], str]:
    return lambda position: f"{name}, line {lines[position]}"


def _take_out_our_elements(record: Any) -> None:
    """So that an export can be read again, and gets no second set of tags."""
    ours: Any = _OUR_ELEMENTS(record)
    for element in ours:
        element.tag = _GAP
    etree.strip_tags(record, _GAP)


def _kept(record: Any, slots: list[int]) -> str:
    outer = {} if record.getparent() is None else record.getparent().nsmap
    inherited = [
        f' xmlns{":" + prefix if prefix else ""}="{address}"'
        for prefix, address in record.nsmap.items()
        if outer.get(prefix) == address
    ]
    xml = etree.tostring(record, encoding="unicode", with_tail=False)
    return json.dumps(KeptRecord(xml, inherited, slots), ensure_ascii=False)


def _string_value(node: Any) -> str:
    return " ".join((node if isinstance(node, str) else "".join(node.itertext())).split())


def _other_columns(record: Any, used: Sequence[Any]) -> dict[str, Any]:
    """The record's attributes, and its children that hold a bare value, less what is the id or the text."""
    own = {node.attrname for node in used if getattr(node, "is_attribute", False) and node.getparent() is record}
    columns = {name.rpartition("}")[2]: value for name, value in record.items() if name not in own}
    elements = {node.getparent() if getattr(node, "is_text", False) else node for node in used}
    if record not in elements:
        for child in record:
            if (name := local_name(child)) and not len(child) and child not in elements and has_own_text(child):
                value = _string_value(child)
                columns[name] = f"{columns[name]}; {value}" if name in columns else value
    return columns


class _Survey:
    """Which elements could be the records: those that repeat, and hold most of the text."""

    def __init__(self, files: Sequence[XmlFile], options: Options) -> None:
        self._options = options
        self._counts: Counter[str] = Counter()
        self._sizes: Counter[str] = Counter()
        self._types: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._repeated: set[str] = set()
        self._files = self._size = 0
        for file in files:
            with suppress(StructurerError):  # Reading it will say what is wrong.
                self._count(file)

    def choose(self, name: str) -> str:
        names = [name for name in self._counts if name in self._repeated and 2 * self._sizes[name] >= self._size]
        names = [name for name in names if name not in RUNNING_TEXT - {"item", "entry"}]
        paths = [path for name in names for path in self._paths(name)][:1] if len(names) == 1 else []
        # Where there are more files than records in each, a file is as likely to be a document.
        is_clear = paths and len(self._types[names[0]]) < 2 and self._counts[names[0]] >= self._files**2
        if names and not is_clear:
            raise StructurerError(f"{name}: several elements could be the documents. {self.candidates()}")
        if names:
            self._options.note(f"{name}: reading each of the {self._counts[names[0]]:,} {paths[0]} as a document.")
            return paths[0]
        if self._files:
            self._options.note(f"{name}: reading each file as one document. To divide it, give {option('record')}.")
        return "/*"

    def candidates(self) -> str:
        names = sorted(self._repeated, key=lambda name: (-self._sizes[name], self._counts[name], name))
        rows = [row for name in names if 20 * self._sizes[name] >= self._size for row in self._paths(name).items()]
        rows = [*rows[:_CANDIDATES_SHOWN], ("/*", self._files)]
        return f"Choose with {option('record')}:" + "".join(f"\n  {count:>7,}  {path}" for path, count in rows)

    def _paths(self, name: str) -> dict[str, int]:
        types = self._types[name].most_common(5) if len(self._types[name]) > 1 else []
        return {f"//{name}": self._counts[name], **{f"//{name}[@type='{kind}']": count for kind, count in types}}

    def _count(self, file: XmlFile) -> None:
        sizes, open_names = [0], Counter[str]()
        for event, element in _events(file, self._options, ["start", "end"]):
            if event == "start":
                sizes.append(0)
                open_names[_written_name(element)] += 1
            elif event == "end":
                name = _written_name(element)
                own = len((element.text or "").strip()) + sum(len((child.tail or "").strip()) for child in element)
                size = sizes.pop() + own + _long_attributes(element)
                sizes[-1] += size
                open_names[name] -= 1
                if not open_names[name]:
                    self._counts[name] += 1
                    self._sizes[name] += size
                    if name.startswith(("div", "sec")) and "'" not in (kind := element.get("type", "'")):
                        self._types[name][kind] += 1
                if len(element) > 1 and 2 * own < size:
                    children = Counter(_written_name(child) for child in element if local_name(child))
                    self._repeated.update(child for child, count in children.items() if count > 1)
                element.clear(keep_tail=True)
        self._files += 1
        self._size += sizes[0]


def _written_name(element: Any) -> str:
    return f"{element.prefix}:{local_name(element)}" if element.prefix else local_name(element)


def _long_attributes(element: Any) -> int:
    """Database dumps keep their texts in attributes."""
    return sum(len(value) for value in element.values() if value.count(" ") > 4)
