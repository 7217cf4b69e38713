// All that lies over Plotly's points: labels, lit points, axis names, the scale and the warning.
// A search or a click changes only this layer, and so costs the same however many points there are.

import { isRare } from "../data.js";
import { fitted, svg, svgText, textWidth, wrapped } from "../dom.js";
import { actualText, adjustedText, distanceText } from "../words.js";
import { hasAdjusted } from "./arrangement.js";
import { groupOutlines } from "./groups.js";
import { placeLabels } from "./labels.js";
import { outline } from "./styling.js";
import { BAR_OFFSET } from "./traces.js";

const ACCENT = "#D55E00";
const HALO = {
  "paint-order": "stroke",
  "stroke-width": 4,
  "stroke-linejoin": "round",
  style: "stroke: var(--paper)",
};
const CENTRED = { "text-anchor": "middle" };

/** @param {Drawing} drawing @param {Pixels} pixels */
function litPoints({ data, state: { focus }, lit, styling, sizes, arrangement }, { x, y }) {
  if (arrangement.isBars) return [];
  /** @type {Map<number, string>} */
  const paths = new Map();
  for (const code of lit) {
    if (Number.isNaN(x[code])) continue;
    const key = 2 * styling.markOf[code] + Number(isRare(data, code));
    const size = lit.length > 100 ? sizes[code] : Math.max(8, sizes[code]);
    const shape = outline(styling.marks[key >> 1].symbol, x[code], y[code], size);
    paths.set(key, (paths.get(key) ?? "") + shape);
  }
  const shapes = [...paths].map(([key, d]) => {
    const { colour } = styling.marks[key >> 1];
    return svg("path", { d, fill: key % 2 ? "none" : colour, stroke: colour });
  });
  if (focus === null || Number.isNaN(x[focus])) return shapes;
  const ring = { cx: x[focus], cy: y[focus], r: Math.max(4, sizes[focus] / 2) + 4.5 };
  return [...shapes, svg("circle", { ...ring, fill: "none", stroke: ACCENT, "stroke-width": 2.5 })];
}

/** @param {Drawing} drawing @param {Pixels} pixels @param {Box[]} reserved */
function pointLabels(drawing, pixels, reserved) {
  return placeLabels(drawing, pixels, reserved).flatMap((label) => {
    const [x, y] = [pixels.x[label.code], pixels.y[label.code]];
    const opacity = drawing.lit.length && !label.isBold ? 0.55 : 1;
    const style = { ...HALO, class: "label", opacity, "font-weight": label.isBold ? 700 : 400 };
    const text = svgText(label.text, label.left, (label.top + label.bottom) / 2, style);
    const x2 = Math.min(label.right, Math.max(label.left, x));
    const y2 = Math.min(label.bottom, Math.max(label.top, y));
    const leader = { x1: x, y1: y, x2, y2, stroke: "currentColor", opacity: 0.35 };
    return label.isFar ? [svg("line", leader), text] : [text];
  });
}

/** A name in the margin for each row, and beside a bar its figure.
 * @param {Drawing} drawing @param {Pixels} pixels */
function rowLabels(
  { data, arrangement: { shown, isBars, axes }, names, lit },
  { x, y, box, perUnit },
) {
  const rows = shown.filter((code) => !Number.isNaN(y[code]));
  const step = rows.length > 1 ? y[rows[0]] - y[rows[1]] : 0;
  return rows.flatMap((code) => {
    const weight = { "font-weight": lit.includes(code) ? 700 : 400 };
    const style = { ...weight, class: "label", "text-anchor": "end" };
    const name = svgText(fitted(names[code], box.left - 10, true), box.left - 8, y[code], style);
    const guide = { x1: box.left, x2: box.right, y1: y[code], y2: y[code], stroke: "currentColor" };
    if (!isBars) return [name, svg("line", { ...guide, opacity: 0.07 })];
    /** @param {number} value */
    const end = (value) => x[code] + (Math.max(0, value) - axes[0][code]) * perUnit + 6;
    const offset = hasAdjusted(data) ? BAR_OFFSET * step : 0;
    const outer = Number.isNaN(data.high[code]) ? axes[0][code] : data.high[code];
    return [
      name,
      svgText(actualText(data, code), end(data.actual[code] || 0), y[code] - offset, HALO),
      svgText(adjustedText(data, code, false), end(outer), y[code] + offset, HALO),
    ];
  });
}

