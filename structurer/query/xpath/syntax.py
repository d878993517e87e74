"""XPath 3.1 as a syntax tree. The planner needs a regular one, and loading elementpath would double a query's time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

from structurer.errors import StructurerError

_NAME = r"[^\W\d](?:[-.\w]|[^\x00-\x7f\s])*"
_TOKEN = re.compile(
    rf"""(?P<string>(?:"[^"]*")+|(?:'[^']*')+)|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"""
    rf"|(?P<name>Q\{{[^{{}}]*\}}(?:{_NAME}|\*)|\*:{_NAME}|{_NAME}(?::(?:{_NAME}|\*))?)"
    r"|\(:|::|:=|//|\.\.|[!<>]=|<<|>>|=>|\|\||\S"
)
_COMMENT_EDGE = re.compile(r"\(:|:\)")
_SPECIFICATIONS = "http://www.w3.org/"
_PREFIXES = {
    "": "",
    f"{_SPECIFICATIONS}2001/XMLSchema": "xs:",
    f"{_SPECIFICATIONS}2005/xpath-functions": "fn:",
    **{f"{_SPECIFICATIONS}2005/xpath-functions/{name}": f"{name}:" for name in ("map", "array", "math")},
}
MAX_DEPTH = 100

ITEM, POSITION, LAST = ".", "position()", "last()"
FOCUS = frozenset([ITEM, POSITION, LAST])
"""The focus is bound as three variables, under names that no user's variable can have."""
GENERAL_COMPARISONS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
COMPARISONS = (*GENERAL_COMPARISONS, *GENERAL_COMPARISONS.values(), "is", "<<", ">>")
TYPE_OPERATORS = ("instance of", "treat as", "castable as", "cast as")
BINDERS = ("for", "let", "some", "every")
UPWARD_AXES = ("parent", "ancestor", "ancestor-or-self")
REVERSE_AXES = (*UPWARD_AXES, "preceding", "preceding-sibling")
_AXES = (
    *("child", "descendant", "descendant-or-self", "attribute", "self", "following", "following-sibling"),
    *REVERSE_AXES,
)
_LEVELS = (
    *(("or",), ("and",), COMPARISONS, ("||",), ("to",), ("+", "-"), ("*", "div", "idiv", "mod")),
    *(("|", "union"), ("intersect", "except")),
)
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_KINDS = (
    *("node", "text", "element", "attribute", "document-node", "comment", "processing-instruction"),
    "namespace-node",
)
_OF_THE_CONTEXT_ITEM = (
    *("string", "data", "number", "name", "local-name", "namespace-uri", "node-name", "root", "path", "base-uri"),
    *("has-children", "generate-id", "nilled", "document-uri", "string-length", "normalize-space"),
)


class Test(NamedTuple):
    kind: str
    """As in a kind test: "element", "attribute", "text", "node" and so on."""
    name: str | None = None


ANY_NODE = Test("node")


