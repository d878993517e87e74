// A document with its fields coloured.
import { h, percent, swatch } from "./dom.js";

export const tagAt = (outline, path) => outline.tags.find((tag) => tag.path === path);
export const tagLabel = (outline, path) =>
  h("span.tag", { title: path }, swatch(tagAt(outline, path)?.colour), path.split("/").at(-1));

/** The service counts code points, and JavaScript's strings do not. */
export function slicer(text) {
  const points = /[\ud800-\udbff]/.test(text) ? [...text] : null;
  return (start, end) => (points ? points.slice(start, end).join("") : text.slice(start, end));
}

export function marked(slice, highlights, start = 0, end = Infinity) {
  const parts = [];
  for (const [from, to] of highlights) {
    if (from < start || to > end) continue;
    parts.push(slice(start, from), h("mark", {}, slice(from, to)));
    start = to;
  }
  return [...parts, slice(start, end)];
}

/** `hits` tells, by a chunk's place in the document, whether a query selected it. */
export function readerOf(outline, reading, { current, hits = () => false } = {}) {
  const slice = slicer(reading.text);
  const runs = [];
  reading.chunks.forEach((chunk, place) => {
    const isNew = runs.at(-1)?.path !== chunk.path;
    if (isNew) runs.push({ path: chunk.path, parts: [] });
    else runs.at(-1).parts.push(slice(reading.chunks[place - 1].end, chunk.start));
    const selector = `span.chunk${place === current ? ".current" : ""}${hits(place) ? ".hit" : ""}`;
    const text = marked(slice, reading.highlights, chunk.start, chunk.end);
    runs.at(-1).parts.push(h(selector, { title: `Confidence ${percent(chunk.p)}` }, text));
  });
  const columns = Object.entries(reading.columns).filter(([, value]) => value);
  const run = ({ path, parts }) =>
    h(
      "div.run",
      { vars: { colour: tagAt(outline, path)?.colour ?? "grey" } },
      h("span.name", { title: path }, path.split("/").at(-1)),
      h("p", { dir: "auto" }, parts),
    );
  return h(
    "article.reader",
    {},
    runs.length ? runs.map(run) : h("p.note", {}, "There is no text."),
    columns.length > 0 &&
      h(
        "dl",
        {},
        columns.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
      ),
  );
}
