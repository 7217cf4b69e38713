// Builds elements. Text only ever enters as text nodes, so no label can become markup.

/** @typedef {Record<string, string | number | boolean | ((event: Loose) => void)>} Properties */
/** @typedef {Node | string | false} Child */

export const FONT = "system-ui, sans-serif";
export const FONT_SIZE = 12;

/**
 * @template {Element} E
 * @param {E} element @param {Properties} properties @param {Child[]} children
 */
function filled(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, String(value));
  }
  element.append(...children.filter((child) => child !== false));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Properties} properties @param {Child[]} children
 */
export const html = (tag, properties = {}, ...children) =>
  filled(document.createElement(tag), properties, children);

/** @param {string} tag @param {Properties} properties @param {Child[]} children */
export const svg = (tag, properties = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

/** @param {string} text @param {() => void} onclick @param {Properties} more */
export const button = (text, onclick, more = {}) =>
  html("button", { type: "button", onclick, ...more }, text);

/** @param {string} text @param {number} x @param {number} y @param {Properties} more */
export const svgText = (text, x, y, more = {}) =>
  svg("text", { x, y, fill: "currentColor", "dominant-baseline": "central", ...more }, text);

/** The attributes of a drawing whose text `textWidth` measures. */
export const LETTERING = { "font-family": FONT, "font-size": FONT_SIZE };

const ruler = /** @type {CanvasRenderingContext2D} */ (html("canvas").getContext("2d"));

/** Measuring is the slowest part of placing labels, and the same ones come up again and again.
 * @type {Map<string, number>} */
const widths = new Map();

/** @param {string} text */
export function textWidth(text, isBold = false, size = FONT_SIZE) {
  const key = `${isBold} ${size} ${text}`;
  let width = widths.get(key);
  if (width === undefined) {
    ruler.font = `${isBold ? 700 : 400} ${size}px ${FONT}`;
    width = ruler.measureText(text).width;
    widths.set(key, width);
  }
  return width;
}

/**
 * The text, cut with an ellipsis to fit a width. Of "column: value", it is the column that is cut.
 * @param {string} text @param {number} width
 */
export function fitted(text, width, isBold = false, size = FONT_SIZE) {
  if (textWidth(text, isBold, size) <= width) return text;
  const value = text.match(/: [^:]+$/)?.[0] ?? "";
  const tail = textWidth(value, isBold, size) < 0.6 * width ? value : "";
  const letters = [...text.slice(0, text.length - tail.length)].slice(0, Math.ceil(width / 3));
  while (letters.length > 1 && textWidth(`${letters.join("")}…${tail}`, isBold, size) > width) {
    letters.pop();
  }
  return `${letters.join("")}…${tail}`;
}

/** @param {string} text @param {number} width @param {number} size */
export function wrapped(text, width, size = FONT_SIZE, isBold = false) {
  const lines = [];
  let line = "";
  for (const word of text.split(" ")) {
    if (line && textWidth(`${line} ${word}`, isBold, size) > width) {
      lines.push(line);
      line = word;
    } else line = line ? `${line} ${word}` : word;
  }
  return [...lines, line].filter(Boolean).map((each) => fitted(each, width, isBold, size));
}
