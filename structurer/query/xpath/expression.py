"""What can be told about an XPath before it runs: its faults, how far it reaches, and a form that runs faster."""

import re
from dataclasses import replace

from structurer.corpus.corpus import Corpus
from structurer.corpus.xml import FORBIDDEN, inline_names
from structurer.errors import StructurerError, did_you_mean
from structurer.query.xpath.nodes import Detail, attribute_slots
from structurer.query.xpath.syntax import (
    ANY_NODE,
    BINDERS,
    COMPARISONS,
    FOCUS,
    ITEM,
    LAST,
    POSITION,
    UPWARD_AXES,
    Expr,
    Test,
    error_at,
    parse,
)
from structurer.text.xml_names import RESERVED_TAGS

MAX_EXPRESSION_CHARACTERS = 10_000
WITHHELD = {
    *("doc", "doc-available", "collection", "uri-collection", "json-doc"),
    *("unparsed-text", "unparsed-text-lines", "unparsed-text-available"),
    *("environment-variable", "available-environment-variables"),
    *("parse-xml", "parse-xml-fragment", "transform", "load-xquery-module", "function-lookup", "trace"),
}
"""Functions that reach outside the corpus."""
DOCUMENT = "structurer.document"
"""The variable that holds the `doc` when an XPath runs on each in turn."""
_MAKING_NODES = ("json-to-xml", "analyze-string")
_NEVER_NUMERIC_OPERATORS = {*COMPARISONS, "and", "or", "some", "every", "union", "intersect", "except", "step", "root"}
_NEVER_NUMERIC_FUNCTIONS = {
    *("not", "boolean", "true", "false", "exists", "empty", "has-words", "contains", "contains-token", "matches"),
    *("starts-with", "ends-with", "string", "normalize-space", "name", "deep-equal", "has-children"),
}


def check_text(source: str) -> None:
    if not source.strip():
        raise StructurerError("The XPath is empty. Try //doc.")
    if len(source) > MAX_EXPRESSION_CHARACTERS:
        raise StructurerError(f"An XPath holds at most {MAX_EXPRESSION_CHARACTERS:,} characters, not {len(source):,}.")
    if odd := FORBIDDEN.search(source):
        raise error_at(source, odd.start(), f"XML cannot hold the character U+{ord(odd[0]):04X}.")


def checked(corpus: Corpus, source: str) -> Expr:
    """The syntax tree, once its names are known to exist. A misspelt one would silently select nothing."""
    check_text(source)
    tree = parse(source)
    known = {
        "element": [*(tag.name for tag in corpus.tree.tags), *RESERVED_TAGS, *inline_names(corpus)],
        "attribute": [*(name for names in attribute_slots(corpus).values() for name in names)],
    }
    # The pieces of an inline element that a chunk's edge divides get `part`.
    of_inlines = [*corpus.store.inline_attributes, "part"] if inline_names(corpus) else []
    known["attribute"] = list(dict.fromkeys([*known["attribute"], *of_inlines]))
    makes_nodes = any(function_of(expr) in _MAKING_NODES for expr in tree.walk())
    for expr in tree.walk():
        if function_of(expr) in WITHHELD:
            raise error_at(source, expr.span[0], f"{function_of(expr)}() is not offered: XPath reads the corpus alone.")
        if expr.operator == "$" and expr.value in tree.free - FOCUS:
            raise error_at(source, expr.span[0], f"There is no variable ${expr.value}.")
        if expr.operator == "function" and _needs_focus(expr.operands[0]):
            message = "A function has no context item. Start from a parameter, or from a variable: let $all := //doc"
            raise error_at(source, expr.operands[0].span[0], message)
        kind, name = expr.value[1] if expr.operator == "step" else ANY_NODE
        if name and name not in known[kind] and not makes_nodes:
            noun, names = "tag" if kind == "element" else kind, known[kind]
            message = f"There is no {noun} '{name}'.{did_you_mean(name, names)} {noun.title()}s: {', '.join(names)}."
            raise error_at(source, max(expr.span[0], source.find(name, *expr.span)), message)
    return tree


def _needs_focus(expr: Expr) -> bool:
    in_own_focus = expr.operands[:1] if expr.operator in ("/", "!", "filter") else expr.operands
    return expr.operator == "root" or bool(expr.free & FOCUS) or any(map(_needs_focus, in_own_focus))


def function_of(expr: Expr) -> str | None:
    """The function that it calls or names."""
    return expr.value if expr.operator == "call" else expr.value[0] if expr.operator == "#" else None


