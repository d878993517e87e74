import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import structurer
from structurer.query.keywords import MAX_QUERY_CHARACTERS, Keywords, Term
from structurer.text.words import WORD


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("Cœur  cœur", [("coeur",)]),
        ('"sea view" pool', [("sea", "view"), ("pool",)]),
        ("“sea view”", [("sea", "view")]),
        ('"sea view', [("sea",), ("view",)]),
        ("l'eau wi-fi", [("l",), ("eau",), ("wi",), ("fi",)]),
        ("a NEAR b OR -c", [("a",), ("near",), ("b",), ("or",), ("c",)]),
        ("*a b*c", [("a",), ("b",), ("c",)]),
        ("東京iPhone", [("東", "京"), ("iphone",)]),
    ],
)
def test_plain_text(query, terms):
    assert Keywords.parse(query).terms == tuple(map(Term, terms))


@pytest.mark.parametrize("query", ['"sea vi"*', '"sea vi*"'])
def test_a_phrase_may_end_with_a_prefix(query):
    assert Keywords.parse(query).terms == (Term(("sea", "vi"), prefix=True),)


@pytest.mark.parametrize("query", ["", "*", '""', "!?", "\0", "a" * (MAX_QUERY_CHARACTERS + 1)])
def test_refusals(query):
    with pytest.raises(structurer.StructurerError, match=r"no word|at most"):
        Keywords.parse(query)


def test_highlights_are_merged():
    assert Keywords.parse('"sea view" view coe*').highlights("Sea, view; Cœur") == [(0, 9), (11, 15)]


@settings(max_examples=600)
@given(st.text(st.characters() | st.sampled_from("\"*“”'^:({-+ a\0\ud800\u0301\u0640ำ東")), st.booleans())
def test_fuzz(embedded, query, exact):
    """Any text is refused for holding no word, or else runs and finds itself."""
    if not WORD.search(query):
        with pytest.raises(structurer.StructurerError, match="no word"):
            Keywords.parse(query, exact)
        return
    keywords = Keywords.parse(query, exact)
    words = [keywords.folding(word) for word in WORD.findall(query)]
    assert all(list(term.places(words)) for term in keywords.terms)
    structurer.search(embedded.corpus, query, exact=exact).hits()
