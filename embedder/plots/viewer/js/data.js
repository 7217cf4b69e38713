// Unpacks what Python sent, and answers questions about it: names, neighbours and search.

/** @type {Record<string, new (buffer: ArrayBuffer) => unknown>} */
const ARRAYS = { float32: Float32Array, float64: Float64Array, uint8: Uint8Array };

const ON_AXES = "The axes are the chosen figures, so distances here do not measure likeness.";

/** @param {Loose} value @returns {Loose} */
function unpacked(value) {
  if (Array.isArray(value)) return typeof value[0] === "object" ? value.map(unpacked) : value;
  if (value === null || typeof value !== "object") return value;
  if (!value.dtype) {
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, unpacked(part)]));
  }
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new ARRAYS[value.dtype](bytes.buffer);
}

/** A run with no target sends no figures, and they read as unknown.
 * @param {string} json @returns {MapData} */
export function readData(json) {
  const sent = unpacked(JSON.parse(json));
  const unknown = new Float64Array(sent.labels.length).fill(Number.NaN);
  const figures = { actual: unknown, adjusted: unknown, low: unknown, high: unknown };
  const words = { outcome: "", pair: "", adjusted: "", hint: "", figures: ON_AXES, ...sent.words };
  return { ...figures, responses: [], overall: null, hasFigures: "actual" in sent, ...sent, words };
}

/**
 * A function that works its answer out again only when an argument has changed.
 * @template {unknown[]} Arguments @template Result
 * @param {(...parts: Arguments) => Result} work @returns {(...parts: Arguments) => Result}
 */
export function lastAnswer(work) {
  /** @type {{parts: Arguments, result: Result} | undefined} */
  let last;
  return (...parts) => {
    if (!last?.parts.every((part, at) => part === parts[at])) {
      last = { parts, result: work(...parts) };
    }
    return last.result;
  };
}

/** @param {MapData} data @param {string} key */
export const attribute = (data, key) => data.attributes.find((each) => each.key === key);

/** @param {MapData} data @param {number} code */
export const isRare = (data, code) => data.rare[code] > 0;

/** @param {MapData} data @param {number} code */
export const isDrawn = (data, code) => !Number.isNaN(data.points[code * data.dims]);

/**
 * What to call each category. One that the chosen attribute does not name keeps its own label.
 * @param {MapData} data @param {string} key
 */
export function namesBy(data, key) {
  const source = attribute(data, key === "auto" ? data.usualLabel : key);
  return data.labels.map((label, code) => source?.levels?.[source.values[code]] ?? label);
}

/**
 * The nearest by the vectors, drawn or not. As in analysis/neighbours.py, categories too rare to
 * place are left out unless there are no others.
 * @param {MapData} data @param {number | null} from @returns {Neighbour[]}
 */
export function nearest(data, from) {
  if (from === null) return [];
  const { vectors, labels, nListed } = data;
  const width = vectors.length / labels.length;
  const hasPlaced = labels.some((_, code) => code !== from && !isRare(data, code));
  /** @type {Neighbour[]} */
  const found = [];
  let limit = Infinity;
  for (let code = 0; code < labels.length; code++) {
    if (code === from || (hasPlaced && isRare(data, code))) continue;
    let squares = 0;
    for (let axis = 0; axis < width; axis++) {
      squares += (vectors[code * width + axis] - vectors[from * width + axis]) ** 2;
    }
    if (squares >= limit) continue;
    found.push({ code, distance: Math.sqrt(squares) });
    found.sort((one, other) => one.distance - other.distance);
    if (found.length > nListed) found.pop();
    if (found.length === nListed) limit = found[nListed - 1].distance ** 2;
  }
  return found;
}

/** @param {string} text */
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

/**
 * A search of labels and of all names, whatever their case and accents. The best match is the
 * text as typed, then a whole name, then a beginning; among equals, the one with the most rows.
 * @param {MapData} data @returns {(typed: string, count: number) => number[]}
 */
export function searcher(data) {
  const sources = data.attributes.filter((each) => each.isName);
  const names = [data.labels, ...sources.map((each) => namesBy(data, each.key))];
  const keys = names.map((list) => list.map(folded));
  return (typed, count) => {
    const text = folded(typed);
    const grades = new Uint8Array(data.labels.length);
    keys.forEach((list, source) => {
      list.forEach((key, code) => {
        const at = text ? key.indexOf(text) : 0;
        if (at < 0) return;
        const grade = names[source][code] === typed ? 4 : key === text ? 3 : at === 0 ? 2 : 1;
        grades[code] = Math.max(grades[code], grade);
      });
    });
    return [...grades.keys()]
      .filter((code) => grades[code])
      .sort((one, other) => grades[other] - grades[one] || data.rows[other] - data.rows[one])
      .slice(0, count);
  };
}
