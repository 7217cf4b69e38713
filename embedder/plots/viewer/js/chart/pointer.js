// Hover, click, lasso and box, from each point's pixels: the same in 2D and 3D, SVG and WebGL.

import { attribute } from "../data.js";
import { html, svg } from "../dom.js";
import { facts } from "../words.js";

const REACH = 14;
const MAX_CLICK_DRIFT = 4;

/** @param {Drawing} drawing @param {Pixels} pixels @param {number[]} at */
function pointAt({ arrangement, sizes }, { x, y }, [across, down]) {
  let [found, least] = [-1, Infinity];
  for (const code of arrangement.shown) {
    // In a list of rows, the whole row stands for its category.
    const distance = Math.hypot(arrangement.isListed ? 0 : x[code] - across, y[code] - down);
    if (distance < least) [found, least] = [code, distance];
  }
  const reach = arrangement.isBars ? 50 : Math.max(REACH, sizes[found] / 2);
  return least <= reach ? found : null;
}

/** By the even-odd rule. @param {number[][]} corners @param {number} x @param {number} y */
function isInside(corners, x, y) {
  let inside = false;
  for (let at = 0, before = corners.length - 1; at < corners.length; before = at++) {
    const [from, to] = [corners[at], corners[before]];
    if (from[1] > y === to[1] > y) continue;
    if (x < from[0] + ((to[0] - from[0]) * (y - from[1])) / (to[1] - from[1])) inside = !inside;
  }
  return inside;
}

/** @param {Drawing} drawing @param {number} code */
function tipContent({ data, state, names }, code) {
  const shown = [...new Set([state.colour, state.size, state.x, state.y])].flatMap(
    (key) => attribute(data, key) ?? [],
  );
  const label = data.labels[code];
  return [
    html("b", {}, names[code] === label ? label : `${names[code]} (${label})`),
    ...facts(data, code, shown).map(([title, text]) => html("div", {}, `${title}: ${text}`)),
  ];
}

/**
 * @param {HTMLElement} stage @param {() => {drawing: Drawing, pixels: Pixels} | undefined} now
 * @param {Change} change
 */
export function followPointer(stage, now, change) {
  const tip = html("div", { class: "tip", hidden: true });
  const trail = svg("polygon");
  stage.append(svg("svg", { class: "trail" }, trail), tip);

  /** @param {PointerEvent} event */
  function place(event) {
    const { left, top } = stage.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  stage.addEventListener("pointermove", (event) => {
    const [shown, at] = [now(), place(event)];
    const code = shown && !event.buttons ? pointAt(shown.drawing, shown.pixels, at) : null;
    tip.hidden = code === null;
    if (!shown || code === null) return;
    tip.replaceChildren(...tipContent(shown.drawing, code));
    const [x, y] = at;
    const left = x + 14 + tip.offsetWidth > stage.offsetWidth ? x - 14 - tip.offsetWidth : x + 14;
    const top = Math.min(y + 10, stage.offsetHeight - tip.offsetHeight);
    tip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
  });
  stage.addEventListener("pointerleave", () => {
    tip.hidden = true;
  });

  stage.addEventListener("pointerdown", (down) => {
    const shown = now();
    if (!shown || down.button) return;
    const { drawing, pixels } = shown;
    const { tool, focus, selection } = drawing.state;
    const selects = tool === "lasso" || tool === "box";
    const start = place(down);
    let [corners, isDrag] = [[start], false];
    // While it pans, Plotly covers the page with an element of its own.
    const gesture = new AbortController();
    /** @param {string} name @param {(event: Loose) => void} listener */
    const listen = (name, listener) =>
      addEventListener(name, listener, { signal: gesture.signal, capture: true });
    const end = () => {
      gesture.abort();
      trail.removeAttribute("points");
    };
    listen("pointermove", (event) => {
      const [x, y] = place(event);
      isDrag ||= Math.hypot(x - start[0], y - start[1]) > MAX_CLICK_DRIFT;
      if (!selects) return;
      if (tool === "box") corners = [start, [x, start[1]], [x, y], [start[0], y]];
      else corners.push([x, y]);
      trail.setAttribute("points", corners.join(" "));
    });
    listen("pointercancel", end);
    listen("pointerup", (event) => {
      end();
      if (!isDrag) {
        const code = pointAt(drawing, pixels, start);
        if (code !== null || focus !== null) change({ focus: code === focus ? null : code });
      } else if (selects) {
        const caught = drawing.arrangement.shown.filter((code) =>
          isInside(corners, pixels.x[code], pixels.y[code]),
        );
        const codes = new Set([...(event.shiftKey ? selection : []), ...caught]);
        change({ selection: [...codes].sort((one, other) => one - other), focus: null });
      }
    });
  });
}
