const here = (path) => new URL(path, import.meta.url).href;
const [RUNTIME, NUMPY] = [here({{ runtime | tojson }}), {{ numpy | tojson }}];
const report = (done, loading) => postMessage({ loading, done, of: 4 });

async function start() {
  report(0.5, "Python");
  const { loadPyodide } = await import(`${RUNTIME}pyodide.mjs`);
  const python = await loadPyodide({ indexURL: RUNTIME });
  report(2, "NumPy");
  await python.loadPackage(NUMPY.endsWith(".whl") ? here(NUMPY) : NUMPY, { messageCallback: () => {} });
  report(3, "tinygrad_losses");
  python.unpackArchive(await (await fetch(here("package.zip"))).arrayBuffer(), "zip");
  return python.pyimport("tinygrad_losses.playground.model").answer_json;
}

const started = start();
onmessage = async ({ data }) => {
  try {
    postMessage({ reply: (await started)(data) });
  } catch (problem) {
    postMessage({ failure: `Python could not run; it is loaded from ${RUNTIME}. ${problem.message.trim().split("\n").at(-1)}` });
  }
};
