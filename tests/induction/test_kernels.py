"""Each compiled kernel against a slow, plain version."""

from collections import Counter
from itertools import pairwise, product
from zlib import crc32

import numba
import numpy as np
import pytest

from structurer.api.leaflets import synthetic_leaflets
from structurer.arrays import offsets_of, owners_of
from structurer.induction import entropy
from structurer.induction.chain import decode
from structurer.induction.evidence import PRIOR_STRENGTH, FeatureUses, tally_by_feature, weigh
from structurer.induction.features import Vocabulary
from structurer.induction.kernels import compiling, lanes
from structurer.induction.kernels.lanes import padded
from structurer.text.chunking import Chunker
from structurer.text.document import Body
from structurer.text.tokens import tokenise

# Below, at and above the width of a vector.
TAG_COUNTS = [2, 8, 11]


@pytest.fixture(scope="module")
def tokens():
    return tokenise([leaflet.document.body for leaflet in synthetic_leaflets(12)] + [Body(""), Body("!")], Chunker())


@pytest.fixture(scope="module")
def bags(tokens):
    return Vocabulary.learn(tokens, 2, with_order=True).bags(tokens)


def dense(bags, values):
    matrix = np.zeros((bags.chunk_count, bags.feature_count))
    matrix[owners_of(bags.rows), bags.features] = values
    return matrix


def cues(words):
    return [*(("early", word) for word in words[:3]), *(crc32(word[-3:].encode()) for word in words[:1])]


def test_vector_log_and_exp():
    @numba.njit
    def apply(values, logs, exps):
        for row in range(len(values)):
            lanes.store(logs, row, 0, lanes.log(lanes.load(values, row, 0)))
            lanes.store(exps, row, 0, lanes.exp(lanes.load(logs, row, 0)))

    values = np.geomspace(1e-20, 1e20, 8000, dtype=np.float32).reshape(-1, 8)
    logs, exps = np.empty_like(values), np.empty_like(values)
    apply(values, logs, exps)
    np.testing.assert_allclose(logs, np.log(values), atol=1e-4)
    np.testing.assert_allclose(exps, np.exp(logs), rtol=1e-4)


