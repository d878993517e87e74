"""New texts under a folder's model and names: into another folder, or into the same one; and taking texts out."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from structurer.api.edit import locked
from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.corpus import Corpus, folder_of
from structurer.corpus.drift import Drift, Tally, measure_drift
from structurer.corpus.folder import Folder, damage_reported
from structurer.corpus.indexing import Tagging, Texts, as_documents, batches, store_input
from structurer.corpus.model_file import card_of, load_model, save_model
from structurer.corpus.shards import corpus_folders
from structurer.corpus.store import STORE_FILE, Store, writing_store
from structurer.errors import StructurerError, listed
from structurer.induction.model import Model
from structurer.reporting import SILENT, Reporter
from structurer.tags.history import HISTORY, TagHistory
from structurer.tags.state import TagState
from structurer.tags.tag_file import TAGS
from structurer.text.document import Document


@dataclass(frozen=True)
class Applied:
    corpus: Corpus
    drift: Drift
    replaced: int = 0


@dataclass(frozen=True)
class Fitted:
    """All that it takes to tag new texts as a folder does."""

    model: Model
    tags: TagState
    tally: Tally

    @classmethod
    def of(cls, corpus: Corpus) -> "Fitted":
        return cls(load_model(corpus.generation), corpus.tag_state(), Tally.load(corpus.generation))

    def drift(self, tagging: Tagging) -> Drift:
        return measure_drift(self.tags.tree, self.tally, tagging.tally, tagging.unknown)

    def save_model(self, generation: Path) -> None:
        save_model(self.model, self.tags.card.id, generation)
        self.tally.save(generation)

    def write_folder(
        self, out: Path, documents: Iterable[Document] | None, reporter: Reporter, tagging: Tagging | None = None
    ) -> Applied:
        """Make `out` a corpus folder of these documents or, given None, of the model alone."""
        folder, tagging = Folder(out), tagging or Tagging(self.model)
        with folder.building():
            self._check_replaceable(folder, may_hold_texts=documents is not None)
            with folder.new_generation() as generation:
                store = (
                    _write_store([], generation) if documents is None else store_input(documents, generation, reporter)
                )
                tagging.index(store, generation, reporter)
                self.save_model(generation)
                known = {b"", *(version.text.encode() for version in self.tags.history.versions)}
                if (old_tags := folder.read(TAGS, None)) not in known:
                    reporter.note(f"The old tag file is kept as {folder.keep_old_tags(old_tags)}.")
                self.tags.write(generation)
            return Applied(Corpus.open(out), self.drift(tagging))

    def _check_replaceable(self, folder: Folder, may_hold_texts: bool) -> None:
        """Texts, and judgements whose tag ids would come to mean other tags, are never written over."""
        generation, texts = folder.current(), 0
        with suppress(StructurerError):
            if generation:
                with damage_reported(generation):
                    texts = Store(generation).count
        if texts and not may_hold_texts:
            raise StructurerError(f"{folder.path} holds {texts:,} documents. Save the model to a folder of its own.")
        paths = TagHistory.read(folder.read(HISTORY, None), folder.path / HISTORY).paths
        shared = {id_ for _, id_ in paths.items() & self.tags.history.paths.items()}
        if texts and not shared.issuperset(paths.values()):
            raise StructurerError(f"{folder.path} holds a corpus with tags of its own. Give --out another folder.")


def apply(corpus: Corpus | str | Path, documents: Texts, out: str | Path, *, reporter: Reporter = SILENT) -> Applied:
    """Tag documents with a corpus's model, names and edits, and store them in the corpus folder `out`."""
    source = folder_of(corpus).path
    _, fitted = Corpus.open_with(source, Fitted.of)
    if Path(out).exists() and source.samefile(out):
        raise StructurerError("--out is the folder that holds the model. To put more documents there, use add.")
    return fitted.write_folder(Path(out), as_documents(documents, reporter), reporter)


def add(
    corpus: Corpus | str | Path, documents: Texts, *, replace: bool = False, reporter: Reporter = SILENT
) -> Applied:
    """Tag more documents into a corpus, all or none. An id that it has already is an error, unless `replace`."""
    with locked(corpus) as corpus:
        fitted = Fitted.of(corpus)
        return _add(corpus, fitted, Tagging(fitted.model), as_documents(documents, reporter), replace, reporter)


def add_corpora(
    corpus: Corpus | str | Path,
    others: Iterable[Corpus | str | Path],
    *,
    replace: bool = False,
    reporter: Reporter = SILENT,
) -> Applied:
    """As `add`, for corpus folders and folders of shards. Tags that the same model gave are not worked out again."""
    given = [others] if isinstance(others, Corpus | str | Path) else others
    folders = [folder for other in given for folder in corpus_folders(folder_of(other).path)]
    with locked(corpus) as corpus:
        if len({folder.resolve() for folder in (corpus.folder.path, *folders)}) <= len(folders):
            raise StructurerError("A folder is named twice, or would be added to itself. Nothing was added.")
        fitted = Fitted.of(corpus)
        tagging = Tagging(fitted.model)
        return _add(corpus, fitted, tagging, _taken_in(folders, tagging, reporter), replace, reporter)


