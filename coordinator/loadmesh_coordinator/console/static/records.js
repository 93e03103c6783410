// The headline figures, the models and the audit log.
import { button, count, counted, heading, hint, html, nothing, table, time } from "./elements.js";

export function figuresPanel({ nodes, model }) {
  const inContact = nodes.filter(({ state }) => state !== "offline").length;
  const figures = [
    [`${inContact} of ${nodes.length}`, "nodes in contact"],
    [nodes.filter((node) => node.state === "offline" || node.problem).length, "needing attention"],
    [model ? count(customers(model)) : "–", "customers in the model"],
    [model?.k ?? "–", "segments"],
  ];
  const items = figures.map(([value, label]) => html("div", {}, html("dt", {}, label), html("dd", {}, value)));
  return [html("dl", { class: "figures" }, items)];
}

// Halves round as they do in the report.
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" });
const customers = (model) => model.segments.reduce((total, segment) => total + segment.customers, 0);

export function modelPanel({ model, synthetic }, { openReport }) {
  if (!model) return [heading("Latest model"), nothing("The first finished run puts its segments and its report here.")];
  const total = customers(model);
  const rows = model.segments.map((segment, i) => ({ ...segment, i, colour: `s${i % 8}`, share: segment.customers / total }));
  const columns = [
    ["Segment", (row) => html("span", { class: "segment" }, html("b", { class: `chip ${row.colour}` }, row.i), row.name)],
    ["", (row) => html("progress", { class: row.colour, value: row.share, "aria-hidden": true }), "gauge"],
    ["Share", (row) => (row.share <= 0.005 ? "<1%" : `${WHOLE.format(100 * row.share)}%`), "share"],
    ["Customers", (row) => count(row.customers), "count"],
  ];
  const missing = Object.keys(model.missing);
  const title = [`Model ${model.version} `, synthetic && html("span", { class: "badge caution" }, "synthetic data")];
  return [
    heading(title.filter(Boolean), button("Open the report", () => openReport(model.version), { class: "small primary" })),
    hint(`Shared by ${counted(model.sites.length, "site")}.${missing.length ? ` Left out: ${missing.join(", ")}.` : ""}`),
    table(columns, rows),
  ];
}

export function modelsPanel({ models }, { openReport, saveModel, older }) {
  const buttons = ({ version }) => [
    button("Report", () => openReport(version), { "aria-label": `Report of model ${version}` }),
    button("JSON", () => saveModel(version), { "aria-label": `Download model ${version}` }),
  ];
  const columns = [
    ["Model", (row) => row.version],
    ["Made", (row) => time(row.created_at)],
    ["K", (row) => row.k, "count"],
    ["Sites", (row) => row.sites.length, "count minor"],
    ["Customers", (row) => count(row.customers), "count minor"],
    ["", buttons, "count"],
  ];
  return [heading("Model history"), models.length ? table(columns, models) : nothing("No model yet."), older("models", models)];
}

export function auditPanel({ audit }, { older }) {
  const columns = [
    ["When", (entry) => time(entry.time), "quiet"],
    ["Who", (entry) => entry.actor, "name"],
    ["What", (entry) => [`${entry.action} `, html("span", { class: "quiet" }, entry.detail)], "name"],
  ];
  return [heading("Audit log"), table(columns, audit), older("audit", audit)];
}
