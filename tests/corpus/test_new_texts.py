import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import structurer
from structurer import Document, StructurerError, add, apply, open_corpus, remove, search
from structurer.corpus import indexing
from structurer.corpus.model_file import load_model
from structurer.text.document import Block, Inline, Source


def test_applying_a_model_to_its_own_corpus_gives_the_same_xml(folder, documents, exported, tmp_path, monkeypatch):
    structurer.merge_tags(folder, ["a", "c"])
    structurer.split_tag(folder, "a", names=["x", "y"])
    corpus = structurer.split_tag(folder, "x")
    monkeypatch.setattr(indexing, "_BATCH_DOCUMENTS", 100)
    applied = apply(folder, documents, tmp_path / "other")
    assert exported(applied.corpus) == exported(corpus)
    assert applied.corpus.find_tag("c").name == "a"
    drift = applied.drift
    assert (drift.shift, drift.warnings) == (0, [])
    assert all(change.fitted == change.new > 0 for change in (drift.confidence, *(tag.share for tag in drift.tags)))


def test_drift_counts_unknown_words_against_the_fitted_texts(folder, documents, tmp_path):
    foreign = ["The zebra zebra quagga."] * 200
    fitted = add(folder, foreign).drift.unknown_words.fitted
    drift = apply(folder, foreign, tmp_path / "other").drift
    assert (drift.unknown_words.fitted, drift.unknown_words.new) == (fitted, 0.75)
    assert drift.commonest_unknown == ["zebra", "quagga"]
    assert drift.shift > 0.5
    assert len(drift.warnings) >= 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["semeval_restaurants_en", "pubmed_abstracts", "betagouv_fr"])
def test_drift_tells_another_kind_of_text_from_a_small_sample_of_the_same(corpora, documents, name):
    texts = list(structurer.read_documents([corpora / f"{name}.jsonl.gz"]))
    model = structurer.Structurer().fit(texts[::2][:120])
    assert [model.transform(texts[1::2][:size]).drift.warnings for size in (3, 30, 150)] == [[], [], []]
    assert model.transform(documents[:30]).drift.warnings


def test_apply_writes_over_its_own_output_only(folder, documents, tmp_path):
    other = tmp_path / "other"
    apply(folder, documents[:50], other)
    structurer.rename_tag(other, "a", "mine")
    assert len(apply(folder, documents[:40], other).corpus) == 40
    assert "mine" in (other / "tags.old-1.txt").read_text()
    structurer.move_tags(other, ["a"], "own")
    with pytest.raises(StructurerError, match="tags of its own"):
        apply(folder, documents, other)
    with pytest.raises(StructurerError, match="use add"):
        apply(folder, documents, folder / ".")


@pytest.mark.parametrize("kind", ["its own source", "a twin", "a twin with no history", "added to", "no pointer"])
def test_apply_never_wipes_texts_that_it_did_not_write(built, documents, exported, tmp_path, kind):
    target, model = shutil.copytree(built.folder.path, tmp_path / "target"), built
    if kind == "its own source":
        model = apply(target, documents[:5], tmp_path / "applied").corpus
    elif kind == "added to":
        target = apply(built, documents[:5], tmp_path / "applied").corpus.folder.path
        add(target, ["A walrus."])
    elif kind != "a twin":
        (target / ("structurer.json" if kind == "no pointer" else "tag-history.json")).unlink()
    before = {path: path.read_bytes() for path in target.rglob("*.sqlite")}
    with pytest.raises(StructurerError, match="no apply put there"):
        apply(model, documents[5:9], target)
    assert before == {path: path.read_bytes() for path in target.rglob("*.sqlite")} != {}


def test_the_demo_leaves_a_real_corpus_alone(folder, run):
    add(folder, ["A walrus."])
    assert "not the demo's. Give --out" in run("demo", "--out", folder, check=False).stderr
    assert len(search(open_corpus(folder), "walrus")) == 1


def test_a_build_drops_added_texts_only_when_asked(folder, documents, run):
    add(folder, [Document("new", "A walrus.", {"colour": "red"}), Document("gone", "A narwhal.")])
    remove(folder, ["gone"])
    for _ in range(2):
        with pytest.raises(StructurerError, match=r"(?s)1 documents that came by add.*`drop_added`"):
            structurer.build(documents, folder, tags=4, rungs=6)
        before = list(open_corpus(folder).store.documents())
        run("build", folder, "--out", folder, "--tags", 4, "--rungs", 6)
        assert list(open_corpus(folder).store.documents()) == before
    assert sorted(leaf.name for leaf in open_corpus(folder).tree.leaves) == list("abcd")
    assert add(folder, ["Numbered."]).corpus.store.ids(np.array([301])) == ["303"]
    assert len(structurer.build(documents, folder, tags=4, rungs=6, drop_added=True)) == 300


