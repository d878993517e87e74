// The flow graph, and the tree that comes of it.
import { field, fill, h } from "shared/dom.js";
import { getElement } from "../api.js";
import { loader, saver, within } from "../widgets.js";

export const title = "Flow";

export function mount(root, { change }) {
  const [graph, tree, shown, messages] = [h("figure", { tabIndex: 0 }), h("figure"), h("output"), h("div")];
  const slider = h("input", {
    type: "range",
    min: 50,
    max: 100,
    oninput: () => change({ share: slider.value }, { replace: true }),
  });
  const share = () => ({ share: slider.value / 100 });
  fill(
    root,
    h(
      "div",
      {},
      h("h2", {}, "How the chunks divide"),
      h(
        "p.lead",
        {},
        "The chunks are divided into 2, 3, 4… clusters. Clusters that persist from rung to rung make good tags.",
      ),
    ),
    h(
      "div.bar",
      {},
      field("Share of chunks shown", slider),
      shown,
      h("span.push", {}, "Save"),
      saver("Flow graph (SVG)", messages, () => ["flow.svg", share()]),
      saver("Tree (SVG)", messages, () => ["tree.svg"]),
      saver("Report (HTML)", messages, () => ["report.html", share()]),
    ),
    messages,
    h("div.figures", {}, graph, tree),
  );
  loader(tree)(() => getElement("tree.svg"));
  const load = loader(graph);
  return (options) => {
    slider.value = within(options.share, 50, 100, 75);
    fill(shown, `${slider.value}%`);
    return load(() => getElement("flow.svg", share()));
  };
}
