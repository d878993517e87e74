"""Ranking by a need, on the 71 needs that people judged, beside BM25 and MiniLM in the same run.

Every build has the default settings. Each system orders a need's pool: the documents that hold its keyword.
MiniLM needs the embeddings extra for the chunks that its cache lacks.
"""

import argparse
import statistics
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import structurer
from benchmarks.corpora import documents_of
from benchmarks.report import command_seconds, show, verdict
from structurer.api.evaluate import evaluate_search, shipped_topics
from structurer.evaluation.measures import paired_test, ranked_measures
from structurer.evaluation.search_test import BY_NEED, IN_TAG, KEYWORD_ONLY, RANKED_MEASURES, WITHOUT_TAGS
from structurer.evaluation.topics import read_qrels, read_topics, run_lines
from structurer.text.words import words_of

CORPORA = ("airbnb_boston", "airbnb_vancouver", "pubmed_abstracts")
LEAST_MAP, LEAST_MAP_AFTER_MARKS, MOST_COMMAND_TIME = 0.68, 0.71, 3
MARKS = 10
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RIVALS = {KEYWORD_ONLY: "BM25, keyword", "whole-need": "BM25, whole need", "minilm": "MiniLM, best chunk"}
SYSTEMS = {IN_TAG: "in the favoured tags", **RIVALS, WITHOUT_TAGS: "by need, without tags", BY_NEED: "by need"}


def embed(texts, cache):
    known = dict(zip(*np.load(cache).values(), strict=True)) if cache.exists() else {}
    keys = [blake2b(text.encode(), digest_size=12).hexdigest() for text in texts]
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        from sentence_transformers import SentenceTransformer

        known |= zip(new, SentenceTransformer(MINILM).encode([*new.values()], normalize_embeddings=True), strict=True)
        cache.parent.mkdir(parents=True, exist_ok=True)
        np.savez(cache, np.array([*known]), np.array([*known.values()]))
    return {text: known[key] for text, key in zip(texts, keys, strict=True)}


def whole_need_scores(corpus, topic):
    every = structurer.search(corpus, " OR ".join(words_of(f"{topic.keywords} {topic.need}"))).matches
    scores = dict(zip(corpus.store.ids(every.numbers), every.own_scores.tolist(), strict=True))
    return {id_: scores[id_] for id_ in structurer.search(corpus, topic.keywords).ids}


def minilm_scores(corpus, topics, cache):
    """The cosine of the need and the best of the chunks that hold the keyword."""
    chunks = [
        {hit.id: [passage.text for passage in hit.passages] for hit in structurer.search(corpus, topic.keywords)}
        for topic in topics
    ]
    texts = {text for pool in chunks for own in pool.values() for text in own} | {topic.need for topic in topics}
    vectors = embed(sorted(texts), cache)
    return [
        {id_: max(vectors[text] @ vectors[topic.need] for text in own) for id_, own in pool.items()}
        for topic, pool in zip(topics, chunks, strict=True)
    ]


def write_run(path, topics, scores):
    rankings = [sorted(sorted(own), key=own.get, reverse=True) for own in scores]
    lines = (line for topic, ids in zip(topics, rankings, strict=True) for line in run_lines(topic.id, ids, path.name))
    path.write_text("\n".join(lines))
    return path


def after_marks(corpus, topic, grades, draws):
    """AP on the rest of the pool, before and after random marks."""
    chance, before, figures = np.random.default_rng(0), structurer.search(corpus, topic.keywords, need=topic.need), []
    for _ in range(draws):
        marks = chance.choice(sorted(grades), MARKS, replace=False).tolist()
        right, wrong = ([id_ for id_ in marks if grades[id_] == grade] for grade in (1, 0))
        after = structurer.search(corpus, topic.keywords, need=topic.need, relevant=right, irrelevant=wrong)
        rest = [np.array([grades[id_] for id_ in result.ids if id_ not in marks]) for result in (before, after)]
        if rest[0].any():
            figures.append([ranked_measures(own, own)[0] for own in rest])
    return np.mean(figures, axis=0)


