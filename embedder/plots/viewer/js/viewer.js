// The map: one component for the dashboard, the report and notebooks.
//
// Plotly draws the points and moves the view. It is asked to draw again only when their places or
// looks change; all else happens in a layer above it.

import { legend } from "./chart/legend.js";
import { overlay } from "./chart/overlay.js";
import { savePicture } from "./chart/picture.js";
import { createPlot } from "./chart/plot.js";
import { followPointer } from "./chart/pointer.js";
import { traceType } from "./chart/traces.js";
import { lastAnswer } from "./data.js";
import { html, LETTERING, svg } from "./dom.js";
import { drawer } from "./drawing.js";
import { card } from "./panel/card.js";
import { createSearch } from "./panel/search.js";
import { createToolbar } from "./panel/toolbar.js";

const LISTED_ROW = 44;

/** @param {Loose} Plotly @param {HTMLElement} parent @param {Options} options */
export function createViewer(Plotly, parent, options) {
  const isSmall = options.layout === "small";
  const [plotElement, layer] = [
    html("div", { class: "plot" }),
    svg("svg", { class: "overlay", ...LETTERING }),
  ];
  const stage = html("div", { class: "stage", role: "img" }, plotElement, layer);
  const [bar, key] = [html("div"), html("div")];
  const [sentence, caption] = [
    html("p", { class: "sentence" }),
    html("p", { class: "caption quiet" }),
  ];
  const details = html("div", { class: "card", tabindex: -1 });
  const search = createSearch(change);
  const side = html("div", { class: "side" }, search.element, details);
  const main = html(
    "div",
    { class: "main" },
    ...(isSmall ? [stage, key] : [bar, sentence, stage, key, caption]),
  );
  const style = `--height: ${options.height}px`;
  const root = html(
    "div",
    { class: `embedder-map ${options.layout}`, style },
    html("div", { class: "parts" }, main, !isSmall && side),
  );
  parent.append(root);

  const work = drawer(options);
  /** @type {Drawing} */
  let drawing;
  /** What is on the screen, which may lag behind `drawing` by a moment.
   * @type {{drawing: Drawing, pixels: Pixels} | undefined} */
  let painted;
  /** What Plotly last drew from. @type {unknown[]} */
  let plotted = [];
  let [isNearScreen, isQueued, queue] = [false, false, Promise.resolve()];

  const plot = createPlot(Plotly, plotElement, isSmall, {
    moving: () => paintOverlay(),
    moved: change,
  });
  const toolbarOf = lastAnswer((/** @type {MapData} */ data) => {
    const toolbar = createToolbar(data, change, {
      zoom: (factor) => painted && change(plot.viewpoint(factor)),
      save: (format, title) => savePicture(Plotly, plotElement, layer, drawing, format, title),
    });
    bar.replaceChildren(toolbar.element);
    return toolbar;
  });
  const showCard = lastAnswer((/** @type {unknown[]} */ ..._) => {
    const hadFocus = details.contains(document.activeElement);
    details.replaceChildren(...card(drawing, change, options));
    details.scrollTop = 0;
    // The button that was pressed has gone, and the keyboard must not lose its place with it.
    const next = /** @type {HTMLElement | null} */ (details.querySelector("tbody button"));
    if (hadFocus) (next ?? details).focus({ preventScroll: true });
  });

  function paintOverlay(shown = painted?.drawing) {
    if (!shown || !plotted.length) return;
    painted = { drawing: shown, pixels: plot.pixels() };
    layer.replaceChildren(...overlay(shown, painted.pixels, stage.offsetHeight));
  }

  async function paint() {
    isQueued = false;
    const shown = drawing;
    const { data, state, arrangement, styling, sizes, names, lit } = shown;
    const width = main.clientWidth;
    const rows = Math.max(170, LISTED_ROW * arrangement.shown.length + 60);
    const height =
      arrangement.isListed && !isSmall
        ? Math.min(options.height, arrangement.isBars ? 240 : rows)
        : options.height;
    stage.style.height = `${height}px`;
    if (!width) return;
    // A browser allows few WebGL plots at once, so each exists only while it is near the screen.
    if (!isNearScreen && traceType(arrangement) !== "scatter") return release();
    const view = String([state.zoom, state.ranked_zoom, state.camera, state.tool === "zoom"]);
    const inputs = [arrangement, styling, sizes, names, state.line, view, width];
    if (inputs.some((input, at) => input !== plotted[at])) {
      await plot.draw(shown, width, height);
      key.replaceChildren(legend(shown, width).element);
      plotted = inputs;
    }
    stage.classList.toggle("dimmed", lit.length > 0 && !arrangement.isBars);
    stage.dataset.tool = state.tool;
    const findings = data.words.findings.map(({ text }) => text);
    stage.setAttribute("aria-label", `${data.words.title}. ${findings.join(" ")}`);
    paintOverlay(shown);
  }

  function release() {
    [plotted, painted] = [[], undefined];
    plot.purge();
    layer.replaceChildren();
  }

  function repaint() {
    if (!drawing || isQueued) return;
    isQueued = true;
    queue = queue.then(paint).catch(reportError);
  }

  /** @param {MapData} data @param {State} state */
  function show(data, state) {
    drawing = work(data, state);
    repaint();
    if (isSmall) return;
    const { chart, shown } = drawing.arrangement;
    toolbarOf(data).update(drawing);
    search.update(drawing);
    showCard(
      data,
      state.focus,
      String(state.selection),
      state.label,
      state.colour,
      state.size,
      chart,
    );
    const empty = state.hide_rare
      ? "Every category here has too few rows, and is hidden. Show them again under Style."
      : "No category has enough rows to give a figure for.";
    sentence.textContent = !shown.length ? empty : data.words.pair;
    caption.textContent = data.words[chart];
  }

  /** @type {Change} */
  function change(asked) {
    // A category that is chosen from a list may lie outside the zoom.
    const isOutside = Number.isNaN(painted?.pixels.x[asked.focus ?? -1]);
    const patch = isOutside ? { ...asked, zoom: null, ranked_zoom: null, camera: null } : asked;
    show(drawing.data, { ...drawing.state, ...patch });
    options.onChange?.(patch);
  }

  const life = new AbortController();
  const watchers = [
    new ResizeObserver(() => {
      if (root.isConnected) return void requestAnimationFrame(repaint);
      life.abort();
      for (const watcher of watchers) watcher.disconnect();
      release();
    }),
    new IntersectionObserver(
      (seen) => {
        // Inside a page that scrolls a part of itself, the margin does not apply.
        isNearScreen =
          Boolean(seen.at(-1)?.isIntersecting) || (isNearScreen && Boolean(options.onChange));
        repaint();
      },
      { rootMargin: "800px" },
    ),
  ];
  for (const watcher of watchers) watcher.observe(main);
  addEventListener(
    "beforeprint",
    () => {
      isNearScreen = true;
      repaint();
    },
    { signal: life.signal },
  );
  if (!isSmall) followPointer(stage, () => painted, change);
  root.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && drawing.state.focus !== null) change({ focus: null });
  });

  // Scripts that drive the page, such as the browser tests, read what is on the screen from here.
  Object.defineProperty(root, "painted", {
    get: () => (painted?.drawing === drawing ? painted : undefined),
  });
  return { show, root };
}
