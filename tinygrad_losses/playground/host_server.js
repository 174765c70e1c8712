const GONE = "The server has stopped, so the numbers below are out of date. Start it again with tinygrad-losses play.";
mountOnPage(async (state) => {
  const response = await fetch("ask", { method: "POST", body: JSON.stringify(state) }).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw new Error(`The server refused that (${response.statusText}).`);
  return response.json();
});
