// Draws into one lasting element, so that the zoom, the tool and the WebGL context outlive a rerun.
let loading;

function loadPlotly() {
  return (loading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: "plotly.js" });
    script.onload = () => resolve(window.Plotly);
    script.onerror = reject;
    document.head.append(script);
  }));
}

function listen(plot) {
  const codes = (event) => event.points.filter((p) => p.customdata).map((p) => p.customdata[0]);
  const send = (event, region) => plot.send("chosen", { codes: codes(event), region });
  plot.on("plotly_click", (event) => send(event, false));
  plot.on("plotly_selected", (event) => (event?.range || event?.lassoPoints) && send(event, true));
}

function createPlot(Plotly, parent) {
  const plot = parent.appendChild(document.createElement("div"));
  const watcher = new ResizeObserver(() => {
    if (plot.isConnected) return plot.data && plot.offsetWidth && Plotly.Plots.resize(plot);
    // Browsers allow few WebGL contexts, so this one goes when the map leaves the page.
    watcher.disconnect();
    Plotly.purge(plot);
  });
  watcher.observe(plot);
  return plot;
}

export default function ({ data, parentElement, setTriggerValue }) {
  loadPlotly().then((Plotly) => {
    const plot = (parentElement.plot ??= createPlot(Plotly, parentElement));
    plot.send = setTriggerValue;
    const figure = JSON.parse(data.figure);
    const { color, fontFamily } = getComputedStyle(plot);
    const background = getComputedStyle(plot).getPropertyValue("--st-background-color").trim();
    Object.assign(figure.layout, {
      font: { color, family: fontFamily },
      paper_bgcolor: background,
      plot_bgcolor: background,
      dragmode: plot.layout?.dragmode ?? "pan",
    });
    const isNew = !plot.data;
    Plotly.react(plot, figure.data, figure.layout, data.config);
    if (isNew) listen(plot);
  });
}
