"use strict";
// Every answer, tolerance and slip was computed beforehand. This script only compares.
const marking = JSON.parse(document.getElementById("marking").textContent);
const forms = [...document.forms];
const inputs = [...document.querySelectorAll("input")];
const SLIP_TOLERANCE = 0.012; // relative: three figures, carried over a few steps
const AIDS = ["Hint", "Show the rule", "Show the working"];

function read(text) {
  const parts = text.replace(/[−–—]/g, "-").replace(/,/g, ".").split("/").map((part) => part.trim().replace(/^- /, "-"));
  if (parts.length > 2 || !parts.every((part) => /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(part))) return NaN;
  return Number(parts[0]) / Number(parts[1] ?? 1);
}

function slipIn(given, question) {
  const fits = ([, wrong]) => wrong.every((x, i) => Math.abs(given[i] - x) <= SLIP_TOLERANCE * Math.abs(x) + 1e-12);
  const kinds = [...new Set(question.slips.filter(fits).map(([kind]) => kind))];
  if (kinds.length === 1) return `The slip: ${kinds[0]}. ${marking.lessons[kinds[0]]}`;
  if (kinds.length) return `Several slips would give that: ${kinds.join(", ")}.`;
  return question.slips.length ? "None of the usual slips gives that." : "";
}

function clear(form) {
  form.classList.remove("right");
  form.querySelector(".verdict").textContent = "";
  form.querySelectorAll("input").forEach((cell) => cell.removeAttribute("aria-invalid"));
}

function check(form) {
  const question = marking.questions[forms.indexOf(form)];
  const cells = [...form.querySelectorAll("input")];
  const given = cells.map((cell) => read(cell.value));
  const unread = cells.find((_, i) => !Number.isFinite(given[i]));
  const right = given.map((x, i) => Math.abs(x - question.answer[i]) <= question.tolerance[i]);
  clear(form);
  let verdict;
  if (unread) {
    verdict = unread.value.trim() ? `“${unread.value}” is not a number.` : "Fill in every blank.";
  } else {
    cells.forEach((cell, i) => cell.setAttribute("aria-invalid", !right[i]));
    form.classList.toggle("right", right.every(Boolean));
    verdict = right.every(Boolean) ? "✓ Right." : `✗ Not yet. ${slipIn(given, question)}`;
  }
  form.querySelector(".verdict").textContent = verdict;
  return unread;
}

function showScore() {
  document.getElementById("score").textContent = `${document.querySelectorAll("form.right").length} of ${forms.length} right`;
}

// A browser may forbid storage, as in a notebook's frame. The sheet then works without it.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function save() {
  withStorage((storage) => storage.setItem(marking.key, JSON.stringify(inputs.map((input) => input.value))));
  showScore();
}

const isFilled = (form) => [...form.querySelectorAll("input")].every((cell) => cell.value.trim());

forms.forEach((form, i) => {
  const aids = [...form.querySelectorAll(".aid")];
  const help = form.querySelector(".help");
  help.onclick = () => {
    const next = aids.findIndex((aid) => !aid.hidden) + 1;
    aids.forEach((aid, k) => (aid.hidden = k !== next));
    help.textContent = next === aids.length ? AIDS[0] : AIDS[next + 1] ?? "Hide";
  };
  form.oninput = () => (clear(form), save());
  form.onchange = () => isFilled(form) && (check(form), showScore());
  form.onsubmit = (event) => {
    event.preventDefault();
    const unread = check(form);
    showScore();
    const next = unread ?? (form.matches(".right") ? forms[i + 1]?.querySelector("input") : null);
    next?.focus();
    next?.select();
  };
});
document.getElementById("clear").onclick = () => {
  forms.forEach((form) => (form.reset(), clear(form)));
  save();
};
const stored = withStorage((storage) => JSON.parse(storage.getItem(marking.key))) ?? [];
inputs.forEach((input, i) => (input.value = stored[i] ?? ""));
forms.filter(isFilled).forEach(check);
showScore();
