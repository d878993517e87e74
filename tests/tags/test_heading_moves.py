import json
import shutil
from dataclasses import replace

import pytest

import structurer
from structurer import StructurerError, build, move_heading
from structurer.api.leaflets import synthetic_leaflets

HEADINGS = {
    "environment": ("Setting", "Location"),
    "equipment": ("Facilities",),
    "basic": ("Rates",),
    "options": ("Extras",),
}


def headed_leaflets(count, seed=0):
    documents = []
    for number, leaflet in enumerate(synthetic_leaflets(count, seed)):
        text, fields = leaflet.document.text, leaflet.document.true_fields
        sections = [
            f"{HEADINGS[name][number % len(HEADINGS[name])]}:\n{text[start:end]}" for start, end, name in fields
        ]
        documents.append(replace(leaflet.document, text="\n\n".join(sections), true_fields=()))
    return documents


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(headed_leaflets(150), tmp_path_factory.mktemp("headed"), rungs=5)


@pytest.fixture
def headed(original, tmp_path):
    return shutil.copytree(original.folder.path, tmp_path / "headed")


def tags_under(corpus, heading):
    """The leaves of the heading's chunks, and of the chunks right after them."""
    return {
        chunk.path[-1]
        for document, chunks in corpus.tagged()
        for place, own in enumerate(chunks)
        if document.text[own.start : own.end] == f"{heading}:"
        for chunk in chunks[place : place + 2]
    }


def test_a_heading_moves_with_its_sections_and_undo_takes_it_back(original, headed, exported, notes):
    assert tags_under(original, "Setting") == tags_under(original, "Location") != {"rates"}
    moved = move_heading(headed, "SETTING:", "rates")
    assert tags_under(moved, "Setting") == {"rates"}
    assert tags_under(moved, "Location") == tags_under(original, "Location")
    assert moved.generation.name == original.generation.name
    assert exported(structurer.undo_edit(headed, reporter=notes)) == exported(original)
    assert notes.text == "Undone: move the heading Setting to rates.\n"


@pytest.mark.parametrize("tag", ["rates", "brand-new"])
@pytest.mark.slow
def test_a_move_holds_for_new_texts_and_survives_rebuilds(headed, tmp_path, tag):
    moved = move_heading(headed, "Setting", tag)
    applied = structurer.apply(moved, headed_leaflets(10, seed=3), tmp_path / "new").corpus
    assert tags_under(applied, "Setting") == {tag}
    for seed in (1, 2):
        rebuilt = build(headed_leaflets(150, seed), headed, rungs=5)
        assert rebuilt.card.id != moved.card.id
        assert tags_under(rebuilt, "Setting") == {tag} != tags_under(rebuilt, "Location")
        assert rebuilt.find_tag(tag).id == moved.find_tag(tag).id


def test_names_pass_between_builds_with_and_without_headings(headed):
    structurer.rename_tag(headed, "facilities", "mine")
    for headings in ("off", "auto"):
        assert build(headed, headed, tags=4, rungs=5, headings=headings).tree.has("mine")


def test_headings_get_their_names_back_after_coarser_trees(original, headed, notes):
    structurer.recut_tags(headed, 2, reporter=notes)
    assert "takes no notice of headings" in notes.text
    build(headed, headed, tags=2, rungs=5, headings="off")
    assert {leaf.name for leaf in build(headed, headed, rungs=5).tree.leaves} == {
        leaf.name for leaf in original.tree.leaves
    }


def test_a_leaf_with_headings_can_be_split_and_merged(headed):
    split = structurer.split_tag(headed, "rates", names=["one", "two"])
    assert tags_under(split, "Rates") == {"one", "two"}
    with pytest.raises(StructurerError, match="Undo that split"):
        move_heading(headed, "Rates", "extras")
    structurer.merge_tags(headed, ["extras", "facilities"], "both")
    rebuilt = build(headed_leaflets(150, seed=1), headed, rungs=5)
    assert tags_under(rebuilt, "Rates") == {"one", "two"}
    assert tags_under(rebuilt, "Facilities") == tags_under(rebuilt, "Extras") == {"both"}


def test_show_lists_each_tags_headings(headed, run):
    run("tags", "move-heading", headed, "Setting", "scenery")
    assert "100% from headings: Setting (" in run("show", headed).stdout
    described = json.dumps(json.loads(run("show", headed, "--json").stdout)["tags"])
    assert described.count('"heading": "Setting"') == 1


def test_a_move_that_cannot_be_made_says_why(headed, folder):
    with pytest.raises(StructurerError, match="Did you mean 'Setting'"):
        move_heading(headed, "Seting", "rates")
    with pytest.raises(StructurerError, match="not a valid XML name"):
        move_heading(headed, "Setting", "a & b")
    with pytest.raises(StructurerError, match="follow no headings"):
        move_heading(folder, "Setting", "a")
