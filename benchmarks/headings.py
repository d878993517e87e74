"""Texts with headings: as published, mixed with texts that have none, and with synthetic headings in other styles."""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import structurer
from benchmarks.corpora import FIELD_COUNTS, LATER_FIELD_COUNTS, documents_of, field_f1
from benchmarks.report import show, verdict
from structurer.evaluation.true_fields import TrueFields
from structurer.tags.partitions import HEADINGS
from structurer.text.document import Span
from structurer.text.words import words_of

MIXED_IN_0_2 = {"pubmed_abstracts": 0.812, "clinical_visits": 0.532, "bug_reports": 0.448}
LEAST_RAW, LEAST_MIXED, MOST_LEAVES = 0.85, 0.66, 25
MOST_MIXED_LOSS, MOST_PLAIN_LOSS = 0.02, 0.01


class Restyling(NamedTuple):
    """A corpus with made-up headings. A field that is not listed gets none."""

    corpus: str
    section: str
    """How a heading and its text are written."""
    headings: dict[str, str]
    """For each field its headings, commonest first, with bars between them."""
    headed_share: float = 1


_JOBS = {
    "responsibilities": "Responsibilities|What you'll do|Your role|The job|Duties",
    "minimum_qualifications": "Requirements|Qualifications|What you bring|Must have|About you",
    "preferred_qualifications": "Nice to have|Preferred qualifications|Bonus points|Desirable",
}
_HOTELS = {
    "location": "Lage|Standort|Umgebung",
    "facilities": "Ausstattung|Angebot|Das Hotel",
    "rooms": "Zimmer|Wohnen|Unterbringung",
    "board": "Verpflegung|Essen & Trinken",
    "sport_free": "Sport inklusive|Gratis",
    "sport_paid": "Sport gegen Gebühr|Gegen Bezahlung",
    "entertainment": "Unterhaltung|Animation",
    "children": "Kinder|Für Familien",
    "notes": "Hinweise|Gut zu wissen",
}
_LISTINGS = {
    "neighborhood_overview": "The neighborhood|Location|The area",
    "transit": "Getting around|Transportation|Transit",
    "access": "Guest access|What you can use",
    "interaction": "During your stay|Interaction with guests|Your host",
    "house_rules": "House rules|Rules|Please note",
}
_PRODUCTS = {
    "contexte": "Contexte|Le constat|Enjeux",
    "problème": "Problème|Le problème|Quel est le problème ?|Difficultés",
    "solution": "Solution|Notre service|La solution|Ce que nous proposons",
    "stratégie": "Stratégie|Prochaines étapes|Feuille de route",
}
RESTYLINGS = {
    "job ads, bare lines": Restyling("jobs_google", "{heading}\n{text}\n\n", _JOBS),
    "job ads, in one line": Restyling("jobs_google", "{heading}: {text} ", _JOBS),
    "hotels, capitals": Restyling("hotels_de", "{capitals}\n{text}\n", _HOTELS),
    "hotels, a third headed": Restyling("hotels_de", "{heading}: {text}\n\n", _HOTELS, 1 / 3),
    "listings, half headed": Restyling("airbnb_boston", "{heading}:\n{text}\n", _LISTINGS, 1 / 2),
    "products, numbered": Restyling("betagouv_fr", "{number}. {heading}\n\n{text}\n\n", _PRODUCTS),
}


def restyled(restyling):
    chance = random.Random(0)
    for document in documents_of(restyling.corpus):
        text, spans, is_headed = "", [], chance.random() < restyling.headed_share
        for number, (start, end, label) in enumerate(document.true_fields, start=1):
            section = document.text[start:end] + ("\n" if is_headed else " ")
            if is_headed and label in restyling.headings:
                choices = restyling.headings[label].split("|")
                heading = chance.choices(choices, [1 / rank**1.5 for rank in range(1, len(choices) + 1)])[0]
                parts = {"heading": heading, "capitals": heading.upper(), "number": number}
                section = restyling.section.format(text=document.text[start:end], **parts)
            spans.append(Span(len(text), len(text) + len(section), label))
            text += section
        yield replace(document, text=text, true_fields=tuple(spans), blocks=())


def is_named_by_headings(corpus):
    """Whether every leaf that has headings bears the words of one."""
    known = corpus.card.partitions.headings
    for leaf in corpus.tree.leaves:
        own = [words_of(known[number - 1]) for partition, number in leaf.clusters if partition == HEADINGS]
        name = words_of(leaf.name)
        if own and name not in [[word for word in words if not word.isdigit()] for words in own]:
            return False
    return True


class Builder:
    def __init__(self, scratch, size):
        self.scratch, self.size, self.builds = Path(scratch), size, 0

    def __call__(self, documents, **options):
        """The field F1 and the corpus."""
        self.builds += 1
        corpus = structurer.build(list(documents)[: self.size], self.scratch / str(self.builds), **options)
        return field_f1(TrueFields.of(corpus)), corpus


def raw(build):
    rows = []
    for name in MIXED_IN_0_2:
        score, corpus = build(documents_of(f"{name}_raw"))
        leaves = len(corpus.tree.leaves)
        rows.append([name, score, leaves, verdict(leaves <= MOST_LEAVES and is_named_by_headings(corpus))])
    mean = fmean(row[1] for row in rows)
    rows.append(["mean", mean, None, f"≥ {LEAST_RAW}: {verdict(mean >= LEAST_RAW)}"])
    show("As published", ["corpus", "field F1", "leaves", f"≤ {MOST_LEAVES} leaves, named by headings"], rows)


def mixed(build):
    rows = []
    for name, before in MIXED_IN_0_2.items():
        scores = [build(documents_of(f"{name}_mixed"), seed=seed)[0] for seed in range(3)]
        rows.append([name, before, fmean(scores), min(scores), verdict(fmean(scores) >= before - MOST_MIXED_LOSS)])
    mean = fmean(row[2] for row in rows)
    rows.append(["mean", fmean(MIXED_IN_0_2.values()), mean, None, f"≥ {LEAST_MIXED}: {verdict(mean >= LEAST_MIXED)}"])
    header = ["corpus", "0.2.0", "field F1", "worst seed", "target"]
    show("Every fifth text has headings; the others are scored", header, rows)


def plain(build):
    rows = []
    for name in FIELD_COUNTS | LATER_FIELD_COUNTS:
        (off, _), (auto, corpus) = (build(documents_of(name), headings=choice) for choice in ("off", "auto"))
        rows.append([name, off, auto, len(corpus.card.partitions.headings), verdict(auto >= off - MOST_PLAIN_LOSS)])
    show("No headings", ["corpus", "off", "auto", "headings taken", f"loses ≤ {MOST_PLAIN_LOSS}"], rows)


def styles(build):
    rows = []
    for title, restyling in RESTYLINGS.items():
        (off, _), (auto, corpus) = (build(restyled(restyling), headings=choice) for choice in ("off", "auto"))
        fields = len(TrueFields.of(corpus).names)
        rows.append([title, off, auto, fields, len(corpus.tree.leaves), verdict(auto > off)])
    show("Synthetic headings on real texts", ["texts", "off", "auto", "fields", "leaves", "higher"], rows)


def main():
    parts = {part.__name__: part for part in (raw, mixed, plain, styles)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--size", type=int, help="the most documents to take from each corpus")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        build = Builder(scratch, arguments.size)
        for name in arguments.only or parts:
            parts[name](build)


if __name__ == "__main__":
    main()
