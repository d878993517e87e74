// What gives each chunk of the treemap its colour: {colours, of(chunk) → a place in colours, says(chunk), legend}.
import { h, number, swatch } from "./dom.js";

// Without its darkest end, which the ground would swallow.
const VIRIDIS = ["#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"];
const STEPS = 24;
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
    return graded(
      (chunk) => map.confidence[chunk],
      100,
      30,
      (value) => (value < 100 ? `≤ ${value}%` : "100%"),
    );
  if (choice === "entropy") {
    const most = map.entropy.reduce((a, b) => Math.max(a, b), 1);
    return graded(
      (chunk) => map.entropy[chunk],
      0,
      most,
      (value) => (value / 100).toFixed(1),
    );
  }
  if (values) return byColumn(values, outline.palette, map.owners);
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

function byColumn(values, palette, owners) {
  const counts = new Map();
  for (const value of values) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  const distinct = [...counts.keys()];
  const says = (chunk) => values[owners[chunk]] || "no value";
  if (distinct.length > 7 && distinct.every((value) => value.trim() && Number.isFinite(Number(value)))) {
    // A few outliers would leave all the rest one colour.
    const sorted = Float64Array.from(values.filter(Boolean), Number).sort();
    const cut = Math.floor(sorted.length / 50);
    const [low, high] = [sorted[cut], sorted.at(-1 - cut)];
    const bound = (value) => (value === low ? `≤ ${number(value)}` : `≥ ${number(value)}`);
    return { ...graded((chunk) => Number(values[owners[chunk]] || NaN), low, high, bound), says };
  }
  const names = distinct.sort((a, b) => counts.get(b) - counts.get(a)).slice(0, MOST_CATEGORIES);
  const places = values.map((value) => (names.includes(value) ? names.indexOf(value) : names.length));
  const colours = [...palette.slice(0, names.length), NO_VALUE];
  const shown = places.includes(names.length) ? [...names, "other, or no value"] : names;
  return { colours, of: (chunk) => places[owners[chunk]], says, legend: listed(shown, colours) };
}

function graded(valueOf, low, high, format) {
  const scale = d3.scale
    .linear()
    .domain(VIRIDIS.map((_, place) => place / (VIRIDIS.length - 1)))
    .range(VIRIDIS);
  const colours = [...Array.from({ length: STEPS }, (_, step) => scale(step / (STEPS - 1))), NO_VALUE];
  const of = (chunk) => {
    const share = (valueOf(chunk) - low) / (high - low || 1);
    return Number.isNaN(share) ? STEPS : Math.round(Math.min(1, Math.max(0, share)) * (STEPS - 1));
  };
  const ramp = h("span", { vars: { stops: VIRIDIS.join(",") } });
  return { colours, of, legend: h("div.ramp", {}, format(low), ramp, format(high)) };
}

function listed(names, colours) {
  return h(
    "ul.categories",
    {},
    names.map((name, place) => h("li", {}, swatch(colours[place]), name)),
  );
}
