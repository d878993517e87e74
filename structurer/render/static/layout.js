// Where the treemap's rectangles go. `map.rows` says which share a row (render/tiling.py); here the rows are stretched
// over the space that there is. Nodes get x, y, dx and dy.

export const HEADER = 19;

/** Returns the nodes of each kind. `tag` or `document` (a place in the map) narrows what is shown. */
export function layoutOf(outline, map, { nest, size, tag, document }, width, height) {
  const { even, [size]: rows } = map.rows;
  const sizes = size === "equal" ? null : map[size];
  const leaves = outline.tags.filter((each) => each.colour);
  const wanted = new Set(document == null && tag ? tag.leaves : leaves.keys());
  const laid = { chunks: [], documents: [], fields: [], tags: [], root: [] };

  /** Every node has every field, so that tens of thousands of them stay quick to handle. */
  function made(kind, { chunk = null, children = null, rows = children && even[children.length], tag = null }) {
    const value = children
      ? children.reduce((sum, child) => sum + child.value, 0)
      : Math.max(sizes?.[chunk] ?? 1, map.least[size]);
    const node = { x: NaN, y: NaN, dx: NaN, dy: NaN, value, kind, chunk, children, rows, tag, parent: null };
    laid[kind].push(node);
    return node;
  }

  const byLeaf = leaves.map(() => []);
  const tops = [];
  for (let place = document ?? 0; place < (document == null ? map.ids.length : document + 1); place++) {
    const groups = [];
    for (let chunk = map.first_chunks[place]; chunk < map.first_chunks[place + 1]; chunk++) {
      const leaf = map.leaves[chunk];
      if (wanted.has(leaf)) (groups[leaf] ??= []).push(made("chunks", { chunk }));
    }
    if (document != null) {
      groups.forEach((children, leaf) => tops.push(made("tags", { children, tag: leaves[leaf] })));
    } else if (nest === "tag") {
      groups.forEach((children, leaf) => byLeaf[leaf].push(made("documents", { children })));
    } else if (groups.length) {
      const fields = groups.filter(Boolean).map((children) => made("fields", { children }));
      tops.push(made("documents", { children: fields }));
    }
  }

  function tagNode(own) {
    const isChild = (other) => other.depth === own.depth + 1 && own.leaves.includes(other.leaves[0]);
    const children = own.colour ? largestFirst(byLeaf[own.leaves[0]]) : tagNodes(outline.tags.filter(isChild));
    return (
      children.length && made("tags", { children, rows: rows[own.colour ? "documents" : "tags"][own.id], tag: own })
    );
  }
  const tagNodes = (tags) => largestFirst(tags.map(tagNode).filter(Boolean));

  function root() {
    if (document != null) return { children: tops, rows: even[tops.length] ?? [] };
    if (nest === "document") return { children: largestFirst(tops), rows: rows.documents[tag?.id ?? "all"] };
    if (!tag) return { children: tagNodes(outline.tags.filter((each) => !each.depth)), rows: rows.tags.all };
    const children = tagNodes([tag]);
    return { children, rows: children.map(() => 1) };
  }
  stretch(made("root", root()), 0, 0, width, height);
  return laid;
}

/** Each row takes its share of what is left, along the shorter side. */
function stretch(node, x, y, dx, dy) {
  node.x = x;
  node.y = y;
  node.dx = dx;
  node.dy = dy;
  if (!node.children) return;
  if (node.tag) [x, y, dx, dy] = inside(node);
  let [first, left] = [0, node.value];
  for (const count of node.rows) {
    const row = node.children.slice(first, (first += count));
    const value = row.reduce((sum, child) => sum + child.value, 0);
    const isUpright = dx >= dy;
    const thickness = ((isUpright ? dx : dy) * value) / left;
    let along = 0;
    for (const child of row) {
      const length = ((isUpright ? dy : dx) * child.value) / value;
      child.parent = node;
      if (isUpright) stretch(child, x, y + along, thickness, length);
      else stretch(child, x + along, y, length, thickness);
      along += length;
    }
    if (isUpright) [x, dx] = [x + thickness, dx - thickness];
    else [y, dy] = [y + thickness, dy - thickness];
    left -= value;
  }
}

export const hasHeader = (node) => node.dx > 44 && node.dy > 2.5 * HEADER;

/** What a tag's header and margins leave of its rectangle. */
function inside(node) {
  const [top, margin] = hasHeader(node) ? [HEADER, node.tag.colour ? 3 : 0] : [1, 1];
  return [node.x + margin, node.y + top, Math.max(0, node.dx - 2 * margin), Math.max(0, node.dy - top - margin)];
}

const largestFirst = (nodes) => nodes.sort((a, b) => b.value - a.value);

export const nodeAt = (nodes, x, y) => nodes.find((n) => x >= n.x && y >= n.y && x < n.x + n.dx && y < n.y + n.dy);
