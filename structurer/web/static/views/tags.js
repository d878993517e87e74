// What each tag holds, and editing the tags in place.
import { button, counted, field, fill, h, percent, problem, singleClick, swatch } from "shared/dom.js";
import { readerOf } from "shared/reader.js";
import { get, post } from "../api.js";
import { form, link, loader, submit, tagMenu } from "../widgets.js";

export const title = "Tags";
const HEADINGS_SHOWN = 12;

// Any edit, by anyone, mounts the view again. These outlast that.
/** What this page's own edit did, and to which tag. */
let lastEdit = null;
/** The editor that is open: its tag's id, and its `action` or `heading`. */
let opened = null;
/** The text that was last tagged. */
let tried = "";

export async function mount(root, { outline, readOnly, refresh }) {
  const description = await get("tree");
  const [done, cards, editorsByTag] = [lastEdit, new Map(), new Map()];
  const messages = h("div", { role: "status" }, done && h("p.done", {}, done.message));
  lastEdit = null;

  async function edit(action, body, message, id, place) {
    root.setAttribute("aria-busy", "true");
    root.inert = true;
    try {
      const { version, undone } = await post(`tags/${action}`, body);
      lastEdit = version === outline.version ? null : { message: undone ?? message, id };
      close();
      await refresh();
    } catch (error) {
      fill(place, problem(error));
    }
    root.inert = false;
    root.removeAttribute("aria-busy");
  }

  function editors(tag) {
    const own = outline.tags.find((each) => each.id === tag.id);
    const others = outline.tags.filter(
      (each) => !each.leaves.every((leaf) => own?.leaves.includes(leaf)) || each.depth < own?.depth,
    );
    const text = (value, more) => h("input", { name: "edit", value, required: true, spellcheck: false, ...more });
    const parents = h(
      "datalist",
      { id: `parents-${tag.id}` },
      ["/", ...others.filter((each) => !each.colour).map((each) => each.name)].map((value) => h("option", { value })),
    );
    return {
      Rename(name = text(tag.name)) {
        return [
          field("New name", name),
          () => [{ name: name.value.trim(), tag: tag.path }, `Renamed ${tag.name} to ${name.value}.`],
        ];
      },
      Merge(
        other = tagMenu(
          others.filter((each) => !tag.path.startsWith(`${each.path}/`)),
          ["", tag.children.length ? "its own children" : "choose a tag"],
        ),
      ) {
        Object.assign(other, { name: "edit", required: !tag.children.length });
        return [
          field("Merge with", other),
          () => [{ tags: [tag.path, other.value].filter(Boolean) }, `Merged into ${tag.name}.`],
        ];
      },
      ...(!tag.children.length && {
        Split(parts = text(2, { type: "number", min: 2 })) {
          return [
            field("Number of parts", parts),
            () => [{ tag: tag.path, parts: Number(parts.value) }, `Split ${tag.name} into ${parts.value}.`],
          ];
        },
      }),
      Move(parent = text("", { placeholder: "a parent, a new name, or / for the top", size: 34 })) {
        parent.setAttribute("list", parents.id);
        return [
          [field("Move under", parent), parents],
          () => [{ tags: [tag.path], parent: parent.value.trim() }, `Moved ${tag.name}.`],
        ];
      },
    };
  }

  function headingEditor(tag, heading) {
    const leaves = outline.tags.filter((each) => each.colour && each.id !== tag.id);
    const names = h(
      "datalist",
      { id: "leaves" },
      leaves.map(({ name }) => h("option", { value: name })),
    );
    const other = h("input", { name: "edit", required: true, spellcheck: false, placeholder: "a leaf, or a new name" });
    other.setAttribute("list", names.id);
    return [
      [h("b", {}, heading), field("Move to", other), names],
      () => [{ heading, tag: other.value.trim() }, `Moved the heading “${heading}” to ${other.value}.`],
    ];
  }

  function close() {
    const own = editorsByTag.get(opened?.id);
    if (own) fill(own.editor);
    opened = null;
  }

  /** One editor is open at a time. Returns its first control. */
  function open(wanted) {
    close();
    const { tag, editor } = editorsByTag.get(wanted.id);
    const [{ action, heading }, verdict] = [(opened = wanted), h("div")];
    const [controls, request] = heading ? headingEditor(tag, heading) : editors(tag)[action]();
    const cancel = () => (close(), cards.get(tag.id).focus());
    const send = () => edit(heading ? "move-heading" : action.toLowerCase(), ...request(), tag.id, verdict);
    fill(editor, form("bar.editor", send, controls, submit(action), button("Cancel", cancel)), verdict);
    editor.onkeydown = ({ key }) => void (key === "Escape" && cancel());
    return editor.querySelector("input, select");
  }

  function opener(label, wanted, more) {
    const onclick = () => {
      const control = open(wanted);
      control.focus();
      control.select?.();
    };
    return button(label, onclick, more);
  }

  function headingsOf(tag) {
    const chip = ({ heading, documents }) =>
      readOnly
        ? h("span.chip.title", { title: counted(documents, "document") }, heading)
        : opener(
            heading,
            { id: tag.id, action: "Move", heading },
            { className: "chip title", title: `${counted(documents, "document")}. Click to move it to another tag.` },
          );
    const [label, chips] = [h("span.note", {}, "Headings"), tag.headings.map(chip)];
    const more = button(`${chips.length - HEADINGS_SHOWN} more`, () => fill(row, label, chips), { className: "chip" });
    const row = h(
      "div.chips.headings",
      {},
      label,
      chips.slice(0, HEADINGS_SHOWN),
      chips.length > HEADINGS_SHOWN && more,
    );
    return row;
  }

  function card(tag) {
    const colour = outline.tags.find((each) => each.id === tag.id)?.colour;
    const editor = h("div.stack");
    editorsByTag.set(tag.id, { tag, editor });
    const action = (label) => opener(label, { id: tag.id, action: label }, { "aria-label": `${label} ${tag.name}` });
    const word = (text) => Object.assign(link("search", { q: text, in: tag.name }, text), { className: "chip" });
    const facts = [
      counted(tag.chunks, "chunk"),
      percent(tag.chunks / (description.chunks || 1)),
      tag.origin && `from ${tag.origin}`,
    ];
    cards.set(
      tag.id,
      h(
        colour ? "div.card.leaf" : "div.card",
        { tabIndex: -1, vars: { colour: colour ?? "" } },
        h(
          "div.bar",
          {},
          h("h3", {}, swatch(colour), tag.name),
          h("span.note", {}, facts.filter(Boolean).join(" · ")),
          !readOnly && h("span.actions.push", {}, Object.keys(editors(tag)).map(action)),
        ),
        tag.doubts.map((doubt) => h("p.doubt", {}, h("b", {}, "Doubtful: "), doubt)),
        editor,
        colour && tag.headings.length > 0 && headingsOf(tag),
        h("div.chips", {}, tag.words.map(word)),
        h(
          "div.typical",
          {},
          tag.typical.slice(0, colour ? 3 : 1).map((text) => h("p", { dir: "auto", title: text }, `“${text}”`)),
        ),
      ),
    );
    return h("li", {}, cards.get(tag.id), tag.children.length > 0 && h("ul", {}, tag.children.map(card)));
  }

  fill(
    root,
    h(
      "div.columns",
      {},
      h(
        "div.stack",
        {},
        h(
          "div.bar",
          {},
          h(
            "div",
            {},
            h("h2", {}, "Tags"),
            h(
              "p.lead",
              {},
              "Each with its telling words and most typical chunks. Click a word to search for it there.",
            ),
          ),
          !readOnly &&
            h(
              "span.push",
              {},
              button(
                "Undo last edit",
                singleClick(() => edit("undo", {}, "", null, messages)),
              ),
            ),
        ),
        messages,
        description.notes.map((note) => h("p.note", {}, note)),
        h("ul.tree", {}, description.tags.map(card)),
      ),
      trial(outline),
    ),
  );
  const { tag } = editorsByTag.get(opened?.id) ?? {};
  const isStillPossible =
    tag &&
    !readOnly &&
    (opened.heading ? tag.headings.some(({ heading }) => heading === opened.heading) : opened.action in editors(tag));
  if (isStillPossible) open(opened);
  else opened = null;
  return () => cards.get(done?.id)?.focus({ preventScroll: true });
}

function trial(outline) {
  const text = h("textarea", {
    name: "text",
    value: tried,
    rows: 7,
    required: true,
    "aria-label": "A text to tag",
    placeholder: "Paste a text like those of the corpus. It is not stored.",
  });
  const result = h("div");
  const load = loader(result);
  function run() {
    tried = text.value;
    load(async () => readerOf(outline, await post("tag-text", { text: tried })));
  }
  if (tried) run();
  return h(
    "aside.stack",
    {},
    h("h2", {}, "Try them on a new text"),
    form("stack", run, text, h("div", {}, submit("Tag this text"))),
    result,
  );
}
