// Drawing a laid-out treemap on a canvas.
import { HEADER, hasHeader } from "./layout.js";

const GROUND = "#161b22";
const GREY = "#454d59";
const LEAST_HIT = 2.5;
const LINE = 17;
const BREAK = /(?<=[ \p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])/u;

/** With `marks`, a flag for each chunk, hits are white and the rest grey. `textOf` writes in the rectangles. */
export function paint(canvas, laid, colouring, marks, textOf) {
  const scale = devicePixelRatio;
  canvas.width = Math.round(canvas.clientWidth * scale);
  canvas.height = Math.round(canvas.clientHeight * scale);
  const pen = canvas.getContext("2d");
  pen.fillStyle = GROUND;
  pen.fillRect(0, 0, canvas.width, canvas.height);

  const colours = marks ? [GREY, "#ffffff"] : colouring.colours;
  const groups = colours.map(() => []);
  for (const node of laid.chunks) groups[marks ? marks[node.chunk] : colouring.of(node.chunk)].push(node);
  groups.forEach((nodes, place) => {
    pen.fillStyle = colours[place];
    const least = marks && place ? Math.round(LEAST_HIT * scale) : 0;
    for (const { x, y, dx, dy } of nodes) {
      const [left, top, gap] = [Math.round(x * scale), Math.round(y * scale), dx * dy > 150 && dx > 3 && dy > 3];
      const [right, bottom] = [Math.round((x + dx) * scale) - gap, Math.round((y + dy) * scale) - gap];
      pen.fillRect(left, top, Math.max(right - left, least), Math.max(bottom - top, least));
    }
  });

  pen.scale(scale, scale);
  pen.textBaseline = "middle";
  const family = getComputedStyle(canvas).fontFamily;
  for (const node of laid.tags.filter(hasHeader)) heading(pen, node, family);
  if (!textOf) return;
  pen.font = `13px ${family}`;
  groups.forEach((nodes, place) => {
    const { r, g, b } = d3.rgb(colours[place]);
    pen.fillStyle = 0.299 * r + 0.587 * g + 0.114 * b > 105 ? "#0b0e12" : "#ffffff";
    for (const node of nodes) if (node.dx > 40 && node.dy > LINE + 6) wrapped(pen, node, textOf(node.chunk));
  });
}

function heading(pen, { tag, x, y, dx }, family) {
  const indent = tag.colour ? 17 : 3;
  pen.fillStyle = tag.colour ?? GROUND;
  pen.fillRect(x + 3, y + 5, 9, 9);
  pen.font = `${tag.colour ? 600 : 400} 12px ${family}`;
  pen.fillStyle = tag.colour ? "#f2f5f9" : "#aab4c2";
  pen.fillText(fitted(pen, tag.name, dx - indent - 4), x + indent, y + HEADER / 2 + 1);
}

function fitted(pen, text, width) {
  const points = [...text];
  if (pen.measureText(text).width <= width) return text;
  while (points.length && pen.measureText(`${points.join("")}…`).width > width) points.pop();
  return `${points.join("")}…`;
}

function wrapped(pen, { x, y, dx, dy }, text) {
  const [width, most, lines] = [dx - 13, Math.floor((dy - 6) / LINE), [""]];
  for (const segment of text.replace(/\s+/g, " ").split(BREAK)) {
    const isFull = lines.at(-1) && pen.measureText(lines.at(-1) + segment.trimEnd()).width > width;
    if (isFull && lines.length < most) lines.push(segment);
    else lines[lines.length - 1] += segment;
    if (lines.at(-1).length > 400) break;
  }
  lines.forEach((line, place) => pen.fillText(fitted(pen, line.trimEnd(), width), x + 6, y + 13 + LINE * place));
}
