// Reading a report. It fills the window, so it is a step in the browser's history: Back leaves it, and Forward returns.
import { call } from "./api.js";
import { html } from "./elements.js";

const byId = (id) => document.getElementById(id);
const dialog = byId("report");
const pathOf = (version) => `models/${version}/report`;

export async function download(path, name) {
  // As a plain stream, so that opening this address could never run a report on the console's origin.
  const url = URL.createObjectURL(new Blob([await (await call(path)).blob()], { type: "application/octet-stream" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

// Without allow-same-origin the frame has an origin of its own: it can reach neither this page nor the token.
export async function openReport(version) {
  const url = URL.createObjectURL(await (await call(pathOf(version))).blob());
  const frame = html("iframe", { sandbox: "allow-scripts allow-downloads", title: "Report", src: url });
  frame.addEventListener("load", () => URL.revokeObjectURL(url));
  byId("report-title").textContent = `Report of model ${version}`;
  if (history.state?.report !== version) history.pushState({ report: version }, "");
  dialog.querySelector("iframe")?.remove();
  dialog.showModal();
  dialog.append(frame);
}

export async function followHistory() {
  if (history.state?.report) await openReport(history.state.report);
  else dialog.close();
}

export function setUpReading(attempt) {
  addEventListener("popstate", attempt(followHistory));
  // Keys pressed inside the frame never reach this page, so the report passes Escape on.
  addEventListener("message", ({ source, data }) => {
    if (data === "escape" && source === dialog.querySelector("iframe")?.contentWindow) dialog.close();
  });
  dialog.addEventListener("close", () => {
    dialog.querySelector("iframe")?.remove();
    if (history.state?.report) history.back();
  });
  byId("save-report").addEventListener("click", attempt(() => {
    const { report } = history.state;
    return download(pathOf(report), `report-${report}.html`);
  }));
}
