"""Fit, transform, save and load, for texts that are already in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from structurer.api.build import as_guide
from structurer.api.update import Fitted
from structurer.corpus.chunk_table import TaggedDocument, tagged_documents
from structurer.corpus.corpus import Corpus
from structurer.corpus.drift import Drift
from structurer.corpus.indexing import Tagging, Texts, as_documents, batches
from structurer.corpus.model_file import card_of
from structurer.corpus.rows import Tabular, chunk_rows, wide_rows
from structurer.errors import StructurerError
from structurer.induction.fit import fit, fitting_sample
from structurer.induction.options import FitOptions
from structurer.reporting import SILENT, Reporter
from structurer.tags.guide import Guide
from structurer.tags.state import TagState
from structurer.tags.tree import Tree
from structurer.text.document import content_hash


@dataclass(frozen=True, repr=False)
class TaggedTexts(Tabular):
    """Documents with their tagged chunks, in input order."""

    documents: list[TaggedDocument]
    tree: Tree
    drift: Drift

    def __len__(self) -> int:
        return len(self.documents)

    def __iter__(self) -> Iterator[TaggedDocument]:
        return iter(self.documents)

    def __getitem__(self, number: int) -> TaggedDocument:
        return self.documents[number]

    def __repr__(self) -> str:
        return f"<TaggedTexts: {len(self):,} documents, {self.drift.chunks:,} chunks>"

    def rows(self, wide: bool = False) -> Iterator[list[Any]]:
        columns = [*{column: None for tagged in self for column in tagged.document.columns}]
        return wide_rows(self, columns, self.tree) if wide else chunk_rows(self, columns)


class Structurer:
    """Finds the fields of texts, and tags those and new ones. It takes the options of `build`."""

    def __init__(self, *, guide: Guide | str | Path | None = None, reporter: Reporter = SILENT, **options: Any) -> None:
        self.options, self._guide, self._reporter = FitOptions(**options), as_guide(guide), reporter
        self._fitted_or_none: Fitted | None = None

    def __repr__(self) -> str:
        return f"<Structurer: {', '.join(self.tags) if self._fitted_or_none else 'not fitted'}>"

    @property
    def tree(self) -> Tree:
        return self._fitted.tags.tree

    @property
    def tags(self) -> list[str]:
        """The names of the leaves."""
        return [leaf.name for leaf in self.tree.leaves]

    def fit(self, texts: Texts) -> "Structurer":
        """The same texts and options give the same tags as `build`, in any order."""
        documents = list(as_documents(texts, self._reporter))
        bodies = sorted((document.body for document in documents), key=lambda body: content_hash(body.text))
        sample = fitting_sample(bodies)
        model, tree = fit(sample, self.options, self._reporter, self._guide)
        for note in model.summary.notes:
            self._reporter.note(note)
        tally = Tagging(model).skim(documents).tally
        self._fitted_or_none = Fitted(model, TagState.first(card_of(model), tree), tally)
        return self

    def transform(self, texts: Texts) -> TaggedTexts:
        tagging = Tagging(self._fitted.model)
        documents: list[TaggedDocument] = []
        for batch in batches(as_documents(texts, self._reporter)):
            table = tagging.tag(tagging.tokenise(batch))
            documents += tagged_documents(batch, np.arange(len(batch)), table, self.tree, tagging.model.partitions)
        return TaggedTexts(documents, self.tree, self._fitted.drift(tagging))

    def fit_transform(self, texts: Texts) -> TaggedTexts:
        documents = list(as_documents(texts, self._reporter))
        return self.fit(documents).transform(documents)

    def rename(self, tag: str, name: str) -> "Structurer":
        self._fitted.tags.rename(tag, name)
        return self

    def merge(self, tags: Sequence[str], name: str | None = None) -> "Structurer":
        self._fitted.tags.merge(tags, name)
        return self

    def move(self, tags: Sequence[str], parent: str) -> "Structurer":
        self._fitted.tags.move(tags, parent)
        return self

    def save(self, path: str | Path) -> None:
        """Write a corpus folder with no documents, which the commands can apply, add to and edit."""
        self._fitted.write_folder(Path(path), None, self._reporter)

    @classmethod
    def load(cls, path: str | Path, *, reporter: Reporter = SILENT) -> "Structurer":
        """The model, names and edits of any corpus folder."""
        loaded = cls(reporter=reporter)
        corpus, loaded._fitted_or_none = Corpus.open_with(path, Fitted.of)
        loaded.options = corpus.card.summary.options
        return loaded

    @property
    def _fitted(self) -> Fitted:
        if self._fitted_or_none is None:
            raise StructurerError("This Structurer has no tags yet. Call fit, or use Structurer.load.")
        return self._fitted_or_none