def test_fitting_again_keeps_the_earlier_options_unless_others_are_given(folder, notes, tmp_path):
    earlier = open_corpus(folder).card.summary.options
    assert structurer.build(folder, folder, reporter=notes).card.summary.options == earlier
    assert "earlier options: `tags` 4, `rungs` 6." in notes.text
    assert structurer.build(folder, folder, tags=3, reporter=notes).card.summary.options.rungs == 10
    assert "no longer do: `rungs` 6." in notes.text

    (guide := tmp_path / "guide.txt").write_text("place: beach, valley\nprice: euros\n")
    structurer.build(folder, folder, guide=guide, rungs=3)
    with pytest.raises(StructurerError, match="Give `guide` again"):
        structurer.build(folder, folder)
    assert structurer.build(folder, folder, guide=guide).card.summary.options.rungs == 3


def test_added_texts_that_join_the_input_are_built_ones(folder, documents):
    new = Document("new", "A walrus.")
    add(folder, [new])
    structurer.build([*documents, replace(new, id="renamed")], folder, tags=2, rungs=2)
    assert len(structurer.build(documents, folder, tags=2, rungs=2)) == 300


def test_removing_and_adding_give_what_applying_gives(folder, documents, exported, tmp_path):
    whole = open_corpus(folder)
    assert exported(remove(folder, [each.id for each in documents[295:]])) == exported(
        apply(whole, documents[:295], tmp_path / "other").corpus
    )
    again = add(folder, documents[295:]).corpus
    assert exported(again) == exported(whole)
    assert search(again, "the pool", tag="b").hits(None) == search(whole, "the pool", tag="b").hits(None)
    assert search(again, "the").ids == search(whole, "the").ids


def test_a_repeated_id_adds_nothing_unless_it_may_replace(folder, documents):
    before = open_corpus(folder)
    new = [Document("new", "A walrus.", {"colour": "red"}), replace(documents[1], text="A narwhal.")]
    with pytest.raises(StructurerError, match=f"{documents[1].id}.*`replace`"):
        add(folder, new)
    assert before.is_current()
    added = add(folder, new, replace=True)
    assert (added.replaced, added.drift.documents) == (1, 2)
    assert list(added.corpus.store.documents()) == [documents[0], new[1], *documents[2:], new[0]]
    assert search(added.corpus, "narwhal").ids == [documents[1].id]


def test_bad_input_late_in_a_stream_adds_nothing(folder):
    before = open_corpus(folder)
    with pytest.raises(StructurerError, match="row 301"):
        add(folder, ["Fine."] * 300 + [{"text": ["not", "text"]}])
    assert before.is_current()
    assert [*(folder / "generations").iterdir()] == [before.generation]


def test_row_numbers_go_on_and_are_never_given_twice(folder, documents, tmp_path, run):
    numbered = apply(folder, [each.text for each in documents[:3]], tmp_path / "numbered").corpus.folder.path
    add(numbered, [Document("5", "Five.")])
    remove(numbered, ["3"])
    (tmp_path / "more.csv").write_text("text\nA walrus.\nA narwhal.\n")
    report = json.loads(run("add", numbered, tmp_path / "more.csv", "--replace", "--json").stdout)
    assert (report["documents"], report["replaced"]) == (5, 0)
    assert "4 are left" in run("remove", numbered, "7").stdout
    corpus = add(numbered, ["Last."]).corpus
    assert [document.id for document in corpus.store.documents()] == ["1", "2", "5", "6", "8"]


@pytest.mark.parametrize(
    "take_out", [lambda f: remove(f, "private"), lambda f: add(f, [Document("private", "Hello.")], replace=True)]
)
def test_no_trace_of_a_removed_text_stays(documents, tmp_path, take_out):
    text = " ".join(f"Xyzzyplugh calls on {day}." for day in ("Monday", "Tuesday", "Friday", "Saturday", "Sunday"))
    private = Document("private", text, {"xyzzyplugh": "xyzzyplugh"})
    corpus = structurer.build([private, *documents], tmp_path, tags=4, rungs=4)
    (copy := tmp_path / "basex" / "corpus_0").mkdir(parents=True)
    (copy / "txt.basex").write_text(text)

    def holders():
        return {
            path.name for path in tmp_path.rglob("*") if path.is_file() and b"xyzzyplugh" in path.read_bytes().lower()
        }

    assert holders() >= {"store.sqlite", "model.npz", "index-characters.bin", "columns.json", "txt.basex"}
    take_out(tmp_path)
    assert holders() == set()
    assert list(open_corpus(tmp_path).tagged())[-300:] == list(corpus.tagged())[1:]


