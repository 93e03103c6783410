// One function for each type of chart: a spec from the page in, a Chart.js configuration out.
const theme = getComputedStyle(document.documentElement);
const token = (name) => theme.getPropertyValue(`--${name}`).trim();
const [INK, MUTED, GRID, GREY] = [token("ink"), token("muted"), "#edf0f3", "#aebac7"];
const NAMES = JSON.parse(document.body.dataset.names);
const COLOURS = 8;
const DASHES = [[], [7, 3], [2, 2], [9, 3, 2, 3]];
const MARKS = ["circle", "triangle", "rect", "rectRot", "rectRounded"];
const colour = (segment) => (segment == null ? INK : token(`s${segment % COLOURS}`));
const format = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const clock = (hour) => `${String(hour).padStart(2, "0")}:00`;
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: MUTED, locale: "en" });
Chart.defaults.devicePixelRatio = Math.max(devicePixelRatio, 2);
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

const axis = (title, more = {}) => ({
  type: "linear", title: { display: Boolean(title), text: title }, grid: { color: GRID, tickLength: 4 },
  border: { display: false }, ...more, ticks: { maxTicksLimit: 7, maxRotation: 0, padding: 4, ...more.ticks },
});
const covering = (values) => ({ suggestedMin: Math.min(0, ...values), suggestedMax: Math.max(0, ...values) });
const legend = (display) => ({
  display, position: "bottom", onClick: null,
  labels: { usePointStyle: true, boxWidth: 8, boxHeight: 8, padding: 12, color: INK, filter: (item) => item.text },
});

// Text at places in the data: [{x, y, text, align, dx, dy}], where a missing y means above the plot.
const captions = (items) => ({
  id: "captions",
  afterDatasetsDraw({ ctx, scales, chartArea }) {
    ctx.save();
    Object.assign(ctx, { font: `600 12px ${Chart.defaults.font.family}`, textBaseline: "middle", fillStyle: INK });
    Object.assign(ctx, { strokeStyle: "#fff", lineWidth: 4, lineJoin: "round" });
    for (const { x, y, text, align = "center", dx = 0, dy = 0 } of items) {
      const top = y === undefined ? chartArea.top - 11 : scales.y.getPixelForValue(y);
      const at = [scales.x.getPixelForValue(x) + dx, top + dy];
      ctx.textAlign = align;
      ctx.strokeText(text, ...at);
      ctx.fillText(text, ...at);
    }
    ctx.restore();
  },
});

// A working day and a weekend day lie side by side on one axis. An hour's load is drawn at its middle.
const SECOND_DAY = 26;
const hourly = (values) => values.flatMap((y, i) => [
  ...(i === 24 ? [{ x: 25, y: null }] : []), { x: (i % 24) + 0.5 + (i < 24 ? 0 : SECOND_DAY), y },
]);
const hoursAxis = (days) => axis("", {
  min: 0, max: days === 2 ? SECOND_DAY + 24 : 24,
  afterBuildTicks(scale) {
    const hours = scale.chart.width / days < 260 ? [0, 12] : days === 2 ? [0, 6, 12, 18] : [0, 6, 12, 18, 24];
    scale.ticks = [0, SECOND_DAY].slice(0, days).flatMap((start) => hours.map((hour) => ({ value: start + hour })));
  },
  ticks: { autoSkip: false, callback: (x) => clock(x % SECOND_DAY) },
});
const hourTooltip = (unit) => ({
  filter: (item) => item.dataset.label && item.parsed.y !== null,
  callbacks: {
    title: ([item]) => item && clock(Math.floor(item.parsed.x % SECOND_DAY)),
    label: (item) => `${item.dataset.label}: ${format(item.parsed.y)}${unit}`,
  },
});
const curve = (values, more) => ({ data: hourly(values), pointRadius: 0, cubicInterpolationMode: "monotone", ...more });

