// One canvas of the treemap, with what the pointer and the keys do on it.
import { fill, h } from "shared/dom.js";
import { HEADER, hasHeader, nodeAt } from "shared/layout.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** `laid()` gives the layout, and `describe(node)` resolves to what to say of a chunk. */
export function createPane({ laid, describe, choose, back }) {
  const label = "Treemap. Arrow keys move, Enter zooms in and opens the document, Escape zooms out.";
  const canvas = h("canvas", { tabIndex: 0, role: "application", "aria-label": label });
  const [caption, tip] = [h("figcaption"), h("div.tip", { hidden: true, role: "status" })];
  const [frame, ring] = [h("div.ring.faint", { hidden: true }), h("div.ring", { hidden: true })];
  let active;

  function under({ offsetX: x, offsetY: y }) {
    const header = (node) => hasHeader(node) && y < node.y + HEADER;
    return nodeAt(laid().chunks, x, y) ?? nodeAt(laid().tags.filter(header), x, y);
  }

  async function point(node) {
    if (node === active) return;
    active = node;
    let holder = node?.parent;
    while (holder && holder.kind !== "documents") holder = holder.parent;
    surround(ring, node);
    surround(frame, holder);
    if (node?.chunk == null) return void (tip.hidden = true);
    const content = await describe(node).catch((error) => error.message);
    if (node !== active) return;
    fill(tip, content).hidden = false;
    const box = canvas.getBoundingClientRect();
    const [below, left] = [box.top + node.y + node.dy + 10, box.left + node.x + Math.min(node.dx, 40) + 8];
    const top = below + tip.offsetHeight < innerHeight ? below : box.top + node.y - tip.offsetHeight - 10;
    tip.style.left = `${Math.max(4, Math.min(left, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.max(4, top)}px`;
  }

  canvas.onpointermove = (event) => point(under(event));
  canvas.onpointerleave = canvas.onblur = () => point();
  // A click's position is rounded, so it could fall on a neighbour of the chunk that was pointed at.
  canvas.onpointerdown = canvas.onpointermove;
  canvas.onclick = (event) => (active ?? under(event)) && choose(active ?? under(event));
  canvas.onkeydown = ({ key }) => {
    const { chunks } = laid();
    if (key === "Escape") back();
    else if (key === "Enter" && active) choose(active);
    else if (key in ARROWS)
      point(active ? (beside(chunks, active, ...ARROWS[key]) ?? active) : beside(chunks, ORIGIN, 1, 0));
    else return true;
    return false;
  };
  const element = h("figure.pane", {}, caption, h("div.stage", {}, canvas, frame, ring), tip);
  return { element, canvas, caption, reset: () => point() };
}

const ORIGIN = { x: 0, y: 0, dx: 0, dy: 0 };

function surround(element, node) {
  element.hidden = !node;
  if (node)
    Object.assign(element.style, {
      left: `${node.x}px`,
      top: `${node.y}px`,
      width: `${node.dx}px`,
      height: `${node.dy}px`,
    });
}

/** The nearest of the nodes that lie wholly in this direction. */
function beside(nodes, from, across, down) {
  const [x, y] = [from.x + (from.dx * (1 + across)) / 2, from.y + (from.dy * (1 + down)) / 2];
  let [best, least] = [null, Infinity];
  for (const node of nodes) {
    const ahead = across * (node.x + (across < 0) * node.dx - x) + down * (node.y + (down < 0) * node.dy - y);
    const aside = across
      ? Math.max(node.y - y, y - node.y - node.dy, 0)
      : Math.max(node.x - x, x - node.x - node.dx, 0);
    if (node !== from && ahead > -0.01 && ahead + 2 * aside < least) [best, least] = [node, ahead + 2 * aside];
  }
  return best;
}
