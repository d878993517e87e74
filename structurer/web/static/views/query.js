// Ad-hoc XPath and the stored XQueries, with their items in a table.
import { counted, field, fill, h, select } from "shared/dom.js";
import { excerpt } from "shared/reader.js";
import { get, post, queryString } from "../api.js";
import { empty, form, link, loader, offsetOf, pager, runner, submit } from "../widgets.js";

export const title = "Query";
const PAGE = 50;
const CELL_CHARACTERS = 400;
const ABOUT_XML =
  "A corpus holds doc elements, these hold the tags, and each chunk is an s. has-words(., 'sea view') matches as Search does.";
/** The texts of the files that stored queries were given, by variable. They are too long for the URL. */
const files = new Map();

export async function mount(root, { outline, change, left }) {
  const stored = await get("xquery");
  const choices = [["", "Your own XPath"], ...stored.map(({ name }) => [name, `Stored XQuery: ${name}`])];
  const [inputs, progress, results] = [h("div"), h("div"), h("div.stack.items")];
  const menu = select(choices, "", (name) => (location.hash = `query?${queryString({ stored: name })}`));
  const [load, runOnce] = [loader(results), runner(progress, left)];
  fill(root, h("div", {}, field("Query", menu)), inputs, progress, results);

  function xpathForm(expression = "") {
    const text = h("input.wide.monospace", {
      name: "xpath",
      value: expression,
      required: true,
      spellcheck: false,
      "aria-label": "XPath",
    });
    const tag = outline.tags.find((each) => each.colour).name;
    const example = (xpath) => Object.assign(link("query", { xpath }, xpath), { className: "chip monospace" });
    const examples = [`//${tag}/s[@p < 0.6]`, `count(//doc[not(.//${tag})])`, `//doc[count(.//${tag}) > 1]/@id`];
    return form(
      "stack",
      () => change({ xpath: text.value, offset: "" }),
      h("div.bar", {}, text, submit("Run")),
      h("div.chips", {}, h("span.note", {}, "Try"), examples.map(example)),
    );
  }

  function storedForm({ summary, variables }, options) {
    const boxes = variables.map((variable) => {
      const [name, required] = [`$${variable.name}`, variable.default == null];
      if (isFile(variable))
        return h("textarea.monospace", { name, required, rows: 6, cols: 60, value: files.get(name) ?? "" });
      const placeholder = plain(variable.default ?? "");
      return h("input", { name, required, placeholder, size: 36, value: options[name] ?? "", spellcheck: false });
    });
    function run() {
      const typed = { run: "1", offset: "" };
      boxes.forEach(({ name, value }, at) => (isFile(variables[at]) ? files.set(name, value) : (typed[name] = value)));
      change(typed);
    }
    const row = (variable, at) =>
      h(
        "div.bar.variable",
        {},
        field(boxes[at].name, boxes[at]),
        h("div.stack", {}, h("span.note", {}, variable.description), isFile(variable) && filePicker(boxes[at])),
      );
    return form(
      "stack",
      run,
      h("p.lead", {}, summary),
      variables.map(row),
      h("div.bar", {}, submit("Run"), h("span.note", {}, "The first query starts BaseX, which takes some seconds.")),
    );
  }

  function answerOf({ dialect, total, items }, xpath, offset) {
    const hasNodes = items.some((item) => item.path);
    const place = ({ id, path }) => [
      h("td", {}, id && link("search", { doc: id }, id)),
      h("td.note", { title: path ?? "" }, path?.replace(/^\/corpus\/doc\[\d+\]\/(.*\/(?=.*\/))?/, "…/")),
    ];
    const values = items.map((item) => item.value);
    const places = hasNodes ? { heads: ["document", "node"], cells: items.map(place) } : undefined;
    const isOneRecord = total === 1 && isMap(values[0]) && Object.values(values[0]).some(isNested);
    return [
      h(
        "div.bar",
        {},
        h("h2", {}, counted(total, "item")),
        h("span.note", {}, dialect),
        xpath && hasNodes && link("treemap", { a: xpath, "a-kind": "xpath" }, "Show on the treemap"),
      ),
      items.length > 0 &&
        h(
          "div.sheet",
          {},
          isOneRecord ? shown(values[0]) : tableOf(values, (value, key) => itemCell(value, key, total === 1), places),
        ),
      pager(offset, PAGE, total, (to) => change({ offset: to })),
    ];
  }

  return (options) => {
    const query = stored.find(({ name }) => name === options.stored);
    const page = { offset: offsetOf(options), limit: PAGE };
    const request = query ? storedRequest(query, options) : options.xpath && ["xpath", { expression: options.xpath }];
    menu.value = query?.name ?? "";
    // A form that already holds these options stays, with its buttons where they are.
    const formKey = JSON.stringify({ ...options, offset: 0 });
    if (inputs.dataset.key !== formKey) {
      fill(inputs, query ? storedForm(query, options) : xpathForm(options.xpath)).dataset.key = formKey;
      inputs.querySelector("input, textarea")?.focus();
    }
    const ask = async (signal) => request && post(request[0], { ...request[1], ...page }, signal);
    return load(async () => {
      const answer = await runOnce(JSON.stringify([request, page]), ask);
      return answer ? answerOf(answer, !query && options.xpath, page.offset) : !query && empty(ABOUT_XML);
    });
  };
}

