function render({ model, el: host }) {
  const waiting = new Map();
  model.on("msg:custom", ({ id, reply }) => waiting.get(id)?.(reply));
  const ask = (state) => new Promise((resolve) => {
    const id = Math.random(); // several views may share one model
    waiting.set(id, (reply) => (waiting.delete(id), resolve(reply)));
    model.send({ id, state });
  });
  // A shadow root keeps the notebook's styles and ours apart. Its keys are not the notebook's either.
  const [frame, root] = [el("div"), el("div")];
  frame.attachShadow({ mode: "open" }).append(el("style", {}, STYLES), root);
  frame.addEventListener("keydown", (event) => event.stopPropagation());
  frame.dataset.lmSuppressShortcuts = true;
  host.append(frame);
  mount(root, ask).load({});
}
export default { render };
