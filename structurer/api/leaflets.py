"""Synthetic travel leaflets with the four fields of the paper's corpus.

In their wording, `{a|b}` is a choice, and `<name>` a line drawn from `PARTS`.
"""

import re
from dataclasses import dataclass
from html import escape
from random import Random

from structurer.text.document import Document, Span

PARTS = {
    "hotel": "{the hotel|the resort|the residence|the club|your hotel|this {family|modern|small|charming} hotel}",
    "distance": "{<small>00 metres|<small> km|<small>0 minutes on foot|a short walk|a few steps}",
    "small": "{2|3|4|5|6|7|8|9}",
    "price": "{€<small><small>|€<small><small>0|<small><small>0 euros|<small>5 euros}",
    "each": "{per person|per person|per adult|per person and per week|each}",
    "month": "{April|May|June|July|September|October|December|February}",
    "sight": "{the old town|the harbour|the village|the market|the town centre|the lighthouse|the cathedral}",
    "scenery": "{hills|pine woods|palm groves|vineyards|olive groves|cliffs|dunes|mountains|tropical gardens}",
    "comfort": "{air conditioning|a balcony|a minibar|satellite television|a safe|a private bathroom|a terrace}",
    "facility": "{a sauna|a fitness room|two tennis courts|a bar|a restaurant|a library|a games room|a spa|a lift}",
    "outing": "{boat trip|guided tour|diving course|wine tasting|jeep safari|sunset cruise|cookery class}",
    "board": "{breakfast|half board|full board|all meals}",
    "airport": "{Lyon|London|Brussels|Geneva|Marseille|Nantes}",
}
SENTENCES = {
    "environment": [
        "<hotel> {stands|lies|is set|is located} <distance> from <sight>",
        "{set|nestled|hidden} {among|between|at the foot of the} <scenery>, <distance> from <sight>",
        "a {quiet|peaceful|lively|unspoilt} {setting|location}, {surrounded by|facing the|close to the} <scenery>",
        "<hotel> {overlooks|faces|looks out on} {the bay|the valley|the coast|<sight>} and the <scenery>",
        "{a sandy beach|the beach|the sea front|the river} {is|lies} <distance> {away|from <hotel>}",
        "{beautiful|sweeping|lovely} views {of|over} the <scenery> and {the bay|the valley|<sight>}",
        "an ideal {setting|location} for walks {to <sight>|along the coast|in the <scenery>}",
    ],
    "equipment": [
        "<hotel> {has|offers|features} <small>0 {rooms|rooms|suites|bungalows} with <comfort> and <comfort>",
        "{all|the|most|our} rooms {have|are equipped with|come with} <comfort>{| and <comfort>}",
        "the {facilities|facilities|amenities} {of <hotel> |}{are|comprise} <facility>, <facility> and <facility>",
        "{a heated|an outdoor|an indoor|a large} {swimming |}pool with {a terrace|a bar|sun loungers}",
        "guests {enjoy|can use|have the use of} <facility> and <facility>{| in <hotel>}",
        "{spacious|bright|renovated|comfortable} rooms, {each with|equipped with} <comfort>",
        "<hotel> {also has|has} <facility>{| and a lounge| beside the pool}",
    ],
    "basic": [
        "{the price|the package|our rate} {includes|covers} {flights|the return flight}, transfers and <board>",
        "<small> nights with <board> from <price> <each>",
        "{the price is|prices start at|the package costs} <price> <each> in <month>",
        "{departures|flights leave} every {Saturday|Sunday|week} from <month> to <month>",
        "airport taxes and {transfers|luggage|service charges} are included in the {price|package}",
        "a stay of <small> nights, {flights|transfers} included, {for|at} <price> <each>",
    ],
    "options": [
        "{optional|as an option, a|on request, a} <outing> {for|at} <price> <each>",
        "{single room|high season|late return|upgrade} supplement{ of|:} <price> <each>",
        "{add|book|you may add} {a|an optional} <outing> for {an extra|a supplement of} <price>",
        "{car hire|bicycle hire|cancellation insurance|babysitting} {is available |}on request, {from|at} <price>",
        "an extra {night|week} {costs|can be booked for} <price> <each>{| in <month>}",
        "{optional excursions|extras|options} {are paid|can be booked} {locally|on booking}, from <price> <each>",
    ],
}
NOISE = [
    "{ask|contact|call} your travel agent for {details|more|a brochure}",
    "{new|a favourite|highly recommended} this {year|season}",
    "photos are not contractual",
]
# (field, what the sentence makes true of the trip, the share of leaflets that have it, wording).
# Each keyword has one sense that a reader would look for, and another, in another field.
SPECIALS = [
    (
        "environment",
        "by a lagoon",
        0.04,
        "{<hotel> {stands|lies|is set} on the shore of a {turquoise |calm |}lagoon|"
        "{beautiful|sweeping} views over the lagoon and the <scenery>|the lagoon {is|lies} <distance> away}",
    ),
    (
        "equipment",
        None,
        0.08,
        "{<hotel> has |guests enjoy |}a {lagoon-shaped|lagoon-style|large lagoon} pool with a bar",
    ),
    ("options", "by a lagoon", 0.004, "{optional|on request,} kayak hire on the lagoon in front of <hotel>, <price>"),
    (
        "environment",
        "in Paris",
        0.02,
        "<hotel> {stands|is located|lies} in {the heart of|a quiet street of|central} Paris, <distance> from the river",
    ),
    ("basic", None, 0.55, "{return flights|departures|the price includes flights} from {Paris|Paris or <airport>}"),
    ("environment", "by a golf course", 0.04, "<hotel> {overlooks|lies beside|faces} {a|an 18-hole} golf course"),
    ("equipment", None, 0.06, "{guests enjoy|<hotel> has} {mini golf|a golf simulator} and <facility>"),
    ("equipment", "has a gym", 0.08, "{<hotel> has|guests can use} a {fully equipped|modern|small} gym and <facility>"),
    ("options", None, 0.06, "{optional|on request,} day pass to a gym in town {for|at} <price> <each>"),
    ("basic", "dinner included", 0.08, "the {price|package} {includes|covers} {dinner|breakfast and dinner} every day"),
    ("options", None, 0.12, "{optional|as an option, a} {gala|candlelit|beach} dinner {for|at} <price> <each>"),
]
LEAFLET_COUNT = 1100
_CHOICE = re.compile(r"\{([^{}]*)\}")
_PART = re.compile(r"<(\w+)>")
_HEADINGS = {
    "environment": ("Location", "Location", "The setting"),
    "equipment": ("Facilities", "Facilities", "Rooms & comfort"),
    "basic": ("Price", "Price", "What is included"),
    "options": ("Extras", "Extras", "On request"),
}
_SEASONS = ("summer", "winter", "all year")


