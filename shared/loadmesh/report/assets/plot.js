// The library above is D3, Copyright Michael Bostock, under the 3-clause BSD licence (https://d3js.org).

// What every chart is made of: text, axes and a legend, as SVG. Colours are the page's tokens, so they follow its theme.
const NAMES = JSON.parse(document.body.dataset.names);
const FONT = getComputedStyle(document.body).fontFamily;
const LINE = 16;
const paint = (token) => `var(--${token})`;
const [INK, MUTED, GRID, GREY, PAPER] = ["ink", "muted", "grid", "grey", "paper"].map(paint);

// Colours repeat from segment 8 on. Each round of them has its own marks and hatching.
const COLOURS = 8;
const colour = (segment) => (segment == null ? INK : paint(`s${segment % COLOURS}`));
const round = (segment) => Math.floor((segment ?? 0) / COLOURS);
const titled = (segment) => `${segment} ${NAMES[segment]}`;
const mark = (segment, size) => {
  const types = d3.svg.symbolTypes;
  return d3.svg.symbol().type(types[(segment + round(segment)) % types.length]).size(size)();
};
let hatchings = 0;
function fill(group, segment) {
  if (segment == null) return GREY;
  if (!round(segment)) return colour(segment);
  const id = `hatching-${hatchings++}`;
  const turn = `rotate(${19 + 26 * round(segment)})`;
  const pattern = group.append("pattern").attr({ id, width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: turn });
  pattern.append("rect").attr({ width: 5, height: 5, fill: colour(segment) });
  pattern.append("rect").attr({ width: 1.5, height: 5, fill: PAPER });
  return `url(#${id})`;
}

const format = (value, digits = 3) => (value || 0).toLocaleString("en", { maximumSignificantDigits: digits });
const ruler = document.createElement("canvas").getContext("2d");
function widthOf(text, size = 12, weight = 400) {
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}
function shortened(text, room, ...font) {
  let kept = text.slice(0, 200);
  while (kept.length > 1 && widthOf(kept === text ? kept : `${kept}…`, ...font) > room) kept = kept.slice(0, -1);
  return kept === text ? text : `${kept}…`;
}
function wrapped(text, room, ...font) {
  const lines = [];
  for (const word of text.split(/\s+/).filter(Boolean)) {
    if (lines.length && widthOf(`${lines.at(-1)} ${word}`, ...font) <= room) lines[lines.length - 1] += ` ${word}`;
    else lines.push(shortened(word, room, ...font));
  }
  return lines;
}

const moved = (group, x, y) => group.append("g").attr("transform", `translate(${x},${y})`);
const write = (group, text, x, y, more = {}) => (
  group.append("text").attr({ x, y, dy: "0.35em", fill: MUTED, ...more }).text(text)
);
const [MIDDLE, END] = [{ "text-anchor": "middle" }, { "text-anchor": "end" }];
const STRONG = { fill: INK, "font-weight": 600, stroke: PAPER, "stroke-width": 4, "stroke-linejoin": "round", "paint-order": "stroke" };

// An axis is {domain, ticks: [[value, text or lines of text]], title}.
function numeric(values, title, { count = 5, unit = "", nice = true } = {}) {
  const [low, high] = d3.extent(values);
  const scale = d3.scale.linear().domain(low < high ? [low, high] : [low, low + 1]);
  if (nice) scale.nice(count);
  return { domain: scale.domain(), ticks: scale.ticks(count).map((tick) => [tick, format(tick, 6) + unit]), title };
}

// Draws both axes within `width` and `height`, and returns their scales.
function frame(group, width, height, across, up, top = 8) {
  const lines = Math.max(1, ...across.ticks.map(([, text]) => [text].flat().length));
  const titles = wrapped(across.title ?? "", width);
  const left = Math.max(0, ...up.ticks.map(([, text]) => widthOf(text))) + (up.title ? 28 : 8);
  const bottom = height - 6 - LINE * (lines + titles.length);
  const x = d3.scale.linear().domain(across.domain).range([left, width - 8]);
  const y = d3.scale.linear().domain(up.domain).range([bottom, top]);
  for (const [value, text] of up.ticks) {
    const stroke = value === 0 ? GREY : GRID;
    if (!up.named) group.append("line").attr({ x1: left, x2: width - 8, y1: y(value), y2: y(value), stroke });
    write(group, text, left - 6, y(value), END);
  }
  let taken = -Infinity;
  for (const [value, text] of across.ticks) {
    const stroke = value === 0 && across.domain[0] < 0 ? GREY : GRID;
    if (!across.named) group.append("line").attr({ x1: x(value), x2: x(value), y1: top, y2: bottom, stroke });
    const half = Math.max(...[text].flat().map((line) => widthOf(line))) / 2;
    const at = Math.min(x(value), width - half);
    if (at - half < taken) continue;
    [text].flat().forEach((line, i) => write(group, line, at, bottom + 12 + LINE * i, MIDDLE));
    taken = at + half + 3;
  }
  titles.forEach((line, i) => write(group, line, width / 2, bottom + 14 + LINE * (lines + i), MIDDLE));
  if (up.title) write(group, shortened(up.title, height), -Math.max(widthOf(up.title), top + bottom) / 2, 7, { ...MIDDLE, transform: "rotate(-90)" });
  return { x, y };
}

// Each entry is [text, a function that draws its sample around the origin]. Returns where the legend ends.
function legend(group, entries, width, top) {
  if (!entries.length) return top;
  let [x, y] = [0, top + 14];
  for (const [name, sample] of entries) {
    const lines = wrapped(name, width - 30);
    const room = 28 + Math.max(0, ...lines.map((line) => widthOf(line)));
    if (x && x + room > width) [x, y] = [0, y + LINE + 3];
    sample(moved(group, x + 11, y));
    lines.forEach((line, i) => write(group, line, x + 28, y + LINE * i, { fill: INK }));
    [x, y] = [lines.length > 1 ? width : x + room + 16, y + LINE * Math.max(lines.length - 1, 0)];
  }
  return y + 10;
}
const swatch = (shade) => (group) => group.append("rect").attr({ x: -9, y: -6, width: 18, height: 12, rx: 2, fill: shade });
