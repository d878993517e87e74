"""The topics of Test 2, as a plain file with a [section] for each; and TREC's relevance files (qrels) and runs.

TREC's files are cut at white space, which ids therefore write as in a URL.
"""

import configparser
import math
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
_KEYS = (
    "need",
    "keywords",
    "tag",
    "field",
    "xpath",
    "xquery",
    "not-in",
    "where",
    "exact",
    "stem",
    "relevant",
    "irrelevant",
)
_FURTHER_WHERE = re.compile(r"where\.\d+")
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
    not_in: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    exact: bool = False
    stem: bool = False
    relevant: tuple[str, ...] = ()
    irrelevant: tuple[str, ...] = ()
    """The ids of the marked documents that the ranking by need learns from."""

    @property
    def is_untagged(self) -> bool:
        return not (self.tags or self.not_in or self.true_field or self.xpath or self.xquery)

    def with_present_names(self, corpus: Corpus) -> "Topic":
        tags, not_in = (tuple(corpus.find_tag(name).name for name in names) for names in (self.tags, self.not_in))
        return replace(self, tags=tags, not_in=not_in)


def read_topics(path: Path) -> list[Topic]:
    topics = parse_topics(saved_lines(path), path)
    if not topics:
        raise StructurerError(f"{path} holds no topic.")
    return topics


def parse_topics(lines: Iterable[str], path: Path) -> list[Topic]:
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    # Variables keep their case.
    parser.optionxform = lambda key: key if key.startswith(_VARIABLE) else key.lower()  # type: ignore[assignment]
    try:
        parser.read_file(lines, path.name)
    except configparser.Error as error:
        raise StructurerError(
            f"{path} is not a topics file, which has an [id] line and then `name = value` lines for each topic. "
            + " ".join(str(error).split())[:300]
        ) from None
    topics = [_topic(id_.strip(), parser[id_], path) for id_ in parser.sections()]
    if len({topic.id for topic in topics}) < len(topics):
        raise StructurerError(f"{path}: two topics have the same id, apart from spaces.")
    return topics


def topics_with_ids(topics: list[Topic], ids: Iterable[str]) -> list[Topic]:
    by_id, chosen = {topic.id: topic for topic in topics}, dict.fromkeys(ids)
    for id_ in chosen:
        if id_ not in by_id:
            raise StructurerError(f"There is no topic '{id_}'.{did_you_mean(id_, by_id)} Topics: {', '.join(by_id)}.")
    return [by_id[id_] for id_ in chosen]


def topic_lines(topics: Iterable[Topic]) -> Iterator[str]:
    for topic in topics:
        values = {"need": topic.need, "keywords": topic.keywords, "field": topic.true_field}
        values |= {"xpath": topic.xpath, "xquery": topic.xquery}
        values |= {"not-in": ", ".join(topic.not_in), "exact": "yes" * topic.exact, "stem": "yes" * topic.stem}
        values |= {f"where.{n}" if n > 1 else "where": each for n, each in enumerate(topic.where, start=1)}
        values |= {"relevant": _ids(topic.relevant), "irrelevant": _ids(topic.irrelevant)}
        values |= {_VARIABLE + name: value for name, value in topic.variables.items()}
        yield f"[{topic.id}]"
        yield from (f"{key} = {value}".replace("\n", "\n    ") for key, value in values.items() if value)
        if topic.tags or topic.true_field:
            yield f"tag = {', '.join(topic.tags)}"
        yield ""


def _ids(ids: Iterable[str]) -> str:
    return " ".join(map(trec_id, ids))


