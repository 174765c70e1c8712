// Scene 2.
const RATES = ["0.003", "0.01", "0.03", "0.1", "0.3", "1", "3", "10", "30"];
const FRAME_MS = 50;
const MAP = 320;

function regions(rows) {
  const cell = MAP / rows.length;
  const paths = ["", "", ""];
  rows.forEach((row, y) => {
    for (const run of row.matchAll(/(.)\1*/g)) {
      paths[run[1]] += `M${run.index * cell} ${MAP - y * cell}h${run[0].length * cell}v${-cell}H${run.index * cell}z`;
    }
  });
  return paths.map((d, k) => el("path", { d, class: `region class${k}` }));
}

// The samples are one tab stop. The arrow keys move among them.
function samples(view, open) {
  const marks = view.points.map(([x, y], i) => shape(view.labels[i], x * MAP, MAP - y * MAP, {
    class: `sample class${view.labels[i]}`, tabindex: i ? -1 : 0, role: "button",
    "aria-label": `sample ${i + 1}, ${view.classes[view.labels[i]]}`,
    onclick: () => open(i),
    onkeydown: (event) => {
      const move = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (move) marks.at((i + move) % marks.length).focus();
      else if (event.key === "Enter" || event.key === " ") open(i);
      else return;
      event.preventDefault();
    },
  }, 0.85));
  return marks;
}

function raceScene(root, state, change, first) {
  let [playing, latest, timer, drawnPoints] = [false, first, null, ""];
  const setPlaying = (now) => {
    playing = now;
    clearTimeout(timer);
    play.textContent = playing ? "Pause" : "Play";
  };
  const advance = (steps) => change({ step: Math.min(Number(state.step) + steps, first.most_steps) });
  const restart = (key) => (event) => event.target.checkValidity() && change({ [key]: event.target.value, step: 0 });
  const choose = (key, text, choices) =>
    labelled(text, el("select", { name: key, onchange: restart(key) }, options({ ...choices, [state[key]]: choices[state[key]] ?? state[key] }, state[key])));
  const rate = (key) => labelled("Rate", el("select", { name: key, onchange: restart(key) },
    [...new Set([...RATES, state[key]])].sort((a, b) => a - b).map((value) => el("option", { selected: value === state[key] }, value))));
  const play = el("button", { class: "main", onclick: () => {
    setPlaying(!playing);
    if (playing) Number(state.step) < first.most_steps ? advance(1) : change({ step: 0 });
  } }, "Play");
  const [counter, legend, charts] = [el("output", { class: "counter" }), el("span", { class: "row" }), el("div", { class: "charts" })];
  const sides = [0, 1].map((i) => {
    const [fill, marks, verdict] = [el("g"), el("g"), el("p", { class: "verdict" })];
    const map = el("svg", { class: "map", viewBox: `0 0 ${MAP} ${MAP}`, role: "group", "aria-label": "decision regions" }, fill, marks);
    const controls = el("div", { class: "row" }, swatch(i), choose(`loss${i}`, "Loss", first.offered), rate(`rate${i}`));
    return { fill, marks, verdict, panel: el("section", {}, controls, map, verdict) };
  });
  root.append(
    el("div", { class: "row settings" },
      play, el("button", { onclick: () => (setPlaying(false), advance(1)) }, "Step"),
      el("button", { onclick: () => (setPlaying(false), change({ step: 0 })) }, "Reset"), counter,
      choose("data", "Data", first.sets), choose("start", "Start", { saturated: "saturated", ordinary: "ordinary" }),
      choose("optimizer", "Optimiser", { sgd: "SGD", adam: "Adam" }),
      choose("noise", "Label noise", { 0: "none", 0.1: "10%", 0.2: "20%", 0.4: "40%" }),
      labelled("Seed", el("input", { type: "number", name: "seed", min: 0, max: 9999, required: true, value: state.seed, onchange: restart("seed") }))),
    sides[0].panel, sides[1].panel, charts,
    el("div", { class: "notes" }, legend, el("p", { class: "quiet" },
      "Click a sample to open it. A saturated start has 20 times the usual output weights, so it is confident before it has learned. ",
      "One run is an anecdote: try other seeds, or run the study, ", el("code", {}, "tinygrad-losses compare"), ".")));

  return (view) => {
    latest = view;
    counter.textContent = `step ${view.step}`;
    const moved = drawnPoints !== (drawnPoints = `${view.points}${view.labels}`);
    sides.forEach((side, i) => {
      const run = view.runs[i];
      const open = (k) => change({ scene: "sample", logits: latest.runs[i].logits[k].join(), target: latest.labels[k], losses: [...new Set(latest.runs.map((r) => r.name))].join() });
      side.fill.replaceChildren(...regions(run.regions));
      if (moved) side.marks.replaceChildren(...samples(view, open));
      side.verdict.textContent = run.diverged_at ? `${run.title} diverged at step ${run.diverged_at}. Lower its rate.`
        : `${run.title}: ${run.now.accuracy} right. Gradient: ${run.now.hidden} in the hidden layer, ${run.now.output} in the output layer.`;
    });
    legend.replaceChildren(...view.classes.map((name, k) => el("span", {}, swatch(k, "class"), name)),
      el("span", { class: "quiet" }, `Across: ${view.axes[0]}. Up: ${view.axes[1]}.`, view.changed ? ` ${view.changed} labels were changed, and the changed ones are shown and scored.` : ""));
    const end = Math.max(100, Math.ceil(view.step / 100) * 100);
    const chart = (key, label, ticks, measure) => plot({
      x: { label: "step", ticks: [0, end / 2, end].map((v) => [v, `${v}`]) }, y: { label, ticks }, width: 420, height: 146,
      series: view.runs.map((run, index) => {
        const line = run.curves[key].map((value, step) => [step, measure(value)]);
        return { index, line, point: line.at(-1) };
      }),
    });
    const decades = [[-4, "10⁻⁴"], [-2, "0.01"], [0, "1"], [2, "100"]];
    charts.replaceChildren(chart("accuracy", "training accuracy", [[0, "0"], [0.5, "50%"], [1, "100%"]], (v) => v),
      chart("hidden", "gradient in the hidden layer", decades, Math.log10), chart("output", "gradient in the output layer", decades, Math.log10));
    clearTimeout(timer);
    if (view.step >= view.most_steps) setPlaying(false);
    if (playing) timer = setTimeout(() => root.isConnected && advance(view.step < 40 ? 1 : 4), FRAME_MS);
  };
}
