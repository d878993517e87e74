"""Texts to a corpus folder: fit on a sample, then tag everything as a stream."""

from pathlib import Path
from typing import Any

from structurer.api.guiding import as_guide, with_judgements
from structurer.api.rebuilding import inherit
from structurer.api.tagging import Tagging, Texts, as_documents, store_input
from structurer.corpus.corpus import Corpus
from structurer.corpus.folder import Folder
from structurer.corpus.model_file import save_model
from structurer.induction.fit import fit
from structurer.induction.guide import Guide
from structurer.induction.options import FitOptions
from structurer.induction.sampling import fitting_sample
from structurer.reporting import SILENT, Reporter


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
            sample = fitting_sample(document.text for document in store.documents(store.numbers_by_hash()))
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
