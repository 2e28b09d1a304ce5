const byId = (id) => document.getElementById(id);
const { classes, examples, pictures, runs } = JSON.parse(byId("results").textContent);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const currentRun = () => runs[byId("model").value];
const CELL_HINT = "True classes run down, predicted ones across, numbered as in the table. Point at a cell, or use the arrow keys.";
const MARGIN = 44; // of the canvas, for the classes' numbers
const MOST_NUMBERS = 22;
let selectedCell = null;

// Strings among the children become text nodes, so a class name is never read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function cell(value, text) {
  const made = element("td", {}, text);
  made.dataset.value = value;
  return made;
}

// Rows without a value stay last, in either direction.
function applySort(table) {
  const heading = table.querySelector("th[aria-sort]");
  if (!heading) return;
  const sign = heading.ariaSort === "descending" ? -1 : 1;
  const rows = [...table.tBodies[0].rows].sort((...pair) => {
    const [a, b] = pair.map((row) => row.cells[heading.cellIndex]);
    if (!("value" in a.dataset)) return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    return (a.dataset.value === "") - (b.dataset.value === "") || sign * (a.dataset.value - b.dataset.value);
  });
  table.tBodies[0].append(...rows);
}

function sortBy(heading) {
  const order = heading.ariaSort === "descending" ? "ascending" : "descending";
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = order;
  applySort(heading.closest("table"));
}

function filterVariants() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const rows = [...byId("variants").tBodies[0].rows];
  // A single letter means a feature, and not any name that holds it.
  const has = (text, word) => (word.length === 1 ? text.split(/[\s+]+/).includes(word) : text.includes(word));
  for (const row of rows) row.hidden = !words.every((word) => has(row.cells[0].textContent.toLowerCase(), word));
  byId("filtered").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
}

function showMistakes() {
  const wanted = byId("class").value;
  const isWanted = (actual) => wanted === "" || actual === Number(wanted);
  const shown = currentRun().mistakes.filter((mistake) => isWanted(mistake.actual));
  const all = currentRun().confusion.reduce((sum, [actual, said, count]) => sum + (actual !== said && isWanted(actual) ? count : 0), 0);
  const cards = shown.map(({ row, actual, said, p }) => {
    const [src, path] = pictures[row];
    const words = [element("b", {}, classes[actual]), `taken for ${classes[said]}, ${percent(p)}`, element("code", {}, path)];
    const example = element("img", { src: examples[said], alt: `An example of ${classes[said]}` });
    return element("figure", {}, element("img", { src, alt: classes[actual] }), example, element("figcaption", {}, ...words));
  });
  byId("mistakes").replaceChildren(...cards);
  const count = shown.length < all ? `The ${shown.length} most confident of ${all} mistakes, from each class in turn` : `All ${all} mistakes`;
  byId("shown").textContent = all ? `${count}. Beside each is an example of the class that it was taken for.` : "No mistakes.";
}

function showClasses() {
  const run = currentRun();
  const rows = classes.map((name, at) => {
    const scores = [run.precision, run.recall, run.f1].map((all) => (run.support[at] ? cell(all[at], percent(all[at])) : cell("", "-")));
    return element("tr", {}, element("td", {}, name), cell(at + 1, at + 1), ...scores, cell(run.support[at], run.support[at]));
  });
  byId("classes").tBodies[0].replaceChildren(...rows);
  applySort(byId("classes"));
}

function showWorst() {
  const run = currentRun();
  const items = run.worst.map(([actual, said, count]) => {
    const text = `${classes[actual]} taken for ${classes[said]}: ${count} of ${run.support[actual]}`;
    return element("li", {}, element("button", { onclick: () => selectCell([actual, said]) }, text));
  });
  byId("worst").replaceChildren(...(items.length ? items : [element("li", {}, "None.")]));
}

function selectCell(place) {
  selectedCell = place?.map((at) => Math.min(Math.max(at, 0), classes.length - 1));
  drawConfusion();
  if (!selectedCell) {
    byId("cell").textContent = CELL_HINT;
    return;
  }
  const [actual, said] = selectedCell;
  const count = currentRun().confusion.find((entry) => entry[0] === actual && entry[1] === said)?.[2] ?? 0;
  byId("cell").textContent = `${count} of ${currentRun().support[actual]} images of ${classes[actual]} were called ${classes[said]}.`;
}

function drawConfusion() {
  const run = currentRun();
  const pen = byId("confusion").getContext("2d");
  const side = (pen.canvas.width - MARGIN) / classes.length;
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(name);
  const square = (actual, said) => [MARGIN + said * side, MARGIN + actual * side, side, side];
  pen.reset();
  Object.assign(pen, { font: "22px sans-serif", textAlign: "center", textBaseline: "middle", lineWidth: 3 });
  pen.fillStyle = pen.strokeStyle = colour("--text");
  for (let at = 0; at < classes.length; at += Math.ceil(classes.length / MOST_NUMBERS)) {
    pen.fillText(at + 1, MARGIN + (at + 0.5) * side, MARGIN / 2);
    pen.fillText(at + 1, MARGIN / 2, MARGIN + (at + 0.5) * side);
  }
  if (selectedCell) pen.strokeRect(...square(...selectedCell));
  for (const [actual, said, count] of run.confusion) {
    pen.globalAlpha = 0.3 + 0.7 * Math.sqrt(count / run.support[actual]);
    pen.fillStyle = colour(actual === said ? "--accent" : "--wrong");
    pen.fillRect(...square(actual, said));
  }
}

// A finger or a hurried mouse gets the nearest cell that holds something.
function pointAtCell(event) {
  const scale = event.target.width / event.target.clientWidth;
  const side = (event.target.width - MARGIN) / classes.length;
  const [y, x] = [event.offsetY, event.offsetX].map((offset) => (offset * scale - MARGIN) / side - 0.5);
  const distance = ([actual, said]) => Math.hypot(actual - y, said - x);
  selectCell(currentRun().confusion.reduce((best, entry) => (distance(entry) < distance(best) ? entry : best)).slice(0, 2));
}

function stepToCell(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!step) return;
  event.preventDefault();
  selectCell(selectedCell ? selectedCell.map((at, axis) => at + step[axis]) : [0, 0]);
}

function showRun() {
  showMistakes();
  showClasses();
  showWorst();
  selectCell(null);
}

for (const heading of document.querySelectorAll("thead th")) heading.onclick = () => sortBy(heading);
byId("model").onchange = showRun;
byId("class").onchange = showMistakes;
byId("filter").oninput = filterVariants;
byId("confusion").onpointermove = byId("confusion").onpointerdown = pointAtCell;
byId("confusion").onkeydown = stepToCell;
matchMedia("(prefers-color-scheme: dark)").onchange = drawConfusion;
// The controls have autocomplete off: after Back, a browser would restore them without an event.
showRun();
filterVariants();
