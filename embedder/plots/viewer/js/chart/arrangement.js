// Puts the categories in their places: on the map, or in rows ranked by the target.

import { attribute, isDrawn, isRare } from "../data.js";

export const ROW_HEIGHT = 14;

/** Whether the model has a figure of its own. Without one, a ranking is by the plain means.
 * @param {MapData} data */
export const hasAdjusted = (data) => data.adjusted.some((value) => !Number.isNaN(value));

/**
 * @param {MapData} data @param {Chart} chart @param {boolean} hideRare
 * @param {number | null} spared A rare category that shows all the same.
 * @param {number} height @param {string[]} keys What to plot on each axis. @returns {Arrangement}
 */
export function arrange(data, chart, hideRare, spared, height, ...keys) {
  const n = data.labels.length;
  let shown = [...data.labels.keys()].filter(
    (code) => isDrawn(data, code) && (!hideRare || !isRare(data, code) || code === spared),
  );
  if (chart === "map") {
    const axes = Array.from({ length: data.dims }, (_, axis) =>
      Float64Array.from(data.labels, (_, code) => data.points[code * data.dims + axis]),
    );
    const plotted = keys.map((key) => attribute(data, key));
    const rest = { plotted, isListed: false, isBars: false };
    if (!plotted.some(Boolean))
      return { chart, dims: data.dims, shown, axes, titles: data.words.axes, ...rest };
    const figures = plotted.map((each, axis) => each?.values ?? axes[axis]);
    const titles = plotted.map((each, axis) => each?.title ?? data.words.axes[axis]);
    shown = shown.filter((code) => figures.every((values) => !Number.isNaN(values[code])));
    return { chart: "figures", dims: 2, shown, axes: figures, titles, ...rest };
  }
  const x = data.adjusted.map((value, code) => (Number.isNaN(value) ? data.actual[code] : value));
  shown = shown.filter((code) => !Number.isNaN(x[code])).sort((one, other) => x[one] - x[other]);
  const y = new Float64Array(n).fill(Number.NaN);
  shown.forEach((code, rank) => {
    y[code] = rank;
  });
  const isListed = shown.length * ROW_HEIGHT <= height - 50;
  const titles = [`${data.words.outcome} →`, isListed ? "" : `${data.column}, ranked →`];
  return { chart, dims: 2, shown, axes: [x, y], titles, plotted: [], isListed, isBars: n === 2 };
}

/**
 * The least and the greatest value on each axis. A map's takes in its hidden points too, so that
 * hiding moves nothing.
 * @param {MapData} data @param {Arrangement} arrangement @returns {number[][]}
 */
export function extents(data, { chart, axes, shown, isBars }) {
  /** @param {Iterable<number>} values */
  const extent = (values) => {
    let [low, high] = [Infinity, -Infinity];
    for (const value of values) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
    return low <= high ? [low, high] : [0, 0];
  };
  if (chart === "map") return axes.map(extent);
  if (chart === "figures") return axes.map((all) => extent(shown.map((code) => all[code])));
  // The plain mean of a handful of rows can lie anywhere, and must not squeeze all the others.
  const firm = shown.length > 50 ? shown.filter((code) => !isRare(data, code)) : shown;
  const others = [data.actual, data.low, data.high].flatMap((all) => firm.map((code) => all[code]));
  const own = shown.map((code) => axes[0][code]);
  return [extent([...own, ...others, ...(isBars ? [0] : [])]), [-0.5, shown.length - 0.5]];
}
