// What each tag holds, and editing the tags in place.
import { button, counted, field, fill, h, percent, problem, swatch } from "../../shared/dom.js";
import { readerOf } from "../../shared/reader.js";
import { get, post, queryString } from "../api.js";
import { form, loader, submit, tagMenu } from "../widgets.js";

// An edit mounts the view again, which then says what was done and returns to the tag.
let lastEdit = null;

export async function mount(root, { outline, readOnly, refresh }) {
  const description = await get("tree");
  const [done, cards] = [lastEdit, new Map()];
  const messages = h("div", { role: "status" }, done && h("p.done", {}, done.message));
  lastEdit = null;

  async function edit(action, body, message, id, place) {
    root.setAttribute("aria-busy", "true");
    root.inert = true;
    try {
      const { version } = await post(`tags/${action}`, body);
      lastEdit = version === outline.version ? null : { message, id };
      await refresh();
      fill(place);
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
    const text = (value, more) => h("input", { value, required: true, spellcheck: false, ...more });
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
        other.required = !tag.children.length;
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

  function card(tag) {
    const colour = outline.tags.find((each) => each.id === tag.id)?.colour;
    const [editor, verdict] = [h("div"), h("div")];
    const opener = ([label, make]) =>
      button(
        label,
        ({ target }) => {
          const [controls, request] = make();
          const close = () => (fill(editor), fill(verdict), target.focus());
          const send = () => edit(label.toLowerCase(), ...request(), tag.id, verdict);
          fill(editor, form("bar.editor", send, controls, submit(label), button("Cancel", close))).onkeydown = ({
            key,
          }) => void (key === "Escape" && close());
          const control = editor.querySelector("input, select");
          control.focus();
          control.select?.();
        },
        { "aria-label": `${label} ${tag.name}` },
      );
    const word = (text) => h("a.chip", { href: `#search?${queryString({ q: text, in: tag.name })}` }, text);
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
          !readOnly && h("span.actions.push", {}, Object.entries(editors(tag)).map(opener)),
        ),
        editor,
        verdict,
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
              button("Undo last edit", () => edit("undo", {}, "The last edit is undone.", null, messages)),
            ),
        ),
        messages,
        description.notes.map((note) => h("p.note", {}, note)),
        h("ul.tree", {}, description.tags.map(card)),
      ),
      trial(outline),
    ),
  );
  cards.get(done?.id)?.focus();
}

function trial(outline) {
  const text = h("textarea", {
    rows: 7,
    required: true,
    "aria-label": "A text to tag",
    placeholder: "Paste a text like those of the corpus. It is not stored.",
  });
  const result = h("div");
  const load = loader(result);
  const run = () => load(async () => readerOf(outline, await post("tag-text", { text: text.value })));
  return h(
    "aside.stack",
    {},
    h("h2", {}, "Try them on a new text"),
    form("stack", run, text, h("div", {}, submit("Tag this text"))),
    result,
  );
}
