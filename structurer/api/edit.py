"""Renaming, merging and moving tags, and going back. Each rewrites the tag file, and touches no chunk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from structurer.corpus.chunk_table import ChunkTable
from structurer.corpus.corpus import Corpus, folder_of, readable_generation
from structurer.corpus.folder import damage_reported
from structurer.corpus.model_card import ModelCard
from structurer.errors import StructurerError
from structurer.files import write_together
from structurer.reporting import SILENT, Reporter
from structurer.tags.carrying import Overlap
from structurer.tags.history import HAND_EDIT, HISTORY, TagHistory
from structurer.tags.partitions import LeafFinder
from structurer.tags.state import TagState
from structurer.tags.tag_file import TAGS, decode_tags, parse_tags


@contextmanager
def locked(corpus: Corpus | str | Path) -> Iterator[Corpus]:
    """The corpus as it is now, which no other writer changes until the block ends."""
    folder = folder_of(corpus)
    with folder.writing():
        yield Corpus.open(folder.path)


def saved(tags: TagState, corpus: Corpus) -> Corpus:
    tags.write(corpus.folder.path)
    return Corpus.open(corpus.folder.path)


def rename_tag(corpus: Corpus | str | Path, tag: str, name: str) -> Corpus:
    """Give a tag a new name. Like every edit, this changes the folder and returns a new snapshot of it."""
    with locked(corpus) as corpus:
        tags = corpus.tag_state()
        tags.rename(tag, name)
        return saved(tags, corpus)


def merge_tags(corpus: Corpus | str | Path, tags: Sequence[str], name: str | None = None) -> Corpus:
    """Make one leaf of several tags, or of one parent. It has the first one's place and, by default, its name."""
    with locked(corpus) as corpus:
        state = corpus.tag_state()
        state.merge(tags, name)
        return saved(state, corpus)


def move_tags(corpus: Corpus | str | Path, tags: Sequence[str], parent: str) -> Corpus:
    """Put tags under a parent, which is made if there is none of that name or path. "/" is the top."""
    with locked(corpus) as corpus:
        state = corpus.tag_state()
        state.move(tags, parent)
        return saved(state, corpus)


def move_heading(corpus: Corpus | str | Path, heading: str, tag: str) -> Corpus:
    """Give the sections under a heading to another leaf, which is made if there is no tag of that name."""
    with locked(corpus) as corpus:
        state = corpus.tag_state()
        state.move_heading(heading, tag)
        return saved(state, corpus)


def undo_edit(corpus: Corpus | str | Path, *, reporter: Reporter = SILENT) -> Corpus:
    """Take back the last edit, made by a command or by hand. This also mends a tag file that has a mistake."""
    folder = folder_of(corpus)
    with folder.writing():
        generation, content = readable_generation(folder), folder.read(TAGS, None)
        with damage_reported(generation):
            card, table = ModelCard.load(generation), ChunkTable.open(generation)
        history = TagHistory.read(folder.read(HISTORY, None), folder.path / HISTORY)
        undone = None
        with suppress(StructurerError):
            undone = TagState.read(card, decode_tags(content, folder.path / TAGS), history, folder.path).tree
        action = history.versions.pop().action if undone else HAND_EDIT
        if not history.versions:
            way_out = "" if undone else " Build the corpus again."
            raise StructurerError(f"There is no edit to undo.{way_out}")

        tree, _ = parse_tags(history.versions[-1].text, card, f"The last version in {folder.path / HISTORY}")
        if undone and card.partitions.cut_of(undone) != card.partitions.cut_of(tree):
            before, after = (LeafFinder(each, card.partitions).leaves(table.clusters) for each in (undone, tree))
            history.heirs.update(Overlap(undone, before, tree, after).heirs())
        history.see(tree)
        kept = f" That file is kept as {folder.keep_old_tags(content)}." if action == HAND_EDIT and content else ""
        # The tag file goes first here, as the history must not lose a version that is still in use.
        write_together({folder.path / TAGS: history.versions[-1].text, folder.path / HISTORY: history.text()})
        reporter.note(f"Undone: {action}.{kept}")
        return Corpus.open(folder.path)
