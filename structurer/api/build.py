"""Texts to a corpus folder: fit on a sample, then tag everything as a stream."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import Any

import numpy as np

from structurer.api.rebuild import inherit
from structurer.api.update import Fitted, texts_held
from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus, folder_of, readable_generation
from structurer.corpus.fitted import FittedTexts, draw_sample, once_each
from structurer.corpus.folder import Folder, damage_reported
from structurer.corpus.indexing import Tagging, workers_for, write_input
from structurer.corpus.model_card import ModelCard
from structurer.corpus.store import Arrival, Store, writing_store
from structurer.errors import StructurerError, option
from structurer.evaluation.judgements import judged_passages
from structurer.files import NewerFormat
from structurer.induction.fit import fit
from structurer.induction.guiding import check_guide
from structurer.induction.options import FitOptions
from structurer.readers.inputs import Texts, as_documents
from structurer.reporting import SILENT, Reporter
from structurer.tags.guide import Guide, JudgedText, read_guide
from structurer.text.document import Body, content_hash


def build(
    documents: Texts | Corpus | str | Path,
    out: str | Path,
    *,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
    markup: str = "auto",
    tags: int | None = None,
    method: str | None = None,
    rungs: int | None = None,
    split: str | None = None,
    headings: str | None = None,
    guide: Guide | str | Path | None = None,
    embeddings: str | None = None,
    seed: int | None = None,
    drop_added: bool = False,
    reporter: Reporter = SILENT,
) -> Corpus:
    """Find the tags of the documents, and store them, tagged and indexed, in the folder `out`.

    `text` and `id` name columns of a frame or of dicts. By default, `rungs` is 10, `split` "sentences",
    `headings` "auto" and `seed` 0.
    `documents` may be a corpus, or its folder, to fit again on: with its earlier options, if none is given.
    `out` must be missing, empty or a corpus folder, and is left as it was if the build does not finish.
    In a corpus folder, the names and edits of the old tags are carried over to the new ones, and texts that
    came by `add` must be among the documents, unless `drop_added`.
    `guide`, or its file, lists the tags wanted; the folder's tag judgements then serve as examples too.
    """
    chosen: dict[str, Any] = {"tags": tags, "method": method, "rungs": rungs, "split": split, "headings": headings}
    chosen |= {"embeddings": embeddings, "seed": seed}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    options = FitOptions(**chosen)
    if not isinstance(out, str | Path):
        raise StructurerError(f"{option('out')} must be the path of a folder, not {out!r:.80}.")
    if isinstance(documents, Corpus | str | Path):
        _check_is_corpus(folder_of(documents), has_reading_options=(text, id, markup) != (None, None, "auto"))
        options = _options_again(folder_of(documents), options if chosen else None, guide is not None, reporter)
    folder, wanted = Folder(Path(out)), checked_guide(guide, options)
    with folder.building():
        old_hashes, old_arrivals = texts_held(folder)
        with folder.new_generation() as generation:
            if isinstance(documents, Corpus | str | Path):
                store, markup = _copy_documents(folder_of(documents), generation, reporter)
            else:
                given = as_documents(documents, reporter.note, text=text, id=id, markup=markup)
                store, markup = write_input(given, generation, Arrival.BUILT, reporter), given.markup
            with closing(store):
                if not drop_added:
                    _check_none_dropped(folder, old_hashes[old_arrivals == Arrival.ADDED], store)
                _fit_and_tag(folder, store, options, wanted, markup, reporter)
        return Corpus.open(out)


def _fit_and_tag(
    folder: Folder, store: Store, options: FitOptions, guide: Guide | None, markup: str, reporter: Reporter
) -> None:
    sample, hashes = draw_sample(store.bodies(store.numbers_by_hash()))
    if guide:
        guide = _with_judgements(guide, folder.path, store, reporter)
        hashes = np.union1d(hashes, np.array([content_hash(each.body.text) for each in guide.judged], dtype=np.int64))
    with workers_for(store, options) as workers:
        model, tree = fit(sample, options, reporter, guide)
        for note in model.summary.notes:
            reporter.note(note)
        model, tags = inherit(folder, store, sample, model, tree, reporter)
        tags.write(store.generation)
        tagging = Tagging(model, once_each(store.hashes(), hashes), workers)
        tagging.index(store, reporter)
    texts = FittedTexts(hashes, tagging.holders, tagging.holders, markup)
    Fitted(model, tags, tagging.tally, texts).save_model(store.generation)


def _check_is_corpus(source: Folder, has_reading_options: bool) -> None:
    if not source.is_built:
        raise StructurerError(
            "Give a list of texts, dicts or Documents, or a corpus folder. To read a file, give read_documents([path])."
        )
    if has_reading_options:
        raise StructurerError(f"{source.path} holds a corpus, so the options for reading input do not apply.")


def _options_again(source: Folder, given: FitOptions | None, has_guide: bool, reporter: Reporter) -> FitOptions:
    """The options to fit again with: those given, or else those of the folder's last build."""
    generation = readable_generation(source)
    try:
        with damage_reported(generation):
            earlier = ModelCard.load(generation).summary
    except NewerFormat:
        raise
    except StructurerError:
        return given or FitOptions()
    if earlier.guided and not has_guide:
        if not given:
            raise StructurerError(
                f"{source.path} was built with a guide, which it does not keep. Give {option('guide')} again or, "
                f"to do without, any other option, such as {option('seed')}."
            )
        reporter.note(f"{source.path} was built with a guide, and is now fitted without.")
    defaults = vars(FitOptions())
    own = {name: value for name, value in vars(earlier.options).items() if value != defaults[name]}
    if not given and own:
        reporter.note(f"Fitting with the earlier options: {_listed_options(own)}.")
    elif given and (lost := {name: value for name, value in own.items() if vars(given)[name] == defaults[name]}):
        reporter.note(f"Only the options given count, so these earlier ones no longer do: {_listed_options(lost)}.")
    return given or earlier.options