def _taken_in(folders: list[Path], tagging: Tagging, reporter: Reporter) -> Iterator[Document]:
    """Opens one folder at a time, for there may be thousands. At the end, hands their tags to `tagging`."""

    def read(other: Corpus) -> tuple[Model, Store]:
        return load_model(other.generation), Store(other.generation)

    # A fresh card's id is a digest of all the arrays, so it tells splits and forgotten words apart.
    own, tables, foreign = card_of(tagging.model), [], []
    for folder in folders:
        other, (model, store) = Corpus.open_with(folder, read)
        if card_of(model) == own:
            tables.append(ChunkTable.joined([other.chunks]))
        else:
            foreign.append(str(folder))
        yield from store.documents()
    if foreign:
        reporter.note(f"The model or the splits differ in {listed(foreign, 3)}, so the texts are tagged again.")
    elif tables:
        tagging.reuse(ChunkTable.joined(tables))


def _add(
    corpus: Corpus, fitted: Fitted, tagging: Tagging, documents: Iterable[Document], replace: bool, reporter: Reporter
) -> Applied:
    old = Store(corpus.generation)
    rows = count(old.documents_ever + 1)
    with corpus.folder.new_generation() as generation:
        staging = generation / "incoming"
        staging.mkdir()
        store_input(_renumbered(documents, old, rows), staging, reporter)
        new = Store(staging)
        repeated = old.numbers(new.ids(np.arange(new.count)))
        if repeated and not replace:
            raise StructurerError(
                f"{corpus.folder.path} already has the id {listed(repeated, 5)}. Nothing was added. "
                "To replace those documents, give --replace."
            )
        ever = max(next(rows) - 1, old.documents_ever + new.count - len(repeated))
        if repeated:
            tagging.skim(new.documents())
            _rewrite(corpus, fitted, _replacing(old, new), repeated, ever, generation, reporter)
        else:
            shutil.copyfile(corpus.generation / STORE_FILE, generation / STORE_FILE)
            _write_store(new.documents(), generation, old.count, ever)
            tagging.index(new, generation, reporter, earlier=corpus.chunks)
            fitted.save_model(generation)
        del new
        shutil.rmtree(staging)
    return Applied(Corpus.open(corpus.folder.path), fitted.drift(tagging), len(repeated))


def remove(corpus: Corpus | str | Path, ids: Iterable[str], *, reporter: Reporter = SILENT) -> Corpus:
    """Take documents out, all or none. The store and the index are written anew, so no trace of their text stays."""
    wanted = dict.fromkeys([ids] if isinstance(ids, str) else map(str, ids))
    with locked(corpus) as corpus:
        found = corpus.store.numbers(wanted)
        if missing := [id_ for id_ in wanted if id_ not in found]:
            raise StructurerError(f"{corpus.folder.path} has no document {listed(missing, 5)}. Nothing was removed.")
        kept = Store(corpus.generation).documents(np.setdiff1d(np.arange(len(corpus)), list(found.values())))
        with corpus.folder.new_generation() as generation:
            _rewrite(corpus, Fitted.of(corpus), kept, found, corpus.store.documents_ever, generation, reporter)
        return Corpus.open(corpus.folder.path)


def _renumbered(documents: Iterable[Document], old: Store, rows: Iterator[int]) -> Iterator[Document]:
    """Row numbers go on from the corpus's, and pass over the ids that it has."""
    free = (str(row) for row in rows if not old.numbers([str(row)]))
    return (replace(document, id=next(free)) if document.numbered else document for document in documents)


def _replacing(old: Store, new: Store) -> Iterator[Document]:
    """A new document takes the place of the old one with its id. The others come last."""
    placed: list[int] = []
    for batch in batches(old.documents()):
        numbers = list(new.numbers(document.id for document in batch).values())
        newer = {document.id: document for document in new.documents(np.array(numbers))}
        placed += numbers
        yield from (newer.get(document.id, document) for document in batch)
    yield from new.documents(np.setdiff1d(np.arange(new.count), placed))


def _write_store(documents: Iterable[Document], generation: Path, first: int = 0, ever: int = 0) -> Store:
    with writing_store(generation) as writer:
        writer.set_documents_ever(ever)
        for batch in batches(documents):
            writer.add_documents(first, batch)
            first += len(batch)
    return Store(generation)


def _rewrite(
    corpus: Corpus,
    fitted: Fitted,
    documents: Iterable[Document],
    gone: dict[str, int],
    ever: int,
    generation: Path,
    reporter: Reporter,
) -> None:
    """Write the corpus anew. The model forgets the words that stood in the `gone` documents alone."""
    tagging = Tagging(fitted.model)
    tagging.index(_write_store(documents, generation, ever=ever), generation, reporter)
    leaving = Tagging(fitted.model).skim(corpus.store.documents(np.array(list(gone.values()))))
    replace(fitted, model=fitted.model.forgetting(leaving.used & ~tagging.used)).save_model(generation)
    corpus.folder.drop_basex_copies()