def advice(message: str) -> str:
    """For an engine's type error, what to write instead. These are the places where XPath 1.0 guessed."""
    if "FORG0001" in message:
        return " Where some values are not numbers, write number(@x), which makes them NaN."
    if re.search("XPTY0004|FORG0006", message):
        return (
            " Where one value is due and there are several, write (.//s)[1] for the first, or test each, as in"
            " .//s[contains(., 'x')]. To turn text into a number write number(…), and for the reverse string(…)."
        )
    return ""


def is_positional(predicate: Expr) -> bool:
    """Whether its verdict on an item may depend on the item's place."""
    last = predicate
    while last.operator in ("/", "filter"):
        last = last.operands[last.operator == "/"]
    is_plain = last.operator in _NEVER_NUMERIC_OPERATORS or function_of(last) in _NEVER_NUMERIC_FUNCTIONS
    return not is_plain or bool(predicate.free & {POSITION, LAST})


def last_position(predicate: Expr) -> int | None:
    """The last at which the predicate can hold, if it says so."""
    if predicate.operator in ("=", "<", "<=", "eq", "lt", "le"):
        left, right = predicate.operands
        if (left.operator, left.value) == ("$", POSITION):
            predicate = right.operands[1] if right.operator == "to" else right
    return predicate.value if predicate.operator == "literal" and type(predicate.value) is int else None


def detail_needed(corpus: Corpus, tree: Expr) -> Detail:
    """The least that a table of nodes must hold."""
    needed, inlines = Detail.DOCUMENTS, inline_names(corpus)
    for axis, (kind, name) in (expr.value for expr in tree.walk() if expr.operator == "step"):
        if axis in ("self", "attribute", *UPWARD_AXES) or name in ("corpus", "doc"):
            continue
        if inlines and (name is None or name in inlines):
            return Detail.INLINES
        needed = max(needed, Detail.ELEMENTS if kind == "element" else Detail.TEXTS)
    return needed


def stays_inside(expr: Expr) -> bool:
    """Whether, given only nodes of a document, it can reach no node outside that document."""
    return _depth(expr, 0) >= 0


def _depth(expr: Expr, context: int) -> int:
    """How far below its `doc` each node of the value stands at least, or -1 if the way may lead outside."""
    if expr.operator == "root" or function_of(expr) in ("root", "path", "id", "idref", "element-with-id"):
        return -1
    if expr.operator == "$":
        return context if expr.value == ITEM else 0
    if expr.operator in ("/", "!", "filter"):
        left = _depth(expr.operands[0], context)
        right = -1 if left < 0 else _depth(expr.operands[1], left)
        return left if expr.operator == "filter" and right >= 0 else right
    if expr.operator == "step":
        context = _depth_after(expr, context)
        return context if context >= 0 and all(_depth(inner, context) >= 0 for inner in expr.operands) else -1
    return min((_depth(operand, context) for operand in expr.operands), default=0)


def _depth_after(step: Expr, context: int) -> int:
    axis, test = step.value
    is_below = test.name not in (None, "doc", "corpus")
    if axis in ("following", "preceding"):
        return -1
    if axis in UPWARD_AXES:
        return 1 if is_below else 0 if test.name == "doc" else context - 1 if axis == "parent" else -1
    if axis.endswith("-sibling"):
        return context if context or is_below else -1
    return context if axis.endswith("self") and not is_below else max(1, context + (not axis.endswith("self")))


def from_own_document(expr: Expr) -> Expr:
    """A rewritten XPath as it runs on a document that is alone in its corpus: `//name` starts at the DOCUMENT."""
    if expr.operator == "/" and expr.operands[0].operator == "root" and expr.operands[1].operator == "step":
        step = expr.operands[1]
        axis, test = step.value
        if axis == "descendant" and test.name not in (None, "corpus"):
            return expr.of(Expr("$", value=DOCUMENT), replace(step, value=("descendant-or-self", test)))
    return expr.of(*map(from_own_document, expr.operands))


def rewritten(expr: Expr) -> Expr:
    """The same value, by steps that visit fewer nodes, and with what no loop changes set apart from the rest."""
    if expr.operator == "/":
        left, right = expr.operands
        if left.operator == "/" and right.operator == "step" and _is_double_slash(left.operands[1]):
            return _descending(expr, rewritten(left.operands[0]), right)
        if left.operator == "/" and _is_union_of_steps(right) and _is_double_slash(left.operands[1]):
            return expr.of(rewritten(left.operands[0]), _each_descending(right))
        if right.operator == "step":
            return _path(expr, rewritten(left), right)
    if expr.operator == "step":
        return _path(expr, None, expr)
    expr = expr.of(*map(rewritten, expr.operands))
    if expr.operator == "let" and expr.operands[0].operator == "function" and not expr.operands[0].free:
        return _inlined(expr)
    if expr.operator == "call" and expr.value in ("for-each", "filter", "sort") and len(expr.operands) > 1:
        return _without_function(expr)
    return expr


