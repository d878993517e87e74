"""Other ways to cluster chunks. Each vectorises the chunks once, and returns a function (clusters, seed) → labels."""

from pathlib import Path

import numpy as np
import tomotopy
from sib import SIB
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from structurer.text.document import content_hash

STARTS = 10
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
LDA_ITERATIONS = 200
_VECTOR_CACHE = Path(__file__).parent / "minilm-cache.npz"


def kmeans(chunks):
    return _kmeans_on(TfidfVectorizer(min_df=2).fit_transform(chunks))


def sib(chunks):
    counts = CountVectorizer(min_df=2).fit_transform(chunks)
    return lambda clusters, seed: sib_labels(counts, clusters, seed)


def sib_labels(counts, clusters, seed):
    """With `uniform_prior=False` its objective is the entropy criterion."""
    return SIB(clusters, random_state=seed, n_init=STARTS, uniform_prior=False).fit(counts).labels_


def lda(chunks):
    """One start: Gibbs sampling is not restarted in practice."""
    bags = [words or ["-"] for words in map(CountVectorizer().build_analyzer(), chunks)]

    def cluster(clusters, seed):
        model = tomotopy.LDAModel(k=clusters, seed=seed)
        for words in bags:
            model.add_doc(words)
        model.train(LDA_ITERATIONS)
        return np.array([document.get_topic_dist().argmax() for document in model.docs])

    return cluster


def minilm(chunks):
    return _kmeans_on(cached_vectors(chunks))


def _kmeans_on(vectors):
    return lambda clusters, seed: KMeans(clusters, n_init=STARTS, random_state=seed).fit(vectors).labels_


def cached_vectors(chunks):
    known = {}
    if _VECTOR_CACHE.exists():
        with np.load(_VECTOR_CACHE) as cache:
            known = dict(zip(cache["hashes"].tolist(), cache["vectors"], strict=True))
    if new := sorted({chunk for chunk in chunks if content_hash(chunk) not in known}):
        known.update(zip(map(content_hash, new), minilm_model().encode(new, normalize_embeddings=True), strict=True))
        np.savez(_VECTOR_CACHE, hashes=list(known), vectors=list(known.values()))
    return np.array([known[content_hash(chunk)] for chunk in chunks])


def minilm_model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MINILM)


RIVALS = {"k-means": kmeans, "sIB": sib, "LDA": lda, "MiniLM": minilm}