/** @param {Drawing} drawing @param {Box} box @param {number} height */
function axisNames({ data, arrangement: { chart, titles, dims } }, box, height) {
  if (dims === 3) {
    // Beside a turning axis a long name would be clipped, and an arrow would point the wrong way.
    return titles.map((title, axis) => {
      const text = fitted(`${"xyz"[axis]}: ${title.replace(" →", "")}`, box.right);
      return svgText(text, 0, height - 40 + 15 * axis, {
        ...HALO,
        class: "axis-name",
        opacity: 0.8,
      });
    });
  }
  /** An arrow stays, however much of the name must go. @param {string} title @param {number} room */
  const name = (title, room) =>
    title.endsWith(" →") ? `${fitted(title.slice(0, -2), room - 20)} →` : fitted(title, room);
  const lengths = [box.right - box.left, box.bottom - box.top];
  const frames = [`translate(${box.left} ${height - 9})`, `translate(9 ${box.bottom}) rotate(-90)`];
  return lengths.map((length, axis) => {
    const low = chart === "map" ? data.words.lowEnds[axis] : "";
    const style = { class: "axis-name", opacity: 0.8 };
    // Where both names do not fit, each end keeps the first part of its own.
    const isTight = textWidth(low + titles[axis]) > length - 16;
    const [start, end] = [low, titles[axis]].map((text) =>
      isTight && low ? text.replace(/, .*?( →)?$/, "$1") : text,
    );
    const room = Math.max(length / 2, length - textWidth(end)) - 12;
    const texts = low
      ? [
          svgText(fitted(start, room), 0, 0, { ...style, class: "low-end" }),
          svgText(name(end, length - Math.min(room, textWidth(start)) - 12), length, 0, {
            ...style,
            "text-anchor": "end",
          }),
        ]
      : [svgText(name(end, length), length / 2, 0, { ...style, ...CENTRED })];
    return svg("g", { transform: frames[axis] }, ...texts);
  });
}

/** A bar as long as a round distance in the target's units.
 * @param {MapData} data @param {Pixels} pixels */
function scaleBar(data, { box, perUnit }) {
  const isRatio = data.words.unit === "%";
  const widest = Math.min(110, (box.right - box.left) / 5) / perUnit;
  const most = isRatio ? Math.expm1(Math.min(widest, 50)) : widest;
  const power = 10 ** Math.floor(Math.log10(most));
  const round = power * ([5, 2].find((digit) => digit * power <= most) ?? 1);
  const distance = isRatio ? Math.log1p(round) : round;
  const text = fitted(distanceText(data, distance) + (isRatio ? " apart" : ""), 130);
  const [right, y, length] = [box.right - 6, box.bottom - 8, distance * perUnit];
  const element = svg(
    "g",
    { class: "scale", opacity: 0.8 },
    svg("path", { d: `M${right},${y - 4}v4h${-length}v-4`, fill: "none", stroke: "currentColor" }),
    svgText(text, right, y - 12, { ...HALO, "text-anchor": "end" }),
  );
  const left = right - Math.max(length, textWidth(text));
  return { element, box: { left, right, top: y - 20, bottom: y } };
}

/** @param {string} warning @param {Box} box */
function stamp(warning, { left, right, top }) {
  const lines = wrapped(warning, right - left - 24, 12, true);
  const width = Math.max(...lines.map((line) => textWidth(line, true))) + 16;
  const [x, height] = [(left + right) / 2, 16 * lines.length + 6];
  const style = { ...CENTRED, fill: "#fff", "font-weight": 700 };
  const element = svg(
    "g",
    { class: "warning" },
    svg("rect", { x: x - width / 2, y: top, width, height, rx: 4, fill: "#b3261e", opacity: 0.9 }),
    ...lines.map((line, at) => svgText(line, x, top + 11 + 16 * at, style)),
  );
  return { element, box: { left: x - width / 2, right: x + width / 2, top, bottom: top + height } };
}

/** @param {Drawing} drawing @param {Pixels} pixels @param {number} height */
export function overlay(drawing, pixels, height) {
  const { data, arrangement } = drawing;
  const fixtures = [];
  if (arrangement.chart === "map") {
    if (data.words.warning) fixtures.push(stamp(data.words.warning, pixels.box));
    if (data.hasScale && data.dims === 2 && pixels.perUnit) fixtures.push(scaleBar(data, pixels));
  }
  const reserved = fixtures.map(({ box }) => box);
  const isFlatMap = arrangement.chart === "map" && arrangement.dims === 2;
  return [
    ...(isFlatMap ? groupOutlines(drawing, pixels, reserved, HALO) : []),
    ...litPoints(drawing, pixels),
    ...(arrangement.isListed ? rowLabels(drawing, pixels) : pointLabels(drawing, pixels, reserved)),
    ...axisNames(drawing, pixels.box, height),
    ...fixtures.map(({ element }) => element),
  ];
}