def test_bags_hold_words_pairs_and_cues_with_their_shares(tokens, bags):
    chunks = [chunk.split() for chunk in tokens.digitless.folded_chunks()]
    counted = [Counter([*words, *pairwise(["^", *words]), *cues(words)]) for words in chunks]
    holders = Counter(feature for chunk in counted for feature in chunk)
    vocabulary = Vocabulary.learn(tokens, 2, with_order=True)
    words = [*vocabulary.words, "^"]
    names = vocabulary.words + [(words[code // len(words)], words[code % len(words)]) for code in vocabulary.pairs]
    names += [("early", words[code]) if code < len(words) - 1 else code - len(words) + 1 for code in vocabulary.cues]
    assert set(names) == {feature for feature, count in holders.items() if count >= 2}

    counts = np.array([[chunk[name] for name in names] for chunk in counted])
    np.testing.assert_array_equal(dense(bags, bags.counts), counts)
    document = owners_of(tokens.chunk_offsets)
    in_document = (document[:, None] == document).astype(int) @ (counts > 0)
    np.testing.assert_allclose(dense(bags, bags.shares), (counts > 0) / np.maximum(in_document, 1), rtol=1e-6)


@pytest.mark.parametrize("tags", TAG_COUNTS)
def test_evidence_follows_its_formula(tokens, bags, tags):
    random = np.random.default_rng(tags)
    g, w, x = random.dirichlet(np.ones(tags), bags.chunk_count), tokens.chunk_weights, dense(bags, bags.shares)
    document = owners_of(bags.chunk_offsets)
    mean = np.array([g[document == own].mean(axis=0) for own in document])
    observed, expected = x.T @ (w[:, None] * g), x.T @ (w[:, None] * mean)
    prior = PRIOR_STRENGTH * tags * (w @ g) / w.sum()
    offset = np.log((observed.sum(axis=0) + 1) / (expected.sum(axis=0) + 1))
    scales = random.uniform(0.1, 1, len(g)).astype(np.float32)
    plain = [
        x[i]
        @ np.log((observed - w[i] * np.outer(x[i], g[i]) + prior) / (expected - w[i] * np.outer(x[i], mean[i]) + prior))
        - x[i].sum() * offset
        for i in range(len(g))
    ]

    tallies = FeatureUses(bags, w, padded(g), tags)
    np.testing.assert_allclose(tallies.held_out_evidence(scales)[:, :tags], plain * scales[:, None], atol=2e-3)
    weights = np.log((observed + prior) / (expected + prior)) - offset
    np.testing.assert_allclose(tallies.feature_weights(), weights, atol=1e-4)
    np.testing.assert_allclose(weigh(bags, bags.shares, weights)[:, :tags], x @ weights, atol=1e-4)
    np.testing.assert_allclose(tally_by_feature(bags, padded(g))[:, :tags], x.T @ g, atol=1e-4)


def test_the_cues_are_the_last_features_with_full_shares(bags):
    assert bags.cue_count > 0
    held = dense(bags, bags.shares)[:, -bags.cue_count :] > 0
    np.testing.assert_array_equal(dense(bags.cues, bags.cues.shares), held)


@pytest.mark.parametrize("tags", TAG_COUNTS)
def test_forward_backward_equals_summing_over_every_path(tags):
    random = np.random.default_rng(tags)
    documents, weights = offsets_of([3, 0, 1, 2]), np.array([1, 1, 1, 0.5, 0.25, 0.25], dtype=np.float32)
    evidence, factors = random.normal(0, 2, (6, tags)), random.uniform(0.2, 2, (6, tags))
    chain = random.dirichlet(np.ones(tags + 1), tags + 1)
    posteriors, entries, steps, score = np.zeros((6, tags)), np.zeros((6, tags)), np.zeros_like(chain), 0
    for first, end in pairwise(np.unique(documents)):
        chunks, paths = np.arange(first, end), np.array(list(product(range(tags), repeat=end - first)))
        framed = np.pad(paths, ((0, 0), (1, 1)), constant_values=tags)
        enters = framed[:, 1:-1] != framed[:, :-2]
        mass = chain[framed[:, :-1], framed[:, 1:]].prod(axis=1) * np.exp(evidence[chunks, paths].sum(axis=1))
        mass *= np.where(enters, factors[chunks, paths], 1).prod(axis=1)
        score += weights[first] * np.log(mass.sum())
        share = mass[:, None] / mass.sum()
        np.add.at(posteriors, (chunks, paths), share)
        np.add.at(entries, (chunks, paths), share * enters)
        np.add.at(steps, (framed[:, :-1], framed[:, 1:]), share * weights[first])

    decoding = decode(padded(evidence), documents, weights, chain, padded(factors))
    np.testing.assert_allclose(decoding.posteriors[:, :tags], posteriors, atol=1e-4)
    np.testing.assert_allclose(decoding.entries[:, :tags], entries, atol=1e-4)
    np.testing.assert_allclose(decoding.steps, steps, atol=1e-4)
    assert decoding.score == pytest.approx(score, abs=1e-3)


def objective(matrix, labels, clusters):
    table = np.eye(clusters)[labels].T @ matrix
    return sum(n * np.log(n) for n in table.ravel() if n) - sum(n * np.log(n) for n in table.sum(axis=1) if n)


@pytest.mark.parametrize("clusters", TAG_COUNTS)
def test_the_entropy_kernel_makes_the_moves_of_brute_force(clusters):
    matrix = np.random.default_rng(clusters).poisson(0.6, (40, 12))
    rows, words = np.nonzero(matrix)
    counts = entropy.Counts(
        np.searchsorted(rows, np.arange(41)), words.astype(np.uint32), matrix[rows, words].astype(np.int32), 12
    )
    labels = np.arange(40) % clusters
    refined = entropy.refine(counts, labels, clusters, np.random.default_rng(0), passes=2)

    for row in [*entropy.visiting_order(np.arange(40), np.random.default_rng(0))] * 2:
        if (labels == labels[row]).sum() > 1:
            tried = [objective(matrix, np.where(np.arange(40) == row, k, labels), clusters) for k in range(clusters)]
            labels[row] = (
                np.argmax(tried) if max(tried) > tried[labels[row]] + 2e-4 * matrix[row].sum() else labels[row]
            )
    assert refined.labels.tolist() == labels.tolist()
    information = (objective(matrix, labels, clusters) - objective(matrix, labels * 0, 1)) / matrix.sum()
    assert refined.information == pytest.approx(information)


def test_a_change_to_the_lanes_renames_the_cached_code(tmp_path, monkeypatch):
    def cached_name(source):
        def double(number):
            return 2 * number

        (tmp_path / "lanes.py").write_text(source)
        assert compiling.kernel(double)(2) == 4
        return {path.name for path in tmp_path.rglob("*.nbi")}

    monkeypatch.setattr(compiling, "_SHARED_SOURCES", [tmp_path / "lanes.py"])
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [len(cached_name(source)) for source in ("LANES = 8", "LANES = 8", "LANES = 16")] == [1, 1, 2]
