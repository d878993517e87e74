"""What is known of a fit without its arrays, so that opening a corpus needs no numba."""

from dataclasses import dataclass

from structurer.induction.flow import Rung
from structurer.induction.options import FitOptions, Method
from structurer.text.chunking import Chunker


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
