// Numbers as an analyst would say them. The rules are those of analysis/figure_text.py.

/** So that a half is rounded away from zero, as in a spreadsheet. @param {number} value */
const pastHalf = (value) => value * (1 + 1e-15);

/** @param {number} exact */
export function number(exact) {
  const value = pastHalf(exact);
  if (Math.abs(value) >= 100 && Math.abs(value) < 1e12)
    return Math.round(value).toLocaleString("en");
  return String(Number(value.toPrecision(3)));
}

/** @param {number} value @param {boolean} isShare */
export const amount = (value, isShare, isYear = false) =>
  isShare ? `${pastHalf(100 * value).toFixed(1)}%` : isYear ? value.toFixed(0) : number(value);

/**
 * Down to the digit that the margin, half the width of the figure's interval, leaves in doubt.
 * @param {number} value @param {number} margin @param {boolean} isShare @param {number} minDigits
 */
function figure(value, margin, isShare, minDigits) {
  if (Number.isNaN(value)) return "";
  const [scaled, error, unit] = isShare ? [100 * value, 100 * margin, "%"] : [value, margin, ""];
  if (!(Math.abs(scaled) > 1e-6 && Math.abs(scaled) < 1e15)) return number(scaled) + unit;
  const first = Math.floor(Math.log10(Math.abs(scaled)));
  const inDoubt = error > 0 ? Math.floor(Math.log10(2 * error)) : first - 2;
  const last = Math.max(Math.min(inDoubt, first - minDigits + 1), first - 5);
  const digits = Math.max(0, -last);
  const format = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return (
    (Math.round(pastHalf(scaled) / 10 ** last) * 10 ** last).toLocaleString("en", format) + unit
  );
}

/** @param {number} count @param {string} one @param {string} many */
export const counted = (count, one, many) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** @param {MapData} data @param {number} code */
export function actualText({ actual, low, high, isShare, isRounded }, code) {
  const text = figure(actual[code], (high[code] - low[code]) / 2, isShare, 3);
  // Trailing zeros would make a rounded figure look exact.
  return isRounded ? text.replace(/(\.\d*?[1-9])0+\b|\.0+\b/, "$1") : text;
}

/** @param {MapData} data @param {number} code */
export function adjustedText({ adjusted, low, high, isShare }, code, withRange = true) {
  const margin = (high[code] - low[code]) / 2;
  const [own, from, to] = [adjusted, low, high].map((all) => figure(all[code], margin, isShare, 2));
  return withRange && from !== to ? `${own} (${from} to ${to})` : own;
}

/** The adjusted figure over that of all rows. @param {MapData} data @param {number} code */
function relativeText({ adjusted, low, high, overall }, code) {
  if (overall === null || Number.isNaN(adjusted[code])) return "";
  const [own, from, to] = [adjusted, low, high].map((all) => {
    const ratio = all[code] / overall;
    return ratio >= 0.1 && ratio < 100 ? pastHalf(ratio).toFixed(2) : number(ratio);
  });
  return from !== to ? `×${own} (${from} to ${to})` : `×${own}`;
}

/**
 * For a log target, a distance between vectors is the log of a ratio.
 * @param {MapData} data @param {number} distance
 */
export function distanceText({ words: { unit } }, distance) {
  if (unit === "%") return `${number(100 * Math.expm1(Math.min(distance, 50)))}%`;
  return `${number(distance)} ${unit}`.trim();
}

/** @param {Attribute} attribute @param {number} code */
export function valueText({ values, levels, isShare, isYear }, code) {
  if (Number.isNaN(values[code])) return "";
  return levels ? levels[values[code]] : amount(values[code], isShare, isYear);
}

/**
 * A category's figures as pairs of a title and a text: its own, then those of `attributes`.
 * @param {MapData} data @param {number} code @param {Attribute[]} attributes
 */
export function facts(data, code, attributes) {
  const others = attributes.filter(
    ({ key }) => ![data.actualKey, "rows", "adjusted"].includes(key),
  );
  return [
    ["Rows", data.rows[code].toLocaleString("en")],
    ["Baskets", data.baskets?.[code].toLocaleString("en") ?? ""],
    [data.weightTitle, data.weights ? number(data.weights[code]) : ""],
    [`Actual ${data.words.outcome}`, actualText(data, code)],
    ["Adjusted", adjustedText(data, code)],
    ["Against all rows", relativeText(data, code)],
    ...others.map((each) => [each.title, valueText(each, code)]),
  ].filter(([, text]) => text);
}
