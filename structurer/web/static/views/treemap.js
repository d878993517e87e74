// The treemap, with one or two queries drawn on it.
import { button, counted, field, fill, h, number, percent, problem, select } from "shared/dom.js";
import { createTreemap } from "shared/treemap.js";
import { get, post } from "../api.js";
import { form, runner, submit, tagMenu } from "../widgets.js";

export const title = "Treemap";
const SIDES = ["a", "b"];
const HINTS = { keywords: 'words, "a phrase" or a prefix*', xpath: "//doc[has-words(., 'sea')]//s[@p < 0.6]" };

export async function mount(root, { outline, change, refresh, left }) {
  const map = await get("map");
  if (map.version !== outline.version) return void (await refresh());
  const rows = SIDES.map((side) => queryRow(side, outline, run));
  const needs = h("section.needs");
  const [summary, messages, holder] = [h("section", { "aria-live": "polite" }), h("div.monospace"), h("div.holder")];
  const progress = h("div.progress");
  const runOnce = runner(progress, left);
  const clear = () => change(Object.assign({ topic: "" }, ...rows.map((row) => row.blank)));
  const bar = form(
    "queries",
    run,
    rows.map((row) => row.element),
    h("div.bar", {}, submit("Highlight"), button("Clear", clear), progress),
  );
  fill(root, bar, messages, holder);

  const kept = new Map();
  function once(key, make) {
    if (!kept.has(key))
      kept.set(
        key,
        make().catch((error) => (kept.delete(key), Promise.reject(error))),
      );
    return kept.get(key);
  }
  const read = (id) => once(`document ${id}`, () => get("document", { id }));
  const column = (name) => once(`column ${name}`, () => get("map/column", { name }));
  const treemap = createTreemap(holder, { outline, map, read, column, change, summary: [needs, summary] });

  let [topic, asked, result, turn, isDrawn] = ["", "", null, 0, false];
  function run() {
    asked = "";
    change(Object.assign({}, ...rows.map((row) => row.options())));
  }

  async function offerTopics() {
    const topics = await get("topics");
    const pick = (id) => change({ topic: id, ...(id && queriesOf(topics.find((each) => each.id === id))) });
    const choices = [
      ["", "none: pick one to score the queries"],
      ...topics.map((each) => [each.id, `${each.id}: ${each.need}`]),
    ];
    fill(needs, topics.length > 0 && field("Topic", select(choices, topic, pick)));
  }

  return async (options) => {
    const mine = ++turn;
    topic = options.topic ?? "";
    needs.querySelectorAll("select").forEach((menu) => (menu.value = topic));
    const sides = SIDES.filter((side) => options[side]);
    const [queries, letters] = [sides.map((side) => queryOf(side, options)), sides.map((side) => side.toUpperCase())];
    const request = { queries, topic: topic || null };
    const key = JSON.stringify([sides, request]);
    if (key !== asked) {
      rows.forEach((row) => row.show(options));
      holder.setAttribute("aria-busy", "true");
      if (!isDrawn && queries.length) treemap.show(options);
      const compare = async (signal) => (queries.length ? post("compare", request, signal) : null);
      const outcome = await runOnce(key, compare).catch((error) => error);
      if (mine !== turn) return;
      [asked, result] = [key, outcome instanceof Error ? null : outcome];
      fill(messages, outcome instanceof Error && problem(outcome));
      if (result && result.version !== outline.version) return void refresh();
    }
    holder.removeAttribute("aria-busy");
    fill(summary, result && comparison(result, letters, map.ids.length < outline.documents));
    await treemap.show(
      options,
      result?.queries.map((found, place) => ({
        ...found,
        letter: letters[place],
        label: caption(queries[place], found, letters[place]),
      })),
    );
    if (isDrawn) return;
    isDrawn = true;
    offerTopics().catch((error) => fill(needs, h("span.note", { title: error.message }, "The topics cannot be read.")));
    // The first XPath would wait for a worker to start.
    post("xpath", { expression: "0" }).then(
      () => performance.mark("xpath ready"),
      () => {},
    );
  };
}

