"""Whether a corpus fits in memory as one XML tree."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError

# libxml2 holds at most ten million nodes in a set, and a chunk brings about four.
MAX_CHUNKS = 2_000_000
_BYTES_PER_CHUNK = 1400
_BYTES_PER_ATTRIBUTE = 300
_WRAPPED_FACTOR = 2.2


def check_tree_fits(corpus: Corpus, wrapped: bool) -> None:
    """elementpath wraps each node in an object of its own. A tree may take half of the memory."""
    chunks = corpus.chunks
    characters = int(chunks.bounds[:, 1].sum(dtype=np.int64) - chunks.bounds[:, 0].sum(dtype=np.int64))
    attributes = len(corpus) * (2 + len(corpus.store.columns))
    needed = characters + len(chunks) * _BYTES_PER_CHUNK + attributes * _BYTES_PER_ATTRIBUTE
    needed = int(needed * (_WRAPPED_FACTOR if wrapped else 1))
    if len(chunks) > MAX_CHUNKS or needed > memory_limit() / 2:
        raise StructurerError(
            f"This corpus is too large to hold as one tree ({len(chunks):,} chunks, about {needed / 1e9:.1f} GB). "
            "Use --per-document, which streams, or --engine basex."
        )


def memory_limit() -> float:
    """The least of the machine's, the container's and the process's."""
    limits = [float("inf")]
    if os.name == "posix":
        import resource

        limits += [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", file).read_text()))
    return min(limit for limit in limits if limit > 0)
