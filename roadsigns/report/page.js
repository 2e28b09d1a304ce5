const byId = (id) => document.getElementById(id);
const { classes, pictures, runs } = JSON.parse(byId("results").textContent);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const currentRun = () => runs[byId("model").value];

// Strings among the children become text nodes, so a class name is never read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function sortBy(heading) {
  const descending = heading.ariaSort !== "descending";
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = (descending ? [second, first] : [first, second]).map((row) => row.cells[heading.cellIndex]);
    if ("value" in a.dataset) return a.dataset.value - b.dataset.value;
    return a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
  });
  body.append(...rows);
}

function showMistakes() {
  const wanted = byId("class").value;
  const cards = currentRun().mistakes
    .filter((mistake) => wanted === "" || mistake.actual === Number(wanted))
    .map(({ row, actual, said, p }) => {
      const [src, title] = pictures[row];
      const caption = element("figcaption", {}, element("b", {}, classes[actual]), `taken for ${classes[said]}, ${percent(p)}`);
      return element("figure", {}, element("img", { src, title, alt: classes[actual] }), caption);
    });
  byId("mistakes").replaceChildren(...(cards.length ? cards : [element("p", {}, "None to show.")]));
}

function showClasses() {
  const run = currentRun();
  const cell = (value, text) => {
    const made = element("td", {}, text);
    made.dataset.value = value;
    return made;
  };
  const rows = classes.map((name, at) => {
    const scores = [run.precision, run.recall, run.f1].map((all) => cell(all[at], run.support[at] ? percent(all[at]) : "-"));
    return element("tr", {}, element("td", {}, name), ...scores, cell(run.support[at], run.support[at]));
  });
  byId("classes").tBodies[0].replaceChildren(...rows);
}

function showConfusion() {
  const run = currentRun();
  const pen = byId("confusion").getContext("2d");
  const side = pen.canvas.width / classes.length;
  pen.clearRect(0, 0, pen.canvas.width, pen.canvas.height);
  for (const [actual, said, count] of run.confusion) {
    const strength = 0.2 + 0.8 * Math.sqrt(count / run.support[actual]);
    pen.fillStyle = `rgb(${actual === said ? "37 99 168" : "205 45 35"} / ${strength})`;
    pen.fillRect(said * side, actual * side, side, side);
  }
}

function describeCell(event) {
  const place = (offset) => Math.min(Math.max(Math.floor((offset / event.target.clientWidth) * classes.length), 0), classes.length - 1);
  const [actual, said] = [place(event.offsetY), place(event.offsetX)];
  const count = currentRun().confusion.find((cell) => cell[0] === actual && cell[1] === said)?.[2] ?? 0;
  byId("cell").textContent = `${count} of ${currentRun().support[actual]} images of ${classes[actual]} were called ${classes[said]}.`;
}

function showRun() {
  showMistakes();
  showClasses();
  showConfusion();
}

for (const heading of document.querySelectorAll("th")) heading.onclick = () => sortBy(heading);
byId("model").onchange = showRun;
byId("class").onchange = showMistakes;
byId("confusion").onpointermove = byId("confusion").onpointerdown = describeCell;
showRun();
