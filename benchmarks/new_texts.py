"""New texts under a fitted model: how often drift warns, and what removing all the fitted texts costs."""

from argparse import ArgumentParser
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import structurer
from benchmarks.corpora import documents_of
from benchmarks.report import show, verdict
from benchmarks.steering import nmi

KINDS = {
    "airbnb_boston": "listings",
    "airbnb_boston_shuffled": "listings",
    "airbnb_vancouver": "listings",
    "pubmed_abstracts": "medical abstracts",
    "csabstruct": "computing abstracts",
    "jobs_google": "job ads",
    "jobs_wttj_fr": "French job ads",
    "semeval_restaurants_en": "restaurant reviews",
    "hotels_de": "hotels",
    "clinical_visits": "visit notes",
    "bug_reports": "bug reports",
    "betagouv_fr": "product sheets",
    "coffee_reviews": "tasting notes",
    "meta_reviews": "reviews of papers",
}
FALSE_WARNINGS = 0.05
LARGEST_LOSS = 0.02


def drift(corpora, seed):
    warned = {"the rest": [], "10 of the rest": [], "50 of another kind": []}
    for name, documents in corpora.items():
        chance, half = Random(f"{seed} {name}"), len(documents) // 2
        others = [other for other in corpora if KINDS[other] != KINDS[name]]
        for size in (40, min(120, half), half):
            shuffled = chance.sample(documents, len(documents))
            model, rest = structurer.Structurer().fit(shuffled[:size]), shuffled[size:]
            samples = rest, rest[:10], chance.sample(corpora[chance.choice(others)], 50)
            for outcomes, sample in zip(warned.values(), samples, strict=True):
                outcomes.append(bool(model.transform(sample).drift.warnings))
    rows = [[new, sum(outcomes), len(outcomes)] for new, outcomes in warned.items()]
    for row in rows[:2]:
        row += [f"< {FALSE_WARNINGS:.0%}", verdict(row[1] < FALSE_WARNINGS * row[2])]
    show("Drift, after fits on 40 texts, 120 and half a corpus", ["new texts", "warned", "of", "target", ""], rows)


def removal(documents, seed, scratch):
    shuffled = Random(seed).sample(documents, 2000)
    old, new, folder = shuffled[:1000], shuffled[1000:], scratch / "corpus"
    structurer.build(old, folder)
    before = nmi(structurer.apply(folder, new, scratch / "applied").corpus)
    structurer.remove(folder, [document.id for document in old])
    after = nmi(structurer.add(folder, new).corpus)
    row = [before, after, f"loses ≤ {LARGEST_LOSS}", verdict(before - after <= LARGEST_LOSS)]
    show("NMI of 1,000 new listings", ["with the fitted 1,000 kept", "with them removed", "target", ""], [row])


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed, corpora = parser.parse_args().seed, {name: documents_of(name) for name in KINDS}
    drift(corpora, seed)
    with TemporaryDirectory() as scratch:
        removal(corpora["airbnb_boston"], seed, Path(scratch))


if __name__ == "__main__":
    main()
