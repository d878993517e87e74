"""The nodes of a corpus's XML as arrays, with a row for each node but the attributes, in document order.

A node's *key* is its row, shifted, plus the *slot* of an attribute. So keys too sort in document order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structurer.arrays import Bools, Ints, run_starts
from structurer.corpus.columns import column_of
from structurer.corpus.corpus import Corpus
from structurer.corpus.xml import FORBIDDEN, attribute_names, inline_names
from structurer.query.results import NO_DOCUMENT, Item

Objects = NDArray[np.object_]
SLOT_BITS = 16
SLOTS = (1 << SLOT_BITS) - 1
ROOT, TEXT, CORPUS, DOC, S = range(5)
"""The first codes of names. Those of the tags follow, and then those of inline elements."""
CORPUS_KEY = 1 << SLOT_BITS
_PAGE_CHARACTERS = 1 << 20
_SUSPECT_BYTES = np.isin(np.arange(256), [*range(9), 11, 12, *range(14, 32), 0xED, 0xEF])
"""Every character that XML cannot hold starts with one of these."""


class Detail(IntEnum):
    """Which nodes a table holds, besides those of the levels before."""

    DOCUMENTS = 0
    ELEMENTS = 1
    TEXTS = 2
    INLINES = 3


def objects(values: Iterable[Any]) -> Objects:
    return np.fromiter(values, object)


def attribute_slots(corpus: Corpus) -> dict[int, list[str]]:
    """By the code of an element's name, its attributes in order, from slot 1."""
    columns = attribute_names(corpus.store.columns).values()
    return {CORPUS: ["xml:space"], DOC: ["id", *columns], S: ["p", "entropy", "clusters", "heading"]}


