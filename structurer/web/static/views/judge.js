// Judging by keyboard, beside the tables that the answers feed.
import { button, field, fill, fitSheet, h, number, problem, select, singleClick } from "shared/dom.js";
import { marked, slicer, tagLabel } from "shared/reader.js";
import { get, getElement, post } from "../api.js";
import { empty, form, judgeName, loader, submit, tabs } from "../widgets.js";

export const title = "Judge";
const CHOICE_KEYS = [..."123456789abcdefghijklmnopqrstvwxyz"];
const TESTS = [
  ["tags", "Test 1: the tags"],
  ["search", "Test 2: search hits"],
];

export async function mount(root, { outline, readOnly, change }) {
  const topics = await get("topics").catch(() => []);
  const name = h("input", { name: "judge", value: judgeName.get(), required: true, maxLength: 100, size: 14 });
  const own = h("input", { name: "label", required: true, maxLength: 100 });
  const ownLabel = form(
    "bar",
    () => answerWith?.(own.value),
    field([h("kbd", {}, "+"), " A label of your own"], own),
    h("button", {}, "Save"),
  );
  const [menus, verdict, shown, tables] = [h("div.bar"), h("div"), h("div.stack"), h("aside")];
  const card = h("section.question.stack", { tabIndex: -1 }, shown, ownLabel);
  const paused = h("div");
  const loadTables = loader(tables, (error) =>
    empty(error.status === 400 ? "The tables will appear here. " : "", h("p.note", {}, error.message)),
  );
  function start() {
    judgeName.set(name.value.trim());
    card.focus();
    change({});
  }
  fill(
    root,
    h("div.bar", {}, menus, !readOnly && form("bar.push", start, field("Your name", name), submit("Start judging"))),
    h("div.columns", {}, h("div.stack", {}, verdict, paused, card), tables),
  );
  let [keys, turn, tablesWanted, isWaiting] = [new Map(), 0, 0, false];
  let test, sitting, answerWith;

  /** Nothing can be answered while the box holds any name but the one that answers are saved under. */
  function pauseOnNewName() {
    card.hidden = readOnly || !sitting.judge || name.value.trim() !== sitting.judge;
    const advice = name.value.trim()
      ? `Press “Start judging” to judge as ${name.value.trim()}.`
      : "Give your name to start. Each answer takes one key, and is saved at once.";
    fill(paused, card.hidden && empty(readOnly ? "This service is read-only, so nothing can be judged here." : advice));
  }
  name.oninput = pauseOnNewName;
  own.onkeydown = ({ key }) => void (key === "Escape" && card.focus());

  root.tabIndex = -1;
  root.onkeydown = (event) => {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
    if (!isPlain || event.target.matches("input, select") || !keys.has(event.key.toLowerCase())) return;
    event.preventDefault();
    keys.get(event.key.toLowerCase())();
  };

  /** Shows the question that the request brings. No answer counts until it is on the screen. */
  async function step(request, onSuccess) {
    const mine = ++turn;
    isWaiting = true;
    card.setAttribute("aria-busy", "true");
    const outcome = await request.catch((error) => error);
    if (mine !== turn) return;
    isWaiting = false;
    card.removeAttribute("aria-busy");
    if (outcome instanceof Error) fill(verdict, problem(outcome));
    else {
      onSuccess?.();
      ask(outcome);
    }
    if (!document.activeElement.matches("input")) card.focus({ preventScroll: true });
    showTables();
  }

  function send(path, body) {
    if (isWaiting || card.hidden) return;
    card.focus({ preventScroll: true });
    step(post(path, { ...sitting, ...body }), () => (own.value = ""));
  }

  /** One request at a time, so that slow tables never hold up a quick judge's answers. */
  async function showTables() {
    if (tablesWanted++) return;
    for (let served = 0; served < tablesWanted;) {
      served = tablesWanted;
      await loadTables(() => getElement(`evaluation/${test}.xhtml`));
      tables.querySelectorAll(".sheet").forEach(fitSheet);
    }
    tablesWanted = 0;
  }

  function choice(key, label, act) {
    if (key) keys.set(key, act);
    return button([key && h("kbd", {}, key), label], singleClick(act), { "aria-keyshortcuts": key });
  }

  function ask(question) {
    [keys, answerWith] = [new Map(), null];
    fill(verdict, question?.undone && h("p.done", {}, `Undone: ${question.undone}.`));
    ownLabel.hidden = !question || test !== "tags";
    const undo = choice("u", "Undo", () => send(`judging/${test}/undo`));
    const judge = h("span.judge", {}, "Judging as ", h("b", {}, question?.judge ?? sitting.judge));
    if (!question) {
      const saved = h("p", {}, "Every answer is saved in the corpus folder.");
      return fill(shown, judge, h("h2", {}, "Nothing is left to judge"), saved, h("div.choices", {}, undo));
    }
    const { id, done, total } = question;
    const [title, passage, choices] = (test === "tags" ? aboutTag : aboutHit)(question);
    const text = h("div.passage", { dir: "auto", tabIndex: 0 }, passage);
    fill(
      shown,
      h(
        "div.bar",
        {},
        judge,
        h("progress", { value: done, max: total, "aria-label": "Progress" }),
        h("span.note", { role: "status" }, `${number(done)} of ${number(total)} judged`),
        h("span.note.push", {}, id),
      ),
      h("h2", {}, title),
      text,
      h("div.choices", {}, choices, undo),
    );
    text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - 90;
  }

  function aboutTag({ id, text, start, end, choices }) {
    answerWith = (label) => send("judging/tags", { id, start, end, label });
    keys.set("+", () => own.focus());
    const named = (label) => (outline.tags.some((tag) => tag.path === label) ? tagLabel(outline, label) : label);
    return [
      "Which tag should the marked chunk have?",
      h("span.context", {}, marked(slicer(text), [[start, end]])),
      [
        choices.map((label, place) => choice(CHOICE_KEYS[place], named(label), () => answerWith(label))),
        choice("0", "None of them", () => answerWith(null)),
      ],
    ];
  }

  function aboutHit({ topic, need, id, text, highlights }) {
    const answer = (relevant) => () => send("judging/search", { topic, id, relevant });
    return [
      need,
      marked(slicer(text), highlights),
      [choice("y", "It meets this need", answer(true)), choice("n", "It does not", answer(false))],
    ];
  }

  return (options) => {
    test = options.test === "search" ? "search" : "tags";
    const hasTopics = test === "search" && topics.length > 0;
    sitting = { judge: judgeName.get(), ...(hasTopics && options.only && { only: options.only }) };
    const choices = [["", "all"], ...topics.map(({ id }) => [id, id])];
    fill(
      menus,
      tabs(TESTS, test, (chosen) => change({ test: chosen })),
      hasTopics &&
        field(
          "Topic",
          select(choices, options.only ?? "", (only) => change({ only })),
        ),
    );
    [keys, answerWith, ownLabel.hidden] = [new Map(), null, test !== "tags"];
    fill(shown);
    pauseOnNewName();
    // By then a name that was being typed is back in its box.
    queueMicrotask(pauseOnNewName);
    if (sitting.judge && !readOnly) {
      card.focus({ preventScroll: true });
      return step(get(`judging/${test}`, sitting));
    }
    name.focus();
    return showTables();
  };
}
