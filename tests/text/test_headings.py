import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from structurer.text.chunking import Chunker, choose_chunker
from structurer.text.document import Block, BlockKind, Body
from structurer.text.headings import Headings
from structurer.text.tokens import tokenise

HEADINGS = ("Getting there", "Rooms", "Meals")


def sentence(number, part):
    return f"Part {part} of this text tells of item{number} and little else."


def corpus(section, headings=HEADINGS, count=20):
    def text(number):
        parts = enumerate(headings, start=1)
        return "".join(section.format(h=h, H=h.upper(), n=n, text=sentence(number, n)) for n, h in parts).strip()

    return [Body(text(number)) for number in range(count)]


def governed(chunker, body):
    """Each chunk that is no heading, with the known heading that governs it, in lower case."""
    tokens, known = tokenise([body], chunker), ("", *chunker.headings.known)
    chunks = zip(tokens.chunk_texts(), tokens.heading_numbers, tokens.is_heading, strict=True)
    return [(text, known[number].lower()) for text, number, is_heading in chunks if not is_heading]


def learnt(bodies):
    return choose_chunker("sentences", bodies, headings=True)


@pytest.mark.parametrize(
    "section",
    [
        "{h}\n{text}\n\n",
        "{h}\n\n{text}\n\n",
        "{h}\n{text}\n",
        "{h}:\r\n{text}\r\n",
        "{H}\n{text}\n",
        "{n}. {h}\n{text}\n\n",
        "{h}\n-----\n{text}\n\n",
        "## {h}\n{text}\n",
        "**{h}**\n{text}\n",
        "**{h}:** {text}\n",
        "== {h} ==\n{text}\n",
        "[{h}]\n{text}\n",
        "📌 {h}\n{text}\n\n",
        "{h}: {text}\n",
        "{h} : {text} ",
        "{H}: {text} ",
        "{H} {text} ",
        "{h}. {text} ",
        "{h} - {text}\n",
        "{h}—{text} ",
    ],
)
def test_headings_govern_their_sections_in_every_style(section):
    bodies = corpus(section)
    expected = [(sentence(0, part), heading.lower()) for part, heading in enumerate(HEADINGS, start=1)]
    assert governed(learnt(bodies), bodies[0]) == expected


@pytest.mark.parametrize(
    ("headings", "section"),
    [
        (("Обязанности", "Требования", "Условия"), "{H}: {text} "),
        (("岗位职责", "任职要求", "福利待遇"), "{n}、{h}：{text}\n"),
        (("职位描述", "任职要求", "福利待遇"), "【{h}】{text}"),
        (("仕事内容", "応募資格", "待遇"), "【{h}】{text}\n"),
        (("المهام", "المتطلبات", "المزايا"), "{h}:\n{text}\n"),
        (("Qui sommes-nous ?", "Vos missions", "Profil recherché"), "{h}\n{text}\n\n"),
    ],
)
def test_headings_are_found_in_any_language(headings, section):
    bodies = corpus(section, headings)
    assert [heading for _, heading in governed(learnt(bodies), bodies[0])] == [*map(str.lower, headings)]


def test_a_heading_is_known_in_another_style():
    chunker = learnt(corpus("{h}\n{text}\n\n"))
    assert governed(chunker, Body("ROOMS: , Large.,MEALS: , None.")) == [("Large.,", "rooms"), ("None.", "meals")]
    listed = Body("Rooms\ntwin beds\nMeals\nlunch")
    assert governed(chunker, listed) == [("twin beds", "rooms"), ("lunch", "meals")]
    lost_its_lines = Body("Rooms: twin beds Getting there: by bus")
    assert governed(chunker, lost_its_lines) == [("twin beds", "rooms"), ("by bus", "getting there")]


def test_a_title_does_not_put_the_labels_inside_the_first():
    bodies = [Body(f"Inn {n}\n\n{body.text}") for n, body in enumerate(corpus("{H}: {text} "))]
    headings = learnt(bodies).headings
    assert (len(headings.known), headings.inside) == (3, {})


def test_an_unknown_heading_ends_a_section_but_a_lead_in_or_a_label_does_not():
    text = "Rooms:\nThey have:\nTwin beds.\nView: sea.\n\nPets:\nDogs are fine.\n\nMeals:\nNone."
    assert governed(learnt(corpus("{h}:\n{text}\n\n")), Body(text)) == [
        ("They have:", "rooms"),
        ("Twin beds.", "rooms"),
        ("View: sea.", "rooms"),
        ("Dogs are fine.", ""),
        ("None.", "meals"),
    ]


def test_the_last_section_ends_with_its_list():
    text = "Rooms\n- twin\n- single\n\nAll are quiet.\n\nMeals\n- tea\n- toast\n\nWe hope to see you."
    found = governed(learnt(corpus("{h}\n{text}\n\n")), Body(text))
    assert [heading for _, heading in found] == ["rooms"] * 3 + ["meals"] * 2 + [""]


