// An exam's page. It knows no answer: it keeps what is typed, and saves it as a row of a table.
const student = document.getElementById("student");
const report = (text) => (document.getElementById("status").textContent = text);
const isEmpty = (form) => cellsOf(form).every((cell) => !cell.value.trim());

function check() {
  for (const form of forms) {
    const unread = cellsOf(form).find((cell) => cell.value.trim() && !Number.isFinite(read(cell.value)));
    form.querySelector(".verdict").textContent = unread ? `“${unread.value.slice(0, 16)}” is not a number.` : "";
  }
}

// A spreadsheet would read -1 -2 as a sum, so several numbers go in brackets.
function asCell(form) {
  const texts = cellsOf(form).map(({ value }) =>
    Number.isFinite(read(value)) ? read(value) : `?${value.trim().replace(/\s+/g, "_")}`,
  );
  return isEmpty(form) ? "" : texts.length > 1 ? `[${texts.join(" ")}]` : texts[0];
}

// As in tables.py: an apostrophe stops a spreadsheet from running a cell.
function quoted(cell) {
  if (typeof cell === "number") return cell;
  return cell && `"${cell.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
}

document.getElementById("download").onclick = () => {
  const name = student.value.trim();
  if (!name) return report("Type your name first."), student.focus();
  const header = ["student", "sheet", ...forms.map((_, i) => i + 1), "saved"];
  const row = [name, sheet, ...forms.map(asCell), new Date().toISOString()].map(quoted);
  const file = `${topic}-${sheet}-${name.slice(0, 40).replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")}.csv`;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`\ufeff${header}\r\n${row}\r\n`], { type: "text/csv" }));
  link.download = file;
  link.click();
  const lacking = forms.flatMap((form, i) => (unreadIn(form) ? [i + 1] : []));
  const gaps = `A number is missing or unreadable in question${lacking.length > 1 ? "s" : ""} ${lacking.join(", ")}.`;
  report(`Hand in ${file} from your downloads. ${lacking.length ? gaps : "Every question has its numbers."}`);
};

// On a shared computer, each sitting has a key of its own. A tab remembers its sitting over a
// reload. Any other is brought back only for someone who types its name.
const sheetKey = keys.current;
const resume = document.getElementById("resume");
const newSitting = () => `${sheetKey} ${Date.now()}`;
const isNamed = (texts) => (texts[0] ?? student.defaultValue).trim().toLowerCase() === student.value.trim().toLowerCase();

function sit(key) {
  keys.current = key;
  withStorage(() => sessionStorage.setItem(sheetKey, key));
  fill(stored() ?? []);
  check();
  report("");
  offerEarlier();
}

// Earlier answers fill the cells that are empty, the latest first.
function offerEarlier() {
  const earlier = withStorage((storage) => Object.keys(storage)
    .filter((key) => key.startsWith(sheetKey) && key !== keys.current).sort().reverse()
    .map((key) => JSON.parse(storage.getItem(key))).filter(isNamed)) ?? [];
  const texts = inputs.map((input, i) => input.value || (i && earlier.find((old) => old[i])?.[i]) || "");
  resume.hidden = texts.every((text, i) => text === inputs[i].value);
  resume.onclick = () => (fill(texts), save(inputs), sit(keys.current));
}

document.getElementById("leave").onclick = () => {
  sit(newSitting());
  student.value = "";
  student.dispatchEvent(new Event("input", { bubbles: true }));
  student.focus();
};

const UNKEPT = "This browser does not keep what you type. Download your answers before you close the page.";
if (!withStorage((storage) => storage)) document.querySelector(".quiet").append(` ${UNKEPT}`);
addEventListener("input", (event) => (save([event.target]), report(""), offerEarlier()));
addEventListener("change", check);
addEventListener("submit", (event) => {
  event.preventDefault();
  (inputs[inputs.indexOf(document.activeElement) + 1] ?? document.getElementById("download")).focus();
});
sit(withStorage(() => sessionStorage.getItem(sheetKey)) ?? newSitting());