def measure(corpus, name, scratch, options):
    path = shipped_topics()[f"{name}_needs"]
    topics, qrels = read_topics(path), read_qrels(path.with_suffix(".qrels")).relevance
    runs = [write_run(scratch / "whole-need", topics, [whole_need_scores(corpus, topic) for topic in topics])]
    if not options.without_minilm:
        runs.append(write_run(scratch / "minilm", topics, minilm_scores(corpus, topics, options.cache)))
    marks = [after_marks(corpus, topic, qrels[topic.id], options.draws) for topic in topics]
    return evaluate_search(corpus, path, runs=runs), np.mean(marks, axis=0).tolist()


def with_mean(rows):
    return [*([name, *row] for name, row in rows.items()), ["**mean**", *np.mean([*rows.values()], axis=0).tolist()]]


def command_ratio(corpus):
    """The whole command, with a need over without, in turns."""
    plain = "search", corpus.folder.path, "parking"
    pairs = [(command_seconds(*plain), command_seconds(*plain, "--need", "Guests park for free")) for _ in range(5)]
    return statistics.median(ranked / unranked for unranked, ranked in pairs)


def report(results, marks, ratio):
    systems = {run: label for run, label in SYSTEMS.items() if run in results[CORPORA[0]].ranked.means}
    tables = {
        measure: {name: [result.ranked.means[run][measure] for run in systems] for name, result in results.items()}
        for measure in RANKED_MEASURES
    }
    show("MAP", ["corpus", *systems.values()], with_mean(tables["AP"]))
    rows = [[measure, *with_mean(table)[-1][1:]] for measure, table in tables.items()]
    show("Means over the corpora", ["measure", *systems.values()], rows)

    topics, rows = [topic.ranked for result in results.values() for topic in result.topics], []
    for run in [*systems][:-1]:
        gains = np.array([own[BY_NEED]["AP"] - own[run]["AP"] for own in topics])
        low, high, p_value = paired_test(gains)
        rows.append([systems[run], gains.mean(), low, high, "<0.0001" if p_value < 1e-4 else f"{p_value:.2g} "])
    show(
        f"What by need gains in AP, over all {len(topics)} needs", ["against", "gain", "95% from", "95% to", "p"], rows
    )
    show(f"MAP on the rest of the pool, with {MARKS} random marks", ["corpus", "before", "after"], with_mean(marks))
    sets = {
        name: [figure for mean in result.means.values() for figure in (mean.keyword_only, mean.in_tag)]
        for name, result in results.items()
    }
    header = [f"{measure}, {run}" for measure in ("P", "R", "F1") for run in ("keyword", "in tags")]
    show("As sets", ["corpus", *header], with_mean(sets))

    means = [result.ranked.means for result in results.values()]
    lead = min(own[BY_NEED]["AP"] - max(own[run]["AP"] for run in RIVALS if run in own) for own in means)
    reached, marked = with_mean(tables["AP"])[-1][-1], with_mean(marks)[-1][-1]
    rows = [
        [f"MAP ≥ {LEAST_MAP}", reached, verdict(reached >= LEAST_MAP)],
        ["least lead of a corpus over its best rival ≥ 0", lead, verdict(lead >= 0)],
        [f"MAP after marks ≥ {LEAST_MAP_AFTER_MARKS}", marked, verdict(marked >= LEAST_MAP_AFTER_MARKS)],
        [f"time of the command with a need ≤ {MOST_COMMAND_TIME}×", ratio, verdict(ratio <= MOST_COMMAND_TIME)],
    ]
    show("Targets", ["target", "measured", ""], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20, help="how often the marks are drawn for each need")
    parser.add_argument("--folder", type=Path, help="keep the builds here, and use those that are there")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "structurer-benchmarks" / "minilm.npz")
    parser.add_argument("--without-minilm", action="store_true")
    options, results, marks = parser.parse_args(), {}, {}
    with TemporaryDirectory() as scratch:
        for name in CORPORA:
            folder = (options.folder or Path(scratch)) / name
            corpus = structurer.open_corpus(folder) if folder.exists() else structurer.build(documents_of(name), folder)
            results[name], marks[name] = measure(corpus, name, Path(scratch), options)
        report(results, marks, command_ratio(corpus))


if __name__ == "__main__":
    main()