function queryOf(side, options) {
  const kind = options[`${side}-kind`] === "xpath" ? "xpath" : "keywords";
  return { kind, text: options[side], tag: (kind === "keywords" && options[`${side}-in`]) || null };
}

function queriesOf({ keywords, tags, xpath }) {
  const [isOneTag, inAnyTag] = [tags.length === 1 && !xpath, tags.map((tag) => `${tag}:(${keywords})`).join(" OR ")];
  const b = { b: xpath || (isOneTag ? keywords : inAnyTag), "b-kind": xpath && "xpath", "b-in": isOneTag && tags[0] };
  return { a: keywords, "a-kind": "", "a-in": "", ...b };
}

function queryRow(side, outline, run) {
  const letter = side.toUpperCase();
  const text = h("input", { type: "search", name: side, spellcheck: false, "aria-label": `Query ${letter}` });
  const kind = select(
    [
      ["keywords", "Keywords"],
      ["xpath", "XPath"],
    ],
    "keywords",
    adapt,
  );
  const tag = tagMenu(outline.tags, ["", "anywhere"], () => text.value && run());
  kind.ariaLabel = `Kind of query ${letter}`;
  tag.ariaLabel = `Tag of query ${letter}`;

  function adapt() {
    tag.hidden = kind.value === "xpath";
    text.className = tag.hidden ? "monospace" : "";
    text.placeholder = side === "b" && !tag.hidden ? "a second query, to compare" : HINTS[kind.value];
  }
  const named = (value, own, within) => ({ [side]: value, [`${side}-kind`]: own, [`${side}-in`]: within });
  return {
    element: h("div.query", {}, h("b.letter", {}, letter), kind, text, tag),
    blank: named("", "", ""),
    options: () => (tag.hidden ? named(text.value.trim(), "xpath", "") : named(text.value.trim(), "", tag.value)),
    show(options) {
      const query = queryOf(side, options);
      [text.value, kind.value, tag.value] = [query.text ?? "", query.kind, query.tag ?? ""];
      // A shared link may name a tag that has been renamed since. The service follows it.
      if (tag.selectedIndex < 0) tag.append(h("option", { value: query.tag, selected: true }, query.tag));
      adapt();
    },
  };
}

function caption({ kind, text, tag }, found, letter) {
  const where = kind === "xpath" ? "" : tag ? ` in <${tag}>` : " anywhere";
  return [
    h("b.letter", {}, letter),
    ` ${found.documents ? counted(found.documents, "document") : "No hit"}: `,
    h("b", {}, text),
    where,
  ];
}

function comparison({ queries, shared_documents: shared, judged_by: judges, pooled }, letters, isMapSampled) {
  const row = (label, cell) =>
    h(
      "tr",
      {},
      h("td", {}, label),
      queries.map((found) => h("td.number", {}, cell(found))),
    );
  const isJudged = queries.some(({ score }) => score && score.unjudged < score.returned);
  return [
    h(
      "table.legend.comparison",
      {},
      h(
        "tr",
        {},
        h("th", {}, "Hits"),
        letters.map((letter) => h("th.number", {}, letter)),
      ),
      row("Documents", (found) => number(found.documents)),
      queries.length > 1 && [
        row("in both", () => number(shared)),
        row("in this one only", (found) => number(found.documents - shared)),
      ],
      row("Chunks", (found) => number(found.chunks)),
      isMapSampled && row("drawn, from the sample", (found) => number(found.marks.length)),
      isJudged && [
        row(h("b", {}, "Precision"), ({ score }) => h("b", {}, percent(score.precision))),
        row(h("b", {}, pooled ? "Pooled recall" : "Recall"), ({ score }) => h("b", {}, percent(score.recall))),
        row("Unjudged documents", ({ score }) => number(score.unjudged)),
      ],
    ),
    judges &&
      h("p.note", {}, isJudged ? `Judged by ${judges.replace(/\.$/, "")}.` : "None of these hits is judged yet."),
  ];
}
