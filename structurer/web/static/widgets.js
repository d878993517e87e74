// Parts that several views use.
import { button, fill, h, problem, select } from "shared/dom.js";
import { download, queryString } from "./api.js";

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

/**
 * For queries that may be slow. Returns a function that resolves to what `ask(signal)` does, while the element says
 * "Running…" and offers Stop. There is one run at a time: the same `key` joins it, and another stops it, as `left` does.
 */
export function runner(element, left) {
  let running = null;
  left.addEventListener("abort", () => running?.stop());
  return (key, ask) => {
    if (running?.key === key) return running.outcome;
    running?.stop();
    const controller = new AbortController();
    const own = (running = { key, stop: () => controller.abort() });
    fill(element, h("div.bar.running", {}, h("span", { role: "status" }, "Running…"), button("Stop", own.stop)));
    own.outcome = (async () => {
      try {
        return await ask(controller.signal);
      } catch (error) {
        throw controller.signal.aborted ? new Error("The query was stopped.") : error;
      } finally {
        if (running === own) {
          running = null;
          fill(element);
        }
      }
    })();
    return own.outcome;
  };
}

/** A button that saves a file. `request()` gives the arguments of `download`, and an error goes to `messages`. */
export function saver(label, messages, request) {
  return button(label, async ({ target }) => {
    target.disabled = true;
    fill(messages, await download(...request()).catch(problem));
    target.disabled = false;
  });
}

/** `choices` are [value, label] pairs. */
export const tabs = (choices, chosen, choose) =>
  h(
    "div.tabs",
    {},
    choices.map(([own, label]) => button(label, () => choose(own), { "aria-pressed": own === chosen })),
  );

export const link = (view, options, ...content) => h("a", { href: `#${view}?${queryString(options)}` }, content);

/** A whole number from the URL, which anyone may have typed. */
export const within = (text, least, most, usual = least) =>
  Number.isFinite(parseInt(text)) ? Math.min(most, Math.max(least, parseInt(text))) : usual;
export const offsetOf = (options) => within(options.offset, 0, 2 ** 31);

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

/** Kept for the tab, not the browser: two judges may share one. */
export const judgeName = {
  get: () => sessionStorage.getItem("judge") ?? "",
  set: (name) => sessionStorage.setItem("judge", name),
};
