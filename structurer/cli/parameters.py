"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from structurer.errors import StructurerError

CorpusFolder = Annotated[Path, Argument(metavar="DIR", help="A corpus folder.", show_default=False)]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Inputs = Annotated[
    list[str],
    Argument(metavar="INPUT...", help="Tables, JSON files or folders of texts; - is standard input."),
]
TextColumns = Annotated[
    list[str] | None,
    Option("--text", metavar="COLUMN", help="The column of texts. Several are joined, and kept as true fields."),
]
IdColumn = Annotated[str | None, Option("--id", metavar="COLUMN", help="The column of ids.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The encoding of the input, such as cp1252.")]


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
