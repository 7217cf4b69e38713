// From the data and the state to all that is drawn. A part whose inputs are unchanged is the very
// same object as before, which is how the viewer knows what it need not draw again.

import { arrange } from "./chart/arrangement.js";
import { sizesBy, stylingBy } from "./chart/styling.js";
import { isRare, lastAnswer, namesBy, nearest } from "./data.js";

/** @param {Options} options @returns {(data: MapData, state: State) => Drawing} */
export function drawer({ height, layout }) {
  const arranged = lastAnswer(arrange);
  const styled = lastAnswer(stylingBy);
  const sized = lastAnswer(sizesBy);
  const named = lastAnswer(namesBy);
  const near = lastAnswer(nearest);
  const ranked = lastAnswer((/** @type {MapData} */ { rows }, /** @type {number[]} */ shown) =>
    shown.toSorted((one, other) => rows[other] - rows[one]),
  );
  return (data, state) => {
    const { focus, hide_rare: hideRare } = state;
    const chart = state.chart === "auto" || !data.hasFigures ? data.opensAs : state.chart;
    const spared = hideRare && focus !== null && isRare(data, focus) ? focus : null;
    const arrangement = arranged(data, chart, hideRare, spared, height, state.x, state.y);
    const neighbours = near(data, data.isReadable ? focus : null);
    const around = neighbours.slice(0, data.nLit).map(({ code }) => code);
    const scale = layout === "small" || chart === "ranked" ? 0.75 : 1;
    // Two bars show their means by their lengths.
    const colour = arrangement.isBars && state.colour === data.actualKey ? "none" : state.colour;
    return {
      data,
      state,
      arrangement,
      neighbours,
      styling: styled(data, colour),
      sizes: sized(data, state.size, arrangement.shown.length, scale),
      names: named(data, state.label),
      ranking: ranked(data, arrangement.shown),
      lit: [...new Set([...(focus === null ? [] : [focus]), ...around, ...state.selection])],
    };
  };
}
