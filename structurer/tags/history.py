"""What the tags have been: versions of the tag file to go back to, former names, and the heirs of lost ids."""

import base64
import codecs
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from structurer.arrays import Floats
from structurer.files import FORMAT_VERSION, check_format
from structurer.tags.carrying import Draft
from structurer.tags.tag_file import FIRST_HAND_ID, MODEL_LINE
from structurer.tags.tree import Cluster, Tag, Tree, ids_named

HISTORY = "tag-history.json"
UNDO_STEPS = 100
HAND_EDIT = "edit by hand"


@dataclass(frozen=True)
class Version:
    action: str
    """The edit that led to it."""
    text: str
    drafts: dict[int, Draft]


class RecordedSplit(NamedTuple):
    """All that another copy of the folder needs to make the same split."""

    within: tuple[Cluster, ...]
    parts: int
    packed_weights: str = ""
    """Without them, the split can only be clustered again. They are numbers, and give away no word."""

    @classmethod
    def of(cls, within: tuple[Cluster, ...], weights: Floats) -> "RecordedSplit":
        return cls(within, weights.shape[1], base64.b64encode(zlib.compress(weights.astype("<f4").tobytes())).decode())

    def weights(self, feature_count: int) -> Floats | None:
        """(features, parts), or None if they are missing or of another shape."""
        try:
            size = 4 * feature_count * self.parts
            unpacked = zlib.decompressobj().decompress(base64.b64decode(self.packed_weights), size + 1)
            return np.frombuffer(unpacked, "<f4").reshape(feature_count, self.parts)
        except (ValueError, OverflowError, zlib.error):
            return None


@dataclass(frozen=True)
class _Header:
    format: int


@dataclass
class TagHistory:
    versions: list[Version] = field(default_factory=list)
    paths: dict[str, int] = field(default_factory=dict)
    """Every path that a tag has had, with its id; the latest last."""
    heirs: dict[int, int] = field(default_factory=dict)
    clusters: dict[int, frozenset[Cluster]] = field(default_factory=dict)
    """Of each tag of the last tree seen."""
    splits: list[RecordedSplit] = field(default_factory=list)
    """S1, S2 …"""
    last_id: int = 0

    @classmethod
    def read(cls, content: bytes, source: Path) -> "TagHistory":
        """A history that is missing or damaged starts again: the tags themselves do not depend on it."""
        content = content.removeprefix(codecs.BOM_UTF8)
        try:
            check_format(msgspec.json.decode(content, type=_Header).format, source)
            return msgspec.json.decode(content, type=cls)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return cls()

    @property
    def model_id(self) -> str | None:
        """Of the last version."""
        line = MODEL_LINE.search(self.versions[-1].text) if self.versions else None
        return line[1] if line else None

    def text(self) -> str:
        """A field a line, for git."""
        clusters = {id_: sorted(held) for id_, held in self.clusters.items()}
        fields = {"format": FORMAT_VERSION, **vars(self), "clusters": clusters}
        lines = (f'"{key}": {msgspec.json.encode(value).decode()}' for key, value in fields.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def catch_up(self, text: str) -> None:
        """Make the tag file, as it is now, the last version."""
        if self.versions and self.versions[-1].text == text:
            return
        if len(self.versions) > 1 and self.versions[-2].text == text:
            # The last edit was cut short, or was taken back by hand.
            self.versions.pop()
        else:
            self.push(Version(HAND_EDIT, text, self.versions[-1].drafts if self.versions else {}))

    def push(self, version: Version) -> None:
        self.versions = [*self.versions[-UNDO_STEPS:], version]

    def see(self, tree: Tree) -> None:
        """Take note of the names of a tree, and of where it holds the clusters of the tags that it lacks."""
        held = {tag.id: tag.all_clusters for tag in tree.tags}
        for gone in self.clusters.keys() - held.keys():
            lost = self.clusters[gone]
            holders = [tag for tag in tree.tags if lost == held[tag.id] or (lost < held[tag.id] and tag.clusters)]
            # The parts of a split that was taken back are in the leaf that was their parent.
            holders = holders or [leaf for leaf in tree.leaves if lost <= self.clusters.get(leaf.id, frozenset())]
            if holders:
                self.heirs[gone] = holders[-1].id
        self.clusters = held
        for tag in tree.tags:
            self.heirs.pop(tag.id, None)
            self.paths.pop(tree.path(tag), None)
            self.paths[tree.path(tag)] = tag.id
        self.last_id = max([self.last_id, *(id_ for id_ in held if id_ < FIRST_HAND_ID)])

    def see_ids(self, tag_file: bytes) -> None:
        """Take note of the ids in a tag file that cannot be read as a tree."""
        ids = map(int, re.findall(rb"\sid\s*=\s*(\d{1,5})\b", tag_file.replace(b"\0", b"")))
        self.last_id = max([self.last_id, *ids])

    def new_ids(self) -> Iterator[int]:
        while True:
            self.last_id += 1
            yield self.last_id

    def follow(self, tag_id: int, tree: Tree) -> Tag | None:
        for _ in range(len(self.heirs)):
            tag_id = tag_id if tag_id in tree.by_id else self.heirs.get(tag_id, tag_id)
        return tree.by_id.get(tag_id)

    def find(self, name: str, tree: Tree) -> Tag | None:
        """The tag that last had this name or path, or its heir."""
        ids = ids_named(name, ((id_, path.split("/")) for path, id_ in self.paths.items()))
        return self.follow(ids[-1], tree) if ids else None

    def owners(self, tree: Tree) -> dict[str, int]:
        """By each past or present name that still stands for a tag, that tag's id."""
        ids = {path.rpartition("/")[2]: id_ for path, id_ in self.paths.items()}
        return {name: tag.id for name, id_ in ids.items() if (tag := self.follow(id_, tree))}
