"""Keyword search on the index.

A query is matched against *units*: documents, the elements at one depth of the tree, or single chunks. Each part of it
gives the uses of terms that count, and a unit matches when it holds such a use.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from structurer.arrays import Bools, Floats, Ints, distinct, highest, offsets_of, ranges, run_starts, take_groups
from structurer.corpus.corpus import Corpus
from structurer.corpus.index import Index
from structurer.errors import StructurerError, option
from structurer.query.keywords import AllOf, AnyOf, Keywords, Node, Term, Within
from structurer.query.terms import Occurrences, occurrences
from structurer.tags.tree import Tag, Tree
from structurer.text.languages import stemmer

FIRST_PAGE = 20
"""The most hits that a page or a command shows by default."""
_BM25_SATURATION = 1.2
_BM25_LENGTH_EFFECT = 0.75
_DOCUMENTS, _CHUNKS = 0, 1 << 30
"""The depths of the units that are not elements."""
_FEW = 16
"""Skipping through a term's uses beats reading them all when it has this many for each use of another term."""
_KEPT_SPREADS = 2000
_NONE = np.zeros(0, np.int64)


def parse_keywords(corpus: Corpus, query: str, exact: bool = False, stem: bool = False) -> Keywords:
    """With the corpus's tags, spellings and stems."""
    if stem and not stemmer(language := corpus.index.language):
        found = f"there is no stemmer for this one's, '{language}'" if language else "this one's could not be told"
        raise StructurerError(f"{option('stem')} needs the corpus's language, and {found}. Try a prefix, as in: park*.")
    return Keywords.parse(query, exact, tree=corpus.tree, index=corpus.index, stem=stem)


class Scope(NamedTuple):
    """Where to search: in one element of any of `tags`, or else in the document; and never in those of `not_in`."""

    tags: tuple[Tag, ...] = ()
    not_in: tuple[Tag, ...] = ()

    @classmethod
    def of(cls, corpus: Corpus, tags: Sequence[Tag | str] = (), not_in: Sequence[Tag | str] = ()) -> "Scope":
        return cls(*(tuple(t if isinstance(t, Tag) else corpus.find_tag(t) for t in own) for own in (tags, not_in)))


class _Layout:
    """What a tree makes of the chunks. Kept for as long as the corpus is open."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.units = tree, dict[int, Ints]()
        paths = [tree.paths[leaf.id] for leaf in tree.leaves]
        self.leaves_under = {
            tag_id: np.array([path[: len(own)] == own for path in paths]) for tag_id, own in tree.paths.items()
        }
        self.depth = max(map(len, paths))
        places = {tree.paths[tag.id]: place for place, tag in enumerate(tree.tags)}
        self.tag_of_leaf = {
            depth: np.array([places[path[:depth]] for path in paths]) for depth in range(1, self.depth + 1)
        }
        """By depth, the place in `tree.tags` of the tag over each leaf, or of the leaf itself if it is less deep."""
        self.tags_over = np.array(
            [
                [places[path[:depth]] if depth <= len(path) else len(places) for path in paths]
                for depth in self.tag_of_leaf
            ],
            np.int32,
        )
        """(depths, leaves): the same, but a leaf that is less deep has the place after the last."""
        self.paths = [*map(tree.path, tree.tags)]
        self.tag_bits = len(places).bit_length()
        self.spreads: dict[tuple[str, bool, bool], dict[str, int]] = {}
        """Of recent keywords. They hold for every page, choice of tags, need and mark."""


_layouts: "WeakKeyDictionary[Index, _Layout]" = WeakKeyDictionary()


class Uses(NamedTuple):
    """Some of a term's occurrences, in the order of the corpus."""

    everywhere: Occurrences
    rows: Ints | None
    """None stands for all."""
    chunks: Ints

    def take(self, places: Ints) -> "Uses":
        return Uses(self.everywhere, places if self.rows is None else self.rows.take(places), self.chunks.take(places))

    def keep(self, kept: Bools) -> "Uses":
        return self.take(kept.nonzero()[0])

    def between(self, firsts: Ints, ends: Ints) -> "Uses":
        """Those that start in these ranges of chunks."""
        starts, stops = self.chunks.searchsorted(np.array([firsts, ends], self.chunks.dtype))
        return self.take(ranges(starts, stops - starts))

    def joined(self, other: "Uses") -> "Uses":
        kept = np.zeros(len(self.everywhere.chunks), np.bool_)
        kept[self.own_rows] = kept[other.own_rows] = True
        return Uses(self.everywhere, None, self.everywhere.chunks).keep(kept)

    @property
    def own_rows(self) -> Ints | slice:
        return slice(None) if self.rows is None else self.rows


