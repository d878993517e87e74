"""What can be told about an XPath expression before it runs: its dialect, and the names that it asks for."""

import re
from collections.abc import Iterator

from lxml import etree

from structurer.corpus.corpus import Corpus
from structurer.corpus.xml import attribute_names
from structurer.errors import StructurerError, did_you_mean
from structurer.text.xml_names import RESERVED_TAGS

MAX_EXPRESSION_CHARACTERS = 10_000
_NAME = r"[^\W\d](?:[-.\w]|[^\x00-\x7f\s])*"
TOKEN = re.compile(
    rf"""(?s)\(:.*?:\)|"[^"]*"|'[^']*'|Q\{{[^}}]*\}}[-\w]*|[\d.]+(?:[eE][-+]?\d+)?"""
    rf"""|(?:\*:)?{_NAME}(?::(?:{_NAME}|\*))?|::|\S"""
)
_MOST_ARGUMENTS = {
    **dict.fromkeys(["last", "position", "true", "false", "text", "node", "comment"], 0),
    **dict.fromkeys(["count", "id", "local-name", "namespace-uri", "name", "string", "string-length"], 1),
    **dict.fromkeys(["normalize-space", "boolean", "not", "lang", "number", "sum", "floor", "ceiling", "round"], 1),
    **dict.fromkeys(["starts-with", "contains", "substring-before", "substring-after", "has-words"], 2),
    **{"processing-instruction": 1, "substring": 3, "translate": 3, "concat": MAX_EXPRESSION_CHARACTERS},
}


def check_text(expression: str) -> None:
    if not expression.strip():
        raise StructurerError("The XPath is empty. Try //doc.")
    if len(expression) > MAX_EXPRESSION_CHARACTERS:
        raise StructurerError(
            f"An XPath holds at most {MAX_EXPRESSION_CHARACTERS:,} characters, not {len(expression):,}."
        )
    if odd := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", expression):
        raise error_at(expression, odd.start(), f"XML cannot hold the character U+{ord(odd[0]):04X}.")


def check_names(corpus: Corpus, expression: str) -> None:
    """A misspelt name would silently select nothing."""
    tokens = _tokens(expression)
    texts = ["", "", *(token[0] for token in tokens), ""]
    if {"json-to-xml", "analyze-string"} & {text.removeprefix("fn:") for text in texts}:
        return  # These make elements of their own.
    tags = [*(tag.name for tag in corpus.tree.tags), *RESERVED_TAGS]
    attributes = ["id", *attribute_names(corpus.store.columns).values(), "p", "entropy", "clusters"]
    for place in _operand_names(tokens):
        earlier, before, name, after = texts[place : place + 4]
        if ":" in name or before in ("$", "?") or after in ("(", "::", "$", "{", "#") or earlier == "namespace":
            continue
        is_attribute = before == "@" or (earlier == "attribute" and before in ("::", "("))
        kind, known = ("attribute", attributes) if is_attribute else ("tag", tags)
        if name not in known:
            message = f"There is no {kind} '{name}'.{did_you_mean(name, known)} {kind.title()}s: {', '.join(known)}."
            raise error_at(expression, tokens[place].start(), message)


def is_xpath_1(expression: str) -> bool:
    """lxml's compiler lets unknown functions, extra arguments and prefixes through."""
    try:
        etree.XPath(expression)
    except etree.XPathSyntaxError:
        return False
    tokens = _tokens(expression)
    texts = [*(token[0] for token in tokens), ""]
    names = set(_operand_names(tokens))
    arguments_left: list[int] = []
    for place, text in enumerate(texts):
        if text == "$" or (place in names and ":" in text and not text.startswith("xml:")):
            return False
        if text == "(":
            most = _MOST_ARGUMENTS.get(texts[place - 1], -1) if place - 1 in names else 1
            arguments_left.append(most - (texts[place + 1] != ")"))
        elif text == "," and arguments_left:
            arguments_left[-1] -= 1
        elif text == ")" and arguments_left and arguments_left.pop() < 0:
            return False
    # It also forgives a call that is never closed.
    return not arguments_left


def error_at(source: str, position: int, message: str) -> StructurerError:
    """The message, then the line with a mark under the place."""
    start = max(source.rfind("\n", 0, position) + 1, position - 70)
    line = source[start : position + 40].partition("\n")[0]
    return StructurerError(f"{message}\n  {line}\n  {' ' * (position - start)}^")


def _tokens(expression: str) -> list[re.Match[str]]:
    return [token for token in TOKEN.finditer(expression) if not token[0].startswith("(:")]


def _operand_names(tokens: list[re.Match[str]]) -> Iterator[int]:
    """XPath reserves no word: `div` is a name where an operand is due, and an operator anywhere else."""
    operand_due, in_type, before = True, False, ""
    for place, token in enumerate(tokens):
        text = token[0]
        if text in ("of", "as") and before in ("instance", "cast", "castable", "treat"):
            in_type = True
        elif in_type and not operand_due and text in "*+?":
            in_type = False
        elif re.match(rf"(?:\*:)?{_NAME}", text) or text == "*":
            if operand_due and text != "*":
                yield place
            in_type &= operand_due
            operand_due = not operand_due
        else:
            operand_due = not (text[0] in ")]}\"'." or text[0].isdigit())
        before = text