@pytest.mark.parametrize(("gap", "between_items"), [("\n", "\n"), ("\n\n", "\n\n"), ("\n\n", "\n")])
def test_recurring_items_with_no_bullets_are_told_from_their_headings(gap, between_items):
    items = {"Rooms": "Safe|Balcony|Minibar|Desk|Bath|Sofa", "Meals": "Tea|Toast|Eggs|Soup|Fruit|Cake"}
    items |= {"Sport": "Tennis|Golf|Yoga|Pool|Gym|Darts"}
    chance = random.Random(0)

    def text():
        return gap.join(h + gap + between_items.join(chance.sample(own.split("|"), 3)) for h, own in items.items())

    assert sorted(learnt([Body("Our inn.\n\n" + text()) for _ in range(60)]).headings.known) == sorted(items)


def test_short_sentences_that_recur_are_no_headings():
    chance = random.Random(0)
    stock = ["Great location.", "Highly recommended.", "Very clean.", "Nice host."]
    texts = (f"{chance.choice(stock)} It was stay {n}. {' '.join(chance.sample(stock, 2))}" for n in range(60))
    assert not learnt([*map(Body, texts)]).knows_headings


def test_short_items_are_not_headings():
    text = "Rooms\nAll have a bath.\nHair dryer\nThere is a safe.\n\nMeals\nTea\nToast"
    found = governed(learnt(corpus("{h}\n{text}\n\n")), Body(text))
    assert [heading for _, heading in found] == ["rooms"] * 3 + ["meals"] * 2


def test_a_label_with_a_value_governs_its_line_alone():
    bodies = [Body(f"Town: Ayr {n}\nPrice: {n} a night\n{sentence(n, 1)}") for n in range(20)]
    assert [heading for _, heading in governed(learnt(bodies), bodies[0])] == ["town", "price", ""]


def test_labels_inside_a_section_stay_text():
    long = " ".join(sentence("{n}", part) for part in range(12))
    text = f"HISTORY:\n{long}\n\nEXAMINATION:\nLungs: clear {{n}}.\nHeart: regular {{n}}.\n\nPLAN:\n{long}"
    bodies = [Body(text.format(n=n)) for n in range(20)]
    chunker = learnt(bodies)
    assert sorted(chunker.headings.known) == ["EXAMINATION", "HISTORY", "PLAN"]
    assert ("Heart: regular 0.", "examination") in governed(chunker, bodies[0])


@pytest.mark.parametrize(
    "text",
    [
        "{long} LUNGS: Clear {n}. HEART: Regular {n}. SKIN: Dry {n}. EYES: Blue {n}. NECK: Soft {n}. LEGS: Two. Go.",
        "{long}\n\nNote: it is item {n}.\n\n{long}",
        "{long}\nNo pets\nNo smoking\nNo parties",
        "The risk was {n} (95% CI: 1 to 2). {long} (OR: 3; CI: {n}).",
    ],
)
def test_labels_that_do_not_divide_the_texts_are_no_headings(text):
    bodies = [Body(text.format(n=n, long=" ".join(sentence(n, part) for part in range(6)))) for n in range(20)]
    assert not learnt(bodies).knows_headings


def test_a_few_texts_with_headings_make_no_habit():
    plain = [Body(sentence(n, 0)) for n in range(80)]
    assert not learnt(corpus("{h}:\n{text}\n", count=4) + plain).knows_headings
    assert learnt(corpus("{h}:\n{text}\n", count=20) + plain).knows_headings


def test_markup_marks_a_heading_that_never_recurs_unless_headings_are_off():
    body = Body("Dr. Who. A life\n\nHe travels.", (Block(0, 15, BlockKind.HEADING, 1), Block(17, 28)))
    tokens = tokenise([body], Chunker(headings=Headings()))
    assert tokens.select(tokens.is_heading).chunk_texts() == ["Dr. Who. A life"]
    assert not tokenise([body], Chunker()).is_heading.any()


def test_code_holds_no_headings():
    text = "Rooms\nSee this.\n\n# Meals\nx = 1"
    found = governed(learnt(corpus("{h}\n{text}\n\n")), Body(text, (Block(17, len(text), BlockKind.CODE),)))
    assert {heading for _, heading in found} == {"rooms"}


KNOWING = Chunker(headings=Headings(("Rooms", "Meals")))
pieces = st.sampled_from([*":：—.,#*=-[]【】(\n\t 1a", "Rooms", "MEALS", "Pets", "\n\n", "\r\n", "**", "---", ". "])


@given(st.lists(pieces, max_size=40).map("".join))
def test_sections_nest_and_their_chunks_rebuild_the_text(text):
    bounds, sections = KNOWING.cut(Body(text))
    assert "".join("".join(text[start:end] for start, end in bounds).split()) == "".join(text.split())
    assert all(start < end <= later for (start, end), (later, _) in pairwise(bounds))
    for one, other in pairwise(sections):
        assert one.start < one.heading_end <= other.start
        assert one.end <= other.start or other.end <= one.end
