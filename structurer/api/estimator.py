"""Fit, transform, save and load, for texts that are already in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from structurer.api.build import checked_guide
from structurer.api.update import Fitted
from structurer.corpus.chunk_table import ChunkTable, TaggedDocument, tagged_documents
from structurer.corpus.corpus import Corpus
from structurer.corpus.drift import Drift
from structurer.corpus.fitted import FittedTexts, draw_sample, once_each
from structurer.corpus.indexing import Tagging
from structurer.corpus.model_file import card_of
from structurer.corpus.rows import Tabular, chunk_rows, wide_rows
from structurer.errors import StructurerError
from structurer.induction.fit import fit
from structurer.induction.options import FitOptions
from structurer.readers.inputs import Texts, as_documents
from structurer.reporting import SILENT, Reporter
from structurer.tags.guide import Guide
from structurer.tags.state import TagState
from structurer.tags.tree import Tree
from structurer.text.document import Document, content_hash

if TYPE_CHECKING:
    import pandas

_Columns = str | Sequence[str] | None


@dataclass(frozen=True, repr=False, eq=False)
class TaggedTexts(Tabular):
    """Documents with their tagged chunks, in input order."""

    documents: list[TaggedDocument]
    tree: Tree
    drift: Drift
    _index: "pandas.Index[Any] | None" = None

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

    def to_pandas(self, wide: bool = False) -> "pandas.DataFrame":
        """Where the texts came from pandas, each row has the index label of its text."""
        frame = super().to_pandas(wide)
        if self._index is not None:
            frame.index = self._index if wide else self._index.repeat([len(chunks) or 1 for _, chunks in self])
        return frame


class Structurer:
    """Finds the fields of texts, and tags those and new ones. The parameters are those of `build`."""

    def __init__(
        self,
        *,
        tags: int | None = None,
        method: str | None = None,
        rungs: int = FitOptions.rungs,
        split: str = FitOptions.split,
        headings: str = FitOptions.headings,
        guide: Guide | str | Path | None = None,
        embeddings: str | None = None,
        seed: int = FitOptions.seed,
        reporter: Reporter = SILENT,
    ) -> None:
        self.options = FitOptions(
            method=method, tags=tags, rungs=rungs, split=split, seed=seed, embeddings=embeddings, headings=headings
        )
        self._guide, self._reporter = checked_guide(guide, self.options), reporter
        self._fitted_or_none: Fitted | None = None

    def __repr__(self) -> str:
        return f"<Structurer: {', '.join(self.tags) if self._fitted_or_none else 'not fitted'}>"

    def _repr_html_(self) -> str:
        return self.tree._repr_html_() if self._fitted_or_none else escape(repr(self))

    @property
    def tree(self) -> Tree:
        return self._fitted.tags.tree

    @property
    def tags(self) -> list[str]:
        """The names of the leaves."""
        return [leaf.name for leaf in self.tree.leaves]

    def fit(self, texts: Texts, *, text: _Columns = None, id: str | None = None, markup: str = "auto") -> "Structurer":
        """The same texts and options give the same tags as `build`, in any order."""
        self._fit(texts, text, id, markup)
        return self

    def transform(
        self, texts: Texts, *, text: _Columns = None, id: str | None = None, markup: str = "auto"
    ) -> TaggedTexts:
        note, built_with = self._reporter.note, self._fitted.texts.markup
        documents = list(as_documents(texts, note, text=text, id=id, markup=markup, built_with=built_with))
        tagging = Tagging(self._fitted.model)
        return self._tagged(texts, documents, tagging.table(document.body for document in documents), tagging)

    def fit_transform(
        self, texts: Texts, *, text: _Columns = None, id: str | None = None, markup: str = "auto"
    ) -> TaggedTexts:
        return self._tagged(texts, *self._fit(texts, text, id, markup))

    def _fit(
        self, texts: Texts, text: _Columns, id_: str | None, markup: str
    ) -> tuple[list[Document], ChunkTable, Tagging]:
        given = as_documents(texts, self._reporter.note, text=text, id=id_, markup=markup)
        documents = list(given)
        hashes = np.array([content_hash(document.text) for document in documents], dtype=np.int64)
        sample, fitted_hashes = draw_sample(documents[number].body for number in np.argsort(hashes, kind="stable"))
        model, tree = fit(sample, self.options, self._reporter, self._guide)
        for note in model.summary.notes:
            self._reporter.note(note)
        tagging = Tagging(model, once_each(hashes, fitted_hashes))
        table = tagging.table(document.body for document in documents)
        fitted_texts = FittedTexts(fitted_hashes, tagging.holders, tagging.holders, given.markup)
        self._fitted_or_none = Fitted(model, TagState.first(card_of(model), tree), tagging.tally, fitted_texts)
        return documents, table, tagging

    def _tagged(self, texts: Any, documents: list[Document], table: ChunkTable, tagging: Tagging) -> TaggedTexts:
        tagged = tagged_documents(documents, np.arange(len(documents)), table, self.tree, tagging.model.partitions)
        index = texts.index if hasattr(texts, "iloc") else getattr(texts, "frame_index", None)
        if index is not None:
            index = index[len(index) - len(documents) :]  # An iterator may have been begun.
        return TaggedTexts(list(tagged), self.tree, self._fitted.drift(tagging), index)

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
    def load(cls, path: Corpus | str | Path, *, reporter: Reporter = SILENT) -> "Structurer":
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
