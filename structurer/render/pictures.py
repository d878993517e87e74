"""The flow graph and the tree of tags, as SVG."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, pairwise

from structurer.api.describe import Description, TagDescription
from structurer.errors import StructurerError
from structurer.induction.flow import STABLE_SHARE
from structurer.render.markup import MUTED, RULE, Element, add, colour_of, ink_on, picture, text_width
from structurer.render.overview import Flow, FlowColumn, FlowEdge, FlowNode

PAPER_SHARE = 0.75
_MARGIN, _TOP, _BODY = 26, 56, 400
_NODE_WIDTH, _LEAST_NODE, _GAP = 20, 14, 12
_LABEL_SIZE = 10
# A page shrinks the picture to fit, or past this scrolls it.
_SHRUNK_RUNGS = 12
_TREE_MARGIN, _INDENT, _PARENT_ROW, _LEAF_ROW = 18, 20, 28, 42
_WORDS = 5


@dataclass
class _Box:
    node: FlowNode
    x: float
    y: float
    height: float
    colour: str
    used_in: float = 0
    used_out: float = 0


def main_edges(edges: list[FlowEdge], share: float) -> list[FlowEdge]:
    """The fewest of a rung's largest edges that carry this share of its chunks."""
    sums = [0, *accumulate(edge.chunks for edge in edges)]
    return [edge for edge, before in zip(edges, sums, strict=False) if before < share * sums[-1]]


def flow_picture(flow: Flow, share: float = PAPER_SHARE) -> Element:
    if not 0 < share <= 1:
        raise StructurerError(f"The share of chunks to show must be above 0 and at most 1, not {share:g}.")
    total = flow.rungs[0].nodes[0].chunks
    step = _NODE_WIDTH + max(74, text_width(f"{total:,}", _LABEL_SIZE) + 30)
    heights = [[max(_LEAST_NODE, _BODY * n.chunks / (total or 1)) for n in rung.nodes] for rung in flow.rungs]
    body = max(sum(column) + _GAP * (len(column) - 1) for column in heights)
    key = _key(flow, share)
    width = max(2 * _MARGIN + step * (len(flow.rungs) - 1) + _NODE_WIDTH, 640)
    svg = picture("Flow of chunks from rung to rung", width, _TOP + body + 32 + 17 * len(key))
    if len(flow.rungs) > _SHRUNK_RUNGS:
        svg.set("class", "long")

    columns: list[dict[int, _Box]] = []
    for place, (rung, own) in enumerate(zip(flow.rungs, heights, strict=True)):
        x = _MARGIN + step * place
        _heading(svg, rung, x + _NODE_WIDTH / 2, body, rung.name == flow.cut)
        columns.append(_stacked(rung, own, x, body, columns[-1] if columns else {}))
    ribbons, labels = add(svg, "g", fill_opacity="0.45"), add(svg, "g", font_size=_LABEL_SIZE, text_anchor="end")
    for (before, sources), (rung, targets) in pairwise(zip(flow.rungs, columns, strict=True)):
        last_label, main = 0.0, main_edges(rung.edges, share)
        for edge in sorted(
            {*main, *_largest_incoming(rung).values()}, key=lambda e: (targets[e.target].y, sources[e.source].y)
        ):
            source, target = sources[edge.source], targets[edge.target]
            title = f"{before.name}.{edge.source} → {rung.name}.{edge.target}: {edge.chunks:,} chunks"
            y = _ribbon(ribbons, source, target, _BODY * edge.chunks / total, title, edge in main) + 3.5
            if y - last_label >= _LABEL_SIZE and (edge.chunks >= total / 100 or 2 * edge.chunks >= target.node.chunks):
                add(labels, "text", f"{edge.chunks:,}", x=target.x - 4, y=y, pointer_events="none")
                last_label = y
    for rung, boxes in zip(flow.rungs, columns, strict=True):
        for box in boxes.values():
            _node(svg, rung, box, flow.leaves)
    for line, text in enumerate(key):
        add(svg, "text", text, x=_MARGIN, y=_TOP + body + 36 + 17 * line, font_size=11, fill=MUTED)
    return svg


def _key(flow: Flow, share: float) -> list[str]:
    return [
        f"Numbers on edges count chunks. The largest edges are shown, until they carry {share:.0%} of a rung's chunks.",
        *["A cluster that none of those reaches is joined to its main source by a pale edge."] * (share < 1),
        f"A filled cluster is stable: {STABLE_SHARE:.0%} or more of it comes from one cluster. A hollow one is not.",
        "A cluster has the colour of the tag that holds most of it."
        + ("" if flow.cut else " The tags come from no rung, so there is no cut."),
    ]


