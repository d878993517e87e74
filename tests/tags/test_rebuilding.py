import json
import shutil
import time
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import structurer
from structurer import Guide, GuideTag, StructurerError, build, merge_tags, move_tags, open_corpus, split_tag
from structurer.api.leaflets import synthetic_leaflets

OPTIONS = {"tags": 4, "rungs": 6}


@pytest.fixture
def edited(folder):
    split_tag(folder, "b", names=["b1", "b2"])
    merge_tags(folder, ["c", "d"], "cd")
    move_tags(folder, ["a", "cd"], "mine")
    with (folder / "tags.txt").open("a") as file:
        file.write("# my comment\n")
    (folder / "topics.txt").write_text("my topics")
    return open_corpus(folder)


def leaf_names(corpus, count=300):
    return np.array([chunk.path[-1] for _, chunks in corpus.tagged(np.arange(count)) for chunk in chunks])


def test_an_identical_rebuild_changes_nothing(edited, folder, documents, exported, notes):
    files = {path.name: path.read_bytes() for path in folder.glob("*.txt")}
    assert exported(build(documents, folder, reporter=notes, **OPTIONS)) == exported(edited)
    assert {path.name: path.read_bytes() for path in folder.glob("*.txt")} == files
    assert "tag" not in notes.text
    assert "mine" in structurer.undo_edit(folder).tree.paths[edited.find_tag("a").id]


def test_names_ids_and_edits_pass_to_a_new_fit(edited, folder, documents, notes):
    text = (folder / "tags.txt").read_text()
    more = [replace(leaflet.document, id=f"more-{n}") for n, leaflet in enumerate(synthetic_leaflets(150, seed=1))]
    for seed in (1, 2):
        corpus = build(documents + more, folder, seed=seed, reporter=notes, **OPTIONS)
        assert corpus.card.id != edited.card.id
        for name, path in {"a": "mine/a", "cd": "mine/cd", "b1": "b/b1", "b2": "b/b2", "mine": "mine"}.items():
            assert corpus.tree.find(path).id == edited.find_tag(name).id
        assert np.mean(leaf_names(corpus) == leaf_names(edited)) > 0.85
        assert corpus.find_tag("d").name == "cd"
    assert "# my comment" in (folder / "tags.txt").read_text()
    assert (folder / "tags.old-1.txt").read_text() == text
    assert (folder / "topics.txt").read_text() == "my topics"


def test_names_with_no_match_are_reported(folder, documents, notes):
    corpus = build(documents, folder, tags=2, rungs=6, reporter=notes)
    assert len(corpus.tree.leaves) == 2
    assert all(corpus.tree.has(name) or f"'{name}' is now part of" in notes.text for name in "abcd")
    assert "tags.old-1.txt" in notes.text


def test_unrelated_texts_inherit_no_name_and_no_id(edited, folder, notes):
    random = Random(0)
    fields = [[f"{letter}{other}word" for other in "klmnopqrst"] for letter in "uvwx"]
    texts = [" ".join(" ".join(random.sample(words, 5)).capitalize() + "." for words in fields) for _ in range(100)]
    corpus = build(texts, folder, reporter=notes, **OPTIONS)
    assert "'mine' matches no new tag" in notes.text
    assert [corpus.tag_by_id(tag.id) for tag in edited.tree.tags] == [None] * len(edited.tree.tags)
    with pytest.raises(StructurerError, match="no tag 'mine'"):
        corpus.find_tag("mine")


def test_a_name_from_a_guide_wins(folder, documents, notes):
    old = open_corpus(folder)
    guide = Guide((GuideTag("given", ("beach", "views", "located")),), leaves_room=True)
    corpus = build(documents, folder, guide=guide, reporter=notes, **OPTIONS)
    assert sorted(leaf.name for leaf in corpus.tree.leaves) == ["b", "c", "d", "given"]
    assert corpus.find_tag("a").name == "given"
    assert corpus.find_tag("given").id == old.find_tag("a").id
    assert "'a' is now 'given'" in notes.text
    assert build(documents, folder, seed=5, **OPTIONS).tree.has("given")


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("damage", [cut_short, lambda path: path.unlink()], ids=["cut short", "deleted"])
@pytest.mark.parametrize(
    "name", ["structurer.json", "model.json", "model.npz", "store.sqlite", "clusters.npy", "fitted.json"]
)
@pytest.mark.slow
def test_a_damaged_folder_says_so_and_building_again_mends_it(edited, folder, documents, exported, name, damage):
    xml = exported(edited)
    damage(next(folder.rglob(name)))
    with pytest.raises(StructurerError, match=r"(?i)build (it|the corpus) again"):
        structurer.add(folder, ["One more."])
    assert exported(build(documents, folder, **OPTIONS)) == xml
    assert len([*(folder / "generations").iterdir()]) == 1


