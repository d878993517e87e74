"""The topics of Test 2, as a plain file with a [section] for each."""

import configparser
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from structurer.corpus.corpus import Corpus
from structurer.corpus.saved_text import saved_lines
from structurer.errors import StructurerError, did_you_mean

TOPICS_FILE = "topics.ini"
_VARIABLE = "var."
# Only among keywords and tags: a need, a field's name or a query may hold these marks.
_COMMENT = re.compile(r"[ \t][#;].*")
_KEYS = ("need", "keywords", "tag", "field", "xpath", "xquery")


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
