"""The tree as a text file that people read, edit and keep."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from zlib import crc32

from structurer.errors import StructurerError
from structurer.readers.decoding import saved_text
from structurer.tags.partitions import Card
from structurer.tags.tree import Cluster, Tag, Tree
from structurer.text.xml_names import tag_name_fault

TAGS = "tags.txt"
FIRST_HAND_ID = 100_000
"""A tag that was written with no id gets one from its name, from here up, so that other edits leave it alone."""
MODEL_LINE = re.compile(r"^[ \t]*model[ \t]*=[ \t]*(\w+)[ \t]*(?:#.*)?\r?$", re.MULTILINE)
_DEEPEST = 120
_HEADER = """\
# The tags of this corpus, one a line. Children are indented under their parent.
# Change a name, move a line or add a parent here: search and exports follow at once.
#   id        stays with the tag for good; a new tag needs none
#   clusters  the chunks of a leaf; P6.3 is cluster 3 of rung P6, S1.2 is part 2 of a split,
#             and each cluster stands in one leaf
#   origin    where the tag arose in the ladder
"""
_SETTING = re.compile(r"(?<!\S)(id|clusters|origin)\s*=")
_CLUSTER = re.compile(r"(\w+)\.(\d{1,3})", re.ASCII)


@dataclass
class Comments:
    """Where comments and blank lines stand, so that rewriting the file keeps them."""

    head: list[str] = field(default_factory=_HEADER.split("\n").copy)
    above: dict[int, list[str]] = field(default_factory=dict)
    beside: dict[int, str] = field(default_factory=dict)
    tail: list[str] = field(default_factory=list)


def format_tags(tree: Tree, card: Card, comments: Comments, heirs: Mapping[int, int]) -> str:
    """The comments of a tag that is gone pass to its heir, or to the end."""
    above = {tag.id: [*comments.above.get(tag.id, ())] for tag in tree.tags}
    tail = [*comments.tail]
    for gone in sorted({*comments.above, *comments.beside} - above.keys()):
        orphans = [*comments.above.get(gone, ()), comments.beside.get(gone, "")]
        above.get(heirs.get(gone, gone), tail).extend(line for line in orphans if line.strip())

    labels = {tag.id: "  " * (len(tree.paths[tag.id]) - 1) + tag.name for tag in tree.tags}
    width = max(map(len, labels.values()))
    lines = [*comments.head, f"model = {card.id}", ""]
    for tag in tree.tags:
        lists = {"clusters": tag.clusters, "origin": tag.origin}
        settings = [f"{key}={','.join(map(str, clusters))}" for key, clusters in lists.items() if clusters]
        parts = [labels[tag.id].ljust(width), f"id={tag.id:<2}", *settings, comments.beside.get(tag.id, "")]
        lines += [*above[tag.id], "  ".join(parts).rstrip()]
    return "\n".join([*lines, *tail]) + "\n"


def decode_tags(content: bytes, source: Path) -> str:
    return saved_text(source, content)


def parse_tags(text: str, card: Card, source: str) -> tuple[Tree, Comments]:
    """Raises an error with the line and the cause of the first mistake. `source` names the file."""
    return _Parser(card, source).parse(text)


@dataclass
class _Line:
    number: int
    indent: int
    name: str = ""
    id: int | None = None
    clusters: tuple[Cluster, ...] = ()
    origin: tuple[Cluster, ...] = ()
    children: list["_Line"] = field(default_factory=list)
    above: list[str] = field(default_factory=list)
    beside: str = ""


class _Parser:
    def __init__(self, card: Card, source: str) -> None:
        self._card, self._source = card, source
        self._seen: dict[str, int] = {}
        self._comments = Comments(head=[])

    def parse(self, text: str) -> tuple[Tree, Comments]:
        top = _Line(0, -1)
        open_lines, has_model = [top], False
        pending: list[str] = []
        for number, raw in enumerate(re.split(r"\r\n?|\n", text.rstrip()), start=1):
            content = raw.partition("#")[0]
            comment = raw[len(content) :].rstrip()
            if model := MODEL_LINE.fullmatch(content.strip()):
                if model[1] != self._card.id:
                    self._fail(number, f"these tags are for model {model[1]}, not this corpus's ({self._card.id}).")
                self._comments.head += [*pending, comment] if comment else pending
                has_model, pending = True, []
            elif not content.strip():
                if comment or pending or top.children:
                    pending.append(raw.rstrip())
            else:
                line = self._read_line(number, content.expandtabs(4))
                line.above, line.beside, pending = pending, comment, []
                self._place(line, open_lines)
        if not has_model or not top.children:
            raise StructurerError(f"{self._source} needs the line 'model = {self._card.id}', then its tags.")
        self._comments.tail = pending
        tree = Tree(tuple(map(self._tag, top.children)))
        self._check_cover(tree)
        return tree, self._comments

    def _place(self, line: _Line, open_lines: list[_Line]) -> None:
        while open_lines[-1].indent >= line.indent:
            open_lines.pop()
        siblings = open_lines[-1].children
        if siblings and siblings[0].indent != line.indent:
            self._fail(line.number, f"'{line.name}' lines up with no tag above it. Indent it as its siblings.")
        if len(open_lines) > _DEEPEST:
            self._fail(line.number, f"tags may be nested {_DEEPEST} deep at most.")
        siblings.append(line)
        open_lines.append(line)

    def _read_line(self, number: int, content: str) -> _Line:
        name, *rest = (part.strip() for part in _SETTING.split(content))
        settings = dict(zip(rest[::2], rest[1::2], strict=True))
        if not name or 2 * len(settings) < len(rest) or any("=" in part for part in (name, *rest)):
            self._fail(number, "a line holds a name, then any of id=, clusters= and origin=, each once.")
        if fault := tag_name_fault(name):
            self._fail(number, fault)
        line = _Line(number, len(content) - len(content.lstrip()), name)
        if "id" in settings:
            if not re.fullmatch(r"[1-9][0-9]{0,8}", settings["id"]):
                self._fail(number, f"an id is a whole number from 1, not '{settings['id']}'.")
            line.id = int(settings["id"])
        line.clusters = self._clusters(number, settings.get("clusters", ""))
        line.origin = self._clusters(number, settings.get("origin", ""))
        own = [f"the name '{name}'", *(f"cluster {cluster}" for cluster in line.clusters)]
        for what in own + [f"id {line.id}"] * (line.id is not None):
            if what in self._seen:
                self._fail(number, f"{what} is already used on line {self._seen[what]}.")
            self._seen[what] = number
        return line

    def _clusters(self, number: int, listing: str) -> tuple[Cluster, ...]:
        clusters = []
        for item in listing.replace(",", " ").split():
            parts = _CLUSTER.fullmatch(item)
            if not parts or not 1 <= int(parts[2]) <= self._card.partitions.sizes.get(parts[1], 0):
                self._fail(number, f"this corpus has no cluster '{item}'.")
            clusters.append(Cluster(parts[1], int(parts[2])))
        return tuple(clusters)

    def _tag(self, line: _Line) -> Tag:
        if line.children and line.clusters:
            self._fail(line.number, f"'{line.name}' has clusters and children; only a leaf has clusters.")
        if not line.children and not line.clusters:
            self._fail(line.number, f"'{line.name}' is empty. Give it clusters=, or indent tags under it.")
        id_ = line.id or self._id_from_name(line)
        if line.above:
            self._comments.above[id_] = line.above
        if line.beside:
            self._comments.beside[id_] = line.beside
        return Tag(id_, line.name, tuple(map(self._tag, line.children)), line.clusters, line.origin)

    def _id_from_name(self, line: _Line) -> int:
        id_ = FIRST_HAND_ID + crc32(line.name.encode()) % (9 * FIRST_HAND_ID)
        while self._seen.setdefault(f"id {id_}", line.number) != line.number:
            id_ += 1
        return id_

    def _check_cover(self, tree: Tree) -> None:
        """Every chunk stands in one leaf: the clusters make up one rung, where a split may stand for some."""
        lines = {cluster: self._seen[f"cluster {cluster}"] for leaf in tree.leaves for cluster in leaf.clusters}
        for split, within in reversed(self._card.partitions.splits.items()):
            if any(cluster.partition == split for cluster in lines):
                number = self._take_all(split, lines)
                for cluster in within:
                    if cluster in lines:
                        self._fail(lines[cluster], f"{split} on line {number} already holds the chunks of {cluster}.")
                    lines[cluster] = number
        rungs = [cluster.partition for cluster in lines]
        rung = max(rungs, key=rungs.count)
        for cluster, number in lines.items():
            if cluster.partition != rung:
                self._fail(number, f"{cluster} is not of rung {rung}, as the other clusters are.")
        self._take_all(rung, lines)

    def _take_all(self, partition: str, lines: dict[Cluster, int]) -> int:
        """Take a partition's clusters out, and return the first of their lines."""
        clusters = [Cluster(partition, number + 1) for number in range(self._card.partitions.sizes[partition])]
        for cluster in clusters:
            if cluster not in lines:
                raise StructurerError(f"{self._source}: cluster {cluster} stands in no leaf. Add it to one.")
        return min(map(lines.pop, clusters))

    def _fail(self, number: int, cause: str) -> NoReturn:
        raise StructurerError(f"{self._source}, line {number}: {cause}")
