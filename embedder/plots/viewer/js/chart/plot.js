// The Plotly plot: its axes, its zoom or camera, and where on the screen each point has landed.

import { FONT, textWidth } from "../dom.js";
import { extents } from "./arrangement.js";
import { traces } from "./traces.js";

const CAMERA = [0.55, -1.5, 0.75, 0, 0, -0.1, 0, 0, 1];
const CAMERA_PARTS = ["eye", "center", "up"];
// A camera that has just been set ignores the wheel for a while, so it is set once the wheel rests.
const WHEEL_REST_MS = 150;
const GRID = "rgba(128,132,149,0.22)";
const CLEAR = "rgba(0,0,0,0)";

/** @param {number} value */
const rounded = (value) => Number(value.toFixed(5)) + 0;

/** @param {Arrangement} arrangement */
const zoomName = ({ chart }) => (chart === "ranked" ? "ranked_zoom" : "zoom");

/**
 * Each axis's middle and length. A zoom is stated in these units, so that it means the same in
 * another view, by another method and on another screen. A map's axes share one unit, or its
 * distances would lie.
 * @param {Drawing} drawing
 */
function frameOf({ data, arrangement }) {
  const ends = extents(data, arrangement);
  const lengths = ends.map(([low, high]) => high - low);
  return ends.map(([low, high], axis) => ({
    middle: (low + high) / 2,
    length: lengths[axis],
    unit: (arrangement.chart === "map" ? Math.max(...lengths) : lengths[axis]) || 1,
  }));
}

/** @typedef {ReturnType<typeof frameOf>} Frame */

/** @param {Drawing} drawing @param {number} width @param {boolean} isSmall */
function margins({ arrangement: { chart, dims, isListed, shown }, names }, width, isSmall) {
  if (dims === 3) return { l: 0, r: 0, t: 0, b: 0 };
  if (chart === "map") return { l: 22, r: 2, t: 2, b: 22 };
  if (chart === "figures") return { l: 74, r: 16, t: 4, b: 42 };
  const longest = isListed ? Math.max(0, ...shown.map((code) => textWidth(names[code], true))) : 8;
  return { l: Math.min(0.38 * width, longest + 14), r: 16, t: 4, b: isSmall ? 38 : 42 };
}

/**
 * An axis with ticks at round numbers: as many as fit, and at least two.
 * @param {number[]} range @param {number} room @param {{isShare: boolean, isYear?: boolean}} kind
 */
function ticked(range, room, { isShare, isYear }) {
  const [low, high] = range;
  const wanted = (high - low) / Math.max(1, room / 110);
  const power = 10 ** Math.ceil(Math.log10(wanted));
  const steps = [1, 0.5, 0.2, 0.1, 0.05, 0.02].map((digit) => digit * power);
  const dtick = steps.find(
    (step) => step <= 1.5 * wanted && Math.floor(high / step) > Math.ceil(low / step),
  );
  const tickformat = isShare ? "~%" : isYear ? "~r" : ",~r";
  return { range, dtick, tickformat, tickangle: 0, gridcolor: GRID, zerolinecolor: GRID };
}

/** @param {Drawing} drawing @param {Frame} frame @param {number[]} room */
function flatAxes({ data, state, arrangement }, frame, room) {
  const isMap = arrangement.chart === "map";
  const zoom = state[zoomName(arrangement)];
  const padding = isMap
    ? [0.16, 0.16]
    : [arrangement.isBars ? 0.22 : 0.08, arrangement.chart === "ranked" ? 0.04 : 0.14];
  const views = frame.map(({ middle, length, unit }, axis) => {
    if (!zoom)
      return { middle, length: (length || (isMap ? 1e-6 : 1) * unit) * (1 + padding[axis]) };
    const [from, to] = zoom.slice(2 * axis);
    return { middle: middle + (unit * (from + to)) / 2, length: unit * (to - from) };
  });
  const perPixel = Math.max(...views.map(({ length }, axis) => length / room[axis]));
  const [x, y] = views.map(({ middle, length }, axis) => {
    const half = (isMap ? perPixel * room[axis] : length) / 2;
    return [middle - half, middle + half];
  });
  const bare = { showticklabels: false, showgrid: false, zeroline: false };
  if (isMap) {
    const edge = { ...bare, showline: true, linecolor: GRID };
    return { xaxis: { ...edge, range: x }, yaxis: { ...edge, range: y, scaleanchor: "x" } };
  }
  if (arrangement.chart === "figures") {
    const [xaxis, yaxis] = [x, y].map((range, axis) => {
      const figure = arrangement.plotted[axis];
      return figure ? ticked(range, room[axis], figure) : { ...bare, range };
    });
    return { xaxis, yaxis };
  }
  const startsAtZero = arrangement.isBars && !zoom && frame[0].middle >= frame[0].length / 2;
  const xaxis = ticked(startsAtZero ? [0, x[1] - x[0]] : x, room[0], data);
  return { xaxis, yaxis: { ...bare, range: y } };
}

