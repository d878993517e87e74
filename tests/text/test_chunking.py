import json
import textwrap
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from structurer import StructurerError
from structurer.text.chunking import MAX_CHUNK_CHARACTERS, Chunker, choose_chunker
from structurer.text.document import Block, BlockKind, Body

# A bar stands where the text is cut; the white space around it stays in the text.
CASES = [
    "Two bedrooms.| One bath.",
    "Walk 5 min. to the pier.| Trains run late.",
    "It takes 5 min.| The bus is slower.",
    "See Mrs. Hall on Main St.| She has the key.",
    "Rates rose (e.g. in May, cf. Fig. 2).| Costs fell.",
    "Samples of E. coli grew.| J. Smith counted them.",
    "Flat no. 4 is free.| Write to a.b@example.com or see www.Example.Com today.",
    "It was p<0.05.| 12 patients left.",
    "Great view.|Quiet street!|Book now",
    "Is it far?| no.| it is close",
    'He said "stop."| Then he left.',
    "Il dit « non. »| Puis il part.",
    "Well... maybe not.| Tennis…| Golf",
    "1. Bring towels.|\n2. Leave by ten.",
    "Rules:|\nno pets|\r\n\r\nquiet after ten",
    "Kitchen|\nLarge Garden",
    "We stayed for a week in the small house by the river near\nLyon, and liked it.",
    "Nous offrons| · des congés| · un vélo à chaque ingénieur·e",
    "Included:| -Towels| -Soap",
    "Near the park| Please remove shoes at The Lodge",
    "यह कमरा बड़ा है।| नाश्ता मुफ़्त है।",
    "駅に近い。|朝食は無料！",
    "!!! Sale. *** ...",
    "Open Sat. and Sun. until six.| Ask Lt. Moss.",
    "Go along Park Rd. to the end.| We are on Kent Ave. by the bank.",
    "Turn into Elm St.| Bikes are welcome.| We live near St. Mary church.",
    "MM. Petit et Noir habitent av. Foch.",
    "The bolt is 12 mm.| Use a spanner.",
    "She was . . . not amused.",
    "Bring:| 1. Boots| 2. Water| 3. A map.",
    "We tested group 1.| Then came group 2.| Both did well.",
    "Vue.Js and ASP.Net are used.",
    "It is tall.[4]| Few climb it.",
    "_Quiet street._| Good light.",
    "Thanks! 🙂| Come again.",
    "No fever.,|PLAN: , Rest.",
    "What to pack|\nwarm socks|\na torch",
]


@pytest.mark.parametrize("case", CASES)
def test_sentences_list_items_and_paragraphs(case):
    assert Chunker().chunks(case.replace("|", "")) == [chunk.strip() for chunk in case.split("|")]


