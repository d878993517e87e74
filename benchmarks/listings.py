"""Any number of listings, made from the two Airbnb corpora. The other benchmarks share them."""

import json
import random
from collections import defaultdict
from datetime import date, timedelta

import structurer
from benchmarks.corpora import documents_of

_CITIES = {"airbnb_boston": "Boston", "airbnb_vancouver": "Vancouver"}


def listings(count, seed=0):
    """Each has the fields of a real listing, each field's text drawn from any listing. The columns are synthetic."""
    chance, patterns, texts = random.Random(seed), [], defaultdict(list)
    for corpus, city in _CITIES.items():
        for document in documents_of(corpus):
            patterns.append((city, [label for _, _, label in document.true_fields]))
            for start, end, label in document.true_fields:
                texts[city, label].append(document.text[start:end])
    for number in range(count):
        city, labels = chance.choice(patterns)
        columns = {
            "city": city,
            "price": chance.randrange(30, 400),
            "beds": chance.randrange(1, 6),
            "day": str(date(2023, 1, 1) + timedelta(chance.randrange(730))),
        }
        text = " ".join(chance.choice(texts[city, label]) for label in labels)
        yield structurer.Document(f"listing-{seed}-{number}" if seed else f"listing-{number}", text, columns)


def write_listings(path, count, seed=0):
    """As JSON Lines."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"id": d.id, "text": d.text, **d.columns}) + "\n" for d in listings(count, seed))
