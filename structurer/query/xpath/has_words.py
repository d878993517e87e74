"""`has-words(node, 'words')` for the embedded XPath engines. queries/words.xqm is its twin on BaseX."""

from functools import lru_cache
from typing import Any

from lxml import etree

from structurer.query.keywords import Keywords
from structurer.query.xpath.nodes import string_value
from structurer.text.words import WORD, fold

_parsed = lru_cache(256)(Keywords.parse)
_fold = lru_cache(1 << 16)(fold)


def has_words(nodes: list[Any], queries: list[Any]) -> bool:
    """Whether some element or value holds every term of some query."""
    return any(_holds(node, _parsed(_text(query))) for query in queries for node in nodes)


def _text(node: Any) -> str:
    if etree.iselement(node):
        return string_value(node)
    return str(node).removesuffix(".0") if isinstance(node, float) else str(node)


def _holds(node: Any, keywords: Keywords) -> bool:
    whole = _text(node)
    if not all(_may_hold(whole, term.words) for term in keywords.terms):
        return False
    # Each chunk is one text node.
    chunks: list[Any] = list(node.itertext()) if etree.iselement(node) else [whole]
    return all(
        any(
            next(term.places([*map(_fold, WORD.findall(chunk))]), None) is not None
            for chunk in chunks
            if _may_hold(chunk, term.words)
        )
        for term in keywords.terms
    )


def _may_hold(text: str, words: tuple[str, ...]) -> bool:
    """Most text is ASCII, where a search for substrings rules it out cheaply."""
    return not text.isascii() or all(map(text.lower().__contains__, words))
