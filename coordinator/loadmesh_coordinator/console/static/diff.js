// Two versions side by side: each segment's curve and size, and who moves.
import { get } from "./api.js";
import { count, customersOf, hint, html, percent, period, segmentName, svg, table } from "./elements.js";

const byId = (id) => document.getElementById(id);
const [LEFT, DAY, GAP, TOP, HEIGHT] = [22, 132, 14, 8, 84];

// Both versions' curves, on a scale that takes in both.
function chart(number, old, fresh) {
  const values = [old, fresh].flatMap((segment) => segment?.curve ?? []);
  const [low, high] = [Math.floor(Math.min(0, ...values)), Math.ceil(Math.max(1, ...values))];
  const x = (day, hour) => LEFT + day * (DAY + GAP) + (hour * DAY) / 24;
  const y = (value) => TOP + (HEIGHT * (high - value)) / (high - low);
  const text = (at, below, words, anchor) => svg("text", { x: at, y: below, "text-anchor": anchor }, words);
  const days = ["Working day", "Weekend"].flatMap((name, day) => [
    ...[low, high].map((value) => svg("line", { x1: x(day, 0), x2: x(day, 24), y1: y(value), y2: y(value) })),
    ...[6, 12, 18].map((hour) => text(x(day, hour), y(low) + 12, `${hour}h`, "middle")),
    text(x(day, 12), y(low) + 25, name, "middle"),
    ...[[fresh, "after"], [old, "before"]].map(([segment, side]) => segment && svg("polyline", {
      class: side, points: segment.curve.slice(24 * day, 24 * day + 24).map((value, hour) => `${x(day, hour + 0.5)},${y(value)}`).join(" "),
    })),
  ]);
  const box = { viewBox: `0 0 ${x(1, 24)} ${TOP + HEIGHT + 30}`, class: `s${number % 8}`, role: "img", "aria-label": `The curves of segment ${number}` };
  return svg("svg", box, days, [low, high].map((value) => text(LEFT - 5, y(value) + 3, value, "end")));
}

function card(number, old, fresh) {
  const sizes = [old, fresh].map((segment) => (segment ? customersOf(segment) : "none"));
  return html("figure", {},
    html("figcaption", {},
      segmentName(number, (fresh ?? old).name),
      old && fresh && old.name !== fresh.name && hint(["Was ", html("bdi", {}, old.name)]),
      hint(`Customers: ${sizes.join(" → ")}`)),
    chart(number, old, fresh));
}

function matrix({ before, after, moves, moves_error: error }) {
  if (!moves) return [hint("These two versions do not tell who moves.")];
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const moved = 1 - sum(moves.map((row, i) => row[i] ?? 0)) / (sum(moves.flat()) || 1);
  const how = error === null ? "Estimated from the segments, if no habit changed" : `Counted at the founders${error >= 0.5 ? `, each ± ${Math.round(error)}` : ""}`;
  // A count within the noise may be nobody.
  const cell = (from, to) => html("span", { class: from === to ? "stays" : moves[from][to] > 2 * error ? "moves" : "quiet" }, count(moves[from][to]));
  const columns = [
    ["From", (from) => segmentName(from, before.segments[from].name), "name"],
    ...after.segments.map(({ name }, to) => [["to ", html("b", { class: `chip s${to % 8}`, title: name }, to)], (from) => cell(from, to), "count"]),
  ];
  const none = error ? "No move stands clear of the noise." : "Nobody changes segment.";
  return [hint(`${how}. ${moved ? `About ${percent(moved)} change segment.` : none}`), table(columns, [...moves.keys()])];
}

export async function compare(from, to) {
  const diff = await get(`models/${from}/diff/${to}`);
  const { before, after } = diff;
  const longer = before.segments.length > after.segments.length ? before : after;
  const named = (side) => `model ${side.version}${side.period ? ` (${period(side.period)})` : ""}`;
  byId("diff-title").textContent = `From model ${from} to model ${to}`;
  byId("differences").replaceChildren(
    hint(`Dashed is ${named(before)}, and solid ${named(after)}. Load is over each customer's own mean.`),
    html("div", { class: "cards" }, longer.segments.map((_, i) => card(i, before.segments[i], after.segments[i]))),
    html("h3", {}, "Who moves"),
    ...matrix(diff),
  );
  byId("diff").showModal();
}
