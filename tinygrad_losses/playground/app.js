// The frame around the scenes: one state, and at most one question to the model at a time.
const SCENES = { sample: ["One sample", sampleScene], race: ["The race", raceScene], own: ["Your own", ownScene] };

// `ask(state)` promises the model's reply. `remember(state)` hears of every change.
function mount(root, ask, remember = () => {}) {
  const state = {};
  let [asking, stale, built, draw] = [false, false, null, null];
  const tabs = Object.entries(SCENES).map(([scene, [title]]) => el("button", { "data-scene": scene, onclick: () => change({ scene }) }, title));
  const status = el("p", { class: "status", role: "alert" });
  let stage = el("main");
  root.classList.add("playground");
  root.replaceChildren(el("header", {}, el("h1", {}, "A playground for losses"), el("nav", {}, tabs)), status, stage);

  function change(changes) {
    for (const [key, value] of Object.entries(changes)) state[key] = String(value);
    refresh();
  }

  function show({ state: used, view }) {
    if (state.scene && state.scene !== used.scene) return; // the user has gone on to another
    for (const key in state) if (key.startsWith("v.") && used.scene === "own" && !stale && !(key in used)) delete state[key];
    Object.assign(state, { ...used, ...state });
    if (built !== (built = used.scene)) {
      stage.replaceWith((stage = el("main", { class: used.scene })));
      draw = SCENES[used.scene][1](stage, state, change, view);
      tabs.forEach((tab) => tab.setAttribute("aria-pressed", tab.dataset.scene === used.scene));
    }
    draw(view);
  }

  async function answer() {
    const reply = await ask({ ...state });
    status.textContent = "";
    if (!reply.error) return show(reply);
    if (stale) return;
    // The last good picture stays. If there is none, the scene's first one stands in.
    if (built !== state.scene) {
      const scene = Object.hasOwn(SCENES, state.scene) ? { scene: state.scene } : {};
      const kept = reply.at === null ? {} : { expression: state.expression };
      for (const key in state) delete state[key];
      show(await ask(scene));
      Object.assign(state, kept);
    }
    if (reply.at === null) status.textContent = reply.error;
    else draw.typo?.(reply);
  }

  // What changes while a question is out is asked about once, when the answer is in.
  async function refresh() {
    stale = true;
    if (asking) return;
    asking = true;
    root.setAttribute("aria-busy", true);
    try {
      while (stale) {
        stale = false;
        await answer();
      }
      remember(state);
    } catch (problem) {
      status.textContent = problem.message;
    }
    asking = false;
    root.setAttribute("aria-busy", false);
  }

  function load(given) {
    for (const key in state) delete state[key];
    built = null;
    change(given);
  }
  return { load, say: (...parts) => status.replaceChildren(...parts) };
}

// On a page of its own, the whole state lives in the address.
function mountOnPage(ask) {
  let [last, timer] = [-Infinity, null];
  const remember = (state) => {
    const write = () => {
      last = performance.now();
      history.replaceState(null, "", `#${new URLSearchParams(state).toString().replaceAll("%2C", ",")}`);
    };
    clearTimeout(timer); // browsers limit how often an address may change
    if (performance.now() - last > 350) write();
    else timer = setTimeout(write, 100);
  };
  const app = mount(document.getElementById("playground"), ask, remember);
  const fromAddress = () => (clearTimeout(timer), app.load(Object.fromEntries(new URLSearchParams(location.hash.slice(1)))));
  addEventListener("hashchange", fromAddress);
  fromAddress();
  return app;
}