/** @param {Drawing} drawing @param {Frame} frame */
function spatialAxes({ state }, frame) {
  const numbers = state.camera ?? CAMERA;
  /** @param {number[]} parts */
  const xyz = ([x, y, z]) => ({ x, y, z });
  const lengths = frame.map(({ length, unit }) => Math.max(1.1 * length, 0.45 * unit));
  const axes = frame.map(({ middle }, axis) => [
    `${"xyz"[axis]}axis`,
    {
      range: [middle - lengths[axis] / 2, middle + lengths[axis] / 2],
      title: { text: "xyz"[axis] },
      gridcolor: "rgb(150,154,166)",
      showticklabels: false,
      showspikes: false,
      zeroline: false,
    },
  ]);
  const camera = CAMERA_PARTS.map((part, at) => [part, xyz(numbers.slice(3 * at))]);
  const scene = {
    ...Object.fromEntries(axes),
    camera: Object.fromEntries(camera),
    aspectmode: "manual",
    aspectratio: xyz(lengths.map((length) => (1.15 * length) / frame[0].unit)),
    hovermode: false,
    dragmode: "turntable",
  };
  return { scene };
}

/**
 * The eye, centre and up. From straight above or below they do not say which way the picture is
 * turned, so there the eye steps a hair aside, along the screen's own vertical.
 * @param {Loose} scene @returns {number[][]}
 */
function cameraOf(scene) {
  const camera = scene.getCamera();
  const [eye, centre, up] = CAMERA_PARTS.map((part) => [..."xyz"].map((n) => camera[part][n]));
  const step = 0.002 * (eye[2] - centre[2]);
  if (Math.hypot(eye[0] - centre[0], eye[1] - centre[1]) < Math.abs(step) / 2) {
    for (const axis of [0, 1]) eye[axis] = centre[axis] - step * scene.camera.matrix[4 * axis + 1];
  }
  return [eye, centre, up];
}

/**
 * A function from a point in space to pixels, by the matrices that Plotly draws it with.
 * @param {Loose} layout @returns {(x: number, y: number, z: number) => number[]}
 */
function perspective({ scene: { _scene: scene }, width, height }) {
  const { model, view, projection } = scene.glplot.cameraParams;
  const [first, second, third] = [projection, view, model].map((m) => new DOMMatrix([...m]));
  const m = first
    .multiply(second)
    .multiply(third)
    .scale(...scene.dataScale)
    .toFloat64Array();
  return (x, y, z) => {
    const w = Math.max(0, m[3] * x + m[7] * y + m[11] * z + m[15]);
    const across = (m[0] * x + m[4] * y + m[8] * z + m[12]) / w;
    const up = (m[1] * x + m[5] * y + m[9] * z + m[13]) / w;
    return [((1 + across) * width) / 2, ((1 - up) * height) / 2];
  };
}

/**
 * @param {Loose} Plotly @param {Loose} element @param {boolean} isSmall
 * @param {{moving: () => void, moved: Change}} on
 */