def _listed_options(options: dict[str, Any]) -> str:
    return ", ".join(f"{option(name)} {value!r}" for name, value in options.items())


def _copy_documents(source: Folder, generation: Path, reporter: Reporter) -> tuple[Store, str]:
    """The new store, and the markup that its texts were read with. Added texts still count as added."""
    old = readable_generation(source)
    with damage_reported(old):
        store = Store(old)
    with closing(store):
        copy = write_input(store.documents(sources=True), generation, Arrival.BUILT, reporter)
        copy.close()
        with writing_store(generation) as writer:
            writer.set_arrivals(np.flatnonzero(store.arrivals() == Arrival.ADDED), Arrival.ADDED)
            writer.set_documents_ever(store.documents_ever)
    try:
        markup = FittedTexts.load(old).markup
    except StructurerError:
        markup = "auto"  # Fitting again is the way to mend a folder, and needs only its texts.
    return Store(generation), markup


def _check_none_dropped(folder: Folder, added_hashes: Ints, store: Store) -> None:
    if dropped := np.count_nonzero(~np.isin(added_hashes, store.hashes())):
        path = quote(str(folder.path))
        raise StructurerError(
            f"{folder.path} holds {dropped:,} documents that came by add and are not in this input, so it is left as "
            f"it was. To fit again on all that it holds, run: structurer build {path} --out {path}\n"
            f"To drop them, give {option('drop_added')}."
        )


def checked_guide(guide: Guide | str | Path | None, options: FitOptions) -> Guide | None:
    if guide is None:
        return None
    if not isinstance(guide, Guide | str | Path):
        raise StructurerError(f"{option('guide')} must be a Guide or the path of its file, not {guide!r:.80}.")
    guide = guide if isinstance(guide, Guide) else read_guide(Path(guide))
    check_guide(guide, options.tags)
    return guide


def _with_judgements(guide: Guide, folder: Path, store: Store, reporter: Reporter) -> Guide:
    """Adds the folder's tag judgements that name one of the guide's leaves and still fit the store's texts."""

    def body_of(id_: str) -> Body:
        numbers = np.array([*store.numbers([id_]).values()], dtype=np.int64)
        return next(store.bodies(numbers), Body(""))

    leaves, passages = {leaf.name for leaf in guide.leaves}, judged_passages(folder, lambda id_: body_of(id_).text)
    judged = tuple(JudgedText(body_of(id_), start, end, tag) for id_, start, end, tag in passages if tag in leaves)
    if judged:
        reporter.note(f"{len(judged):,} judgements serve as examples, so Test 1 on them will flatter the tags.")
    if unused := Counter(passage.label for passage in passages if passage.label not in leaves):
        listing = ", ".join(f"{label} ({count})" for label, count in unused.most_common())
        reporter.note(f"These judgements name no leaf of the guide, and are not used: {listing}.")
    return replace(guide, judged=guide.judged + judged)
