"""XQuery files: those that ship in queries/, and users' own."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

from structurer.errors import StructurerError, did_you_mean
from structurer.readers.decoding import saved_text

SPELLINGS = ("spellings", "indexed")
"""Variables that the engine fills in, for queries that declare them beside `$words`."""
_COMMENT_OR_STRING = re.compile(r"""(?s)\(:(?:\(:.*?:\)|.)*?:\)|"[^"]*"|'[^']*'""")
_VARIABLE = re.compile(
    r"declare\s+(?:%\S+\s+)*variable\s+\$(?P<name>[-.\w]+)(?:\s+as\s+[^;]+?)?\s+external\s*(?::=(?P<default>[^;]*))?;"
)
_OUTPUT_OPTION = re.compile(r"declare\s+option\s+output:(?P<name>[-\w]+)\s+(?P<value>_+)\s*;")
_WORDS_IMPORT = re.compile(r"""import\s+module\s+namespace\s+words\s*=\s*["']urn:structurer:words["'][^;]*;""")


def queries_folder() -> Path:
    """Inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "queries" if (package / "queries").is_dir() else package.parent / "queries"


@dataclass(frozen=True)
class Variable:
    name: str
    description: str
    default: str | None
    """As XQuery. None where a value is required."""


@dataclass(frozen=True)
class StoredQuery:
    name: str
    source: str

    @property
    def summary(self) -> str:
        """The first paragraph of the opening comment."""
        comment = re.search(r"(?s)\(:~(.*?)(?::\)|\n\s*:?\s*\n|@)", self.source)
        return " ".join(re.sub(r"\n\s*:", " ", comment[1]).split()) if comment else ""

    @property
    def variables(self) -> list[Variable]:
        """The external ones, each described by the comment just before it."""
        variables = []
        for found in _VARIABLE.finditer(_blanked(self.source)):
            before = self.source[: found.start()].rstrip()
            comment = before[before.rfind("(:") + 2 : -2].lstrip("~") if before.endswith(":)") else ""
            default = found["default"] and self.source[slice(*found.span("default"))].strip()
            variables.append(Variable(found["name"], " ".join(comment.split()), default))
        names = [variable.name for variable in variables]
        return [variable for variable in variables if not ("words" in names and variable.name in SPELLINGS)]


def stored_queries() -> list[StoredQuery]:
    return [StoredQuery(path.stem, path.read_text("utf-8")) for path in sorted(queries_folder().glob("*.xq"))]


def stored_query(name: str) -> StoredQuery:
    """By name alone: no path leads out of the folder."""
    paths = {path.stem: path for path in sorted(queries_folder().glob("*.xq"))}
    if name not in paths:
        raise StructurerError(
            f"There is no stored query '{name}'.{did_you_mean(name, paths)} Stored queries: {', '.join(paths)}."
        )
    return StoredQuery(name, paths[name].read_text("utf-8"))


def read_query(path: Path) -> StoredQuery:
    return StoredQuery(str(path), saved_text(path))


def linked(source: str) -> str:
    """With words.xqm in place of its import, on one line: a server elsewhere cannot read our files."""
    module = (queries_folder() / "words.xqm").read_text("utf-8")
    code = _COMMENT_OR_STRING.sub(lambda found: "" if found[0].startswith("(:") else found[0], module)
    line = " ".join(code.split()).replace("module namespace", "declare namespace", 1)
    return _WORDS_IMPORT.sub(lambda found: line + "\n" * found[0].count("\n"), source)


def output_options(source: str) -> dict[str, str]:
    """The serialisation parameters that its prolog declares, which BaseX ignores in a query that another evaluates."""
    strings = {
        found["name"]: source[slice(*found.span("value"))] for found in _OUTPUT_OPTION.finditer(_blanked(source))
    }
    return {name: html.unescape(string[1:-1].replace(string[0] * 2, string[0])) for name, string in strings.items()}


def _blanked(source: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda found: (" " if found[0].startswith("(:") else "_") * len(found[0]), source)
