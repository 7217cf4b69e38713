// The search box: a combobox whose list follows the typing, for the mouse or the keyboard.

import { lastAnswer, searcher } from "../data.js";
import { html } from "../dom.js";
import { counted } from "../words.js";

const N_OFFERED = 8;
let nBoxes = 0;

/** @param {Change} change */
export function createSearch(change) {
  const id = `embedder-matches-${nBoxes++}`;
  const searchOf = lastAnswer(searcher);
  const list = html("ul", { id, role: "listbox", "aria-label": "Matches", hidden: true });
  const input = html("input", {
    type: "search",
    role: "combobox",
    placeholder: "Find a category, or click a point",
    "aria-label": "Find a category",
    "aria-controls": id,
    "aria-expanded": "false",
    autocomplete: "off",
    spellcheck: "false",
  });
  /** @type {Drawing} */
  let drawing;
  /** @type {number[]} */
  let matches = [];
  let active = 0;

  /** @param {boolean} isOpen */
  function open(isOpen) {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", String(isOpen));
    input.setAttribute("aria-activedescendant", isOpen ? `${id}-${active}` : "");
  }

  /** @param {number} code */
  function choose(code) {
    input.value = drawing.names[code];
    open(false);
    change({ focus: code });
  }

  function offer() {
    const { data, names } = drawing;
    const options = matches.map((code, at) => {
      const own = names[code] === data.labels[code] ? "" : `${data.labels[code]} · `;
      return html(
        "li",
        {
          id: `${id}-${at}`,
          role: "option",
          "aria-selected": String(at === active),
          onclick: () => choose(code),
        },
        html("span", {}, names[code]),
        html("small", {}, own + counted(data.rows[code], "row", "rows")),
      );
    });
    list.replaceChildren(...(options.length ? options : [html("li", {}, "No category matches.")]));
    open(true);
  }

  function search() {
    [matches, active] = [searchOf(drawing.data)(input.value, N_OFFERED), 0];
    offer();
  }

  // Made ready while the reader reaches for the keys.
  input.addEventListener("focus", () => setTimeout(() => searchOf(drawing.data)));
  input.addEventListener("input", () => {
    if (input.value) return search();
    open(false);
    change({ focus: null });
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && list.hidden) search();
    else if (step) {
      active = (active + step + matches.length) % (matches.length || 1);
      offer();
    } else if (event.key === "Enter" && !list.hidden && matches.length) choose(matches[active]);
    else if (event.key === "Escape" && !list.hidden) open(false);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
  input.addEventListener("blur", () => open(false));
  // A press on the list must not take the focus, or the list would close before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());

  /** @param {Drawing} next */
  function update(next) {
    const { focus } = next.state;
    const name = focus === null ? "" : next.names[focus];
    const before = drawing?.state.focus ?? null;
    if (name !== (before === null ? "" : drawing.names[before])) input.value = name;
    drawing = next;
  }

  return { element: html("div", { class: "search" }, input, list), update };
}
