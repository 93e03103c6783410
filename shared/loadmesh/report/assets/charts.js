// One function for each type of chart. It draws a spec from the page into a group, and returns the height that it took.
const clock = (hour) => `${String(hour).padStart(2, "0")}:00`;
const MOST_IN_LEGEND = 16;

// A working day and a weekend day lie side by side on one axis. An hour's load is drawn at its middle.
const SECOND_DAY = 26;
const placeOf = (hour) => (hour % 24) + 0.5 + (hour < 24 ? 0 : SECOND_DAY);
const daysOf = (values) => (values.length > 24 ? [d3.range(24), d3.range(24, 48)] : [d3.range(24)]);
function hoursAxis(days, width, text = clock) {
  const hours = width / days < 260 ? [0, 12] : [0, 6, 12, 18];
  const ticks = [0, SECOND_DAY].slice(0, days).flatMap((start) => hours.map((hour) => [start + hour, text(hour)]));
  return { domain: [0, days === 2 ? SECOND_DAY + 24 : 24], ticks };
}
function hourTips(group, { x, y }, series, unit) {
  const [bottom, top] = y.range();
  series[0].values.forEach((_, hour) => {
    const tip = [clock(hour % 24), ...series.map(({ name, values }) => `${name}: ${format(values[hour])}${unit}`)];
    const strip = { class: "hour", x: x(placeOf(hour) - 0.5), width: x(1) - x(0), y: top, height: bottom - top, fill: INK, opacity: 0 };
    group.append("rect").attr(strip).append("title").text(tip.join("\n"));
  });
}

const stroked = ({ segment, dashed }) => ({
  fill: "none", stroke: colour(segment), "stroke-width": segment == null ? 1.5 : 2.5,
  "stroke-dasharray": dashed ? "6 3" : "none",
});
function curve(group, { x, y }, one) {
  const across = (hour) => x(placeOf(hour));
  for (const hours of daysOf(one.values)) {
    const band = d3.svg.area().interpolate("monotone").x(across).y0((hour) => y(one.low[hour])).y1((hour) => y(one.high[hour]));
    if (one.low) group.append("path").attr({ d: band(hours), fill: colour(one.segment), opacity: 0.18 });
    const line = d3.svg.line().interpolate("monotone").x(across).y((hour) => y(one.values[hour]));
    group.append("path").attr({ class: "curve", d: line(hours), ...stroked(one) });
  }
}
const reachOf = (series) => [0, 100, ...series.flatMap(({ values, low = [], high = [] }) => [...values, ...low, ...high].map((v) => 1.05 * v))];