@dataclass(frozen=True)
class Leaflet:
    document: Document
    facts: frozenset[str]
    """What is true of the trip, such as "by a lagoon"."""


def synthetic_leaflets(count: int = LEAFLET_COUNT, seed: int = 0) -> list[Leaflet]:
    random = Random(seed)
    return [_leaflet(f"synthetic-{number:04}", random) for number in range(1, count + 1)]


def as_html(document: Document) -> tuple[str, list[Span]]:
    """A leaflet as a web shop would hold it, and its true fields. Headings vary, and a third of the texts have none."""
    random, html, fields = Random(document.id), "", []
    look = random.choice(["<h3>{heading}</h3><p>{text}</p>", "<p><b>{heading}:</b> {text}</p>", "{text} "])
    for start, end, field in document.true_fields:
        section = look.format(heading=escape(random.choice(_HEADINGS[field])), text=escape(document.text[start:end]))
        fields.append(Span(len(html), len(html) + len(section), field))
        html += section
    return html, fields


def _leaflet(id_: str, random: Random) -> Leaflet:
    place, rates = ["environment", "equipment"], ["basic", "options"]
    for pair in (place, rates):
        if random.random() < 0.25:
            pair.reverse()
    text, spans, facts = "", [], set()
    for field in place + rates if random.random() < 0.9 else rates + place:
        patterns = random.sample(SENTENCES[field], random.choice([0, 1, 2, 2, 2, 3, 3, 3, 4]))
        for special_field, fact, share, pattern in SPECIALS:
            if special_field == field and random.random() < share:
                patterns.append(pattern)
                facts |= {fact} if fact else set()
        if random.random() < 0.05:
            patterns.append(random.choice(NOISE))
        random.shuffle(patterns)
        if patterns:
            passage = " ".join(_sentence(pattern, random) for pattern in patterns)
            text += " " * bool(text) + passage
            spans.append(Span(len(text) - len(passage), len(text), field))
    columns = {"season": random.choice(_SEASONS), "source": "synthetic"}
    return Leaflet(Document(id_, text, columns, tuple(spans)), frozenset(facts))


def _sentence(pattern: str, random: Random) -> str:
    while _CHOICE.search(pattern) or _PART.search(pattern):
        pattern = _CHOICE.sub(lambda choice: random.choice(choice[1].split("|")), pattern)
        pattern = _PART.sub(lambda part: PARTS[part[1]], pattern)
    if random.random() < 0.04:
        slip = random.randrange(1, len(pattern) - 1)
        pattern = pattern[:slip] + pattern[slip + 1 :]
    return pattern[0].upper() + pattern[1:] + random.choices([".", "!", ""], [95, 3, 2])[0]
