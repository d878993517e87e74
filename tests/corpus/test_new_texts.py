import json
from dataclasses import replace

import pytest

import structurer
from structurer import Document, StructurerError, add, apply, open_corpus, remove, search
from structurer.corpus import indexing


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
