"""What a user may choose about a fit, and what is known of it without its arrays. Neither needs numba."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from structurer.errors import StructurerError, option, whole_number
from structurer.induction.flow import Rung
from structurer.tags.tree import MAX_TAGS
from structurer.text.chunking import Chunker, check_chunking


class Method(StrEnum):
    CONTEXT = "context"
    PAPER = "paper"


@dataclass(frozen=True)
class FitOptions:
    method: str | None = None
    """"context", "paper", or None for "context" with its fall-back to "paper"."""
    tags: int | None = None
    """The number of leaf tags; None lets the method choose."""
    rungs: int = 10
    split: str = "sentences"
    """"sentences", "flattest", or the marks to cut after."""
    seed: int = 0
    embeddings: str | None = None
    """A sentence-embedding model: its name on the Hugging Face hub, or its folder."""
    headings: str = "auto"
    """"auto" lets the texts' own headings make the tags where they recur; "off" reads them as plain text."""

    def __post_init__(self) -> None:
        if self.method is not None:
            _check_choice("method", self.method, list(Method))
        _check_choice("headings", self.headings, ["auto", "off"])
        if not isinstance(self.split, str):
            raise StructurerError(f"{option('split')} must be text, such as 'sentences' or '.;', not {self.split!r}.")
        check_chunking(self.split)
        # Plain values, so that they can be saved as JSON.
        plain = {
            "tags": None if self.tags is None else whole_number(option("tags"), self.tags, 2, MAX_TAGS),
            "rungs": whole_number(option("rungs"), self.rungs, 2, MAX_TAGS),
            "seed": whole_number(option("seed"), self.seed, 0),
            "embeddings": None if self.embeddings is None else _embedding_model(self.embeddings),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    @property
    def top_rung(self) -> int:
        return max(self.rungs, self.tags or 0)


def _check_choice(parameter: str, value: object, choices: list[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        allowed = " or ".join(f"'{choice}'" for choice in choices)
        raise StructurerError(f"{option(parameter)} must be {allowed}, not {value!r}.")


def _embedding_model(model: object) -> str:
    if not isinstance(model, str | Path) or not model:
        raise StructurerError(f"{option('embeddings')} must be a model's name or folder, not {model!r}.")
    # The model is loaded again for new texts, perhaps from another working directory.
    return str(Path(model).resolve() if Path(model).is_dir() else model)


@dataclass(frozen=True)
class FitSummary:
    options: FitOptions
    method: Method
    """The one that was used, after any fall-back."""
    chunker: Chunker
    rungs: tuple[Rung, ...]
    """P2 … PK"""
    cut: int
    notes: tuple[str, ...]
    """What the user should know of how the tags came about."""
    guided: tuple[str, ...] = ()
    """The paths of the leaves that a guide asked for."""
    doubts: dict[str, str] = field(default_factory=dict)
    """For a cluster such as "P6.3", why a tag made of it may be no real field."""
