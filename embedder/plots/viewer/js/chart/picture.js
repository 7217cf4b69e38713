// Saves the picture as it stands, on white, with its title, its verdict and its legend.

import { html, LETTERING, svg, svgText, wrapped } from "../dom.js";
import { legend } from "./legend.js";

const MARGIN = 16;
const PNG_SCALE = 2;

/**
 * @param {Loose} Plotly @param {HTMLElement} plot @param {Element} overlay
 * @param {Drawing} drawing @param {string} title
 */
async function composed(Plotly, plot, overlay, drawing, title) {
  const { offsetWidth: width, offsetHeight: height } = plot;
  const { words } = drawing.data;
  const parts = [];
  let y = MARGIN;
  /** @param {string} text @param {number} size @param {boolean} isBold */
  const write = (text, size, isBold) => {
    for (const line of wrapped(text, width, size, isBold)) {
      parts.push(
        svgText(line, 0, y + size / 2, { "font-size": size, "font-weight": isBold ? 700 : 400 }),
      );
      y += size + 5;
    }
  };
  write(title || words.title, 16, true);
  write(words.verdict, 12, !drawing.data.isReadable);
  const url = await Plotly.toImage(plot, { format: "svg", width, height });
  const text = decodeURIComponent(url.slice(url.indexOf(",") + 1));
  const points = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  const dimmed = svg(
    "g",
    { opacity: drawing.lit.length && !drawing.arrangement.isListed ? 0.3 : 1 },
    points,
  );
  parts.push(svg("g", { transform: `translate(0 ${y + 4})` }, dimmed, overlay.cloneNode(true)));
  const key = legend(drawing, width);
  y += height + 8;
  parts.push(svg("g", { transform: `translate(0 ${y})` }, key.element));
  y += key.height + 4;
  write(words[drawing.arrangement.chart], 10, false);
  const size = { width: width + 2 * MARGIN, height: y + MARGIN };
  const root = svg(
    "svg",
    { ...size, ...LETTERING, style: "color: #1f2430; --paper: #fff" },
    svg("rect", { ...size, fill: "#fff" }),
    svg("g", { transform: `translate(${MARGIN} 0)` }, ...parts),
  );
  return { source: new XMLSerializer().serializeToString(root), ...size };
}

/**
 * @param {Loose} Plotly @param {HTMLElement} plot @param {Element} overlay
 * @param {Drawing} drawing @param {string} format @param {string} title
 */
export async function savePicture(Plotly, plot, overlay, drawing, format, title) {
  const { source, width, height } = await composed(Plotly, plot, overlay, drawing, title);
  /** @type {Blob | null} */
  let file = new Blob([source], { type: "image/svg+xml" });
  if (format === "png") {
    const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(source)}` });
    await image.decode();
    const canvas = html("canvas", { width: PNG_SCALE * width, height: PNG_SCALE * height });
    canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
    file = await new Promise((resolve) => canvas.toBlob(resolve));
  }
  if (!file) return;
  const href = URL.createObjectURL(file);
  html("a", { href, download: `${drawing.data.column}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
