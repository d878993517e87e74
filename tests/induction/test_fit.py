import json
import re
from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np
import pytest

import structurer
from structurer import StructurerError
from structurer.api.leaflets import synthetic_leaflets
from structurer.evaluation.true_fields import TrueFields
from structurer.induction.fit import fit
from structurer.induction.options import FitOptions
from structurer.text.chunking import Chunker
from structurer.text.document import Body
from structurer.text.tokens import tokenise
from structurer.text.xml_names import tag_name_fault

DOCUMENTS = [leaflet.document for leaflet in synthetic_leaflets(150)]
TEXTS = [document.text for document in DOCUMENTS]
SENTENCES = [chunk for text in TEXTS for chunk in Chunker().chunks(text)]


def labels_of(texts, **options):
    model, tree = fit([*map(Body, texts)], FitOptions(**options))
    return model.assign(tokenise([*map(Body, texts)], model.summary.chunker))[0][:, model.summary.cut - 2], model, tree


def test_the_demo_recovers_the_papers_two_parents(leaflets):
    fields = TrueFields.of(leaflets)
    field_of = {tag: field for field, tags in fields.tags_of_field.items() for tag in tags}
    parents = [{field_of[leaf.name] for leaf in root.leaves} for root in leaflets.tree.roots]
    assert parents == [{"environment", "equipment"}, {"basic", "options"}]
    assert fields.score(leaflets.leaves).accuracy > 0.9


def test_real_listings_give_their_fields_with_names_that_fit(boston):
    fields = TrueFields.of(boston)
    assert fields.score(boston.leaves).nmi > 0.65
    assert re.search("bus|subway|station|transport", fields.tags_of_field["transit"][0])
    assert re.search("smoking|rules|parties", fields.tags_of_field["house_rules"][0])


def test_mean_confidence_is_near_the_share_that_is_right(boston):
    fields = TrueFields.of(boston)
    leaves, confidence = boston.assignments(slice(None))
    expected = np.average(confidence / 100, weights=fields.counts.sum(axis=1))
    assert expected == pytest.approx(fields.score(leaves).accuracy, abs=0.06)


def test_how_a_chunk_opens_shows_where_a_field_begins():
    random = Random(0)

    def field(own_words):
        # Half the chunks say nothing of their field, so only "Firstly" can place the bound between the two.
        bodies = [
            random.choice([own_words, ["plain", "usual", "normal", "common"]]) for _ in range(random.randint(3, 8))
        ]
        starts = ["Firstly", *["Also"] * len(bodies)]
        return [
            " ".join([start, *random.choices(body, k=6)]) + "." for start, body in zip(starts, bodies, strict=False)
        ]

    documents = [(field(["pool", "spa", "gym", "bar"]), field(["fee", "tax", "euro", "cost"])) for _ in range(200)]
    labels, *_ = labels_of([" ".join(one + two) for one, two in documents], tags=2, rungs=2, method="context")
    is_first = np.concatenate([[True] * len(one) + [False] * len(two) for one, two in documents])
    assert np.mean((labels == labels[0]) == is_first) > 0.99


