// Python runs in a worker, so that the page stays responsive while it loads and computes.
const worker = location.protocol === "file:" ? null : new Worker("worker.js", { type: "module" });
const broken = new Promise((_, reject) => {
  if (!worker) throw new Error("A browser runs this site only from a web server. In its folder, run python -m http.server.");
  worker.onerror = () => reject(new Error("Python could not start: worker.js is missing, or the server does not send it as JavaScript."));
});
const app = mountOnPage((state) => Promise.race([broken, new Promise((resolve, reject) => {
  worker.onmessage = ({ data }) => {
    if (data.loading) app.say(el("progress", { max: data.of, value: data.done }), ` Loading ${data.loading}…`);
    else if (data.failure) reject(new Error(data.failure));
    else resolve(JSON.parse(data.reply));
  };
  worker.postMessage(JSON.stringify(state));
})]));
