import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import structurer
from structurer.query.keywords import MAX_QUERY_CHARACTERS, Keywords
from structurer.query.xpath.has_words import has_words
from structurer.tags.tree import Tag, Tree

TREE = Tree((Tag(1, "rules"), Tag(2, "place", (Tag(3, "transit"), Tag(4, "view")))))


@pytest.mark.parametrize(
    ("query", "reading"),
    [
        ("Cœur  cœur", "cœur"),
        ("“sea view” pool.", '"sea view" AND pool'),
        ("bed & breakfast", "bed AND breakfast"),
        ("l'eau 東京", '"l eau" AND "東 京"'),
        ("C#, .NET? $5 50% 3-5", "c# AND .net AND $5 AND 50% AND 3-5"),
        ('"sea vi"* "sea vi*" park*', '"sea vi*" AND park*'),
        ("a or b not c", "a AND or AND b AND not AND c"),
        ("a b OR c", "a AND (b OR c)"),
        ("(a b) OR c", "(a AND b) OR c"),
        ("a OR b NOT c", "(a OR b) NOT c"),
        ("NOT a b AND NOT (c d)", "b NOT a NOT (c AND d)"),
        ("Rules:dog transit:(bus OR tram)", "dog in <rules> AND (bus OR tram) in <transit>"),
        ('place/view:"the sea"', '"the sea" in <view>'),
        ("10:30 note:this rules: dog", "10:30 AND note:this AND rules AND dog"),
    ],
)
def test_readings(query, reading):
    assert str(Keywords.parse(query, exact=True, tree=TREE).root) == reading


@pytest.mark.parametrize(
    ("query", "message"),
    [
        *((query, "no word") for query in ["", "*", '""', "!?", "\0", 'a ""']),
        ("a" * (MAX_QUERY_CHARACTERS + 1), "at most"),
        ('"sea view', "quotation mark that is never closed"),
        ("(a OR b", r"\( that is never closed"),
        ("a) b", r"no \( opens"),
        ("a ()", r"lacks a word before \)"),
        ("a OR", "lacks a word at its end"),
        ("AND a", "lacks a word before AND"),
        ("a OR NOT b", "lacks a word before NOT"),
        ("NOT a", "nothing to take from"),
        ("a AND b OR c", "mixes AND and OR"),
        ("pool -table", "Write NOT table"),
        *((query, "does not end a word") for query in ["*ool", "p*ol", "C#*", '"sea* view"']),
        ("rulez:(a OR b)", "Did you mean 'rules'"),
        ("(" * 30 + "a" + ")" * 30, "deep"),
        ("rules:" * 100 + "a", "deep"),
    ],
)
def test_a_malformed_query_gets_a_message(query, message):
    with pytest.raises(structurer.StructurerError, match=message):
        Keywords.parse(query, tree=TREE)


def test_a_near_miss_of_a_tag_gets_a_note():
    assert "Did you mean 'rules'" in Keywords.parse("rulez:dog", tree=TREE).notes[0]
    assert Keywords.parse("http://example.org", tree=TREE).notes == ()


@pytest.mark.parametrize(
    ("query", "found", "missed"),
    [
        ("C#", ["c#/.NET", "(C#)"], ["C'est", "C++", "abc#"]),
        ("C+", ["C+ grade"], ["C++"]),
        (".NET", ["ASP.NET"], ["net", ". Net", ".network"]),
        ("3.5", ["3.5 baths"], ["3-5", "13.5", "3. 5", "35"]),
        ("3-5", ["3\u20135"], ["3.5", "35"]),
        ("wifi", ["Wi-Fi", "wi\u2011fi"], ["wi fi", "wi/fi"]),
        ("wi-fi", ["WiFi", "wi fi"], ["fi wi"]),
        ('"free wifi here"', ["Free Wi-Fi, here"], ["free wi here"]),
        ("well", [], ["we'll"]),
    ],
)
def test_marks_and_hyphens(query, found, missed):
    assert [text for text in found + missed if has_words([text], [query])] == found


def test_highlights_are_merged_and_take_in_marks():
    keywords = Keywords.parse('"sea view" view coe* .net NOT sun')
    assert keywords.highlights("Sea, view; Cœur .NET sun") == [(0, 9), (11, 15), (16, 20)]


def test_a_phrase_runs_on_only_at_a_bare_space():
    keywords = Keywords.parse('"all guests"')
    assert keywords.highlights("all Guests", [(0, 3), (4, 10)]) == [(0, 10)]
    assert keywords.highlights("all\nGuests", [(0, 3), (4, 10)]) == []
    assert keywords.highlights("all. Guests", [(0, 4), (5, 11)]) == []


PARTS = st.sampled_from([*"\"*“”'^:(){-+.#$\\ a1\0\ud800\u0301\u0640ำ東", " OR ", " NOT ", "sea", "\ufdfa"])


@settings(max_examples=600)
@given(st.lists(st.characters() | PARTS | PARTS, max_size=8).map("".join), st.booleans())
def test_any_text_is_refused_with_a_message_or_finds_itself(awkward, query, exact):
    try:
        result = structurer.search(awkward, query, exact=exact)
    except structurer.StructurerError as error:
        assert str(error).startswith("The query")  # noqa: PT017
        return
    assert all(hit.passages for hit in result.hits(2))
    keywords = Keywords.parse(query, exact)
    assert keywords.highlights(keywords.query) or '"' in query
