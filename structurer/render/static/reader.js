// A document with its fields coloured.
import { button, h, percent, swatch } from "shared/dom.js";

/** By its path, or its name. */
export const tagAt = (outline, path) => outline.tags.find((tag) => tag.path === path || tag.name === path);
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

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

/** The text from about `start` to about `end`, in whole words, with "…" where it is cut. */
export function excerpt(text, start, end, highlights = []) {
  const slice = slicer(text);
  function wordStart(at) {
    const unit = slice(0, Math.max(at, 0)).length;
    if (unit >= text.length) return Infinity;
    const before = [...text.slice(WORDS.segment(text).containing(unit).index, unit)].length;
    // No word is this long, and a cut in a run of letters is better than an empty passage.
    return Math.max(before < 60 ? at - before : at, 0);
  }
  const [from, to] = [wordStart(start), wordStart(end)];
  return [from > 0 && "…", marked(slice, highlights, from, to), to < Infinity && "…"];
}

/** `current` is a chunk's place in the document, and `hits` tells by that place whether a query selected it. */
export function readerOf(outline, reading, { current, hits = () => false } = {}) {
  const slice = slicer(reading.text);

  function chunkOf({ start, end, p, heading, place }) {
    const classes = [heading && ".title", place === current && ".current", hits(place) && ".hit"].filter(Boolean);
    const text = marked(slice, clipped(reading.highlights, start, end), start, end);
    return h(`span.chunk${classes.join("")}`, { title: `Confidence ${percent(p)}` }, text);
  }
  function paragraphOf(chunks) {
    const parts = chunks.map((chunk, at) => [at > 0 && slice(chunks[at - 1].end, chunk.start), chunkOf(chunk)]);
    const name = chunks.every((chunk) => chunk.heading) ? "h4" : "p";
    return h(name, { dir: "auto", "data-kind": chunks[0].block?.kind }, parts);
  }
  const isNewParagraph = (a, b) => a.block !== b.block || (!a.block && slice(a.end, b.start).includes("\n"));
  function runOf(chunks) {
    const { path } = chunks[0];
    return h(
      "div.run",
      { vars: { colour: tagAt(outline, path)?.colour ?? "grey" } },
      h("span.name", { title: path }, path.split("/").at(-1)),
      divided(chunks, isNewParagraph).map(paragraphOf),
    );
  }

  const blockAt = (at) => reading.blocks.findLast(({ start, end }) => start <= at && at < end);
  const chunks = reading.chunks.map((chunk, place) => ({ ...chunk, place, block: blockAt(chunk.start) }));
  const columns = Object.entries(reading.columns).filter(([, value]) => value);
  return h(
    "article.reader",
    {},
    chunks.length ? divided(chunks, (a, b) => a.path !== b.path).map(runOf) : h("p.note", {}, "There is no text."),
    columns.length > 0 &&
      h(
        "dl",
        {},
        columns.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
      ),
  );
}

/** A phrase may run on into the next chunk. */
const clipped = (spans, start, end) =>
  spans
    .filter(([from, to]) => from < end && to > start)
    .map(([from, to]) => [Math.max(from, start), Math.min(to, end)]);

/** The items in runs, cut between any two neighbours for which `isCut` holds. */
function divided(items, isCut) {
  const runs = [];
  items.forEach((item, at) => (at && !isCut(items[at - 1], item) ? runs.at(-1).push(item) : runs.push([item])));
  return runs;
}

/** The top of an open document. */
export const readerHead = (id, close) => h("div.heading.pinned", {}, h("h3", {}, id), close && button("Close", close));

/** Brings the current chunk into view in the first of these, innermost first, that scrolls. The page stays put. */
export function showCurrent(...holders) {
  const holder = holders.find((each) => each.scrollHeight > each.clientHeight);
  if (!holder) return;
  const shown = holders[0].querySelector(".chunk.current") ?? holders[0];
  const below = shown.getBoundingClientRect().top - holder.getBoundingClientRect().top;
  holder.scrollTop = shown === holder ? 0 : holder.scrollTop + below - holder.clientHeight * 0.4;
}
