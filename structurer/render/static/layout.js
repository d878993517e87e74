// Where the treemap's rectangles go. d3 does the tiling; nodes get x, y, dx and dy.

export const HEADER = 19;

// With every field that d3 will set, so that nodes keep one shape and the tiling stays fast.
const placed = () => ({
  x: NaN,
  y: NaN,
  dx: NaN,
  dy: NaN,
  area: NaN,
  value: NaN,
  z: false,
  depth: 0,
  parent: null,
  chunk: null,
});

/** Returns the nodes of each kind. `tag` or `document` (a place in the map) narrows what is shown. */
export function layoutOf(outline, map, { nest, size, tag, document }, width, height) {
  const sizes = {
    words: (c) => Math.max(map.words[c], 1),
    entropy: (c) => Math.max(map.entropy[c], 5),
    equal: () => 1,
  };
  const leaves = outline.tags.filter((each) => each.colour);
  const wanted = new Set(document == null && tag ? tag.leaves : leaves.keys());
  const laid = { chunks: [], documents: [], tags: [] };
  function made(kind, children, tag) {
    const node = placed();
    if (children) {
      Object.assign(node, { children, tag, isDocument: kind === "documents" });
      node.value = children.reduce((sum, child) => sum + child.value, 0);
    }
    laid[kind]?.push(node);
    return node;
  }
  const byLeaf = leaves.map(() => []);
  const byDocument = [];

  for (let place = document ?? 0; place < (document == null ? map.ids.length : document + 1); place++) {
    const groups = [];
    for (let chunk = map.first_chunks[place]; chunk < map.first_chunks[place + 1]; chunk++) {
      const leaf = map.leaves[chunk];
      if (!wanted.has(leaf)) continue;
      const node = made("chunks");
      node.chunk = chunk;
      node.value = sizes[size](chunk);
      (groups[leaf] ??= []).push(node);
    }
    // d3 starts from the last child, at the top left.
    groups.forEach((children) => children.reverse());
    if (document != null) {
      groups.forEach((children, leaf) => byDocument.unshift(made("tags", children, leaves[leaf])));
    } else if (nest === "tag") {
      groups.forEach((children, leaf) => byLeaf[leaf].push(made("documents", children)));
    } else if (groups.length) {
      const children = groups.filter(Boolean).map((own) => made("fields", own));
      byDocument.push(made("documents", children.reverse()));
    }
  }

  function tagNode(own) {
    const isChild = (other) => other.depth === own.depth + 1 && own.leaves.includes(other.leaves[0]);
    const children = own.colour ? bySize(byLeaf[own.leaves[0]]) : tagNodes(outline.tags.filter(isChild));
    return children.length ? made("tags", children, own) : null;
  }
  const tagNodes = (tags) => tags.map(tagNode).filter(Boolean).reverse();
  const tops = tag ? [tag] : outline.tags.filter((each) => !each.depth);
  const children = document != null ? byDocument : nest === "tag" ? tagNodes(tops) : bySize(byDocument);
  d3.layout.treemap().size([width, height]).sort(null).round(false).ratio(1).padding(paddingOf)(made("root", children));
  return laid;
}

export const hasHeader = (node) => node.dx > 44 && node.dy > 2.5 * HEADER;

function paddingOf(node) {
  if (!node.tag) return null;
  if (!hasHeader(node)) return 1;
  return node.tag.colour ? [HEADER, 3, 3, 3] : [HEADER, 0, 0, 0];
}

function bySize(nodes) {
  return nodes.sort((a, b) => a.value - b.value);
}

export const nodeAt = (nodes, x, y) => nodes.find((n) => x >= n.x && y >= n.y && x < n.x + n.dx && y < n.y + n.dy);
