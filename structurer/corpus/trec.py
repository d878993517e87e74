"""TREC's relevance files (qrels) and runs. Both are cut at white space, which ids therefore write as in a URL."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from structurer.corpus.saved_text import saved_lines
from structurer.errors import StructurerError

CREDIT_SUFFIX = ".judged-by.txt"
_SPACE = re.compile(r"\s")
_ESCAPES = re.compile(r"(?:%[0-9A-F]{2})+")
_GRADE = re.compile(r"[-+]?\d{1,9}")


@dataclass(frozen=True)
class Qrels:
    judged_by: str
    relevance: dict[str, dict[str, bool]]
    """By topic, then by document id as the file writes it."""


def read_qrels(path: Path) -> Qrels:
    """A grade above 0 is relevant. Who or what judged is in a file beside it, as qrels have no room for that."""
    relevance: dict[str, dict[str, bool]] = {}
    for number, line in enumerate(saved_lines(path), start=1):
        cells = line.split()
        if not cells or cells[0].startswith("#"):
            continue
        if len(cells) != 4 or not _GRADE.fullmatch(cells[3]):
            raise StructurerError(
                f"{path}, line {number}: expected TOPIC 0 DOCUMENT GRADE, as in 'lagoon 0 a17 1', not '{line[:80]}'."
            )
        topic, _, id_, grade = cells
        if relevance.setdefault(topic, {}).setdefault(id_, int(grade) > 0) != (int(grade) > 0):
            raise StructurerError(f"{path}, line {number}: '{id_}' is both relevant and not relevant to '{topic}'.")
    credit = path.with_suffix(CREDIT_SUFFIX)
    judged_by = " ".join(" ".join(saved_lines(credit)).split()) if credit.exists() else ""
    return Qrels(judged_by or f"an unrecorded judge (name them in {credit.name})", relevance)


def trec_id(id_: str) -> str:
    return _SPACE.sub(lambda space: quote(space[0]), id_)


def plain_id(written: str) -> str:
    return _ESCAPES.sub(lambda found: unquote(found[0]) if unquote(found[0]).isspace() else found[0], written)


def qrels_lines(topic: str, relevance: Mapping[str, bool]) -> Iterable[str]:
    return (f"{topic} 0 {trec_id(id_)} {int(relevant)}" for id_, relevant in relevance.items())


def run_lines(topic: str, ids: Sequence[str], name: str) -> Iterator[str]:
    """The score only restates the rank, since XPath and XQuery give none."""
    for rank, id_ in enumerate(ids, start=1):
        yield f"{topic} Q0 {trec_id(id_)} {rank} {len(ids) + 1 - rank} {name}"
