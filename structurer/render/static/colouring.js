// What gives each chunk of the treemap its colour: {colours, of(chunk) → a place in colours, says(chunk), legend}.
import { h, swatch } from "shared/dom.js";

const NO_VALUE = "#7c8694";
const MOST_CATEGORIES = 14;

export function colourChoices(outline, map) {
  return [
    ["tag", "tag"],
    ["confidence", "confidence"],
    ["entropy", "entropy"],
    ...map.rungs.map((_, place) => [`P${place + 2}`, `cluster at P${place + 2}`]),
    ...outline.columns.map((name) => [`@${name}`, `column: ${name}`]),
  ];
}

/** `values` are a column's, for each document. */
export function colouringOf(choice, outline, map, values) {
  // Doubt is what stands out.
  if (choice === "confidence")
    return graded(outline.ramp, (chunk) => map.confidence[chunk], [100, 30], ["100%", "≤ 30%"]);
  if (choice === "entropy") {
    const most = map.entropy.reduce((a, b) => Math.max(a, b), 1);
    return graded(outline.ramp, (chunk) => map.entropy[chunk], [0, most], ["0.0", (most / 100).toFixed(1)]);
  }
  if (values) return byColumn(values, outline, map.owners);
  if (choice === "tag") {
    const colours = outline.tags.filter((tag) => tag.colour).map((tag) => tag.colour);
    return { colours, of: (chunk) => map.leaves[chunk] };
  }
  const size = Number(choice.slice(1));
  const names = Array.from({ length: size }, (_, place) => `${choice}.${place + 1}`);
  const colours = names.map((_, place) => outline.palette[place % outline.palette.length]);
  const of = (chunk) => map.rungs[size - 2][chunk];
  return { colours, of, says: (chunk) => names[of(chunk)], legend: listed(names, colours) };
}

function byColumn(values, { palette, ramp }, owners) {
  const counts = new Map();
  for (const value of values) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  const distinct = [...counts.keys()];
  const says = (chunk) => values[owners[chunk]] || "no value";
  if (distinct.length > 7 && distinct.every((value) => value.trim() && Number.isFinite(Number(value)))) {
    // A few outliers would leave all the rest one colour.
    const sorted = values.filter(Boolean).sort((a, b) => a - b);
    const cut = Math.floor(sorted.length / 50);
    const [low, high] = [sorted[cut], sorted.at(-1 - cut)];
    const valueOf = (chunk) => Number(values[owners[chunk]] || NaN);
    // The key quotes the column, which alone knows whether 2010 is a year and how small its values are.
    return { ...graded(ramp, valueOf, [Number(low), Number(high)], [`≤ ${low}`, `≥ ${high}`]), says };
  }
  const names = distinct.sort((a, b) => counts.get(b) - counts.get(a)).slice(0, MOST_CATEGORIES);
  const places = values.map((value) => (names.includes(value) ? names.indexOf(value) : names.length));
  const colours = [...palette.slice(0, names.length), NO_VALUE];
  const shown = places.includes(names.length) ? [...names, "other, or no value"] : names;
  return { colours, of: (chunk) => places[owners[chunk]], says, legend: listed(shown, colours) };
}

function graded(ramp, valueOf, [low, high], labels) {
  const of = (chunk) => {
    const share = (valueOf(chunk) - low) / (high - low || 1);
    return Number.isNaN(share) ? ramp.length : Math.round(Math.min(1, Math.max(0, share)) * (ramp.length - 1));
  };
  const scale = h("span", { vars: { stops: ramp.join(",") } });
  return { colours: [...ramp, NO_VALUE], of, legend: h("div.ramp", {}, labels[0], scale, labels[1]) };
}

function listed(names, colours) {
  return h(
    "ul.categories",
    {},
    names.map((name, place) => h("li", {}, swatch(colours[place]), name)),
  );
}
