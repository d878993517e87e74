// Judging by keyboard, beside the tables that the answers feed.
import { button, field, fill, h, number, problem, select } from "../../shared/dom.js";
import { marked, slicer, tagLabel } from "../../shared/reader.js";
import { get, getElement, post } from "../api.js";
import { empty, form, loader, submit } from "../widgets.js";

const CHOICE_KEYS = [..."123456789abcdefghijklmnopqrstvwxyz"];
const TESTS = [
  ["tags", "Test 1: the tags"],
  ["search", "Test 2: search hits"],
];

export async function mount(root, { outline, readOnly, change }) {
  const name = h("input", { value: localStorage.getItem("judge") ?? "", required: true, maxLength: 100, size: 14 });
  const [tabs, card, verdict, tables] = [
    h("div.bar"),
    h("section.question.stack", { tabIndex: -1 }),
    h("div"),
    h("aside"),
  ];
  const loadTables = loader(tables, (error) =>
    empty(error.status === 400 ? "The tables will appear here. " : "", h("p.note", {}, error.message)),
  );
  const start = () => (localStorage.setItem("judge", name.value.trim()), change({}));
  fill(
    root,
    h("div.bar", {}, tabs, !readOnly && form("bar.push", start, field("Your name", name), submit("Start judging"))),
    h("div.columns", {}, h("div.stack", {}, verdict, card), tables),
  );
  let [keys, turn, tablesWanted, test, sitting] = [new Map(), 0, 0];

  root.tabIndex = -1;
  root.onkeydown = (event) => {
    const isPlain = !(
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      event.repeat ||
      event.target.matches("input, select")
    );
    if (!isPlain || !keys.has(event.key.toLowerCase())) return;
    event.preventDefault();
    keys.get(event.key.toLowerCase())();
  };

  /** No key counts until the next question is on the screen. */
  async function step(request) {
    const [mine, before] = [++turn, keys];
    keys = new Map();
    card.inert = true;
    const outcome = await request().catch((error) => error);
    if (mine !== turn) return;
    card.inert = false;
    fill(verdict, outcome instanceof Error && problem(outcome));
    if (outcome instanceof Error) keys = before;
    else ask(outcome);
    card.focus({ preventScroll: true });
    showTables();
  }

  /** One request at a time, so that slow tables never hold up a quick judge's answers. */
  async function showTables() {
    if (tablesWanted++) return;
    for (let served = 0; served < tablesWanted;) {
      served = tablesWanted;
      await loadTables(() => getElement(`evaluation/${test}.xhtml`));
    }
    tablesWanted = 0;
  }

  const send = (body) => step(() => post(`judging/${test}`, { ...sitting, ...body }));

  function choice(key, label, act) {
    if (key) keys.set(key, act);
    return button([key && h("kbd", {}, key), label], act, { "aria-keyshortcuts": key });
  }

  function ask(question) {
    const undo = choice("u", "Undo", () => step(() => post(`judging/${test}/undo`, sitting)));
    if (!question)
      return fill(
        card,
        h("h2", {}, "Nothing is left to judge"),
        h("p", {}, "Every answer is saved in the corpus folder."),
        h("div.choices", {}, undo),
      );
    const { id, done, total } = question;
    const [title, passage, choices, more] = (test === "tags" ? aboutTag : aboutHit)(question);
    const text = h("div.passage", { dir: "auto", tabIndex: 0 }, passage);
    fill(
      card,
      h(
        "div.bar",
        {},
        h("progress", { value: done, max: total, "aria-label": "Progress" }),
        h("span.note", { role: "status" }, `${number(done)} of ${number(total)} judged`),
        h("span.note.push", {}, id),
      ),
      h("h2", {}, title),
      text,
      h("div.choices", {}, choices, undo),
      more,
    );
    text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - 90;
  }

  function aboutTag({ id, text, start, end, choices }) {
    const answer = (label) => send({ id, start, end, label });
    const own = h("input", { required: true, maxLength: 100 });
    keys.set("+", () => own.focus());
    const named = (label) => (outline.tags.some((tag) => tag.path === label) ? tagLabel(outline, label) : label);
    return [
      "Which tag should the marked chunk have?",
      h("span.context", {}, marked(slicer(text), [[start, end]])),
      [
        choices.map((label, place) => choice(CHOICE_KEYS[place], named(label), () => answer(label))),
        choice("0", "None of them", () => answer(null)),
      ],
      form(
        "bar",
        () => answer(own.value),
        field([h("kbd", {}, "+"), " A label of your own"], own),
        h("button", {}, "Save"),
      ),
    ];
  }

  function aboutHit({ topic, need, id, text, highlights }) {
    const answer = (relevant) => () => send({ topic, id, relevant });
    return [
      need,
      marked(slicer(text), highlights),
      [choice("y", "It meets this need", answer(true)), choice("n", "It does not", answer(false))],
    ];
  }

  return async (options) => {
    test = options.test === "search" ? "search" : "tags";
    const topics = test === "search" ? await get("topics").catch(() => []) : [];
    const judge = localStorage.getItem("judge");
    sitting = { judge, ...(test === "search" && options.only && { only: options.only }) };
    fill(
      tabs,
      h(
        "div.tabs",
        {},
        TESTS.map(([own, label]) => button(label, () => change({ test: own }), { "aria-pressed": own === test })),
      ),
      topics.length > 0 &&
        field(
          "Topic",
          select([["", "all"], ...topics.map(({ id }) => [id, id])], options.only ?? "", (only) => change({ only })),
        ),
    );
    keys = new Map();
    fill(
      card,
      (readOnly || !judge) &&
        empty(
          readOnly
            ? "This service is read-only, so nothing can be judged here."
            : "Give your name to start. Each answer takes one key, and is saved at once.",
        ),
    );
    if (judge && !readOnly) return step(() => get(`judging/${test}`, sitting));
    name.focus();
    return showTables();
  };
}