Found = dict[Term, Uses]


@dataclass(frozen=True)
class Matches:
    """The documents that match. Scores and their order are worked out when they are asked for."""

    corpus: Corpus
    numbers: Ints
    """Ascending."""
    found: Found
    """The uses that count, in these documents and perhaps in others."""
    scoring: Callable[[], Floats]
    """Gives a score for each of `numbers`."""
    allowed: Bools | None = None
    """Where there are no keywords: for each leaf, whether it was searched. None if all were."""
    counts: Sequence[tuple[Ints, Ints]] = ()
    """For each term of `found`, the documents that hold its uses, and how many each holds."""
    leaders: dict[int, float] = field(default_factory=dict)
    """The places and scores of the best few, best first, where those are known sooner than the others."""

    def keep(self, kept: Bools) -> "Matches":
        places = kept.nonzero()[0]
        return replace(
            self, numbers=self.numbers.take(places), scoring=lambda: self.own_scores.take(places), leaders={}
        )

    @cached_property
    def own_scores(self) -> Floats:
        return self.scoring()

    def best(self, count: int | None = None) -> Ints:
        """The places in `numbers` of the best documents. Ties keep the input's order."""
        if count is not None and count <= len(self.leaders):
            return np.fromiter(self.leaders, np.int64, count)
        return highest(self.own_scores, count)

    def scores_at(self, places: Ints) -> Floats:
        if len(places) <= len(self.leaders) and self.leaders.keys() >= {*places.tolist()}:
            return np.array([self.leaders[place] for place in places.tolist()])
        return self.own_scores.take(places)

    def sums(self, of_chunks: Callable[[Ints], Ints]) -> Ints:
        """For each document, the sum over its uses of their chunks' values. Integers add up several times faster."""
        sums = np.zeros(len(self.numbers), np.int64)
        for uses, (holders, frequencies) in zip(self.found.values(), self.counts, strict=True):
            running = offsets_of(of_chunks(uses.chunks)).take(offsets_of(frequencies))
            own = running[1:] - running[:-1]
            if not np.array_equal(holders, self.numbers):
                of_all = np.zeros(len(self.corpus), np.int64)
                of_all[holders] = own
                own = of_all.take(self.numbers)
            sums += own
        return sums

    @cached_property
    def documents(self) -> Ints:
        """The numbers, best first."""
        return self.numbers.take(self.best())

    @cached_property
    def uses(self) -> list[Uses]:
        """For each term, those in these documents."""
        is_match = np.zeros(len(self.corpus), np.bool_)
        is_match[self.numbers] = True
        document_of = self.corpus.chunks.document_of_chunk
        return [uses.keep(is_match.take(document_of.take(uses.chunks))) for uses in self.found.values()]

    @property
    def chunks(self) -> Ints:
        """The chunk in which each use starts. With no keywords, all that were searched in these documents."""
        if self.found:
            return np.concatenate([uses.chunks for uses in self.uses])
        _, chunks = take_groups(self.corpus.chunks.chunk_offsets, self.numbers)
        return chunks if self.allowed is None else chunks[self.allowed[self.corpus.leaves[chunks]]]

    @property
    def positions(self) -> Ints:
        """Those at which a use starts, ascending."""
        firsts = self.corpus.index.first_positions
        starts = [firsts.take(uses.chunks) + uses.everywhere.places[uses.own_rows] for uses in self.uses]
        return distinct(np.sort(np.concatenate([_NONE, *starts])))