export function createPlot(Plotly, element, isSmall, on) {
  /** @type {Drawing} */
  let drawing;
  /** @type {Frame} */
  let frame;

  /** The zoom or camera on show, brought nearer by a factor. @returns {Partial<State>} */
  function viewpoint(factor = 1) {
    const layout = element._fullLayout;
    if (drawing.arrangement.dims === 3) {
      const [eye, centre, up] = cameraOf(layout.scene._scene);
      const nearer = eye.map((value, axis) => centre[axis] + (value - centre[axis]) / factor);
      return { camera: [...nearer, ...centre, ...up].map(rounded) };
    }
    const zoom = [layout.xaxis.range, layout.yaxis.range].flatMap(([from, to], axis) => {
      const { middle, unit } = frame[axis];
      const centre = ((from + to) / 2 - middle) / unit;
      const half = Math.max(1e-4, (to - from) / unit / factor / 2);
      return [centre - half, centre + half].map(rounded);
    });
    return { [zoomName(drawing.arrangement)]: zoom };
  }

  // In 3D, Plotly's own event comes before the wheel has acted, and never after a touch or a drag
  // that ends outside the plot. So the camera is read here, at the end of every gesture.
  const readCamera = () => element._fullLayout?.scene?._scene?.glplot && on.moved(viewpoint());
  let wheelTimer = 0;
  function followWheel() {
    if (drawing?.arrangement.dims !== 3) return;
    requestAnimationFrame(() => on.moving());
    clearTimeout(wheelTimer);
    wheelTimer = setTimeout(readCamera, WHEEL_REST_MS);
  }
  element.addEventListener("wheel", followWheel, { passive: true });
  element.addEventListener("pointerdown", () =>
    addEventListener("pointerup", readCamera, { once: true }),
  );

  /** @param {Drawing} next @param {number} width @param {number} height */
  async function draw(next, width, height) {
    if (next.arrangement !== drawing?.arrangement) frame = frameOf(next);
    drawing = next;
    const margin = margins(drawing, width, isSmall);
    const room = [width - margin.l - margin.r, height - margin.t - margin.b];
    const { tool } = drawing.state;
    const layout = {
      ...(drawing.arrangement.dims === 3
        ? spatialAxes(drawing, frame)
        : flatAxes(drawing, frame, room)),
      width,
      height,
      margin: { ...margin, autoexpand: false },
      font: { family: FONT, size: 11, color: drawing.data.colours.grey },
      paper_bgcolor: CLEAR,
      plot_bgcolor: CLEAR,
      showlegend: false,
      hovermode: false,
      barmode: "overlay",
      dragmode: tool === "zoom" ? "zoom" : "pan",
    };
    const config = {
      displayModeBar: false,
      staticPlot: isSmall,
      doubleClick: false,
      showTips: false,
    };
    const isNew = !element.data;
    await Plotly.react(element, traces(drawing), layout, {
      ...config,
      plotGlPixelRatio: Math.max(1, devicePixelRatio),
    });
    if (isNew) {
      element.on("plotly_relayouting", on.moving);
      element.on("plotly_relayout", () => drawing.arrangement.dims < 3 && on.moved(viewpoint()));
    }
    // A scene has its matrices only once it has been rendered.
    element._fullLayout.scene?._scene?.glplot?.redraw();
  }

  /** @returns {Pixels} */
  function pixels() {
    const layout = element._fullLayout;
    const { l, t, w, h } = layout._size;
    const box = { left: l, top: t, right: l + w, bottom: t + h };
    const { shown, axes, dims } = drawing.arrangement;
    const [x, y] = [0, 1].map(() => new Float32Array(axes[0].length).fill(Number.NaN));
    // Without WebGL there is no scene, and Plotly says so in its place.
    if (dims === 3 ? !layout.scene?._scene?.glplot : !layout.xaxis)
      return { x, y, box, perUnit: 0 };
    const [[left, right], [bottom, top]] = ["x", "y"].map(
      (n) => layout[`${n}axis`]?.range ?? [0, 1],
    );
    const [perUnit, perUnitUp] = [w / (right - left), h / (top - bottom)];
    /** @type {ReturnType<typeof perspective>} */
    const place =
      dims === 3
        ? perspective(layout)
        : (a, b) => [l + (a - left) * perUnit, t + (top - b) * perUnitUp];
    for (const code of shown) {
      const [across, down] = place(axes[0][code], axes[1][code], axes[2]?.[code]);
      if (across >= l && across <= l + w && down >= t && down <= t + h) {
        x[code] = across;
        y[code] = down;
      }
    }
    return { x, y, box, perUnit };
  }

  return { draw, pixels, viewpoint, purge: () => Plotly.purge(element) };
}