def test_the_fall_back_groups_by_subject_where_the_paper_groups_by_grammar():
    random = Random(0)
    grammars = [["we", "were", "there", "and", "had", "our"], ["it", "is", "the", "that", "you", "will"]]
    subjects = [["soup", "pasta", "salad", "steak", "curry"], ["waiter", "hostess", "manager", "chef", "barman"]]
    texts = [" ".join(random.sample(grammars[n // 2 % 2], 4) + random.sample(subjects[n % 2], 3)) for n in range(400)]
    by_default, by_paper = (labels_of(texts, tags=2, rungs=2, method=method)[0] for method in (None, "paper"))
    assert np.array_equal(by_default == by_default[0], np.tile([True, False], 200))
    assert np.array_equal(by_paper == by_paper[0], np.tile([True, True, False, False], 100))


@pytest.mark.parametrize("method", ["context", "paper"])
@pytest.mark.parametrize("tags", [2, 7, 18])
def test_tags_yields_that_many_leaves_and_none_is_empty(method, tags):
    labels, model, tree = labels_of(TEXTS, method=method, tags=tags, rungs=3)
    assert len(set(labels)) == len(tree.leaves) == tags
    assert len(model.summary.rungs) == max(tags, 3) - 1
    assert len({tag.name for tag in tree.tags}) == len(tree.tags)
    assert not any(tag_name_fault(tag.name) for tag in tree.tags)


def test_texts_of_one_chunk_fall_back_and_say_so():
    _, model, tree = labels_of(SENTENCES, tags=4)
    assert (model.summary.method, len(tree.leaves)) == ("paper", 4)
    assert "entropy criterion" in model.summary.notes[0]


@pytest.mark.parametrize(
    ("name", "count", "method"),
    [
        ("csabstruct", 200, "context"),
        ("semeval_restaurants_en", None, "paper"),
        ("imdb_unlabelled", 1000, "paper"),
        ("betagouv_fr", None, "context"),
    ],
)
def test_only_real_texts_with_no_fields_fall_back(corpora, name, count, method):
    documents = islice(structurer.read_documents([corpora / f"{name}.jsonl.gz"]), count)
    assert fit([document.body for document in documents], FitOptions())[0].summary.method == method


def test_an_explicit_context_never_falls_back():
    with pytest.raises(StructurerError, match="`method` paper"):
        fit([*map(Body, SENTENCES)], FitOptions(method="context", split="|"))


def test_fields_that_alternate_are_not_forced_into_one_run_each():
    random = Random(0)
    fields = {"environment": [], "basic": []}
    for document in DOCUMENTS:
        for start, end, label in document.true_fields:
            fields.get(label, []).extend(Chunker().chunks(document.text[start:end]))
    pools = [[chunk for chunk in pool if chunk.endswith(".") and chunk.count(".") == 1] for pool in fields.values()]
    texts = ["\n\n".join(random.choice(pools[turn % 2]) for turn in range(8)) for _ in range(80)]
    labels, *_ = labels_of(texts, tags=2, rungs=2)
    assert (labels[1:] != labels[:-1]).mean() > 0.95


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["et le", "de la", "!!!"], {}, "at least 4 different chunks.*hold 2"),
        (["The pool is open."] * 300, {}, "hold 1"),
        ([""], {}, "hold 0"),
        (["One. Two. Three. Four. Five."], {}, "do not divide"),
        (SENTENCES[:9], {"tags": 12}, "fewer `tags`"),
    ],
)
def test_too_little_text_gets_a_message(texts, options, message):
    with pytest.raises(StructurerError, match=message):
        fit([Body(text) for text in texts if text], FitOptions(**options))


@pytest.mark.parametrize(
    ("parameter", "values"),
    {
        "tags": [1, 101, 4.0, "4", True],
        "rungs": [0, None],
        "seed": [-1, 0.5],
        "method": ["lda", 1],
        "split": [None, 3],
        "headings": [True, "on"],
        "embeddings": [True, ""],
    }.items(),
)
def test_a_bad_option_is_named(parameter, values):
    for value in values:
        with pytest.raises(StructurerError, match=f"`{parameter}` must"):
            FitOptions(**{parameter: value})


def test_numpy_integers_become_plain_ones():
    options = FitOptions(tags=np.int64(4), rungs=np.uint8(5), seed=np.int32(6))
    assert json.dumps([options.tags, options.rungs, options.seed]) == "[4, 5, 6]"


@pytest.mark.parametrize("method", ["context", "paper"])
def test_row_order_and_true_fields_change_no_tag(tmp_path, method):
    def tags(documents, name):
        corpus = structurer.build(documents, tmp_path / name, method=method, rungs=5)
        return {document.id: chunks for document, chunks in corpus.tagged()}

    others = [replace(document, true_fields=()) for document in reversed(DOCUMENTS)]
    assert tags(DOCUMENTS, "labelled") == tags(others, "bare")


@pytest.mark.slow
def test_the_number_of_threads_changes_no_output(run, tmp_path):
    (tmp_path / "texts").mkdir()
    for document in DOCUMENTS:
        (tmp_path / "texts" / f"{document.id}.txt").write_text(document.text, encoding="utf-8")
    exports = []
    for threads in "13":
        settings = dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED"], threads)
        run("build", tmp_path / "texts", "--out", tmp_path / threads, env=settings)
        exports.append(run("export", tmp_path / threads).stdout)
    assert exports[0] == exports[1]
    assert exports[0].count("<doc ") == len(DOCUMENTS)


def test_french_names_are_nouns_with_their_accents():
    random = Random(0)
    fields = [
        ["Les équipements sont {}.", "Vous profitez des équipements {} de la résidence.", "La piscine est {}."],
        ["Le tarif est {}.", "Nous proposons un tarif {} pour les enfants.", "Les prix sont {} en juin."],
    ]
    adjectives = ["agréables", "modernes", "simples", "utiles", "pratiques", "uniques", "variés", "récents"]
    texts = [
        " ".join(pattern.format(random.choice(adjectives)) for field in fields for pattern in random.sample(field, 2))
        for _ in range(100)
    ]
    assert [tag.name.split("-")[0] for tag in labels_of(texts, tags=2, rungs=2)[2].tags] == ["équipements", "tarif"]


def test_chinese_is_clustered():
    random = Random(0)
    fields = [["酒店", "靠近", "海边", "位于", "市区", "公园"], ["价格", "包括", "早餐", "每晚", "折扣", "税费"]]
    texts = ["".join("".join(random.sample(f, 3)) + "。" for f in fields for _ in range(2)) for _ in range(80)]
    labels, _, tree = labels_of(texts, tags=2, rungs=2)
    assert np.array_equal(labels == labels[0], np.tile([True, True, False, False], 80))
    assert all(set(tag.name) - {"-"} <= set("".join(field)) for tag, field in zip(tree.tags, fields, strict=True))


@pytest.mark.parametrize("method", ["context", "paper"])
@pytest.mark.parametrize(("foreign", "share"), [(150, "50%"), (15, "9%")])
def test_a_second_language_is_pointed_out(method, foreign, share):
    mirrored = [" ".join(word[::-1].lower() + "." * word.endswith(".") for word in text.split()) for text in TEXTS]
    notes = labels_of(TEXTS + mirrored[:foreign], tags=4, rungs=4, method=method)[1].summary.notes
    assert f"several kinds or languages: about {share} use" in notes[-1]


def test_texts_of_one_kind_with_plain_fields_get_no_note_and_no_doubt():
    summary = labels_of(TEXTS, tags=4)[1].summary
    assert summary.notes == ()
    assert not [cluster for cluster in summary.doubts if cluster.startswith("P4.")]
