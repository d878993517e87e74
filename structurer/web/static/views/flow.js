// The flow graph, and the tree that comes of it.
import { button, field, fill, h, problem } from "../../shared/dom.js";
import { download, getElement } from "../api.js";
import { loader } from "../widgets.js";

export function mount(root, { change }) {
  const [graph, tree, shown, messages] = [h("figure", { tabIndex: 0 }), h("figure"), h("output"), h("div")];
  const slider = h("input", {
    type: "range",
    min: 50,
    max: 100,
    oninput: () => change({ share: slider.value }, { replace: true }),
  });
  const share = () => ({ share: slider.value / 100 });
  const saver = (label, path, parameters) =>
    button(label, async ({ target }) => {
      target.disabled = true;
      await download(path, parameters?.()).then(
        () => fill(messages),
        (error) => fill(messages, problem(error)),
      );
      target.disabled = false;
    });
  fill(
    root,
    h(
      "div",
      {},
      h("h2", {}, "How the tags came about"),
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
      saver("Flow graph (SVG)", "flow.svg", share),
      saver("Tree (SVG)", "tree.svg"),
      saver("Report (HTML)", "report.html"),
    ),
    messages,
    h("div.figures", {}, graph, tree),
  );
  loader(tree)(() => getElement("tree.svg"));
  const load = loader(graph);
  return (options) => {
    slider.value = options.share ?? 75;
    fill(shown, `${slider.value}%`);
    return load(() => getElement("flow.svg", share()));
  };
}
