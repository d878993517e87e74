"""Upgrading a folder of an older format. This is the only code that knows those formats.

An upgrade keeps the texts, the chunks, their tags and the model's id, and derives the rest again.
It touches none of the files that people keep beside the generations.
"""

import atexit
import errno
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from structurer.arrays import Ints, offsets_of, take_groups
from structurer.corpus.chunk_table import ChunkTable, load_mapped
from structurer.corpus.drift import Tally
from structurer.corpus.fitted import FittedTexts, draw_sample, once_each
from structurer.corpus.folder import Folder, damage_reported
from structurer.corpus.indexing import Tagging, Task, write_documents
from structurer.corpus.model_file import load_model, save_model
from structurer.corpus.store import Arrival, Store, decode_text, reading_address, writing_store
from structurer.induction.model import Model
from structurer.reporting import SILENT
from structurer.text.document import Document, Span
from structurer.text.tokens import Tokens

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_TEXTS_TO_TELL_RARE_WORDS = 100


def upgraded(folder: Folder) -> Path:
    """The folder's generation in today's format: its own from now on or, if it is read-only, a temporary one."""
    try:
        with folder.writing():
            if folder.is_outdated:
                old = folder.generation()
                with folder.new_generation() as generation:
                    _upgrade(old, generation)
            return folder.generation()
    except OSError as error:
        if error.errno not in _READ_ONLY:
            raise
    return _temporary_upgrade(folder.generation().resolve())


@cache
def _temporary_upgrade(old: Path) -> Path:
    scratch = mkdtemp(prefix="structurer-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    generation = Path(scratch, old.name)
    generation.mkdir()
    _upgrade(old, generation)
    return generation


def _upgrade(old: Path, generation: Path) -> None:
    with damage_reported(old), closing(sqlite3.connect(reading_address(old), uri=True)) as old_store:
        model, tally = _upgrade_model(old, generation), Tally.load(old)
        arrays = {name: load_mapped(old / f"{name}.npy") for name in _OLD_ARRAYS}
        rows = old_store.execute(
            "SELECT id, text, columns, true_fields, numbered FROM documents NATURAL JOIN contents ORDER BY number"
        )
        [(documents_ever,)] = old_store.execute("PRAGMA user_version")
        with closing(write_documents((_document(*row) for row in rows), generation, Arrival.BUILT, SILENT)) as store:
            hashes = _fitted_hashes(store, tally)
            tagging = _Reranking(model, once_each(store.hashes(), hashes))
            tagging.known = partial(_old_table, arrays, offsets_of(arrays["chunk_counts"]))
            tagging.index(store, SILENT)
    with writing_store(generation) as writer:
        writer.set_documents_ever(documents_ever)
        writer.set_arrivals(*_arrivals(tally, tagging.tally, documents_ever))
    tally.save(generation)
    # The older formats kept markup as it was typed, and their models were fitted on it so.
    FittedTexts(hashes, tagging.holders, tagging.holders, markup="none").save(generation)


def _upgrade_model(old: Path, generation: Path) -> Model:
    card = json.loads((old / "model.json").read_bytes())
    with (old / "model.npz").open("rb") as file, np.load(file) as stored:
        arrays = dict(stored)
    # Format 1 had no openings and no softening. With these, its model tags exactly as it did.
    arrays.setdefault("openings", np.empty(0, dtype=np.int64))
    for partition, size in card["partitions"].items():
        if f"{partition}.chain" in arrays:
            arrays.setdefault(f"{partition}.entry_weights", np.empty((0, size), dtype=np.float32))
            arrays.setdefault(f"{partition}.softening", np.array(1, dtype=np.float32))
    np.savez(generation / "model.npz", **arrays)
    (generation / "model.json").write_text(json.dumps(card), encoding="utf-8")
    model = load_model(generation)
    save_model(model, card["id"], generation)
    return model


def _document(id_: str, text: bytes, columns: str | None, true_fields: str | None, numbered: int) -> Document:
    spans = tuple(map(Span._make, json.loads(true_fields or "[]")))
    return Document(id_, decode_text(text), json.loads(columns or "{}"), spans, bool(numbered))


_OLD_ARRAYS = ("chunk_counts", "word_counts", "bounds", "entropies", "clusters", "confidence")


def _old_table(arrays: dict[str, Ints], chunk_offsets: Ints, numbers: Ints) -> ChunkTable:
    """With no headings, and with no runners-up or lengths yet."""
    rows = take_groups(chunk_offsets, numbers)[1]
    kept = {name: array[numbers if name == "chunk_counts" else rows] for name, array in arrays.items()}
    nothing = np.zeros((*kept["clusters"].shape, 2), dtype=np.uint8)
    return ChunkTable(
        **kept,  # type: ignore[arg-type]  # The entropies are floats.
        text_lengths=np.zeros(len(numbers), dtype=np.int32),
        is_heading=np.zeros(len(rows), dtype=np.bool_),
        runners_up=nothing,
        runner_confidence=nothing,
    )


@dataclass
class _OldTask(Task):
    def cut_and_tag(self, model: Model) -> tuple[Tokens, ChunkTable]:
        tokens, old = super().cut_and_tag(model)
        if model.summary.options.embeddings:
            # Opening a folder must not need its embedding model, so its chunks go without runners-up.
            return tokens, replace(old, text_lengths=np.fromiter(map(len, tokens.texts), np.int32))
        new = ChunkTable.of(tokens, *model.rank(tokens))
        agrees = (new.clusters == old.clusters)[:, :, None]
        return tokens, replace(
            old,
            text_lengths=new.text_lengths,
            runners_up=new.runners_up * agrees,
            runner_confidence=new.runner_confidence * agrees,
        )


class _Reranking(Tagging):
    task_kind = _OldTask


def _fitted_hashes(store: Store, fitted: Tally) -> Ints:
    """Which texts were fitted was not kept. Those that are here stand in, if there are enough of them."""
    if store.count < min(fitted.documents / 2, _TEXTS_TO_TELL_RARE_WORDS):
        return np.empty(0, dtype=np.int64)
    return draw_sample(store.bodies(store.numbers_by_hash()))[1]


def _arrivals(fitted: Tally, present: Tally, documents_ever: int) -> tuple[Ints, Arrival]:
    """The documents that did not come by a build. Where that is unsure, they count as added, which protects them."""
    count = present.documents
    if not documents_ever:  # Only `add` and `remove` recorded it.
        was_built = count == fitted.documents and present.chunks.get("P2.1") == fitted.chunks.get("P2.1")
        return np.arange(0 if was_built else count), Arrival.APPLIED
    if documents_ever < fitted.documents:
        return np.arange(count), Arrival.ADDED
    return np.arange(max(count - (documents_ever - fitted.documents), 0), count), Arrival.ADDED
