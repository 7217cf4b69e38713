// What stands beside the picture: a category's card, the selection, or what the map shows.

import { hasAdjusted } from "../chart/arrangement.js";
import { isDrawn, isRare } from "../data.js";
import { button, html } from "../dom.js";
import { actualText, adjustedText, amount, counted, distanceText, facts } from "../words.js";
import { responseChart } from "./responses.js";

const MAX_SELECTED_LISTED = 50;
const N_AT_EACH_END = 5;

/** @param {string} text */
const aside = (text) => text !== "" && html("p", { class: "quiet" }, text);

/**
 * Categories as buttons, which the up and down arrows move among.
 * @param {Drawing} drawing @param {Change} change @param {string[]} titles
 * @param {{code: number, cells: string[]}[]} rows
 */
function categoryTable({ data, names }, change, titles, rows) {
  const buttons = rows.map(({ code }) =>
    button(names[code], () => change({ focus: code }), { class: "link" }),
  );
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    buttons[buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target)) + step]?.focus();
    event.preventDefault();
  };
  const lines = rows.map(({ code, cells }, at) => {
    const remark = isRare(data, code)
      ? `few ${data.words.cases}`
      : isDrawn(data, code)
        ? ""
        : "not shown";
    return html(
      "tr",
      {},
      html("td", {}, buttons[at], Boolean(remark) && html("small", {}, ` ${remark}`)),
      ...[...cells, data.rows[code].toLocaleString("en")].map((cell) => html("td", {}, cell)),
    );
  });
  const head = html("tr", {}, ...["", ...titles, "rows"].map((title) => html("th", {}, title)));
  return html("table", { onkeydown }, html("thead", {}, head), html("tbody", {}, ...lines));
}

/** @param {Drawing} drawing @param {Change} change @param {number} code */
function neighbourList(drawing, change, code) {
  const { data, names, neighbours } = drawing;
  if (!data.isReadable) return [aside(`${data.words.warning} Its neighbours are not listed.`)];
  const rows = neighbours.map(({ code: near, distance }) => ({
    code: near,
    cells: [
      distanceText(data, distance).replace(` ${data.words.unit}`, ""),
      ...(data.hasFigures ? [actualText(data, near)] : []),
    ],
  }));
  const leavesOut =
    !neighbours.some((near) => isRare(data, near.code)) &&
    data.labels.some((_, other) => other !== code && isRare(data, other));
  return [
    html(
      "h4",
      {},
      data.partners ? "Alike: found with the same other items" : `Nearest to ${names[code]}`,
    ),
    html(
      "div",
      { class: "neighbours" },
      categoryTable(drawing, change, data.hasFigures ? ["distance", "actual"] : ["distance"], rows),
    ),
    aside(
      "From the vectors of all categories, not from the picture." +
        (leavesOut ? ` Those with under ${data.minRows} ${data.words.cases} are left out.` : ""),
    ),
  ];
}

/** @param {Drawing} drawing @param {Change} change @param {number} code */
function partnerList(drawing, change, code) {
  const { partners, isReadable } = drawing.data;
  if (!partners || !isReadable) return false;
  const rows = (partners[code] ?? []).map(([other, ...cells]) => ({ code: other, cells }));
  return html(
    "div",
    { class: "partners" },
    html("h4", {}, "Together: found in the same baskets"),
    rows.length > 0 && categoryTable(drawing, change, ["of its baskets", "of others"], rows),
    !rows.length && aside("No item is found with it more often than chance would give."),
  );
}

/** @param {MapData} data @param {number} code */
function unusualList({ unusual, labels }, code) {
  if (!unusual) return false;
  const width = unusual.places.length / labels.length;
  const lines = [...unusual.places.slice(code * width, (code + 1) * width)].flatMap((place, at) => {
    if (Number.isNaN(place)) return [];
    const { title, overall, isShare, isYear } = unusual.features[place];
    const figures = [unusual.values[code * width + at], overall].map((x) =>
      amount(x, isShare, isYear),
    );
    return html("tr", {}, ...[title, ...figures].map((cell) => html("td", {}, cell)));
  });
  const head = html("tr", {}, ...["", "here", "all rows"].map((title) => html("th", {}, title)));
  return (
    lines.length > 0 &&
    html(
      "div",
      { class: "unusual" },
      html("h4", {}, "What is unusual"),
      html("table", {}, head, ...lines),
    )
  );
}

/** The highest and lowest by the target, beside a profile. @param {Drawing} drawing @param {Change} change */
function ranking(drawing, change) {
  const { data } = drawing;
  if (!data.words.rankingFindings) return [];
  const isAdjusted = hasAdjusted(data);
  const values = isAdjusted ? data.adjusted : data.actual;
  const placed = [...data.labels.keys()].filter(
    (code) => isDrawn(data, code) && !isRare(data, code),
  );
  const codes = placed
    .filter((code) => !Number.isNaN(values[code]))
    .sort((one, other) => values[other] - values[one]);
  const nUnranked = placed.length - codes.length;
  const nBetween = codes.length > 4 * N_AT_EACH_END ? codes.length - 2 * N_AT_EACH_END : 0;
  const rows = codes.toSpliced(N_AT_EACH_END, nBetween).map((code) => ({
    code,
    cells: [actualText(data, code), ...(isAdjusted ? [adjustedText(data, code, false)] : [])],
  }));
  const table = categoryTable(
    drawing,
    change,
    isAdjusted ? ["actual", "adjusted"] : ["actual"],
    rows,
  );
  const between = html("tr", {}, html("td", { class: "quiet", colspan: 4 }, `${nBetween} more`));
  if (nBetween) table.querySelectorAll("tbody tr")[N_AT_EACH_END].before(between);
  return [
    html(
      "div",
      { class: "ranking" },
      html("h4", {}, `Ranked by ${isAdjusted ? "adjusted " : ""}${data.words.outcome}`),
      table,
      aside(nUnranked ? `Categories with no adjusted figure: ${nUnranked}.` : ""),
    ),
    ...data.words.rankingFindings.map(withEvidence),
  ];
}

