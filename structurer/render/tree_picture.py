"""The tree of tags as SVG, with each tag's share, origin and words."""

from collections.abc import Iterator, Sequence
from itertools import count

from structurer.api.describing import Description, TagDescription
from structurer.render.markup import Element, add, picture, text_width
from structurer.render.palette import MUTED, RULE, colour_of

_MARGIN, _INDENT, _PARENT_ROW, _LEAF_ROW = 18, 20, 28, 42
_WORDS = 5


def tree_picture(description: Description) -> Element:
    rows = list(_rows(description.tags, 1))
    widths = (
        _INDENT * depth + max(text_width(tag.name, 14) + text_width(_facts(tag), 11), text_width(_words(tag), 11))
        for tag, depth in rows
    )
    height = sum(_PARENT_ROW if tag.children else _LEAF_ROW for tag, _ in rows)
    svg = picture("Tree of tags", 2 * _MARGIN + 16 + max(widths), _MARGIN + _PARENT_ROW + height)
    branches, leaves = add(svg, "g", fill="none", stroke=RULE, stroke_width=1.5), count()
    add(svg, "circle", cx=_MARGIN, cy=_MARGIN, r=4, fill=MUTED)
    add(svg, "text", "doc", x=_MARGIN + 12, y=_MARGIN + 4, font_size=13, fill=MUTED)
    y, parents = _MARGIN + _PARENT_ROW, {0: _MARGIN}
    for tag, depth in rows:
        x, parents[depth] = _MARGIN + _INDENT * depth, y
        add(branches, "path", d=f"M{x - _INDENT} {parents[depth - 1]}V{y - 6}q0 6 6 6H{x}")
        if tag.children:
            add(svg, "circle", cx=x, cy=y, r=4, fill="#ffffff", stroke=MUTED, stroke_width=1.5)
        else:
            add(svg, "rect", x=x - 7, y=y - 7, width=14, height=14, rx=3, fill=colour_of(next(leaves)))
            add(svg, "text", _words(tag), x=x + 12, y=y + 19, font_size=11, font_style="italic", fill=MUTED)
        line = add(svg, "text", x=x + 12, y=y + 4)
        add(line, "tspan", tag.name, font_size=13, font_weight="normal" if tag.children else "bold")
        add(line, "tspan", _facts(tag), dx=8, font_size=11, fill=MUTED)
        y += _PARENT_ROW if tag.children else _LEAF_ROW
    return svg


def _rows(tags: Sequence[TagDescription], depth: int) -> Iterator[tuple[TagDescription, int]]:
    for tag in tags:
        yield tag, depth
        yield from _rows(tag.children, depth + 1)


def _facts(tag: TagDescription) -> str:
    return f"{tag.share:.0%}" + (f" · from {tag.origin}" if tag.origin else "")


def _words(tag: TagDescription) -> str:
    return "" if tag.children else ", ".join(tag.words[:_WORDS])[:60]
