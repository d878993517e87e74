"""Engines, XPath and XQuery."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError, did_you_mean
from structurer.query.engine import EmbeddedEngine, Engine, EngineName
from structurer.query.results import QueryResult
from structurer.reporting import SILENT, Reporter

if TYPE_CHECKING:
    from structurer.query.stored import StoredQuery
    from structurer.query.xpath.evaluate import PerDocument


@contextmanager
def open_engine(
    corpus: Corpus, engine: str | Engine = EngineName.EMBEDDED, *, reporter: Reporter = SILENT
) -> Iterator[Engine]:
    """An engine for many queries: "embedded" parses the XML once, and "basex" starts and loads a server once.

    An engine that is already open is passed through, and stays open.
    """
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
        raise StructurerError(f"--engine must be one of {', '.join(EngineName)}, not '{engine}'.")


def xpath(
    corpus: Corpus, expression: str, *, engine: str | Engine = EngineName.EMBEDDED, reporter: Reporter = SILENT
) -> QueryResult:
    """Run an XPath, with the `corpus` element as the context item and `has-words(node, 'words')` added.

    The embedded engine runs valid XPath 1.0 as that and any other as XPath 3.1. It can read no file, URL or
    environment variable. BaseX can, so give it only expressions that you trust.
    """
    with open_engine(corpus, engine, reporter=reporter) as opened:
        return opened.xpath(expression)


def xpath_per_document(corpus: Corpus, expression: str) -> "PerDocument":
    """The items that an XPath gives on each document in turn, as a stream that needs little memory."""
    from structurer.query.xpath.evaluate import PerDocument

    return PerDocument(corpus, expression)


def xquery(
    corpus: Corpus,
    query: "str | Path | StoredQuery",
    variables: Mapping[str, Any] | None = None,
    *,
    engine: str | Engine = EngineName.BASEX,
    reporter: Reporter = SILENT,
) -> QueryResult:
    """Run a stored query or a file on BaseX, with the corpus's document node as the context item.

    Variables are JSON values, cast to their declared types; a list is a sequence, and a dict a map. `$tag` is
    looked up as `--in` is. For a name that comes over a network, pass `stored_query(name)`, which reads no path.
    """
    from structurer.query.stored import StoredQuery, read_query, stored_queries, stored_query

    if not isinstance(query, StoredQuery):
        is_stored = query in [stored.name for stored in stored_queries()]
        is_path = isinstance(query, Path) or Path(query).exists() or Path(query).stem != query
        query = read_query(Path(query)) if is_path and not is_stored else stored_query(str(query))
    values = _checked(corpus, query, dict(variables or {}))
    with open_engine(corpus, engine, reporter=reporter) as opened:
        return opened.xquery(query.source, values)


def _checked(corpus: Corpus, query: "StoredQuery", values: dict[str, Any]) -> dict[str, Any]:
    declared = {variable.name: variable for variable in query.variables}
    for name in values.keys() - declared:
        listing = ", ".join(declared) or "none"
        raise StructurerError(
            f"{query.name} has no variable '{name}'.{did_you_mean(name, declared)} Variables: {listing}."
        )
    for name, variable in declared.items():
        if variable.default is None and name not in values:
            raise StructurerError(f"{query.name} needs --var {name}=VALUE. {variable.description}".strip())
    if isinstance(values.get("tag"), str) and values["tag"] not in ("doc", "s"):
        values["tag"] = corpus.find_tag(values["tag"]).name
    return values