def _is_double_slash(step: Expr) -> bool:
    return step.operator == "step" and step.value == ("descendant-or-self", ANY_NODE) and not step.operands


def _is_union_of_steps(expr: Expr) -> bool:
    return expr.operator == "step" or (expr.operator == "union" and all(map(_is_union_of_steps, expr.operands)))


def _each_descending(union: Expr) -> Expr:
    if union.operator == "step":
        return _descending(Expr("/", span=union.span), Expr("$", value=ITEM), union)
    return union.of(*map(_each_descending, union.operands))


def _descending(whole: Expr, left: Expr, step: Expr) -> Expr:
    """`left//step`, without the visit to every node."""
    axis, test = step.value
    if axis == "child" and not any(map(is_positional, step.operands)):
        return _path(whole, left, replace(step, value=("descendant", test)))
    if axis == "child":
        before = [("descendant", test), ("parent", ANY_NODE)]
    else:
        before = [("descendant-or-self", Test("element") if axis == "attribute" else ANY_NODE)]
    for value in before:
        left = whole.of(left, Expr("step", value=value, span=step.span))
    return _path(whole, left, step)


def _path(whole: Expr, left: Expr | None, step: Expr) -> Expr:
    """Final predicates that read a variable become filters, so that the path before them is evaluated only once."""
    predicates = [part for predicate in map(rewritten, step.operands) for part in _conjuncts(predicate)]
    last = max((place + 1 for place, predicate in enumerate(predicates) if is_positional(predicate)), default=0)
    kept = next((place for place in range(last, len(predicates)) if predicates[place].free - FOCUS), len(predicates))
    path = step.of(*predicates[:kept])
    is_relative = left is None or (left.operator, left.value) == ("$", ITEM)
    path = whole.of(left, path) if left and not is_relative else replace(path, span=whole.span)
    for predicate in predicates[kept:]:
        path = Expr("filter", (path, predicate), span=whole.span)
    return path


def _conjuncts(predicate: Expr) -> tuple[Expr, ...]:
    is_divisible = predicate.operator == "and" and not any(map(is_positional, predicate.operands))
    return predicate.operands if is_divisible else (predicate,)


def _takes(function: Expr, arity: int) -> bool:
    """Whether it is an inline function of so many parameters, and declares no type that converts a value."""
    if function.operator != "function":
        return False
    parameters, signature = function.value
    return len(parameters) == arity and not re.search(r"\bas\s+(?!(?:element|attribute|node|item)\s*\()", signature)


def _without_function(call: Expr) -> Expr:
    """`for-each`, `filter` and `sort` with a function that is written in place, as loops."""
    source, *middle, function = call.operands
    if function.operator == "#" and function.value[1] == 1:
        named = Expr("call", (Expr("$", value="item", span=function.span),), function.value[0], function.span)
        function = Expr("function", (named,), (("item",), "function($item)"))
    if not _takes(function, 1):
        return call
    (name,), body = function.value[0], function.operands[0]
    if call.value == "for-each" and not middle:
        return Expr("for", (source, body), name, call.span)
    if call.value == "filter" and not middle and not is_positional(body):
        return Expr("for", (source, Expr("if", (body, Expr("$", value=name), Expr(",")))), name, call.span)
    if call.value == "sort" and [(inner.operator, inner.operands) for inner in middle] == [(",", ())]:
        return Expr("sort by", (source, function), span=call.span)
    return call


def _inlined(let: Expr) -> Expr:
    """`let $f := function … return …`, with the function's body in place of each call, if it is only ever called."""
    function, body = let.operands

    def inline(expr: Expr) -> Expr:
        if let.value not in expr.free or (expr.operator in BINDERS and expr.value == let.value):
            return expr
        expr = expr.of(*map(inline, expr.operands))
        if expr.operator != "apply" or (expr.operands[0].operator, expr.operands[0].value) != ("$", let.value):
            return expr
        arguments, names = expr.operands[1:], function.value[0]
        is_captured = any(argument.free & set(names[:place]) for place, argument in enumerate(arguments))
        if is_captured or not _takes(function, len(arguments)) or any(inner.operator == "?" for inner in arguments):
            return expr
        inner = function.operands[0]
        for name, argument in reversed(list(zip(names, arguments, strict=True))):
            inner = Expr("let", (argument, inner), name, expr.span)
        return inner

    body = inline(body)
    return let.of(function, body) if let.value in body.free else body