const CHARTS = {
  days({ series, kw, title }) {
    const days = series[0].values.length / 24;
    const lines = series.map(({ name, segment, values, dashed }) => curve(values, {
      label: name, borderColor: colour(segment), backgroundColor: colour(segment), borderWidth: segment == null ? 1.5 : 2.5,
      borderDash: dashed ? DASHES[1] : DASHES[Math.floor((segment ?? 0) / COLOURS) % DASHES.length],
    }));
    const bands = series.filter((one) => one.low).flatMap(({ segment, low, high }) => [
      curve(low, { borderWidth: 0, pointHoverRadius: 0 }),
      curve(high, { borderWidth: 0, pointHoverRadius: 0, fill: "-1", backgroundColor: `${colour(segment)}2b` }),
    ]);
    const y = axis(title, {
      beginAtZero: true, bounds: "data", suggestedMax: 100,
      afterDataLimits(scale) { scale.max *= 1.1; },
      afterBuildTicks(scale) {
        const step = [25, 50, 100, 200, 500].find((size) => (scale.max - scale.min) / size <= 5) ?? 1000;
        const [first, last] = [Math.ceil(scale.min / step), Math.floor(scale.max / step)];
        scale.ticks = Array.from({ length: last - first + 1 }, (_, i) => ({ value: (first + i) * step }));
      },
      ticks: { callback: (value) => `${value}%` },
    });
    const inKw = axis("kW, typical customer", {
      position: "right", grid: { display: false },
      afterBuildTicks(scale) {
        const { min, max, ticks } = scale.chart.scales.y;
        Object.assign(scale, { min, max, ticks: ticks.map(({ value }) => ({ value })) });
      },
      ticks: { callback: (value) => ((value / 100) * kw).toLocaleString("en", { maximumSignificantDigits: 2 }) },
    });
    const heads = [{ x: 12, text: "Working day" }, { x: SECOND_DAY + 12, text: "Weekend" }];
    return {
      type: "line", data: { datasets: [...lines, ...bands] }, plugins: days === 2 ? [captions(heads)] : [],
      options: {
        layout: { padding: { top: days === 2 ? 20 : 4 } }, interaction: { mode: "index", intersect: false },
        scales: { x: hoursAxis(days), y, ...(kw && innerWidth > 560 ? { inKw } : {}) },
        plugins: { legend: legend(series.length > 1), tooltip: hourTooltip("%") },
      },
    };
  },

  stack: ({ series }) => ({
    type: "bar",
    data: {
      datasets: series.map(({ segment, values }) => ({
        label: NAMES[segment], data: hourly(values), backgroundColor: colour(segment), barPercentage: 1, categoryPercentage: 0.88,
      })),
    },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: { x: { ...hoursAxis(1), stacked: true, offset: false, grid: { display: false } }, y: axis("kW", { stacked: true }) },
      plugins: { legend: legend(series.length <= COLOURS), tooltip: hourTooltip(" kW") },
    },
  }),

  // Bars in `marked` are dark and the rest grey, unless a series belongs to a segment.
  bars({ labels, series, x, y, marked = [], horizontal, reach }) {
    const names = axis(x, { type: "category", grid: { display: false }, ticks: { maxTicksLimit: 64, autoSkip: !horizontal } });
    const values = axis(y, { beginAtZero: true, ...(reach && { suggestedMin: -reach, suggestedMax: reach }) });
    const shade = (segment, i) => (segment != null ? colour(segment) : marked.includes(i) ? token("night") : GREY);
    return {
      type: "bar",
      data: {
        labels: labels.map((label) => (horizontal ? shortened(label, 22) : label)),
        datasets: series.map(({ values: data, segment }) => ({
          data, borderRadius: 3, maxBarThickness: horizontal ? 22 : 44, backgroundColor: data.map((_, i) => shade(segment, i)),
        })),
      },
      options: {
        indexAxis: horizontal ? "y" : "x", scales: horizontal ? { y: names, x: values } : { x: names, y: values },
        plugins: { legend: legend(false) },
      },
    };
  },

  line: ({ values, x, y }) => ({
    type: "line",
    data: { datasets: [{ data: values.map((v, i) => ({ x: i + 1, y: v })), borderColor: INK, backgroundColor: INK, borderWidth: 2 }] },
    options: {
      scales: {
        x: axis(x, { ticks: { precision: 0 } }),
        y: axis(y, { suggestedMin: 0.995 * values.at(-1), suggestedMax: 1.005 * values[0] }),
      },
      plugins: { legend: legend(false) },
    },
  }),

  scatter: ({ series, labels, x, y }) => ({
    type: "scatter", plugins: [captions(labels)],
    data: {
      datasets: series.map(({ segment, points }) => ({
        label: NAMES[segment], data: points, borderWidth: 0, clip: false,
        pointRadius: series.flatMap((one) => one.points).length > 400 ? 2.8 : 4,
        pointStyle: MARKS[(segment ?? 0) % MARKS.length], backgroundColor: `${colour(segment)}b3`,
      })),
    },
    options: {
      events: [], plugins: { legend: legend(series.length <= COLOURS) },
      scales: { x: axis(x, covering(labels.map((at) => at.x))), y: axis(y, covering(labels.map((at) => at.y))) },
    },
  }),

  // Sites stand on a circle. `links` holds pairs of places in `sites`.
  network({ sites, links }) {
    const places = sites.map((site, i) => {
      const angle = (2 * Math.PI * (i + 0.5)) / sites.length;
      return { ...site, x: Math.sin(angle), y: Math.cos(angle) };
    });
    const edges = {
      id: "edges",
      beforeDatasetsDraw({ ctx, scales }) {
        const at = (i) => [scales.x.getPixelForValue(places[i].x), scales.y.getPixelForValue(places[i].y)];
        ctx.save();
        Object.assign(ctx, { strokeStyle: GREY, lineWidth: links.length > 100 ? 0.3 : 1 });
        ctx.beginPath();
        for (const [from, to] of links) {
          ctx.moveTo(...at(from));
          ctx.lineTo(...at(to));
        }
        ctx.stroke();
        ctx.restore();
      },
    };
    const names = (places.length > 30 ? [] : places).map(({ name, x, y }) => (
      { x, y, text: shortened(name, 12), align: x > 0 ? "left" : "right", dx: x > 0 ? 12 : -12, dy: -6 * y }
    ));
    const roles = { Founder: ["circle", token("night")], "Joined by transfer": ["rectRot", "#fff"], "Left out": ["crossRot", INK] };
    const datasets = Object.entries(roles).map(([label, [pointStyle, backgroundColor]]) => ({
      label, pointStyle, backgroundColor, borderColor: token("night"), borderWidth: 2, clip: false,
      pointRadius: places.length > 30 ? 3 : 7, pointHoverRadius: 8, data: places.filter(({ role }) => role === label),
    }));
    const [x, y] = [1, 1.15].map((max) => ({ display: false, min: -max, max }));
    const round = ({ chart }) => {
      const side = Math.max(84, (chart.width - chart.height + 70) / 2);
      return { left: side, right: side };
    };
    return {
      type: "scatter", data: { datasets: datasets.filter(({ data }) => data.length) }, plugins: [edges, captions(names)],
      options: {
        layout: { padding: round }, scales: { x, y },
        plugins: { legend: legend(true), tooltip: { callbacks: { label: (item) => item.raw.name } } },
      },
    };
  },
};
