"""Keyword queries for BaseX: each is parsed here, and words.xqm gets its patterns.

BaseX's full-text index, whose idea of a word is not ours, only names candidates.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar
from unicodedata import ucd_3_2_0

import numpy as np
import regex

from structurer.corpus.corpus import Corpus
from structurer.corpus.index import Index
from structurer.errors import StructurerError
from structurer.query.engine import Engine
from structurer.query.keywords import MAX_QUERY_CHARACTERS, AllOf, AnyOf, Keywords, Node, Term, Within, Word
from structurer.query.search import Matches, Scope, parse_keywords
from structurer.query.stored import SPELLINGS, stored_query
from structurer.text.words import UNSPACED, WORD, fold, words_of

_Result = TypeVar("_Result")
_Seeds = tuple[bool, int, list[str]]
"""Whether the full-text index may miss a use, the number of uses, and the spellings."""

_MAX_INDEXED_BYTES = 48
"""Half of the index's limit, as folding can lengthen a word."""
_MOST_RUNS = 500
_PARSED = "Q{urn:structurer:words}PARSED"
_LITERAL = re.compile(r""""([^"]*)"|'([^']*)'""")
_UNREAD = re.compile(r"words[:}]unread\] ([\d ;]*)\.")
_UNSPACED = regex.compile(UNSPACED)
_CAN_GLUE = regex.compile(rf"{UNSPACED}|\p{{M}}")
_TOKEN_PART = regex.compile(r"[\p{L}\p{N}\p{M}]")
_CHUNK_TAG = re.compile(r"</?s(?: [^>]*)?>")
_TAGS_IN_WORD = re.compile(r"[^\s>]<(?!/s>)")
_TAGS = re.compile(r"<[^>]*>")


def found_by_basex(engine: Engine, keywords: Keywords, scope: Scope, embedded: Matches) -> Matches:
    """BaseX decides which documents match. Their scores and passages come from the embedded index."""
    variables: dict[str, Any] = {"words": keywords.query, "exact": keywords.exact, "stem": keywords.stem}
    variables |= {name: [tag.name for tag in tags] for name, tags in zip(("tag", "not-in"), scope, strict=True) if tags}
    source = stored_query("keyword-in-tag" if scope.tags else "keyword-anywhere").source
    numbers = engine.xquery(source, variables).documents
    scores = np.zeros(len(engine.corpus))
    scores[embedded.numbers] = embedded.own_scores
    return replace(embedded, numbers=numbers, scoring=lambda: scores[numbers])


def with_keywords(
    corpus: Corpus,
    glued: list[str],
    source: str,
    variables: Mapping[str, Any],
    run: Callable[[dict[str, Any]], _Result],
) -> _Result:
    """Run an XQuery with what words.xqm needs: every keyword query parsed, and the spellings of `$words`.

    Any string in the source or the variables may be a query. One that is only made at run time stops the XQuery, which
    then runs again.
    """
    if "urn:structurer:words" not in source:
        return run(dict(variables))
    values = [item for value in variables.values() for item in (value if isinstance(value, list) else [value])]
    strings = [double or single for double, single in _LITERAL.findall(source)] + [
        v for v in values if isinstance(v, str)
    ]
    parsed = {text: _parsed(corpus, text) for text in strings if len(text) <= MAX_QUERY_CHARACTERS}
    filled: dict[str, Any] = {_PARSED: parsed}
    if isinstance(words := variables.get("words"), str) and f"${SPELLINGS[0]}" in source:
        exact, stem = (variables.get(name) in (True, "true", "1") for name in ("exact", "stem"))
        keywords = parse_keywords(corpus, words, exact, stem)
        parsed[words] = _as_json(keywords)
        is_missed, _, spellings = _seeds(corpus.index, keywords.root, glued)
        filled |= dict(zip(SPELLINGS, (spellings, not is_missed), strict=True))
    for _ in range(_MOST_RUNS):
        try:
            return run(filled | dict(variables))
        except StructurerError as error:
            if not (unread := _UNREAD.search(str(error))):
                raise
            for codes in unread[1].split(";"):
                text = "".join(chr(int(code)) for code in codes.split())
                parsed[text] = _parsed(corpus, text)
    raise StructurerError(
        f"On BaseX, has-words takes at most {_MOST_RUNS} different queries that are made at run time. "
        "Use the embedded engine, or pass them all to words:read first."
    )


