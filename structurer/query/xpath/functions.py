"""XPath's common functions over arrays. The others, and unusual arguments, are left to elementpath."""

import math
import re
from collections.abc import Callable, Container, Iterable
from decimal import Decimal
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import numpy as np

from structurer.arrays import Bools, Ints, offsets_of, run_starts
from structurer.query.search import Finder, Scope, parse_keywords
from structurer.query.xpath import scalars
from structurer.query.xpath.has_words import has_words
from structurer.query.xpath.nodes import CORPUS, DOC, ROOT, SLOT_BITS, SLOTS, TEXT, NodeTable, S, objects
from structurer.query.xpath.operators import Operands, calculated, promoted, ranks
from structurer.query.xpath.sequences import (
    NOTHING,
    NUMBERS,
    STRINGS,
    Items,
    Kind,
    Unplanned,
    Values,
    check_size,
    joined,
)

_KINDS = {bool: Kind.BOOLEAN, int: Kind.INTEGER, str: Kind.STRING, list: Kind.MIXED}
_CHARACTERS_AN_ITEM = 16
_FEW_NEEDLES = 8
_ASCII = bytes(range(128))
_CASE_CHANGES = {"lower-case": str.lower, "upper-case": str.upper}
_ASCII_LETTER_IN_OTHER_CASE = re.compile("ß|İ|ı|ŉ|ſ|ǰ|ẖ|ẗ|ẘ|ẙ|ẚ|\u212a|ﬀ|ﬁ|ﬂ|ﬃ|ﬄ|ﬅ|ﬆ".encode())
_COUNTS = {"zero-or-one": (0, 1), "exactly-one": (1, 1), "one-or-more": (1, math.inf)}
_CASTS = {
    "xs:integer": (re.compile(r"[ \t\n\r]*[-+]?[0-9]{1,18}[ \t\n\r]*"), int, Kind.INTEGER),
    "xs:decimal": (re.compile(r"[ \t\n\r]*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)[ \t\n\r]*"), Decimal, Kind.DECIMAL),
}


def _as_strings(items: Items) -> Items:
    if items.kind in STRINGS:
        return Items(Kind.STRING, items.turns, items.values, items.strings)
    if items.kind is Kind.MIXED and any(isinstance(value, dict) for value in items.values):
        raise Unplanned
    return items.mapped(scalars.string, Kind.STRING)


def _filled(items: Items, default: Any, size: int) -> Items:
    """With the default in each turn that has nothing."""
    if len(items) == size:
        return items
    missing = np.flatnonzero(items.sizes(size) == 0)
    return joined([items, Items.of_objects(np.zeros(1, np.int64), [default])[missing * 0].in_turns(missing)])