@pytest.mark.parametrize("name", ["chunking", "chunking-more"])
def test_the_reference_cases(corpora, name):
    lines = (corpora.parent / "inputs" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    assert cases
    assert [Chunker().chunks(case["text"]) for case in cases] == [case["chunks"] for case in cases]


pieces = st.sampled_from([*'.!?…•·-*"»)。aé1Z \n\xa0\x1c\0', "The", "Dr", "\r\n"])
texts = st.text() | st.lists(pieces).map("".join)


@given(texts, st.sampled_from([None, ".", ",;", "\n", "]^\\-"]))
def test_chunks_and_white_space_rebuild_the_text(text, marks):
    edges = [0, *(edge for bounds in Chunker(marks).bounds(text) for edge in bounds), len(text)]
    parts = [text[start:end] for start, end in pairwise(edges)]
    assert "".join(parts) == text
    assert not any(gap.strip() for gap in parts[::2])
    assert all(chunk and chunk == chunk.strip() for chunk in parts[1::2])


@pytest.mark.parametrize("unit", ["word ", "x", ". ", "! a", "\n", "1. ", "'", "a. ", "*", "• ", " The a", " Aa/a"])
def test_a_huge_text_is_cut_into_bounded_chunks(unit):
    text = "Start" + unit * 20_000 + "end"
    chunks = Chunker().chunks(text)
    assert max(map(len, chunks)) <= MAX_CHUNK_CHARACTERS
    assert "".join("".join(chunks).split()) == "".join(text.split())


@pytest.mark.parametrize("marks", [None, ";"])
def test_a_block_always_ends_a_chunk(marks):
    text = "Close to the\n\nbeach and\nshops"
    blocks = (Block(0, 12), Block(14, 23, BlockKind.ITEM, 1), Block(24, 29, BlockKind.ITEM, 1))
    assert Chunker(marks).chunks(text, blocks) == ["Close to the", "beach and", "shops"]


def test_a_bold_run_ends_no_chunk():
    assert Chunker().chunks("Acme sells nails.", (Block(0, 4, BlockKind.BOLD),)) == ["Acme sells nails."]


def test_code_is_cut_at_its_lines_alone():
    text = "a = b.Open(). Then\nprint(a,\n  b)"
    assert Chunker().chunks(text, (Block(0, len(text), BlockKind.CODE),)) == ["a = b.Open(). Then", "print(a,", "b)"]


SENTENCE = (
    "Number {} of the long walks starts at Saint Malo harbour and follows Emerald Coast paths towards Cap Frehel."
)


@pytest.mark.parametrize("width", [40, 72])
def test_lines_are_wrapped_where_the_corpus_shows_a_width(width):
    sentences = [SENTENCE.format("x" * n) for n in range(1, 15)]
    bodies = [Body(textwrap.fill(" ".join(sentences[n:]), width)) for n in range(10)]
    chunker = choose_chunker("sentences", bodies)
    assert [" ".join(chunk.split()) for chunk in chunker.chunks(bodies[0].text)] == sentences
    assert chunker.chunks("Sea view\nFree parking") == ["Sea view", "Free parking"]


def test_a_paragraph_a_line_is_not_wrapped():
    lines = [" ".join(["the old town lies by the river"] * (1 + n % 9)) + " mouth" * n for n in range(30)]
    body = Body("\n".join(lines))
    chunker = choose_chunker("sentences", [body])
    assert chunker.wrap_width is None
    assert chunker.chunks(body.text) == lines


def test_explicit_marks_spare_numbers():
    assert choose_chunker(".;", []).chunks("Pool; 2.5 km. Bar") == ["Pool;", "2.5 km.", "Bar"]
    assert choose_chunker(r"\n", []).chunks("a. b\nc") == ["a. b", "c"]


def test_the_flattest_mark_has_the_most_even_chunks():
    texts = [Body("a, bbbbbbbb; cccccccccc; ddddddd, e; ffffffffff")] * 3 + [Body("even: same")]
    assert choose_chunker("flattest", texts) == Chunker(";")


@pytest.mark.parametrize(
    ("split", "message"), [("flattest", "No punctuation mark"), ("sentence", "Did you mean 'sentences'"), ("", "takes")]
)
def test_a_split_that_cannot_work_is_refused(split, message):
    with pytest.raises(StructurerError, match=message):
        choose_chunker(split, [Body("no marks here")])


# "Towels" and "Équipe" always open a sentence, "Guests" mostly does, and "Lyon" seldom.
LESSONS = [
    f"Towels lie in box {n}. Équipe de nuit {n}. Guests use door {n}. Guests ring bell {n}. We like all Guests, {n}. "
    f"Lyon is {n} km off. We love Lyon and Lyon loves {n}."
    for n in range(12)
]


@pytest.mark.parametrize(
    "case",
    [
        "Near the park| Guests use the lift",
        "Near the park (very quiet)| Towels/sheets are free",
        "Près du café| Équipe sur place",
        "Pre\u0300s du cafe\u0301| E\u0301quipe sur place",
        "Close to Union Square| Towels are free",
        "We joined the Happy Guests club",
        "Come and visit Lyon by night",
        "We wash your Towels every day",
        "Read the new Guests Handbook first",
        "You get 2 Towels each, and (b) Towels are free",
    ],
)
def test_a_corpus_teaches_where_its_writers_leave_out_stops(case):
    text = case.replace("|", "")
    assert choose_chunker("sentences", [*map(Body, LESSONS)]).chunks(text) == [
        chunk.strip() for chunk in case.split("|")
    ]
    assert Chunker().chunks(text) == [text]


def test_copies_of_one_sentence_teach_no_opener():
    assert choose_chunker("sentences", [Body("Towels are free.")] * 50).openers == {}
