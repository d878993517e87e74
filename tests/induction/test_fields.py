"""What the default fit finds in synthetic texts whose fields are known, and what it says of its own tags."""

from random import Random

import numpy as np
import pytest

from structurer.arrays import count_pairs
from structurer.evaluation.measures import accuracy
from structurer.induction.descent import Join, field_cut
from structurer.induction.fit import fit
from structurer.induction.options import FitOptions
from structurer.text.chunking import Chunker
from structurer.text.document import Body
from structurer.text.phrases import shape_of
from structurer.text.tokens import tokenise


def words_of_field(field, count=12):
    return [f"{chr(97 + field)}{letter}word" for letter in "abcdefghijklmnopqrstuvwxyz"[:count]]


def sentence(random, words, length=8):
    return " ".join(random.choices(words, k=length)).capitalize() + "."


def fitted(texts, **options):
    """The summary, and each chunk's cluster of the cut, from 0, with its confidence."""
    bodies = [*map(Body, texts)]
    model, _ = fit(bodies, FitOptions(**options))
    clusters, percents = model.assign(tokenise(bodies, model.summary.chunker))
    return model.summary, clusters[:, model.summary.cut - 2] - 1, percents[:, model.summary.cut - 2]


def confusion(labels, fields):
    return count_pairs(labels, np.array(fields), (int(labels.max()) + 1, max(fields) + 1))


def test_small_fields_get_tags_beside_large_ones():
    random, texts, fields = Random(0), [], []
    for _ in range(150):
        sizes = [random.randint(8, 20) if field in (0, 5) else int(random.random() < 0.8) for field in range(10)]
        own = [field for field, size in enumerate(sizes) for _ in range(size)]
        texts.append(" ".join(sentence(random, words_of_field(field)) for field in own))
        fields += own
    summary, labels, _ = fitted(texts, rungs=4)
    table = confusion(labels, fields)
    assert set(table.argmax(axis=1)) == set(range(10))
    assert accuracy(table) > 0.99
    assert len(summary.rungs) + 1 == summary.cut


@pytest.mark.parametrize(
    ("later", "cut"),
    [
        ([Join(0.1, 0.3, 0.9, 0.3)], 4),
        ([Join(0.1, 0.3, 0.9, 0.3), Join(0.9, 0.3, 0.9, 0.3)], 6),
        ([Join(0.1, 0.01, 0.9, 0.3)], 5),
        ([Join(0.1, 0.01, 0.1, 0.3)], 4),
        ([Join(0.1, 0.01, 0.9, 0.3)] * 30, 16),
    ],
)
def test_the_cut_keeps_dear_joins_and_clean_common_ones_apart(later, cut):
    assert field_cut([Join(1, 0.2, 1, 0.3)] * 3 + later) == cut


@pytest.mark.parametrize(
    ("largest", "cut"), [([0.6, 0.4], 3), ([0.6, 0.5, 0.45, 0.3], 5), ([0.9] * 12, 8), ([0.9] * 3, 4)]
)
def test_the_cut_goes_on_a_little_while_one_tag_holds_too_much(largest, cut):
    assert field_cut([Join(0.1 if rung else 1, 0.2, 1, share) for rung, share in enumerate(largest)]) == cut


def test_citations_are_cut_into_phrases_and_tagged_by_their_shapes():
    random = Random(0)

    def name():
        return "".join(random.choices("bcdfglmnprst", k=6)).capitalize()

    def citation():
        authors = [f"{random.choice('ABCDE')}. {name()}," for _ in range(random.randint(1, 3))]
        title = " ".join(name().lower() for _ in range(random.randint(4, 7))).capitalize()
        year, pages = f"({random.randint(1950, 2020)}).", f"{random.randint(10, 49)}-{random.randint(50, 99)}."
        return [*((0, author) for author in authors), (1, year), (2, f"{title},"), (3, pages)]

    citations = [citation() for _ in range(200)]
    summary, labels, _ = fitted([" ".join(phrase for _, phrase in own) for own in citations], tags=4, rungs=4)
    assert "short records" in summary.notes[0]
    assert accuracy(confusion(labels, [field for own in citations for field, _ in own])) > 0.97


