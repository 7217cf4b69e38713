// A small chart of one category across another column's levels, against the average category.

import { fitted, html, LETTERING, svg, svgText, textWidth } from "../dom.js";
import { amount } from "../words.js";

const [WIDTH, HEIGHT, TOP, BOTTOM] = [280, 70, 7, 52];
// The last of a byte's values stands for a cell that the table has no rows for.
const GAP = 255;

/** @param {MapData} data @param {Responses} responses @param {number} code */
export function responseChart(data, responses, code) {
  const { levels, ordered, low, high, column } = responses;
  const [actual, adjusted] = [responses.actual, responses.adjusted].map((steps) =>
    levels.map((_, at) => {
      const step = steps[code * levels.length + at];
      return step === GAP ? Number.NaN : low[code] + ((high[code] - low[code]) * step) / (GAP - 1);
    }),
  );
  if ([...actual, ...adjusted].every(Number.isNaN)) return false;
  const average = [...responses.average];
  const known = [...actual, ...adjusted, ...average].filter((value) => !Number.isNaN(value));
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const ends = [most, least].map((value) => amount(value, data.isShare));
  const left = Math.max(...ends.map((text) => textWidth(text, false, 10))) + 6;
  const slot = (WIDTH - left) / levels.length;
  /** @param {number} at */
  const x = (at) => left + slot * (at + 0.5);
  /** @param {number} value */
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (value - least)) / (most - least || 1);

  /** A line where the levels have an order, and otherwise a dash at each.
   * @param {number[]} values @param {string} name @param {boolean} isLine */
  function series(values, name, isLine, reach = Math.min(9, slot / 3)) {
    const steps = values.map((value, at) => {
      if (Number.isNaN(value)) return "";
      if (!isLine) return `M${x(at) - reach},${y(value)}h${2 * reach}`;
      return `${at && !Number.isNaN(values[at - 1]) ? "L" : "M"}${x(at)},${y(value)}h0`;
    });
    return svg("path", { class: name, d: steps.join("") });
  }

  const widest = Math.min(100, Math.max(...levels.map((level) => textWidth(level, false, 10)))) + 6;
  // Levels in order can be named now and then. Without an order, each needs at least its start.
  const every = ordered || levels.length > 8 ? Math.ceil(widest / slot) : 1;
  const ticks = levels.flatMap((level, at) => {
    const text = fitted(level, every * slot - 3, false, 10);
    const half = textWidth(text, false, 10) / 2;
    const middle = Math.max(half, Math.min(x(at), WIDTH - half));
    return at % every ? [] : svgText(text, middle, HEIGHT - 7, { "text-anchor": "middle" });
  });
  const isLine = ordered && levels.length > 2;
  const picture = svg(
    "svg",
    {
      ...LETTERING,
      "font-size": 10,
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `${data.words.outcome} by ${column}`,
    },
    svgText(ends[0], left - 5, TOP, { "text-anchor": "end" }),
    svgText(ends[1], left - 5, BOTTOM, { "text-anchor": "end" }),
    ...ticks,
    series(average, "average", isLine),
    series(adjusted, "adjusted", isLine),
    series(actual, "actual", false, 0),
  );
  return html("figure", { class: "response" }, html("figcaption", {}, `By ${column}`), picture);
}
