"""The index and the columns, written in pieces and merged."""

import random

import numpy as np
import pytest

from structurer.corpus import columns, index_merge
from structurer.corpus.columns import Columns, merge_columns, writing_columns
from structurer.corpus.index import Index, Segment
from structurer.corpus.index_merge import KeptSegment, merge_indexes, writing_index
from structurer.text.chunking import Chunker
from structurer.text.document import Document
from structurer.text.tokens import tokenise
from structurer.text.words import words_of

PIECES = ["sea", "Sea.", "view", "Café", "café.", "C#", "wi-fi", "東京", "3.5", "the", "The", "\n", "!"]
chance = random.Random(0)
TEXTS = [" ".join([*chance.choices(PIECES, k=chance.randrange(12)), f"Only{n}é"][: 20 * (n % 9)]) for n in range(60)]
ROWS = [{"n": chance.choice([None, 1, 2.0, "x", n]), f"own{n % 20}": True} for n in range(60)]


def tokens_of(texts):
    return tokenise([Document("", text).body for text in texts], Chunker())


def written(folder, numbers, batch=100):
    folder.mkdir()
    with writing_index(folder) as (scratch, segments), writing_columns(folder) as values:
        for start in range(0, len(numbers), batch):
            segment = Segment.of(tokens_of([TEXTS[n] for n in numbers[start : start + batch]]))
            segments.append(KeptSegment.of(segment, scratch))
            values.add([ROWS[n] for n in numbers[start : start + batch]])
    return folder


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(index_merge, "_BLOCK", 16)


def test_uses_and_holders_are_those_of_the_texts(tmp_path):
    opened, chunks = Index.open(written(tmp_path / "a", range(60), 7)), tokens_of(TEXTS).chunk_texts()
    for word in ["sea", "cafe", "c", "京", "only4e"]:
        number = opened.number(word)
        uses = [
            (row, place) for row, text in enumerate(chunks) for place, own in enumerate(words_of(text)) if own == word
        ]
        places = opened.places[opened.offsets[number] : opened.offsets[number + 1]]
        assert list(zip(opened.chunks_of(number), places, strict=True)) == uses
        positions = [opened.first_positions[row] + place for row, place in uses]
        assert np.flatnonzero(opened.words == number).tolist() == positions
        assert opened.holders[number] == sum(word in words_of(text) for text in TEXTS)


def test_batches_leave_no_mark(tmp_path):
    assert files(written(tmp_path / "a", range(60), 7)) == files(written(tmp_path / "b", range(60)))


@pytest.mark.parametrize("kept", [0, 1, 25, 60])
def test_a_merge_equals_writing_the_kept_documents_afresh(tmp_path, kept):
    order, indexes, tables = random.Random(kept).sample(range(60), kept), [], []
    sizes = np.diff(tokens_of(TEXTS).chunk_offsets)
    first_chunks = dict(zip(order, np.cumsum([0, *sizes[order]]).tolist(), strict=False))
    for name, numbers in (("a", range(40)), ("b", range(40, 60))):
        folder = written(tmp_path / name, numbers)
        chunks = [first_chunks[n] + k if n in order else -1 for n in numbers for k in range(sizes[n])]
        indexes.append((Index.open(folder), np.array(chunks)))
        tables.append((Columns.open(folder), np.array([order.index(n) if n in order else -1 for n in numbers])))
    (merged := tmp_path / "merged").mkdir()
    merge_indexes(indexes, merged)
    merge_columns(tables, merged)
    assert files(merged) == files(written(tmp_path / "fresh", order))


@pytest.mark.parametrize(("name", "kind"), [("index-chunks.bin", Index), ("columns-codes.bin", Columns)])
def test_a_file_cut_short_is_noticed(tmp_path, name, kind):
    path = written(tmp_path / "a", range(60)) / name
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ValueError, match="cut short"):
        kind.open(path.parent)


def test_a_column_too_large_to_store_is_read_from_the_documents(corpus_with, monkeypatch):
    monkeypatch.setattr(columns, "_BYTES_HELD", 20_000)
    corpus = corpus_with(*(Document(str(n), "A yak.", {"long": f"{n} " * 9000, "short": n}) for n in range(3)))
    assert (corpus.columns.left_out, "short" in corpus.columns.stored) == (["long"], True)
    column = columns.column_of(corpus.columns, corpus.store, "long")
    assert column.passes("=", "1 " * 9000, np.arange(4)).tolist() == [False, True, False, False]
