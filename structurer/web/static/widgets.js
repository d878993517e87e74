// Parts that several views use.
import { fill, h, problem, select } from "../shared/dom.js";

export const empty = (...content) => h("div.empty", {}, content);
export const submit = (label, more = {}) => h("button", { type: "submit", ...more }, label);

export function form(selector, onsubmit, ...content) {
  return h(`form.${selector}`, { onsubmit: (event) => (event.preventDefault(), onsubmit()) }, content);
}

/** Returns a function that fills the element with what `make` resolves to, or with its error. The last call wins. */
export function loader(element, failed = problem) {
  let turn = 0;
  return async (make) => {
    const mine = ++turn;
    element.setAttribute("aria-busy", "true");
    if (!element.firstChild) fill(element, empty("Loading…"));
    const content = await (async () => make())().catch(failed);
    if (mine !== turn) return;
    fill(element, content).removeAttribute("aria-busy");
  };
}

export function tagMenu(tags, first, onchange) {
  return select([first, ...tags.map((tag) => [tag.name, "\u2003".repeat(tag.depth) + tag.name])], first[0], onchange);
}

export function pager(offset, size, total, turnTo) {
  const step = (label, to) =>
    h("button", { type: "button", disabled: to < 0 || to >= total, onclick: () => turnTo(to) }, label);
  const [from, to] = [offset + 1, Math.min(offset + size, total)].map((value) => value.toLocaleString("en"));
  return (
    total > size &&
    h(
      "div.bar",
      {},
      step("Previous", offset - size),
      h("span.note", {}, `${from} to ${to}`),
      step("Next", offset + size),
    )
  );
}
