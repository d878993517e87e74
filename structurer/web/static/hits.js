// What a search finds, in three shapes: a card for each hit, a concordance, and counts as a chart.
import { button, counted, field, h, number, percent, select, singleClick } from "shared/dom.js";
import { excerpt, tagLabel } from "shared/reader.js";
import { link, pager } from "./widgets.js";

const PASSAGES = 3;
export const SIDE = 70;
const REASONS = 3;
const BARS = 40;

/** `open(start)` opens the document at a passage. With `marking`, the hit can be marked right or wrong. */
export function hitCard(outline, { id, passages, copies = [], why = [] }, open, marking) {
  function passage({ path, start, text, highlights }, place) {
    const [from, to] = highlights[0] ?? [0, 0];
    const words = excerpt(text, from - 140, to + 220, highlights);
    return [
      path !== passages[place - 1]?.path && tagLabel(outline, path),
      button(words, () => open(start), { className: "snippet", dir: "auto" }),
    ];
  }
  const mark = (label, list, other) =>
    button(
      label,
      singleClick(() => marking.mark(list, other)),
      {
        className: label.toLowerCase(),
        "aria-pressed": marking.asked[list].includes(id),
        "aria-label": `${label}: ${id}`,
      },
    );
  const facts = [
    id,
    passages.length > PASSAGES && `${PASSAGES} of ${passages.length} chunks`,
    copies.length > 0 && `and ${counted(copies.length, "document")} with the same text`,
  ];
  const reasons = why.toSorted((a, b) => Math.abs(b.weight) - Math.abs(a.weight)).map(reasonOf);
  const start = passages[0]?.start ?? 0;
  const onclick = ({ target }) => target.closest("button") || open(start);
  return h(
    "div.hit-card",
    { "data-id": id, "data-start": start, onclick },
    h(
      "div.heading",
      {},
      h("span.note", {}, facts.filter(Boolean).join(" · ")),
      marking && h("span.marks", {}, mark("Right", "relevant", "irrelevant"), mark("Wrong", "irrelevant", "relevant")),
    ),
    passages.slice(0, PASSAGES).map(passage),
    why.length > 0 && h("p.note.why", { title: reasons.join("\n") }, "Why: ", reasons.slice(0, REASONS).join(" · ")),
  );
}

const reasonOf = ({ evidence, weight, detail }) =>
  `${evidence}${detail ? ` (${detail})` : ""} ${weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(2)}`;

/** `open(line)` opens its document at the match. */
export function concordance(outline, lines, open) {
  function row(line) {
    const id = link("search", { doc: line.id, at: String(line.offset) }, line.id);
    Object.assign(id, { title: `${line.id}, offset ${line.offset}`, onclick: () => (open(line), false) });
    // A side that has its full width was cut, perhaps inside a word.
    const whole = (side, cut) => ([...side].length < SIDE ? side : side.replace(cut, "")).replace(/\s/g, " ");
    const [left, right] = [whole(line.left, /^\S{0,20}\s/), whole(line.right, /\s\S{0,20}$/)];
    const parts = [h("span.left", {}, left), h("mark", {}, line.match), h("span.right", {}, right)];
    return h(
      "tr",
      {},
      h("td", {}, id),
      h("td", {}, tagLabel(outline, line.tag)),
      h("td.line", {}, h("span", {}, parts)),
    );
  }
  const heads = ["document", "tag", ""].map((head) => h("th", {}, head));
  return h("div.sheet", {}, h("table.concordance", {}, h("tr", {}, heads), lines.map(row)));
}

/** A bar for each value of a column, a page of them at a time. `bars` is "rate", or else they show the hits. */
export function chart(outline, counts, { by: column, bars = "", offset }, change) {
  const measure = bars === "rate" ? "rate" : "hits";
  const longest = counts.reduce((most, count) => Math.max(most, count[measure]), 0) || 1;
  const isTag = column === "tag" && !outline.columns.includes(column);
  const label = (value) => (isTag ? tagLabel(outline, value) : value || h("span.note", {}, "no value"));
  const row = (count) =>
    h(
      "tr",
      {},
      h("td", {}, label(count.value)),
      [number(count.hits), number(count.documents), percent(count.rate)].map((cell) => h("td.number", {}, cell)),
      h("td", {}, h("span.length", { vars: { share: count[measure] / longest } })),
    );
  const heads = [h("th", {}, column), ["hits", "documents", "rate", ""].map((head) => h("th.number", {}, head))];
  const columns = [...new Set(["tag", ...outline.columns])].map((name) => [name, name]);
  const measures = [
    ["", "hits"],
    ["rate", "rate"],
  ];
  return [
    h(
      "div.bar",
      {},
      field(
        "Count by",
        select(columns, column, (by) => change({ by, offset: "" })),
      ),
      field(
        "Bars show",
        select(measures, bars, (chosen) => change({ bars: chosen })),
      ),
    ),
    h("div.sheet.counts", {}, h("table.chart", {}, h("tr", {}, heads), counts.slice(offset, offset + BARS).map(row))),
    pager(offset, BARS, counts.length, (to) => change({ offset: to })),
  ];
}