def words_of_model(folder):
    return set(load_model(open_corpus(folder).generation).vocabulary.words)


def test_a_name_is_forgotten_with_the_last_text_that_held_it(documents, corpus_with):
    texts = [f"Xyzzyplugh calls on {day}. Ask Xyzzyplugh." for day in ("Monday", "Friday", "Sunday")]
    folder = corpus_with(*texts, texts[0]).folder.path
    for id_ in ("t0", "t1", "t2", "t3"):
        assert "xyzzyplugh" in words_of_model(folder)
        remove(folder, id_)
    assert "xyzzyplugh" not in words_of_model(folder)


def test_texts_that_the_model_never_saw_take_no_word_with_them(corpus_with, tmp_path):
    corpus = corpus_with("Xyzzyplugh calls. " * 5)
    other = apply(corpus, [Document("x", "Ask Xyzzyplugh about the pool.")], tmp_path).corpus.folder.path
    remove(other, "x")
    assert words_of_model(other) == words_of_model(corpus.folder.path) >= {"xyzzyplugh", "pool"}


@pytest.mark.slow
def test_replacing_all_the_listings_does_not_spoil_later_tagging(corpora, tmp_path):
    listings = list(structurer.read_documents([corpora / "airbnb_boston.jsonl.gz"]))
    last_year, this_year = listings[:1000:2], listings[1:1000:2]
    corpus = structurer.build(last_year, tmp_path / "corpus", tags=6, rungs=6)
    expected = apply(corpus, this_year, tmp_path / "applied").corpus
    added = add(remove(corpus, [each.id for each in last_year]), this_year).corpus
    tags = [{(d.id, c.start): c.path for d, chunks in each.tagged() for c in chunks} for each in (expected, added)]
    assert len(tags[0].items() & tags[1].items()) > 0.92 * len(tags[0])


def test_markup_and_sources_stay_with_their_documents(folder):
    def sourced(id_, frame, position):
        blocks, inlines = (Block(0, 4, "heading", 2),), (Inline(5, 8, f"in-{id_}", {f"at-{id_}": "1"}),)
        return Document(id_, "Head and more.", blocks=blocks, inlines=inlines, source=Source(frame, position, id_))

    new = [sourced("x", "<one/>", 7), sourced("y", "<one/>", 2), sourced("z", "<xyzzy/>", 0)]
    store = remove(add(folder, new).corpus, ["z", "synthetic-0001"]).store
    kept = list(store.documents(np.array([299, 300]), sources=True))
    assert (kept, [each.source for each in kept]) == (new[:2], [each.source for each in new[:2]])
    assert [(frame, numbers.tolist()) for frame, numbers in store.source_files()] == [("<one/>", [300, 299])]
    assert (store.inline_names, store.inline_attributes) == (["in-x", "in-y"], ["at-x", "at-y"])
    assert b"xyzzy" not in (store.generation / "store.sqlite").read_bytes()


def test_copies_of_a_text_point_to_the_first(folder, documents):
    add(folder, [Document(id_, documents[5].text) for id_ in "xy"])
    assert open_corpus(folder).first_copies[[4, 5, 300, 301]].tolist() == [4, 5, 5, 5]
    assert remove(folder, documents[5].id).first_copies[-2:].tolist() == [299, 299]


def test_remove_is_all_or_nothing_and_may_empty_a_folder(folder, documents, exported):
    with pytest.raises(StructurerError, match="no document 'absent'"):
        remove(folder, [documents[0].id, "absent"])
    empty = remove(folder, [each.id for each in documents])
    assert exported(empty) == b'<corpus xml:space="preserve">\n</corpus>\n'
    assert (structurer.describe(empty).chunks, search(empty, "the").ids) == (0, [])
    with pytest.raises(StructurerError, match="too few"):
        structurer.split_tag(folder, "a")
    assert len(add(folder, ["", "!!!"]).corpus) == 2


def test_the_apply_command(folder, tmp_path, run):
    (tmp_path / "new.csv").write_text("key;body\n007;The zebra zebra quagga.\n")
    done = run("apply", folder, tmp_path / "new.csv", "--text", "body", "--id", "key", "--out", tmp_path / "other")
    assert "75.0%" in done.stdout
    assert "differ from the fitted" in done.stderr
    assert search(open_corpus(tmp_path / "other"), "quagga").ids == ["007"]