class Finder:
    """Answers several questions about one query, and looks each term up once. With no keywords, all text matches."""

    def __init__(self, corpus: Corpus, keywords: Keywords | None) -> None:
        self.corpus, self.keywords = corpus, keywords
        self._occurrences: dict[Term, Occurrences] = {}

    def find(self, scope: Scope) -> Matches:
        if self.keywords is None:
            numbers = self._with_text_in(scope)
            return Matches(self.corpus, numbers, {}, lambda: np.zeros(len(numbers)), self._allowed(scope))
        root = self.keywords.root
        if scope.tags:
            root = AnyOf(tuple(Within(tag, root) for tag in scope.tags))
        found = self._evaluate(root, _DOCUMENTS, self._allowed(Scope(not_in=scope.not_in)))
        counts = [_counted(self.corpus.chunks.document_of_chunk.take(uses.chunks)) for uses in found.values()]
        numbers = _union([holders for holders, _ in counts])
        return Matches(self.corpus, numbers, found, lambda: self._bm25(numbers, found, counts), counts=counts)

    def documents(self, scope: Scope) -> Ints:
        """The numbers of those that match, ascending."""
        return self.find(scope).numbers

    def elements(self, tag: Tag) -> Ints:
        """The first chunk of each element of the tag that matches, ascending."""
        depth = len(self.corpus.tree.paths[tag.id])
        units = self._units(depth)
        return units.searchsorted(distinct(units.take(self._counting(depth, self._allowed(Scope((tag,)))))))

    def chunks(self) -> Ints:
        """Those that match alone, ascending."""
        return distinct(self._counting(_CHUNKS, None))

    def spread(self, among: Bools | None = None) -> dict[str, int]:
        """By the path of each tag, how many documents match inside it. `among` says which documents count."""
        if among is not None or self.keywords is None:
            return self._spread(among)
        kept, key = self._layout.spreads, (self.keywords.query, self.keywords.exact, self.keywords.stem)
        if (spread := kept.get(key)) is None:
            if len(kept) >= _KEPT_SPREADS:
                kept.clear()
            spread = kept[key] = self._spread(None)
        return dict(spread)

    def _spread(self, among: Bools | None) -> dict[str, int]:
        layout, root = self._layout, self.keywords and self.keywords.root
        # A use that stays inside its chunk, and needs no other, counts at every depth.
        if root is None or (isinstance(root, Term) and not len(self._everywhere(root).crossing)):
            counts = self._documents_by_tag(self._counting(_CHUNKS, None), layout.tags_over, among)
        else:
            by_depth = [
                self._documents_by_tag(self._counting(depth, None), layout.tags_over[depth - 1 : depth], among)
                for depth in layout.tag_of_leaf
            ]
            counts = sum(by_depth[1:], by_depth[0])
        return dict(zip(layout.paths, counts.tolist(), strict=True))

    def _documents_by_tag(self, chunks: Ints, tags_over: Ints, among: Bools | None) -> Ints:
        """For each tag in these rows of `_Layout.tags_over`, how many documents have one of the chunks inside it."""
        layout = self._layout
        numbers, bits, tag_count = self.corpus.chunks.document_of_chunk.take(chunks), layout.tag_bits, len(layout.paths)
        # Narrow integers sort twice as fast.
        pairs: Ints = numbers.astype(np.int64 if len(self.corpus) << bits >= 1 << 31 else np.int32)
        pairs <<= bits
        pairs |= self.corpus.leaves.take(chunks)
        pairs = distinct(np.sort(pairs if among is None else pairs.compress(among.take(numbers))))
        # The leaves under a tag are neighbours, so a document's pairs inside one tag now stand together.
        leaves = pairs & ((1 << bits) - 1)
        tags = tags_over.take(leaves, axis=1)
        is_first = run_starts(((pairs ^ leaves) | tags).ravel())
        return np.bincount(tags.ravel().compress(is_first), minlength=tag_count + 1)[:tag_count]

    @cached_property
    def _layout(self) -> _Layout:
        layout = _layouts.get(self.corpus.index)
        if layout is None or layout.tree is not self.corpus.tree:
            layout = _layouts[self.corpus.index] = _Layout(self.corpus.tree)
        return layout

    def _units(self, depth: int) -> Ints:
        """For each chunk, the number of its unit."""
        corpus = self.corpus
        if depth == _DOCUMENTS:
            return corpus.chunks.document_of_chunk
        units = self._layout.units
        if depth not in units:
            if depth == _CHUNKS:
                units[depth] = np.arange(len(corpus.chunks), dtype=np.int32)
            else:
                tags = self._layout.tag_of_leaf[depth].astype(np.int16)[corpus.leaves]
                units[depth] = np.cumsum(run_starts(tags) | corpus.index.arrays.opens_document, dtype=np.int32)
        return units[depth]

    def _allowed(self, scope: Scope) -> Bools | None:
        """For each leaf, whether it is in the scope; or None if all are."""
        if not scope.tags and not scope.not_in:
            return None
        inside, barred = ([self._layout.leaves_under[tag.id] for tag in tags] for tags in scope)
        allowed: Bools = (np.any(inside, axis=0) if inside else True) & ~np.any(barred, axis=0)
        return allowed

    def _with_text_in(self, scope: Scope) -> Ints:
        if (allowed := self._allowed(scope)) is None:
            return np.arange(len(self.corpus))
        return distinct(self.corpus.chunks.document_of_chunk[allowed[self.corpus.leaves]])

    def _counting(self, depth: int, allowed: Bools | None) -> Ints:
        """The sorted chunks of the uses that count, in the units of this depth."""
        if self.keywords is None:
            return np.arange(len(self.corpus.chunks))
        chunks = [uses.chunks for uses in self._evaluate(self.keywords.root, depth, allowed).values()]
        return chunks[0] if len(chunks) == 1 else np.sort(np.concatenate([np.zeros(0, np.int32), *chunks]))

    def _evaluate(self, node: Node, depth: int, allowed: Bools | None, near: Found | None = None) -> Found:
        """`near`, if given, says that only the documents of those uses are of interest."""
        match node:
            case Term():
                return {node: self._uses(node, depth, allowed, near)}
            case Within(tag, part):
                inside = self._layout.leaves_under[tag.id]
                depth = max(depth, len(self.corpus.tree.paths[tag.id]))
                return self._evaluate(part, depth, inside if allowed is None else inside & allowed, near)
            case AnyOf(parts):
                return _joined(self._evaluate(part, depth, allowed, near) for part in parts)
            case AllOf():
                return self._all_of(node, depth, allowed, near)

    def _all_of(self, node: AllOf, depth: int, allowed: Bools | None, near: Found | None) -> Found:
        unit_of = self._units(depth)

        def evaluated(part: Node, near: Found | None) -> tuple[Found, list[Ints], Bools]:
            found = self._evaluate(part, depth, allowed, near)
            units: list[Ints] = [unit_of.take(uses.chunks).astype(np.intp) for uses in found.values()]
            is_match = np.zeros(int(unit_of[-1]) + 1 if len(unit_of) else 0, np.bool_)
            for own in units:
                is_match[own] = True
            return found, units, is_match

        rarest, *others = sorted(node.parts, key=self._size)
        parts = [evaluated(rarest, near)]
        near, _, is_match = parts[0]
        for part in others:
            parts.append(evaluated(part, near))
            is_match &= parts[-1][2]
        for part in node.without:
            is_match &= ~evaluated(part, near)[2]
        return _joined(
            {term: uses.keep(is_match.take(own)) for (term, uses), own in zip(found.items(), units, strict=True)}
            for found, units, _ in parts
        )

    def _size(self, node: Node) -> int:
        if isinstance(node, Term):
            return len(self._everywhere(node).chunks)
        return self._size(node.part) if isinstance(node, Within) else sum(map(self._size, node.parts))

    def _everywhere(self, term: Term) -> Occurrences:
        if term not in self._occurrences:
            self._occurrences[term] = occurrences(self.corpus.index, term, bool(self.keywords and self.keywords.exact))
        return self._occurrences[term]

    def _uses(self, term: Term, depth: int, allowed: Bools | None, near: Found | None) -> Uses:
        everywhere, table = self._everywhere(term), self.corpus.chunks
        uses = Uses(everywhere, None, everywhere.chunks)
        if len(everywhere.crossing) and (depth != _DOCUMENTS or allowed is not None):
            # A use that runs on into other chunks needs them all in its unit, and all allowed.
            chunks, units = everywhere.crossed, self._units(depth)
            is_out = units.take(chunks) != units.take(everywhere.chunks.take(everywhere.crossing))
            if allowed is not None:
                is_out |= ~allowed.take(self.corpus.leaves.take(chunks))
            kept = np.ones(len(uses.chunks), np.bool_)
            kept[everywhere.crossing[is_out]] = False
            uses = uses.keep(kept)
        if near and _FEW * sum(len(other.chunks) for other in near.values()) < len(uses.chunks):
            numbers = _union([distinct(table.document_of_chunk.take(other.chunks)) for other in near.values()])
            uses = uses.between(table.chunk_offsets.take(numbers), table.chunk_offsets.take(numbers + 1))
        return uses if allowed is None else uses.keep(allowed.take(self.corpus.leaves.take(uses.chunks)))

    def _bm25(self, numbers: Ints, found: Found, counts: list[tuple[Ints, Ints]]) -> Floats:
        corpus, scores = self.corpus, np.zeros(len(numbers))
        for uses, (holders, frequencies) in zip(found.values(), counts, strict=True):
            everywhere = len(holders) if uses.rows is None else uses.everywhere.holders
            if everywhere is None:
                everywhere = len(distinct(corpus.chunks.document_of_chunk.take(uses.everywhere.chunks)))
            places = slice(None) if len(holders) == len(numbers) else numbers.searchsorted(holders)
            scores[places] += rarity(corpus, everywhere) * saturated(corpus, holders, frequencies)
        return scores


