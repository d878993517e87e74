"""The tree as a text file that people read, edit and keep."""

import re
from dataclasses import dataclass, field
from itertools import count
from typing import NoReturn

from structurer.corpus.model_card import ModelCard
from structurer.errors import StructurerError
from structurer.induction.tree import Cluster, Tag, Tree
from structurer.text.xml_names import tag_name_fault

_HEADER = """\
# The tags of this corpus, one a line. Children are indented under their parent.
# Change a name, move a line or add a parent here: search and exports follow at once.
#   id        stays with the tag for good; a new tag needs none
#   clusters  the chunks of a leaf; P6.3 is cluster 3 of rung P6, and each cluster stands in one leaf
#   origin    where the tag arose in the ladder
"""
_MODEL_LINE = re.compile(r"model\s*=\s*(\w+)")
_SETTING = re.compile(r"\s+(id|clusters|origin)\s*=\s*")
_CLUSTER = re.compile(r"(\w+)\.(\d{1,3})", re.ASCII)


def format_tags(tree: Tree, card: ModelCard) -> str:
    labels = {tag.id: "  " * (len(tree.paths[tag.id]) - 1) + tag.name for tag in tree.tags}
    width = max(map(len, labels.values()))
    lines = [_HEADER, f"model = {card.id}\n"]
    for tag in tree.tags:
        lists = {"clusters": tag.clusters, "origin": tag.origin}
        settings = [f"{key}={','.join(map(str, clusters))}" for key, clusters in lists.items() if clusters]
        lines.append("  ".join([labels[tag.id].ljust(width), f"id={tag.id:<2}", *settings]).rstrip())
    return "\n".join(lines) + "\n"


def parse_tags(text: str, card: ModelCard, source: str) -> Tree:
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


class _Parser:
    def __init__(self, card: ModelCard, source: str) -> None:
        self._card, self._source = card, source
        self._seen: dict[str, int] = {}

    def parse(self, text: str) -> Tree:
        top = _Line(0, -1)
        open_lines, ids, has_model = [top], [0], False
        for number, raw in enumerate(text.expandtabs(4).splitlines(), start=1):
            content = raw.partition("#")[0].rstrip()
            if model := _MODEL_LINE.fullmatch(content.strip()):
                if model[1] != self._card.id:
                    self._fail(number, f"these tags are for model {model[1]}, not this corpus's ({self._card.id}).")
                has_model = True
            elif content:
                line = self._read_line(number, content)
                while open_lines[-1].indent >= line.indent:
                    open_lines.pop()
                siblings = open_lines[-1].children
                if siblings and siblings[0].indent != line.indent:
                    self._fail(number, f"'{line.name}' lines up with no tag above it. Indent it as its siblings.")
                siblings.append(line)
                open_lines.append(line)
                ids.append(line.id or 0)
        if not has_model or not top.children:
            raise StructurerError(f"{self._source} needs the line 'model = {self._card.id}', then its tags.")
        new_ids = count(max(ids) + 1)
        tree = Tree(tuple(self._tag(line, new_ids) for line in top.children))
        self._check_cover(tree)
        return tree

    def _read_line(self, number: int, content: str) -> _Line:
        name, *rest = _SETTING.split(content.strip())
        settings = dict(zip(rest[::2], rest[1::2], strict=True))
        if "=" in name:
            self._fail(number, "a line holds a name, then any of id=, clusters= and origin=.")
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
            if not parts or not 1 <= int(parts[2]) <= self._card.partitions.get(parts[1], 0):
                self._fail(number, f"this corpus has no cluster '{item}'.")
            clusters.append(Cluster(parts[1], int(parts[2])))
        return tuple(clusters)

    def _tag(self, line: _Line, new_ids: "count[int]") -> Tag:
        if line.children and line.clusters:
            self._fail(line.number, f"'{line.name}' has clusters and children; only a leaf has clusters.")
        if not line.children and not line.clusters:
            self._fail(line.number, f"'{line.name}' is empty. Give it clusters=, or indent tags under it.")
        children = tuple(self._tag(child, new_ids) for child in line.children)
        return Tag(line.id or next(new_ids), line.name, children, line.clusters, line.origin)

    def _check_cover(self, tree: Tree) -> None:
        used = [cluster for leaf in tree.leaves for cluster in leaf.clusters]
        rung = used[0].partition
        for cluster in used:
            if cluster.partition != rung:
                self._fail(self._seen[f"cluster {cluster}"], f"{cluster} is not of rung {rung}, as the first is.")
        for number in range(1, self._card.partitions[rung] + 1):
            if Cluster(rung, number) not in used:
                raise StructurerError(f"{self._source}: cluster {rung}.{number} stands in no leaf. Add it to one.")

    def _fail(self, number: int, cause: str) -> NoReturn:
        raise StructurerError(f"{self._source}, line {number}: {cause}")
