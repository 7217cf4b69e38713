// What Python sends (viewer/payload.py), and the state that the page and the map share.

/** Anything known of each category. Text comes as positions in `levels`; NaN is unknown. */
interface Attribute {
  key: string;
  title: string;
  values: Float64Array;
  levels: string[] | null;
  isShare: boolean;
  isYear?: boolean;
  /** Whether it tells the categories apart well enough to label them. */
  isName: boolean;
}

/** Each category by the levels of another column, in 255 steps from its `low` to its `high`. */
interface Responses {
  column: string;
  levels: string[];
  ordered: boolean;
  average: Float64Array;
  low: Float32Array;
  high: Float32Array;
  actual: Uint8Array;
  adjusted: Uint8Array;
}

/** A sentence, and the table of plain figures that it rests on. */
interface Finding {
  text: string;
  columns: string[];
  rows: string[][];
  note: string;
}

/** For each category, a few positions in `features` or NaN, and its own figure in each. */
interface Unusual {
  features: { title: string; overall: number; isShare: boolean; isYear: boolean }[];
  places: Float32Array;
  values: Float32Array;
}

interface Words {
  title: string;
  verdict: string;
  /** Stamped on a map that should not be read. */
  warning: string;
  outcome: string;
  findings: Finding[];
  /** What the network finds, where its ranking stands beside a profile. */
  rankingFindings: Finding[] | null;
  axisFindings: Finding[];
  pair: string;
  adjusted: string;
  map: string;
  ranked: string;
  hint: string;
  notes: string[];
  /** What a place rests on: "rows" or "baskets". */
  cases: string;
  /** The names of the axes' high ends, and of their low ones. */
  axes: string[];
  lowEnds: string[];
  figures: string;
  /** The unit of distances: "%", the target's name, "log-odds" or none. */
  unit: string;
}

/** Every array is by the category's code. A category that is not drawn has NaN for its point. */
interface MapData {
  column: string;
  labels: string[];
  dims: 2 | 3;
  points: Float32Array;
  vectors: Float32Array;
  rows: Float64Array;
  rare: Uint8Array;
  /** The rows or baskets behind each place, and how many a place needs to be relied on. */
  cases: Float64Array;
  trustedFrom: number;
  groups: { name: string; codes: number[] }[];
  /** The target's own points, whose labels are bold. */
  marked: number[];
  unusual: Unusual | null;
  /** False for a run with no target, which has no ranking either. */
  hasFigures: boolean;
  baskets?: Float64Array;
  /** By item: each partner's code, and the shares of this item's and of other baskets with it. */
  partners?: Record<number, [number, string, string][]>;
  actual: Float64Array;
  adjusted: Float64Array;
  low: Float64Array;
  high: Float64Array;
  attributes: Attribute[];
  responses: Responses[];
  order: number[];
  opensAs: Chart;
  usualLabel: string;
  minRows: number;
  nLit: number;
  nListed: number;
  isShare: boolean;
  isReadable: boolean;
  isRounded?: boolean;
  hasScale: boolean;
  words: Words;
  colours: { palette: string[]; scale: string[]; grey: string };
  /** The attribute that `actual` repeats. */
  actualKey: string;
  /** Each category's summed weight or exposure, if the run has one. */
  weights: Float64Array | null;
  weightTitle: string;
  /** The mean of all rows, where figures are set against it as ratios. */
  overall: number | null;
}

type Chart = "map" | "ranked";
type Tool = "pan" | "zoom" | "lasso" | "box";

/** The part of runs/map_state.py that needs no new projection, with codes for labels. */
interface State {
  chart: Chart | "auto";
  colour: string;
  x: string;
  y: string;
  size: string;
  label: string;
  focus: number | null;
  selection: number[];
  hide_rare: boolean;
  line: boolean;
  tool: Tool;
  zoom: number[] | null;
  ranked_zoom: number[] | null;
  camera: number[] | null;
}

type Change = (patch: Partial<State>) => void;

interface Options {
  /** "full" has the card beside the picture, "stacked" below it, and "small" is a still picture. */
  layout: "full" | "stacked" | "small";
  height: number;
  /** Told of each change that the reader makes. */
  onChange?: Change;
  /** Where the host can project some categories again. */
  isolate?: (codes: number[]) => void;
}

/** One look of a point. */
interface Mark {
  colour: string;
  symbol: "circle" | "diamond" | "square";
}

interface Styling {
  marks: Mark[];
  /** Each category's position in `marks`. */
  markOf: Uint8Array;
  key: { text: string; mark: Mark }[];
  ramp: { low: string; high: string } | null;
  title: string;
}

/** Where the categories go, in the chart's own units. */
interface Arrangement {
  /** In "figures", the reader has put an attribute on an axis. */
  chart: Chart | "figures";
  plotted: (Attribute | undefined)[];
  dims: 2 | 3;
  shown: number[];
  /** One array for each axis. */
  axes: Float64Array[];
  titles: string[];
  /** A ranked chart with so few rows that each has its name in the margin. */
  isListed: boolean;
  isBars: boolean;
}

/** All that is drawn, worked out from the data and the state. */
interface Drawing {
  data: MapData;
  state: State;
  arrangement: Arrangement;
  styling: Styling;
  sizes: Float32Array;
  names: string[];
  /** The shown categories, those with the most rows first. */
  ranking: number[];
  neighbours: Neighbour[];
  lit: number[];
}

interface Neighbour {
  code: number;
  distance: number;
}

interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** Each category's place in pixels; NaN where it is not drawn or is out of view. */
interface Pixels {
  x: Float32Array;
  y: Float32Array;
  box: Box;
  /** How many pixels a distance of 1 takes, across. */
  perUnit: number;
}

/** Plotly's element and figures are too loosely typed to gain from declarations. */
// biome-ignore lint/suspicious/noExplicitAny: see above
type Loose = any;