@dataclass(frozen=True, eq=False)
class Expr:
    """One operator with its operands.

    | operator | operands | value |
    |---|---|---|
    | `literal`, `$`, `root` | | the value; the variable's name, or one of FOCUS |
    | `step` | predicates | the axis and the Test |
    | `/`, `!`, `filter` | the items, and what is evaluated on each | |
    | one of BINDERS | the source and the body | the variable's name |
    | `call`; `#` | arguments | the function's name; its name and arity |
    | `function` | the body | the parameters' names, and the signature as written |
    | one of TYPE_OPERATORS | the operand | the type as written |
    | `apply`, `lookup` | the function, map or array, then arguments or a key (none for `?*`) | |
    | `,`, `if`, `negate`, `map`, `array`, `[]`, `?` (an argument left open), binary operators | as written | |
    """

    operator: str
    operands: tuple["Expr", ...] = ()
    value: Any = None
    span: tuple[int, int] = (0, 0)
    """Where it stands in the source."""

    def walk(self) -> Iterator["Expr"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def of(self, *operands: "Expr") -> "Expr":
        return replace(self, operands=operands)

    @cached_property
    def free(self) -> frozenset[str]:
        """The variables, those of the focus too, on which its value depends."""
        inner = [operand.free for operand in self.operands]
        if self.operator == "$":
            return frozenset([self.value])
        if self.operator == "step":
            return frozenset().union(*inner) - FOCUS | {ITEM}
        if self.operator in ("/", "!", "filter"):
            return inner[0] | (inner[1] - FOCUS)
        if self.operator in BINDERS:
            return inner[0] | (inner[1] - {self.value})
        if self.operator == "function":
            return inner[0] - FOCUS - set(self.value[0])
        return frozenset().union(*inner)


def error_at(source: str, position: int, message: str) -> StructurerError:
    """The message, then the line with a mark under the place."""
    start = max(source.rfind("\n", 0, position) + 1, position - 70)
    line = source[start : position + 40].partition("\n")[0]
    return StructurerError(f"{message}\n  {line}\n  {' ' * (position - start)}^")


def tokens(source: str) -> Iterator[re.Match[str]]:
    """Without the comments, which nest."""
    position = 0
    while token := _TOKEN.search(source, position):
        position, depth = token.end(), int(token[0] == "(:")
        if not depth:
            yield token
        while depth:
            if not (edge := _COMMENT_EDGE.search(source, position)):
                raise error_at(source, token.start(), "The XPath is wrong: this comment never ends.")
            position, depth = edge.end(), depth + (1 if edge[0] == "(:" else -1)


def parse(source: str) -> Expr:
    too_deep = StructurerError("The XPath is nested too deeply.")
    try:
        tree = _Parser(source).whole()
    except RecursionError:
        raise too_deep from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [operand for expr in level for operand in expr.operands]
    if level:
        raise too_deep
    return tree


class _Parser:
    """By recursive descent, after the specification's grammar."""

    def __init__(self, source: str) -> None:
        self._source, self._tokens, self._place = source, list(tokens(source)), 0

    def whole(self) -> Expr:
        tree = self._sequence()
        if self._peek():
            self._fail("an operator or the end")
        return tree

    def _sequence(self) -> Expr:
        start, parts = self._start, [self._single()]
        while self._skip(","):
            parts.append(self._single())
        return parts[0] if len(parts) == 1 else self._made(start, ",", *parts)

    def _single(self) -> Expr:
        start = self._start
        if self._peek() in BINDERS and self._peek(1) == "$":
            return self._binding(start, self._take())
        if self._skip("if", "("):
            condition = self._sequence()
            self._expect(")", "then")
            chosen = self._single()
            self._expect("else")
            return self._made(start, "if", condition, chosen, self._single())
        return self._binary(0)

    def _binding(self, start: int, binder: str) -> Expr:
        self._expect("$")
        name = self._name()
        self._expect(":=" if binder == "let" else "in")
        source = self._single()
        if self._skip(","):
            return self._made(start, binder, source, self._binding(start, binder), value=name)
        self._expect("return" if binder in ("for", "let") else "satisfies")
        return self._made(start, binder, source, self._single(), value=name)

    def _binary(self, lowest: int) -> Expr:
        start, left = self._start, self._typed()
        while (level := _PRECEDENCE.get(operator := self._peek(), -1)) >= lowest:
            operands = [left]
            while self._skip(operator):
                operands.append(self._binary(level + 1))
                # A long list of alternatives stays shallow.
                if operator not in ("or", "and", "||", "|"):
                    break
            if operator in (*COMPARISONS, "to") and _PRECEDENCE.get(self._peek()) == level:
                self._fail("'and' or 'or' before another comparison")
            if operator == "||":
                left = self._made(start, "call", *operands, value="concat")
            else:
                left = self._made(start, "union" if operator == "|" else operator, *operands)
        return left

    def _typed(self) -> Expr:
        start, left = self._start, self._unary()
        while self._skip("=>"):
            if self._peek() in ("$", "("):
                left = self._made(start, "apply", self._primary(), left, *self._arguments())
            else:
                left = self._call(start, self._name(), [left, *self._arguments()])
        for operator in reversed(TYPE_OPERATORS):
            if self._skip(*operator.split()):
                left = self._made(start, operator, left, value=self._type("?" if "cast" in operator else "?*+"))
        return left

    def _type(self, marks: str = "?*+") -> str:
        start = self._start
        name = "" if self._peek() == "(" else self._name()
        self._skip_brackets()
        if name == "function" and self._skip("as"):
            self._type()
        elif self._peek() in tuple(marks):
            self._take()
        return self._source[start : self._end]

    def _skip_brackets(self) -> None:
        depth = int(self._skip("("))
        while depth:
            if not self._peek():
                self._fail("')'")
            depth += {"(": 1, ")": -1}.get(self._take(), 0)

    def _unary(self) -> Expr:
        start = self._start
        if self._skip("-"):
            return self._made(start, "negate", self._unary())
        if self._skip("+"):
            return self._made(start, "*", self._unary(), Expr("literal", value=1))
        left = self._path()
        while self._skip("!"):
            left = self._made(start, "!", left, self._path())
        return left

    def _path(self) -> Expr:
        start = self._start
        left = Expr("root", span=(start, start + 1)) if self._peek() in ("/", "//") else self._step()
        if left.operator == "root" and self._peek() == "/":
            begins_step = self._peek(1) in ("*", "@", ".", "..", "$", "(") or self._group(1)
            if not begins_step:
                self._take()
        while self._peek() in ("/", "//"):
            if self._take() == "//":
                left = self._made(start, "/", left, Expr("step", value=("descendant-or-self", ANY_NODE)))
            left = self._made(start, "/", left, self._step())
        return left

    def _step(self) -> Expr:
        start, word, after = self._start, self._peek(), self._peek(1)
        is_constructor = word in ("map", "array") and after == "{"
        if self._skip(".."):
            axis, test = "parent", ANY_NODE
        elif self._skip("@"):
            axis, test = "attribute", self._test("attribute")
        elif after == "::":
            if word not in _AXES:
                self._fail(f"an axis ({', '.join(_AXES)})")
            self._expect(word, "::")
            axis, test = word, self._test("attribute" if word == "attribute" else "element")
        elif word == "*" or (word in _KINDS if after in ("(", "#") else self._group() == "name" and not is_constructor):
            test = self._test("element")
            axis = "attribute" if test.kind == "attribute" else "child"
        else:
            return self._postfix()
        predicates = []
        while self._skip("["):
            predicates.append(self._sequence())
            self._expect("]")
        return self._made(start, "step", *predicates, value=(axis, test))

    def _test(self, kind: str) -> Test:
        if self._peek() in _KINDS and self._peek(1) == "(":
            kind = self._take()
            inside = self._peek(1)
            self._skip_brackets()
            return Test(kind, inside if kind in ("element", "attribute") and inside not in ("*", ")") else None)
        name = "*" if self._skip("*") else self._name().removeprefix("*:")
        return Test(kind, None if name == "*" else name)

    def _postfix(self) -> Expr:
        start, left = self._start, self._primary()
        while self._peek() in ("[", "(", "?"):
            if self._skip("["):
                predicate = self._sequence()
                self._expect("]")
                left = self._made(start, "filter", left, predicate)
            elif self._skip("?"):
                left = self._made(start, "lookup", left, *self._key())
            else:
                left = self._made(start, "apply", left, *self._arguments())
        return left

    def _key(self) -> list[Expr]:
        if self._skip("*"):
            return []
        return [self._made(self._start, "literal", value=self._take()) if self._group() == "name" else self._primary()]

    def _primary(self) -> Expr:
        start, group = self._start, self._group()
        if group in ("string", "number"):
            return self._made(start, "literal", value=_literal(self._take()))
        if self._skip("$"):
            return self._made(start, "$", value=self._name())
        if self._skip("."):
            return self._made(start, "$", value=ITEM)
        if self._skip("?"):
            return self._made(start, "lookup", Expr("$", value=ITEM), *self._key())
        if self._skip("("):
            return replace(self._enclosed(")"), span=(start, self._end))
        if self._skip("["):
            return self._made(start, "[]", *self._list("]"))
        if self._skip("array", "{"):
            return self._made(start, "array", self._enclosed("}"))
        if self._skip("map", "{"):
            return self._made(start, "map", *self._list("}", in_pairs=True))
        if self._skip("function", "("):
            return self._function(start)
        if group != "name":
            self._fail("a value or a path")
        name = self._name()
        if self._skip("#"):
            if not self._peek().isdecimal():
                self._fail("a number of arguments")
            return self._made(start, "#", value=(name.removeprefix("fn:"), int(self._take())))
        return self._call(start, name, self._arguments())

    def _function(self, start: int) -> Expr:
        parameters: list[str] = []
        while not self._skip(")"):
            self._expect(*([",", "$"] if parameters else ["$"]))
            parameters.append(self._name())
            if self._skip("as"):
                self._type()
        if self._skip("as"):
            self._type()
        signature = self._source[start : self._end]
        self._expect("{")
        return self._made(start, "function", self._enclosed("}"), value=(tuple(parameters), signature))

    def _call(self, start: int, name: str, arguments: list[Expr]) -> Expr:
        """A function that reads the focus gets it as an argument."""
        name, item = name.removeprefix("fn:"), self._made(start, "$", value=ITEM)
        if not arguments and f"{name}()" in FOCUS:
            return self._made(start, "$", value=f"{name}()")
        if not arguments and name in _OF_THE_CONTEXT_ITEM:
            takes_string = name in ("string-length", "normalize-space")
            arguments = [self._made(start, "call", item, value="string") if takes_string else item]
        elif len(arguments) == 1 and name in ("lang", "id", "idref", "element-with-id"):
            arguments = [*arguments, item]
        return self._made(start, "call", *arguments, value=name)

    def _arguments(self) -> list[Expr]:
        self._expect("(")
        return self._list(")")

    def _list(self, closing: str, in_pairs: bool = False) -> list[Expr]:
        parts: list[Expr] = []
        while not self._skip(closing):
            if parts and not self._skip(","):
                self._fail(f"',' or '{closing}'")
            is_open = self._peek() == "?" and self._peek(1) in (",", ")")
            parts.append(self._made(self._start, self._take()) if is_open else self._single())
            if in_pairs:
                self._expect(":")
                parts.append(self._single())
        return parts

    def _enclosed(self, closing: str) -> Expr:
        inner = Expr(",") if self._peek() == closing else self._sequence()
        self._expect(closing)
        return inner

    def _name(self) -> str:
        if self._group() != "name":
            self._fail("a name")
        name = self._take()
        namespace, _, local = name.removeprefix("Q{").rpartition("}")
        return _PREFIXES[namespace] + local if namespace in _PREFIXES else name

    def _made(self, start: int, operator: str, *operands: Expr, value: Any = None) -> Expr:
        return Expr(operator, operands, value, (start, self._end))

    @property
    def _start(self) -> int:
        return self._tokens[self._place].start() if self._peek() else len(self._source)

    @property
    def _end(self) -> int:
        return self._tokens[self._place - 1].end()

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._place + ahead][0] if self._place + ahead < len(self._tokens) else ""

    def _group(self, ahead: int = 0) -> str | None:
        return self._tokens[self._place + ahead].lastgroup if self._peek(ahead) else None

    def _take(self) -> str:
        self._place += 1
        return self._peek(-1)

    def _skip(self, *words: str) -> bool:
        is_next = all(self._peek(ahead) == word for ahead, word in enumerate(words))
        self._place += len(words) if is_next else 0
        return is_next

    def _expect(self, *words: str) -> None:
        for word in words:
            if not self._skip(word):
                self._fail(f"'{word}'")

    def _fail(self, wanted: str) -> NoReturn:
        found = "a quote that never ends" if self._peek() in ("'", '"') else f"'{self._peek()}'"
        message = f"The XPath is wrong: it needs {wanted}, but {f'has {found}' if self._peek() else 'ends'}."
        if (self._peek(), self._peek(1)) == ("contains", "text"):
            message = "`contains text` runs on BaseX only. On either engine, write has-words(., 'words')."
        raise error_at(self._source, self._start, message)


def _literal(token: str) -> Any:
    if token[0] in "'\"":
        return token[1:-1].replace(token[0] * 2, token[0])
    return float(token) if "e" in token.lower() else Decimal(token) if "." in token else int(Decimal(token))
