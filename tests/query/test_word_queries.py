"""The stored XQueries about words, against plain counts."""

import math
from collections import Counter

import pytest

import structurer
from structurer.text.words import words_of
from tests.query.support import require_basex


def rows(basex, name, **variables):
    return [item.value for item in structurer.xquery(basex.corpus, name, variables, engine=basex)]


@pytest.fixture(scope="module")
def chunks(awkward):
    return [(c.path[-1], words_of(document.text[c.start : c.end])) for document, own in awkward.tagged() for c in own]


def test_word_frequencies(basex, chunks):
    leaf = basex.corpus.tree.leaves[0].name
    inside = Counter(word for tag, words in chunks if tag == leaf for word in words)
    found = rows(basex, "word-frequencies", tag=leaf, top=5)
    assert [(row["word"], row["uses"]) for row in found] == sorted(inside.items(), key=lambda p: (-p[1], p[0]))[:5]
    assert found[0]["rate"] == pytest.approx(10000 * found[0]["uses"] / inside.total(), abs=0.06)
    everywhere = sum(words.count(found[0]["word"]) for _, words in chunks)
    assert found[0]["share"] == pytest.approx(found[0]["uses"] / everywhere, abs=0.0006)


def test_collocates(basex, chunks):
    uses, near = Counter(word for _, words in chunks for word in words), Counter()
    for _, words in chunks:
        places = [place for place, word in enumerate(words) if word == "lagoon"]
        near.update(w for at, w in enumerate(words) if w != "lagoon" and any(abs(at - own) <= 2 for own in places))
    found = rows(basex, "collocates", words="lagoon", span=2, top=1000)
    assert {row["word"]: row["near"] for row in found} == {word: n for word, n in near.items() if n >= 3} != {}
    best = found[0]["word"]
    dice = 14 + math.log2(2 * near[best] / (uses["lagoon"] + uses[best]))
    assert found[0]["log_dice"] == max(row["log_dice"] for row in found) == pytest.approx(dice, abs=0.006)


def test_rates_by_a_column(basex):
    expected = structurer.search(basex.corpus, "lagoon NOT golf").by("season").to_dicts()
    found = rows(basex, "rates-by-column", words="lagoon NOT golf", column="season")
    assert {row["value"]: row for row in found} == {row["value"]: row for row in expected}
    assert sum(row["hits"] for row in found) > 0


def test_the_two_concordances_find_the_same_uses(basex):
    own = structurer.search(basex.corpus, "wifi").concordance().to_dicts()
    found = rows(basex, "concordance", words="wifi")
    first, second = (sorted((row["id"], row["tag"], row["match"]) for row in table) for table in (found, own))
    assert first == second != []


@pytest.mark.slow
def test_a_word_that_an_inline_element_divides(corpus_with, tmp_path):
    source = "<texts><text>The <hi>Q</hi>uagga met <name>Old</name> Tom.</text><text>A <hi>zebu</hi>s.</text></texts>"
    (tmp_path / "texts.xml").write_text(source)
    corpus = corpus_with(*structurer.read_documents([tmp_path / "texts.xml"], record="//text"))
    require_basex()
    with structurer.open_engine(corpus, "basex") as basex:
        for engine in ("embedded", basex):
            assert len(structurer.xpath(corpus, "//s/*", engine=engine)) == 3
            for query, count in {"quagga": 1, "uagga": 0, '"met old tom"': 1, "zebu": 0, "zebus": 1}.items():
                assert len(structurer.search(corpus, query, engine=engine)) == count, query
                assert len(structurer.xpath(corpus, f"//s[has-words(., '{query}')]", engine=engine)) == count, query
