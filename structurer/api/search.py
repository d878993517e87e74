"""Keyword search, anywhere or inside tags, and the tables that are made of its hits."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from structurer.api.hits import Hit, Page, Table
from structurer.api.query import open_engine
from structurer.arrays import Bools, Ints
from structurer.corpus.columns import Column, column_of
from structurer.corpus.corpus import Corpus, as_corpus
from structurer.corpus.rows import column_text, export_names
from structurer.errors import StructurerError, did_you_mean, listed, option
from structurer.query.engine import Engine, EngineName
from structurer.query.keywords import merged
from structurer.query.search import FIRST_PAGE, Finder, Matches, Scope, parse_keywords
from structurer.reporting import SILENT, Reporter
from structurer.tags.tree import Tag
from structurer.text.words import words_of

if TYPE_CHECKING:
    import pandas
    import polars

    from structurer.query.ranking import Favoured, Ranking, Reason

_OPERATOR = re.compile(r"<=|>=|!=|<>|==|[=<>]")
_SAME_OPERATORS = {"==": "=", "<>": "!="}
_HIT_COLUMNS = ("id", "score", "copies", "tag", "passage")
_ORDERS = ("rank", "left", "right")
_PAGE = 500


class _Condition(NamedTuple):
    column: Column
    operator: str
    value: str

    def passes(self, numbers: Ints) -> Bools:
        return self.column.passes(self.operator, self.value, numbers)


def search(
    corpus: Corpus | str | Path,
    query: str = "",
    *,
    tag: str | Tag | Sequence[str | Tag] | None = None,
    not_in: str | Tag | Sequence[str | Tag] | None = None,
    where: Mapping[str, Any] | str | Sequence[str] | None = None,
    exact: bool = False,
    stem: bool = False,
    need: str | None = None,
    relevant: str | Sequence[str] | None = None,
    irrelevant: str | Sequence[str] | None = None,
    engine: str | Engine = EngineName.EMBEDDED,
    reporter: Reporter = SILENT,
) -> "SearchResult":
    """The documents that match a query: in one element of any `tag`, and outside those of `not_in`.

    Words match whole, blind to case and (unless `exact`) to accents and hyphens; `stem` adds their other forms. A
    query may hold "phrases", prefixes*, OR, NOT, brackets and tag:parts. `where` takes conditions such as
    "price<=120", or the values that columns must have. `need`, a sentence, and the ids of `relevant` and `irrelevant`
    documents change only the order. `engine` is a name, or what `open_engine` gave.
    """
    for parameter, text in (("query", query), ("need", "" if need is None else need)):
        if not isinstance(text, str):
            raise StructurerError(f"{option(parameter)} takes one string, not {text!r:.40}.")
    corpus = as_corpus(corpus)
    scope, conditions = Scope.of(corpus, _several(tag), _several(not_in)), _conditions(corpus, where)
    marks = _marked(corpus, _several(relevant), _several(irrelevant))
    is_ranked = bool(need and need.strip()) or any(map(len, marks))
    needs_words = not (conditions or any(scope) or is_ranked)
    keywords = parse_keywords(corpus, query, exact, stem) if query.strip() or needs_words else None

    finder = Finder(corpus, keywords)
    matches = finder.find(scope)
    if engine != EngineName.EMBEDDED:
        with open_engine(corpus, engine, reporter=reporter) as opened:
            if opened.name == EngineName.BASEX and keywords:
                from structurer.query.basex.candidates import found_by_basex

                matches = found_by_basex(opened, keywords, scope, matches)
    for condition in conditions:
        matches = matches.keep(condition.passes(matches.numbers))
    return SearchResult(finder, scope, conditions, matches, (need or "", *marks) if is_ranked else None)


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _several(given: Any) -> list[str]:
    """From none, one or several. A tag gives its name."""
    each = () if given is None else given if _is_several(given) else (given,)
    return [one.name if isinstance(one, Tag) else str(one) for one in each]


def _marked(corpus: Corpus, relevant: Sequence[str], irrelevant: Sequence[str]) -> tuple[Ints, Ints]:
    numbers = corpus.store.numbers([*relevant, *irrelevant]) if relevant or irrelevant else {}
    for parameter, ids in (("relevant", relevant), ("irrelevant", irrelevant)):
        if unknown := [id_ for id_ in ids if id_ not in numbers]:
            raise StructurerError(f"{option(parameter)} takes ids of documents, and none has the id {listed(unknown)}.")
    if both := sorted(set(relevant) & set(irrelevant)):
        raise StructurerError(f"{option('relevant')} and {option('irrelevant')} both name {listed(both)}.")
    yes, no = (np.array(sorted({numbers[id_] for id_ in ids}), np.int64) for ids in (relevant, irrelevant))
    return yes, no


def _column_names(corpus: Corpus) -> dict[str, str | None]:
    """A column goes by its own name or by its attribute's. None stands for the ids."""
    from structurer.corpus.xml import attribute_names

    attributes = attribute_names(corpus.store.columns)
    return {"id": None} | {name: own for own, name in attributes.items()} | {own: own for own in attributes}


