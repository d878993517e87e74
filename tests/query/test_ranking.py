import subprocess
import sys

import numpy as np
import pytest

import structurer
from structurer import Document, StructurerError, search
from structurer.api.demo import tag_of_field
from structurer.induction import landmarks
from structurer.query import evidence, ranking
from structurer.query.need import Need
from structurer.query.search import Finder

LAGOON = "The hotel stands by a lagoon, among hills and beaches"
ZEBRAS = {
    "denied": "There is no zebra on the farm.",
    "shortened": "We can't keep a zebra on the farm.",
    "after": "A zebra is not on the farm.",
    "other-chunk": "No. A zebra is here on the farm.",
    "plain": "There is one zebra on the farm.",
    "stripes": "A zebra with stripes is on the farm.",
    "toy-1": "A plush toy zebra sits on the shelf.",
    "toy-2": "Another plush toy zebra lies on a shelf.",
}


@pytest.fixture(scope="module")
def zebras(corpus_with):
    return corpus_with(*(Document(id_, text, {"kind": "zebra"}) for id_, text in ZEBRAS.items()))


def detail(hit, name):
    return next(reason.detail for reason in hit.why if reason.evidence == name)


def test_a_need_favours_the_tag_that_it_points_to_and_keeps_the_documents(leaflets):
    tag = tag_of_field(leaflets, "environment")
    result, inside = search(leaflets, "lagoon", need=LAGOON), search(leaflets, "lagoon", tag=tag).ids
    assert result.favoured[0].tag.endswith(tag)
    assert sorted(result.ids) == sorted(search(leaflets, "lagoon").ids)
    assert set(result.ids[: len(inside) // 2]) <= set(inside)
    assert not set(search(leaflets, "lagoon").ids[: len(inside) // 2]) <= set(inside)


def test_denied_keywords_sink_unless_the_need_denies_them_too(zebras):
    denied = {"denied", "shortened", "after"}
    assert set(search(zebras, "zebra", need="They have a zebra").ids[-3:]) == denied
    assert set(search(zebras, "zebra", need="They don't have zebras").ids[:3]) == denied


@pytest.mark.parametrize(
    ("text", "denied", "filler"),
    [
        ("Il y a un zèbre.", "Il n'y a pas de zèbre.", "Nous sommes dans la maison avec les enfants et le chien"),
        ("Es gibt ein Zebra.", "Es gibt kein Zebra.", "Wir sind mit den Kindern und dem Hund in der Wohnung"),
        ("Здесь есть зебра.", "Здесь не зебра.", "Мы все были в доме, и это было очень хорошо для нас"),
    ],
)
def test_denial_follows_the_corpus_s_language(tmp_path, text, denied, filler):
    words, chance = filler.split(), np.random.default_rng(0)
    others = [". ".join(" ".join(chance.permutation(words)[:7]).capitalize() for _ in range(4)) for _ in range(60)]
    corpus = structurer.build(
        [Document(str(n), own) for n, own in enumerate([denied, text, *others])], tmp_path, tags=2
    )
    hits = search(corpus, text.split()[-1].strip("."), need=text).hits()
    assert [(hit.id, detail(hit, "denial")) for hit in hits] == [("1", "not denied"), ("0", "1 of 1 denied")]


@pytest.mark.parametrize(
    ("need", "denies", "unwanted"),
    [
        ("A zebra, and not a plush toy", False, {"plush", "toy"}),
        ("A zebra but no toy", False, {"toy"}),
        ("A zebra rather than a toy", False, {"toy"}),
        ("A zebra without stripes", False, {"stripes"}),
        ("A zebra that is not plush", False, {"plush"}),
        ("Not a toy zebra, but a zebra on the farm", False, {"toy"}),
        ("A farm with no zebra", True, set()),
        ("No toy, shelf or zebra", True, set()),
        ("A zebra on the farm is not kept. No toy.", True, {"toy"}),
    ],
)
def test_what_a_need_denies_and_rules_out(zebras, need, denies, unwanted):
    read = Need.read(zebras, need, ["zebra"])
    ruled_out = {zebras.index.word(number) for forms in read.terms[read.wanted_count :] for number in forms}
    assert (read.denies, ruled_out) == (denies, unwanted)


def test_what_a_need_rules_out_counts_against_its_tag(leaflets):
    [ranked] = [each.ranked for each in structurer.evaluate_search(leaflets, "leaflets").topics if each.id == "lagoon"]
    assert ranked["by-need"]["AP"] > 0.9


def test_the_need_s_other_words_count_in_any_form(zebras):
    [best] = search(zebras, "zebra", need="striped").hits(1)
    assert (best.id, detail(best, "words nearby")) == ("stripes", "stripes")


def test_marks_move_the_marked_and_those_like_them(zebras):
    liked, disliked = (search(zebras, "zebra", **{mark: ["toy-1"]}) for mark in ("relevant", "irrelevant"))
    assert liked.ids[:2] == disliked.ids[::-1][:2] == ["toy-1", "toy-2"]
    assert liked.learnt_from == ["toy-1"]
    assert search(zebras, "zebra NOT sits", relevant=["toy-1"]).ids[0] == "toy-2"


def test_a_need_orders_documents_that_no_word_chose(zebras):
    assert search(zebras, where=["kind=zebra"], need="plush toys", irrelevant=["toy-1"]).ids[0] == "toy-2"


def test_with_no_keywords_the_need_chooses_the_documents_to_examine(zebras, monkeypatch):
    monkeypatch.setattr(ranking, "EXAMINED", 3)
    assert set(search(zebras, need="plush toys").ids[:2]) == {"toy-1", "toy-2"}


@pytest.mark.parametrize("query", ["giraffe", "stripes", "zebra"])
@pytest.mark.parametrize("options", [{"need": "qqq"}, {"need": "zebra"}, {"relevant": ["plain"], "need": "a farm"}])
def test_few_hits_and_needs_that_say_nothing(zebras, query, options):
    result = search(zebras, query, **options)
    assert sorted(result.ids) == sorted(search(zebras, query).ids)
    assert all(np.isfinite(hit.score) for hit in result)


@pytest.mark.parametrize("examined", [1000, 20])
def test_reasons_sum_to_the_score_and_marks_stand_at_the_ends(leaflets, monkeypatch, examined):
    monkeypatch.setattr(ranking, "EXAMINED", examined)
    first, *_, last = search(leaflets, "lagoon", need=LAGOON).ids
    result = search(leaflets, "lagoon", need=LAGOON, relevant=[last], irrelevant=[first])
    assert (result.ids[0], result.ids[-1], bool(result.notes)) == (last, first, examined == 20)
    for hit in result:
        assert sum(reason.weight for reason in hit.why) == pytest.approx(hit.score, abs=2e-3)


@pytest.mark.parametrize("examined", [1000, 40])
def test_the_first_page_comes_from_a_shortlist_and_every_view_agrees(leaflets, monkeypatch, examined):
    monkeypatch.setattr(ranking, "SHORTLIST", 30)
    monkeypatch.setattr(ranking, "EXAMINED", examined)
    sizes, weigh = [], ranking.weigh_need
    monkeypatch.setattr(
        ranking, "weigh_need", lambda hits, *more: (sizes.append(len(hits.numbers)), weigh(hits, *more))
    )
    result = search(leaflets, "lagoon", need=LAGOON)
    first_page = [hit.to_dict() for hit in result.hits(20, duplicates=True)]
    assert sizes == [30]

    every = list(result)
    assert sizes == [30, min(len(result), examined)]
    assert [hit.to_dict() for hit in every[:20]] == first_page
    assert [hit.id for hit in every] == result.ids == search(leaflets, "lagoon", need=LAGOON).ids
    assert search(leaflets, "lagoon", need=LAGOON).hits(10, 15, duplicates=True) == every[15:25]
    assert [hit.score for hit in every] == sorted((hit.score for hit in every), reverse=True)
    for hit in every:
        assert sum(reason.weight for reason in hit.why) == pytest.approx(hit.score, abs=2e-3)


def test_a_rare_word_of_the_need_brings_a_weak_hit_onto_the_first_page(corpus_with, monkeypatch):
    monkeypatch.setattr(ranking, "SHORTLIST", 25)
    strong = [Document(f"strong-{n}", f"A zebra is here. There are {n} more on the farm.") for n in range(60)]
    corpus = corpus_with(*strong, Document("weak", "An albino zebra is here. There are more on the farm as well."))
    assert search(corpus, "zebra").ids[-1] == "weak"
    assert search(corpus, "zebra", need="An albino zebra").hits(1)[0].id == "weak"


def test_the_shortlist_is_chosen_among_the_documents_that_pass_the_conditions(leaflets, monkeypatch):
    monkeypatch.setattr(ranking, "SHORTLIST", 30)
    found = search(leaflets, "lagoon OR pool").matches
    some = found.keep(found.numbers % 2 == 0)
    values = np.arange(len(leaflets.tree.leaves)) + 1
    owners = leaflets.chunks.document_of_chunk[some.chunks]
    assert (
        some.sums(lambda chunks: values[leaflets.leaves[chunks]]).tolist()
        == np.bincount(owners, values[leaflets.leaves[some.chunks]])[some.numbers].tolist()
    )
    ranked = ranking.rank_matches(some, {"lagoon", "pool"}, need=LAGOON).matches
    assert sorted(ranked.documents) == some.numbers.tolist()


def test_the_fit_of_the_marks_reaches_its_optimum():
    chance = np.random.default_rng(0)
    features, prior, is_right = chance.normal(size=(40, 6)), 3 * chance.normal(size=40), chance.random(40) < 0.5
    kernel = 4 + 5 * features @ features.T
    pulls = evidence._fit(kernel, prior, is_right)
    assert pulls == pytest.approx(is_right - 1 / (1 + np.exp(-prior - kernel @ pulls)), abs=1e-3)


def test_totals_by_tag_are_shared_only_by_searches_that_have_the_same(corpus_with, monkeypatch):
    corpus = corpus_with(Document("a", "A zèbra is here.", {"kind": "x"}), Document("b", "A zebra is here."))
    asked = [{}, {"exact": True}, {"where": "kind=x"}, {"need": "a farm"}, {}]
    totals, counted, count = [], [], Finder._spread
    monkeypatch.setattr(Finder, "_spread", lambda *arguments: (counted.append(1), count(*arguments))[1])
    for options in asked:
        spread = search(corpus, "zebra", **options).spread
        totals.append(sum(count for path, count in spread.items() if "/" not in path))
        spread.clear()
    assert (totals, len(counted)) == ([2, 1, 1, 2, 2], 3)


def test_the_ranking_follows_tag_edits(own_leaflets):
    tag, other = (tag_of_field(own_leaflets, field) for field in ("environment", "basic"))

    def favoured(corpus):
        return search(corpus, "lagoon", need=LAGOON).favoured[0].tag.rpartition("/")[2]

    assert favoured(own_leaflets) == tag
    corpus = structurer.split_tag(own_leaflets, tag)
    assert favoured(corpus) in [leaf.name for leaf in corpus.find_tag(tag).leaves]
    assert favoured(structurer.merge_tags(corpus, [tag, other], "both").latest()) == "both"


def test_the_ranking_follows_a_guide(documents, tmp_path):
    (tmp_path / "guide.txt").write_text("setting: lagoon, beach, hills\nrates: price, supplement\n")
    corpus = structurer.build(documents, tmp_path / "corpus", guide=tmp_path / "guide.txt")
    assert search(corpus, "lagoon", need=LAGOON).favoured[0].tag == "setting"


def test_a_folder_s_embeddings_count_and_a_missing_model_is_said(corpus_with, monkeypatch):
    class Letters:
        def encode(self, texts, **options):
            counts = np.array([[text.count(letter) + 0.01 for letter in "aeioustnp"] for text in texts], np.float32)
            return counts / np.linalg.norm(counts, axis=-1, keepdims=True) if len(texts) else counts

    def missing(model):
        raise StructurerError("It cannot be loaded.")

    monkeypatch.setattr(landmarks, "_embedder", lambda model: landmarks._Embedder(Letters()))
    corpus = corpus_with("A zebra, aaa.", "A zebra, ppp.", embeddings="letters")
    assert search(corpus, "zebra", need="pppp").ids == ["t1", "t0"]
    assert search(corpus, "zebra", need="aaaa").ids == ["t0", "t1"]
    monkeypatch.setattr(landmarks, "_embedder", missing)
    assert "without the corpus's embeddings" in search(corpus, "zebra", need="pppp").notes[0]


@pytest.mark.parametrize(("need", "message"), [("?!", "holds no word"), ("a " * 600, "at most 1,000")])
def test_a_bad_need_names_the_cause(zebras, need, message):
    with pytest.raises(StructurerError, match=message):
        search(zebras, "zebra", need=need)


def test_ranking_imports_neither_numba_nor_scipy(leaflets):
    code = (
        "import sys, structurer;"
        "found = structurer.search(sys.argv[1], 'lagoon', need='A hotel', relevant='synthetic-0001');"
        "found.hits()[0].why; print({'numba', 'scipy', 'lxml'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code, leaflets.folder.path], text=True) == "set()\n"
