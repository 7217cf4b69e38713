// The map inside Streamlit (dashboard/maps/view.py). It acts at once, and tells the server after.
//
// What is shown is the server's state with the changes that it has not yet acknowledged on top.
// A late answer therefore never undoes a newer click.

import { readData } from "./data.js";
import { html } from "./dom.js";
import { createViewer } from "./viewer.js";

/**
 * @typedef {object} Message
 * @property {string} key Names the data, which is left out once this map says that it has it.
 * @property {string | null} json
 * @property {string} subject The run and column that codes belong to.
 * @property {State} state
 * @property {number} acknowledged
 * @property {Options & {canIsolate: boolean, reports: boolean}} options
 */

const QUIET_MS = 250;

/** @param {HTMLElement} element @returns {Promise<unknown>} */
const loaded = (element) =>
  new Promise((resolve, reject) => {
    Object.assign(document.head.appendChild(element), { onload: resolve, onerror: reject });
  });

/** @param {string} name */
const beside = (name) => new URL(`../${name}`, import.meta.url).href;

const [Plotly] = await Promise.all([
  // Streamlit's own charts may put their copy under the same name later.
  loaded(html("script", { src: beside("plotly.js") })).then(
    () => /** @type {Loose} */ (window).Plotly,
  ),
  loaded(html("link", { rel: "stylesheet", href: beside("viewer.css") })),
]);

/** @param {HTMLElement} parent @param {Message["options"]} options */
function connect(parent, options) {
  /** @type {{key: string, subject: string, data: MapData} | undefined} */
  let held;
  /** @type {Partial<State> & {isolated?: number[]}} */
  let unacknowledged = {};
  /** @type {(name: string, value: unknown) => void} */
  let tell;
  let [serial, timer] = [0, 0];

  function send() {
    clearTimeout(timer);
    timer = 0;
    if (!parent.isConnected) return;
    tell("report", {
      serial: ++serial,
      has: held?.key,
      subject: held?.subject,
      changes: unacknowledged,
    });
  }

  /** @type {Change} */
  function onChange(patch) {
    unacknowledged = { ...unacknowledged, ...patch };
    if (!options.reports) return;
    clearTimeout(timer);
    timer = setTimeout(send, QUIET_MS);
  }

  /** @param {number[]} isolated */
  function isolate(isolated) {
    unacknowledged = { ...unacknowledged, isolated, selection: [], zoom: null, ranked_zoom: null };
    send();
  }

  const viewer = createViewer(Plotly, parent, {
    ...options,
    onChange,
    isolate: options.canIsolate ? isolate : undefined,
  });
  // Whatever the reader presses next must find the server up to date.
  viewer.root.addEventListener("pointerleave", () => timer && send());

  return (/** @type {Message} */ message, /** @type {typeof tell} */ setStateValue) => {
    const { key, json, subject, state, acknowledged } = message;
    tell = setStateValue;
    const isSettled = options.reports ? acknowledged >= serial && !timer : key !== held?.key;
    if (subject !== held?.subject || isSettled) unacknowledged = {};
    serial = Math.max(serial, acknowledged);
    if (json !== null && key !== held?.key) held = { key, subject, data: readData(json) };
    if (key !== held?.key) return send();
    viewer.show(held.data, { ...state, ...unacknowledged });
  };
}

/** @type {WeakMap<HTMLElement, ReturnType<typeof connect>>} */
const connections = new WeakMap();

/** @param {{data: Message, parentElement: HTMLElement, setStateValue: Loose}} component */
export function render({ data, parentElement, setStateValue }) {
  const receive = connections.get(parentElement) ?? connect(parentElement, data.options);
  connections.set(parentElement, receive);
  receive(data, setStateValue);
}
