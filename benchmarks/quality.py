"""How well tags agree with true fields, for Structurer and its rivals on the same chunks.

--ours-only leaves the rivals out, and --embeddings MODEL adds builds with that model.
"""

from argparse import ArgumentParser
from itertools import combinations, permutations
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import adjusted_rand_score

import structurer
from benchmarks.corpora import FIELD_COUNTS, documents_of
from benchmarks.report import show, verdict
from structurer.evaluation.measures import majority, nmi
from structurer.evaluation.true_fields import TrueFields, position_labels

SEEDS = (0, 1, 2)
SYSTEMS = {"default": {}, "no --tags": {"tags": None}, "paper": {"method": "paper"}}
UNORDERED = "semeval_restaurants_en"
# The first prototype's NMI, less the tolerance: 0.02, or 0.05 below its entropy criterion where there is no order.
FLOORS = dict(zip(FIELD_COUNTS, (0.539, 0.412, 0.506, 0.657, 0.252, 0.702, 0.393, 0.113), strict=True))
CONFIDENCE_BANDS = (0, 50, 70, 90, 99, 101)
NEAR_STEPS = 3


def measure(documents, fields, systems, rivals, scratch):
    """The mean NMI of each system and rival; the default's agreement between seeds; and one default build."""
    builds = {
        system: [
            structurer.build(documents, scratch / f"{number}-{seed}", **{"tags": fields, **options}, seed=seed)
            for seed in SEEDS
        ]
        for number, (system, options) in enumerate(systems.items())
    }
    truth = TrueFields.of(builds["default"][0])
    labellings = {system: [corpus.leaves for corpus in corpora] for system, corpora in builds.items()}
    labellings["position"] = [position_labels(truth.corpus, fields)]
    chunks = [document.text[c.start : c.end] for document, own in truth.corpus.tagged() for c in own]
    for rival, prepare in rivals.items():
        cluster = prepare(chunks)
        labellings[rival] = [cluster(fields, seed) for seed in SEEDS]
    scores = {system: [nmi(truth.confusion(labels)) for labels in runs] for system, runs in labellings.items()}
    agreement = min(adjusted_rand_score(*pair) for pair in combinations(labellings["default"], 2))
    return scores, agreement, truth


def near_share(truth, leaves):
    """Of the wrongly tagged words, the share whose leaf is a sibling, uncle or nephew of one for their field."""
    tree = truth.corpus.tree
    paths = [set(tree.paths[leaf.id]) for leaf in leaves]
    near = np.array([[len(one ^ other) <= NEAR_STEPS for other in paths] for one in paths])
    confusion = truth.confusion(truth.corpus.leaves)
    stands_for = majority(confusion)[:, None] == np.arange(len(truth.names))
    wrong = confusion * ~stands_for
    return (wrong * (near @ stands_for)).sum() / wrong.sum()


def confidence_row(truth):
    leaves, confidence = truth.corpus.assignments(slice(None))
    right = truth.counts[np.arange(len(leaves)), majority(truth.confusion(leaves))[leaves]]
    bands = np.digitize(confidence, CONFIDENCE_BANDS[1:])
    hits, words = (np.bincount(bands, of, len(CONFIDENCE_BANDS) - 1) for of in (right, truth.counts.sum(axis=1)))
    return [f"{h / w:.2f} ({w / words.sum():.0%})" if w else "–" for h, w in zip(hits, words, strict=True)]


def targets(runs, mean, agreement, truths, rivals):
    def overall(system):
        return fmean(mean[name][system] for name in mean)

    margin = min(min(runs[name]["default"]) - floor for name, floor in FLOORS.items())
    yield "every corpus and seed, above its floor", margin, "≥ 0", margin >= 0
    loss = overall("default") - overall("no --tags")
    yield "mean NMI lost without --tags", loss, "≤ 0.05", loss <= 0.05
    yield "mean NMI", overall("default"), "≥ 0.52", overall("default") >= 0.52
    lead = min(own["default"] - max(own["position"], own["paper"]) for own in mean.values())
    yield "least lead over position and paper", lead, "≥ −0.02", lead >= -0.02
    for name in ("airbnb_boston", "pubmed_abstracts"):
        yield f"least agreement of two seeds (ARI), {name}", agreement[name], "≥ 0.8", agreement[name] >= 0.8
    boston = truths["airbnb_boston"]
    ours, *others = (near_share(boston, order) for order in permutations(boston.corpus.tree.leaves))
    yield "wrong words on a near relative, airbnb_boston", ours, f"> {fmean(others):.3f} (random)", ours > fmean(others)
    if rivals:
        ratio = overall("default") / fmean(max(own[rival] for rival in rivals) for own in mean.values())
        yield "mean NMI over that of each corpus's best rival", ratio, "≥ 2", ratio >= 2
        ratio = overall("default") / fmean(max(own[r] for r in [*rivals, "position"]) for own in mean.values())
        yield "the same, with position as a rival", ratio, "", None
    if "embeddings" in mean[UNORDERED]:
        score = mean[UNORDERED]["embeddings"]
        yield f"NMI with embeddings, {UNORDERED}", score, "≥ 0.35", score >= 0.35
        loss = max(own["default"] - own["embeddings"] for own in mean.values())
        yield "largest loss with embeddings", loss, "≤ 0.02", loss <= 0.02


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--ours-only", action="store_true")
    parser.add_argument("--embeddings")
    arguments, rivals = parser.parse_args(), {}
    if not arguments.ours_only:
        from benchmarks.rivals import RIVALS

        rivals = RIVALS
    systems = dict(SYSTEMS)
    if arguments.embeddings:
        systems["embeddings"] = {"embeddings": arguments.embeddings}

    with TemporaryDirectory() as scratch:
        measured = [
            measure(documents_of(name), fields, systems, rivals, Path(scratch, name))
            for name, fields in FIELD_COUNTS.items()
        ]
        runs, agreement, truths = (dict(zip(FIELD_COUNTS, part, strict=True)) for part in zip(*measured, strict=True))
        mean = {name: {system: fmean(scores) for system, scores in own.items()} for name, own in runs.items()}
        rows = [[name, *own.values()] for name, own in mean.items()]
        rows.append(["**mean**", *np.mean([row[1:] for row in rows], axis=0)])
        show("NMI", ["corpus", *mean[UNORDERED]], rows)
        checks = targets(runs, mean, agreement, truths, rivals)
        rows = [[*row, "" if is_met is None else verdict(is_met)] for *row, is_met in checks]
        show("Quality targets", ["figure", "measured", "target", ""], rows)
        header = ["corpus", "p < 0.5", "0.5 to 0.7", "0.7 to 0.9", "0.9 to 0.99", "p ≥ 0.99"]
        rows = [[name, *confidence_row(truth)] for name, truth in truths.items()]
        show("Accuracy by confidence (and share of words)", header, rows)


if __name__ == "__main__":
    main()
