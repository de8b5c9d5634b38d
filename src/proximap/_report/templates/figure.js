// From the state to Plotly's traces and layout.
const map = byId("map");
const SHAPES = ["circle", "square", "diamond"];
const LAYER_SHAPES = { ring: "circle-open", "+": "cross-thin", D: "diamond", "*": "star", arrow: "arrow" };
const SOLID_SHAPES = { ring: "circle-open", "+": "cross", D: "diamond", "*": "diamond-open", arrow: "circle" };
const MOST_RINGS = 2000;
const markSize = Math.max(2.5, Math.min(10, 34 / count ** 0.25));

// Plotly reads tags and entities in any text that it is given.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function trace(points, rows, style) {
  const [x, y, z] = shownAxes().map((axis) => Float64Array.from(rows, (row) => coordinate(points, axis, row)));
  const type = state.solid ? "scatter3d" : count > 2000 ? "scattergl" : "scatter";
  return { type, x, y, ...(z && { z }), mode: "markers", hoverinfo: "none", ...style };
}

function marks(rows, marker) {
  const line = { color: "white", width: count <= 1000 ? 0.6 : 0 };
  const size = state.solid ? Math.max(1.5, 0.55 * markSize) : markSize;
  const opacity = state.matches.length ? 0.35 : count > 100 && !state.solid ? 0.85 : 1;
  return { ...trace(data.points, rows, { marker: { size, line, opacity, ...marker } }), source: data, rows };
}

// Classes share one trace for each shape, so that none is drawn wholly on top of another.
function objectTraces() {
  const column = state.column;
  if (!column) return [marks(everyRow.filter(isShown), { color: data.objects.color })];
  const scaled = (rows, values, colors, [cmin, cmax], symbol) => marks(rows, {
    color: Float64Array.from(rows, (row) => values[row]),
    colorscale: colors.map((color, i) => [i / (colors.length - 1), color]),
    cmin, cmax, symbol,
  });
  if (column.numbers) {
    const known = (row) => Number.isFinite(column.numbers[row]);
    return [
      marks(everyRow.filter((row) => !known(row)), { color: data.missing }),
      scaled(everyRow.filter(known), column.numbers, data.scale, extent(column.numbers), "circle"),
    ];
  }
  const colors = [...column.classes.map((entry) => entry.color), data.missing];
  return SHAPES.map((symbol, lap) => {
    const rows = everyRow.filter((row) => column.classes[column.codes[row]].lap === lap && isShown(row));
    return scaled(rows, column.codes, colors, [0, colors.length - 1], symbol);
  });
}

function layerTraces(layer) {
  const rows = Array.from(layer.points[0].keys()), color = layer.color;
  const symbol = (state.solid ? SOLID_SHAPES : LAYER_SHAPES)[layer.marker];
  const size = (state.solid ? 0.5 : 0.85) * markSize * ({ ring: 1.7, "*": 1.4 }[layer.marker] ?? 1);
  const marker = { color, size, symbol, line: { color, width: 1.5 } };
  if (layer.marker === "arrow" && !state.solid) {
    const along = (i, row) => coordinate(layer.points, state.axes[i], row) - coordinate(layer.origins, state.axes[i], row);
    marker.angle = rows.map((row) => (180 / Math.PI) * Math.atan2(along(0, row), along(1, row)));
  }
  const tips = { ...trace(layer.points, rows, { marker, hoverinfo: layer.labels ? "none" : "skip" }), source: layer, rows };
  if (!layer.origins) return [tips];
  const path = layer.points.map((ends, axis) => rows.flatMap((row) => [layer.origins[axis][row], ends[row], NaN]));
  const lines = trace(path, Array.from(path[0].keys()), { mode: "lines", hoverinfo: "skip", line: { color, width: state.solid ? 3 : 1.2 } });
  return [lines, tips];
}

function ringTraces() {
  const ring = (rows, color, scale) => trace(data.points, rows.filter(isShown), {
    hoverinfo: "skip",
    marker: { symbol: "circle-open", color, size: (state.solid ? 0.6 : 1) * scale * (markSize + 6), line: { width: 2 } },
  });
  return [ring(state.matches.slice(0, MOST_RINGS), "#222", 1), ring(state.chosen === null ? [] : [state.chosen], "#d55e00", 1.4)];
}