class NodeTable(ABC):
    """Indexing it with keys gives the nodes' string values."""

    codes: Ints
    parents: Ints
    ends: Ints
    """The row after each node's last descendant."""
    document_rows: Ints

    def __init__(self, corpus: Corpus, numbers: Ints, detail: Detail) -> None:
        self.corpus, self.numbers, self.detail = corpus, numbers, detail
        self.names = ["", "", "corpus", "doc", "s", *(tag.name for tag in corpus.tree.tags)]
        self.first_inline = len(self.names)
        self.names += inline_names(corpus)
        self._slots = attribute_slots(corpus)
        self._inline_attributes: dict[int, dict[str, str]] = {}
        self._columns: dict[int, tuple[Ints, Objects]] = {}
        self._rows: dict[tuple[str, str | None], Ints] = {}
        self._families: dict[tuple[str, str | None], tuple[Ints, Ints]] = {}

    @abstractmethod
    def chunks(self, rows: Ints) -> tuple[Ints, Ints]:
        """The first and the end of the chunks that each node covers or stands in."""

    @abstractmethod
    def _spans(self, rows: Ints) -> tuple[Ints, Ints]:
        """Where the text of each node inside a document starts and ends."""

    def passing(self, kind: str, name: str | None) -> Bools:
        """Which codes pass a node test."""
        codes = np.arange(len(self.names))
        if kind == "element":
            return np.array([code >= CORPUS and name in (None, own) for code, own in enumerate(self.names)])
        passes: Bools = codes >= 0 if kind == "node" else codes == {"text": TEXT, "document-node": ROOT}.get(kind, -1)
        return passes

    def rows(self, kind: str, name: str | None) -> Ints:
        """Those that pass a node test."""
        if (kind, name) not in self._rows:
            self._rows[kind, name] = np.flatnonzero(self.passing(kind, name)[self.codes])
        return self._rows[kind, name]

    def families(self, kind: str, name: str | None) -> tuple[Ints, Ints]:
        """The same rows with siblings together, and their order as numbers to search in: see `family_order`."""
        if (kind, name) not in self._families:
            order = self.family_order(self.rows(kind, name))
            order.sort(kind="stable")
            self._families[kind, name] = order.astype(np.int32), order
        return self._families[kind, name]

    def family_order(self, rows: Ints) -> Ints:
        return self.parents[rows].astype(np.int64) << 32 | rows

    def documents(self, keys: Ints) -> Ints:
        """The number of each node's document, or NO_DOCUMENT."""
        rows = keys >> SLOT_BITS
        places = np.searchsorted(self.document_rows, rows, side="right") - 1
        if not len(self.numbers):
            return places
        return np.where(
            (places >= 0) & (rows < self.ends[self.document_rows[places]]), self.numbers[places], NO_DOCUMENT
        )

    def attributes(self, rows: Ints, name: str | None) -> tuple[Ints, Ints]:
        """The keys of these nodes' attributes, with the place of each one's owner among the rows."""
        codes, owners, slots = self.codes[rows], [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for code, names in self._slots.items():
            for slot in (slot for slot, own in enumerate(names, start=1) if name in (None, own)):
                if len(places := np.flatnonzero(codes == code)):
                    owners.append(places[self._has_attribute(code, slot, rows[places])])
                    slots.append(np.full(len(owners[-1]), slot))
        inline = [
            (place, slot)
            for place in np.flatnonzero(codes >= self.first_inline).tolist()
            for slot, own in enumerate(self._inline_attributes[int(rows[place])], start=1)
            if name in (None, own)
        ]
        pairs = np.array(inline, np.int64).reshape(-1, 2)
        places, found = np.concatenate([*owners, pairs[:, 0]]), np.concatenate([*slots, pairs[:, 1]])
        order = np.argsort(places, kind="stable")
        return places[order], (rows[places].astype(np.int64) << SLOT_BITS | found)[order]

    def _has_attribute(self, code: int, slot: int, rows: Ints) -> Bools | slice:
        if code == DOC and slot > 1:
            codes, strings = self._attribute_values(code, slot, rows)
            return strings[codes].astype(np.bool_)
        if code == S and self._slots[S][slot - 1] == "heading":
            return self.corpus.chunks.is_heading[self.chunks(rows)[0]]
        return slice(None)

    def attribute_values(self, keys: Ints) -> tuple[Ints, Objects]:
        """As places in a list of strings, since few are distinct."""
        rows = keys >> SLOT_BITS
        kinds = self.codes[rows].astype(np.int64) << SLOT_BITS | keys & SLOTS
        if len(kinds) and (kinds == kinds[0]).all():
            return self._attribute_values(*divmod(int(kinds[0]), 1 << SLOT_BITS), rows)
        places, lists = np.zeros(len(keys), np.int64), [objects([])]
        for kind in set(kinds.tolist()):
            own, strings = self._attribute_values(kind >> SLOT_BITS, kind & SLOTS, rows[kinds == kind])
            places[kinds == kind] = own.astype(np.int64) + sum(map(len, lists))
            lists.append(strings)
        return places, np.concatenate(lists)

    def _attribute_values(self, code: int, slot: int, rows: Ints) -> tuple[Ints, Objects]:
        corpus, each = self.corpus, np.arange(len(rows))
        if code >= self.first_inline:
            return each, objects([*self._inline_attributes[row].values()][slot - 1] for row in rows.tolist())
        name = self._slots[code][slot - 1]
        if code == DOC:
            numbers = self.documents(rows << SLOT_BITS)
            if name == "id":
                return each, objects(FORBIDDEN.sub(" ", id_) for id_ in corpus.store.ids(numbers))
            if slot not in self._columns:
                column = column_of(corpus.columns, corpus.store, corpus.store.columns[slot - 2])
                strings = (FORBIDDEN.sub(" ", text) if text.strip() else "" for text in ("", *column.values))
                self._columns[slot] = column.codes, objects(strings)
            return self._columns[slot][0][numbers], self._columns[slot][1]
        if name in ("xml:space", "heading"):
            return np.zeros_like(each), objects(["true" if name == "heading" else "preserve"])
        chunks = self.chunks(rows)[0]
        if name == "clusters":
            table = np.ascontiguousarray(corpus.chunks.clusters[chunks, : len(corpus.card.partitions.rungs)])
            whole_rows = table.view(f"S{table.shape[1] * table.itemsize}").ravel()
            _, firsts, places = np.unique(whole_rows, return_index=True, return_inverse=True)
            return places, objects(" ".join(map(str, clusters)) for clusters in table[firsts].tolist())
        if name == "p":
            hundredths = corpus.assignments(chunks)[1].astype(np.int64)
        else:
            hundredths = np.rint(corpus.chunks.entropies[chunks].astype(np.float64) * 100).astype(np.int64)
        return hundredths, objects(f"{value / 100:.2f}" for value in range(hundredths.max() + 1))

    def node_names(self, keys: Ints) -> tuple[Ints, Objects]:
        """As places in a list of strings."""
        rows, slots = keys >> SLOT_BITS, keys & SLOTS
        places, names = self.codes[rows].astype(np.int64), list(self.names)
        codes = np.where(slots > 0, places, ROOT)
        for code, own in self._slots.items():
            places[codes == code] = len(names) + slots[codes == code] - 1
            names += own
        for place in np.flatnonzero(codes >= self.first_inline).tolist():
            places[place] = len(names)
            names.append([*self._inline_attributes[int(rows[place])]][slots[place] - 1])
        return places, objects(names)

    def __getitem__(self, keys: Ints) -> Objects:
        strings = np.empty(len(keys), object)
        for places, own in self.texts(keys):
            strings[places] = objects(own)
        return strings

    def lengths(self, keys: Ints) -> Ints:
        """Of the string values. Those inside documents are not read."""
        lengths, is_inner = np.zeros(len(keys), np.int64), self._are_stretches(keys, self.documents(keys))
        starts, stops = self._spans(keys[is_inner] >> SLOT_BITS)
        lengths[is_inner], lengths[~is_inner] = stops - starts, [*map(len, self[keys[~is_inner]])]
        return lengths

    def texts(self, keys: Ints, sieve: Callable[[bytes], bool] | None = None) -> Iterator[tuple[Ints, Iterable[str]]]:
        """Places among the keys, with their string values, for a page of documents at a time.

        Nodes may be left out if their document's text, as UTF-8, does not pass the sieve.
        """
        numbers = self.documents(keys)
        is_inner, is_attribute = self._are_stretches(keys, numbers), (keys & SLOTS) > 0
        if is_attribute.any():
            codes, values = self.attribute_values(keys[is_attribute])
            yield np.flatnonzero(is_attribute), values[codes]
        if len(outer := np.flatnonzero(~is_inner & ~is_attribute)):
            is_whole = keys[outer] <= CORPUS_KEY
            whole = "\n".join(["", *self[self.document_rows << SLOT_BITS], ""]) if is_whole.any() else ""
            yield outer, objects(["\n", whole])[is_whole.astype(np.intp)]
        places = np.flatnonzero(is_inner)
        places = places[np.argsort(numbers[places], kind="stable")]
        is_first = run_starts(numbers[places])
        firsts, owners = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        pages = np.cumsum(self.corpus.chunks.text_lengths[numbers[places[firsts]]], dtype=np.int64) // _PAGE_CHARACTERS
        for start, stop in pairwise([*firsts[run_starts(pages)].tolist(), len(places)]):
            chosen, own = places[start:stop], owners[start:stop] - owners[start]
            encoded = self.corpus.store.encoded_texts(numbers[chosen[is_first[start:stop]]])
            if sieve:
                passes = np.fromiter(map(sieve, encoded), np.bool_)
                encoded, chosen = [*compress(encoded, passes)], chosen[passes[own]]
                own = (np.cumsum(passes) - 1)[own[passes[own]]]
            starts, stops = self._spans(keys[chosen] >> SLOT_BITS)
            texts = objects(_decoded(encoded))[own].tolist()
            yield chosen, [text[a:b] for text, a, b in zip(texts, starts.tolist(), stops.tolist(), strict=True)]

    @staticmethod
    def _are_stretches(keys: Ints, numbers: Ints) -> Bools:
        are_stretches: Bools = (keys & SLOTS == 0) & (numbers != NO_DOCUMENT)
        return are_stretches

    def _paths(self, rows: Ints) -> Objects:
        distinct, places = np.unique(rows, return_inverse=True)
        paths, codes = np.where(distinct == 1, "/corpus", "").astype(object), self.codes[distinct]
        if (is_inner := distinct > 1).any():
            paths[is_inner] = self._paths(self.parents[distinct[is_inner]])
        for code in set(codes[is_inner].tolist()):
            own = distinct[codes == code]
            if code == DOC:
                positions = self.documents(own.astype(np.int64) << SLOT_BITS) + 1
            else:
                _, order = self.families("text", None) if code == TEXT else self.families("element", self.names[code])
                wanted = self.family_order(own)
                positions = np.searchsorted(order, wanted) - np.searchsorted(order, wanted >> 32 << 32) + 1
            step = self.names[code] or "text()"
            paths[codes == code] += objects(f"/{step}[{position}]" for position in positions.tolist())
        return paths[places]

    def items(self, keys: Ints) -> list[Item]:
        """The text of a node that holds the whole corpus is left out."""
        rows, is_attribute, numbers = keys >> SLOT_BITS, (keys & SLOTS) > 0, self.documents(keys)
        kinds = objects(["document", "text", "element"])[np.minimum(self.codes[rows], CORPUS)]
        paths, values, ids = self._paths(rows), np.full(len(keys), "", object), np.full(len(keys), None)
        places, names = self.node_names(keys[is_attribute])
        paths[is_attribute] += "/@" + names[places]
        kinds[is_attribute], paths[rows == 0] = "attribute", "/"
        values[keys > CORPUS_KEY] = self[keys[keys > CORPUS_KEY]]
        ids[numbers != NO_DOCUMENT] = objects(self.corpus.store.ids(numbers[numbers != NO_DOCUMENT]))
        firsts, ends = self.chunks(rows)
        return list(map(Item, kinds, values, ids, paths, map(range, firsts.tolist(), ends.tolist())))


def _decoded(encoded: list[bytes]) -> list[str]:
    """As the XML holds them. Looking at the bytes first is many times faster than the pattern alone."""
    texts = [text.decode("utf-8", "surrogatepass") for text in encoded]
    joined = np.frombuffer(b"".join(encoded), np.uint8)
    odd = np.flatnonzero(joined - np.uint8(32) >= 0xED - 32)
    owners = np.searchsorted(np.cumsum([*map(len, encoded)]), odd[_SUSPECT_BYTES[joined[odd]]], side="right")
    for place in set(owners.tolist()):
        texts[place] = FORBIDDEN.sub(" ", texts[place])
    return texts
