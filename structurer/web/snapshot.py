"""One state of the corpus, with what has been worked out from it. A request uses one snapshot throughout."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from structurer.api.describing import Description, describe
from structurer.api.overview import Flow, flow, mapped_documents, part_of
from structurer.arrays import Ints
from structurer.corpus.corpus import Corpus
from structurer.render.page_data import Outline, outline

_Value = TypeVar("_Value")


class Memo:
    """Keeps the values last used. Each is made once, however many threads ask at a time."""

    def __init__(self, size: int = 32) -> None:
        self._size = size
        self._slots: dict[Hashable, tuple[threading.Lock, list[Any]]] = {}
        self._lock = threading.Lock()

    def __call__(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        with self._lock:
            lock, made = self._slots[key] = self._slots.pop(key, (threading.Lock(), []))
            if len(self._slots) > self._size:
                del self._slots[next(iter(self._slots))]
        with lock:
            if not made:
                made.append(make())
        return cast(_Value, made[0])


class Snapshot:
    def __init__(self, corpus: Corpus, before: "Snapshot | None" = None) -> None:
        self.corpus, self.kept = corpus, Memo()
        self.searches = Memo(6)
        """For paging and filtering. One result can be large."""
        is_same_texts = before is not None and before.corpus.generation == corpus.generation
        self._kept_across_edits: Memo = before._kept_across_edits if before and is_same_texts else Memo()

    @property
    def mapped(self) -> Ints:
        return self._kept_across_edits("mapped", lambda: mapped_documents(self.corpus))

    @property
    def part(self) -> Corpus:
        return self.kept("part", lambda: part_of(self.corpus, self.mapped))

    @property
    def outline(self) -> Outline:
        return self.kept("outline", lambda: outline(self.corpus))

    @property
    def description(self) -> Description:
        return self.kept("description", lambda: describe(self.corpus, words=12, examples=3))

    @property
    def flow(self) -> Flow:
        return self.kept("flow", lambda: flow(self.corpus))
