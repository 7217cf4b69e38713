// Gives each category its colour, shape and size. All categories count, drawn or not, so that
// hiding or isolating some changes the look of none.

import { attribute, isRare } from "../data.js";
import { amount } from "../words.js";

/** @type {Mark["symbol"][]} */
const SYMBOLS = ["circle", "diamond", "square"];
// Plotly draws a trace of one colour many times faster than one with a colour for each point.
export const N_SHADES = 11;

/** @param {string[]} scale @param {number} share */
function shade(scale, share) {
  const at = Math.min(scale.length - 2, Math.floor(share * (scale.length - 1)));
  const weight = share * (scale.length - 1) - at;
  const channels = [1, 3, 5].map((start) => {
    const [from, to] = [at, at + 1].map((n) =>
      Number.parseInt(scale[n].slice(start, start + 2), 16),
    );
    return Math.round(from + weight * (to - from));
  });
  return `rgb(${channels})`;
}

/**
 * A few outliers must not wash out all the others, and neither must many rare categories.
 * @param {MapData} data @param {Float64Array} values
 */
function span(data, values) {
  const all = values.filter((value) => !Number.isNaN(value)).sort();
  const placed = values.filter((value, code) => !Number.isNaN(value) && !isRare(data, code)).sort();
  const known = placed[0] < placed[placed.length - 1] ? placed : all;
  const trimmed = known.length > 50 ? Math.floor(0.02 * known.length) : 0;
  const cut = known[trimmed] < known[known.length - 1 - trimmed] ? trimmed : 0;
  const [first, third] = [0.25, 0.75].map((share) => known[Math.floor(share * known.length)]);
  const reach = known.length >= 10 && third > first ? 2.5 * (third - first) : Infinity;
  const usual = known
    .subarray(cut, known.length - cut)
    .filter((value) => value >= first - reach && value <= third + reach);
  const [low, high] = [usual[0], usual[usual.length - 1]];
  return { low, high, hasLower: all[0] < low, hasHigher: all[all.length - 1] > high };
}

/** @param {MapData} data @param {Attribute} source @returns {Styling} */
function byNumber(data, { values, title, isShare, isYear }) {
  const { colours } = data;
  const { low, high, hasLower, hasHigher } = span(data, values);
  /** @type {Mark[]} */
  const marks = Array.from({ length: N_SHADES }, (_, at) => ({
    colour: shade(colours.scale, at / (N_SHADES - 1)),
    symbol: "circle",
  }));
  marks.push({ colour: colours.grey, symbol: "circle" });
  const markOf = new Uint8Array(values.length);
  values.forEach((value, code) => {
    const share = Math.min(1, Math.max(0, (value - low) / (high - low || 1)));
    markOf[code] = Number.isNaN(value) ? N_SHADES : Math.round(share * (N_SHADES - 1));
  });
  const ramp = {
    low: (hasLower ? "≤ " : "") + amount(low, isShare, isYear),
    high: (hasHigher ? "≥ " : "") + amount(high, isShare, isYear),
  };
  const key = markOf.includes(N_SHADES) ? [{ text: "(none)", mark: marks[N_SHADES] }] : [];
  return { marks, markOf, key, ramp, title };
}

/** @param {MapData} data @param {Attribute} source @param {string[]} levels @returns {Styling} */
function byText({ colours: { palette, grey } }, { values, title }, levels) {
  const counts = new Uint32Array(levels.length);
  for (const value of values) if (!Number.isNaN(value)) counts[value]++;
  const named = [...levels.keys()]
    .filter((level) => counts[level])
    .sort((one, other) => counts[other] - counts[one])
    .slice(0, palette.length * SYMBOLS.length)
    .sort((one, other) => one - other);
  const key = named.map((level, at) => ({
    text: levels[level],
    mark: {
      colour: palette[at % palette.length],
      symbol: SYMBOLS[Math.floor(at / palette.length)],
    },
  }));
  const places = new Map(named.map((level, at) => [level, at]));
  const markOf = Uint8Array.from(values, (value) => places.get(value) ?? named.length);
  if (markOf.includes(named.length)) {
    const hasOthers = values.some((value) => !Number.isNaN(value) && !places.has(value));
    key.push({ text: hasOthers ? "(other)" : "(none)", mark: { colour: grey, symbol: "circle" } });
  }
  return { marks: key.map(({ mark }) => mark), markOf, key, ramp: null, title };
}

/** @param {MapData} data @param {string} key @returns {Styling} */
export function stylingBy(data, key) {
  const source = attribute(data, key);
  if (source?.values.some((value) => !Number.isNaN(value))) {
    return source.levels ? byText(data, source, source.levels) : byNumber(data, source);
  }
  /** @type {Mark} */
  const mark = { colour: data.colours.palette[0], symbol: "circle" };
  const markOf = new Uint8Array(data.labels.length);
  const none = source ? [{ text: "(none)", mark }] : [];
  return { marks: [mark], markOf, key: none, ramp: null, title: source?.title ?? "" };
}

/**
 * Diameters in pixels. A value sets a point's area, and more points are drawn smaller.
 * @param {MapData} data @param {string} key @param {number} nShown @param {number} scale
 */
export function sizesBy(data, key, nShown, scale) {
  const usual = scale * Math.min(14, Math.max(3, 17.5 - 3.3 * Math.log10(nShown || 1)));
  const values = attribute(data, key)?.values;
  if (!values) return new Float32Array(data.labels.length).fill(usual);
  const { low, high } = span(data, values);
  return Float32Array.from(values, (value) => {
    const share = Math.min(1, Math.max(0, (value - low) / (high - low || 1))) || 0;
    return usual * Math.sqrt(0.3 + 3 * share);
  });
}

/**
 * The outline of a point, for an SVG path.
 * @param {Mark["symbol"]} symbol @param {number} x @param {number} y @param {number} size
 */
export function outline(symbol, x, y, size) {
  const r = size / 2;
  if (symbol === "square") return `M${x - r},${y - r}h${size}v${size}h${-size}z`;
  const d = 1.3 * r;
  if (symbol === "diamond") return `M${x},${y - d}l${d},${d}l${-d},${d}l${-d},${-d}z`;
  return `M${x - r},${y}a${r},${r} 0 1 0 ${size},0a${r},${r} 0 1 0 ${-size},0z`;
}
