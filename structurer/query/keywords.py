"""A keyword query, and the rule by which it matches text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import regex

from structurer.errors import StructurerError
from structurer.text.words import UNSPACED, WORD, fold, fold_case, words_of

MAX_QUERY_CHARACTERS = 1000
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}]")
_PIECE = regex.compile(r'["“”„](?P<quoted>[^"“”„]*)["“”„](?P<star>\*?)|(?P<bare>[^\s"“”„]+)')
_RUN = regex.compile(rf"(?:(?={UNSPACED})(?:{WORD.pattern}))+|{WORD.pattern}", regex.V1)


@dataclass(frozen=True)
class Term:
    """Words that must stand in a row, in one chunk."""

    words: tuple[str, ...]
    prefix: bool = False
    """Whether the last word need only begin a word of the text."""

    def places(self, words: list[str]) -> Iterator[int]:
        """Where it starts among the words of a chunk."""
        *head, last = self.words
        for start, word in enumerate(words[len(head) :]):
            if (word.startswith(last) if self.prefix else word == last) and words[start : start + len(head)] == head:
                yield start


@dataclass(frozen=True)
class Keywords:
    query: str
    terms: tuple[Term, ...]
    """All must match. Their words are folded by `folding`."""
    exact: bool = False

    @classmethod
    def parse(cls, query: str, exact: bool = False) -> "Keywords":
        """Beyond pairs of double quotes and a final `*`, a query is plain text."""
        if len(query) > MAX_QUERY_CHARACTERS:
            raise StructurerError(f"A query holds at most {MAX_QUERY_CHARACTERS:,} characters, not {len(query):,}.")
        query, terms = _CONTROL.sub(" ", query), []
        for piece in _PIECE.finditer(query):
            text = piece["bare"] or piece["quoted"]
            prefix = bool(piece["star"]) or text.rstrip().endswith("*")
            runs = _RUN.findall(text) if piece["bare"] else [text]
            for number, run in enumerate(runs, start=1):
                if words := words_of(run, fold_case if exact else fold):
                    terms.append(Term(tuple(words), prefix and number == len(runs)))
        if not terms:
            raise StructurerError(f"The query '{query}' holds no word. Only letters and digits are searched.")
        return cls(query, tuple(dict.fromkeys(terms)), exact)

    @property
    def folding(self) -> Callable[[str], str]:
        return fold_case if self.exact else fold

    def highlights(self, chunk: str) -> list[tuple[int, int]]:
        """The stretches of a chunk that match any term, in order and apart."""
        found = list(WORD.finditer(chunk))
        words = [self.folding(word.group()) for word in found]
        spans = [
            (found[start].start(), found[start + len(term.words) - 1].end())
            for term in self.terms
            for start in term.places(words)
        ]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if merged and start <= merged[-1][1]:
                start, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((start, end))
        return merged
