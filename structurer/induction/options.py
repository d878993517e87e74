"""What a user may choose about a fit, and what is known of it without its arrays. Neither needs numba."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from structurer.errors import StructurerError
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

    def __post_init__(self) -> None:
        if self.method not in (None, *Method):
            raise StructurerError(f"--method must be 'context' or 'paper', not '{self.method}'.")
        for flag, value in (("--tags", self.tags), ("--rungs", self.rungs)):
            if value is not None and not 2 <= value <= MAX_TAGS:
                raise StructurerError(f"{flag} must be between 2 and {MAX_TAGS}, not {value}.")
        if self.seed < 0:
            raise StructurerError(f"--seed must be 0 or more, not {self.seed}.")
        check_chunking(self.split)
        if self.embeddings is not None:
            # The model is loaded again for new texts, perhaps from another working directory.
            folder = Path(self.embeddings)
            is_folder = bool(self.embeddings) and folder.is_dir()
            object.__setattr__(self, "embeddings", str(folder.resolve() if is_folder else self.embeddings))

    @property
    def top_rung(self) -> int:
        return max(self.rungs, self.tags or 0)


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
