// Inviting a city, starting a run and removing a site.
import { call, get, post } from "./api.js";
import { html, time } from "./elements.js";
import { confirmed } from "./notices.js";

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
  issued.querySelector("textarea").value = invitation ? invitation.token : "";
  byId("copy").textContent = "Copy";
  if (!invitation) return;
  issued.querySelector(".hint").replaceChildren(
    `Send this to ${invitation.name} over a private channel. It is shown only now, and works once until `,
    time(invitation.expires_at), ".",
  );
  issued.querySelector("textarea").select();
}

async function issue(request) {
  try {
    return await post("invitations", { ...request, replace: false });
  } catch (error) {
    if (error.status !== 412) throw error;
    return await confirmed(`Invite ${request.name} again?`, error.message, "Replace the token") && post("invitations", request);
  }
}

// The solvers come from the API's own description, so that this list cannot fall behind.
async function listSolvers(select) {
  if (select.length) return;
  const { components } = await get("../../openapi.json");
  const { solver } = Object.entries(components.schemas).find(([name]) => name.startsWith("RunRequest"))[1].properties;
  select.replaceChildren(...solver.enum.map((name) => new Option(name, name, name === solver.default, name === solver.default)));
}

export function setUpDialogs(changed, attempt) {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.querySelector(".close").addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => {
      dialog.querySelector(".alert")?.replaceChildren();
      dialog.querySelector("form")?.reset();
    });
  }
  const [invite, start] = [byId("invite"), byId("start")];
  byId("open-invite").addEventListener("click", attempt(async () => invite.showModal()));
  invite.addEventListener("close", () => showIssued(null));
  byId("copy").addEventListener("click", () => navigator.clipboard.writeText(invite.querySelector("textarea").value).then(
    () => { byId("copy").textContent = "Copied"; },
    () => invite.querySelector("textarea").select(),
  ));
  onSubmit(invite.querySelector("form"), async ({ name, hours, founder }) => {
    showIssued(await issue({ name: name.trim(), hours: Number(hours), founder: Boolean(founder) }));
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

export async function removeSite({ name, expires_at: invited }) {
  const question = invited
    ? [`Withdraw the invitation of ${name}?`, "Its token stops working.", "Withdraw"]
    : [`Remove ${name}?`, "Its node is shut out at once, and needs a new invitation to return. Published models keep its contribution.", "Remove"];
  if (await confirmed(...question)) await call(`nodes/${encodeURIComponent(name)}`, { method: "DELETE" });
}

const FEW_SITES = [
  "No site has enrolled yet.",
  "With one site the model describes that site alone, and whoever reads it sees that site's totals.",
  "With two sites each can work out the other's totals, by taking its own from the model's.",
];

// What a run would mean with the sites as they stand.
export function cautionAbout(nodes) {
  const founders = nodes.filter((node) => node.founds);
  const away = founders.filter(({ state }) => state === "offline").map(({ name }) => name);
  const absence = `Not in contact: ${away.join(", ")}. The run goes on without them only if a majority is left, and at least three.`;
  byId("caution").textContent = [FEW_SITES[founders.length], away.length > 0 && absence].filter(Boolean).join(" ");
}
