"""A guide for a build: the user's file, with their judgements as more examples."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from structurer.corpus.guide_file import read_guide
from structurer.corpus.judgements import judged_passages
from structurer.corpus.store import Store
from structurer.induction.guide import Guide, JudgedText
from structurer.reporting import Reporter


def as_guide(guide: Guide | str | Path | None) -> Guide | None:
    return read_guide(Path(guide)) if isinstance(guide, str | Path) else guide


def with_judgements(guide: Guide, folder: Path, store: Store, reporter: Reporter) -> Guide:
    """Adds the folder's tag judgements that name one of the guide's leaves and still fit the store's texts."""

    def text_of(id_: str) -> str:
        numbers = np.array([*store.numbers([id_]).values()], dtype=np.int64)
        return "".join(document.text for document in store.documents(numbers))

    leaves, passages = {leaf.name for leaf in guide.leaves}, judged_passages(folder, text_of)
    judged = tuple(JudgedText(text_of(id_), start, end, tag) for id_, start, end, tag in passages if tag in leaves)
    if judged:
        reporter.note(f"{len(judged):,} judgements serve as examples, so Test 1 on them will flatter the tags.")
    if unused := Counter(passage.label for passage in passages if passage.label not in leaves):
        listing = ", ".join(f"{label} ({count})" for label, count in unused.most_common())
        reporter.note(f"These judgements name no leaf of the guide, and are not used: {listing}.")
    return replace(guide, judged=guide.judged + judged)
