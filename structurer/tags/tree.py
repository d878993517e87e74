"""The tree of tags."""

import html
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from structurer.errors import StructurerError, did_you_mean
from structurer.text.words import fold

MAX_TAGS = 100


class Cluster(NamedTuple):
    partition: str
    """A rung, such as "P6"."""
    number: int
    """From 1."""

    def __str__(self) -> str:
        return f"{self.partition}.{self.number}"


@dataclass(frozen=True)
class Tag:
    id: int
    """Permanent: it outlives renaming and moving."""
    name: str
    children: tuple["Tag", ...] = ()
    clusters: tuple[Cluster, ...] = ()
    """The chunks of a leaf. A parent has none of its own."""
    origin: tuple[Cluster, ...] = ()
    """Its sources at the highest rung that it reaches."""
    guided: bool = False
    """Whether a guide gave the name. Known only to the build that used the guide."""

    def walk(self) -> Iterator["Tag"]:
        """This tag, then its descendants, parents first."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def leaves(self) -> list["Tag"]:
        return [tag for tag in self.walk() if not tag.children]

    @property
    def all_clusters(self) -> frozenset[Cluster]:
        return frozenset(cluster for tag in self.walk() for cluster in tag.clusters)

    @property
    def origin_text(self) -> str:
        """As in "3,4 (P4)"."""
        numbers = ",".join(str(source.number) for source in self.origin)
        return f"{numbers} ({self.origin[0].partition})" if self.origin else ""


@dataclass(frozen=True)
class Tree:
    roots: tuple[Tag, ...]
    """The tags that stand directly in a document."""

    @cached_property
    def tags(self) -> list[Tag]:
        return [tag for root in self.roots for tag in root.walk()]

    @cached_property
    def leaves(self) -> list[Tag]:
        """A chunk's *leaf number* is its leaf's place in this list."""
        return [tag for tag in self.tags if not tag.children]

    @cached_property
    def by_id(self) -> dict[int, Tag]:
        return {tag.id: tag for tag in self.tags}

    @cached_property
    def paths(self) -> dict[int, tuple[str, ...]]:
        """By tag id, the names from a root down to the tag."""
        paths: dict[int, tuple[str, ...]] = {root.id: (root.name,) for root in self.roots}
        for tag in self.tags:
            paths.update({child.id: (*paths[tag.id], child.name) for child in tag.children})
        return paths

    def path(self, tag: Tag) -> str:
        return "/".join(self.paths[tag.id])

    def leaf_numbers(self, tag: Tag) -> range:
        """The leaves under a tag, which are always neighbours."""
        leaves = tag.leaves
        first = [leaf.id for leaf in self.leaves].index(leaves[0].id)
        return range(first, first + len(leaves))

    def __str__(self) -> str:
        return "\n".join("  " * (len(self.paths[tag.id]) - 1) + tag.name for tag in self.tags)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def has(self, name: str) -> bool:
        return len(ids_named(name, self.paths.items())) == 1

    def find(self, name: str) -> Tag:
        """The tag with this name or path. Case and accents count only where they tell two tags apart."""
        if len(found := ids_named(name, self.paths.items())) == 1:
            return self.by_id[found[0]]
        names = [tag.name for tag in self.tags]
        raise StructurerError(f"There is no tag '{name}'.{did_you_mean(name, names)} Tags: {', '.join(names)}.")

    def renamed(self, names: dict[int, str]) -> "Tree":
        """With new names, by tag id."""

        def rename(tag: Tag) -> Tag:
            return replace(tag, name=names.get(tag.id, tag.name), children=tuple(map(rename, tag.children)))

        return Tree(tuple(map(rename, self.roots)))


def ids_named(name: str, paths: Iterable[tuple[int, Sequence[str]]]) -> list[int]:
    """The ids whose path ends in this name or path: exactly or, failing that, blind to case and accents."""
    if not isinstance(name, str):
        raise StructurerError(f"Give a tag's name or path, as text, not {name!r:.80}.")
    readings: list[Callable[[str], object]] = [str, lambda text: [*map(fold, text.split("-"))]]
    paths = list(paths)
    for read in readings:
        wanted = [read(step) for step in name.strip("/").split("/")]
        if found := [id_ for id_, path in paths if [*map(read, path[-len(wanted) :])] == wanted]:
            return found
    return []
