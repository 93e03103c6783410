// The run in hand, and those before it.
import { badge, button, counted, heading, hint, html, nothing, table, time } from "./elements.js";

const STAGES = {
  fit: "Fitting the model",
  profiles: "Making the class profiles",
  update: "Updating the model",
  assess: "Assessing newcomers",
  settle: "Settling the centres",
};

export const isActive = (run) => ["queued", "running"].includes(run.state);

const cancelButton = (run, { admin, cancel }) =>
  admin && isActive(run) && button("Cancel", () => cancel(run.id), { class: "small danger", "aria-label": `Cancel run ${run.id}` });

function outcome(run, draft) {
  if (run.state === "queued") return "Waiting for its turn";
  if (Object.values(run.progress).some(({ phase }) => phase === "asking")) return "Waiting for consent";
  if (run.state === "running") return STAGES[run.stage] ?? "Starting";
  if (run.state === "cancelled") return "Cancelled; the model is unchanged";
  if (!run.version) return run.error ?? "The model is unchanged";
  return run.request.draft || run.version === draft?.version ? `Made model ${run.version} as a draft` : `Committed model ${run.version}`;
}

function cost(run) {
  if (!run.started_at || !run.finished_at || !run.global_sums) return null;
  const seconds = (new Date(run.finished_at) - new Date(run.started_at)) / 1000;
  const megabytes = (run.bytes_sent / 1e6).toFixed(2);
  return hint(`${counted(run.global_sums, "global sum")} · ${megabytes} MB sent · ${seconds.toFixed(1)} s`);
}

export function runPanel({ runs, chosenRun, draft }, actions) {
  const current = runs.findLast(isActive) ?? runs[0];
  const run = runs.find(({ id }) => id === chosenRun) ?? current;
  if (!run) return [heading("Latest run"), nothing("No run yet. Start one once the founding sites are ready.")];
  const progress = Object.entries(run.progress).map(([name, said]) => ({ name, ...said }));
  const columns = [
    ["Site", (site) => site.name, "name"],
    ["Phase", (site) => badge(site.phase)],
    ["Summing", (site) => site.sum_kind || "–", "quiet"],
    ["Sums", (site) => site.sums, "count"],
  ];
  const leftOut = Object.entries(run.reasons);
  const title = [`Run ${run.id}: ${run.kind === "join" ? `join of ${run.newcomers.join(", ")}` : run.kind} `, badge(run.state)];
  const events = run.events.toReversed().map((event) => html("li", {}, time(event.time), html("span", {}, event.text)));
  return [
    heading(title, run === current ? cancelButton(run, actions) : button("Show the latest", () => actions.showRun())),
    html("p", { class: run.error ? "outcome problem" : "outcome" }, outcome(run, draft)),
    isActive(run) ? html("div", { class: "moving" }) : cost(run),
    isActive(run) && progress.length > 0 && table(columns, progress),
    leftOut.length > 0 && table([["Left out", ([name]) => name, "name"], ["Why", ([, why]) => html("span", { class: "problem" }, `It ${why}.`)]], leftOut),
    html("ol", { class: "events", reversed: "", tabindex: 0, "aria-label": "Events, newest first" }, events),
  ];
}

function result(run) {
  const without = Object.keys(run.missing);
  return run.error ?? (run.version ? `Model ${run.version}${without.length ? `, without ${without.join(", ")}` : ""}` : "–");
}

export function runsPanel({ runs }, actions) {
  const columns = [
    ["Run", (run) => button(run.id, () => actions.showRun(run.id), { "aria-label": `Show run ${run.id}` })],
    ["Requested", (run) => time(run.created_at), "quiet minor"],
    ["Kind", (run) => run.kind, "minor"],
    ["State", (run) => badge(run.state)],
    ["Result", (run) => (run.state === "queued" && cancelButton(run, actions)) || result(run), "name"],
  ];
  return [heading("Runs"), runs.length ? table(columns, runs) : nothing("No run yet."), actions.older("runs", runs)];
}