def _topic(id_: str, values: Mapping[str, str], path: Path) -> Topic:
    place = f"{path}, topic [{id_}]"
    if len(id_.split()) != 1:
        raise StructurerError(f"{place}: an id is one word, as TREC files are cut at spaces.")
    variables = {key.removeprefix(_VARIABLE): value for key, value in values.items() if key.startswith(_VARIABLE)}
    for key, value in values.items():
        if key not in _KEYS and not key.startswith(_VARIABLE) and not _FURTHER_WHERE.fullmatch(key):
            known = ", ".join([*_KEYS, f"{_VARIABLE}NAME"])
            raise StructurerError(f"{place}: '{key}' is not one of {known}.{did_you_mean(key, _KEYS)}")
        for line in value.splitlines()[1:]:
            if line.partition("=")[0].strip().lower() in _KEYS:
                raise StructurerError(f"{place}: '{line}' is indented, so it continues the line above. Unindent it.")
    need, keywords, true_field, xpath, xquery = (
        values.get(key, "").strip() for key in ("need", "keywords", "field", "xpath", "xquery")
    )
    keywords = " ".join(_COMMENT.sub("", keywords).split())
    names, not_in = (
        tuple(_COMMENT.sub("", values.get(key, "")).replace(",", " ").split()) for key in ("tag", "not-in")
    )
    where = tuple(value for key, value in values.items() if key.partition(".")[0] == "where" and value)
    if not need:
        raise StructurerError(f"{place}: add `need = ` and what is wanted, in words. Judges read it.")
    if [bool(names or not_in or true_field), bool(xpath), bool(xquery)].count(True) > 1:
        raise StructurerError(f"{place}: give only one of `tag` (or `field` or `not-in`), `xpath` and `xquery`.")
    if not (keywords or where or xpath or xquery):
        raise StructurerError(f"{place}: add `keywords = ` and the words to look for.")
    if where and (xpath or xquery):
        raise StructurerError(f"{place}: `where` is for keywords and tags. Put the condition in the query.")
    if variables and not xquery:
        raise StructurerError(f"{place}: `{_VARIABLE}` lines are for `xquery`.")
    if "\n" not in xquery and (path.parent / xquery).is_file():
        xquery = str(path.parent.absolute() / xquery)
    exact, stem = (_yes_or_no(values.get(key, ""), f"{place}: `{key}`") for key in ("exact", "stem"))
    right, wrong = (tuple(map(plain_id, values.get(key, "").split())) for key in ("relevant", "irrelevant"))
    need = " ".join(need.split())
    return Topic(
        id_, need, keywords, names, true_field, xpath, xquery, variables, not_in, where, exact, stem, right, wrong
    )


def _yes_or_no(value: str, place: str) -> bool:
    state = configparser.ConfigParser.BOOLEAN_STATES.get(_COMMENT.sub("", value).strip().lower() or "no")
    if state is None:
        raise StructurerError(f"{place} is yes or no, not '{value}'.")
    return state


@dataclass(frozen=True)
class Qrels:
    judged_by: str
    relevance: dict[str, dict[str, int]]
    """Grades, by topic, then by document id as the file writes it."""


def read_qrels(path: Path) -> Qrels:
    """A grade above 0 is relevant, and one below 0 is unjudged. Who or what judged is in a file beside it."""
    relevance: dict[str, dict[str, int]] = {}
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
        if (relevance.setdefault(topic, {}).setdefault(id_, int(grade)) > 0) != (int(grade) > 0):
            raise StructurerError(f"{path}, line {number}: '{id_}' is both relevant and not relevant to '{topic}'.")
    credit = path.with_suffix(CREDIT_SUFFIX)
    judged_by = " ".join(" ".join(saved_lines(credit)).split()) if credit.exists() else ""
    return Qrels(judged_by or f"an unrecorded judge (name them in {credit.name})", relevance)


def read_run(path: Path) -> dict[str, list[str]]:
    """By topic, the ids as written, in trec_eval's order: by falling score and then falling id, whatever the ranks."""
    scores: dict[str, dict[str, float]] = {}
    for number, line in enumerate(saved_lines(path), start=1):
        cells = line.split()
        if not cells or cells[0].startswith("#"):
            continue
        try:
            topic, _, id_, _, written, _ = cells
            score = float(written)
        except ValueError:
            score = math.nan
        if math.isnan(score):
            raise StructurerError(
                f"{path}, line {number}: expected TOPIC Q0 DOCUMENT RANK SCORE NAME, as in 'lagoon Q0 a17 1 2.5 mine', "
                f"not '{line[:80]}'."
            )
        if id_ in scores.setdefault(topic, {}):
            raise StructurerError(f"{path}, line {number}: '{id_}' is ranked twice for '{topic}'.")
        scores[topic][id_] = score
    if not scores:
        raise StructurerError(f"{path} holds no run.")
    return {topic: sorted(own, key=lambda id_: (own[id_], id_), reverse=True) for topic, own in scores.items()}


def trec_id(id_: str) -> str:
    return _SPACE.sub(lambda space: quote(space[0]), id_)


def plain_id(written: str) -> str:
    return _ESCAPES.sub(lambda found: unquote(found[0]) if unquote(found[0]).isspace() else found[0], written)


def qrels_lines(topic: str, grades: Mapping[str, int]) -> Iterable[str]:
    return (f"{topic} 0 {trec_id(id_)} {grade:d}" for id_, grade in grades.items())


def run_lines(topic: str, ids: Sequence[str], name: str) -> Iterator[str]:
    """The score only restates the rank, since XPath and XQuery give none."""
    for rank, id_ in enumerate(ids, start=1):
        yield f"{topic} Q0 {trec_id(id_)} {rank} {len(ids) + 1 - rank} {name}"