def rarity(corpus: Corpus, holders: Ints | int) -> Floats:
    """BM25's weight of words that so many documents hold."""
    weights: Floats = np.log1p((len(corpus) - holders + 0.5) / (holders + 0.5))
    return weights


def saturated(corpus: Corpus, numbers: Ints, frequencies: Ints | Floats) -> Floats:
    """BM25's worth of so many uses in these documents."""
    damping = corpus.chunks.relative_lengths.take(numbers) * (_BM25_SATURATION * _BM25_LENGTH_EFFECT)
    damping += _BM25_SATURATION * (1 - _BM25_LENGTH_EFFECT)
    worth: Floats = (_BM25_SATURATION + 1) * frequencies / (damping + frequencies)
    return worth


def _joined(parts: Iterator[Found]) -> Found:
    joined = next(parts)
    for found in parts:
        for term, uses in found.items():
            joined[term] = joined[term].joined(uses) if term in joined else uses
    return joined


def _counted(ascending: Ints) -> tuple[Ints, Ints]:
    """The distinct values, and how often each stands."""
    is_edge = np.ones(len(ascending) + 1, np.bool_)
    np.not_equal(ascending[1:], ascending[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    return ascending.take(edges[:-1]), edges[1:] - edges[:-1]


def _union(sets: list[Ints]) -> Ints:
    first, *others = sets
    if all(len(other) == len(first) and (other == first).all() for other in others):
        return first
    return distinct(np.sort(np.concatenate(sets)))