def _parsed(corpus: Corpus, query: str) -> dict[str, Any]:
    try:
        return _as_json(Keywords.parse(query, tree=corpus.tree))
    except StructurerError as error:
        return {"error": str(error)}


def _as_json(keywords: Keywords) -> dict[str, Any]:
    has_phrases = False

    def converted(node: Node) -> dict[str, Any]:
        nonlocal has_phrases
        match node:
            case Term(pieces):
                has_phrases |= len(pieces) > 1 or any(not word.joint for own in pieces[0] for word in own[:-1])
                return {"pattern": node.pattern}
            case Within(tag, part):
                return {"tag": tag.name, "part": converted(part)}
            case AnyOf(parts):
                return {"any": [*map(converted, parts)]}
            case AllOf(parts, without):
                return {"all": [*map(converted, parts)], "without": [*map(converted, without)]}

    root = converted(keywords.root)
    patterns = [term.pattern for term in keywords.terms]
    return {"root": root, "patterns": patterns, "exact": keywords.exact, "phrases": has_phrases}


def _seeds(index: Index, node: Node, glued: list[str]) -> _Seeds:
    """Spellings of which every match holds one."""

    def together(choices: list[_Seeds]) -> _Seeds:
        missed, uses, spellings = zip(*choices, strict=True)
        return any(missed), sum(uses), sorted({spelling for own in spellings for spelling in own})

    def of_word(word: Word) -> _Seeds:
        forms = [*map(fold, word.forms)]
        found = index.numbers_from(forms[0]) if word.prefix else map(index.number, forms)
        numbers = [number for number in found if number is not None]
        spellings = [
            *map(index.word, numbers),
            *(own for form in forms for _, own in index.spellings(form, word.prefix)),
        ]
        is_glued = any(other.startswith(forms[0]) if word.prefix else other in forms for other in glued)
        uses = sum(len(index.chunks_of(number)) for number in numbers)
        return is_glued or not all(map(_is_indexed, spellings)), uses, spellings

    match node:
        case Term(pieces):
            return min(together([min(map(of_word, spelling)) for spelling in piece]) for piece in pieces)
        case Within(_, part):
            return _seeds(index, part, glued)
        case AnyOf(parts):
            return together([_seeds(index, part, glued) for part in parts])
        case AllOf(parts):
            return min(_seeds(index, part, glued) for part in parts)


def _is_indexed(spelling: str) -> bool:
    """Every Java knows the letters of Unicode 3.2."""
    kinds = {ucd_3_2_0.category(character) for character in spelling}
    is_plain = kinds <= {"Lu", "Ll", "Lt", "Lo", "Nd", "Mn", "Mc"} and max(spelling) <= "\uffff"
    return is_plain and len(spelling.encode()) <= _MAX_INDEXED_BYTES and not _UNSPACED.match(spelling)


def glued_words(xml: str) -> set[str]:
    """The words that BaseX may cut otherwise: "iPhone" in "iPhone手机", or one that an element divides."""
    glued = set()
    if _TAGS_IN_WORD.search(xml):
        xml = _CHUNK_TAG.sub(" ", xml)
        pieces = (piece for piece in _TAGS.sub("\0", xml).split() if "\0" in piece.strip("\0"))
        for piece in pieces:
            parts = words_of(piece)
            if (words := words_of(piece.replace("\0", ""))) != parts:
                glued.update(words)
    if not xml.isascii() and _CAN_GLUE.search(xml):
        glued.update(
            fold(word[0])
            for word in WORD.finditer(xml)
            if not _UNSPACED.match(word[0])
            and (_TOKEN_PART.match(xml, max(word.start() - 1, 0), word.start()) or _TOKEN_PART.match(xml, word.end()))
        )
    return glued
