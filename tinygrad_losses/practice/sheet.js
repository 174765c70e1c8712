// The page: reading what is typed, showing the verdicts, and keeping the answers.
const forms = [...document.forms];
const inputs = [...document.querySelectorAll("input")];
const undo = document.getElementById("undo");
const AIDS = ["Hint", "Show the rule", "Show the working"];

const cellsOf = (form) => [...form.querySelectorAll("input")];
const isFilled = (form) => cellsOf(form).every((cell) => cell.value.trim());
const unreadIn = (form) => cellsOf(form).find((cell) => !Number.isFinite(read(cell.value)));

function read(text) {
  const parts = text.replace(/[−–—]/g, "-").replace(/,/g, ".").split("/").map((part) => part.trim().replace(/^- /, "-"));
  if (parts.length > 2 || !parts.every((part) => /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(part))) return NaN;
  return Number(parts[0]) / Number(parts[1] ?? 1);
}

// Verdicts

// A verdict has room kept for it. Its lesson is longer, and so opens only on request.
function say(form, text, verdict = null, lesson = "") {
  form.classList.toggle("right", Boolean(verdict?.right));
  form.querySelector(".verdict").textContent = text;
  form.querySelector(".why").hidden = !lesson;
  const box = form.querySelector(".lesson");
  if (box.textContent !== lesson) Object.assign(box, { textContent: lesson, hidden: true });
  cellsOf(form).forEach((cell, i) => (cell.ariaInvalid = verdict ? String(verdict.wrong[i]) : null));
  document.getElementById("score").textContent = `${document.querySelectorAll("form.right").length} of ${forms.length} right`;
}

function nameSlip(form, verdict, kinds) {
  const lessons = kinds.map((kind) => (kinds[1] ? `Perhaps ${kind}. ` : "") + marking.lessons[kind]);
  const text = ["None of the usual slips gives that.", `The slip: ${kinds[0]}.`][kinds.length];
  say(form, `✗ Not yet. ${text ?? "Several slips would give that."}`, verdict, lessons.join("\n"));
}

// An entry is judged by those before it, so every question is checked again together.
function check() {
  const entries = forms.map((form) => (unreadIn(form) ? null : cellsOf(form).map((cell) => read(cell.value))));
  const verdicts = verdictsOn(entries);
  const first = forms.findIndex((form, k) => isFilled(form) && !verdicts[k]?.right);
  forms.forEach((form, k) => {
    const verdict = verdicts[k];
    if (!isFilled(form)) say(form, "");
    else if (!verdict) say(form, `“${unreadIn(form).value.slice(0, 16)}” is not a number.`);
    else if (verdict.right) say(form, "✓ Right.", verdict);
    else if (verdict.close) say(form, `Close: give ${marking.figuresInWords} figures.`, verdict);
    else if (k > first) say(form, `✗ Not yet. Start with question ${first + 1}.`, verdict);
    else nameSlip(form, verdict, slipsIn(entries, verdicts, first));
  });
}

// Keeping the answers. A browser may forbid storage, as in a notebook's frame.

function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

const stored = () => withStorage((storage) => JSON.parse(storage.getItem(keys.current) ?? storage.getItem(keys.version1)));

// Only these cells are written, since another tab may have filled in others.
function save(cells) {
  const texts = stored() ?? [];
  for (const cell of cells) texts[inputs.indexOf(cell)] = cell.value;
  withStorage((storage) => storage.setItem(keys.current, JSON.stringify(texts)));
}

function show(texts) {
  inputs.forEach((input, i) => (input.value = texts[i] ?? ""));
  check();
}

document.getElementById("clear").onclick = () => {
  const cleared = inputs.map((input) => input.value);
  if (!cleared.some(Boolean)) return;
  show([]);
  save(inputs);
  undo.hidden = false;
  undo.onclick = () => {
    show(inputs.map((input, i) => input.value || cleared[i]));
    save(inputs);
    undo.hidden = true;
  };
};
addEventListener("storage", (event) => event.key === keys.current && show(stored() ?? []));

forms.forEach((form, i) => {
  const aids = [...form.querySelectorAll(".aid")];
  const help = form.querySelector(".help");
  help.onclick = () => {
    const next = aids.findIndex((aid) => !aid.hidden) + 1;
    aids.forEach((aid, k) => (aid.hidden = k !== next));
    help.textContent = next === aids.length ? AIDS[0] : AIDS[next + 1] ?? "Hide";
  };
  form.querySelector(".why").onclick = () => form.querySelector(".lesson").toggleAttribute("hidden");
  form.oninput = (event) => (say(form, ""), save([event.target]));
  form.onchange = check;
  form.onsubmit = (event) => {
    event.preventDefault();
    check();
    if (!isFilled(form)) say(form, "Fill in every blank.");
    const next = unreadIn(form) ?? (form.matches(".right") ? forms[i + 1]?.querySelector("input") : null);
    next?.focus({ preventScroll: true });
    next?.select();
    for (const part of [next, form.querySelector(".outcome")]) part?.scrollIntoView({ block: "nearest" });
  };
});
show(stored() ?? []);
