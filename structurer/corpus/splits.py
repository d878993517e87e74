"""A generation with other splits: one that a person asks for, or those that came with someone else's tag files."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from structurer.arrays import Bools, Ints, in_batches, take_groups
from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.drift import Tally
from structurer.corpus.folder import Folder, damage_reported, link_missing
from structurer.corpus.model_card import ModelCard
from structurer.corpus.model_file import load_model, save_model
from structurer.corpus.sample import FITTED_CHUNKS, first_documents, holders_of
from structurer.corpus.store import Store
from structurer.errors import StructurerError
from structurer.induction.kernels.likeliest import RANKS, likeliest
from structurer.induction.kernels.pieces import compiled_pieces
from structurer.induction.model import Model
from structurer.induction.splitting import split_tagger, with_split
from structurer.induction.taggers import EntropyTagger
from structurer.processes import started_workers
from structurer.reporting import SILENT, Reporter
from structurer.tags.history import HISTORY, RecordedSplit
from structurer.tags.partitions import members_of
from structurer.tags.tree import Cluster
from structurer.text.tokens import tokenise_chunks

_BATCH_CHUNKS = 40_000
_BATCHES_WORTH_WORKERS = 12


class Splitting:
    """Holds a generation's model, chunks and sums, and keeps them in step as splits come and go."""

    def __init__(self, generation: Path, store: Store) -> None:
        self._generation, self._store = generation, store
        self.model, self._tally = load_model(generation), Tally.load(generation)
        with damage_reported(generation):
            self.table, self._model_id = ChunkTable.open(generation), ModelCard.load(generation).id

    def members(self, within: Sequence[Cluster]) -> Bools:
        return members_of(within, self.table.clusters, self.model.partitions)

    def find(self, within: Sequence[Cluster], parts: int, seed: int = 0) -> EntropyTagger | None:
        """A tagger for so many parts of these clusters, if their chunks fill them."""
        members = self.members(within)
        sample = first_documents(self._store, self.table, holders_of(self._store, self.table, members), FITTED_CHUNKS)
        return split_tagger(self.model, sample.tokens, members[sample.rows], parts, seed)

    def add(self, within: tuple[Cluster, ...], tagger: EntropyTagger, reporter: Reporter = SILENT) -> list[Cluster]:
        """Returns the parts. The chunks that they share are the stored ones, whatever the model would now say."""
        columns, outer_percent = list(self.model.taggers), np.zeros(len(self.table))
        for cluster in within:
            held = self.members([cluster])
            outer_percent[held] = self.table.confidence[held, columns.index(cluster.partition)]
        members = self.members(within)
        holders = holders_of(self._store, self.table, members)
        clusters, percents = np.zeros((2, len(self.table), RANKS), dtype=np.uint8)
        batches = [holders[batch] for batch in in_batches(self.table.chunk_counts[holders], _BATCH_CHUNKS)]
        tasks = ((self._store.texts(numbers), self.table.of_documents(numbers)) for numbers in batches)
        # An embedding model is too large to load in each worker.
        is_worth_it = len(batches) >= _BATCHES_WORTH_WORKERS and not self.model.summary.options.embeddings
        with (
            started_workers(len(batches) if is_worth_it else 0, __name__) as workers,
            reporter.stage("Splitting", len(holders)) as advance,
        ):
            outcomes = workers.map(_parts, (self.model, tagger), tasks)
            for numbers, (ranked, shares) in zip(batches, outcomes, strict=True):
                _, rows = take_groups(self.table.chunk_offsets, numbers)
                clusters[rows] = ranked * members[rows, None]
                percents[rows] = np.rint(shares * outer_percent[rows, None] / 100)
                advance(len(numbers))
        self.model, parts = with_split(self.model, within, tagger)
        self.table = self.table.with_partition(clusters, percents)
        fitted = sum(self._tally.chunks.get(str(cluster), 0) for cluster in within)
        self._tally.count(parts[0].partition, clusters[:, 0], percents[:, 0], fitted / max(members.sum(), 1))
        return parts

    def keep_first(self, count: int) -> None:
        model, table, tally = self.model, self.table, self._tally
        gone = list(model.splits)[count:]
        taggers = {name: tagger for name, tagger in model.taggers.items() if name not in gone}
        self.model = replace(model, taggers=taggers, splits=dict(list(model.splits.items())[:count]))
        kept = slice(len(self.model.taggers))
        self.table = replace(
            table,
            clusters=table.clusters[:, kept],
            confidence=table.confidence[:, kept],
            runners_up=table.runners_up[:, kept],
            runner_confidence=table.runner_confidence[:, kept],
        )
        for cluster in [cluster for cluster in tally.chunks if cluster.partition(".")[0] in gone]:
            del tally.chunks[cluster], tally.confidence[cluster]

    def write(self, generation: Path) -> None:
        self.table.save(generation)
        save_model(self.model, self._model_id, generation)
        self._tally.save(generation)
        link_missing(self._generation, generation)


def _parts(shared: tuple[Model, EntropyTagger], task: tuple[list[str], ChunkTable]) -> tuple[Ints, Ints]:
    """A worker's task: the likeliest parts of some texts' chunks, as `likeliest` gives them."""
    (model, tagger), (texts, table) = shared, task
    tokens = tokenise_chunks(texts, table.bounds_by_document(), compiled_pieces)
    return likeliest(tagger.posteriors(model.chunks(tokens)))


def adopt_splits(folder: Folder, old: Path, shared: int, missing: Sequence[RecordedSplit]) -> None:
    """Replace the generation `old` by one that has its first `shared` splits, and then the missing ones."""
    with folder.writing():
        if folder.generation() != old:
            return  # Another process was quicker.
        with damage_reported(old):
            store = Store(old)
        with closing(store), folder.new_generation() as generation:
            splitting = Splitting(old, store)
            splitting.keep_first(shared)
            for split in missing:
                tagger = None
                if all(map(splitting.model.partitions.has, split.within)):
                    tagger = recorded_tagger(splitting.model, split) or splitting.find(split.within, split.parts)
                if not tagger:
                    raise StructurerError(f"{folder.path / HISTORY} records a split that cannot be made here.")
                splitting.add(split.within, tagger)
            splitting.write(generation)


def recorded_splits(model: Model) -> list[RecordedSplit]:
    recorded = []
    for name, within in model.splits.items():
        tagger = model.taggers[name]
        assert isinstance(tagger, EntropyTagger)
        recorded.append(RecordedSplit.of(within, tagger.log_frequencies))
    return recorded


def recorded_tagger(model: Model, split: RecordedSplit) -> EntropyTagger | None:
    """None where the record has no weights, or none that fit the model."""
    weights = split.weights(len(model.vocabulary))
    return None if weights is None else EntropyTagger(weights)