def _column_name(corpus: Corpus, name: str) -> str | None:
    if name in corpus.store.columns:
        return name
    if name not in (known := _column_names(corpus)):
        names = listed(dict.fromkeys(["id", *corpus.store.columns]), 40)
        raise StructurerError(f"There is no column '{name}'.{did_you_mean(name, known)} Columns: {names}.")
    return known[name]


def _column(corpus: Corpus, name: str) -> Column:
    return column_of(corpus.columns, corpus.store, _column_name(corpus, name))


def _conditions(corpus: Corpus, where: Mapping[str, Any] | str | Sequence[str] | None) -> list[_Condition]:
    if isinstance(where, Mapping):
        if several := [name for name, value in where.items() if _is_several(value)]:
            raise StructurerError(f"{option('where')} takes one value for '{several[0]}'. Search once for each value.")
        values = {name: value.item() if isinstance(value, np.generic) else value for name, value in where.items()}
        return [_Condition(_column(corpus, name), "=", column_text(value)) for name, value in values.items()]
    conditions: list[_Condition] = []
    wanted: dict[str, str] = {}
    for text in _several(where):
        if not (operators := list(_OPERATOR.finditer(text))):
            raise StructurerError(f"{option('where')} takes a condition such as city=Nice or price<=120, not '{text}'.")
        # The name of a column may itself hold an operator.
        found = next((one for one in operators if text[: one.start()].strip() in corpus.store.columns), operators[0])
        column, value = _column(corpus, text[: found.start()].strip()), text[found.end() :].strip()
        conditions.append(_Condition(column, _SAME_OPERATORS.get(found[0], found[0]), value))
        if conditions[-1].operator == "=" and wanted.setdefault(column.name, value) != value:
            raise StructurerError(f"{option('where')} gives '{column.name}' two values, and all conditions must hold.")
    return conditions


def _check_page(limit: int | None, offset: int = 0) -> None:
    for name, value in (("limit", limit), ("offset", offset)):
        if value is not None and value < 0:
            raise StructurerError(f"{option(name)} must be 0 or more, not {value}.")


