// The frame: which view is shown, the URL that holds it, and following changes to the corpus.
import { counted, field, fill, h, problem } from "../shared/dom.js";
import { get, queryString, saveToken } from "./api.js";
import { empty, form, submit } from "./widgets.js";

const VIEWS = {
  treemap: "Treemap",
  flow: "Flow",
  tags: "Tags",
  search: "Search",
  query: "Query",
  judge: "Judge",
  api: "API",
};
const POLL_MILLISECONDS = 2000;
const [main, trouble] = [document.querySelector("main"), document.getElementById("trouble")];
const links = Object.entries(VIEWS).map(([name, label]) => h("a", { href: `#${name}` }, label));
fill(document.querySelector("header nav"), links);

let status, outline, mounted;

function wanted() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)/s);
  return {
    name: Object.hasOwn(VIEWS, name) ? name : "treemap",
    options: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** Change some of the view's options. Empty ones leave the URL. */
function change(changes, { replace = false } = {}) {
  const { name, options } = wanted();
  const hash = `#${name}?${queryString({ ...options, ...changes })}`.replace(/\?$/, "");
  history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  return route();
}

/** A view's module has `mount(root, context)`, which resolves to a function that shows any options. */
async function route() {
  if (!outline) return;
  const { name } = wanted();
  const link = links[Object.keys(VIEWS).indexOf(name)];
  link.href = `#${name}?${queryString(wanted().options)}`;
  if (mounted?.name !== name) {
    links.forEach((each) => each.setAttribute("aria-current", each === link ? "page" : "false"));
    document.title = `${VIEWS[name]} · ${outline.name} · Structurer`;
    const root = h(`div.view.${name}-view`, {}, empty("Loading…"));
    const context = { outline, readOnly: status.read_only, change, refresh };
    mounted = { name, root, ready: import(`./views/${name}.js`).then((view) => view.mount(root, context)) };
    fill(main, root);
  }
  const own = mounted;
  try {
    const show = await own.ready;
    if (own === mounted) await show?.(wanted().options);
  } catch (error) {
    fill(own.root, problem(error));
    if (own === mounted) mounted = null;
  }
}

async function refresh() {
  try {
    status = await get("status");
    fill(trouble);
    if (status.version === outline?.version) return;
    const latest = await get("corpus");
    if (latest.version === outline?.version) return;
    [outline, mounted] = [latest, null];
    const facts = [
      counted(outline.documents, "document"),
      counted(outline.chunks, "chunk"),
      status.read_only && "read-only",
    ];
    fill(
      document.getElementById("corpus"),
      h("b", {}, outline.name),
      facts.filter(Boolean).map((fact) => ` · ${fact}`),
    );
    await route();
  } catch (error) {
    if (error.status === 401) askForToken();
    else if (trouble.textContent !== error.message) fill(trouble, problem(error));
  }
}

function askForToken() {
  if (main.querySelector(".token")) return;
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "current-password",
  });
  const verdict = h("div");
  const enter = () => {
    saveToken(input.value.trim());
    get("status").then(refresh, () => fill(verdict, problem(new Error("That is not this service's token."))));
  };
  outline = mounted = null;
  fill(
    main,
    empty(
      h("h2", {}, "This service needs its token"),
      form("bar.token", enter, field("Token", input), submit("Open")),
      verdict,
    ),
  );
  input.focus();
}

addEventListener("hashchange", route);
(async function poll() {
  if (!outline || !document.hidden) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
})();
