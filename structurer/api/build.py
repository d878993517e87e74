"""Texts to a corpus folder: fit on a sample, then tag everything as a stream."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from structurer.api.rebuild import inherit
from structurer.corpus.corpus import Corpus
from structurer.corpus.folder import Folder
from structurer.corpus.indexing import Tagging, Texts, as_documents, store_input
from structurer.corpus.model_file import save_model
from structurer.corpus.store import Store
from structurer.evaluation.judgements import judged_passages
from structurer.induction.fit import fit, fitting_sample
from structurer.induction.options import FitOptions
from structurer.reporting import SILENT, Reporter
from structurer.tags.guide import Guide, JudgedText, read_guide
from structurer.text.document import Body


def build(
    documents: Texts,
    out: str | Path,
    *,
    guide: Guide | str | Path | None = None,
    reporter: Reporter = SILENT,
    **options: Any,
) -> Corpus:
    """Find the tags of the documents, and store them, tagged and indexed, in the folder `out`.

    `out` must be missing, empty or a corpus folder, and is left as it was if the build does not finish.
    In a corpus folder, the names and edits of the old tags are carried over to the new ones.
    `guide`, or its file, lists the tags wanted; the folder's tag judgements then serve as examples too.
    The options, such as `method`, `tags`, `rungs`, `split` and `seed`, are the fields of `FitOptions`.
    """
    fit_options, folder, wanted = FitOptions(**options), Folder(Path(out)), as_guide(guide)
    with folder.building():
        with folder.new_generation() as generation:
            store = store_input(as_documents(documents, reporter), generation, reporter)
            sample = fitting_sample(document.body for document in store.documents(store.numbers_by_hash()))
            wanted = wanted and with_judgements(wanted, folder.path, store, reporter)
            model, tree = fit(sample, fit_options, reporter, wanted)
            for note in model.summary.notes:
                reporter.note(note)
            model, tags = inherit(folder, store, sample, model, tree, reporter)
            tags.write(generation)
            tagging = Tagging(model)
            tagging.index(store, generation, reporter)
            tagging.tally.save(generation)
            save_model(model, tags.card.id, generation)
        return Corpus.open(out)


def as_guide(guide: Guide | str | Path | None) -> Guide | None:
    return read_guide(Path(guide)) if isinstance(guide, str | Path) else guide


def with_judgements(guide: Guide, folder: Path, store: Store, reporter: Reporter) -> Guide:
    """Adds the folder's tag judgements that name one of the guide's leaves and still fit the store's texts."""

    def body_of(id_: str) -> Body:
        numbers = np.array([*store.numbers([id_]).values()], dtype=np.int64)
        return next((document.body for document in store.documents(numbers)), Body(""))

    leaves, passages = {leaf.name for leaf in guide.leaves}, judged_passages(folder, lambda id_: body_of(id_).text)
    judged = tuple(JudgedText(body_of(id_), start, end, tag) for id_, start, end, tag in passages if tag in leaves)
    if judged:
        reporter.note(f"{len(judged):,} judgements serve as examples, so Test 1 on them will flatter the tags.")
    if unused := Counter(passage.label for passage in passages if passage.label not in leaves):
        listing = ", ".join(f"{label} ({count})" for label, count in unused.most_common())
        reporter.note(f"These judgements name no leaf of the guide, and are not used: {listing}.")
    return replace(guide, judged=guide.judged + judged)
