// The treemap with its controls, legend and reader, for the workbench and the report alike.
import { colourChoices, colouringOf } from "shared/colouring.js";
import { button, counted, field, fill, h, number, percent, problem, select, swatch } from "shared/dom.js";
import { layoutOf } from "shared/layout.js";
import { paint } from "shared/paint.js";
import { createPane } from "shared/pane.js";
import { excerpt, readerHead, readerOf, showCurrent, slicer, tagLabel } from "shared/reader.js";

const ZOOMED_OUT = { zoom: "", doc: "", chunk: "", deep: "" };

/**
 * `read(id)` and `column(name)` resolve to a document and a column's values. The treemap asks for new options with
 * `change(options)`, and gets them through `show`. `summary` goes above the legend.
 */
export function createTreemap(root, { outline, map, read, column, change, summary }) {
  map.owners = new Int32Array(map.leaves.length);
  map.ids.forEach((_, place) => map.owners.fill(place, map.first_chunks[place], map.first_chunks[place + 1]));
  const leaves = outline.tags.filter((tag) => tag.colour);
  const choices = {
    nest: [
      ["tag", "tag, then document"],
      ["document", "document, then tag"],
    ],
    size: [
      ["words", "words"],
      ["entropy", "entropy"],
      ["equal", "equal"],
    ],
    colour: colourChoices(outline, map),
  };
  const menus = Object.entries(choices).map(([name, own]) => select(own, "", (value) => change({ [name]: value })));
  const [crumbs, legend, opened] = [h("nav.crumbs", { "aria-label": "Zoom" }), h("section"), h("section.opened")];
  const key = h("div", { role: "group", "aria-label": "Key" });
  const panes = [0, 1].map(() => createPane({ laid: () => laid, describe, choose, back }));
  const stage = h(
    "div.panes",
    {},
    panes.map((pane) => pane.element),
  );
  const controls = ["Nest by", "Size", "Colour"].map((label, place) => field(label, menus[place]));
  fill(
    root,
    h(
      "div.treemap",
      {},
      h("div.main", {}, h("div.bar", {}, controls, crumbs), stage, key, h("p.note", {}, scope())),
      h("aside", {}, summary, legend, opened),
    ),
  );

  let [laid, laidFor, turn] = [{ chunks: [], tags: [] }, "", 0];
  let view, colouring, queries, textOf;
  new ResizeObserver(() => view && laidFor !== layoutKey() && draw()).observe(stage);

  function scope() {
    const shown = `${counted(map.ids.length, "document")} and ${counted(map.leaves.length, "chunk")}`;
    return map.ids.length < outline.documents
      ? `A random sample: ${shown}, of ${number(outline.documents)} and ${number(outline.chunks)}.`
      : `All ${shown}.`;
  }

  /** `shown` has a {letter, label, marks, leaves} for each query. */
  async function show(options, shown = []) {
    const mine = ++turn;
    const [nest, size, colour] = Object.entries(choices).map(
      ([name, own], place) =>
        (menus[place].value = own.some(([value]) => value === options[name]) ? options[name] : own[0][0]),
    );
    const place = map.ids.indexOf(options.doc);
    let reading, values, failure;
    try {
      [reading, values] = await Promise.all([
        options.doc && read(options.doc),
        colour[0] === "@" && column(colour.slice(1)),
      ]);
    } catch (error) {
      failure = problem(error);
    }
    if (mine !== turn) return;
    const tag = outline.tags.find((each) => String(each.id) === options.zoom);
    view = { nest, size, tag, document: reading && options.deep && place >= 0 ? place : null };
    colouring = colouringOf(colour[0] === "@" && !values ? "tag" : colour, outline, map, values);
    queries = shown.map((query) => ({ ...query, flags: flagsOf(query.marks) }));
    const [first, slice] = [map.first_chunks[place], slicer(reading?.text ?? "")];
    textOf =
      view.document == null
        ? null
        : (chunk) => slice(reading.chunks[chunk - first].start, reading.chunks[chunk - first].end);
    panes.forEach((pane, own) => {
      pane.element.hidden = own >= Math.max(queries.length, 1);
      // Always there, so that a first query needs no new layout.
      fill(pane.caption, queries[own]?.label ?? h("span.hint", {}, "Point at a chunk to read it. Click to zoom in."));
    });
    menus[2].disabled = queries.length > 0;
    fill(key, !queries.length && colouring.legend).hidden = !key.firstChild;
    draw();
    showCrumbs();
    showLegend();
    const hits = (own) => place >= 0 && queries.some((query) => query.flags[first + own]);
    fill(
      opened,
      failure,
      reading && [
        readerHead(reading.id, () => change({ doc: "", chunk: "", deep: "" })),
        place < 0 && h("p.note", {}, "This document is not in the sample that the treemap draws."),
        readerOf(outline, reading, { current: Number(options.chunk || NaN), hits }),
      ],
    );
    if (reading) showCurrent(opened, opened.parentNode);
  }

  function flagsOf(marks) {
    const flags = new Uint8Array(map.leaves.length);
    for (const chunk of marks) flags[chunk] = 1;
    return flags;
  }

  function layoutKey() {
    const { clientWidth, clientHeight } = panes[0].canvas;
    return [view.nest, view.size, view.tag?.id, view.document, clientWidth, clientHeight].join();
  }

  function draw() {
    const { clientWidth, clientHeight } = panes[0].canvas;
    if (!clientWidth || !clientHeight) return;
    if (laidFor !== layoutKey()) {
      [laid, laidFor] = [layoutOf(outline, map, view, clientWidth, clientHeight), layoutKey()];
      panes.forEach((pane) => pane.reset());
    }
    panes.forEach(
      (pane, own) => pane.element.hidden || paint(pane.canvas, laid, colouring, queries[own]?.flags, textOf),
    );
    performance.mark(queries.length ? "highlight drawn" : "treemap drawn");
  }

  function showCrumbs() {
    const steps = [
      ["Whole corpus", ZOOMED_OUT],
      view.tag && [view.tag.name, { deep: "" }],
      view.document != null && [map.ids[view.document]],
    ].filter(Boolean);
    const step = ([label, to], place) =>
      place + 1 < steps.length ? [button(label, () => change(to)), "›"] : h("b", {}, label);
    fill(crumbs, steps.length > 1 && steps.map(step));
  }

  function showLegend() {
    const cells = (tag) =>
      queries.length
        ? queries.map((query) => number(tag.leaves.reduce((sum, leaf) => sum + query.leaves[leaf], 0)))
        : [percent(tag.chunks / (outline.chunks || 1))];
    const zoom = (tag) => change({ ...ZOOMED_OUT, zoom: tag === view.tag ? "" : String(tag.id) });
    const row = (tag) =>
      h(
        "tr",
        {},
        h(
          "td",
          { vars: { depth: tag.depth } },
          button([swatch(key.hidden ? tag.colour : null), tag.name], () => zoom(tag), {
            "aria-pressed": tag === view.tag,
            title: "Zoom to this tag",
          }),
        ),
        cells(tag).map((cell) => h("td.number", {}, cell)),
      );
    const heads = queries.length ? queries.map((query) => query.letter) : ["chunks"];
    fill(
      legend,
      h(
        "table.legend",
        {},
        h(
          "tr",
          {},
          h("th", {}, queries.length ? "Chunks hit, by tag" : "Tags"),
          heads.map((head) => h("th.number", {}, head)),
        ),
        outline.tags.map(row),
      ),
    );
  }

  async function describe({ chunk }) {
    const place = map.owners[chunk];
    const reading = await read(map.ids[place]);
    const { start, end } = reading.chunks[chunk - map.first_chunks[place]];
    const facts = [
      counted(map.words[chunk], "word"),
      `entropy ${map.entropy[chunk] / 100}`,
      `confidence ${map.confidence[chunk]}%`,
    ];
    return [
      h("div.heading", {}, tagLabel(outline, leaves[map.leaves[chunk]].path), h("span.note", {}, reading.id)),
      h("p", { dir: "auto" }, excerpt(slicer(reading.text)(start, end), 0, 600)),
      h("div.note", {}, [...facts, colouring.says?.(chunk)].filter(Boolean).join(" · ")),
    ];
  }

  function choose({ tag, chunk }) {
    if (tag) return change({ zoom: String(tag.id), deep: "" });
    const place = map.owners[chunk];
    const toLeaf = view.nest === "tag" && !view.tag?.colour && view.document == null;
    const zoom = toLeaf ? { zoom: String(leaves[map.leaves[chunk]].id) } : { deep: "1" };
    change({ doc: map.ids[place], chunk: String(chunk - map.first_chunks[place]), ...zoom });
  }

  function back() {
    change(view.document == null ? ZOOMED_OUT : { deep: "" });
  }

  return { show };
}
