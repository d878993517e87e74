"""New texts under a folder's model and names: into another folder, or into the same one; and taking texts out."""

import dataclasses
import shutil
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from structurer.arrays import Ints
from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.corpus import Corpus, folder_of, readable_generation
from structurer.corpus.drift import Drift, Tally, measure_drift
from structurer.corpus.fitted import FittedTexts, count_holders, once_each
from structurer.corpus.folder import Folder, damage_reported
from structurer.corpus.indexing import Tagging, merge_generations, write_documents, write_input
from structurer.corpus.model_file import card_of, load_model, save_model
from structurer.corpus.shards import corpus_folders
from structurer.corpus.store import Arrival, Store
from structurer.errors import StructurerError, listed, option
from structurer.files import NewerFormat
from structurer.induction.model import Model
from structurer.readers.inputs import Texts, as_documents
from structurer.reporting import SILENT, Reporter
from structurer.tags.history import HISTORY, TagHistory
from structurer.tags.state import TagState
from structurer.tags.tag_file import TAGS
from structurer.text.document import Document
from structurer.text.tokens import tokenise_chunks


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
    texts: FittedTexts

    @classmethod
    def of(cls, corpus: Corpus) -> "Fitted":
        generation = corpus.generation
        return cls(load_model(generation), corpus.tag_state(), Tally.load(generation), FittedTexts.load(generation))

    def drift(self, tagging: Tagging) -> Drift:
        return measure_drift(self.tags.tree, self.model.summary.method, self.tally, tagging.tally, tagging.unknown)

    def save_model(self, generation: Path) -> None:
        save_model(self.model, self.tags.card.id, generation)
        self.tally.save(generation)
        self.texts.save(generation)

    def write_folder(
        self, out: Path, documents: Iterable[Document] | None, reporter: Reporter, tagging: Tagging | None = None
    ) -> Applied:
        """Make `out` a corpus folder of these documents or, given None, of the model alone."""
        folder, tagging = Folder(out), tagging or Tagging(self.model)
        with folder.building():
            self._check_replaceable(folder, is_model_alone=documents is None)
            with folder.new_generation() as generation:
                write = write_documents if documents is None else write_input
                with closing(write(documents or [], generation, Arrival.APPLIED, reporter)) as store:
                    tagging.index(store, reporter)
                self.save_model(generation)
                known = {b"", *(version.text.encode() for version in self.tags.history.versions)}
                if (old_tags := folder.read(TAGS, None)) not in known:
                    reporter.note(f"The old tag file is kept as {folder.keep_old_tags(old_tags)}.")
                self.tags.write(generation)
            return Applied(Corpus.open(out), self.drift(tagging))

    def _check_replaceable(self, folder: Folder, is_model_alone: bool) -> None:
        """Only the texts of an earlier `apply` are written over, and no tag ids that judgements may rest on."""
        arrivals, elsewhere = texts_held(folder)[1], f"Give {option('out')} another folder."
        if not len(arrivals):
            return
        if is_model_alone:
            raise StructurerError(
                f"{folder.path} holds {len(arrivals):,} documents. Save the model to a folder of its own."
            )
        if others := np.count_nonzero(arrivals != Arrival.APPLIED):
            raise StructurerError(
                f"{folder.path} holds {others:,} documents that no apply put there, and they would be lost. {elsewhere}"
            )
        paths = TagHistory.read(folder.read(HISTORY, None), folder.path / HISTORY).paths
        shared = {id_ for _, id_ in paths.items() & self.tags.history.paths.items()}
        if not paths or not shared.issuperset(paths.values()):
            raise StructurerError(f"{folder.path} holds a corpus with tags of its own. {elsewhere}")

    def forgetting(self, corpus: Corpus, leaving: Ints, staying_hashes: Ints) -> "Fitted":
        """Without the rare words that only the leaving documents taught the model."""
        hashes = corpus.store.hashes()[leaving]
        is_fitted = once_each(hashes, np.setdiff1d(self.texts.hashes, staying_hashes))
        if not is_fitted.any():
            return self
        holders = self._holders_among(corpus, leaving[is_fitted])
        texts, gone = self.texts.without(hashes[is_fitted], holders)
        return dataclasses.replace(self, model=self.model.forgetting(gone), texts=texts)

    def _holders_among(self, corpus: Corpus, numbers: Ints) -> Ints:
        vocabulary, bounds = self.model.vocabulary, corpus.chunks.of_documents(numbers).bounds_by_document()
        tokens, every = tokenise_chunks(corpus.store.texts(numbers), bounds), np.ones(len(numbers), dtype=np.bool_)
        return count_holders(tokens, vocabulary.word_numbers(tokens), every, len(vocabulary.words))


