// The report's treemap, from the data inside the file.
import { createTreemap } from "./treemap.js";

const data = JSON.parse(document.getElementById("data").textContent);
const chosen = {};
const treemap = createTreemap(document.getElementById("treemap"), {
  outline: data.outline,
  map: data.map,
  read: async (place) => data.documents[place],
  column: async (name) => data.documents.map(({ columns }) => (Object.hasOwn(columns, name) ? columns[name] : "")),
  change: (options) => treemap.show(Object.assign(chosen, options)),
});
treemap.show(chosen);
