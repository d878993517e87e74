// Drawing a laid-out treemap on a canvas.
import { HEADER, hasHeader } from "shared/layout.js";

const GREY = "#4a5361";
const LEAST_HIT = 2;
const LINE = 17;
const BREAK = /(?<=[ \p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])/u;

/** With `marks`, a flag for each chunk, hits are white and the rest grey. `textOf` writes in the rectangles. */
export function paint(canvas, laid, colouring, marks, textOf) {
  const scale = devicePixelRatio;
  canvas.width = Math.round(canvas.clientWidth * scale);
  canvas.height = Math.round(canvas.clientHeight * scale);
  const pen = canvas.getContext("2d");
  const image = pen.createImageData(canvas.width, canvas.height);
  const raster = rasterOf(image, scale);
  const colours = (marks ? [GREY, "#ffffff"] : colouring.colours).map(bytesOf);
  const pixels = colours.map((bytes) => new Uint32Array(bytes.buffer)[0]);
  const colourOf = marks ? (chunk) => marks[chunk] : colouring.of;

  for (const node of laid.chunks) raster.fill(node, pixels[colourOf(node.chunk)], 0);
  if (marks) for (const node of laid.chunks) if (marks[node.chunk]) raster.fill(node, pixels[1], LEAST_HIT);
  // Borders fade as rectangles shrink, or they would be all there is to see.
  for (const node of laid.chunks)
    if (node.dx * node.dy > 60) raster.border(node, Math.min(0.6, Math.sqrt(node.dx * node.dy) / 70));
  for (const node of laid.documents) raster.border(node, Math.min(0.85, Math.sqrt(node.dx * node.dy) / 24));
  pen.putImageData(image, 0, 0);

  pen.scale(scale, scale);
  pen.textBaseline = "middle";
  const family = getComputedStyle(canvas).fontFamily;
  for (const node of laid.tags.filter(hasHeader)) heading(pen, node, family, Boolean(marks) || !colouring.legend);
  if (!textOf) return;
  pen.font = `13px ${family}`;
  for (const node of laid.chunks.filter(({ dx, dy }) => dx > 40 && dy > LINE + 6)) {
    const [r, g, b] = colours[colourOf(node.chunk)];
    pen.fillStyle = 0.299 * r + 0.587 * g + 0.114 * b > 105 ? "#0b0e12" : "#ffffff";
    wrapped(pen, node, textOf(node.chunk));
  }
}

/** Red, green, blue and opacity, of "#rrggbb". */
function bytesOf(colour) {
  const value = parseInt(colour.slice(1), 16);
  return Uint8Array.of(value >> 16, value >> 8, value, 255);
}

/** Rectangles written straight into an image, as tens of thousands of calls to fillRect are slow. */
function rasterOf({ data, width, height }, scale) {
  const pixels = new Uint32Array(data.buffer);
  let left, top, right, bottom;

  function snap({ x, y, dx, dy }, least) {
    left = Math.round(x * scale);
    top = Math.round(y * scale);
    right = Math.min(width, Math.round((x + Math.max(dx, least)) * scale));
    bottom = Math.min(height, Math.round((y + Math.max(dy, least)) * scale));
  }
  function darken(pixel, share) {
    for (let at = 4 * pixel; at < 4 * pixel + 3; at++) data[at] *= 1 - share;
  }
  return {
    fill(node, pixel, least) {
      snap(node, least);
      for (let y = top; y < bottom; y++) for (let x = left; x < right; x++) pixels[y * width + x] = pixel;
    },
    border(node, darkness) {
      snap(node, 0);
      if (right === left || bottom === top) return;
      for (let y = top; y < bottom; y++) darken(y * width + right - 1, darkness);
      for (let x = left; x < right - 1; x++) darken((bottom - 1) * width + x, darkness);
    },
  };
}

function heading(pen, { tag, x, y, dx }, family, withSwatch) {
  const indent = tag.colour && withSwatch ? 17 : 3;
  pen.fillStyle = (withSwatch && tag.colour) || "transparent";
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
