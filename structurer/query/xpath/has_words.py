"""`has-words(node, 'words')` for nodes and values that are already in memory."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

from structurer.query.keywords import Bounds, Keywords
from structurer.tags.tree import Tag, Tree


@lru_cache(256)
def _parsed(query: str, tree: Tree | None) -> Keywords:
    return Keywords.parse(query, tree=tree)


def has_words(nodes: list[Any], queries: list[Any], tree: Tree | None = None) -> bool:
    """Whether some element or value matches some query. The tree gives the names that a query may use as prefixes."""
    # Only a query with a colon depends on the tree, which is slow to compare.
    parsed = [_parsed(query, tree if ":" in query else None) for query in map(_text, queries)]
    return any(_holds(node, keywords) for keywords in parsed for node in nodes)


def _text(node: Any) -> str:
    if hasattr(node, "itertext"):
        return "".join(node.itertext())
    return str(node).removesuffix(".0") if isinstance(node, float) else str(node)


def _holds(node: Any, keywords: Keywords) -> bool:
    """A chunk is the string value of an `s`. Any other text is one chunk, in no tag."""
    text = _text(node)
    chunks = dict(_chunks(node, 0)) if hasattr(node, "itertext") else {}

    def elements(tag: Tag, bounds: Bounds) -> Iterator[Bounds]:
        runs = groupby(bounds, lambda own: next(chunks[own].iterancestors(tag.name), None)) if chunks else ()
        return (list(run) for element, run in runs if element is not None)

    return keywords.holds(text, list(chunks) or [(0, len(text))], elements)


def _chunks(element: Any, start: int) -> Iterator[tuple[Any, Any]]:
    """The bounds of each `s` in the text of the element, which starts at `start`, with that `s`."""
    if element.tag == "s":
        yield (start, start + len(_text(element))), element
        return
    start += len(element.text or "")
    for child in element:
        yield from _chunks(child, start)
        start += len(_text(child)) + len(child.tail or "")
