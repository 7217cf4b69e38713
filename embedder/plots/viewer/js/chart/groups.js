// Outlines each clear group on the map, and writes its name beside it.

import { svg, svgText, textWidth, wrapped } from "../dom.js";

const REACH = 11;
const LINE = 15;
const MAX_WIDTH = 230;

/** The corners of the convex hull, by Andrew's monotone chain. @param {number[][]} points */
function hull(points) {
  const sorted = points.toSorted((one, other) => one[0] - other[0] || one[1] - other[1]);
  const halves = [sorted, sorted.toReversed()].map((ordered) => {
    /** @type {number[][]} */
    const chain = [];
    for (const [x, y] of ordered) {
      while (chain.length > 1) {
        const [[x0, y0], [x1, y1]] = chain.slice(-2);
        if ((x1 - x0) * (y - y0) > (y1 - y0) * (x - x0)) break;
        chain.pop();
      }
      chain.push([x, y]);
    }
    return chain;
  });
  return halves.flat();
}

/**
 * A place for a name, above or below its group or at its side, that covers the fewest points.
 * @param {number[][]} corners @param {number[]} size @param {Pixels} pixels
 * @param {number[]} shown @param {Box[]} taken @returns {Box}
 */
function namePlace(corners, [width, height], { x, y, box }, shown, taken) {
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const [west, east, north, south] = [xs, ys].flatMap((all) => [
    Math.min(...all),
    Math.max(...all),
  ]);
  const [across, down] = [(west + east - width) / 2, (north + south - height) / 2];
  const gap = REACH + 14;
  const places = [
    [across, north - gap - height],
    [across, south + gap],
    [east + gap, down],
    [west - gap - width, down],
    [across, down],
  ].map(([wantedLeft, wantedTop], rank) => {
    const left = Math.max(box.left + 4, Math.min(wantedLeft, box.right - width - 2));
    const top = Math.max(box.top, Math.min(wantedTop, box.bottom - height - 2));
    const [right, bottom] = [left + width, top + height];
    const covered = shown.filter(
      (code) =>
        x[code] > left - 8 && x[code] < right + 8 && y[code] > top - 8 && y[code] < bottom + 8,
    );
    const clashes = taken.filter(
      (other) =>
        left < other.right && other.left < right && top < other.bottom && other.top < bottom,
    );
    return { left, top, right, bottom, cost: covered.length + 1000 * clashes.length + rank / 10 };
  });
  return places.sort((one, other) => one.cost - other.cost)[0];
}

/** Each name's box is added to `reserved`, so that no label covers it.
 * @param {Drawing} drawing @param {Pixels} pixels @param {Box[]} reserved
 * @param {Record<string, string | number>} halo */
export function groupOutlines({ data, arrangement }, pixels, reserved, halo) {
  const room = Math.min(MAX_WIDTH, 0.45 * (pixels.box.right - pixels.box.left));
  return data.groups.flatMap(({ name, codes }) => {
    const points = codes.map((code) => [pixels.x[code], pixels.y[code]]);
    const corners = hull(points.filter(([x]) => !Number.isNaN(x)));
    if (!corners.length) return [];
    const paint = { fill: "currentColor", stroke: "currentColor", opacity: 0.07 };
    const round = {
      "stroke-width": 2 * REACH,
      "stroke-linejoin": "round",
      "stroke-linecap": "round",
    };
    const outline = svg("path", { d: `M${corners.join("L")}z`, ...paint, ...round });
    const lines = wrapped(name, room, 12, true).slice(0, 3);
    const size = [Math.max(...lines.map((line) => textWidth(line, true))), LINE * lines.length];
    const place = namePlace(corners, size, pixels, arrangement.shown, reserved);
    reserved.push(place);
    const style = { ...halo, "text-anchor": "middle", "font-weight": 700, "font-style": "italic" };
    const middle = (place.left + place.right) / 2;
    const texts = lines.map((line, at) =>
      svgText(line, middle, place.top + LINE * (at + 0.5), style),
    );
    return [outline, svg("g", { class: "group-name", opacity: 0.75 }, ...texts)];
  });
}
