// The headline figures and the audit log.
import { count, heading, html, table, time } from "./elements.js";
import { customers } from "./versions.js";

export function figuresPanel({ nodes, model }) {
  const inContact = nodes.filter(({ state }) => state !== "offline").length;
  const figures = [
    [`${inContact} of ${nodes.length}`, "nodes in contact"],
    [nodes.filter((node) => node.state === "offline" || node.problem || node.asking).length, "needing attention"],
    [model ? count(customers(model)) : "–", "customers in the model"],
    [model?.k ?? "–", "segments"],
  ];
  const items = figures.map(([value, label]) => html("div", {}, html("dt", {}, label), html("dd", {}, value)));
  return [html("dl", { class: "figures" }, items)];
}

export function auditPanel({ audit }, { older }) {
  const columns = [
    ["When", (entry) => time(entry.time), "quiet"],
    ["Who", (entry) => entry.actor, "name"],
    ["What", (entry) => [`${entry.action} `, html("span", { class: "quiet" }, entry.detail)], "name"],
  ];
  return [heading("Audit log"), table(columns, audit), older("audit", audit)];
}
