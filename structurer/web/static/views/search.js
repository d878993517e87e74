// Keyword search, with counts for each tag as filters, and reading the hits.
import { button, counted, field, fill, h, number, swatch } from "../../shared/dom.js";
import { marked, readerOf, slicer, tagLabel } from "../../shared/reader.js";
import { get, queryString } from "../api.js";
import { empty, form, loader, pager, submit } from "../widgets.js";

const PAGE = 20;
const PASSAGES = 3;

export function mount(root, { outline, change }) {
  const words = h("input.wide", {
    type: "search",
    "aria-label": "Keywords",
    placeholder: 'words, "a phrase" or a prefix*',
  });
  const exact = h("input", { type: "checkbox", onchange: run });
  const where = h("input", { type: "search", placeholder: `${outline.columns[0]}=…` });
  const [results, reader] = [h("div.results"), h("aside.stack")];
  const [loadResults, loadReader] = [loader(results), loader(reader)];
  let shown;

  function run() {
    shown = null;
    change({ q: words.value.trim(), exact: exact.checked ? "1" : "", where: where.value.trim(), offset: "", doc: "" });
  }
  fill(
    root,
    form(
      "bar",
      run,
      words,
      submit("Search"),
      h("label.field", {}, exact, h("span", {}, "Match accents")),
      outline.columns.length > 0 && field("Where", where),
    ),
    h("div.columns", {}, results, reader),
  );
  words.focus();

  function filters(found, chosen) {
    const row = (label, name, total, depth) =>
      h(
        "tr",
        {},
        h(
          "td",
          { vars: { depth } },
          button(label, () => change({ in: name, offset: "", doc: "" }), {
            "aria-pressed": name === chosen,
            disabled: !total && name !== chosen,
          }),
        ),
        h("td.number", {}, number(total)),
      );
    return h(
      "table.legend",
      {},
      h("tr", {}, h("th", {}, "Search inside"), h("th.number", { title: "Documents" }, "docs")),
      row("anywhere", "", found.anywhere, 0),
      outline.tags.map((tag) => row([swatch(tag.colour), tag.name], tag.name, found.tags[tag.path] ?? 0, tag.depth)),
    );
  }

  function hit({ id, passages }) {
    const passage = ({ path, text, highlights }, place) => {
      const [start, end] = [Math.max(0, (highlights[0]?.[0] ?? 0) - 140), (highlights[0]?.[1] ?? 0) + 220];
      return [
        path !== passages[place - 1]?.path && tagLabel(outline, path),
        h(
          "span.snippet",
          { dir: "auto" },
          start > 0 && "…",
          marked(slicer(text), highlights, start, end),
          [...text].length > end && "…",
        ),
      ];
    };
    return h(
      "button.hit-card",
      { type: "button", "data-id": id, onclick: () => change({ doc: id }, { replace: true }) },
      h("span.note", {}, id, passages.length > PASSAGES && ` · ${PASSAGES} of ${passages.length} chunks`),
      h("span.passages", {}, passages.slice(0, PASSAGES).map(passage)),
    );
  }

  async function search({ q, in: tag = "", exact, where }, offset) {
    const found = await get("search", { q, tag, exact, where, offset, limit: PAGE });
    const drawn = tag ? { a: q, b: q, "b-in": tag } : { a: q };
    const advice =
      tag && found.anywhere
        ? `${counted(found.anywhere, "document")} hold it elsewhere.`
        : "Words match whole. End one with * to match its start.";
    return [
      h("div", {}, filters(found, tag)),
      h(
        "div.stack",
        {},
        h(
          "div.heading",
          {},
          h("h2", { role: "status" }, counted(found.total, "document"), tag && ` in <${tag}>`),
          found.total > 0 &&
            !exact &&
            !where &&
            h("a", { href: `#treemap?${queryString(drawn)}` }, "Show on the treemap"),
        ),
        found.total ? found.hits.map(hit) : empty(`No hit. ${advice}`),
        pager(offset, PAGE, found.total, (to) => change({ offset: to, doc: "" })),
      ),
    ];
  }

  async function browse(offset) {
    const { total, documents } = await get("documents", { offset, limit: PAGE });
    const opening = ({ id, text, chunks }) =>
      hit({
        id,
        passages: chunks
          .slice(0, 2)
          .map(({ path, start, end }) => ({ path, text: slicer(text)(start, end), highlights: [] })),
      });
    return [
      h(
        "p.note",
        {},
        "Type some words. Each tag then shows how many documents have them there, and one click keeps only those.",
      ),
      h(
        "div.stack",
        {},
        h("h2", {}, `All ${counted(total, "document")}`),
        documents.map(opening),
        pager(offset, PAGE, total, (to) => change({ offset: to, doc: "" })),
      ),
    ];
  }

  return async (options) => {
    const { doc, ...asked } = options;
    const key = JSON.stringify(asked);
    if (key !== shown) {
      [shown, words.value, exact.checked, where.value] = [key, asked.q ?? "", Boolean(asked.exact), asked.where ?? ""];
      const offset = Number(asked.offset) || 0;
      await loadResults(() => (asked.q ? search(asked, offset) : browse(offset)));
      if (key !== shown) return;
      root.scrollTop = 0;
    }
    const cards = [...results.querySelectorAll(".hit-card")];
    const id = doc ?? cards[0]?.dataset.id;
    cards.forEach((card) => card.setAttribute("aria-current", card.dataset.id === id));
    await loadReader(
      async () =>
        id != null && [
          h("h3.pinned", {}, id),
          readerOf(outline, await get("document", { id, q: asked.q, exact: asked.exact })),
        ],
    );
    reader.scrollTop = (reader.querySelector("mark")?.offsetTop ?? 0) - reader.clientHeight * 0.6;
  };
}
