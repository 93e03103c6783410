// Inviting a city, starting a run and reading a report.
import { call, post } from "./api.js";
import { html, time } from "./elements.js";

const byId = (id) => document.getElementById(id);

// Runs `act` with the form's fields, and shows in the form why it failed.
export function onSubmit(form, act) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [submit, alert] = [form.querySelector(".primary"), form.querySelector(".alert")];
    submit.disabled = true;
    alert.textContent = "";
    try {
      await act(Object.fromEntries(new FormData(form)));
    } catch (error) {
      alert.textContent = error.message;
    }
    submit.disabled = false;
  });
}

function showIssued(invitation) {
  const [issued, form] = [byId("issued"), byId("invite").querySelector("form")];
  issued.hidden = !invitation;
  form.querySelector("fieldset").hidden = form.querySelector(".primary").hidden = Boolean(invitation);
  issued.querySelector("textarea").value = invitation?.token ?? "";
  byId("copy").textContent = "Copy";
  if (!invitation) return;
  issued.querySelector(".hint").replaceChildren(
    `Send this to ${invitation.name} over a private channel. It is shown only now, and works once until `,
    time(invitation.expires_at), ".",
  );
  issued.querySelector("textarea").select();
}

// The solvers come from the API's own description, so that this list cannot fall behind.
async function listSolvers(select) {
  if (select.length) return;
  const { components } = await (await fetch("openapi.json")).json();
  const { solver } = Object.entries(components.schemas).find(([name]) => name.startsWith("RunRequest"))[1].properties;
  select.replaceChildren(...solver.enum.map((name) => new Option(name, name, name === solver.default, name === solver.default)));
}

export function setUpDialogs(changed, attempt) {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.querySelector(".close").addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.querySelector(".alert")?.replaceChildren());
  }
  const [invite, start] = [byId("invite"), byId("start")];
  byId("open-invite").addEventListener("click", () => invite.showModal());
  invite.addEventListener("close", () => {
    invite.querySelector("form").reset();
    showIssued(null);
  });
  byId("copy").addEventListener("click", () => navigator.clipboard.writeText(invite.querySelector("textarea").value).then(
    () => { byId("copy").textContent = "Copied"; },
    () => invite.querySelector("textarea").select(),
  ));
  onSubmit(invite.querySelector("form"), async ({ name, hours, founder }) => {
    showIssued(await post("invitations", { name: name.trim(), hours: Number(hours), founder: Boolean(founder) }));
    changed();
  });

  byId("open-run").addEventListener("click", attempt(async () => {
    await listSolvers(start.querySelector("select"));
    start.showModal();
  }));
  onSubmit(start.querySelector("form"), async (fields) => {
    const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
    await post("runs", { ...given, k: Number(fields.k) || null, choose_k: Boolean(fields.choose_k) });
    start.close();
    changed();
  });
}

export async function download(path, name) {
  // As a plain stream, so that opening this address could never run a report on the console's origin.
  const url = URL.createObjectURL(new Blob([await (await call(path)).blob()], { type: "application/octet-stream" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

// Without allow-same-origin the frame has an origin of its own: it can reach neither this page nor the token.
export async function openReport(version, attempt) {
  const path = `models/${version}/report`;
  const url = URL.createObjectURL(await (await call(path)).blob());
  const dialog = byId("report");
  const frame = html("iframe", { sandbox: "allow-scripts allow-downloads", title: "Report", src: url });
  frame.addEventListener("load", () => URL.revokeObjectURL(url));
  byId("report-title").textContent = `Report of model ${version}`;
  byId("save-report").onclick = attempt(() => download(path, `report-${version}.html`));
  dialog.querySelector("iframe")?.remove();
  dialog.showModal();
  dialog.append(frame);
}
