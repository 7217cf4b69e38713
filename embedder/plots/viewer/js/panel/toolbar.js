// The controls above the picture. None of them needs the server.

import { isRare } from "../data.js";
import { button, html, svg } from "../dom.js";

/** Each icon is one stroke, in a box of 16. */
const ICONS = {
  pan: "M8 1.5v13M1.5 8h13M6 3.5l2-2 2 2M6 12.5l2 2 2-2M3.5 6l-2 2 2 2M12.5 6l2 2-2 2",
  zoom: "M2 7a5 5 0 1 0 10 0A5 5 0 1 0 2 7M10.6 10.6l4 4",
  lasso: "M4 10C0 8 1 2 8 2s8 7 1 8.5C6 11 3 10 3.5 12S6 13 5 15",
  box: "M2 5V2h3M11 2h3v3M14 11v3h-3M5 14H2v-3M7 2h2M7 14h2M2 7v2M14 7v2",
  nearer: "M8 3v10M3 8h10",
  farther: "M3 8h10",
  whole: "M2 8l6-6 6 6M4 7v7h8V7",
  save: "M1.5 5h3l1.5-2h4l1.5 2h3v8.5h-13zM5.5 9a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0",
};
/** @type {[Tool, string][]} */
const TOOLS = [
  ["pan", "Move"],
  ["zoom", "Zoom to a box"],
  ["lasso", "Lasso"],
  ["box", "Box select"],
];
/** @type {[Chart, string][]} */
const CHARTS = [
  ["map", "Map"],
  ["ranked", "Ranked"],
];

/** @param {keyof typeof ICONS} name */
const icon = (name) =>
  svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/** @param {keyof typeof ICONS} name @param {string} title @param {() => void} onclick */
const iconButton = (name, title, onclick) =>
  html(
    "button",
    { type: "button", class: "icon", title, "aria-label": title, onclick },
    icon(name),
  );

/** A fold that closes when the reader turns elsewhere.
 * @param {HTMLElement} summary @param {(Node | false)[]} content */
function menu(summary, ...content) {
  const element = html("details", {}, summary, html("div", { class: "menu" }, ...content));
  element.addEventListener("toggle", () => {
    if (!element.open) return;
    /** @param {Event} event */
    const close = (event) => {
      if (element.open && event.composedPath().includes(element)) return;
      element.open = false;
      removeEventListener("pointerdown", close);
    };
    addEventListener("pointerdown", close);
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    element.open = false;
    summary.focus();
    event.stopPropagation();
  });
  return element;
}

/**
 * @param {MapData} data @param {Change} change
 * @param {{zoom: (factor: number) => void, save: (format: string, title: string) => void}} actions
 */
export function createToolbar(data, change, actions) {
  /** @type {((drawing: Drawing) => void)[]} */
  const updates = [];

  /** @param {"colour" | "size" | "label" | "x" | "y"} name @param {string} title @param {string} nothing @param {Attribute[]} sources */
  function choice(name, title, nothing, sources) {
    const isAxis = name === "x" || name === "y";
    const unset = isAxis ? "map" : "none";
    /** @type {Partial<State>} */
    const along = isAxis ? { chart: "map", zoom: null } : {};
    const options = [{ key: unset, title: nothing }, ...sources].map((each) =>
      html("option", { value: each.key }, each.title),
    );
    const select = html(
      "select",
      { "aria-label": title, onchange: () => change({ [name]: select.value, ...along }) },
      ...options,
    );
    updates.push(({ state }) => {
      select.value = state[name] === "auto" ? data.usualLabel : state[name];
      if (select.selectedIndex < 0) select.value = unset;
    });
    return html("label", {}, html("span", {}, title), select);
  }

  /** @param {"hide_rare" | "line"} name @param {string} title @param {boolean} isOffered */
  function toggle(name, title, isOffered) {
    const box = html("input", {
      type: "checkbox",
      disabled: !isOffered,
      onchange: () => change({ [name]: box.checked }),
    });
    updates.push(({ state }) => {
      box.checked = state[name];
    });
    return html("label", {}, box, title);
  }

  /** @param {HTMLElement} element @param {(drawing: Drawing) => boolean} isPressed */
  function pressable(element, isPressed) {
    updates.push((drawing) => element.setAttribute("aria-pressed", String(isPressed(drawing))));
    return element;
  }

  const charts = CHARTS.map(([chart, title]) =>
    pressable(
      button(title, () => change({ chart })),
      ({ arrangement }) => (arrangement.chart === "ranked") === (chart === "ranked"),
    ),
  );
  const tools = TOOLS.map(([tool, title]) =>
    pressable(
      iconButton(tool, title, () => change({ tool })),
      ({ state }) => state.tool === tool,
    ),
  );
  const names = data.attributes.filter((each) => each.isName);
  const numbers = data.attributes.filter((each) => !each.levels);
  const title = html("input", {
    type: "text",
    placeholder: "Title (optional)",
    "aria-label": "Title",
    maxlength: 90,
  });
  const element = html(
    "div",
    { class: "toolbar" },
    data.hasFigures &&
      html("div", { class: "set", role: "group", "aria-label": "Chart" }, ...charts),
    choice("colour", "Colour by", "nothing", data.attributes),
    menu(
      html("summary", {}, "Axes"),
      choice("x", "Horizontal", "the map's own", numbers),
      choice("y", "Vertical", "the map's own", numbers),
    ),
    menu(
      html("summary", {}, "Style"),
      choice("size", "Size by", "nothing", numbers),
      names.length > 0 && choice("label", "Label by", data.column, names),
      toggle(
        "hide_rare",
        "Hide categories with too few rows",
        data.labels.some((_, code) => isRare(data, code)),
      ),
      toggle("line", "Join the points in order", data.order.length > 1),
    ),
    html(
      "div",
      { class: "tools" },
      ...tools,
      iconButton("nearer", "Zoom in", () => actions.zoom(1.6)),
      iconButton("farther", "Zoom out", () => actions.zoom(1 / 1.6)),
      iconButton("whole", "Show the whole picture", () =>
        change({ zoom: null, ranked_zoom: null, camera: null }),
      ),
      menu(
        html(
          "summary",
          { class: "icon", title: "Save the picture", "aria-label": "Save the picture" },
          icon("save"),
        ),
        title,
        ...["png", "svg"].map((format) =>
          button(`Save as ${format.toUpperCase()}`, () => actions.save(format, title.value)),
        ),
      ),
    ),
  );

  /** @param {Drawing} drawing */
  function update(drawing) {
    for (const each of updates) each(drawing);
  }

  return { element, update };
}
