"""The tree, the ladder and a drift report, for a terminal."""

from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from structurer.api.describe import Description, TagDescription, doubts_of
from structurer.corpus.corpus import Corpus
from structurer.corpus.drift import Drift
from structurer.render.terminal import printable, table

_EXAMPLE_CHARACTERS = 140
_HEADINGS_SHOWN = 12


def tag_tree(description: Description) -> Tree:
    if description.cut:
        source = f"cut at P{description.cut}"
    else:
        source = "following headings" if any(tag.headed_share for tag in description.tags) else "guided"
    sizes = f"{description.documents:,} documents, {description.chunks:,} chunks"
    tree = Tree(Text(f"{sizes}; method {description.method}, {source}"), guide_style="dim")
    for tag in description.tags:
        _add_tag(tree, tag)
    return tree


def rung_table(description: Description) -> RenderableType:
    score = "gain" if description.method == "context" else "information"
    rows = []
    for rung in description.rungs:
        marks = {"stable": rung.is_stable and rung.clusters > 2, "cut": rung.clusters == description.cut}
        remark = ", ".join(mark for mark, holds in marks.items() if holds)
        rows.append([f"P{rung.clusters}", f"{rung.score:.3f}", f"{rung.stability:.2f}", remark])
    header = ["rung", f"score ({score})", "stability", ""]
    return table(header, rows, numeric=header[1:3])


def doubt_lines(corpus: Corpus) -> list[str]:
    return [f"'{leaf.name}' is doubtful: {doubt}" for leaf in corpus.tree.leaves for doubt in doubts_of(corpus, leaf)]


def _add_tag(parent: Tree, tag: TagDescription) -> None:
    facts = f"  {tag.share:.1%}" + (f"  from {tag.origin}" if tag.origin else "")
    lines = [Text.assemble((tag.name, "bold cyan"), facts)]
    lines += [Text(printable(f"Doubtful: {doubt}"), style="yellow") for doubt in tag.doubts]
    if tag.headings:
        listing = ", ".join(f"{use.heading} ({use.documents:,})" for use in tag.headings[:_HEADINGS_SHOWN])
        if len(tag.headings) > _HEADINGS_SHOWN:
            listing += f" and {len(tag.headings) - _HEADINGS_SHOWN} more (--json lists all)"
        lines.append(Text(printable(f"{tag.headed_share:.0%} from headings: {listing}")))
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