def test_peoples_files_alone_give_the_same_corpus_again(edited, folder, documents, exported, tmp_path):
    (clone := tmp_path / "clone").mkdir()
    for name in ("tags.txt", "tag-history.json"):
        shutil.copy(folder / name, clone)
    assert exported(build(documents, clone, **OPTIONS)) == exported(edited)


def test_the_tag_file_alone_keeps_its_names(folder, documents, tmp_path):
    (clone := tmp_path / "clone").mkdir()
    shutil.copy(folder / "tags.txt", clone)
    assert build(documents, clone, **OPTIONS).tree == open_corpus(folder).tree


def test_a_rebuild_keeps_a_faulty_tag_file_and_uses_the_last_sound_one(edited, folder, documents, notes):
    (folder / "tags.txt").write_text("my & mistake")
    assert build(documents, folder, reporter=notes, **OPTIONS).tree == edited.tree
    assert (folder / "tags.old-1.txt").read_text() == "my & mistake"
    assert "line 1" in notes.text


def test_with_no_tag_file_and_no_history_building_again_works(folder, documents, built):
    (folder / "tags.txt").unlink()
    cut_short(folder / "tag-history.json")
    with pytest.raises(StructurerError, match="build the corpus again"):
        open_corpus(folder)
    assert build(documents, folder, **OPTIONS).tree == built.tree


def test_a_failed_build_of_a_folder_with_no_pointer_keeps_its_texts(edited, folder):
    (folder / "structurer.json").write_text("")
    with pytest.raises(StructurerError, match="Too little"):
        build(["et le"], folder)
    assert [*(folder / "generations").iterdir()] == [edited.generation]


def test_a_tag_file_saved_during_a_build_is_kept(folder, documents):
    class Saver(structurer.Reporter):
        def stage(self, title, total=None):
            if title.startswith("Tagging"):
                time.sleep(0.02)
                (folder / "tags.txt").write_text("saved meanwhile")
            return super().stage(title, total)

    build(documents, folder, reporter=Saver(), **OPTIONS)
    assert (folder / "tags.old-1.txt").read_text() == "saved meanwhile"


def pull(source, target):
    for name in ("tags.txt", "tag-history.json"):
        shutil.copy(source / name, target)


@pytest.mark.parametrize("own_split", [None, "a", "b"])
def test_someone_elses_splits_come_with_their_tag_files(folder, tmp_path, documents, exported, own_split):
    mine = shutil.copytree(folder, tmp_path / "mine")
    if own_split:
        split_tag(mine, own_split, 3, seed=1)
    split_tag(folder, "b", names=["b1", "b2", "b3"], seed=7)
    theirs = exported(split_tag(folder, "b1", names=["x", "y"]))
    pull(folder, mine)
    assert exported(mine) == theirs
    assert exported(build(documents, mine, **OPTIONS)) == theirs
    assert not structurer.undo_edit(mine).tree.has("x")


def test_a_pulled_split_is_the_same_in_a_folder_of_other_texts(folder, tmp_path, documents, exported):
    structurer.apply(folder, documents[:5], tmp_path / "mine")
    split_tag(folder, "b", names=["b1", "b2"])
    pull(folder, tmp_path / "mine")
    assert exported(tmp_path / "mine") == exported(structurer.apply(folder, documents[:5], tmp_path / "theirs").corpus)


def test_a_pulled_split_with_no_weights_is_clustered_again(folder, tmp_path, exported):
    mine = shutil.copytree(folder, tmp_path / "mine")
    theirs = exported(split_tag(folder, "b"))
    pull(folder, mine)
    history = json.loads((mine / "tag-history.json").read_text())
    history |= {"format": 2, "splits": [split[:2] for split in history["splits"]]}
    (mine / "tag-history.json").write_text(json.dumps(history))
    assert exported(mine) == theirs
