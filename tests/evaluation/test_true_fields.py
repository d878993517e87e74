from collections import defaultdict

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import normalized_mutual_info_score

import structurer
from structurer import Document, Span
from structurer.api.evaluate import evaluate_search, evaluate_tags
from structurer.evaluation.measures import paired_test
from structurer.evaluation.true_fields import TrueFields, position_labels
from structurer.text.words import WORD, fold


def labelled_words(corpus):
    """(document, chunk, word, field), the slow and obvious way."""
    rows, first = [], 0
    for document, chunks in corpus.tagged():
        for number, chunk in enumerate(chunks, first):
            for word in WORD.finditer(document.text, chunk.start, chunk.end):
                fields = [span.label for span in document.true_fields if span.start <= word.start() < span.end]
                rows.append((document.id, number, fold(word[0]), fields[0] if fields else None))
        first += len(chunks)
    return rows


def test_a_word_takes_the_field_of_its_first_character(corpus_with):
    spans = (Span(0, 8, "a"), Span(8, 16, "b"), Span(23, 40, "c"), Span(28, 32, "a"))
    corpus = corpus_with(Document("x", "alpha bravo echo delta. Kilo lima mike.", {}, spans))
    truth = TrueFields.of(corpus)
    assert truth.names[:3] == ["a", "b", "c"]
    assert truth.counts[:2, :3].tolist() == [[2, 1, 0], [1, 0, 2]]


def test_scores_equal_a_word_by_word_count(leaflets):
    labels, rows = position_labels(leaflets, 5), labelled_words(leaflets)
    scores = TrueFields.of(leaflets).score(labels)
    true, given = [row[3] for row in rows], [labels[row[1]] for row in rows]
    assert scores.nmi == pytest.approx(normalized_mutual_info_score(true, given))
    table = stats.contingency.crosstab(given, true)
    assert scores.accuracy == pytest.approx(table.count.max(axis=1).sum() / len(rows))

    stands_for = table.elements[1][table.count.argmax(axis=1)]
    anywhere, relevant, returned = defaultdict(set), defaultdict(set), defaultdict(set)
    for id_, chunk, word, field in rows:
        if word.isalpha() and len(word) >= 4:
            anywhere[word].add(id_)
            relevant[word, field].add(id_)
            returned[word, stands_for[labels[chunk]]].add(id_)
    topics = [t for t, ids in relevant.items() if len(ids) >= 10 and 2 * len(ids) <= len(anywhere[t[0]]) <= 1100 / 4]
    assert len(topics) > 3
    right = [len(relevant[t] & returned[t]) for t in topics]
    pairs = [*zip(right, topics, strict=True)]
    assert scores.precision == pytest.approx(np.mean([r / max(len(returned[t]), 1) for r, t in pairs]))
    assert scores.recall == pytest.approx(np.mean([r / len(relevant[t]) for r, t in pairs]))


def test_real_searches_give_the_figures_of_the_arrays(boston):
    truth = TrueFields.of(boston)
    scores, tags, means = truth.score(boston.leaves), evaluate_tags(boston), evaluate_search(boston).means
    assert (tags.nmi, tags.accuracy) == pytest.approx((scores.nmi, scores.accuracy))
    # A search also finds the few uses that a hyphen cuts in two.
    expected = pytest.approx((scores.precision, scores.recall), abs=1e-3)
    assert (means["precision"].in_tag, means["recall"].in_tag) == expected
    assert means["precision"].keyword_only == pytest.approx(truth.topics.keyword_precision, abs=1e-3)
    assert means["recall"].keyword_only == 1


def test_a_field_that_no_leaf_stands_for_scores_zero(corpus_with, tmp_path):
    corpus = corpus_with(Document("x", "The hotel has a sauna.", {}, (Span(0, 22, "rare"),)))
    rare = next(score for score in evaluate_tags(corpus).label_scores if score.name == "rare")
    assert (rare.stands_for, rare.precision, rare.recall, rare.f1) == ([], None, 0, 0)
    (tmp_path / "t.ini").write_text("[t]\nneed = x\nkeywords = sauna\nfield = rare")
    (tmp_path / "t.qrels").write_text("t 0 x 1")
    result = evaluate_search(corpus, tmp_path / "t.ini")
    assert (result.topics[0].in_tag.returned, result.means["precision"].in_tag) == (0, 0)
    assert "rare: no tag" in result.notes[0]


def test_without_true_fields_the_message_says_what_to_do(leaflets, tmp_path):
    corpus = structurer.build(
        [Document(d.id, d.text) for d in leaflets.store.documents(np.arange(60))], tmp_path, tags=2
    )
    with pytest.raises(structurer.StructurerError, match=r"no true fields.*structurer judge tags"):
        evaluate_tags(corpus)
    with pytest.raises(structurer.StructurerError, match=r"no true fields.*`topics`"):
        evaluate_search(corpus)


@pytest.mark.parametrize("count", [2, 3, 10, 500])
def test_the_paired_test_equals_scipys(count):
    before, after = np.random.default_rng(count).random((2, count))
    expected = stats.ttest_rel(after, before)
    assert paired_test(after - before) == pytest.approx((*expected.confidence_interval(), expected.pvalue))


@pytest.mark.parametrize("gains", [[0.3], [0.1, 0.3 - 0.2]])
def test_gains_that_do_not_vary_have_no_test(gains):
    assert paired_test(np.array(gains)) == (None, None, None)