def test_a_phrase_ends_at_a_mark_but_not_inside_a_name_or_a_number():
    text = "J. R. Ödön, Tables (2nd ed.); Köln: 1,250 pp. / 3.5 kg"
    assert Chunker(phrases=True).chunks(text) == [
        "J. R. Ödön,",
        "Tables",
        "(2nd ed.);",
        "Köln:",
        "1,250 pp.",
        "/ 3.5 kg",
    ]
    assert [*map(shape_of, ["Ödön,", "J.", "(1994).", "IEEE"])] == ["Aa,", "A.", "(0000).", "AA"]


def test_short_prose_is_not_taken_for_records():
    random = Random(0)
    texts = [" ".join(sentence(random, words_of_field(field), 12) for field in range(4)) for _ in range(60)]
    assert not fitted(texts, rungs=2)[0].chunker.phrases


def test_a_blank_line_shows_where_a_field_begins():
    random, texts, fields = Random(0), [], []
    for _ in range(300):
        # Few words show their field, so only the gap can place the bound.
        sizes = random.randint(3, 8), random.randint(3, 8)
        paragraphs = [
            " ".join(sentence(random, words_of_field(field, 2) + words_of_field(9, 26)) for _ in range(size))
            for field, size in enumerate(sizes)
        ]
        texts.append(paragraphs)
        fields += [0] * sizes[0] + [1] * sizes[1]
    spaced, parted = (fitted([gap.join(own) for own in texts], tags=2, rungs=2)[1] for gap in (" ", "\n\n"))
    assert accuracy(confusion(spaced, fields)) < 0.97
    assert accuracy(confusion(parted, fields)) > 0.99


def test_a_few_long_logs_do_not_take_the_tags():
    random, texts, fields = Random(0), [], []
    for number in range(100):
        own = [field for field in range(3) for _ in range(random.randint(2, 3))]
        if number % 25 == 0:
            own += [3 + line % 4 for line in range(400)]
        texts.append(" ".join(sentence(random, words_of_field(field)) for field in own))
        fields += own
    table = confusion(fitted(texts, tags=4, rungs=4)[1], fields)
    assert accuracy(table[:, :3]) > 0.99


def test_context_says_when_it_finds_nothing_and_doubts_its_tags():
    random = Random(0)
    texts = [" ".join(sentence(random, words_of_field(0, 26)) for _ in range(8)) for _ in range(100)]
    summary, *_ = fitted(texts, method="context", tags=4, rungs=4)
    assert summary.method == "context"
    assert "may mean nothing" in summary.notes[0]
    assert all("little sign of recurring fields" in summary.doubts[f"P4.{number}"] for number in range(1, 5))


def test_a_tag_of_low_confidence_is_doubted():
    random = Random(0)
    texts = [sentence(random, words_of_field(0, 6), 12) for _ in range(60)]
    summary, labels, percents = fitted(texts, method="paper", tags=6, rungs=6)
    assert percents[labels == 0].mean() < 45
    assert "mean confidence of only" in summary.doubts["P6.1"]


def test_a_tag_that_a_second_search_does_not_find_is_doubted():
    random = Random(0)
    texts = [sentence(random, words_of_field(number % 2, 26)) for number in range(600)]
    doubts = fitted(texts, method="paper", tags=10)[0].doubts
    assert not [cluster for cluster in doubts if cluster.startswith("P2.")]
    assert any("second search" in doubt for cluster, doubt in doubts.items() if cluster.startswith("P10."))


@pytest.mark.parametrize("method", ["context", "paper"])
def test_confidence_falls_with_the_size_of_the_corpus(method):
    random = Random(0)
    fields = [0, 0, 0, 1, 1, 1]
    texts = [
        " ".join(sentence(random, words_of_field(field, 5) + words_of_field(9, 5), 4) for field in fields)
        for _ in range(400)
    ]
    few, many = (fitted(texts[:count], method=method, tags=2, rungs=2)[2].mean() for count in (20, 400))
    assert few < many - 5
