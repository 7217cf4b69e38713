// Starts each map of a page that stands alone: a report, a saved map or a notebook's cell.

import { readData } from "./data.js";
import { createViewer } from "./viewer.js";

for (const script of document.querySelectorAll("script[data-map]")) {
  const { state, options } = JSON.parse(script.getAttribute("data-map") ?? "");
  const parent = /** @type {HTMLElement} */ (script.parentElement);
  const viewer = createViewer(/** @type {Loose} */ (window).Plotly, parent, options);
  viewer.show(readData(script.textContent ?? ""), state);
}
