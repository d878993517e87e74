"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypedDict

from typer import Argument, Option

from structurer.errors import StructurerError
from structurer.readers.source import Markup

CorpusFolder = Annotated[Path, Argument(metavar="DIR", help="A corpus folder.", show_default=False)]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Inputs = Annotated[
    list[str],
    Argument(metavar="INPUT...", help="Tables, JSON or XML files, or folders of texts; - is standard input."),
]


class Reading(TypedDict, total=False):
    """The options of `read_documents` that were given on the command line."""

    text_columns: list[str]
    id_column: str
    encoding: str
    markup: str
    skip_unreadable: bool
    record: str
    columns: dict[str, str]


_READING_FLAGS = {
    "text_columns": Annotated[
        list[str] | None,
        Option(
            "--text",
            metavar="COLUMN",
            help="The column of texts, or in XML an XPath. Several are joined, and kept as true fields.",
        ),
    ],
    "id_column": Annotated[str | None, Option("--id", metavar="COLUMN", help="The column of ids, or in XML an XPath.")],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="The encoding of the input, such as cp1252.")],
    "markup": Annotated[Markup | None, Option(help="The markup inside the texts; recognised by default.")],
    "skip_unreadable": Annotated[
        bool | None, Option("--skip-unreadable", help="Leave out the files of texts that cannot be read.")
    ],
    "record": Annotated[str | None, Option(metavar="XPATH", help="In XML, the elements that are documents.")],
    "columns": Annotated[
        list[str] | None, Option("--column", metavar="NAME=XPATH", help="In XML, a column to take from each record.")
    ],
}


def reads_input(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all the flags for reading, in place of its parameter `reading`, which gathers them."""

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        reading = {name: value for name in _READING_FLAGS if (value := arguments.pop(name))}
        if "columns" in reading:
            reading["columns"] = named_values(reading["columns"], "--column")
        command(**arguments, reading=reading)

    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = [inspect.Parameter(name, keyword, default=None, annotation=flag) for name, flag in _READING_FLAGS.items()]
    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        parameters += flags if parameter.name == "reading" else [parameter.replace(kind=keyword)]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def named_values(pairs: list[str] | None, flag: str) -> dict[str, str]:
    """The values of a repeated NAME=VALUE option."""
    values: dict[str, str] = {}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise StructurerError(f"{flag} takes NAME=VALUE, not '{pair}'.")
        if values.setdefault(name, value) != value:
            raise StructurerError(f"{flag} gives '{name}' two values; it takes one.")
    return values
