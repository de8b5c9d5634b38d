// The legend, the search, the menus and the keyboard.
const MOST_MATCHES = 12;
const GLYPHS = { 0: "●", 1: "■", 2: "◆", ring: "○", "+": "+", D: "◆", "*": "★", arrow: "→" };
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  doubleClick: false,
  modeBarButtons: [["zoom2d", "pan2d", "toImage"]],
  toImageButtonOptions: { filename: "map", scale: 2 },
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Drawing waits its turn, and the map says that it is busy until the last turn is done.
let turns = Promise.resolve();
function inTurn(work) {
  map.ariaBusy = "true";
  const mine = (turns = turns.then(work).catch(reportError).then(() => {
    if (turns === mine) map.ariaBusy = "false";
  }));
}

function redraw(fresh = false) {
  inTurn(async () => {
    const config = state.solid ? { ...CONFIG, modeBarButtons: [["toImage"]] } : CONFIG;
    const layout = fresh || state.solid !== "scene" in map.layout ? wholeView() : map.layout;
    await Plotly.react(map, traces(), layout, config);
    await drawLabels();
  });
}

function legendSwitch(entry, glyph) {
  const swatch = element("span", { ariaHidden: "true" }, GLYPHS[glyph]);
  swatch.style.color = entry.color;
  const button = element("button", { type: "button", title: "Show or hide", ariaPressed: String(!state.hidden.has(entry)) }, swatch, element("span", {}, entry.name));
  button.onclick = () => {
    if (!state.hidden.delete(entry)) state.hidden.add(entry);
    button.ariaPressed = String(!state.hidden.has(entry));
    redraw();
  };
  return button;
}

function drawLegend() {
  const column = state.column, parts = column ? [element("strong", {}, column.name)] : [];
  if (!column && data.layers.length) parts.push(legendSwitch(data.objects, 0));
  if (column?.classes) parts.push(...column.classes.map((entry) => legendSwitch(entry, entry.lap)));
  if (column?.numbers) {
    const bar = element("div", { className: "bar" }), ends = extent(column.numbers).map((end) => element("span", {}, written(end)));
    bar.style.background = `linear-gradient(to right, ${data.scale})`;
    parts.push(bar, element("div", { className: "ends" }, ...ends));
    if (!column.numbers.every(Number.isFinite)) parts.push(element("div", {}, "Grey: missing"));
  }
  byId("legend").replaceChildren(...parts, ...data.layers.map((layer) => legendSwitch(layer, layer.marker)));
}

function describe(card, set, row, mostColumns) {
  const columns = set === data ? [...new Set([state.column ?? [], data.columns].flat())].slice(0, mostColumns) : [];
  const facts = [
    ...shownAxes().filter((axis) => axis < set.points.length).map((axis) => [data.axes[axis], written(set.points[axis][row])]),
    ...columns.map((column) => [column.name, valueOf(column, row)]),
  ];
  card.replaceChildren(
    element("strong", {}, set.labels[row]),
    ...facts.map(([name, value]) => element("div", {}, element("span", {}, `${name}: `), value)),
  );
}

function choose(row) {
  state.chosen = row;
  if (row === null) byId("chosen").replaceChildren();
  else describe(byId("chosen"), data, row, Infinity);
  inTurn(() => row === null || inView(data.points, row) || showAround(shownAxes().map((axis) => coordinate(data.points, axis, row)), 1));
  redraw();
}

// The search ignores case and accents, and puts an exact match first.
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
let foldedLabels, typing;
function search() {
  const query = folded(byId("search").value.trim());
  foldedLabels ??= data.labels.map(folded);
  const found = query ? everyRow.filter((row) => foldedLabels[row].includes(query)) : [];
  state.matches = found.sort((a, b) => foldedLabels[a].length - foldedLabels[b].length);
  const more = found.length > MOST_MATCHES ? `; the first ${MOST_MATCHES}:` : "";
  byId("found").textContent = query && `${found.length.toLocaleString("en")} ${found.length === 1 ? "match" : "matches"}${more}`;
  byId("matches").replaceChildren(
    ...found.slice(0, MOST_MATCHES).map((row) => element("button", { type: "button", onclick: () => choose(row) }, data.labels[row])),
  );
  choose(found.length === 1 || foldedLabels[found[0]] === query ? found[0] : null);
}

function showTip({ points: [point] }) {
  const { source, rows } = map.data[point.curveNumber], tip = byId("tip");
  if (!source?.labels) return;
  describe(tip, source, rows[point.pointNumber], 8);
  tip.hidden = false;
  const { x0, y0 } = point.bbox, beside = (at, size, room) => Math.max(0, at + 18 + size > room ? at - 8 - size : at + 18);
  tip.style.left = `${beside(x0, tip.offsetWidth, map.clientWidth)}px`;
  tip.style.top = `${beside(y0, tip.offsetHeight, map.clientHeight)}px`;
}

async function download() {
  const packed = new Blob([bytesOf(byId("coordinates").textContent)]).stream();
  const csv = new Response(packed.pipeThrough(new DecompressionStream("gzip")), { headers: { "Content-Type": "text/csv" } });
  element("a", { href: URL.createObjectURL(await csv.blob()), download: "coordinates.csv" }).click();
}

const axisMenus = ["axis-x", "axis-y", "axis-z"].map(byId);
function showAxes() {
  axisMenus.forEach((menu, i) => {
    menu.value = state.axes[i];
    menu.parentElement.hidden = data.axes.length < 2 || i >= shownAxes().length;
  });
  redraw(true);
}
axisMenus.forEach((menu, i) => {
  menu.append(...data.axes.map((name, axis) => new Option(name, axis)));
  menu.onchange = () => {
    const axis = Number(menu.value);
    state.axes = state.axes.map((other, j) => (j === i ? axis : other === axis ? state.axes[i] : other));
    showAxes();
  };
});

byId("color").append(new Option("Nothing", -1), ...data.columns.map((column, i) => new Option(column.name, i)));
byId("color").value = data.first;
byId("color").onchange = ({ target }) => {
  state.column = data.columns[target.value];
  drawLegend();
  redraw();
};
byId("solid").parentElement.hidden = data.axes.length < 3;
byId("solid").onchange = ({ target }) => {
  state.solid = target.checked;
  showAxes();
};
byId("names").onchange = ({ target }) => {
  state.names = target.checked;
  inTurn(drawLabels);
};
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, count > 2000 ? 250 : 0);
};
byId("download").onclick = download;

const step = (...move) => () => inTurn(() => moveView(...move));
const KEYS = {
  "+": (byId("zoom-in").onclick = step(0.7)),
  "=": step(0.7),
  "-": (byId("zoom-out").onclick = step(1 / 0.7)),
  0: (byId("reset").onclick = map.ondblclick = () => redraw(true)),
  ArrowLeft: step(1, -1, 0),
  ArrowRight: step(1, 1, 0),
  ArrowUp: step(1, 0, 1),
  ArrowDown: step(1, 0, -1),
};
map.onkeydown = (event) => {
  if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
map.onmouseleave = () => (byId("tip").hidden = true);

drawLegend();
showAxes();
inTurn(() => {
  map.on("plotly_hover", showTip);
  map.on("plotly_unhover", map.onmouseleave);
  map.on("plotly_click", ({ points: [point] }) => {
    const { source, rows } = map.data[point.curveNumber];
    if (source === data && rows[point.pointNumber] !== state.chosen) choose(rows[point.pointNumber]);
  });
  map.on("plotly_relayout", (change) => {
    if (!Object.keys(change).some((name) => name.endsWith("annotations"))) inTurn(drawLabels);
  });
});
