"use strict";
const MAX_MATCHES = 12;
const DIMMED = 0.18;
const LIT = "#D55E00";

// Labels reach the page through textContent only, and Plotly only through `plain`.
const plain = (text) => text.replace(/[&<>%#$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

function rowsOf(packed, nRows) {
  const values = new Float32Array(Uint8Array.from(atob(packed), (c) => c.charCodeAt(0)).buffer);
  const width = values.length / nRows;
  return Array.from({ length: nRows }, (_, at) => values.subarray(at * width, (at + 1) * width));
}

function nearest(vectors, from, count) {
  const distance = (other) => Math.hypot(...other.map((value, axis) => value - vectors[from][axis]));
  return vectors
    .map((vector, at) => ({ at, distance: distance(vector) }))
    .filter(({ at }) => at !== from)
    .sort((one, other) => one.distance - other.distance)
    .slice(0, count);
}

function distanceText(data, distance) {
  const value = data.isRatio ? 100 * Math.expm1(distance) : distance;
  const text = value >= 100 ? Math.round(value).toLocaleString("en") : +value.toPrecision(3);
  return data.unit === "%" ? `${text}%` : `${text} ${data.unit}`.trim();
}

// The map with `lit` standing out, the first of them most, and everything else dimmed.
function litFigure(data, points, lit) {
  const { data: traces, layout } = structuredClone(data.figure);
  if (!lit.length) return { traces, layout };
  for (const trace of traces) {
    if (trace.customdata) trace.marker.opacity = DIMMED;
    if (trace.text) trace.textfont = { color: "#aab1bd" };
  }
  const place = (at) => Object.fromEntries([...points[at]].map((value, n) => ["xyz"[n], value]));
  const axes = Object.keys(place(lit[0])).map((axis) => [axis, lit.map((at) => place(at)[axis])]);
  traces.push({
    ...Object.fromEntries(axes),
    type: layout.scene ? "scatter3d" : "scatter",
    mode: "markers",
    marker: { color: LIT, opacity: 1, size: lit.map((_, rank) => (rank ? 9 : 15)) },
    hoverinfo: "skip",
    showlegend: false,
    name: "lit",
  });
  const label = { text: `<b>${plain(data.labels[lit[0]])}</b>`, bgcolor: "white", arrowcolor: LIT };
  const holder = layout.scene ?? layout;
  holder.annotations = [...(holder.annotations ?? []), { ...place(lit[0]), ...label, ax: 25, ay: -35 }];
  return { traces, layout };
}

function setUp(section) {
  const part = (selector) => section.querySelector(selector);
  const data = JSON.parse(part("script").textContent);
  const [vectors, points] = [data.vectors, data.points].map((all) => rowsOf(all, data.labels.length));
  const keys = data.labels.map(folded);
  const [map, search, table] = [".map", "input", ".neighbours"].map(part);
  let lit = [];

  function draw() {
    const isNew = !map.data;
    const { traces, layout } = litFigure(data, points, lit);
    Plotly.react(map, traces, { ...layout, uirevision: "kept" }, data.config);
    if (isNew) {
      map.on("plotly_click", ({ points: [point] }) => {
        const at = data.codes.indexOf(Number(point.customdata?.[0]));
        // Plotly must finish with the click before the map is redrawn.
        if (at >= 0) setTimeout(choose, 0, at);
      });
    }
  }

  function button(at) {
    const onclick = () => choose(at);
    return Object.assign(document.createElement("button"), { textContent: data.labels[at], onclick });
  }

  function show(at) {
    const found = at === null ? [] : nearest(vectors, at, data.nListed);
    table.hidden = at === null;
    part(".about").hidden = at !== null;
    table.caption.textContent = at === null ? "" : `Nearest to ${data.labels[at]}`;
    table.tBodies[0].replaceChildren();
    for (const neighbour of found) {
      const row = table.tBodies[0].insertRow();
      row.insertCell().append(button(neighbour.at));
      row.insertCell().textContent = distanceText(data, neighbour.distance);
    }
    lit = at === null ? [] : [at, ...found.slice(0, data.nLit).map((neighbour) => neighbour.at)];
    if (map.data) draw();
  }

  function choose(at) {
    search.value = data.labels[at];
    part(".matches").replaceChildren();
    show(at);
  }

  search.addEventListener("input", () => {
    const typed = folded(search.value);
    const rank = (at) => (data.labels[at] === search.value ? 0 : keys[at] === typed ? 1 : 2);
    const found = typed ? [...keys.keys()].filter((at) => keys[at].includes(typed)) : [];
    found.sort((one, other) => rank(one) - rank(other));
    const offered = found.length > 1 ? found.slice(0, MAX_MATCHES).map(button) : [];
    part(".matches").replaceChildren(...(typed && !found.length ? ["No category matches."] : offered));
    show(found[0] ?? null);
  });
  if (data.focus !== null) choose(data.focus);

  // A browser allows few WebGL plots at once, so each exists only while it is near the screen.
  if (data.figure.data.some((trace) => trace.type !== "scatter")) {
    const follow = (seen) => (seen.at(-1).isIntersecting ? draw() : Plotly.purge(map));
    new IntersectionObserver(follow, { rootMargin: "800px" }).observe(map);
    addEventListener("beforeprint", draw);
  } else {
    draw();
  }
}

document.querySelectorAll("section").forEach(setUp);