def texts_held(folder: Folder) -> tuple[Ints, Ints]:
    """The hash and the arrival of each text that writing over a folder would delete, as far as they can be read."""
    held: list[Ints] = [np.empty((2, 0), dtype=np.int64)]
    generations = folder.old_generations()  # With no sound pointer, any of them may be the corpus.
    if folder.current():
        try:
            generations = [readable_generation(folder)]
        except NewerFormat:
            raise
        except StructurerError:
            generations = []
    for generation in generations:
        with suppress(StructurerError), damage_reported(generation), closing(Store(generation)) as store:
            held.append(np.stack([store.hashes(), store.arrivals()]))
    hashes, arrivals = np.hstack(held)
    return hashes, arrivals


def apply(
    corpus: Corpus | str | Path,
    documents: Texts,
    out: str | Path,
    *,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
    markup: str = "auto",
    reporter: Reporter = SILENT,
) -> Applied:
    """Tag documents with a corpus's model, names and edits, and store them in the corpus folder `out`.

    `out` must be missing, empty or the output of an earlier `apply`. The other parameters are those of `build`.
    """
    source = folder_of(corpus).path
    fitted = Corpus.open_with(source, Fitted.of)[1]
    if Path(out).exists() and source.samefile(out):
        raise StructurerError(
            f"{option('out')} is the folder that holds the model. To put more documents there, use add."
        )
    given = as_documents(documents, reporter.note, text=text, id=id, markup=markup, built_with=fitted.texts.markup)
    return fitted.write_folder(Path(out), given, reporter)


def add(
    corpus: Corpus | str | Path,
    documents: Texts,
    *,
    replace: bool = False,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
    markup: str = "auto",
    reporter: Reporter = SILENT,
) -> Applied:
    """Tag more documents into a corpus, all or none. An id that it has already is an error, unless `replace`."""
    folder = folder_of(corpus)
    with folder.writing():
        fitted = Corpus.open_with(folder.path, Fitted.of)[1]
        given = as_documents(documents, reporter.note, text=text, id=id, markup=markup, built_with=fitted.texts.markup)
        tagging = Tagging(fitted.model)
        replaced = _add(folder, fitted, tagging, given, replace, reporter)
        added = Applied(Corpus.open(folder.path), fitted.drift(tagging), replaced)
    if replaced:
        _check_gone(corpus)
    return added


def add_corpora(
    corpus: Corpus | str | Path,
    others: Iterable[Corpus | str | Path],
    *,
    replace: bool = False,
    reporter: Reporter = SILENT,
) -> Applied:
    """As `add`, for corpus folders and folders of shards. Tags that the same model gave are not worked out again."""
    folder, given = folder_of(corpus), [others] if isinstance(others, Corpus | str | Path) else others
    paths = [path for other in given for path in corpus_folders(folder_of(other).path)]
    with folder.writing():
        if len({path.resolve() for path in (folder.path, *paths)}) <= len(paths):
            raise StructurerError("A folder is named twice, or would be added to itself. Nothing was added.")
        fitted = Corpus.open_with(folder.path, Fitted.of)[1]
        tagging = Tagging(fitted.model)
        replaced = _add(folder, fitted, tagging, _taken_in(paths, tagging, reporter), replace, reporter)
        added = Applied(Corpus.open(folder.path), fitted.drift(tagging), replaced)
    if replaced:
        _check_gone(corpus)
    return added


def _taken_in(paths: list[Path], tagging: Tagging, reporter: Reporter) -> Iterator[Document]:
    """Opens one folder at a time, for there may be thousands. At the end, hands their tags to `tagging`."""
    # A fresh card's id is a digest of all the arrays, so it tells splits and forgotten words apart.
    own, tables, foreign = card_of(tagging.model), [], []
    for path in paths:
        other, model = Corpus.open_with(path, lambda other: load_model(other.generation))
        if card_of(model) == own:
            tables.append(ChunkTable.joined([other.chunks]))
        else:
            foreign.append(str(path))
        yield from other.store.documents(sources=True)
    if foreign:
        reporter.note(f"The model or the splits differ in {listed(foreign, 3)}, so the texts are tagged again.")
    elif tables:
        tagging.known = ChunkTable.joined(tables).of_documents


