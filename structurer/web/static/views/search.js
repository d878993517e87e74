// Keyword search: what is asked, the tags as filters, and reading a hit. ../hits.js shows what is found.
import { button, counted, field, fill, h, number, problem, select, swatch } from "shared/dom.js";
import { readerHead, readerOf, showCurrent, slicer } from "shared/reader.js";
import { get, post } from "../api.js";
import { chart, concordance, hitCard, SIDE } from "../hits.js";
import { empty, form, judgeName, link, loader, offsetOf, pager, saver, submit, tabs } from "../widgets.js";
import { treemapOptions } from "./treemap.js";

export const title = "Search";
const PAGE = 20;
const LINES = 50;
/** With more tags than this, those without a hit are left out. */
const FEW_TAGS = 16;
const FIRST_PAGE = { offset: "", doc: "", at: "" };
const SHAPES = [
  ["", "Hits"],
  ["concordance", "Concordance"],
  ["counts", "Counts"],
];
const SORTS = [
  ["", "rank"],
  ["left", "the words before"],
  ["right", "the words after"],
];

export function mount(root, { outline, readOnly, change }) {
  const words = h("input.wide", {
    type: "search",
    name: "q",
    "aria-label": "Keywords",
    placeholder: 'words, "a phrase", a prefix*, this OR that',
  });
  const need = h("input.wide", {
    type: "search",
    name: "need",
    placeholder: "what you want, in a sentence: it orders the hits",
  });
  const [exact, stem] = [0, 1].map(() => h("input", { type: "checkbox", onchange: run }));
  const columns = h(
    "datalist",
    { id: "columns" },
    outline.columns.map((name) => h("option", { value: `${name}=` })),
  );
  const [conditions, messages, results, reader] = [h("span.where"), h("div"), h("div.results"), h("aside.stack")];
  const [loadResults, loadReader] = [loader(results, failed), loader(reader)];
  let shown;

  /** A link may name a tag or a document that is gone, and then there is no table to take it off in. */
  function failed(error) {
    const none = { in: [], "not-in": [], relevant: [], irrelevant: [] };
    const isAnySet = Object.keys(none).some((list) => shown?.[list].length);
    return h(
      "div.stack",
      {},
      problem(error),
      isAnySet &&
        h(
          "div",
          {},
          button("Clear tags and marks", () => change(none)),
        ),
    );
  }

  function run() {
    const where = [...conditions.querySelectorAll("input")].map((box) => box.value.trim());
    const asked = {
      q: words.value.trim(),
      need: need.value.trim(),
      exact: exact.checked && "1",
      stem: stem.checked && "1",
      where,
    };
    // Marks say what meets one need, and would mislead the search for another.
    const isAnother = asked.q !== (shown?.q ?? "") && asked.need === "";
    shown = null;
    change({ ...asked, ...FIRST_PAGE, ...(isAnother && { relevant: [], irrelevant: [] }) });
  }
  const tick = (box, label) => h("label.field", {}, box, h("span", {}, label));
  fill(
    root,
    form(
      "asking",
      run,
      h("div.bar", {}, words, submit("Search"), tick(exact, "Match accents"), tick(stem, "Match word forms")),
      h("div.bar", {}, field("Need", need), outline.columns.length > 0 && [conditions, columns]),
    ),
    messages,
    h("div.columns", {}, results, reader),
  );

  /** A box for each condition, and an empty one for the next. */
  function showConditions(where) {
    const focused = conditions.contains(document.activeElement) && document.activeElement.name;
    const boxes = [...where, ""].map((value, at) =>
      h("input", {
        type: "search",
        name: `where ${at}`,
        value,
        placeholder: "column=value",
        title: "Or <, <=, >, >= or !=",
      }),
    );
    boxes.forEach((box) => box.setAttribute("list", columns.id));
    fill(
      conditions,
      boxes.map((box, at) => field(at ? "and" : "Where", box)),
    );
    boxes.find((box) => box.name === focused)?.focus();
  }

  function filters(found, asked) {
    const turn = (to) => change({ ...to, ...FIRST_PAGE });
    function box(option, other, { name }, label) {
      const without = (list) => asked[list].filter((each) => each !== name);
      const onchange = ({ target }) =>
        turn({ [option]: [...without(option), target.checked && name], [other]: without(other) });
      return h(
        "td.tick",
        {},
        h("input", {
          type: "checkbox",
          checked: asked[option].includes(name),
          onchange,
          "aria-label": `${label} ${name}`,
        }),
      );
    }
    function row(tag) {
      const total = found.tags[tag.path] ?? 0;
      const only = button([swatch(tag.colour), tag.name], () => turn({ in: [tag.name], "not-in": [] }), {
        "aria-pressed": asked.in.includes(tag.name),
        disabled: !total,
        title: "Only inside this tag",
      });
      const ticks = [box("in", "not-in", tag, "Inside"), box("not-in", "in", tag, "Not inside")];
      return h("tr", {}, h("td", { vars: { depth: tag.depth } }, only), h("td.number", {}, number(total)), ticks);
    }
    const isListed = ({ name, path }) =>
      outline.tags.length <= FEW_TAGS || found.tags[path] || [...asked.in, ...asked["not-in"]].includes(name);
    const isAnywhere = !asked.in.length && !asked["not-in"].length;
    const anywhere = button("anywhere", () => turn({ in: [], "not-in": [] }), { "aria-pressed": isAnywhere });
    return h(
      "table.legend",
      {},
      h(
        "tr",
        {},
        h("th", {}, "Search inside"),
        h("th.number", { title: "Documents" }, "docs"),
        h("th.tick", {}, "in"),
        h("th.tick", {}, "not"),
      ),
      h("tr", {}, h("td", {}, anywhere), h("td.number", {}, number(found.anywhere))),
      outline.tags.filter(isListed).map(row),
    );
  }

  function topicForm(asked) {
    const id = h("input", { required: true, size: 14, value: asked.q?.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "" });
    const wish = h("input.wide", { required: true, value: asked.need ?? "" });
    const judge = h("input", { required: true, size: 12, maxLength: 100, value: judgeName.get() });
    const [marks, verdict] = [asked.relevant.length + asked.irrelevant.length, h("div")];
    async function save() {
      const body = {
        ...parametersOf(asked),
        id: id.value.trim(),
        need: wish.value.trim(),
        judge: marks ? judge.value.trim() : null,
      };
      try {
        const topic = await post("topics", body);
        const saved = `Saved the topic “${topic.id}”${marks ? `, with ${counted(marks, "judgement")}` : ""}. `;
        fill(messages, h("p.done", {}, saved, link("judge", { test: "search", only: topic.id }, "Judge its hits")));
      } catch (error) {
        fill(verdict, problem(error));
      }
    }
    const fields = [field("Topic id", id), field("The need", wish), marks > 0 && field("Who marked", judge)];
    fill(
      messages,
      form(
        "bar.editor.asking-topic",
        save,
        fields,
        submit("Save topic"),
        button("Cancel", () => fill(messages)),
      ),
      verdict,
    );
    id.focus();
  }

  function card(hit, asked) {
    const mark = (list, other) => {
      const without = (own) => asked[own].filter((each) => each !== hit.id);
      change({ [list]: [...without(list), !asked[list].includes(hit.id) && hit.id], [other]: without(other) });
    };
    const open = (at) => change({ doc: hit.id, at: String(at) }, { replace: true });
    return hitCard(outline, hit, open, asked && { asked, mark });
  }

  /** What to ask the service for, and how to show its answer, for each of the SHAPES. */
  function shapeOf(asked, offset) {
    const turnTo = (to) => change({ ...FIRST_PAGE, offset: to });
    if (asked.shape === "concordance" && asked.q) {
      const menu = field(
        "Sort by",
        select(SORTS, asked.sort ?? "", (sort) => change({ sort, offset: "" })),
      );
      const open = ({ id, offset: at }) => change({ doc: id, at: String(at) }, { replace: true });
      return [
        { format: "concordance", sort: asked.sort, width: SIDE, offset, limit: LINES },
        ({ lines, uses }) => [
          h("div.bar", {}, menu, h("span.note", {}, counted(uses, "use"))),
          concordance(outline, lines, open),
          pager(offset, LINES, uses, turnTo),
        ],
      ];
    }
    if (asked.shape === "counts") {
      const by = asked.by ?? "tag";
      return [{ by, limit: 0 }, ({ counts }) => chart(outline, counts, { by, bars: asked.bars, offset }, change)];
    }
    return [
      { offset, limit: PAGE, distinct: true },
      ({ hits, distinct }) => [hits.map((hit) => card(hit, asked)), pager(offset, PAGE, distinct, turnTo)],
    ];
  }

  async function search(asked) {
    const [parameters, [more, body]] = [parametersOf(asked), shapeOf(asked, offsetOf(asked))];
    const found = await get("search", { ...parameters, ...more });
    const places = [
      ["in", asked.in],
      ["not in", asked["not-in"]],
    ].filter(([, tags]) => tags.length);
    const where = places.map(([word, tags]) => ` ${word} ${tags.map((tag) => `<${tag}>`).join(" or ")}`).join(",");
    const isDrawable = asked.q || asked.where.length > 0;
    const drawn = treemapOptions({ ...parameters, keywords: parameters.q, tags: parameters.tag });
    const marks = asked.relevant.length + asked.irrelevant.length;
    const favoured = found.favoured
      .map(({ tag, share }) => `${tag.split("/").at(-1)} ${Math.round(100 * share)}%`)
      .join(", ");
    const advice = found.anywhere
      ? `${counted(found.anywhere, "document")} match elsewhere.`
      : "Words match whole. End one with * to match its start.";
    const csv = () => ["search", { ...parameters, format: "csv", show: outline.columns }, "hits.csv"];
    return [
      h("div.filters", {}, filters(found, asked)),
      h(
        "div.stack",
        {},
        h(
          "div.bar",
          {},
          h("h2", { role: "status" }, counted(found.total, "document"), where),
          found.total > 0 && isDrawable && h("span.push", {}, link("treemap", drawn, "Show on the treemap")),
        ),
        h(
          "p.note.reading",
          {},
          [found.reading && `Read as: ${found.reading}`, favoured && `Favoured: ${favoured}`, ...found.notes]
            .filter(Boolean)
            .join(" · "),
        ),
        marks > 0 &&
          h(
            "p.note.actions",
            {},
            `The order has learnt from ${counted(marks, "mark")}. `,
            button("Clear marks", () => change({ relevant: [], irrelevant: [] })),
          ),
        h(
          "div.bar",
          {},
          tabs(
            SHAPES.filter(([shape]) => asked.q || shape !== "concordance"),
            asked.shape ?? "",
            (shape) => change({ shape, ...FIRST_PAGE }),
          ),
          found.total > 0 &&
            h(
              "span.actions.push",
              {},
              saver("Download CSV", messages, csv),
              !readOnly && asked.q && button("Save as topic", () => topicForm(asked)),
            ),
        ),
        found.total ? body(found) : empty(`No hit. ${advice}`),
      ),
    ];
  }

  async function browse(offset) {
    const { total, documents } = await get("documents", { offset, limit: PAGE });
    const passageOf =
      (text) =>
      ({ path, start, end }) => ({ path, start, text: slicer(text)(start, end), highlights: [] });
    return h(
      "div.stack",
      {},
      h("h2", {}, `All ${counted(total, "document")}`),
      h(
        "p.note",
        {},
        "Type some words. Each tag then shows how many documents have them there, and can be ticked or ruled out.",
      ),
      documents.map(({ id, text, chunks }) => card({ id, passages: chunks.slice(0, 2).map(passageOf(text)) })),
      pager(offset, PAGE, total, (to) => change({ ...FIRST_PAGE, offset: to })),
    );
  }

  /** The document that the URL names. Where there is room, the first hit is open until another is chosen. */
  async function read(doc, at, asked) {
    const cards = [...results.querySelectorAll(".hit-card")];
    const [id, start] = doc ? [doc, at] : [cards[0]?.dataset.id, cards[0]?.dataset.start];
    cards.forEach((each) => each.setAttribute("aria-current", each.dataset.id === id));
    reader.classList.toggle("opened", Boolean(doc));
    await loadReader(async () => {
      if (id == null) return null;
      const reading = await get("document", { id, q: asked.q, exact: asked.exact, stem: asked.stem });
      const current = reading.chunks.findIndex(({ end }) => Number(start) < end);
      const close = () => change({ doc: "", at: "" }, { replace: true });
      return [readerHead(id, doc && close), readerOf(outline, reading, { current })];
    });
    showCurrent(reader);
  }

  return async ({ doc, at, ...asked }) => {
    if (JSON.stringify(asked) !== JSON.stringify(shown)) {
      const isNewPage = shown?.offset !== asked.offset;
      if (shown === undefined) words.focus();
      // What is being typed stays, while a tick or a mark changes something else.
      if (!shown || shown.q !== asked.q) words.value = asked.q ?? "";
      if (!shown || shown.need !== asked.need) need.value = asked.need ?? "";
      if (!shown || String(shown.where) !== String(asked.where)) showConditions(asked.where);
      [shown, exact.checked, stem.checked] = [asked, Boolean(asked.exact), Boolean(asked.stem)];
      const isSearch = asked.q || asked.need || asked.where.length || asked.in.length;
      await loadResults(() => (isSearch ? search(asked) : browse(offsetOf(asked))));
      if (asked !== shown) return;
      if (isNewPage) root.scrollTop = 0;
    }
    await read(doc, at, asked);
  };
}

/** The service's names for the options of the URL. */
function parametersOf({ q = "", in: tag, "not-in": not_in, where, exact, stem, need = "", relevant, irrelevant }) {
  return { q, tag, not_in, where, exact: Boolean(exact), stem: Boolean(stem), need, relevant, irrelevant };
}
