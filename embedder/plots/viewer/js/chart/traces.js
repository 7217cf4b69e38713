// Plotly's traces: the points, and a ranked chart's intervals, plain means and bars.

import { attribute, isRare, lastAnswer } from "../data.js";
import { html } from "../dom.js";
import { hasAdjusted } from "./arrangement.js";
import { N_SHADES } from "./styling.js";

// SVG saves and prints sharply, and browsers allow few WebGL plots on a page.
const MAX_SVG_POINTS = 1500;
export const BAR_OFFSET = 0.17;

const hasWebGl = lastAnswer(() => {
  const context = html("canvas").getContext("webgl");
  context?.getExtension("WEBGL_lose_context")?.loseContext();
  return context !== null;
});

/** Where a browser has no WebGL, a slow picture is better than none.
 * @param {Arrangement} arrangement */
export const traceType = ({ dims, shown }) =>
  dims === 3 ? "scatter3d" : shown.length > MAX_SVG_POINTS && hasWebGl() ? "scattergl" : "scatter";

/** @param {Float64Array | Float32Array} values @param {number[]} codes */
const picked = (values, codes) => codes.map((code) => values[code]);

/** @param {Arrangement} arrangement @param {number[]} codes */
const places = ({ axes }, codes) =>
  Object.fromEntries(axes.map((values, axis) => ["xyz"[axis], picked(values, codes)]));

/** @param {Drawing} drawing */
function pointTraces({ data, state, arrangement, styling, sizes }) {
  /** @type {Map<number, number[]>} */
  const sets = new Map();
  for (const code of arrangement.shown) {
    const key = 2 * styling.markOf[code] + Number(isRare(data, code));
    const codes = sets.get(key);
    if (codes) codes.push(code);
    else sets.set(key, [code]);
  }
  /** Grey and hollow points go underneath, and shades in a mixed order, so that no end is on top.
   * @param {number} key */
  const depth = (key) =>
    (styling.marks[key >> 1].colour === data.colours.grey ? 0 : 200) +
    (key % 2 ? 0 : 100) +
    (((key >> 1) * 4) % N_SHADES);
  const isSized = Boolean(attribute(data, state.size));
  const shrink = arrangement.dims === 3 ? 0.7 : 1;
  return [...sets]
    .sort(([one], [other]) => depth(one) - depth(other))
    .map(([key, codes]) => {
      const [{ colour, symbol }, isHollow] = [styling.marks[key >> 1], key % 2 === 1];
      const marker = {
        color: colour,
        symbol: isHollow ? `${symbol}-open` : symbol,
        size: isSized ? codes.map((code) => shrink * sizes[code]) : shrink * sizes[codes[0]],
        opacity: isHollow ? 0.6 : 0.9,
        line: { width: isHollow ? 1.2 : 0, color: colour },
      };
      return { mode: "markers", ...places(arrangement, codes), marker };
    });
}

/** @param {Drawing} drawing */
function besideRanks({ data, arrangement: { shown, axes, isListed }, sizes }) {
  if (!hasAdjusted(data)) return [];
  const color = data.colours.grey;
  const bounded = shown.filter((code) => data.high[code] > data.low[code]);
  const size = Math.max(3, Math.min(9, 0.7 * sizes[shown[0]]));
  return [
    {
      name: "actual",
      mode: "markers",
      x: picked(data.actual, shown),
      y: picked(axes[1], shown),
      marker: { color, size, symbol: "diamond", opacity: isListed ? 0.9 : 0.45 },
    },
    {
      name: "interval",
      mode: "lines",
      x: bounded.flatMap((code) => [data.low[code], data.high[code], null]),
      y: bounded.flatMap((code) => [axes[1][code], axes[1][code], null]),
      line: { color, width: isListed ? 2 : 1 },
      opacity: isListed ? 0.8 : 0.3,
    },
  ];
}

/** @param {Drawing} drawing */
function barTraces({ data, arrangement: { shown, axes }, styling }) {
  const color = shown.map((code) => styling.marks[styling.markOf[code]].colour);
  const bar = { type: "bar", orientation: "h", width: 0.3 };
  /** @param {number} offset */
  const rows = (offset) => shown.map((code) => axes[1][code] + offset);
  const actual = { ...bar, name: "actual", x: picked(data.actual, shown) };
  if (!hasAdjusted(data)) return [{ ...actual, y: rows(0), marker: { color } }];
  const error = {
    array: shown.map((code) => data.high[code] - data.adjusted[code]),
    arrayminus: shown.map((code) => data.adjusted[code] - data.low[code]),
    color: data.colours.grey,
  };
  const x = picked(data.adjusted, shown);
  return [
    { ...actual, y: rows(BAR_OFFSET), marker: { color: data.colours.grey } },
    { ...bar, name: "adjusted", x, y: rows(-BAR_OFFSET), marker: { color }, error_x: error },
  ];
}

/** Hovering is answered by pointer.js, alike for every kind of trace.
 * @param {Drawing} drawing @returns {Loose[]} */
export function traces(drawing) {
  const { data, state, arrangement } = drawing;
  /** @type {object[]} */
  const all = [];
  if (arrangement.chart === "map" && state.line) {
    const shown = new Set(arrangement.shown);
    const path = data.order.filter((code) => shown.has(code));
    const line = { color: data.colours.grey, width: arrangement.dims - 1 };
    all.push({ name: "order", mode: "lines", ...places(arrangement, path), line });
  }
  if (arrangement.isBars) all.push(...barTraces(drawing));
  else {
    if (arrangement.chart === "ranked") all.push(...besideRanks(drawing));
    all.push(...pointTraces(drawing));
  }
  return all.map((trace) => ({ type: traceType(arrangement), hoverinfo: "skip", ...trace }));
}