def _add(
    folder: Folder, fitted: Fitted, tagging: Tagging, documents: Iterable[Document], replace: bool, reporter: Reporter
) -> int:
    """Returns how many documents took the place of old ones."""
    old = Corpus.open(folder.path)
    rows = count(old.store.documents_ever + 1)
    with folder.new_generation() as generation:
        incoming = generation / "incoming"
        incoming.mkdir()
        with closing(write_input(_renumbered(documents, old.store, rows), incoming, Arrival.ADDED, reporter)) as new:
            ids, new_hashes = new.ids(np.arange(new.count)), new.hashes()
            repeated = old.store.numbers(ids)
            if repeated and not replace:
                raise StructurerError(
                    f"{folder.path} already has the id {listed(repeated, 5)}. Nothing was added. "
                    f"To replace those documents, give {option('replace')}."
                )
            tagging.index(new, reporter)
        after_the_old = count(len(old))
        new_numbers = np.array([repeated[id_] if id_ in repeated else next(after_the_old) for id_ in ids])
        old_numbers, leaving = np.arange(len(old)), np.array([*repeated.values()], dtype=np.int64)
        old_numbers[leaving] = -1
        ever = max(next(rows) - 1, old.store.documents_ever + len(ids) - len(repeated))
        merge_generations([(old.generation, old_numbers), (incoming, new_numbers)], generation, ever)
        shutil.rmtree(incoming)
        if repeated:
            fitted = fitted.forgetting(old, leaving, np.append(old.store.hashes()[old_numbers >= 0], new_hashes))
            folder.drop_basex_copies()
        fitted.save_model(generation)
    return len(repeated)


def _renumbered(documents: Iterable[Document], old: Store, rows: Iterator[int]) -> Iterator[Document]:
    """Row numbers go on from the corpus's, and pass over the ids that it has."""
    free = (str(row) for row in rows if not old.numbers([str(row)]))
    return (dataclasses.replace(each, id=next(free)) if each.numbered else each for each in documents)


def remove(corpus: Corpus | str | Path, ids: Iterable[str], *, reporter: Reporter = SILENT) -> Corpus:
    """Take documents out, all or none. The store and the index are written anew, so no trace of their text stays."""
    folder, wanted = folder_of(corpus), dict.fromkeys([ids] if isinstance(ids, str) else map(str, ids))
    with folder.writing(), reporter.stage("Removing"):
        _remove(folder, list(wanted))
        left = Corpus.open(folder.path)
    _check_gone(corpus)
    return left


def _remove(folder: Folder, ids: list[str]) -> None:
    """A function of its own, so that the old generation's files are closed by the time they are deleted."""
    old = Corpus.open(folder.path)
    found = old.store.numbers(ids)
    if missing := [id_ for id_ in ids if id_ not in found]:
        raise StructurerError(f"{folder.path} has no document {listed(missing, 5)}. Nothing was removed.")
    leaving = np.array([*found.values()], dtype=np.int64)
    stays = ~np.isin(np.arange(len(old)), leaving)
    with folder.new_generation() as generation:
        numbers = np.where(stays, np.cumsum(stays) - 1, -1)
        merge_generations([(old.generation, numbers)], generation, old.store.documents_ever)
        Fitted.of(old).forgetting(old, leaving, old.store.hashes()[stays]).save_model(generation)
        folder.drop_basex_copies()


def _check_gone(corpus: Corpus | str | Path) -> None:
    """Whoever passes an open corpus still holds its files, and is only warned."""
    if copies := folder_of(corpus).old_copies():
        message = (
            f"The change is made, but the old text is still in {', '.join(map(str, copies))}, which is open in a "
            "program. Close that program and delete it; the next change to the corpus will try again too."
        )
        if not isinstance(corpus, Corpus):
            raise StructurerError(message)
        warnings.warn(message, stacklevel=3)