const traces = () => [...objectTraces(), ...shownLayers().flatMap(layerTraces), ...ringTraces()].filter((each) => each.x.length);

function bounds(axis) {
  if (axis >= data.points.length) return [-1.2, 1.2];
  const [low, high] = extent([data, ...data.layers].flatMap((set) => extent(set.points[axis])));
  const margin = (count <= data.mostLabels ? 0.1 : 0.04) * (high - low);
  return [low - margin, high + margin];
}

// A fresh view of the whole map, at equal scale.
function wholeView() {
  const ranges = shownAxes().map(bounds), widest = Math.max(...ranges.map(([low, high]) => high - low)) || 1;
  const [xaxis, yaxis, zaxis] = shownAxes().map((axis, i) => {
    const [low, high] = ranges[i], slack = Math.max(0, 0.25 * widest - (high - low)) / 2;
    return {
      title: { text: plain(data.axes[axis] ?? ""), font: { size: 13 } },
      range: data.points.length > 1 ? [low - slack, high + slack] : ranges[i],
      zeroline: false, showline: true, linecolor: "#8c8c8c", gridcolor: state.solid ? "#d0d0d0" : "#ececec", showspikes: false,
      automargin: true, nticks: state.solid ? 6 : 0, tickangle: 0, exponentformat: "power",
    };
  });
  const layout = { showlegend: false, hovermode: "closest", font: { family: "system-ui, sans-serif", color: "#222", size: 11 } };
  if (state.solid) {
    const [x, y, z] = [xaxis, yaxis, zaxis].map(({ range }) => (1.3 * (range[1] - range[0])) / widest);
    const away = Math.max(1, 1.25 * map.clientHeight / map.clientWidth) * Math.hypot(x, y, z) / 1.55;
    const camera = { eye: { x: 0.65 * away, y: -1.7 * away, z: 0.85 * away }, center: { x: 0, y: 0, z: -0.12 } };
    return { ...layout, margin: { l: 0, r: 0, t: 0, b: 0 }, scene: { xaxis, yaxis, zaxis, aspectmode: "manual", aspectratio: { x, y, z }, camera } };
  }
  Object.assign(yaxis, data.points.length > 1 ? { scaleanchor: "x" } : { visible: false, fixedrange: true });
  const dragmode = matchMedia("(pointer: coarse)").matches ? "pan" : "zoom";
  return { ...layout, margin: { l: 10, r: 10, t: 28, b: 10 }, xaxis, yaxis, dragmode };
}

// Zoom by `factor`, and move (or in 3-D turn) by steps across and up.
function moveView(factor, across = 0, up = 0) {
  if (state.solid) {
    const { x, y, z } = map.layout.scene.camera.eye, radius = factor * Math.hypot(x, y, z);
    const around = Math.atan2(y, x) + 0.2 * across;
    const above = Math.max(-1.5, Math.min(1.5, Math.atan2(z, Math.hypot(x, y)) + 0.2 * up));
    const level = radius * Math.cos(above);
    return Plotly.relayout(map, { "scene.camera.eye": { x: level * Math.cos(around), y: level * Math.sin(around), z: radius * Math.sin(above) } });
  }
  const middle = (range, step) => (range[0] + range[1]) / 2 + 0.1 * step * (range[1] - range[0]);
  return showAround([middle(map.layout.xaxis.range, across), middle(map.layout.yaxis.range, up)], factor);
}

function showAround(centre, factor) {
  const change = {};
  ["xaxis", "yaxis"].slice(0, data.points.length).forEach((name, i) => {
    const [low, high] = map.layout[name].range, half = (factor * (high - low)) / 2;
    change[`${name}.range`] = [centre[i] - half, centre[i] + half];
  });
  return Plotly.relayout(map, change);
}

function inView(points, row) {
  return state.solid || ["xaxis", "yaxis"].every((name, i) => {
    const value = coordinate(points, state.axes[i], row), [low, high] = map.layout[name].range;
    return value >= low && value <= high;
  });
}
