"""The tree as a text file that people read, edit and keep."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

from structurer.errors import StructurerError
from structurer.readers.decoding import saved_text
from structurer.tags.outline import Line, Outline
from structurer.tags.partitions import FIELDS, HEADINGS, Card
from structurer.tags.tree import Cluster, Tag, Tree

TAGS = "tags.txt"
FIRST_HAND_ID = 100_000
"""A tag that was written with no id gets one from its name, from here up, so that other edits leave it alone."""
MODEL_LINE = re.compile(r"^[ \t]*model[ \t]*=[ \t]*(\w+)[ \t]*(?:#.*)?\r?$", re.MULTILINE)
_HEADER = """\
# The tags of this corpus, one a line. Children are indented under their parent.
# Change a name, move a line or add a parent here: search and exports follow at once.
#   id        stays with the tag for good; a new tag needs none
#   clusters  the chunks of a leaf; P6.3 is cluster 3 of rung P6, S1.2 is part 2 of a split,
#             H.4 is what stands under heading 4, F.1 is field 1 where no heading stands,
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
class _Settings:
    id: int | None
    clusters: tuple[Cluster, ...]
    origin: tuple[Cluster, ...]
    above: list[str]
    beside: str


class _Parser:
    def __init__(self, card: Card, source: str) -> None:
        self._model_id, self._partitions = card.id, card.partitions
        self._outline = Outline[_Settings](source)
        self._comments = Comments(head=[])

    def parse(self, text: str) -> tuple[Tree, Comments]:
        outline, has_model = self._outline, False
        pending: list[str] = []
        for number, raw in enumerate(re.split(r"\r\n?|\n", text.rstrip()), start=1):
            content = raw.partition("#")[0]
            comment = raw[len(content) :].rstrip()
            if model := MODEL_LINE.fullmatch(content.strip()):
                if model[1] != self._model_id:
                    outline.fail(number, f"these tags are for model {model[1]}, not this corpus's ({self._model_id}).")
                self._comments.head += [*pending, comment] if comment else pending
                has_model, pending = True, []
            elif content.strip():
                self._read_line(number, content, pending, comment)
                pending = []
            elif comment or pending or outline.roots:
                pending.append(raw.rstrip())
        if not has_model or not outline.roots:
            raise StructurerError(f"{outline.source} needs the line 'model = {self._model_id}', then its tags.")
        self._comments.tail = pending
        tree = Tree(tuple(map(self._tag, outline.roots)))
        self._check_cover()
        return tree, self._comments

    def _read_line(self, number: int, content: str, above: list[str], beside: str) -> None:
        outline = self._outline
        name, *rest = (part.strip() for part in _SETTING.split(content))
        given = dict(zip(rest[::2], rest[1::2], strict=True))
        if not name or 2 * len(given) < len(rest) or any("=" in part for part in (name, *rest)):
            outline.fail(number, "a line holds a name, then any of id=, clusters= and origin=, each once.")
        if "id" in given and not re.fullmatch(r"[1-9][0-9]{0,8}", given["id"]):
            outline.fail(number, f"an id is a whole number from 1, not '{given['id']}'.")
        clusters, origin = (self._clusters(number, given.get(key, "")) for key in ("clusters", "origin"))
        id_ = int(given["id"]) if "id" in given else None
        outline.add(number, content, name, _Settings(id_, clusters, origin, above, beside))
        for cluster in clusters:
            outline.claim(f"cluster {cluster}", number)
        if id_:
            outline.claim(f"id {id_}", number)

    def _clusters(self, number: int, listing: str) -> tuple[Cluster, ...]:
        clusters = []
        for item in listing.replace(",", " ").split():
            parts = _CLUSTER.fullmatch(item)
            if not parts or not self._partitions.has(cluster := Cluster(parts[1], int(parts[2]))):
                self._outline.fail(number, f"this corpus has no cluster '{item}'.")
            clusters.append(cluster)
        return tuple(clusters)

    def _tag(self, line: Line[_Settings]) -> Tag:
        settings = line.details
        if line.children and settings.clusters:
            self._outline.fail(line.number, f"'{line.name}' has clusters and children; only a leaf has clusters.")
        if not line.children and not settings.clusters:
            self._outline.fail(line.number, f"'{line.name}' is empty. Give it clusters=, or indent tags under it.")
        id_ = settings.id or self._id_from_name(line)
        if settings.above:
            self._comments.above[id_] = settings.above
        if settings.beside:
            self._comments.beside[id_] = settings.beside
        return Tag(id_, line.name, tuple(map(self._tag, line.children)), settings.clusters, settings.origin)

    def _id_from_name(self, line: Line[_Settings]) -> int:
        id_ = FIRST_HAND_ID + crc32(line.name.encode()) % (9 * FIRST_HAND_ID)
        while self._outline.is_claimed(f"id {id_}"):
            id_ += 1
        self._outline.claim(f"id {id_}", line.number)
        return id_

    def _check_cover(self) -> None:
        """Every chunk stands in one leaf: the clusters make up one rung, where a split may stand for some."""
        fail = self._outline.fail
        lines = {cluster: line.number for line in self._outline.lines for cluster in line.details.clusters}
        for split, within in reversed(self._partitions.splits.items()):
            if any(cluster.partition == split for cluster in lines):
                number = self._take_all(split, lines)
                for cluster in within:
                    if cluster in lines:
                        fail(lines[cluster], f"{split} on line {number} already holds the chunks of {cluster}.")
                    lines[cluster] = number
        # Between them, the fields and the headings hold each chunk once, as a rung does.
        rungs = {cluster: FIELDS if cluster.partition == HEADINGS else cluster.partition for cluster in lines}
        rung = Counter(rungs.values()).most_common(1)[0][0]
        for cluster, number in lines.items():
            if rungs[cluster] != rung:
                fail(number, f"{cluster} is not of rung {rung}, as the other clusters are.")
        self._take_all(rung, lines)
        if rung == FIELDS and HEADINGS in self._partitions.sizes:
            self._take_all(HEADINGS, lines)

    def _take_all(self, partition: str, lines: dict[Cluster, int]) -> int:
        """Take a partition's clusters out, and return the first of their lines."""
        clusters = [Cluster(partition, number + 1) for number in range(self._partitions.sizes[partition])]
        for cluster in clusters:
            if cluster not in lines:
                raise StructurerError(f"{self._outline.source}: cluster {cluster} stands in no leaf. Add it to one.")
        return min(map(lines.pop, clusters))
