// Every element is built here. Strings become text nodes and attribute values, never markup.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function button(text, onClick, attributes = {}) {
  const element = html("button", { type: "button", class: "small", ...attributes }, text);
  element.addEventListener("click", onClick);
  return element;
}

export const heading = (title, ...extras) => html("header", {}, html("h3", {}, title), ...extras);
export const nothing = (text) => html("p", { class: "none" }, text);
export const hint = (text) => html("p", { class: "hint" }, text);

const TONES = {
  good: ["ready", "done", "up", "in force"],
  busy: ["reading", "working", "labelling", "running", "preparing"],
  caution: ["asking", "draft"],
  bad: ["offline", "problem", "failed", "cut", "down"],
};
export const tone = (state) => Object.keys(TONES).find((name) => TONES[name].includes(state)) ?? "idle";
export const badge = (state) => html("span", { class: `badge ${tone(state)}` }, state);

// `columns` holds [title, row => content, class].
export function table(columns, rows) {
  const cells = (tag, content) => html("tr", {}, columns.map((column) => html(tag, { class: column[2] ?? "" }, content(column))));
  const head = html("thead", {}, cells("th", ([title]) => title));
  const body = html("tbody", {}, rows.map((row) => cells("td", ([, show]) => show(row))));
  return html("div", { class: "scroll" }, html("table", {}, head, body));
}

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const customersOf = ({ customers, customers_error: error }) => `${count(customers)}${error >= 0.5 ? ` ± ${count(Math.round(error))}` : ""}`;

// Halves round as they do in the report.
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" });
export const percent = (share) => (share > 0 && share <= 0.005 ? "<1%" : `${WHOLE.format(100 * share)}%`);

export const segmentName = (number, name) =>
  html("span", { class: "segment" }, html("b", { class: `chip s${number % 8}` }, number), html("bdi", {}, name));

// A period's days are the sites' own, and belong to no time zone.
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
export const period = (days) => (days ? DAY.formatRange(new Date(days.first), new Date(days.last)) : "–");

const CLOCK = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit" });
export const time = (iso) => (iso ? html("time", { datetime: iso, title: iso }, CLOCK.format(new Date(iso))) : "–");
