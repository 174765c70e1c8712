// Reading what is typed on a page, and keeping it under the page's `keys`.
const forms = [...document.forms];
const inputs = [...document.querySelectorAll("input")];

const cellsOf = (form) => [...form.querySelectorAll("input")];
const isFilled = (form) => cellsOf(form).every((cell) => cell.value.trim());
const unreadIn = (form) => cellsOf(form).find((cell) => !Number.isFinite(read(cell.value)));

// As in typed_numbers.py.
const TERM = String.raw`[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?:\^[-+]?\d+)?(?:\*10\^[-+]?\d+)?`;

function term(text) {
  const powers = text.replace(/^[-+]/, "").split("*").map((factor) => factor.split("^"));
  return powers.reduce((x, [base, exponent = 1]) => x * base ** exponent, text[0] === "-" ? -1 : 1);
}

function read(text) {
  const plain = text
    .replace(/[⁺⁻⁰¹²³⁴-⁹]+/g, "^$&").replace(/(\d)([¼-¾⅐-⅞])/g, "$1 $2")
    .normalize("NFKC").toLowerCase().replaceAll("**", "^").replace(/\^\s*[({]([^)}]*)[)}]/g, "^$1")
    .replace(/[−–—]/g, "-").replace(/[×x·⋅]/g, "*").replaceAll("⁄", "/").replaceAll(",", ".")
    .replace(/^(.*=)?[\s≈~]*/, "").replace(/^- /, "-").replace(/\s*([/*^])\s*/g, "$1").trim();
  const mixed = plain.match(/^([-+]?)(\d+)\s+(\d+)\/(\d+)$/);
  if (mixed) return `${mixed[1]}1` * (Number(mixed[2]) + mixed[3] / mixed[4]);
  const parts = plain.match(`^(${TERM})(?:/(${TERM}))?$`);
  return parts ? term(parts[1]) / term(parts[2] ?? "1") : NaN;
}

// A browser may forbid storage, as in a notebook's frame.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

const migrated = (texts) => texts && keys.inVersion1.map((wasAsked) => (wasAsked ? texts.shift() : null));
const stored = () => withStorage((storage) => {
  const read = (key) => JSON.parse(storage.getItem(key));
  return read(keys.current) ?? migrated(read(keys.version1));
});

// Only these cells are written, since another tab may have filled in others.
function save(cells) {
  const texts = stored() ?? [];
  for (const cell of cells) texts[inputs.indexOf(cell)] = cell.value;
  withStorage((storage) => storage.setItem(keys.current, JSON.stringify(texts)));
}

// A long number shrinks, since a cell that scrolls would hide its minus sign.
function fit(cell) {
  cell.style.fontSize = "";
  for (let size = 95; size >= 55 && cell.scrollWidth > cell.clientWidth; size -= 5) cell.style.fontSize = `${size}%`;
}
addEventListener("input", (event) => fit(event.target));

const fill = (texts) => inputs.forEach((input, i) => ((input.value = texts[i] ?? input.defaultValue), fit(input)));

// Shows the stored answers, now and whenever another tab changes them.
function follow(show) {
  addEventListener("storage", (event) => event.key === keys.current && show(stored() ?? []));
  show(stored() ?? []);
}
