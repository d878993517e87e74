"""Guided builds: plain accuracy, where a tag is right only if it has the true field's name."""

import json
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

import structurer
from benchmarks.corpora import FIELD_COUNTS, documents_of
from benchmarks.report import show, verdict
from structurer.evaluation.measures import accuracy
from structurer.evaluation.true_fields import TrueFields

GUIDES = Path(__file__).parent / "guides"
JUDGED = 100
DRAWS = (0, 1, 2)


def plain_accuracy(corpus, names, counts):
    fields = np.array([names.index(leaf.name) for leaf in corpus.tree.leaves])[corpus.leaves]
    return counts[np.arange(len(fields)), fields].sum() / counts.sum()


def seeded(guide, scratch):
    corpus = structurer.build(documents_of(guide.stem), scratch / f"seeded-{guide.stem}", guide=guide)
    truth = TrueFields.of(corpus)
    score = plain_accuracy(corpus, truth.names, truth.counts)
    return [guide.stem, score, verdict(score >= 0.75)]


def judged(name, scratch):
    """True fields stand in for a judge. Both builds are scored on the chunks that were not judged."""
    documents = documents_of(name)
    unguided = structurer.build(documents, scratch / name, tags=FIELD_COUNTS[name])
    truth, scores = TrueFields.of(unguided), []
    guide = structurer.Guide(tuple(map(structurer.GuideTag, truth.names)))
    for draw in DRAWS:
        rows = np.random.default_rng(draw).choice(np.flatnonzero(truth.counts.any(axis=1)), JUDGED, replace=False)
        folder = structurer.build(documents[:50], scratch / f"{name}-{draw}", rungs=2).folder.path
        (folder / "judgements").mkdir()
        with (folder / "judgements" / "tags.jsonl").open("w") as file:
            for row in rows:
                (start, end), document = unguided.chunks.bounds[row].tolist(), unguided.chunks.document_of_chunk[row]
                answer = {"id": documents[document].id, "start": start, "end": end, "judge": "true fields"}
                print(json.dumps(answer | {"label": truth.names[truth.counts[row].argmax()]}), file=file)
        others = truth.counts.copy()
        others[rows] = 0
        mapped = accuracy(np.eye(FIELD_COUNTS[name])[unguided.leaves].T @ others)
        scores.append((mapped, plain_accuracy(structurer.build(documents, folder, guide=guide), truth.names, others)))
    before, after = map(fmean, zip(*scores, strict=True))
    return [name, before, after, verdict(after > before)]


def main():
    with TemporaryDirectory() as scratch:
        rows = [seeded(guide, Path(scratch)) for guide in sorted(GUIDES.glob("*.txt"))]
        show("Three seed words a field", ["corpus", "plain accuracy", "≥ 0.75"], rows)
        header = ["corpus", "unguided, with the best mapping", "guided, with no mapping", "higher"]
        show(f"{JUDGED} judged chunks", header, [judged(name, Path(scratch)) for name in FIELD_COUNTS])


if __name__ == "__main__":
    main()