const isFile = ({ description }) => /^The text of .* file\b/.test(description);

/** An XQuery literal as one would type it: `false()` is false, and `'doc'` is doc. */
const plain = (literal) => literal.replace(/^(true|false)\(\)$|^'(.*)'$|^\(\)$/s, "$1$2");

/** The path and the body, once Run was pressed and every required value is at hand. */
function storedRequest({ name, variables }, options) {
  const given = {};
  for (const variable of variables) {
    const key = `$${variable.name}`;
    const typed = (isFile(variable) ? files.get(key) : options[key]) ?? "";
    const value = variable.default == null ? typed : plain(typed.trim());
    if (value) given[variable.name] = value;
    else if (variable.default == null) return null;
  }
  return options.run ? [`xquery/${name}`, { variables: given }] : null;
}

function filePicker(box) {
  const read = async ({ target }) => (box.value = (await target.files[0]?.text()) ?? box.value);
  return h("input", { type: "file", onchange: read, "aria-label": `Read ${box.name} from a file` });
}

const isMap = (value) => value?.constructor === Object;
const isNested = (value) => isMap(value) || Array.isArray(value);
const isNumber = (value) => ["number", "bigint"].includes(typeof value);

/** Any value: maps and arrays become tables, however deep. */
function shown(value) {
  if (Array.isArray(value)) return value.some(isNested) ? tableOf(value) : value.join(", ");
  if (!isMap(value)) return String(value ?? "");
  const entries = Object.entries(value).sort(([, a], [, b]) => isNested(a) - isNested(b));
  return h(
    "table",
    {},
    entries.map(([key, own]) => h("tr", {}, h("th", { scope: "row" }, key), cellOf(own, key))),
  );
}

const cellOf = (value, key, content = shown(value)) =>
  h(isNumber(value) ? "td.number" : "td", { "data-key": key }, content);

/** A value of an item itself, where an `id` is a document's. Only one item alone is worth a long text. */
function itemCell(value, key, isAlone) {
  if (typeof value !== "string") return cellOf(value, key);
  if (key === "id") return cellOf(value, key, link("search", { doc: value }, value));
  return cellOf(value, key, isAlone ? value : excerpt(value, 0, CELL_CHARACTERS));
}

/** A row for each value, and a column for each key if they are all maps. `heads` and `cells` go in front. */
function tableOf(values, cell = cellOf, { heads = [], cells = [] } = {}) {
  const rows = values.every(isMap) ? values : values.map((value) => ({ value }));
  const keys = [...new Set(rows.flatMap(Object.keys))];
  keys.sort((a, b) => (typeof rows[0][b] === "string") - (typeof rows[0][a] === "string"));
  const head = (key) => h(isNumber(rows[0][key]) ? "th.number" : "th", { "data-key": key }, key);
  return h(
    "table",
    {},
    h("tr", {}, [...heads, ...keys].map(head)),
    rows.map((row, at) =>
      h(
        "tr",
        {},
        cells[at],
        keys.map((key) => cell(row[key], key)),
      ),
    ),
  );
}
