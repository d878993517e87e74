"""The tree, the ladder and a drift report, for a terminal."""

from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from structurer.api.describe import Description, TagDescription
from structurer.corpus.drift import Drift
from structurer.render.terminal import printable, table

_EXAMPLE_CHARACTERS = 140


def tag_tree(description: Description) -> Tree:
    tree = Tree(
        Text(
            f"{description.documents:,} documents, {description.chunks:,} chunks; "
            f"method {description.method}, {f'cut at P{description.cut}' if description.cut else 'guided'}"
        ),
        guide_style="dim",
    )
    for tag in description.tags:
        _add_tag(tree, tag)
    return tree


def rung_table(description: Description) -> RenderableType:
    score = "gain" if description.method == "context" else "information"
    rows = [
        [
            f"P{rung.clusters}",
            f"{rung.score:.3f}",
            f"{rung.stability:.2f}",
            ", ".join(
                ["stable"] * (rung.is_stable and rung.clusters > 2) + ["cut"] * (rung.clusters == description.cut)
            ),
        ]
        for rung in description.rungs
    ]
    header = ["rung", f"score ({score})", "stability", ""]
    return table(header, rows, numeric=header[1:3])


def _add_tag(parent: Tree, tag: TagDescription) -> None:
    facts = f"  {tag.share:.1%}" + (f"  from {tag.origin}" if tag.origin else "")
    lines = [Text.assemble((tag.name, "bold cyan"), facts)]
    if tag.words:
        lines.append(Text(printable(", ".join(tag.words))))
    for chunk in tag.typical:
        example = Text(printable(" ".join(chunk.split())))
        example.truncate(_EXAMPLE_CHARACTERS, overflow="ellipsis")
        lines.append(Text.assemble("“", example, "”", style="dim"))
    branch = parent.add(Group(*lines))
    for child in tag.children:
        _add_tag(branch, child)


def drift_table(drift: Drift) -> RenderableType:
    rows = [
        ["unknown words", f"{drift.unknown_words.fitted:.1%}", f"{drift.unknown_words.new:.1%}"],
        ["mean confidence", f"{drift.confidence.fitted:.2f}", f"{drift.confidence.new:.2f}"],
        *([f"share of {tag.path}", f"{tag.share.fitted:.1%}", f"{tag.share.new:.1%}"] for tag in drift.tags),
    ]
    return table(["", "fitted", "new"], rows, numeric=["fitted", "new"])
