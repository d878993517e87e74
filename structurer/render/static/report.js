// The report's treemap, from the data inside the file.
import { fitSheet } from "shared/dom.js";
import { createTreemap } from "shared/treemap.js";

const data = JSON.parse(document.getElementById("data").textContent);
const chosen = {};
const treemap = createTreemap(document.getElementById("treemap"), {
  outline: data.outline,
  map: data.map,
  read: async (id) => data.documents.find((each) => each.id === id),
  column: async (name) => data.documents.map(({ columns }) => (Object.hasOwn(columns, name) ? columns[name] : "")),
  change: (options) => treemap.show(Object.assign(chosen, options)),
});
treemap.show(chosen);
document.querySelectorAll(".sheet").forEach(fitSheet);
