"""Texts to a corpus folder: fit on a sample, then tag everything as a stream."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.corpus import Corpus
from structurer.corpus.folder import TAGS, Folder
from structurer.corpus.model_card import ModelCard
from structurer.corpus.model_file import save_model
from structurer.corpus.store import Store
from structurer.corpus.store_writer import writing_store
from structurer.corpus.tag_file import format_tags
from structurer.errors import StructurerError
from structurer.induction.fit import fit
from structurer.induction.model import Model
from structurer.induction.options import FitOptions
from structurer.induction.sampling import fitting_sample
from structurer.induction.tree import Tree
from structurer.reporting import SILENT, Reporter
from structurer.text.document import Document
from structurer.text.tokens import tokenise

_BATCH_CHARACTERS = 3_000_000
_BATCH_DOCUMENTS = 20_000


def build(
    documents: Iterable[Document],
    out: str | Path,
    *,
    method: str | None = None,
    tags: int | None = None,
    rungs: int = FitOptions.rungs,
    split: str = FitOptions.split,
    seed: int = FitOptions.seed,
    reporter: Reporter = SILENT,
) -> Corpus:
    """Find the tags of the documents, and store them, tagged and indexed, in the folder `out`.

    `out` must be missing, empty or a corpus folder, and is left as it was if the build does not finish.
    `FitOptions` explains the options.
    """
    options = FitOptions(method, tags, rungs, split, seed)
    folder = Folder(Path(out))
    with folder.building():
        with folder.new_generation() as generation:
            _store_documents(documents, generation, reporter)
            store = Store(generation)
            sample = fitting_sample(document.text for document in store.documents(store.numbers_by_hash()))
            model, tree = fit(sample, options, reporter)
            for note in model.summary.notes:
                reporter.note(note)
            _tag_documents(store, model, generation, reporter)
            _write_tags(tree, save_model(model, generation), folder, generation, reporter)
        return Corpus.open(out)


def _store_documents(documents: Iterable[Document], generation: Path, reporter: Reporter) -> None:
    count = empty = 0
    with writing_store(generation) as writer, reporter.stage("Reading") as advance:
        for batch in _batches(documents):
            writer.add_documents(count, batch)
            count += len(batch)
            empty += sum(not document.text.strip() for document in batch)
            advance(len(batch))
    if not count:
        raise StructurerError("The input holds no documents.")
    if empty:
        reporter.note(f"{empty:,} of {count:,} documents have no text. They are kept, empty.")


def _tag_documents(store: Store, model: Model, generation: Path, reporter: Reporter) -> None:
    parts: list[ChunkTable] = []
    with writing_store(generation) as writer, reporter.stage("Tagging and indexing", store.count) as advance:
        for batch in _batches(store.documents()):
            tokens = tokenise([document.text for document in batch], model.summary.chunker)
            writer.index_chunks(sum(map(len, parts)), tokens)
            parts.append(ChunkTable.of(tokens, *model.assign(tokens)))
            advance(len(batch))
    ChunkTable.save(parts, generation)


def _write_tags(tree: Tree, card: ModelCard, folder: Folder, generation: Path, reporter: Reporter) -> None:
    (generation / TAGS).write_text(format_tags(tree, card), encoding="utf-8")


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, characters = [], 0
    for document in documents:
        batch.append(document)
        characters += len(document.text)
        if characters >= _BATCH_CHARACTERS or len(batch) >= _BATCH_DOCUMENTS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
