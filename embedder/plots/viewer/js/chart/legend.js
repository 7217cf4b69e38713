// The key to colours, shapes and sizes. It is SVG, so that a saved picture can carry it.

import { attribute, isRare } from "../data.js";
import { fitted, LETTERING, svg, svgText, textWidth } from "../dom.js";
import { hasAdjusted } from "./arrangement.js";
import { outline } from "./styling.js";

const LINE = 18;
const GAP = 12;
const RAMP = 80;
// Room for a segment's whole name, which still fits on a phone.
const MAX_TEXT = 280;

/** @typedef {{width: number, parts: Element[]}} Item */

/** @param {string} text @param {Element | null} sign @param {Record<string, string | number>} style @returns {Item} */
function item(text, sign, style = {}) {
  const [start, isBold] = [sign ? 15 : 0, "font-weight" in style];
  const short = fitted(text, MAX_TEXT, isBold);
  const words = svgText(short, start, 0, style);
  return { width: start + textWidth(short, isBold), parts: sign ? [sign, words] : [words] };
}

/** @param {Mark} mark */
const swatch = ({ symbol, colour }) => svg("path", { d: outline(symbol, 6, 0, 9), fill: colour });

/** @param {Mark[]} shades @param {{low: string, high: string}} ends @returns {Item} */
function ramp(shades, { low, high }) {
  const [start, step] = [textWidth(low) + 5, RAMP / shades.length];
  const steps = shades.map(({ colour }, at) =>
    svg("rect", { x: start + at * step, y: -5, width: step + 0.5, height: 10, fill: colour }),
  );
  const parts = [svgText(low, 0, 0), ...steps, svgText(high, start + RAMP + 5, 0)];
  return { width: start + RAMP + 5 + textWidth(high), parts };
}

/** @param {Drawing} drawing */
function items({ data, state, styling, arrangement }) {
  const { grey } = data.colours;
  const all = [];
  if (styling.title) all.push(item(styling.title, null, { class: "title", "font-weight": 700 }));
  if (styling.ramp) all.push(ramp(styling.marks.slice(0, -1), styling.ramp));
  const inUse = new Set(arrangement.shown.map((code) => styling.marks[styling.markOf[code]]));
  const keys = styling.key.filter(({ mark }) => inUse.has(mark));
  all.push(...keys.map(({ text, mark }) => item(text, swatch(mark), { class: "key" })));
  if (arrangement.chart === "ranked" && hasAdjusted(data)) {
    const symbol = arrangement.isBars ? "square" : "diamond";
    const hasRanges = data.high.some((value) => !Number.isNaN(value));
    const own = swatch({
      ...styling.marks[styling.markOf[arrangement.shown.at(-1) ?? 0]],
      symbol: arrangement.isBars ? "square" : "circle",
    });
    all.push(item("actual", swatch({ colour: grey, symbol })));
    all.push(item(hasRanges ? "adjusted, with its range" : "adjusted", own));
  }
  if (!arrangement.isBars && arrangement.shown.some((code) => isRare(data, code))) {
    const hollow = svg("circle", { cx: 6, r: 4, fill: "none", stroke: grey, "stroke-width": 1.3 });
    all.push(item(`under ${data.minRows} ${data.words.cases}`, hollow));
  }
  const size = attribute(data, state.size);
  if (size) all.push(item(`larger: higher ${size.title}`, null));
  return all;
}

/** @param {Drawing} drawing @param {number} width */
export function legend(drawing, width) {
  let [x, y] = [0, LINE / 2];
  const groups = items(drawing).map((each) => {
    if (x && x + each.width > width) [x, y] = [0, y + LINE];
    const group = svg("g", { transform: `translate(${x} ${y})` }, ...each.parts);
    x += each.width + GAP;
    return group;
  });
  const height = y + LINE / 2;
  return {
    element: svg("svg", { class: "legend", width, height, ...LETTERING }, ...groups),
    height,
  };
}
