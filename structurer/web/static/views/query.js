// Ad-hoc XPath and the stored XQueries, with their items in a table.
import { counted, field, fill, h, select } from "../../shared/dom.js";
import { get, post, queryString } from "../api.js";
import { empty, form, loader, pager, submit } from "../widgets.js";

const PAGE = 50;
const CELL_CHARACTERS = 400;

export async function mount(root, { outline, change }) {
  const stored = await get("xquery");
  const choices = [["", "Your own XPath"], ...stored.map(({ name }) => [name, `Stored XQuery: ${name}`])];
  const [inputs, results] = [h("div"), h("div.stack.items")];
  const menu = select(choices, "", (name) => (location.hash = `query?${queryString({ stored: name })}`));
  const load = loader(results);
  fill(root, h("div", {}, field("Query", menu)), inputs, results);

  function xpathForm(expression = "") {
    const text = h("input.wide.monospace", {
      value: expression,
      required: true,
      spellcheck: false,
      "aria-label": "XPath",
    });
    const tag = outline.tags.find((each) => each.colour).name;
    const example = (xpath) => h("a.chip.monospace", { href: `#query?${queryString({ xpath })}` }, xpath);
    return form(
      "stack",
      () => change({ xpath: text.value, offset: "" }),
      h("div.bar", {}, text, submit("Run")),
      h(
        "div.chips",
        {},
        h("span.note", {}, "Try"),
        [`//${tag}/s[@p < 0.6]`, `count(//doc[not(.//${tag})])`, `//doc[count(.//${tag}) > 1]/@id`].map(example),
      ),
    );
  }

  function storedForm({ summary, variables }, options) {
    const boxes = variables.map(({ name, default: usual }) =>
      h("textarea", {
        rows: 1,
        cols: 36,
        value: options[`$${name}`] ?? "",
        required: usual == null,
        placeholder: usual ?? "",
      }),
    );
    const run = () =>
      change({
        run: "1",
        offset: "",
        ...Object.fromEntries(variables.map(({ name }, place) => [`$${name}`, boxes[place].value])),
      });
    for (const box of boxes)
      box.onkeydown = (event) => event.key !== "Enter" || event.shiftKey || (box.form.requestSubmit(), false);
    return form(
      "stack",
      run,
      h("p.lead", {}, summary),
      variables.map(({ name, description }, place) =>
        h("div.bar.variable", {}, field(`$${name}`, boxes[place]), h("span.note", {}, description)),
      ),
      h("div.bar", {}, submit("Run"), h("span.note", {}, "The first query starts BaseX, which takes some seconds.")),
    );
  }

  function table({ dialect, total, sampled, items }, { xpath }, offset) {
    const isMap = (item) => item.value?.constructor === Object;
    const keys =
      items.length && items.every(isMap) ? [...new Set(items.flatMap((item) => Object.keys(item.value)))] : null;
    keys?.sort((a, b) => (typeof items[0].value[b] === "string") - (typeof items[0].value[a] === "string"));
    const hasNodes = items.some((item) => item.path);
    const cell = (value, key) => {
      const text = typeof value === "string" ? value : (JSON.stringify(value, null, 1) ?? "");
      return h(
        typeof value === "number" ? "td.number" : "td",
        { "data-key": key },
        total > 1 && text.length > CELL_CHARACTERS ? `${text.slice(0, CELL_CHARACTERS)}…` : text,
      );
    };
    const place = ({ id, path }) => [
      h("td", {}, id && h("a", { href: `#search?${queryString({ doc: id })}` }, id)),
      h("td.note", { title: path ?? "" }, path?.replace(/^\/corpus\/doc\[\d+\]\/(.*\/(?=.*\/))?/, "…/")),
    ];
    const head = (key) => h(typeof items[0].value?.[key] === "number" ? "th.number" : "th", { "data-key": key }, key);
    return [
      h(
        "div.bar",
        {},
        h("h2", {}, counted(total, "item")),
        h("span.note", {}, dialect),
        xpath &&
          hasNodes &&
          h("a", { href: `#treemap?${queryString({ a: xpath, "a-kind": "xpath" })}` }, "Show on the treemap"),
      ),
      sampled &&
        h("p.done", {}, "The corpus is too large for XPath here, so this ran on the treemap's random sample only."),
      items.length > 0 &&
        h(
          "div.sheet",
          {},
          h(
            "table",
            {},
            h("tr", {}, [...(hasNodes ? ["document", "node"] : []), ...(keys ?? ["value"])].map(head)),
            items.map((item) =>
              h(
                "tr",
                {},
                hasNodes && place(item),
                keys ? keys.map((key) => cell(item.value[key], key)) : cell(item.value),
              ),
            ),
          ),
        ),
      pager(offset, PAGE, total, (to) => change({ offset: to })),
    ];
  }

  return (options) => {
    const query = stored.find(({ name }) => name === options.stored);
    const page = { offset: Number(options.offset) || 0, limit: PAGE };
    menu.value = query?.name ?? "";
    fill(inputs, query ? storedForm(query, options) : xpathForm(options.xpath));
    inputs.querySelector("input, textarea")?.focus();
    const variables = Object.fromEntries(
      Object.entries(options)
        .filter(([key]) => key[0] === "$")
        .map(([key, value]) => [key.slice(1), value]),
    );
    return load(async () => {
      if (query)
        return options.run && table(await post(`xquery/${query.name}`, { variables, ...page }), {}, page.offset);
      if (options.xpath)
        return table(await post("xpath", { expression: options.xpath, sample: true, ...page }), options, page.offset);
      return empty(
        "A corpus holds doc elements, these hold the tags, and each chunk is an s. has-words(., 'sea view') matches as Search does.",
      );
    });
  };
}
