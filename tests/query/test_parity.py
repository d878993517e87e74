"""Both engines against the slow oracle, and against each other."""

import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import structurer
from structurer.api.query import open_engine, xpath
from structurer.query.keywords import Keywords
from structurer.query.stored import linked, stored_query
from structurer.text.words import WORD, fold, fold_case, words_of
from tests.query.support import WORDS, Oracle, require_basex

IMPORT = 'import module namespace words = "urn:structurer:words"; declare variable $texts external;'


def seeded_queries(oracle, tags, count):
    """Terms are cut from one document, so that most queries match something and few match everything."""
    chance = random.Random(1)
    documents = [chunks for doc in oracle.root if (chunks := [s.text for s in doc.iter("s") if WORD.search(s.text)])]
    for _ in range(count):
        chunks, terms = chance.choice(documents[:500]), []
        for _ in range(chance.choice([1, 1, 2, 2, 3])):
            words = WORD.findall(chance.choice(chunks))
            start = chance.randrange(len(words))
            text = " ".join(words[start : start + chance.choice([1, 1, 2, 3])])
            prefix = chance.random() < 0.2
            terms.append((text[:-1] if prefix and text[-3:].isalpha() and len(text) > 3 else text, prefix))
        query = " ".join(f'"{text}"{"*" * prefix}' for text, prefix in terms)
        yield query, terms, chance.choice([None, *tags]), chance.random() < 0.25


def check_against(oracle, engine, count):
    corpus, answered = engine.corpus, 0
    for query, terms, tag, exact in seeded_queries(oracle, [tag.name for tag in corpus.tree.tags], count):
        found = structurer.search(corpus, query, tag=tag, exact=exact, engine=engine).ids
        assert {id_.replace("\x01", " ") for id_ in found} == oracle.search(terms, tag, exact), (query, tag, exact)
        assert found == structurer.search(corpus, query, tag=tag, exact=exact).ids
        answered += bool(found)
    assert answered > count / 4


def test_seeded_queries(oracle, engine):
    check_against(oracle, engine, 400 if engine.name == "embedded" else 80)


def test_each_hard_word(oracle, engine):
    for word in WORDS:
        for exact in (False, True):
            expected = oracle.search([(word, False)], exact=exact)
            assert expected
            assert set(structurer.search(engine.corpus, f'"{word}"', exact=exact, engine=engine).ids) == expected, word


def test_a_real_corpus(boston):
    require_basex()
    with open_engine(boston, "basex") as basex:
        tag = boston.tree.leaves[0].name
        for query in ["pool", "café", '"hot tub"', "park* free", "wi-fi", "don't smoke", "2nd"]:
            for within in (None, tag):
                ids = structurer.search(boston, query, tag=within).ids
                assert ids or within
                assert structurer.search(boston, query, tag=within, engine=basex).ids == ids
    assert set(structurer.search(boston, "pool", tag=tag).ids) == Oracle(boston).search([("pool", False)], tag)


@pytest.mark.parametrize("ending", ["", "[true() eq true()]"], ids=["1.0", "3.1"])
def test_has_words_follows_the_rule_of_search(oracle, engine, ending):
    tags = [tag.name for tag in engine.corpus.tree.tags]
    for query, _, tag, _ in seeded_queries(oracle, tags, 8):
        found = xpath(engine.corpus, f"//doc[.//{tag or 'self::doc'}[has-words(., '{query}')]]{ending}", engine=engine)
        assert sorted(found.document_ids) == sorted(structurer.search(engine.corpus, query, tag=tag).ids), query


@pytest.mark.parametrize(("exact", "folding"), [("false()", fold), ("true()", fold_case)])
def test_xquery_cuts_and_folds_every_old_character_alike(basex, exact, folding):
    old = unicodedata.ucd_3_2_0
    characters = [chr(code) for code in range(0x20, 0xFFFD) if not 0x3500 < code < 0xD700]
    characters = [c for c in characters if old.category(c) == unicodedata.category(c) and old.category(c)[0] != "C"]
    texts = [" ".join(f"{c} a{c}b" for c in characters[start : start + 20]) for start in range(0, len(characters), 20)]
    found = basex.xquery(f"{IMPORT} $texts ! words:folded(., {exact})", {"texts": texts})
    assert [item.value.split() for item in found] == [words_of(text, folding) for text in texts]


@settings(max_examples=60)
@given(st.lists(st.text(st.sampled_from('""**“„\' -.aBé東ก\u0301\u00a0\x1c\0\ud800&{'), max_size=9), max_size=12))
def test_xquery_parses_keywords_alike(basex, tails):
    parsed = [Keywords.parse(f"{tail} x") for tail in tails]
    source = f"{IMPORT} $texts ! array {{ distinct-values(words:terms(., false())) }}"
    found = basex.xquery(source, {"texts": [keywords.query for keywords in parsed]})
    expected = [[f" {' '.join(term.words)}{' ' * (not term.prefix)}" for term in k.terms] for k in parsed]
    assert [item.value for item in found] == expected


@pytest.mark.parametrize("name", ["keyword-anywhere", "keyword-in-tag"])
def test_the_plan_uses_the_full_text_index(basex, name):
    source = stored_query(name).source
    variables = basex.completed(source, {"words": "cœur"})
    assert variables["indexed"]
    assert {"cœur", "COEUR"} <= set(variables["spellings"])
    plan = basex.connection.plan(linked(source), words="cœur", tag="s", spellings="cœur", indexed="true")
    assert "FtSearch" in plan
    scan = basex.connection.plan(linked(source), words="cœur", tag="s", spellings="cœur", indexed="false")
    assert "FtSearch" not in scan


def test_the_index_serves_users_own_queries(basex):
    assert "FTIndexAccess" in basex.connection.plan("count(//text()[. contains text 'lagon'])")


def test_words_and_tags_are_never_read_as_xquery(awkward, basex):
    query = "lagon\"] | error() (: {$x} &amp; ' \x01\x02"
    assert structurer.search(awkward, query, engine=basex).ids == []
    assert structurer.search(awkward, "lagon\"]) (: ' &", engine=basex).ids == structurer.search(awkward, "lagon").ids
