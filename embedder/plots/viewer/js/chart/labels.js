// Chooses which labels to show and where, in the pixels of the present zoom. No label leaves the
// picture or touches another, so more appear as the points move apart.

import { fitted, textWidth } from "../dom.js";

/** @typedef {Box & {code: number, text: string, isBold: boolean, isFar: boolean}} Label */

const HEIGHT = 16;
const MAX_WIDTH = 170;
const CELL = 4;
const MAX_TRIED = 2000;
// Up to this many points in view, or more in a large picture, every one gets its label.
const FEW = 40;
const N_FREQUENT = 5;
// Of the hundred cells around a point. With more of them taken, no side of it will be clear.
const CROWDED_CELLS = 75;
const MAX_LIT = 30;
const AREA_PER_LABEL = 3000;
const SIDES = [
  [0, -1],
  [1, 0],
  [-1, 0],
  [0, 1],
  [1, -1],
  [-1, 1],
  [-1, -1],
  [1, 1],
];
const REACHES = [0, 12, 26, 42, 60];

/**
 * A function that counts the cells of a box that hold a point (a summed-area table).
 * @param {Pixels} pixels @param {number[]} codes @param {Float32Array} sizes
 */
function pointCounter({ x, y, box }, codes, sizes) {
  const [across, down] = [box.right, box.bottom].map((end) => Math.ceil(end / CELL) + 2);
  const sums = new Uint32Array(across * down);
  /** @param {number} pixel @param {number} count */
  const cell = (pixel, count) => Math.min(count - 1, Math.max(1, Math.floor(pixel / CELL) + 1));
  for (const code of codes) {
    const r = sizes[code] / 2 - 1;
    for (let row = cell(y[code] - r, down); row <= cell(y[code] + r, down); row++) {
      sums.fill(
        1,
        row * across + cell(x[code] - r, across),
        row * across + cell(x[code] + r, across) + 1,
      );
    }
  }
  for (let at = across; at < sums.length; at++) {
    if (at % across) sums[at] += sums[at - 1] + sums[at - across] - sums[at - across - 1];
  }
  return (/** @type {Box} */ { left, top, right, bottom }) => {
    const [x0, x1] = [cell(left + 2, across) - 1, cell(right - 2, across)];
    const [y0, y1] = [(cell(top + 2, down) - 1) * across, cell(bottom - 2, down) * across];
    return sums[y1 + x1] - sums[y0 + x1] - sums[y1 + x0] + sums[y0 + x0];
  };
}

/** @param {Box} one @param {Box} other @param {number} gap */
const touch = (one, other, gap) =>
  one.left < other.right + gap + 3 &&
  other.left < one.right + gap + 3 &&
  one.top < other.bottom + gap &&
  other.top < one.bottom + gap;

/**
 * The searched and selected come first, then the frequent. Those may cover points; the rest need
 * a clear place.
 * @param {Drawing} drawing @param {Pixels} pixels @param {Box[]} reserved @returns {Label[]}
 */
export function placeLabels({ data, state, ranking, lit, names, sizes }, pixels, reserved) {
  const { x, y, box } = pixels;
  const inView = ranking.filter((code) => !Number.isNaN(x[code]));
  const first = new Set(
    [...lit, ...data.marked].filter((code) => !Number.isNaN(x[code])).slice(0, MAX_LIT),
  );
  const covered = pointCounter(pixels, inView, sizes);
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  const isFew = inView.length <= Math.max(FEW, (width * height) / AREA_PER_LABEL / 2);
  const fromMiddle = (/** @type {number} */ code) =>
    Math.hypot((x[code] - box.left) / width - 0.5, (y[code] - box.top) / height - 0.5);
  // Where all are tried, the outer points go first, since they say the most.
  const tried = isFew ? [...inView].sort((a, b) => fromMiddle(b) - fromMiddle(a)) : inView;
  const wanted = new Set([...first, ...tried.slice(0, MAX_TRIED)]);
  // In a crowd, labels keep their distance, so that they name its parts and do not hide them.
  const spacing = inView.length > 300 ? 14 : 0;
  /** @type {Label[]} */
  const labels = [];
  for (const code of wanted) {
    const isBold = first.has(code);
    if (!isFew && !isBold && labels.length >= (width * height) / AREA_PER_LABEL / (spacing ? 3 : 1))
      break;
    const isPressing = isFew || isBold || labels.length < N_FREQUENT;
    const around = {
      left: x[code] - 20,
      right: x[code] + 20,
      top: y[code] - 20,
      bottom: y[code] + 20,
    };
    if (!isPressing && covered(around) > CROWDED_CELLS) continue;
    const text = fitted(names[code], Math.min(MAX_WIDTH, 0.45 * width), isBold);
    const half = textWidth(text, isBold) / 2;
    const radius = sizes[code] / 2 + (code === state.focus ? 8 : 3);
    /** @type {Label | undefined} */
    let best;
    let least = isPressing ? Infinity : 1;
    for (const reach of isFew || isBold ? REACHES : [0]) {
      for (const [across, down] of SIDES) {
        const away = (radius + reach) * (across && down ? 0.7 : 1);
        const [cx, cy] = [x[code] + across * (half + away), y[code] + down * (HEIGHT / 2 + away)];
        const place = {
          left: cx - half,
          right: cx + half,
          top: cy - HEIGHT / 2,
          bottom: cy + HEIGHT / 2,
        };
        if (place.left < box.left + 2 || place.right > box.right) continue;
        if (place.top < box.top || place.bottom > box.bottom) continue;
        const cost = (isBold && !isFew ? 0.1 : 1) * covered(place) + reach / 12;
        if (cost >= least || reserved.some((other) => touch(place, other, 0))) continue;
        if (labels.some((other) => touch(place, other, isBold ? 0 : spacing))) continue;
        [best, least] = [{ ...place, code, text, isBold, isFar: reach > 0 }, cost];
      }
    }
    if (best) labels.push(best);
  }
  return labels;
}
