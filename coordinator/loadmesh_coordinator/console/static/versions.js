// The model in force, the draft and the history, and the operator's decisions about them.
import { post, put } from "./api.js";
import { onSubmit } from "./dialogs.js";
import { badge, button, count, counted, customersOf, heading, hint, html, nothing, percent, period, segmentName, table, time } from "./elements.js";
import { confirmed } from "./notices.js";

const byId = (id) => document.getElementById(id);
const privacy = (epsilon) => (epsilon ? `ε = ${epsilon}` : html("span", { class: "badge caution" }, "not private"));
export const customers = (model) => model.segments.reduce((total, segment) => total + segment.customers, 0);

function segmentsTable(model, { admin, rename }) {
  const total = customers(model);
  const rows = model.segments.map((segment, i) => ({ ...segment, i, share: segment.customers / total }));
  const columns = [
    ["Segment", (row) => segmentName(row.i, row.name), "name"],
    ["", (row) => html("progress", { class: `s${row.i % 8}`, value: row.share, "aria-hidden": true }), "gauge"],
    ["Share", (row) => percent(row.share), "share"],
    ["Customers", customersOf, "count minor"],
  ];
  const renaming = (row) => button("Rename", () => rename(model, row.i), { "aria-label": `Rename segment ${row.i} of model ${model.version}` });
  return table(admin ? [...columns, ["", renaming, "count"]] : columns, rows);
}

function contents(model, actions) {
  const missing = Object.keys(model.missing);
  return [
    hint([model.period && `Readings of ${period(model.period)} · `, privacy(model.privacy?.epsilon)]),
    hint(`Shared by ${counted(model.sites.length, "site")}.${missing.length ? ` Left out: ${missing.join(", ")}.` : ""}`),
    model.changes?.refit_advised && html("p", { class: "advice" }, "The customers have drifted from those of the fit. A refit is advised."),
    segmentsTable(model, actions),
  ];
}

export function modelPanel({ model, draft, synthetic }, actions) {
  if (!model) return [heading("Model in force"), nothing(draft ? "None until the draft is approved." : "The first finished run puts its segments and its report here.")];
  const title = [`Model ${model.version} `, badge("in force"), synthetic && html("span", { class: "badge caution" }, "synthetic data")];
  return [heading(title, button("Open the report", () => actions.openReport(model.version), { class: "small primary" })), ...contents(model, actions)];
}

export function draftPanel({ model, draft }, actions) {
  if (!draft) return [];
  const { version } = draft;
  const choices = [
    model && button("Compare", () => actions.compare(model.version, version), { "aria-label": `Compare the draft with model ${model.version}` }),
    button("Report", () => actions.openReport(version), { "aria-label": "Report of the draft" }),
    actions.admin && button("Discard", () => actions.decide("discard", version), { class: "small danger", "aria-label": `Discard model ${version}` }),
    actions.admin && button("Approve", () => actions.decide("approve", version), { class: "small primary", "aria-label": `Approve model ${version}` }),
  ];
  return [heading([`Model ${version} awaits approval `, badge("draft")], html("p", { class: "buttons" }, choices)), ...contents(draft, actions)];
}

export function modelsPanel({ models, model }, { admin, compare, decide, openReport, saveModel, older }) {
  const buttons = ({ version, state }) => html("p", { class: "buttons" },
    admin && state === "earlier" && button("Roll back", () => decide("rollback", version), { "aria-label": `Roll back to model ${version}` }),
    model && state !== "in force" && button("Compare", () => compare(model.version, version), { "aria-label": `Compare model ${version} with model ${model.version}` }),
    button("Report", () => openReport(version), { "aria-label": `Report of model ${version}` }),
    button("JSON", () => saveModel(version), { "aria-label": `Download model ${version}` }));
  const columns = [
    ["Model", (row) => html("b", {}, row.version)],
    ["State", (row) => [badge(row.state), row.refit_advised && [" ", html("span", { class: "badge caution" }, "refit advised")]].flat()],
    ["Privacy", (row) => privacy(row.epsilon), "whole"],
    ["Readings", (row) => period(row.period)],
    ["Made", (row) => time(row.created_at), "quiet minor"],
    ["K", (row) => row.k, "count minor"],
    ["Sites", (row) => row.sites.length, "count minor"],
    ["Customers", (row) => count(row.customers), "count minor"],
    ["", buttons],
  ];
  return [heading("Model history"), models.length ? table(columns, models) : nothing("No model yet."), older("models", models)];
}

export async function decide(decision, version, draft) {
  const question = {
    approve: [`Approve model ${version}?`, "Every site labels its customers with it.", "Approve"],
    discard: [`Discard model ${version}?`, "It can never be put in force, and no budget comes back.", "Discard"],
    rollback: [
      `Roll back to model ${version}?`,
      `Every site labels its customers with it again, under the names that it had. No budget comes back.${draft ? ` Model ${draft.version}, the draft, is discarded.` : ""}`,
      "Roll back",
    ],
  }[decision];
  if (await confirmed(...question, "Not now")) await post(`models/${version}/${decision}`);
}

export async function rename({ version, segments }, segment) {
  const dialog = byId("rename");
  byId("rename-title").textContent = `Rename segment ${segment} of model ${version}`;
  dialog.dataset.path = `models/${version}/segments/${segment}`;
  dialog.querySelector("input").value = segments[segment].name;
  dialog.showModal();
  dialog.querySelector("input").select();
}

export function setUpRenaming(changed) {
  const dialog = byId("rename");
  onSubmit(dialog.querySelector("form"), async (fields) => {
    await put(dialog.dataset.path, fields);
    dialog.close();
    changed();
  });
}