def _argument(call: Operands, place: int, letter: str) -> Items:
    """One for each turn, of the type that a Scalar's letter names."""
    items = call.single(place)
    if len(items) < call.size and letter != "s":
        raise call.error(place, f"{call.expr.value}() needs a value here, but {call.written(place)} gives none.")
    if letter == "D":
        return Items(Kind.DOUBLE, items.turns, call.numbers(place, items).values.astype(np.float64))
    if items.kind in (*NUMBERS, Kind.BOOLEAN) and len(items):
        written = call.written(place)
        raise call.error(place, f"{call.expr.value}() takes text, and {written} is none. Write string({written}).")
    if items.kind is Kind.MIXED and len(items):
        raise Unplanned
    if isinstance(items.strings, NodeTable):
        check_size(int(items.strings.lengths(items.values).sum()) // _CHARACTERS_AN_ITEM, call.size)
    return _filled(_as_strings(items), "", call.size)


def _applied(function: Callable[..., Any], arguments: list[Items], kind: Kind) -> Items:
    """Where only one argument varies, each of its distinct values is worked on once."""
    coded = [argument.coded() for argument in arguments]
    varying = [place for place, (_, values) in enumerate(coded) if _varies(values)]
    places = coded[varying[0]][0] if len(varying) == 1 else np.arange(len(arguments[0])) * bool(varying)
    count = int(places.max()) + 1
    columns: list[Iterable[Any]] = [repeat(values.item(0), count) for _, values in coded]
    for place in varying:
        own, values = coded[place]
        columns[place] = (values if len(varying) == 1 else values[own]).tolist()
    results = np.fromiter(map(function, *columns), kind.value[1], count)
    turns = arguments[0].turns
    return Items(kind, turns, places, results) if kind in STRINGS else Items(kind, turns, results[places])


def _varies(values: Values) -> bool:
    return len(values) > 1 and (values.dtype == object or bool((values != values[0]).any()))


def _scalar(call: Operands) -> Items:
    function, letters, result, _ = scalars.SCALARS[call.expr.value]
    arguments = [_argument(call, place, letter) for place, letter in enumerate(letters[: len(call)])]
    results = _applied(function, arguments, _KINDS[result])
    if result is not list:
        return results
    turns = np.repeat(results.turns, np.fromiter(map(len, results.values), np.int64))
    return Items.at(Kind.STRING, turns, objects(chain.from_iterable(results.values)))


def _string_length(call: Operands) -> Items:
    texts = call.single(0)
    if not isinstance(texts.strings, NodeTable):
        return _scalar(call)
    return _filled(Items(Kind.INTEGER, texts.turns, call.table.lengths(texts.values)), 0, call.size)


def _search(call: Operands) -> Items:
    """`contains` and its kin on the texts of nodes, streamed. A document that lacks the needle is not even decoded."""
    subject = call.expr.operands[0]
    change = _CASE_CHANGES.get(subject.value) if subject.operator == "call" else None
    texts = (call.inner(0) if change else call).single(0)
    if not isinstance(texts.strings, NodeTable):
        return _scalar(call)
    letters = scalars.SCALARS[call.expr.value].parameters
    (places, needles), *others = (_argument(call, place, letters[place]).coded() for place in range(1, len(call)))
    if len(needles) > _FEW_NEEDLES or any(len(flags) > 1 for _, flags in others):
        return _scalar(call)
    flags, found = "".join(flags[0] for _, flags in others), np.zeros(call.size, np.bool_)
    for place, needle in enumerate(needles):
        function, wanted, clues = scalars.SCALARS[call.expr.value].function, [repeat(needle)], [needle]
        if call.expr.value == "matches":
            function, wanted, clues = scalars.compiled_pattern(needle, flags).search, [], scalars.clues(needle, flags)
        own = texts[places[texts.turns] == place]
        found[places == place] = bool(next(map(function, [""], *wanted)))
        for inner, strings in call.table.texts(own.values, _sieve(clues, bool(change) or "i" in flags)):
            verdicts = map(function, map(change, strings) if change else strings, *wanted)
            found[own.turns[inner]] = np.fromiter(verdicts, np.bool_, len(inner))
    return Items.each(Kind.BOOLEAN, found)


def _sieve(clues: list[str], is_blind_to_case: bool) -> Callable[[bytes], bool] | None:
    """A quick test of a document's bytes, which passes it if it may hold any of the clues."""
    # A space may stand for a character that XML cannot hold, and bytes know the case of ASCII letters only.
    gaps = r"[^!-~]" if is_blind_to_case else " "
    pieces = [max(re.split(gaps, clue), key=len).encode() for clue in clues]
    if not all(pieces):
        return None
    if not is_blind_to_case:
        return lambda text: any(map(text.__contains__, pieces))
    pieces = [piece.lower() for piece in pieces]
    return lambda text: (
        any(map(text.lower().__contains__, pieces))
        or (not text.isascii() and bool(_ASCII_LETTER_IN_OTHER_CASE.search(text.translate(None, _ASCII))))
    )


def _contains_token(call: Operands) -> Items:
    texts, found = call.atoms(0), np.zeros(call.size, np.bool_)
    if len(texts):
        if texts.kind not in STRINGS:
            raise Unplanned
        tokens = _argument(call, 1, "S")[texts.turns]
        found[texts.turns[_applied(scalars.has_token, [texts, tokens], Kind.BOOLEAN).values]] = True
    return Items.each(Kind.BOOLEAN, found)


def _has_words(call: Operands) -> Items:
    items, queries, found = call.items(0), _as_strings(call.atoms(1)), np.zeros(call.size, np.bool_)
    places, distinct = queries.coded()
    if items.kind is Kind.MIXED:
        raise Unplanned
    items = items if items.kind is Kind.NODE else _as_strings(items)
    for place, query in enumerate(distinct):
        own = items[queries[places == place].sizes(call.size)[items.turns] > 0]
        found[own.turns[call.with_words(own, query)]] = True
    return Items.each(Kind.BOOLEAN, found)


class WordFinder:
    """Answers `has-words` for a `doc`, a tag or an `s` from the index, and for anything else from its text."""

    def __init__(self, table: NodeTable) -> None:
        self._table = table
        self._finder = lru_cache(16)(lambda query: Finder(table.corpus, parse_keywords(table.corpus, query)))
        self._matches = lru_cache(64)(self._matches_of)

    def holding(self, items: Items, query: str) -> Bools:
        table, found = self._table, np.zeros(len(items), np.bool_)
        self._finder(query)
        is_indexed = found.copy()
        if items.kind is Kind.NODE:
            rows = items.values >> SLOT_BITS
            codes = np.where(items.values & SLOTS, TEXT, table.codes[rows])
            if np.isin(codes, (ROOT, CORPUS)).any():
                raise Unplanned
            is_indexed = (codes >= DOC) & (codes < table.first_inline)
            for code in np.flatnonzero(np.bincount(codes[is_indexed])).tolist():
                own = np.flatnonzero(codes == code)
                units = table.documents(items.values[own]) if code == DOC else table.chunks(rows[own])[0]
                matches = self._matches(query, code)
                found[own] = matches[np.searchsorted(matches[:-1], units)] == units
        texts, tree = items[~is_indexed].atomised(table), table.corpus.tree
        found[~is_indexed] = texts.mapped(lambda text: has_words([text], [query], tree), Kind.BOOLEAN).values
        return found

    def _matches_of(self, query: str, code: int) -> Ints:
        """The numbers of the documents, or the first chunks of the elements; then -1."""
        finder, corpus = self._finder(query), self._table.corpus
        if code == DOC:
            matches = finder.documents(Scope())
        else:
            matches = finder.chunks() if code == S else finder.elements(corpus.tree.tags[code - S - 1])
        return np.append(matches.astype(np.int64), -1)


def _string(call: Operands, place: int = 0) -> Items:
    return _filled(_as_strings(call.single(place)), "", call.size)


def _concat(call: Operands) -> Items:
    return _applied(lambda *parts: "".join(parts), [_string(call, place) for place in range(len(call))], Kind.STRING)


def _string_join(call: Operands) -> Items:
    separators = _argument(call, 1, "S").decoded() if len(call) > 1 else repeat("")
    return Items.each(Kind.STRING, objects(map(str.join, separators, _as_strings(call.atoms(0)).as_lists(call.size))))


def _number(call: Operands) -> Items:
    items = promoted(call.single(0))
    if items.kind is Kind.MIXED:
        raise Unplanned
    if items.kind in STRINGS:
        items = items.mapped(lambda text: math.nan if (value := scalars.double(text)) is None else value, Kind.DOUBLE)
    values = np.full(call.size, np.nan)
    values[items.turns] = items.values
    return Items.each(Kind.DOUBLE, values)


def _cast(call: Operands) -> Items:
    name, items = call.expr.value, call.single(0)
    if name == "xs:string":
        return _as_strings(items)
    if items.kind not in STRINGS:
        raise Unplanned
    if name == "xs:double":
        return call.numbers(0, Items(Kind.UNTYPED, items.turns, items.values, items.strings))
    pattern, convert, kind = _CASTS[name]
    if not items.mapped(pattern.fullmatch, Kind.BOOLEAN).values.all():
        raise Unplanned
    return items.mapped(convert, kind)


def _name(call: Operands) -> Items:
    nodes = call.single(0, atomised=False)
    if nodes.kind is not Kind.NODE:
        raise Unplanned
    places, names = call.table.node_names(nodes.values)
    names = objects(name.rpartition(":")[2] for name in names) if call.expr.value == "local-name" else names
    return _filled(Items(Kind.STRING, nodes.turns, places, names), "", call.size)


def _root(call: Operands) -> Items:
    nodes = call.single(0, atomised=False)
    if nodes.kind is not Kind.NODE:
        raise Unplanned
    return Items(Kind.NODE, nodes.turns, np.zeros_like(nodes.values))


def _rounding(call: Operands) -> Items:
    items, name = call.numbers(0, call.single(0)), call.expr.value
    if len(call) > 1:
        if (places := call.single(1)).kind is not Kind.INTEGER or len(places) < call.size:
            raise Unplanned
        return _applied(scalars.rounded, [items, places[items.turns]], items.kind) if len(items) else NOTHING
    if name == "abs" or items.kind is Kind.INTEGER:
        return Items(items.kind, items.turns, np.abs(items.values)) if name == "abs" else items
    if items.kind is Kind.DECIMAL:
        functions: dict[str, Callable[[Any], Any]] = {"floor": math.floor, "ceiling": math.ceil}
        return items.mapped(lambda value: Decimal(functions.get(name, scalars.rounded)(value)), Kind.DECIMAL)
    values = np.ceil(items.values) if name == "ceiling" else np.floor(items.values)
    if name == "round":
        with np.errstate(invalid="ignore"):
            values = np.copysign(values + (items.values - values >= 0.5), items.values)
    return Items(Kind.DOUBLE, items.turns, values)


def _summands(call: Operands) -> Items:
    items = call.atoms(0)
    return promoted(items) if call.size == 1 else items


def _totals(items: Items) -> Items:
    """In the turns that have any."""
    firsts = np.flatnonzero(run_starts(items.turns))
    if items.kind is Kind.DOUBLE:
        # From left to right, as rounding depends on the order.
        return Items(items.kind, items.turns[firsts], np.bincount(items.turns, items.values)[items.turns[firsts]])
    if items.kind is Kind.INTEGER and np.abs(items.values).sum(dtype=np.float64) > 2**62:
        raise Unplanned
    return Items(items.kind, items.turns[firsts], np.add.reduceat(items.values, firsts))


def _sum(call: Operands) -> Items:
    return _filled(_totals(call.numbers(0, _summands(call))), 0, call.size)


def _average(call: Operands) -> Items:
    items = call.numbers(0, _summands(call))
    totals = _totals(items)
    return calculated("div", totals, Items(Kind.INTEGER, totals.turns, items.sizes(call.size)[totals.turns]))


def _extreme(call: Operands) -> Items:
    items, extreme = _summands(call), np.maximum if call.expr.value == "max" else np.minimum
    items = items if items.kind in (Kind.STRING, Kind.BOOLEAN) else call.numbers(0, items)
    firsts = np.flatnonzero(run_starts(items.turns))
    return Items.at(items.kind, items.turns[firsts], extreme.reduceat(items.decoded(), firsts))


def _distinct_values(call: Operands) -> Items:
    items = call.atoms(0)
    if not len(items):
        return NOTHING
    places, values = items.coded()
    # Reading the texts of nodes once is enough.
    items = Items(items.kind, items.turns, places, values) if items.kind in STRINGS else items
    (codes,) = ranks(promoted(items), in_order=False)
    codes = codes if items.kind in STRINGS else np.unique(codes, return_inverse=True)[1]
    return items[np.sort(np.unique(items.turns * (codes.max() + 1) + codes, return_index=True)[1])]


def sorted_by(items: Items, keys: Items) -> Items:
    """`keys` has a turn for each item. No key comes first, and then NaN."""
    positions, columns = keys.positions(), []
    for position in range(1, positions.max(initial=0) + 1):
        own, column = promoted(keys[positions == position].narrowed()), np.zeros(len(items), np.int64)
        (values,) = ranks(own)
        column[own.turns] = np.where(values == values, np.unique(values, return_inverse=True)[1] + 2, 1)
        columns.append(column)
    return items[np.lexsort([*reversed(columns), items.turns])]


def _sort(call: Operands) -> Items:
    items = call.items(0)
    return sorted_by(items, items.in_turns(np.arange(len(items))).atomised(call.table))


def _reverse(call: Operands) -> Items:
    items = call.items(0)
    return items[offsets_of(items.sizes(0))[items.turns + 1] - items.positions()]


def _part(call: Operands) -> Items:
    if call.expr.value != "subsequence":
        items = call.first(0, 1) if call.expr.value == "head" else call.items(0)
        return items[(items.positions() == 1) == (call.expr.value == "head")]
    first, *length = (np.floor(_argument(call, place, "D").values + 0.5) for place in range(1, len(call)))
    with np.errstate(invalid="ignore"):
        ends = first + length[0] if length else np.full(call.size, np.inf)
    items = call.first(0, ends.max()) if np.isfinite(ends).all() else call.items(0)
    positions = items.positions()
    return items[(positions >= first[items.turns]) & (positions < ends[items.turns])]


def _counted(call: Operands) -> Items:
    items, (least, most) = call.items(0), _COUNTS[call.expr.value]
    sizes = items.sizes(call.size)
    if sizes.min() < least or sizes.max() > most:
        wrong = sizes.min() if sizes.min() < least else sizes.max()
        raise call.error(0, f"{call.expr.value}() was given {wrong:,} items.")
    return items


def _count(call: Operands) -> Items:
    """Tokens that are only counted are dropped as they come."""
    operand = call.expr.operands[0]
    if (operand.operator, operand.value) != ("call", "tokenize"):
        return Items.each(Kind.INTEGER, call.counts(0))
    inner, (tokenize, letters, *_) = call.inner(0), scalars.SCALARS["tokenize"]
    arguments = [_argument(inner, place, letters[place]) for place in range(len(inner))]
    return _applied(lambda *values: len(tokenize(*values)), arguments, Kind.INTEGER)


def _exists(call: Operands) -> Values:
    return (call.first(0, 1).sizes(1) if call.size == 1 else call.counts(0)) > 0


def _boolean(truths_of: Callable[[Operands], Values]) -> Callable[[Operands], Items]:
    return lambda call: Items.each(Kind.BOOLEAN, truths_of(call))


FUNCTIONS: dict[str, tuple[Callable[[Operands], Items], Container[int]]] = {
    **{name: (_scalar, scalar.arities) for name, scalar in scalars.SCALARS.items()},
    **dict.fromkeys(["xs:string", "xs:double", *_CASTS], (_cast, [1])),
    **dict.fromkeys(["name", "local-name"], (_name, [1])),
    **dict.fromkeys(["abs", "floor", "ceiling"], (_rounding, [1])),
    **dict.fromkeys(["min", "max"], (_extreme, [1])),
    **dict.fromkeys(["head", "tail"], (_part, [1])),
    **dict.fromkeys(_COUNTS, (_counted, [1])),
    "true": (_boolean(lambda call: np.ones(call.size, np.bool_)), [0]),
    "false": (_boolean(lambda call: np.zeros(call.size, np.bool_)), [0]),
    "boolean": (_boolean(lambda call: call.truths(0)), [1]),
    "not": (_boolean(lambda call: ~call.truths(0)), [1]),
    "exists": (_boolean(_exists), [1]),
    "empty": (_boolean(lambda call: ~_exists(call)), [1]),
    "count": (_count, [1]),
    "data": (lambda call: call.atoms(0), [1]),
    **dict.fromkeys(["contains", "starts-with", "ends-with"], (_search, [2])),
    "matches": (_search, [2, 3]),
    "string-length": (_string_length, [1]),
    "contains-token": (_contains_token, [2]),
    "has-words": (_has_words, [2]),
    "string": (_string, [1]),
    "concat": (_concat, range(2, 1 << 20)),
    "string-join": (_string_join, [1, 2]),
    "number": (_number, [1]),
    "root": (_root, [1]),
    "round": (_rounding, [1, 2]),
    "sum": (_sum, [1]),
    "avg": (_average, [1]),
    "distinct-values": (_distinct_values, [1]),
    "sort": (_sort, [1]),
    "reverse": (_reverse, [1]),
    "subsequence": (_part, [2, 3]),
}
"""By name: the function, and the numbers of arguments that it takes."""


def planned_function(name: str, arity: int) -> Callable[[Operands], Items] | None:
    function, arities = FUNCTIONS.get(name, (None, ()))
    return function if arity in arities else None
