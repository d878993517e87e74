import shutil

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import structurer
from structurer.tags.partitions import members_of

KINDS = ["rename", "merge", "move", "move to top", "move to new", "split", "recut", "undo"]
steps = st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 30), st.integers(0, 30)), min_size=2, max_size=9)


def edit(corpus, kind, one, other, new_name):
    first, second = (corpus.tree.tags[number % len(corpus.tree.tags)].name for number in (one, other))
    return {
        "rename": lambda: structurer.rename_tag(corpus, first, new_name),
        "merge": lambda: structurer.merge_tags(corpus, [first, second]),
        "move": lambda: structurer.move_tags(corpus, [first], second),
        "move to top": lambda: structurer.move_tags(corpus, [first], "/"),
        "move to new": lambda: structurer.move_tags(corpus, [first, second], new_name),
        "split": lambda: structurer.split_tag(corpus, corpus.tree.leaves[one % len(corpus.tree.leaves)].name),
        "recut": lambda: structurer.recut_tags(corpus, 2 + one % 5),
        "undo": lambda: structurer.undo_edit(corpus),
    }[kind]()


@settings(max_examples=20, phases=[Phase.generate])
@given(steps)
def test_any_edits_leave_each_chunk_in_one_leaf_and_can_be_undone(built, tmp_path_factory, steps):
    corpus = structurer.open_corpus(shutil.copytree(built.folder.path, tmp_path_factory.mktemp("edits") / "corpus"))
    trees = [corpus.tree]
    for number, (kind, one, other) in enumerate(steps):
        before = corpus
        try:
            corpus = edit(corpus, kind, one, other, f"name-{number}")
        except structurer.StructurerError as error:
            assert "tags.txt" not in str(error)  # noqa: PT017
            assert before.is_current()
            continue
        for place, leaf in enumerate(corpus.tree.leaves):
            members = members_of(leaf.clusters, corpus.chunks.clusters, corpus.card.partitions)
            assert np.array_equal(members, corpus.leaves == place)
        if kind == "recut":
            assert len(corpus.tree.leaves) == 2 + one % 5
        elif kind != "undo":
            for old in before.tree.leaves:
                heir = corpus.tag_by_id(old.id)
                assert heir == corpus.find_tag(old.name)
                was_inside = np.isin(before.leaves, before.tree.leaf_numbers(old))
                assert np.isin(corpus.leaves[was_inside], corpus.tree.leaf_numbers(heir)).all()
        if kind == "undo":
            trees.pop()
            assert corpus.tree == trees[-1]
        elif corpus.tree != before.tree:
            trees.append(corpus.tree)
    for tree in reversed(trees[:-1]):
        assert structurer.undo_edit(corpus).tree == tree
