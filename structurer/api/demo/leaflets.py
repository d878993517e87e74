"""Synthetic travel leaflets with the four fields of the paper's corpus."""

import re
from dataclasses import dataclass
from random import Random

from structurer.api.demo.phrases import NOISE, PARTS, SENTENCES, SPECIALS
from structurer.text.document import Document, Span

LEAFLET_COUNT = 1100
_CHOICE = re.compile(r"\{([^{}]*)\}")
_PART = re.compile(r"<(\w+)>")
_SEASONS = ("summer", "winter", "all year")


@dataclass(frozen=True)
class Leaflet:
    document: Document
    facts: frozenset[str]
    """What is true of the trip, such as "by a lagoon"."""


def synthetic_leaflets(count: int = LEAFLET_COUNT, seed: int = 0) -> list[Leaflet]:
    random = Random(seed)
    return [_leaflet(f"synthetic-{number:04}", random) for number in range(1, count + 1)]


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
