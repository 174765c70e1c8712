const here = (path) => new URL(path, import.meta.url).href;
const [RUNTIME, NUMPY] = [here({{ runtime | tojson }}), {{ numpy | tojson }}];
let hasFailed = false;
const report = (done, loading) => hasFailed || postMessage({ loading, done, of: 4 });

// Pyodide only logs a file that fails, and then waits for ever. So each failure is heard here.
const failure = Promise.withResolvers();
function fail(message) {
  hasFailed = true;
  failure.reject(new Error(message));
  return failure.promise;
}
const plainFetch = fetch;
self.fetch = async (address, options) => {
  const response = await plainFetch(address, options).catch(() => fail(`${address} could not be fetched.`));
  if (!response.ok) return fail(`${address} is missing: the server answered ${response.status}.`);
  const isAPage = response.headers.get("Content-Type")?.startsWith("text/html");
  return isAPage ? fail(`${address} is missing: the server sent a web page in its place.`) : response;
};

// Many servers send .mjs and .wasm as plain bytes, which a browser will neither import nor stream.
async function imported(name) {
  const source = await (await fetch(RUNTIME + name)).blob();
  return import(URL.createObjectURL(new Blob([source], { type: "text/javascript" }))).catch(() => fail(`${RUNTIME}${name} is damaged.`));
}
WebAssembly.instantiateStreaming = async (response, imports) =>
  WebAssembly.instantiate(await (await response).arrayBuffer(), imports).catch(() => fail(`${RUNTIME}pyodide.asm.wasm is damaged.`));

async function start() {
  report(0.5, "Python");
  const [{ loadPyodide }, compiled] = await Promise.all(["pyodide.mjs", "pyodide.asm.mjs"].map(imported));
  const python = await loadPyodide({ indexURL: RUNTIME, createPyodideModule: compiled.default })
    .catch(() => fail(`${RUNTIME}python_stdlib.zip or pyodide-lock.json is damaged.`));
  report(2, "NumPy");
  await python.loadPackage(NUMPY.endsWith(".whl") ? here(NUMPY) : NUMPY, { messageCallback: () => {}, errorCallback: fail });
  report(3, "tinygrad_losses");
  const archive = await (await fetch(here("package.zip"))).arrayBuffer();
  try {
    python.unpackArchive(archive, "zip");
  } catch {
    return fail(`${here("package.zip")} is damaged.`);
  }
  return python.pyimport("tinygrad_losses.playground.model").answer_json;
}

const started = Promise.race([failure.promise, start()]);
onmessage = async ({ data }) => {
  try {
    postMessage({ reply: (await started)(data) });
  } catch (problem) {
    postMessage({ failure: `Python could not run. ${problem.message.trim().split("\n").at(-1)}` });
  }
};