/** @param {Drawing} drawing @param {Change} change @param {number} code */
function categoryCard(drawing, change, code) {
  const { data, state, names } = drawing;
  const known = data.attributes.filter(
    ({ key, levels, values }) =>
      (key.startsWith("lookup:") || key === state.colour || key === state.size) &&
      levels?.[values[code]] !== names[code],
  );
  const own = names[code] === data.labels[code] ? [] : [[data.column, data.labels[code]]];
  const pairs = [...own, ...facts(data, code, known)];
  const charts = data.responses.map((responses) => responseChart(data, responses, code));
  const keys = ["actual", "adjusted", "average"].map((name) =>
    html("span", { class: name }, name === "average" ? `all, adjusted` : name),
  );
  const close = button("×", () => change({ focus: null }), {
    class: "close",
    "aria-label": "Close the card",
  });
  return [
    html("header", {}, html("h3", {}, names[code]), close),
    isRare(data, code) &&
      aside(`It has too few ${data.words.cases} to place, so take all this as a guess.`),
    !isRare(data, code) &&
      data.cases[code] < data.trustedFrom &&
      aside(`With under ${data.trustedFrom} ${data.words.cases}, it is placed only roughly.`),
    hasAdjusted(data) &&
      Number.isNaN(data.adjusted[code]) &&
      aside(
        "It has no adjusted figure: the table has too few rows like its own in other categories.",
      ),
    !isDrawn(data, code) && aside("It is not among the categories shown."),
    html(
      "dl",
      {},
      ...pairs.flatMap(([title, text]) => [html("dt", {}, title), html("dd", {}, text)]),
    ),
    html(
      "div",
      { class: "details" },
      partnerList(drawing, change, code),
      unusualList(data, code),
      html("div", {}, ...neighbourList(drawing, change, code)),
      charts.some(Boolean) &&
        html("div", {}, html("p", { class: "keys quiet" }, ...keys), ...charts),
    ),
    aside(data.words.adjusted),
  ];
}

/** @param {Drawing} drawing @param {Change} change @param {Options["isolate"]} isolate */
function selectionCard(drawing, change, isolate) {
  const {
    data,
    state: { selection },
  } = drawing;
  const rows = selection
    .toSorted((one, other) => data.rows[other] - data.rows[one])
    .slice(0, MAX_SELECTED_LISTED)
    .map((code) => ({
      code,
      cells: data.hasFigures ? [actualText(data, code), adjustedText(data, code, false)] : [],
    }));
  const nMore = selection.length - rows.length;
  const about = {
    title: "Show only these, and project them again.",
    disabled: selection.length < 2,
  };
  return [
    html(
      "header",
      {},
      html("h3", {}, `${selection.length.toLocaleString("en")} selected`),
      isolate ? button("Isolate", () => isolate(selection), about) : false,
      button("Clear", () => change({ selection: [] })),
    ),
    categoryTable(drawing, change, data.hasFigures ? ["actual", "adjusted"] : [], rows),
    nMore > 0 && aside(`And ${counted(nMore, "more category", "more categories")}.`),
  ];
}

/** @param {Finding} finding */
function withEvidence({ text, columns, rows, note }) {
  /** @param {"th" | "td"} tag @param {string[]} cells */
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html(
    "details",
    { class: "finding" },
    html("summary", { title: "Show the figures behind this" }, text),
    html("table", {}, line("th", columns), ...rows.map((cells) => line("td", cells))),
    aside(note),
  );
}

/** @param {Drawing} drawing @param {Change} change @param {Options} options */
export function card(drawing, change, { isolate, layout }) {
  const { data, state } = drawing;
  const nDrawn = data.labels.filter((_, code) => isDrawn(data, code)).length;
  const parts = [];
  if (isolate && nDrawn < data.labels.length) {
    const text = `Showing ${nDrawn.toLocaleString("en")} of ${data.labels.length.toLocaleString("en")}, drawn by themselves. `;
    parts.push(
      html(
        "p",
        {},
        text,
        button("Show all", () => isolate([])),
      ),
    );
  }
  if (state.focus !== null) parts.push(...categoryCard(drawing, change, state.focus));
  else if (layout === "full" && state.selection.length)
    parts.push(...selectionCard(drawing, change, isolate));
  else if (layout === "full") {
    parts.push(
      ...ranking(drawing, change),
      ...data.words.findings.map(withEvidence),
      ...(drawing.arrangement.chart === "map" ? data.words.axisFindings : []).map((each) =>
        withEvidence({ ...each, text: `Axis: ${each.text}` }),
      ),
      ...[data.words.hint, ...data.words.notes].map(aside),
    );
  }
  return parts.filter((part) => typeof part !== "boolean");
}
