"use strict";
const PAUSE_MS = 2500;
const byId = (id) => document.getElementById(id);
const frames = [...document.querySelectorAll("main section")];
const cues = JSON.parse(byId("cues").textContent);
const graph = byId("graph");
const svg = graph.querySelector("svg");
let position = 0;
let timer = null;

// Each row of a box is a background followed by its text. Older Graphviz gives rows no ids.
function groupRows(box) {
  const names = ["name", "value", "grad"];
  let row = null;
  for (const element of box.querySelectorAll('polygon:not([fill="none"]), text')) {
    if (element.tagName === "polygon") {
      row = document.createElementNS(svg.namespaceURI, "g");
      row.id = `${box.id}_${names.shift()}`;
      element.before(row);
    }
    row?.append(element);
  }
}

function show(wanted) {
  position = Math.max(0, Math.min(wanted, frames.length - 1));
  frames.forEach((frame, i) => (frame.hidden = i !== position));
  byId("counter").textContent = `${position + 1} / ${frames.length}`;
  byId("back").disabled = position === 0;
  byId("next").disabled = position === frames.length - 1;
  if (byId("next").disabled) pause();
  if (!svg) return;

  cues.forEach((cue, i) => cue.reveal.forEach((id) => byId(id).classList.toggle("waiting", i > position)));
  svg.querySelectorAll(".current").forEach((element) => element.classList.remove("current"));
  const current = cues[position].current.map(byId).filter(Boolean);
  current.forEach((element) => element.classList.add("current"));
  // The operation first, then its tensor: if both cannot be in view, the tensor is.
  current.slice(0, 2).reverse().forEach((element) => element.scrollIntoView({ block: "nearest", inline: "nearest" }));
}

// Fit the picture to its pane, but never shrink its text below reading size: scroll instead.
function fit() {
  if (!svg) return;
  const { width, height } = svg.viewBox.baseVal;
  const fitting = Math.min(graph.clientWidth / width, graph.clientHeight / height);
  const readable = parseFloat(getComputedStyle(document.body).fontSize) / 14;
  svg.style.width = `${width * Math.max(0.65 * readable, 0.85, Math.min(fitting, 1.3 * readable)) - 2}px`;
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  show(position === frames.length - 1 ? 0 : position + 1);
  if (byId("next").disabled) return;
  timer = setInterval(() => show(position + 1), PAUSE_MS);
  byId("play").textContent = "Pause";
}

function move(distance) {
  pause();
  show(position + distance);
}

const KEYS = { ArrowRight: 1, PageDown: 1, End: Infinity, ArrowLeft: -1, PageUp: -1, Home: -Infinity };
byId("next").onclick = () => move(1);
byId("back").onclick = () => move(-1);
byId("play").onclick = () => (timer === null ? play() : pause());
addEventListener("keydown", (event) => {
  if (!(event.key in KEYS) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  move(KEYS[event.key]);
});
addEventListener("resize", () => {
  fit();
  show(position);
});
graph.querySelectorAll(".node").forEach(groupRows);
fit();
show(0);
