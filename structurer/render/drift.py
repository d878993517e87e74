"""A drift report, for a terminal."""

from rich.console import RenderableType

from structurer.api.drift import Drift
from structurer.render.terminal import table


def drift_table(drift: Drift) -> RenderableType:
    rows = [
        ["unknown words", f"{drift.unknown_words.fitted:.1%}", f"{drift.unknown_words.new:.1%}"],
        ["mean confidence", f"{drift.confidence.fitted:.2f}", f"{drift.confidence.new:.2f}"],
        *([f"share of {tag.path}", f"{tag.share.fitted:.1%}", f"{tag.share.new:.1%}"] for tag in drift.tags),
    ]
    return table(["", "fitted", "new"], rows, numeric=["fitted", "new"])