class SearchResult:
    """Every matching document, best first. Its length, `ids`, its tables and iterating over it leave none out."""

    def __init__(
        self,
        finder: Finder,
        scope: Scope,
        conditions: list[_Condition],
        matches: Matches,
        evidence: tuple[str, Ints, Ints] | None,
    ) -> None:
        """`evidence` is a need, and the numbers of the relevant and of the irrelevant documents."""
        self.corpus, self.keywords, self.matches = finder.corpus, finder.keywords, matches
        self._finder, self._scope, self._conditions = finder, scope, conditions
        self._ranking = evidence and self._rank(*evidence)

    def _rank(self, need: str, relevant: Ints, irrelevant: Ints) -> "Ranking":
        from structurer.query.ranking import rank_matches

        words = self.keywords.words if self.keywords else set()
        ranking = rank_matches(self.matches, words, need=need, relevant=relevant, irrelevant=irrelevant)
        self.matches = ranking.matches
        return ranking

    def __len__(self) -> int:
        return len(self.matches.numbers)

    def __iter__(self) -> Iterator[Hit]:
        return (hit for page in self._pages(self.matches.best()) for hit in page.hits())

    def __repr__(self) -> str:
        return f"<SearchResult: {len(self):,} documents>"

    @cached_property
    def ids(self) -> list[str]:
        return self.corpus.store.ids(self.matches.documents)

    def hits(self, limit: int | None = 10, offset: int = 0, *, duplicates: bool = False) -> list[Hit]:
        """The best. Of documents with the same text only the first comes, with its `copies`, unless `duplicates`."""
        _check_page(limit, offset)
        count = None if limit is None else offset + limit
        places = self.matches.best(count) if duplicates else self._best_distinct(count)
        return [hit for page in self._pages(places[offset:]) for hit in page.hits()]

    @cached_property
    def distinct(self) -> int:
        """How many different texts match, which is how many `hits` can give."""
        return int(np.count_nonzero(self._copies))

    @property
    def reading(self) -> str:
        """How the query, the tags and the conditions were read."""
        parts = [str(self.keywords.root) if self.keywords else "any text"]
        for words, tags in zip(("inside", "outside"), self._scope, strict=True):
            if tags:
                parts.append(f"{words} " + (" or " if words == "inside" else " and ").join(f"<{t.name}>" for t in tags))
        if self._conditions:
            conditions = (f"{column.name} {operator} '{value}'" for column, operator, value in self._conditions)
            parts.append("where " + " and ".join(conditions))
        return ", ".join(parts)

    @property
    def notes(self) -> list[str]:
        """What may have been meant otherwise."""
        notes = [*(self.keywords.notes if self.keywords else ()), *(self._ranking.notes if self._ranking else ())]
        for condition in self._conditions:
            column, operator, value = condition
            if operator not in ("=", "!=") and (text := column.unordered(value)):
                notes.append(f"Values of '{column.name}' that are not numbers, such as '{text:.40}', do not match.")
            elif operator == "=" and not len(self) and not condition.passes(np.arange(len(self.corpus))).any():
                hint = did_you_mean(value, islice(column.values, 1000))
                notes.append(f"No document has '{value}' in the column '{column.name}'.{hint}")
        return notes

    @property
    def favoured(self) -> "list[Favoured]":
        """The tags that the need or the marks point to, best first."""
        return self._ranking.favoured if self._ranking else []

    @property
    def learnt_from(self) -> list[str]:
        """The ids of the marked documents that shaped the order."""
        return self.corpus.store.ids(self._ranking.learnt_from) if self._ranking else []

    @cached_property
    def spread(self) -> dict[str, int]:
        """By the path of each tag, how many documents the query and the conditions give inside that tag alone."""
        return self._finder.spread(self._passing)

    @cached_property
    def anywhere(self) -> int:
        """How many documents the query and the conditions give with no tag chosen or ruled out."""
        if not any(self._scope):
            return len(self)
        numbers = self._finder.documents(Scope())
        return len(numbers if self._passing is None else numbers[self._passing[numbers]])

    @cached_property
    def uses(self) -> int:
        """How many lines the concordance has."""
        return len(self.matches.positions)

    def highlights(self, id: str) -> list[tuple[int, int]]:
        """The stretches of a document's text that count towards its match."""
        places = np.flatnonzero(self.matches.numbers == self.corpus.store.numbers([id]).get(id, -1))
        return merged([(start, end) for page in self._pages(places) for start, end, *_ in page.uses[0]])

    def table(self, show: str | Sequence[str] = (), limit: int | None = None) -> Table:
        """A row for each document: its score, its number of `copies`, its first passage, and the columns to `show`."""
        _check_page(limit)
        shown = self.columns_named(show)

        def rows() -> Iterator[list[Any]]:
            for page in self._pages(self.matches.best(limit)):
                copies = self._copies[self.corpus.first_copies[page.numbers]] - 1
                for hit, count in zip(page.hits(), copies.tolist(), strict=True):
                    tag, text = (
                        (hit.passages[0].path.rpartition("/")[2], hit.passages[0].text)
                        if hit.passages
                        else (None, None)
                    )
                    yield [hit.id, hit.score, count, tag, text, *(hit.columns.get(name) for name in shown)]

        return Table([*_HIT_COLUMNS, *export_names(shown, _HIT_COLUMNS).values()], rows)

    def columns_named(self, names: str | Sequence[str]) -> list[str]:
        """The own names of some columns, each once. An unknown one is refused."""
        own = (_column_name(self.corpus, name) for name in _several(names))
        return [name for name in dict.fromkeys(own) if name is not None]

    def to_dicts(self, show: str | Sequence[str] = ()) -> list[dict[str, Any]]:
        return self.table(show).to_dicts()

    def to_pandas(self, show: str | Sequence[str] = ()) -> "pandas.DataFrame":
        return self.table(show).to_pandas()

    def to_polars(self, show: str | Sequence[str] = ()) -> "polars.DataFrame":
        return self.table(show).to_polars()

    def by(self, column: str) -> Table:
        """For each value of a column, or each "tag": the hits, the documents that could have been, and their ratio."""
        if column == "tag" and column not in self.corpus.store.columns:
            counts = self._by_tag()
        else:
            counts = self._by_column(_column(self.corpus, column))
        rows = [[value, hits, total, round(hits / total, 4)] for value, hits, total in counts if total]
        return Table(["value", "hits", "documents", "rate"], rows.__iter__)

    def _by_tag(self) -> list[tuple[str, int, int]]:
        tags, totals = self.corpus.tree.tags, Finder(self.corpus, None).spread(self._passing)
        allowed = {leaf.id for tag in self._scope.tags or tags for leaf in tag.leaves}
        allowed -= {leaf.id for tag in self._scope.not_in for leaf in tag.leaves}
        rows = zip(tags, self.spread.items(), totals.values(), strict=True)
        return [(*hits, total) for tag, hits, total in rows if allowed.issuperset(leaf.id for leaf in tag.leaves)]

    def _by_column(self, column: Column) -> list[tuple[str, int, int]]:
        group_of_code, labels = column.groups()
        groups = group_of_code[column.codes]
        hits = np.bincount(groups[self.matches.numbers], minlength=len(labels)).tolist()
        totals = np.bincount(groups if self._passing is None else groups[self._passing], minlength=len(labels)).tolist()
        rows = list(zip(labels, hits, totals, strict=True))
        # Numbers and days keep their own order.
        return (
            rows if all(re.match(r"[-+]?\.?\d|$", label) for label in labels) else sorted(rows, key=lambda row: -row[1])
        )

    def concordance(self, width: int = 40, sort: str = "rank", limit: int | None = None, offset: int = 0) -> Table:
        """A row for each use, with `width` characters on either side, sorted by "rank", "left" or "right"."""
        _check_page(limit, offset)
        if sort not in _ORDERS:
            raise StructurerError(f"{option('sort')} must be one of {', '.join(_ORDERS)}, not '{sort}'.")
        if width < 0:
            raise StructurerError(f"{option('width')} must be 0 or more, not {width}.")
        if not self.keywords:
            raise StructurerError("A concordance needs words to search for.")

        def rows() -> Iterator[list[Any]]:
            lines = self._lines(width)
            if sort == "left":
                lines = iter(sorted(lines, key=lambda line: words_of(line[3])[::-1]))
            elif sort == "right":
                lines = iter(sorted(lines, key=lambda line: words_of(line[5])))
            return islice(lines, offset, None if limit is None else offset + limit)

        return Table(["id", "offset", "tag", "left", "match", "right"], rows)

    def _lines(self, width: int) -> Iterator[list[Any]]:
        for page in self._pages(self.matches.best()):
            for id_, text, uses in zip(page.ids, page.texts, page.uses, strict=True):
                # Of the uses that start at one word, the last is the longest.
                longest = {(chunk, word): (start, end, chunk) for start, end, chunk, _, word in uses}
                for start, end, chunk in sorted(longest.values()):
                    sides = text[max(start - width, 0) : start], text[start:end], text[end : end + width]
                    yield [id_, start, page.path(chunk)[-1], *sides]

    def _pages(self, places: Ints) -> Iterator[Page]:
        return (Page(self.matches, places[start : start + _PAGE], self._why) for start in range(0, len(places), _PAGE))

    def _why(self, number: int) -> "list[Reason]":
        return self._ranking.why(number) if self._ranking else []

    def _best_distinct(self, count: int | None) -> Ints:
        wanted = None if count is None else max(count, FIRST_PAGE)
        while True:
            places = self.matches.best(wanted)
            first_places: dict[int, int] = {}
            texts = self.corpus.first_copies.take(self.matches.numbers.take(places))
            for text, place in zip(texts.tolist(), places.tolist(), strict=True):
                first_places.setdefault(text, place)
            if count is None or len(first_places) >= count or len(places) == len(self):
                return np.array([*first_places.values()][:count], np.int64)
            wanted = 8 * len(places)

    @cached_property
    def _copies(self) -> Ints:
        """By the first document that has a text, how many of those that have it match."""
        return np.bincount(self.corpus.first_copies.take(self.matches.numbers))

    @cached_property
    def _passing(self) -> Bools | None:
        """Which of the corpus's documents meet the conditions, if there are any."""
        passes = [condition.passes(np.arange(len(self.corpus))) for condition in self._conditions]
        return np.logical_and.reduce(passes) if passes else None