const CHARTS = {
  days(group, { series: given, title }, width, height) {
    const colours = given.map((one) => colour(one.segment));
    const series = given.map((one, i) => ({ dashed: colours.indexOf(colours[i]) < i, ...one }));
    const days = daysOf(series[0].values).length;
    const up = numeric(reachOf(series), title, { unit: "%", nice: false });
    const scales = frame(group, width, height, hoursAxis(days, width), up, days === 2 ? 22 : 8);
    if (days === 2) ["Working day", "Weekend"].forEach((text, day) => write(group, text, scales.x(12 + day * SECOND_DAY), 8, { ...STRONG, ...MIDDLE }));
    series.forEach((one) => curve(group, scales, one));
    hourTips(group, scales, series, "%");
    const entries = series.map((one) => [one.name, (at) => at.append("path").attr({ d: "M-11,0h22", ...stroked(one) })]);
    return legend(group, series.length > 1 ? entries : [], width, height);
  },

  // A small chart for each curve, under its own name.
  panels(group, { series }, width) {
    const rows = Math.ceil(series.length / Math.max(2, Math.floor(width / 175)));
    const columns = Math.ceil(series.length / rows);
    const [room, tall] = [width / columns - 12, 84];
    let top = 0;
    for (const row of d3.range(rows).map((i) => series.slice(i * columns, (i + 1) * columns))) {
      const names = row.map(({ name }) => wrapped(name, room, 12, 600));
      const head = LINE * Math.max(...names.map((lines) => lines.length));
      row.forEach((one, i) => {
        const cell = moved(group, (i * width) / columns, top + head);
        names[i].forEach((line, j) => write(cell, line, 0, 8 - LINE * (names[i].length - j), { fill: INK, "font-weight": 600 }));
        const up = numeric([...reachOf([one]), 210], "", { count: 2, unit: "%", nice: false });
        const scales = frame(cell, room, tall, hoursAxis(daysOf(one.values).length, room, (hour) => `${hour}h`), up);
        curve(cell, scales, one);
        hourTips(cell, scales, [one], "%");
      });
      top += head + tall + 6;
    }
    return top;
  },

  // What is fed in is stacked below zero.
  stack(group, { series }, width, height) {
    const ends = d3.range(24).map(() => [0, 0]);
    const layers = series.map(({ segment, name, values }) => ({
      name: name ?? titled(segment), values, shade: fill(group, segment),
      spans: values.map((value, hour) => [ends[hour][+(value > 0)], (ends[hour][+(value > 0)] += value)]),
    }));
    const { x, y } = frame(group, width, height, hoursAxis(1, width), numeric(ends.flat(), "kW"));
    for (const { spans, shade } of layers) {
      spans.forEach(([from, to], hour) => group.append("rect").attr({
        x: x(hour + 0.06), width: x(0.88) - x(0), y: Math.min(y(from), y(to)), height: Math.abs(y(to) - y(from)), fill: shade,
      }));
    }
    hourTips(group, { x, y }, layers, " kW");
    return legend(group, layers.map(({ name, shade }) => [name, swatch(shade)]), width, height);
  },

  // Bars in `marked` stand out and the rest are grey, unless a series belongs to a segment.
  bars(group, { labels, series, x: xTitle, y: yTitle, marked = [], horizontal, reach = 0 }, width, height) {
    const tall = horizontal ? Math.max(height, 18 * labels.length * series.length + 40) : height;
    const values = numeric([-reach, reach, ...series.flatMap((one) => one.values)], yTitle);
    const names = {
      named: true, title: xTitle, domain: horizontal ? [labels.length, 0] : [0, labels.length],
      ticks: labels.map((label, i) => [i + 0.5, horizontal ? shortened(label, 0.4 * width) : label]),
    };
    const { x, y } = frame(group, width, tall, ...(horizontal ? [values, names] : [names, values]));
    const [along, out] = horizontal ? [y, x] : [x, y];
    const thick = Math.min(horizontal ? 22 : 44, (0.8 * (along(1) - along(0))) / series.length);
    const shades = series.map(({ segment }) => fill(group, segment));
    series.forEach((one, n) => one.values.forEach((value, i) => {
      const [side, foot, length] = [along(i + 0.5) + thick * (n - series.length / 2), Math.min(out(0), out(value)), Math.abs(out(value) - out(0))];
      const box = horizontal ? { x: foot, y: side, width: length, height: thick } : { x: side, y: foot, width: thick, height: length };
      group.append("rect").attr({ ...box, rx: 2, fill: marked.includes(i) ? paint("link") : shades[n] })
        .append("title").text(`${[labels[i]].flat().join(", ")}: ${format(value, 4)}`);
    }));
    const entries = series.map(({ name, segment }, n) => [name ?? titled(segment), swatch(shades[n])]);
    return legend(group, series.length > 1 ? entries : [], width, tall);
  },

  line(group, { values, x: xTitle, y: yTitle }, width, height) {
    const across = numeric([1, values.length], xTitle, { count: Math.min(values.length - 1, 6), nice: false });
    const { x, y } = frame(group, width, height, across, numeric([0.995 * d3.min(values), 1.005 * d3.max(values)], yTitle));
    group.append("path").attr({ d: d3.svg.line().x((_, i) => x(i + 1)).y(y)(values), ...stroked({}) });
    values.forEach((value, i) => group.append("circle").attr({ cx: x(i + 1), cy: y(value), r: 3, fill: INK }));
    return height;
  },

  scatter(group, { series, labels, x: xTitle, y: yTitle }, width, height) {
    const all = [...series.flatMap((one) => one.points), ...labels.map((at) => [at.x, at.y])];
    const { x, y } = frame(group, width, height, ...[xTitle, yTitle].map((title, i) => numeric([0, ...all.map((at) => at[i])], title)));
    for (const { segment, points } of series) {
      const [dots, d] = [group.append("g").attr({ fill: colour(segment), "fill-opacity": 0.7 }), mark(segment, all.length > 400 ? 18 : 40)];
      for (const [across, up] of points) dots.append("path").attr({ d, transform: `translate(${x(across)},${y(up)})` });
    }
    for (const at of labels) write(group, at.text, x(at.x), y(at.y), { ...STRONG, ...MIDDLE, "font-size": 15 });
    const entries = series.map(({ segment }) => [titled(segment), (at) => at.append("path").attr({ d: mark(segment, 60), fill: colour(segment) })]);
    return legend(group, entries.length > MOST_IN_LEGEND ? [] : entries, width, height);
  },

  // Sites stand on a circle. `links` holds pairs of places in `sites`.
  network(group, { sites, links }, width, height) {
    const radius = Math.min(height / 2 - 20, width / 2 - 90);
    const centre = moved(group, width / 2, radius + 20);
    const places = sites.map((_, i) => (2 * Math.PI * (i + 0.5)) / sites.length).map((angle) => [radius * Math.sin(angle), -radius * Math.cos(angle)]);
    const d = links.map(([from, to]) => `M${places[from]}L${places[to]}`).join("");
    centre.append("path").attr({ d, stroke: GREY, "stroke-width": links.length > 100 ? 0.3 : 1 });
    const roles = { Founder: ["circle", INK], "Joined by transfer": ["diamond", PAPER], "Left out": ["cross", paint("caution")] };
    const node = (role, size) => (at) => at.append("path").attr({ d: d3.svg.symbol().type(roles[role][0]).size(size)(), fill: roles[role][1], stroke: INK, "stroke-width": 1.5 });
    sites.forEach(({ name, role }, i) => {
      const [x, y] = places[i];
      node(role, sites.length > 30 ? 25 : 120)(moved(centre, x, y)).append("title").text(name);
      if (sites.length <= 30) write(centre, shortened(name, width / 2 - Math.abs(x) - 14, 12, 600), x + (x > 0 ? 12 : -12), 1.05 * y, { ...STRONG, ...(x > 0 ? {} : END) });
    });
    const used = Object.keys(roles).filter((role) => sites.some((site) => site.role === role));
    return legend(group, used.map((role) => [role, node(role, 70)]), width, 2 * radius + 40);
  },
};
