// The frame around the scenes: one state, and at most one question to the model at a time.
const SCENES = { sample: ["One sample", sampleScene], race: ["The race", raceScene], own: ["Your own", ownScene] };

// `ask(state)` promises the model's reply. `remember(state)` hears of every change.
function mount(root, ask, remember = () => {}) {
  const state = {};
  const chosen = new Set(); // the keys that the user or a link set, and not a default
  let [asking, stale, built, draw] = [false, false, null, null];
  const tabs = Object.entries(SCENES).map(([scene, [title]]) => el("button", { "data-scene": scene, onclick: () => (delete state.opened, change({ scene })) }, title));
  const status = el("p", { class: "status", role: "alert" });
  let stage = el("main");
  root.classList.add("playground");
  root.replaceChildren(el("header", {}, el("h1", {}, "A playground for losses"), el("nav", {}, tabs)), status, stage);

  function change(changes) {
    for (const [key, value] of Object.entries(changes)) {
      state[key] = String(value);
      chosen.add(key);
    }
    refresh();
  }

  function build(scene, view) {
    if (scene === built) return;
    built = scene;
    stage.replaceWith((stage = el("main", { class: scene })));
    draw = SCENES[scene][1](stage, state, change, view);
    tabs.forEach((tab) => tab.setAttribute("aria-pressed", tab.dataset.scene === scene));
  }

  function show({ state: used, view }) {
    if (state.scene && state.scene !== used.scene) return; // the user has gone on to another
    if (used.scene === "own" && !stale) { // a name that is gone keeps its value only if someone chose it
      for (const key in state) if (key.startsWith("v.") && !(key in used || chosen.has(key))) delete state[key];
    }
    Object.assign(state, { ...used, ...state });
    build(used.scene, view);
    draw(view);
  }

  async function answer() {
    const reply = await ask({ ...state });
    status.textContent = "";
    if (!reply.error) return show(reply);
    if (stale) return;
    if (reply.at !== null) {
      build("own");
      return draw.typo(reply);
    }
    if (reply.key in state) { // a link's bad setting gives way to its default, and the rest stay
      delete state[reply.key];
      await answer();
    }
    status.textContent = [reply.error, status.textContent].filter(Boolean).join(". ");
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
    chosen.clear();
    built = null;
    change(given);
  }
  return { load, say: (...parts) => status.replaceChildren(...parts) };
}

// On a page of its own, the whole state lives in the address, and each scene is a step of history.
function mountOnPage(ask) {
  let [last, timer, before] = [-Infinity, null, null];
  const address = (state) => `#${new URLSearchParams(state).toString().replaceAll("%2C", ",")}`;
  const remember = (state) => {
    const write = () => {
      last = performance.now();
      history.replaceState(null, "", address(before));
    };
    clearTimeout(timer); // browsers limit how often an address may change
    if (before && before.scene !== state.scene) {
      write();
      history.pushState(null, "", address(state));
    }
    before = { ...state };
    if (performance.now() - last > 350) write();
    else timer = setTimeout(write, 100);
  };
  const app = mount(document.getElementById("playground"), ask, remember);
  const fromAddress = () => {
    clearTimeout(timer);
    before = null;
    app.load(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  };
  addEventListener("hashchange", fromAddress);
  fromAddress();
  return app;
}
