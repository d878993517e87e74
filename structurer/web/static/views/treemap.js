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
  const clear = () => change(Object.assign({ topic: "" }, ...SIDES.map((side) => optionsOf(side, {}))));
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
    const pick = (id) => change({ topic: id, ...(id && treemapOptions(topics.find((each) => each.id === id))) });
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
    const sides = SIDES.filter((side) => options[side] || options[`${side}-where`].length);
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

/** One side's query, as the service takes it, from the view's options. */
function queryOf(side, options) {
  const [text = "", kind] = [options[side], options[`${side}-kind`]];
  if (kind === "xpath") return { kind, text };
  const [tag, not_in, where, exact, stem] = ["in", "not-in", "where", "exact", "stem"].map(
    (name) => options[`${side}-${name}`],
  );
  return { kind: "keywords", text, tag, not_in, where, exact: Boolean(exact), stem: Boolean(stem) };
}

/** The reverse of `queryOf`. It names every option, so that none is left over from the query before. */
function optionsOf(side, { kind, text, tag, not_in, where, exact, stem }) {
  const named = { kind: kind === "xpath" && kind, in: tag, "not-in": not_in, where, exact, stem };
  return { [side]: text, ...Object.fromEntries(Object.entries(named).map(([name, own]) => [`${side}-${name}`, own])) };
}

/** The options that draw a topic or a search: as A anywhere, and as B in its tags or by its XPath. */
export function treemapOptions({ keywords, tags, not_in, where, exact, stem, xpath }) {
  const anywhere = { text: keywords, where, exact, stem };
  const inTags = tags.length || not_in.length ? { ...anywhere, tag: tags, not_in } : {};
  return { ...optionsOf("a", anywhere), ...optionsOf("b", xpath ? { kind: "xpath", text: xpath } : inTags) };
}

/** In words, all that a query asks for beside its text. */
function limitsOf({ tag = [], not_in = [], where = [], exact, stem }) {
  const named = (word, tags) => tags.length && `${word} ${tags.map((name) => `<${name}>`).join(" or ")}`;
  const conditions = where.length && `where ${where.join(" and ")}`;
  const limits = [named("in", tag), named("not in", not_in), conditions, exact && "exact", stem && "other word forms"];
  return limits.filter(Boolean).join(", ");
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
  const tag = tagMenu(outline.tags, ["", "anywhere"], () => (text.value || brought.where?.length) && run());
  kind.ariaLabel = `Kind of query ${letter}`;
  tag.ariaLabel = `Tag of query ${letter}`;

  // What a topic or a search brought, and the row has no control for.
  let brought = {};
  const chip = h("button.chip", { type: "button", title: "Remove", onclick: () => ((brought = {}), run()) });

  function adapt() {
    const isXPath = kind.value === "xpath";
    tag.hidden = isXPath || Boolean(brought.tag);
    chip.hidden = isXPath || !limitsOf(brought);
    chip.textContent = `${limitsOf(brought)} ×`;
    text.className = isXPath ? "monospace" : "";
    text.placeholder = side === "b" && !isXPath ? "a second query, to compare" : HINTS[kind.value];
  }
  return {
    element: h("div.query", {}, h("b.letter", {}, letter), kind, text, tag, chip),
    options() {
      const limits = kind.value === "keywords" && { ...brought, tag: brought.tag ?? tag.value };
      return optionsOf(side, { ...limits, kind: kind.value, text: text.value.trim() });
    },
    show(options) {
      const query = queryOf(side, options);
      const hasSeveralTags = query.tag?.length > 1;
      const only = (!hasSeveralTags && query.tag?.[0]) || "";
      brought = { ...query, tag: hasSeveralTags ? query.tag : undefined };
      [text.value, kind.value, tag.value] = [query.text, query.kind, only];
      // A shared link may name a tag that has been renamed since. The service follows it.
      if (tag.selectedIndex < 0) tag.append(h("option", { value: only, selected: true }, only));
      adapt();
    },
  };
}

function caption(query, found, letter) {
  const isAnywhere = query.kind === "keywords" && !query.tag.length && !query.not_in.length;
  return [
    h("b.letter", {}, letter),
    ` ${found.documents ? counted(found.documents, "document") : "No hit"}: `,
    h("b", {}, query.text || "any text"),
    ` ${[isAnywhere && "anywhere", limitsOf(query)].filter(Boolean).join(", ")}`.trimEnd(),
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
