// What all dialogs share, inviting a city and removing a site.
import { call, post } from "./api.js";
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

export function setUpDialogs(changed, attempt) {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.querySelector(".close").addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => {
      dialog.querySelector(".alert")?.replaceChildren();
      dialog.querySelector("form")?.reset();
    });
  }
  const invite = byId("invite");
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
}

export async function removeSite({ name, expires_at: invited }) {
  const question = invited
    ? [`Withdraw the invitation of ${name}?`, "Its token stops working.", "Withdraw"]
    : [`Remove ${name}?`, "Its node is shut out at once, and needs a new invitation to return. Published models keep its contribution.", "Remove"];
  if (await confirmed(...question)) await call(`nodes/${encodeURIComponent(name)}`, { method: "DELETE" });
}
