"""The two ways to a table of nodes: from the chunk table alone, or from the XML where that holds inline elements."""

from array import array
from functools import cached_property
from itertools import takewhile

import numpy as np

from structurer.arrays import Bools, Ints, offsets_of, ranges
from structurer.corpus.corpus import Corpus
from structurer.corpus.xml import XmlWriter, inline_names
from structurer.query.xpath.nodes import CORPUS, DOC, ROOT, SLOT_BITS, TEXT, Detail, NodeTable, S


def node_table(corpus: Corpus, detail: Detail) -> NodeTable:
    if detail == Detail.INLINES and inline_names(corpus):
        return ParsedTable(corpus, np.arange(len(corpus)))
    return DerivedTable(corpus, detail)


class DerivedTable(NodeTable):
    """The nodes that corpus/xml.py writes, worked out with no text read."""

    def __init__(self, corpus: Corpus, detail: Detail) -> None:
        super().__init__(corpus, np.arange(len(corpus)), Detail.INLINES if _is_whole(corpus, detail) else detail)
        if detail == Detail.DOCUMENTS:
            self._start(2 + self.numbers, 3 + self.numbers, 2 + len(corpus))
            self._chunks_before = np.concatenate([[0, 0], corpus.chunks.chunk_offsets])
        else:
            self._derive(texts=int(detail >= Detail.TEXTS))

    def _start(self, document_rows: Ints, document_ends: Ints, size: int) -> None:
        """Every row is a text in `corpus` until it is said to be something else."""
        self.document_rows = document_rows
        self.codes, self.parents = np.full(size, TEXT, np.int16), np.ones(size, np.int32)
        self.ends = np.arange(1, size + 1, dtype=np.int32)
        self.codes[:2], self.parents[:2], self.ends[:2] = (ROOT, CORPUS), (-1, 0), size
        self.codes[document_rows], self.ends[document_rows] = DOC, document_ends

    def _derive(self, texts: int) -> None:
        """A chunk brings the gap before it, the elements that it opens, its `s` and its text, in this order."""
        table, leaves = self.corpus.chunks, self.corpus.leaves
        paths = [[*map(self.names.index, self.corpus.tree.paths[leaf.id])] for leaf in self.corpus.tree.leaves]
        depths = np.array([*map(len, paths)], np.int16)[leaves]
        common = np.array([[_common(before, after) for after in paths] for before in paths], np.int16)
        # How many elements each chunk shares with the one before it. One more entry closes the last.
        shared = np.zeros(len(table) + 1, np.int16)
        shared[1:-1] = common.ravel()[leaves[:-1].astype(np.int32) * len(paths) + leaves[1:]]
        shared[table.chunk_offsets] = 0
        opened = depths - shared[:-1]
        has_gap, has_tail = self._gaps() if texts else (np.False_, np.zeros(len(self.numbers), np.bool_))

        by_chunks = offsets_of(opened + has_gap + (1 + texts))
        by_documents = offsets_of(has_tail + 1 + texts) + 2 + texts
        edges = by_chunks[table.chunk_offsets] + by_documents
        self._start(edges[:-1], edges[1:] - texts, int(edges[-1]))
        chunk_rows = by_chunks[1:]
        chunk_rows += np.repeat((by_documents[:-1] - texts).astype(np.int32), table.chunk_counts)
        owners = np.repeat(self.document_rows.astype(np.int32), table.chunk_counts)
        for level in range(max(map(len, paths)) + 1):
            if texts:
                after_gap = np.flatnonzero(has_gap & (shared[:-1] == level))
                self.parents[chunk_rows[after_gap] - opened[after_gap] - 1] = owners[after_gap]
            inside = depths > level
            firsts, lasts = (np.flatnonzero(inside & (edge <= level)) for edge in (shared[:-1], shared[1:]))
            rows = chunk_rows[firsts] - depths[firsts] + level
            self.codes[rows] = np.array([path[min(level, len(path) - 1)] for path in paths], np.int16)[leaves[firsts]]
            self.parents[rows], self.ends[rows] = owners[firsts], chunk_rows[lasts] + 1 + texts
            owners[inside] = np.repeat(rows.astype(np.int32), lasts - firsts + 1)
        self.codes[chunk_rows], self.parents[chunk_rows] = S, owners
        if texts:
            self.ends[chunk_rows], self.parents[chunk_rows + 1] = chunk_rows + 2, chunk_rows
            self.parents[edges[1:][has_tail] - 2] = self.document_rows[has_tail]
        self._rows["element", "s"] = chunk_rows

    def _gaps(self) -> tuple[Bools, Bools]:
        """Whether text stands before each chunk, and after the last chunk of each document."""
        table = self.corpus.chunks
        filled = table.chunk_counts > 0
        ends_before, last_ends = np.roll(table.bounds[:, 1], 1), np.zeros(len(filled), np.int64)
        ends_before[table.chunk_offsets[:-1][filled]] = 0
        last_ends[filled] = table.bounds[table.chunk_offsets[1:][filled] - 1, 1]
        return table.bounds[:, 0] > ends_before, table.text_lengths > last_ends

    @cached_property
    def _chunks_before(self) -> Ints:
        """For each row and one more."""
        counts = np.zeros(len(self.codes) + 1, np.int32)
        np.cumsum(self.codes == S, out=counts[1:])
        return counts

    def chunks(self, rows: Ints) -> tuple[Ints, Ints]:
        in_chunk = self.codes[self.parents[rows]] == S
        return self._chunks_before[rows] - (in_chunk & (rows > 0)), self._chunks_before[self.ends[rows]]

    def _spans(self, rows: Ints) -> tuple[Ints, Ints]:
        table, (firsts, ends) = self.corpus.chunks, self.chunks(rows)
        numbers = self.documents(rows << SLOT_BITS)
        starts, stops = np.zeros(len(rows), np.int64), table.text_lengths[numbers]
        is_inner = self.codes[rows] != DOC
        filled, gaps = np.flatnonzero(is_inner & (ends > firsts)), np.flatnonzero(is_inner & (ends == firsts))
        starts[filled], stops[filled] = table.bounds[firsts[filled], 0], table.bounds[ends[filled] - 1, 1]
        after = gaps[firsts[gaps] > table.chunk_offsets[numbers[gaps]]]
        before = gaps[ends[gaps] < table.chunk_offsets[numbers[gaps] + 1]]
        starts[after], stops[before] = table.bounds[firsts[after] - 1, 1], table.bounds[firsts[before], 0]
        return starts, stops


