// Draws the state of a stress run, and sends the user's orders.
"use strict";

const PLOT = { left: 52, right: 466, top: 8, bottom: 148 };
const REFRESH_MS = 500;

const perSecond = (key) => (row) => (row[key] === null ? null : row[key] / row.dur_s);
const plain = (key) => (row) => row[key];
const CHARTS = [
  ["Sequences a second", [["achieved", "blue", perSecond("ok")], ["sent", "green", perSecond("sent")], ["target", "grey", perSecond("target")]]],
  ["Delay (ms)", [["mean", "blue", plain("ok_mean_ms")], ["p99", "red", plain("ok_p99_ms")]]],
  ["Failures a second", [["failed", "red", perSecond("failed")]]],
  ["Sequences outstanding", [["in flight", "blue", plain("in_flight")], ["waiting", "red", plain("waiting")]]],
  ["Engine CPU (% of a core)", [["now", "blue", plain("cpu_percent")]]],
  ["Engine memory (MB)", [["now", "blue", plain("memory_mb")]]],
];

const byId = (id) => document.getElementById(id);
const number = (value) => (value >= 100 ? String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",") : String(+value.toPrecision(3)));

function shape(parent, name, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  parent.append(element);
}

function roundStep(span) {
  const power = 10 ** Math.floor(Math.log10(span));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= span);
}

function drawChart([title, lines], rows) {
  const figure = byId("chart").content.firstElementChild.cloneNode(true);
  const svg = figure.querySelector("svg");
  figure.querySelector("strong").textContent = title;
  svg.setAttribute("aria-label", title);

  const first = rows.length ? rows[0].t_s : 0;
  const last = Math.max(first + 10, ...rows.map((row) => row.t_s + row.dur_s));
  const highest = Math.max(0, ...lines.flatMap(([, , value]) => rows.map(value))) || 4;
  const step = roundStep(highest / 4);
  const steps = Math.ceil(highest / step);
  const x = (seconds) => (PLOT.left + ((PLOT.right - PLOT.left) * (seconds - first)) / (last - first)).toFixed(1);
  const y = (value) => (PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / (steps * step)).toFixed(1);

  for (let i = 0; i <= steps; i++) {
    shape(svg, "line", { x1: PLOT.left, x2: PLOT.right, y1: y(i * step), y2: y(i * step) });
    shape(svg, "text", { x: PLOT.left - 6, y: y(i * step), dy: 4, "text-anchor": "end" }, number(i * step));
  }
  const every = roundStep((last - first) / 6);
  for (let seconds = Math.ceil(first / every) * every; seconds <= last; seconds += every) {
    shape(svg, "text", { x: x(seconds), y: PLOT.bottom + 16, "text-anchor": "middle" }, `${number(seconds)} s`);
  }
  for (const [name, colour, value] of lines) {
    const pieces = rows.map((row, i) => {
      if (value(row) === null) return "";
      const joined = i > 0 && value(rows[i - 1]) !== null;
      return `${joined ? "L" : "M"}${x(row.t_s)} ${y(value(row))}H${x(row.t_s + row.dur_s)}`;
    });
    shape(svg, "path", { d: pieces.join(""), class: colour });
    const latest = rows.length ? value(rows.at(-1)) : null;
    shape(figure.querySelector("figcaption"), "span", { class: colour }, `${name} ${latest === null ? "–" : number(latest)}`);
  }
  return figure;
}

function draw(state) {
  const latest = state.rows.at(-1);
  const elapsed = `${number(latest ? latest.t_s + latest.dur_s : 0)} s${state.duration_s ? ` of ${number(state.duration_s)}` : ""}`;
  const phase = state.phase[0].toUpperCase() + state.phase.slice(1);
  document.title = byId("title").textContent = `Stress: ${state.title}`;
  byId("status").textContent = `${phase}, ${elapsed}: ${number(state.ok)} ok, ${number(state.failed)} failed. ${state.note}`;
  byId("level-name").textContent = state.unit === "users" ? "Users" : "Sequences a second";
  byId("charts").replaceChildren(...CHARTS.map((chart) => drawChart(chart, state.rows)));
  if (!performance.getEntriesByName("drawn").length) performance.mark("drawn");
}

async function refresh(previous) {
  let text;
  try {
    text = await (await fetch("state")).text();
  } catch {
    byId("status").textContent = "The run has ended. Its report is in the run's folder.";
    for (const control of byId("orders").elements) control.disabled = true;
    return;
  }
  if (text !== previous) draw(JSON.parse(text));
  setTimeout(refresh, REFRESH_MS, text);
}

async function order(name, body) {
  const answer = await fetch(name, { method: "POST", body });
  byId("error").textContent = (await answer.json()).error ?? "";
}

byId("orders").addEventListener("submit", (event) => {
  event.preventDefault();
  order("level", byId("level").value);
});
byId("stop").addEventListener("click", () => order("stop", ""));
refresh();
