"""A keyword query: how it is read, and the rule by which it matches a text.

The parser settles all that can be settled without a text, so each term ends as a list of spellings. The index looks
those up. A scan, here or on BaseX, runs the one regular expression that `Term.pattern` makes of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from structurer.corpus.index import Index
from structurer.errors import StructurerError, did_you_mean, option
from structurer.tags.tree import Tag, Tree
from structurer.text.words import (
    APOSTROPHES,
    TRAILING_MARK,
    WORD,
    find_words,
    fold,
    fold_case,
    folded_text,
    gaps_and_words,
    is_bare_space,
    is_unspaced,
    leading_mark,
    trailing_marks,
)

MAX_QUERY_CHARACTERS = 1000
_MAX_DEPTH = 20
_LONGEST_HYPHENATED = 40
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}\ufffe\uffff]")
_TOKEN = regex.compile(r'["“”„][^"“”„]*["“”„]\*?|[^\s"“”„()]+|\S')
_QUOTES = '"“”„'
_OPERATORS = ("AND", "OR", "NOT")
# Patterns are read by Java too. In a folded text, a line break stands between chunks.
_IN_WORD = r"[\p{L}\p{N}\p{M}]"
_ANY_GAP = r"[^\p{L}\p{N}\p{M}\n]+"

Bounds = Sequence[Sequence[int]]
"""The start and end of some chunks of a text, in order."""


class Word(NamedTuple):
    forms: tuple[str, ...]
    """Folded. Any will do."""
    prefix: bool = False
    before: str = ""
    after: str = ""
    """Marks that must stand just before and after it."""
    joint: str = ""
    """The whole gap up to the next word. If empty, any gap will do."""


Spelling = tuple[Word, ...]


@dataclass(frozen=True, eq=False)
class Term:
    """Pieces in a row, each in any of its spellings. The first spelling is the one that was typed."""

    pieces: tuple[tuple[Spelling, ...], ...]

    @property
    def margins(self) -> tuple[int, int]:
        """How many characters of a use stand before its first word, and after its last."""
        return len(self.pieces[0][0][0].before), len(self.pieces[-1][0][-1].after)

    @cached_property
    def pattern(self) -> str:
        """Matches a use in a folded text, from its first word to its last."""
        pieces = ("|".join(map(_pattern_of, spellings)) for spellings in self.pieces)
        return f"(?<!{_IN_WORD})(?:{f'){_ANY_GAP}(?:'.join(pieces)})(?!{_IN_WORD})"

    def __str__(self) -> str:
        pieces = ["|".join(dict.fromkeys(map(_shown, spellings))) for spellings in self.pieces]
        return pieces[0] if len(pieces) == 1 else '"' + " ".join(pieces).replace('"', "") + '"'


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Node", ...]
    without: tuple["Node", ...] = ()

    def __str__(self) -> str:
        return " NOT ".join([" AND ".join(map(_bracketed, self.parts)), *map(_bracketed, self.without)])


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Node", ...]

    def __str__(self) -> str:
        return " OR ".join(map(_bracketed, self.parts))


@dataclass(frozen=True)
class Within:
    """One element of the tag must match."""

    tag: Tag
    part: "Node"

    def __str__(self) -> str:
        return f"{_bracketed(self.part)} in <{self.tag.name}>"


Node = Term | AllOf | AnyOf | Within


def _bracketed(node: Node) -> str:
    return str(node) if isinstance(node, Term | Within) else f"({node})"


def _shown(spelling: Spelling) -> str:
    words = ["|".join(word.before + form + "*" * word.prefix + word.after for form in word.forms) for word in spelling]
    gaps = [word.joint or " " for word in spelling[:-1]]
    text = "".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=True))
    return f'"{text}"' if " " in gaps else text


def _pattern_of(spelling: Spelling) -> str:
    parts = []
    for place, word in enumerate(spelling, start=1):
        if word.before:
            parts.append(f"(?<={_escaped(word.before)})")
        parts.append(f"(?:{'|'.join(map(_escaped, word.forms))})")
        if word.prefix:
            parts.append(f"{_IN_WORD}*+")
        if word.after:
            parts.append(f"(?={_escaped(word.after)}(?!{TRAILING_MARK}))")
        if place < len(spelling):
            parts.append(_escaped(word.joint) or _ANY_GAP)
    return "".join(parts)


def _escaped(text: str) -> str:
    return "".join(f"\\{letter}" if letter.isascii() and not letter.isalnum() else letter for letter in text)


def _wanted_terms(node: Node) -> Iterator[Term]:
    if isinstance(node, Term):
        yield node
    else:
        for part in (node.part,) if isinstance(node, Within) else node.parts:
            yield from _wanted_terms(part)


@dataclass(frozen=True)
class Keywords:
    query: str
    root: Node
    exact: bool = False
    stem: bool = False
    notes: tuple[str, ...] = ()
    """What the user may have meant otherwise."""

    @classmethod
    def parse(
        cls,
        query: str,
        exact: bool = False,
        *,
        tree: Tree | None = None,
        index: Index | None = None,
        stem: bool = False,
    ) -> "Keywords":
        """The tree gives the names of tags. The index gives stems, and rules out spellings that its texts lack."""
        if len(query) > MAX_QUERY_CHARACTERS:
            raise StructurerError(f"A query holds at most {MAX_QUERY_CHARACTERS:,} characters, not {len(query):,}.")
        if exact and stem:
            raise StructurerError(f"{option('exact')} and {option('stem')} contradict each other. Choose one.")
        query = _CONTROL.sub(" ", query)
        parser = _Parser(query, tree, _Speller(exact, stem, index))
        return cls(query, parser.read(), exact, stem, tuple(parser.notes))

    @property
    def terms(self) -> list[Term]:
        """Those that are not under a NOT."""
        return list(dict.fromkeys(_wanted_terms(self.root)))

    @property
    def words(self) -> set[str]:
        """The folded words of `terms`, in every spelling."""
        spellings = (spelling for term in self.terms for piece in term.pieces for spelling in piece)
        return {fold(form) for spelling in spellings for word in spelling for form in word.forms}

    @property
    def folding(self) -> Callable[[str], str]:
        return fold_case if self.exact else fold

    def holds(self, text: str, bounds: Bounds, elements: Callable[[Tag, Bounds], Iterator[Bounds]]) -> bool:
        """Whether these chunks of a text match. `elements` groups some of them by the elements of a tag."""

        def is_true(node: Node, bounds: Bounds, folded: str) -> bool:
            match node:
                case Term():
                    return _compiled(node).search(folded) is not None
                case Within(tag, part):
                    return any(is_true(part, own, self._folded(text, own)) for own in elements(tag, bounds))
                case AnyOf(parts):
                    return any(is_true(part, bounds, folded) for part in parts)
                case AllOf(parts, without):
                    is_barred = any(is_true(part, bounds, folded) for part in without)
                    return not is_barred and all(is_true(part, bounds, folded) for part in parts)

        return is_true(self.root, bounds, self._folded(text, bounds))

    def highlights(self, text: str, bounds: Bounds | None = None) -> list[tuple[int, int]]:
        """The stretches that match any of `terms`, in order and apart. With no `bounds`, the text is one chunk."""
        bounds = [(0, len(text))] if bounds is None else bounds
        folded = self._folded(text, bounds)
        words = [word.span() for start, end in bounds for word in find_words(text, start, end)]
        pairs = list(zip((word.span() for word in regex.finditer(f"{_IN_WORD}+", folded)), words, strict=False))
        starts, ends = ({own[edge]: word[edge] for own, word in pairs} for edge in (0, 1))
        return merged(
            [
                (starts[use.start()] - term.margins[0], ends[use.end()] + term.margins[1])
                for term in self.terms
                for use in _compiled(term).finditer(folded, overlapped=True)
            ]
        )

    def _folded(self, text: str, bounds: Bounds) -> str:
        breaks = [" " if is_bare_space(text, left[1], right[0]) else "\n" for left, right in pairwise(bounds)]
        chunks = (folded_text(text[start:end], self.folding) for start, end in bounds)
        return "".join(chunk + after for chunk, after in zip(chunks, [*breaks, ""], strict=False))


@lru_cache(256)
def _compiled(term: Term) -> "regex.Pattern[str]":
    return regex.compile(term.pattern)


def merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """In order, with those that touch made one."""
    apart: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if apart and start <= apart[-1][1]:
            start, end = apart[-1][0], max(end, apart.pop()[1])
        apart.append((start, end))
    return apart


class _Speller(NamedTuple):
    """From a piece of a query, which holds no space, to the ways in which a text may write it."""

    exact: bool
    stem: bool
    index_of_texts: Index | None

    def spellings(self, piece: str) -> tuple[Spelling, ...]:
        gaps, texts = gaps_and_words(piece)
        if not texts:
            return ()
        last = len(texts) - 1
        # A hyphen may be there or not, but "3-5" is not "35".
        is_loose = [gap == "-" and _may_join(*pair) for gap, pair in zip(gaps[1:], pairwise(texts), strict=False)]
        joints = ["" if loose or gap in APOSTROPHES else gap for gap, loose in zip(gaps[1:], is_loose, strict=False)]
        typed = [self._word(text, joint=joint) for text, joint in zip(texts, joints, strict=False)]
        typed.append(self._word(texts[last], prefix=gaps[-1].startswith("*"), after=trailing_marks(gaps[-1])))
        if before := leading_mark(gaps[0], texts[0]) if not gaps[0].endswith("..") else "":
            typed[0] = typed[0]._replace(before=before)
        if self.exact:
            return (tuple(typed),)

        spellings = [tuple(typed)]
        hyphens = [place for place, loose in enumerate(is_loose) if loose and not is_unspaced(texts[place + 1])]
        stretches = [(place, place + 1) for place in hyphens] + [(0, last)] * (len(hyphens) == last > 1)
        for first, end in stretches:
            edges = typed[end]._replace(before=typed[first].before)
            closed = self._word("".join(texts[first : end + 1]), *edges[1:])
            if self._is_known(closed):
                spellings.append((*typed[:first], closed, *typed[end + 1 :]))
        for place, word in enumerate(typed):
            for left, right in self._halves(word):
                halves = Word((left,), before=word.before, joint="-"), word._replace(forms=(right,), before="")
                spellings.append((*typed[:place], *halves, *typed[place + 1 :]))
        return tuple(spellings)

    def _word(self, text: str, prefix: bool = False, before: str = "", after: str = "", joint: str = "") -> Word:
        forms = [fold_case(text) if self.exact else fold(text)]
        if self.stem and self.index_of_texts and not prefix:
            forms += [form for form in self.index_of_texts.same_stem(text) if form != forms[0]]
        return Word(tuple(forms), prefix, before, after, joint)

    def _is_known(self, word: Word) -> bool:
        index = self.index_of_texts
        return index is None or word.prefix or any(index.number(form) is not None for form in word.forms)

    def _halves(self, word: Word) -> Iterator[tuple[str, str]]:
        index = self.index_of_texts
        for form in word.forms:
            if len(form) <= _LONGEST_HYPHENATED:
                for place in index.hyphens(form, word.prefix) if index else range(1, len(form)):
                    if place < len(form) and _may_join(form[:place], form[place:]):
                        yield form[:place], form[place:]


def _may_join(left: str, right: str) -> bool:
    return not (left[-1].isdigit() and right[0].isdigit())


class _Parser:
    """all := (AND? NOT? any)+      any := one (OR one)*      one := TAG: one | ( all ) | term"""

    def __init__(self, query: str, tree: Tree | None, speller: _Speller) -> None:
        self._query, self._tree, self._speller = query, tree, speller
        self._terms: dict[tuple[tuple[Spelling, ...], ...], Term] = {}
        self._tokens = [
            token for token in _TOKEN.finditer(query) if token[0][0] in f"(){_QUOTES}" or WORD.search(token[0])
        ]
        self._tokens.reverse()
        self.notes: list[str] = []

    def read(self) -> Node:
        if not WORD.search(self._query):
            raise StructurerError(f"The query '{self._query}' holds no word. A word is made of letters or digits.")
        root = self._all(0)
        if self._tokens:
            raise self._malformed("has a ) that no ( opens")
        return root

    def _malformed(self, fault: str, advice: str = "") -> StructurerError:
        return StructurerError(f"The query '{self._query}' {fault}. {advice}".strip())

    def _deeper(self, depth: int) -> int:
        if depth == _MAX_DEPTH:
            raise self._malformed(f"has brackets or tags more than {_MAX_DEPTH} deep")
        return depth + 1

    def _take(self, token: str) -> bool:
        is_next = bool(self._tokens) and self._tokens[-1][0] == token
        if is_next:
            self._tokens.pop()
        return is_next

    def _all(self, depth: int) -> Node:
        parts: list[Node] = []
        without: list[Node] = []
        has_and = has_or = False
        while not (parts or without) or (self._tokens and self._tokens[-1][0] != ")"):
            has_and |= bool(parts or without) and self._take("AND")
            side = without if self._take("NOT") else parts
            choices = [self._one(depth)]
            while self._take("OR"):
                choices.append(self._one(depth))
                has_or = True
            side.append(choices[0] if len(choices) == 1 else AnyOf(tuple(choices)))
        if has_and and has_or:
            raise self._malformed("mixes AND and OR", "Add brackets: (a AND b) OR c, or a AND (b OR c).")
        if not parts:
            raise self._malformed("has a NOT with nothing to take from", "Say what to find too, as in: pool NOT table.")
        parts = list(dict.fromkeys(parts))
        return parts[0] if len(parts) == 1 and not without else AllOf(tuple(parts), tuple(without))

    def _one(self, depth: int) -> Node:
        if not self._tokens or self._tokens[-1][0] in (*_OPERATORS, ")"):
            place = f"before {self._tokens[-1][0]}" if self._tokens else "at its end"
            raise self._malformed(f"lacks a word {place}", "To search for AND, OR or NOT, write it in lower case.")
        token = self._tokens.pop()
        if token[0] == "(":
            inner = self._all(self._deeper(depth))
            if not self._take(")"):
                raise self._malformed("has a ( that is never closed")
            return inner
        if token[0][0] in _QUOTES:
            if len(token[0]) == 1:
                raise self._malformed("has a quotation mark that is never closed")
            phrase = token[0].removesuffix("*")[1:-1]
            if token[0].endswith("*") and (words := [*WORD.finditer(phrase)]):
                phrase = phrase[: words[-1].end()] + "*"
            return self._term(phrase)
        return self._bare(token[0], bool(self._tokens) and self._tokens[-1].start() == token.end(), depth)

    def _bare(self, text: str, touches_next: bool, depth: int) -> Node:
        name, colon, rest = text.partition(":")
        if colon and self._tree and (rest or (touches_next and self._tokens[-1][0] != ")")):
            if self._tree.has(name):
                depth = self._deeper(depth)
                return Within(
                    self._tree.find(name), self._bare(rest, touches_next, depth) if rest else self._one(depth)
                )
            names = [tag.name for tag in self._tree.tags]
            if not rest:
                raise self._malformed(
                    f"names no tag with '{name}:'", f"{did_you_mean(name, names)} Tags: {', '.join(names)}.".strip()
                )
            if hint := did_you_mean(name, names):
                self.notes.append(f"There is no tag '{name}', so '{text}' was searched as typed.{hint}")
        if text[0] in "-+!" and text[1:2].isalpha():
            meant = text[1:] if text[0] == "+" else f"NOT {text[1:]}"
            raise self._malformed(f"starts a word with {text[0]}", f"Write {meant}, or put it in quotation marks.")
        return self._term(text)

    def _term(self, text: str) -> Term:
        if "*" in text:
            head, _, tail = text.partition("*")
            if WORD.search(tail) or not head or gaps_and_words(head)[0][-1]:
                raise self._malformed("has a * that does not end a word", "It may only end a term, as in: park*.")
        pieces = tuple(spellings for piece in text.split() if (spellings := self._speller.spellings(piece)))
        if not pieces:
            raise self._malformed(f"has no word in '{text}'")
        return self._terms.setdefault(pieces, Term(pieces))
