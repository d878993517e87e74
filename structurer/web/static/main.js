// The frame: which view is shown, the URL that holds it, and following changes to the corpus and the service.
import { counted, field, fill, h, problem } from "shared/dom.js";
import { get, queryString, saveToken } from "./api.js";
import * as api from "./views/api.js";
import * as flow from "./views/flow.js";
import * as judge from "./views/judge.js";
import * as query from "./views/query.js";
import * as search from "./views/search.js";
import * as tags from "./views/tags.js";
import * as treemap from "./views/treemap.js";
import { empty, form, submit } from "./widgets.js";

/**
 * A view has a `title`, and `mount(root, context)`, which resolves to a function that shows any options. That function
 * fills in the view's forms before it waits for anything.
 */
const VIEWS = { treemap, flow, tags, search, query, judge, api };
/** The options that are lists. */
const REPEATED = ["in", "not-in", "where"].flatMap((name) => [name, `a-${name}`, `b-${name}`]);
REPEATED.push("relevant", "irrelevant");
const POLL_MILLISECONDS = 2000;
const [main, trouble] = [document.querySelector("main"), document.getElementById("trouble")];
const links = Object.entries(VIEWS).map(([name, { title }]) => h("a", { href: `#${name}` }, title));
fill(document.querySelector("header nav"), links);

let outline, readOnly, mounted;

function wanted() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)/s);
  const given = new URLSearchParams(query);
  return {
    name: Object.hasOwn(VIEWS, name) ? name : "treemap",
    options: Object.fromEntries([...given, ...REPEATED.map((key) => [key, given.getAll(key)])]),
  };
}

/** Change some of the view's options. Empty ones leave the URL. */
function change(changes, { replace = false } = {}) {
  const { name, options } = wanted();
  const hash = `#${name}?${queryString({ ...options, ...changes })}`.replace(/\?$/, "");
  history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  return route();
}

async function route() {
  if (!outline) return;
  const { name } = wanted();
  links[Object.keys(VIEWS).indexOf(name)].href = `#${name}?${queryString(wanted().options)}`;
  if (mounted?.name !== name || mounted.isStale) mount(name);
  const own = mounted;
  try {
    const show = await own.ready;
    if (own !== mounted) return;
    const restore = own.root.isConnected ? null : replaceView(own.root);
    const shown = show?.(wanted().options);
    restore?.();
    await shown;
  } catch (error) {
    if (own !== mounted) return;
    fill(main, fill(own.root, problem(error)));
    // Once the service answers again, the view is mounted again.
    own.isStale = !error.status || error.status >= 500;
  }
}

/** A view that is mounted again stays in use until its successor is ready. */
function mount(name) {
  const [root, left] = [h(`div.view.${name}-view`, {}, empty("Loading…")), new AbortController()];
  if (mounted?.name !== name) fill(main, root);
  mounted?.left.abort();
  links.forEach((link, place) => link.setAttribute("aria-current", Object.keys(VIEWS)[place] === name && "page"));
  document.title = `${VIEWS[name].title} · ${outline.name} · Structurer`;
  const context = { outline, readOnly, change, refresh, left: left.signal };
  mounted = { name, root, left, ready: (async () => VIEWS[name].mount(root, context))() };
}

/** Returns a function that gives the new view what was typed in the old one, its focus and how far it was scrolled. */
function replaceView(root) {
  const named = (view) => [...view.querySelectorAll("[name]")];
  const [before, focused, { scrollTop }] = [named(main), document.activeElement, main.firstElementChild];
  fill(main, root);
  return () => {
    for (const control of named(root)) {
      const old = before.find(({ name }) => name === control.name);
      if (!old) continue;
      control.value = old.value;
      if (old !== focused) continue;
      control.focus();
      if (old.selectionStart != null) control.setSelectionRange(old.selectionStart, old.selectionEnd);
    }
    root.scrollTop = scrollTop;
  };
}

async function refresh() {
  try {
    const status = await get("status");
    fill(trouble);
    const latest = status.version === outline?.version ? outline : await get("corpus");
    if (latest.version === outline?.version && status.read_only === readOnly && !mounted?.isStale) return;
    [outline, readOnly] = [latest, status.read_only];
    if (mounted) mounted.isStale = true;
    const facts = [counted(outline.documents, "document"), counted(outline.chunks, "chunk"), readOnly && "read-only"];
    const line = facts.filter(Boolean).map((fact) => ` · ${fact}`);
    fill(document.getElementById("corpus"), h("b", {}, outline.name), line);
    // Not awaited: a slow query must not keep the page from following the next change.
    route();
  } catch (error) {
    if (error.status === 401) askForToken();
    else if (trouble.textContent !== error.message) fill(trouble, problem(error));
  }
}

function askForToken() {
  fill(trouble);
  if (main.querySelector(".token")) return;
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "current-password",
  });
  const verdict = h("div");
  const refused = (error) => (error.status === 401 ? new Error("That is not this service's token.") : error);
  const enter = () => {
    saveToken(input.value.trim());
    get("status").then(refresh, (error) => fill(verdict, problem(refused(error))));
  };
  mounted?.left.abort();
  outline = mounted = null;
  const asking = form("bar.token", enter, field("Token", input), submit("Open"));
  fill(main, empty(h("h2", {}, "This service needs its token"), asking, verdict));
  input.focus();
}

addEventListener("hashchange", route);
(async function poll() {
  if (!outline || !document.hidden) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
})();
