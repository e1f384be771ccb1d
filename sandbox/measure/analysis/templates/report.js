const { runs, levels } = JSON.parse(document.getElementById("data").textContent);
const COLORS = ["#2f6fde", "#e8820c", "#1b9e77", "#a64dd6", "#c9a400", "#0fa3b1", "#d6538f", "#6b7a90", "#7a4b2a", "#5a9e1b"];

// Plotly reads tags and %{...} in labels, so a name from a file is escaped for it too.
const plain = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

document.querySelectorAll(".swatch").forEach((swatch, place) => {
  const run = runs[place];
  run.color = swatch.style.background = COLORS[place % COLORS.length];
  run.label = plain(run.name) + (run.figures.sampled ? " (sampled)" : "");
});

function series(kind, style) {
  return runs.filter((run) => run.charts[kind]?.x.length).map((run) => ({
    ...run.charts[kind], name: run.label, legendgroup: run.label, ...style(run),
  }));
}

function plot(id, traces, xTitle, yTitle, layout = {}) {
  const element = document.getElementById(id);
  if (!traces.length) return element.closest("section").remove();
  const values = traces.filter((trace) => !trace.yaxis).flatMap((trace) => trace.y);
  const spread = values.reduce((a, b) => Math.max(a, b)) / values.reduce((a, b) => Math.min(a, b));
  const scale = spread > 30 ? { type: "log", dtick: "D2", tickformat: "~g" } : { rangemode: "tozero" };
  Plotly.newPlot(element, traces, {
    margin: { l: 56, r: 12, t: 8, b: 44 },
    font: { family: "system-ui, sans-serif", color: "#3b455a" },
    showlegend: runs.length > 1,
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
    xaxis: { title: { text: xTitle }, gridcolor: "#edf0f5", zeroline: false },
    yaxis: { title: { text: yTitle }, gridcolor: "#edf0f5", domain: [0, layout.yaxis3 ? 0.52 : layout.yaxis2 ? 0.76 : 1], ...scale },
    ...layout,
  }, { responsive: true, displayModeBar: false });
}

const NARROW = { showlegend: runs.length > 1 && runs.length <= 4 };
const line = (run) => ({ mode: "lines", line: { color: run.color, width: 1.4 } });

const steps = (kind, yaxis) => series(kind, (run) => ({
  mode: "lines", yaxis, showlegend: false, line: { color: run.color, width: 2, shape: "hv" },
}));
const STRIP = { gridcolor: "#edf0f5", zeroline: false, automargin: true, fixedrange: true };
const strips = [
  ["quality", { range: [-0.4, levels.length - 0.6], tickvals: [...levels.keys()], ticktext: levels }],
  ["scale", { range: [0, 1.1], tickvals: [0.25, 0.5, 0.75, 1], tickformat: ".0%", title: { text: "width" } }],
].filter(([kind]) => steps(kind).length);
plot("frames", [
  ...series("frames", line),
  ...series("budget", () => ({
    mode: "lines+text", text: ["", "budget"], textposition: "top left", showlegend: false, hoverinfo: "y",
    line: { color: "#1b9e77", width: 1.4, dash: "dash" },
  })),
  ...series("hitches", () => ({
    mode: "markers", showlegend: false, marker: { symbol: "x", size: 7, color: "#e5384f" },
  })),
  ...series("decisions", (run) => ({
    mode: "markers", showlegend: false, marker: { symbol: "diamond", size: 9, color: "#a64dd6" },
    hovertext: run.charts.decisions.reasons.map(plain), hoverinfo: "text",
  })),
  ...strips.flatMap(([kind], place) => steps(kind, `y${place + 2}`)),
], "seconds", "ms", Object.fromEntries(strips.map(([, axis], place) => [
  `yaxis${place + 2}`, { ...STRIP, ...axis, domain: [0.79 - 0.24 * place, 1 - 0.24 * place] },
])));
plot("fps", series("fps", (run) => ({
  ...line(run), mode: run.charts.fps.x.length > 100 ? "lines" : "lines+markers",
})), "seconds", "FPS", NARROW);
plot("percentiles", series("percentiles", line), "percent of frames", "ms", NARROW);

const split = runs.filter((run) => run.figures.cpu_ms != null || run.figures.gpu_ms != null);
const bars = [["cpu_ms", "CPU", "#3d9bf0"], ["gpu_ms", "GPU", "#f5922f"], ["wait_ms", "waiting", "#aab3c5"]];
plot("split", split.length ? bars.map(([key, name, color]) => ({
  type: "bar", orientation: "h", name, marker: { color }, textposition: "outside", cliponaxis: false,
  x: split.map((run) => run.figures[key]), y: split.map((run) => run.label), texttemplate: "%{x:.2f}",
})) : [], "mean ms a frame", "", {
  height: 100 + 62 * split.length, showlegend: true, margin: { l: 56, r: 44, t: 8, b: 44 },
  yaxis: { type: "category", autorange: "reversed", automargin: true, ticksuffix: "  " },
});
