// Where the treemap's rectangles go. d3 does the tiling; nodes get x, y, dx and dy.

export const HEADER = 19;

/** Returns the nodes of each kind. `tag` or `document` (a place in the map) narrows what is shown. */
export function layoutOf(outline, map, { nest, size, tag, document }, width, height) {
  const sizes = { words: (c) => Math.max(map.words[c], 1), entropy: (c) => Math.max(map.entropy[c], 5), equal: () => 1 };
  const leaves = outline.tags.filter((each) => each.colour);
  const wanted = new Set(document == null && tag ? tag.leaves : leaves.keys());
  const laid = { chunks: [], documents: [], tags: [] };
  const made = (kind, node) => (laid[kind].push(node), node);
  const byLeaf = leaves.map(() => []);
  const byDocument = [];

  for (let place = document ?? 0; place < (document == null ? map.ids.length : document + 1); place++) {
    const groups = [];
    for (let chunk = map.first_chunks[place]; chunk < map.first_chunks[place + 1]; chunk++) {
      const leaf = map.leaves[chunk];
      if (wanted.has(leaf)) (groups[leaf] ??= []).push(made("chunks", { chunk, value: sizes[size](chunk) }));
    }
    // d3 starts from the last child, at the top left.
    groups.forEach((children) => children.reverse());
    if (document != null) {
      groups.forEach((children, leaf) => byDocument.unshift(made("tags", { tag: leaves[leaf], children })));
    } else if (nest === "tag") {
      groups.forEach((children, leaf) => byLeaf[leaf].push(made("documents", { place, children })));
    } else if (groups.length) {
      const children = groups.filter(Boolean).map((own) => ({ children: own }));
      byDocument.push(made("documents", { place, children: children.reverse() }));
    }
  }

  function tagNode(own) {
    const isChild = (other) => other.depth === own.depth + 1 && own.leaves.includes(other.leaves[0]);
    const children = own.colour ? bySize(byLeaf[own.leaves[0]]) : tagNodes(outline.tags.filter(isChild));
    return children.length ? made("tags", { tag: own, children }) : null;
  }
  const tagNodes = (tags) => tags.map(tagNode).filter(Boolean).reverse();
  const tops = tag ? [tag] : outline.tags.filter((each) => !each.depth);
  const children = document != null ? byDocument : nest === "tag" ? tagNodes(tops) : bySize(byDocument);
  d3.layout.treemap().size([width, height]).sort(null).round(false).ratio(1).padding(paddingOf)({ children });
  return laid;
}

export const hasHeader = (node) => node.dx > 44 && node.dy > 2.5 * HEADER;

function paddingOf(node) {
  if (node.tag) return hasHeader(node) ? [HEADER, 3, 3, node.tag.colour ? 3 : 0] : 1;
  return node.place != null && node.dx > 4 && node.dy > 4 ? Math.min(2, Math.max(0.5, Math.min(node.dx, node.dy) / 40)) : 0;
}

function bySize(nodes) {
  const total = (node) => (node.value ??= node.children.reduce((sum, child) => sum + total(child), 0));
  return nodes.sort((a, b) => total(a) - total(b));
}

export const nodeAt = (nodes, x, y) => nodes.find((n) => x >= n.x && y >= n.y && x < n.x + n.dx && y < n.y + n.dy);