def _heading(svg: Element, rung: FlowColumn, x: float, body: float, is_cut: bool) -> None:
    is_stable = len(rung.nodes) > 2 and all(node.stability >= STABLE_SHARE for node in rung.nodes)
    if is_cut:
        band = {"x": x - 23, "y": 4, "width": 46, "height": _TOP + body + 6, "rx": 7}
        add(svg, "rect", None, **band, class_="cut", fill="#dfe4ec")
    add(svg, "text", rung.name, x=x, y=22, text_anchor="middle", font_size=14, font_weight="bold")
    for line, word in enumerate(["cut"] * is_cut + ["stable"] * is_stable):
        looks = {"font_weight": "bold"} if word == "cut" else {"fill": MUTED}
        add(svg, "text", word, x=x, y=36 + 12 * line, text_anchor="middle", font_size=11, **looks)


def _largest_incoming(rung: FlowColumn) -> dict[int, FlowEdge]:
    return {edge.target: edge for edge in reversed(rung.edges)}


def _stacked(rung: FlowColumn, heights: list[float], x: float, body: float, before: dict[int, _Box]) -> dict[int, _Box]:
    """In the order of the tree's leaves, then of their sources, which keeps crossings few."""
    sources = {target: before[edge.source].y for target, edge in _largest_incoming(rung).items()}

    def place(node: FlowNode) -> tuple[int, float]:
        return node.leaves.index(max(node.leaves)), sources.get(node.number, 0)

    y, boxes = _TOP + (body - sum(heights) - _GAP * (len(heights) - 1)) / 2, {}
    for node in sorted(rung.nodes, key=place):
        most = max(node.leaves)
        colour = colour_of(node.leaves.index(most)) if len(rung.nodes) > 1 and most else "#9aa4b2"
        boxes[node.number] = _Box(node, x, y, heights[node.number - 1], colour)
        y += heights[node.number - 1] + _GAP
    return boxes


def _ribbon(group: Element, source: _Box, target: _Box, thickness: float, title: str, is_main: bool) -> float:
    """Returns the height at which its middle arrives."""
    left, right = source.x + _NODE_WIDTH, target.x
    start, end, bend = source.y + source.used_out, target.y + target.used_in, (left + right) / 2
    source.used_out += thickness
    target.used_in += thickness
    thickness = max(thickness, 0.6)
    outline = (
        f"M{left:.1f} {start:.1f}C{bend:.1f} {start:.1f} {bend:.1f} {end:.1f} {right:.1f} {end:.1f}v{thickness:.1f}"
        f"C{bend:.1f} {end + thickness:.1f} {bend:.1f} {start + thickness:.1f} {left:.1f} {start + thickness:.1f}z"
    )
    looks = {"class_": "edge main"} if is_main else {"class_": "edge", "fill_opacity": "0.16"}
    add(add(group, "path", d=outline, fill=target.colour, **looks), "title", title)
    return end + thickness / 2


def _node(svg: Element, rung: FlowColumn, box: _Box, names: list[str]) -> None:
    node, is_stable = box.node, box.node.stability >= STABLE_SHARE
    group = add(svg, "g", class_="cluster stable" if is_stable else "cluster")
    largest = sorted(zip(node.leaves, names, strict=True), reverse=True)[:3]
    tags = ", ".join(f"{name} {chunks / node.chunks:.0%}" for chunks, name in largest if chunks > node.chunks / 20)
    source = f", {node.stability:.0%} from one cluster" if rung.edges else ""
    add(group, "title", f"{rung.name}.{node.number}: {node.chunks:,} chunks{source}. {tags}")
    fill = box.colour if is_stable else "#ffffff"
    place = {"x": box.x, "y": box.y, "width": _NODE_WIDTH, "height": box.height, "rx": 2}
    add(group, "rect", None, **place, fill=fill, stroke=box.colour, stroke_width=2)
    middle = {"x": box.x + _NODE_WIDTH / 2, "y": box.y + box.height / 2 + 4}
    add(group, "text", str(node.number), **middle, text_anchor="middle", font_weight="bold", fill=ink_on(fill))


def tree_picture(description: Description) -> Element:
    rows = list(_rows(description.tags, 1))
    widths = (
        _INDENT * depth + max(text_width(tag.name, 14) + text_width(_facts(tag), 11), text_width(_words(tag), 11))
        for tag, depth in rows
    )
    height = sum(_PARENT_ROW if tag.children else _LEAF_ROW for tag, _ in rows)
    svg = picture("Tree of tags", 2 * _TREE_MARGIN + 16 + max(widths), _TREE_MARGIN + _PARENT_ROW + height)
    branches, leaves = add(svg, "g", fill="none", stroke=RULE, stroke_width=1.5), count()
    add(svg, "circle", cx=_TREE_MARGIN, cy=_TREE_MARGIN, r=4, fill=MUTED)
    add(svg, "text", "doc", x=_TREE_MARGIN + 12, y=_TREE_MARGIN + 4, font_size=13, fill=MUTED)
    y, parents = _TREE_MARGIN + _PARENT_ROW, {0: _TREE_MARGIN}
    for tag, depth in rows:
        x, parents[depth] = _TREE_MARGIN + _INDENT * depth, y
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
