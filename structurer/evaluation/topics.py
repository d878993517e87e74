"""The topics of Test 2, as a file with a [section] for each, and TREC's files of relevance (qrels) and runs."""

import configparser
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote

from structurer.corpus.corpus import Corpus
from structurer.errors import StructurerError, did_you_mean
from structurer.readers.decoding import saved_lines

TOPICS_FILE = "topics.ini"
_VARIABLE = "var."
# Only among keywords and tags: a need, a field's name or a query may hold these marks.
_COMMENT = re.compile(r"[ \t][#;].*")
_KEYS = ("need", "keywords", "tag", "field", "xpath", "xquery")
CREDIT_SUFFIX = ".judged-by.txt"
_SPACE = re.compile(r"\s")
_ESCAPES = re.compile(r"(?:%[0-9A-F]{2})+")
_GRADE = re.compile(r"[-+]?\d{1,9}")


@dataclass(frozen=True)
class Topic:
    id: str
    need: str
    keywords: str = ""
    tags: tuple[str, ...] = ()
    """The keywords must stand in one element of any of these."""
    true_field: str = ""
    """Where no tag is named: the tags that stand for this field."""
    xpath: str = ""
    xquery: str = ""
    variables: dict[str, str] = field(default_factory=dict)

    def with_present_names(self, corpus: Corpus) -> "Topic":
        return replace(self, tags=tuple(corpus.find_tag(name).name for name in self.tags))


def read_topics(path: Path) -> list[Topic]:
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    # Variables keep their case.
    parser.optionxform = lambda key: key if key.startswith(_VARIABLE) else key.lower()  # type: ignore[assignment]
    try:
        parser.read_file(saved_lines(path), path.name)
    except configparser.Error as error:
        raise StructurerError(
            f"{path} is not a topics file, which has an [id] line and then `name = value` lines for each topic. "
            + " ".join(str(error).split())[:300]
        ) from None
    if not parser.sections():
        raise StructurerError(f"{path} holds no topic.")
    topics = [_topic(id_.strip(), parser[id_], path) for id_ in parser.sections()]
    if len({topic.id for topic in topics}) < len(topics):
        raise StructurerError(f"{path}: two topics have the same id, apart from spaces.")
    return topics


def topic_lines(topics: Iterable[Topic]) -> Iterator[str]:
    for topic in topics:
        values = {"need": topic.need, "keywords": topic.keywords, "field": topic.true_field}
        values |= {"xpath": topic.xpath, "xquery": topic.xquery}
        values |= {_VARIABLE + name: value for name, value in topic.variables.items()}
        yield f"[{topic.id}]"
        yield from (f"{key} = {value}".replace("\n", "\n    ") for key, value in values.items() if value)
        if not (topic.xpath or topic.xquery):
            yield f"tag = {', '.join(topic.tags)}"
        yield ""


def _topic(id_: str, values: Mapping[str, str], path: Path) -> Topic:
    place = f"{path}, topic [{id_}]"
    if len(id_.split()) != 1:
        raise StructurerError(f"{place}: an id is one word, as TREC files are cut at spaces.")
    variables = {key.removeprefix(_VARIABLE): value for key, value in values.items() if key.startswith(_VARIABLE)}
    for key, value in values.items():
        if key not in _KEYS and not key.startswith(_VARIABLE):
            known = ", ".join([*_KEYS, f"{_VARIABLE}NAME"])
            raise StructurerError(f"{place}: '{key}' is not one of {known}.{did_you_mean(key, _KEYS)}")
        for line in value.splitlines()[1:]:
            if line.partition("=")[0].strip().lower() in _KEYS:
                raise StructurerError(f"{place}: '{line}' is indented, so it continues the line above. Unindent it.")
    need, keywords, tags, true_field, xpath, xquery = (values.get(key, "").strip() for key in _KEYS)
    keywords, names = _COMMENT.sub("", keywords), tuple(_COMMENT.sub("", tags).replace(",", " ").split())
    if not need:
        raise StructurerError(f"{place}: add `need = ` and what is wanted, in words. Judges read it.")
    if [bool(names or true_field), bool(xpath), bool(xquery)].count(True) != 1:
        raise StructurerError(f"{place}: give exactly one of `tag` (or `field`), `xpath` and `xquery`.")
    if not (keywords or xpath or xquery):
        raise StructurerError(f"{place}: add `keywords = ` and the words to look for.")
    if variables and not xquery:
        raise StructurerError(f"{place}: `{_VARIABLE}` lines are for `xquery`.")
    if "\n" not in xquery and (path.parent / xquery).is_file():
        xquery = str(path.parent.absolute() / xquery)
    return Topic(id_, " ".join(need.split()), " ".join(keywords.split()), names, true_field, xpath, xquery, variables)


@dataclass(frozen=True)
class Qrels:
    judged_by: str
    relevance: dict[str, dict[str, bool]]
    """By topic, then by document id as the file writes it."""


def read_qrels(path: Path) -> Qrels:
    """A grade above 0 is relevant, and one below 0 is unjudged. Who or what judged is in a file beside it."""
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
        if int(grade) < 0:
            continue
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
