"""Engines, XPath and XQuery."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from structurer.corpus.corpus import Corpus, as_corpus
from structurer.errors import StructurerError, did_you_mean, option
from structurer.query.engine import EmbeddedEngine, Engine, EngineName
from structurer.query.results import QueryResult
from structurer.reporting import SILENT, Reporter

if TYPE_CHECKING:
    from structurer.query.stored import StoredQuery
    from structurer.query.xpath.evaluate import PerDocument

_NAME = re.compile(r"(?!corpus$)[^\W\d][-\w]*|")
_PATH = re.compile(r"(?i)[^\n$@\[{\"']*\.(?:xq\w*|txt)|(?!/?corpus/|//|\.//|\./corpus)[-.\w~:]*(?:[/\\][-.\w]+)+")


@contextmanager
def open_engine(
    corpus: Corpus | str | Path, engine: str | Engine = EngineName.EMBEDDED, *, reporter: Reporter = SILENT
) -> Iterator[Engine]:
    """An engine for many queries: "embedded" keeps its table of nodes, and "basex" starts and loads a server once.

    An engine that is already open is passed through, and stays open.
    """
    corpus = as_corpus(corpus)
    if not isinstance(engine, str):
        if (engine.corpus.generation.name, engine.corpus.tree) != (corpus.generation.name, corpus.tree):
            raise StructurerError("This engine was opened on another corpus, or before a change. Open a new one.")
        yield engine
    elif engine == EngineName.EMBEDDED:
        yield EmbeddedEngine(corpus)
    elif engine == EngineName.BASEX:
        from structurer.query.basex.engine import open_basex

        with open_basex(corpus, reporter) as opened:
            yield opened
    else:
        raise StructurerError(f"{option('engine')} must be one of {', '.join(EngineName)}, not '{engine}'.")


def xpath(
    corpus: Corpus | str | Path,
    expression: str,
    *,
    engine: str | Engine = EngineName.EMBEDDED,
    reporter: Reporter = SILENT,
) -> QueryResult:
    """Run an XPath 3.1, with the `corpus` element as the context item and `has-words(node, 'words')` added.

    The embedded engine can read no file, URL or environment variable. Give BaseX only expressions that you trust.
    """
    with open_engine(corpus, engine, reporter=reporter) as opened:
        return opened.xpath(expression)


def xpath_per_document(corpus: Corpus | str | Path, expression: str) -> "PerDocument":
    """The items that an XPath gives on each document in turn, as a stream that needs little memory."""
    from structurer.query.xpath.evaluate import PerDocument

    return PerDocument(as_corpus(corpus), expression)


def xquery(
    corpus: Corpus | str | Path,
    query: "str | Path | StoredQuery",
    variables: Mapping[str, Any] | None = None,
    *,
    engine: str | Engine = EngineName.BASEX,
    reporter: Reporter = SILENT,
) -> QueryResult:
    """Run a stored query, a file or the text of a query on BaseX, with the corpus's document node as the context item.

    Variables are JSON values, cast to their declared types; a list is a sequence, and a dict a map. `$tag` is
    looked up as `--in` is. For a name that comes over a network, pass `stored_query(name)`, which takes no other.
    """
    corpus, query = as_corpus(corpus), _found(query)
    values = _checked(corpus, query, dict(variables or {}))
    with open_engine(corpus, engine, reporter=reporter) as opened:
        return opened.xquery(query.source, values)


def _found(query: "str | Path | StoredQuery") -> "StoredQuery":
    """A mistyped name or path would be a valid query that selects nothing, so what looks like one is taken for one."""
    from structurer.query.stored import StoredQuery, read_query, stored_queries, stored_query

    if isinstance(query, StoredQuery):
        return query
    if isinstance(query, Path):
        return read_query(query)
    is_file = os.path.isfile(query)  # noqa: PTH113 (Path's raises an error for a long text)
    if query in [stored.name for stored in stored_queries()] or (not is_file and _NAME.fullmatch(query)):
        return stored_query(query)
    return read_query(Path(query)) if is_file or _PATH.fullmatch(query) else StoredQuery("The query", query)


def _checked(corpus: Corpus, query: "StoredQuery", values: dict[str, Any]) -> dict[str, Any]:
    declared = {variable.name: variable for variable in query.variables}
    for name in values.keys() - declared:
        listing = ", ".join(declared) or "none"
        raise StructurerError(
            f"{query.name} has no variable '{name}'.{did_you_mean(name, declared)} Variables: {listing}."
        )
    for name, variable in declared.items():
        if variable.default is None and name not in values:
            raise StructurerError(
                f"{query.name} needs {option('variables', '--var')} {name}=VALUE. {variable.description}".strip()
            )
    for name in values.keys() & {"tag", "not-in"}:
        is_list = isinstance(values[name], list)
        names = [_present_name(corpus, tag) for tag in (values[name] if is_list else [values[name]])]
        values[name] = names if is_list else names[0]
    return values


def _present_name(corpus: Corpus, tag: Any) -> Any:
    return corpus.find_tag(tag).name if isinstance(tag, str) and tag not in ("doc", "s") else tag