def _is_whole(corpus: Corpus, detail: Detail) -> bool:
    return detail >= Detail.TEXTS and not inline_names(corpus)


def _common(before: list[int], after: list[int]) -> int:
    return len([*takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))])


class ParsedTable(NodeTable):
    """Every node of some documents, whose numbers ascend."""

    def __init__(self, corpus: Corpus, numbers: Ints) -> None:
        from xml.parsers import expat

        super().__init__(corpus, numbers, Detail.INLINES)
        self._code_of = {name: code for code, name in enumerate(self.names)}
        # For each row: its code, parent, end, first and end chunk, and the start and stop of its text.
        self._cells = array("i", [ROOT, -1, 0, 0, 0, 0, 0])
        self._open, self._chunk, self._offset, self._in_chunk = [0], 0, 0, False
        self._first_chunks = iter(corpus.chunks.chunk_offsets[numbers].tolist())
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start_element, self._end_element
        parser.CharacterDataHandler, parser.buffer_text = self._text, True
        for line in XmlWriter.of(corpus).corpus(corpus.tagged(numbers)):
            parser.Parse(line)
        parser.Parse("", True)
        cells = np.array(self._cells, np.int32).reshape(-1, 7).T.copy()
        self.codes, self.parents, self.ends, self._firsts, self._lasts, self._starts, self._stops = cells
        self.ends[0], self._lasts[:2] = len(self.codes), len(corpus.chunks)
        self.document_rows = self.rows("element", "doc")
        del self._cells

    def _add(self, code: int) -> int:
        row = len(self._cells) // 7
        chunks = self._chunk - self._in_chunk, self._chunk
        self._cells.extend([code, self._open[-1], row + 1, *chunks, self._offset, self._offset])
        return row

    def _start_element(self, name: str, attributes: dict[str, str]) -> None:
        code = self._code_of[name]
        if code == DOC:
            self._chunk, self._offset = next(self._first_chunks), 0
        self._open.append(self._add(code))
        if code == S:
            self._chunk, self._in_chunk = self._chunk + 1, True
        elif code >= self.first_inline:
            self._inline_attributes[self._open[-1]] = attributes

    def _end_element(self, name: str) -> None:
        cells, first = self._cells, self._open.pop() * 7
        cells[first + 2], cells[first + 4], cells[first + 6] = len(cells) // 7, self._chunk, self._offset
        self._in_chunk &= name != "s"

    def _text(self, text: str) -> None:
        # A long text comes in pieces.
        if (self._cells[-7], self._cells[-6]) != (TEXT, self._open[-1]):
            self._add(TEXT)
        self._offset += len(text)
        self._cells[-1] = self._offset

    def chunks(self, rows: Ints) -> tuple[Ints, Ints]:
        return self._firsts[rows], self._lasts[rows]

    def _spans(self, rows: Ints) -> tuple[Ints, Ints]:
        return self._starts[rows], self._stops[rows]


def keys_at(table: NodeTable, numbers: Ints, offsets: Ints) -> Ints:
    """The nodes that stand so far into these documents, where attributes count too. The table holds every node."""
    distinct, places = np.unique(numbers, return_inverse=True)
    document_rows = table.document_rows[np.searchsorted(table.numbers, distinct)]
    rows = ranges(document_rows, np.where(offsets.any(), table.ends[document_rows] - document_rows, 1))
    keys = np.sort(np.concatenate([rows << SLOT_BITS, table.attributes(rows, None)[1]]), kind="stable")
    found: Ints = keys[np.searchsorted(keys, document_rows << SLOT_BITS)[places] + offsets]
    return found
