// What went wrong, shown where the user is looking and only for as long as it is news.
const REFUSAL_MS = 15_000;
const byId = (id) => document.getElementById(id);
let refusal;
let expiry;

export function sayRefusal(text) {
  clearTimeout(expiry);
  refusal?.replaceChildren();
  if (!text) return;
  refusal = document.querySelector("dialog[open] .alert") ?? byId("refusal");
  refusal.textContent = text;
  expiry = setTimeout(sayRefusal, REFUSAL_MS);
}

export function sayOutOfTouch(text) {
  const notice = byId("out-of-touch");
  // While this is so, or once it is over, a button's failure says nothing more.
  if (text || notice.textContent) byId("refusal").replaceChildren();
  // A screen reader would announce the same words again.
  if (notice.textContent !== text) notice.textContent = text;
}

// Resolves to whether the user pressed `verb`.
export function confirmed(title, text, verb, otherwise = "Keep") {
  const dialog = byId("confirm");
  byId("confirm-title").textContent = title;
  dialog.querySelector("p").textContent = text;
  dialog.querySelector(".close").textContent = otherwise;
  const yes = dialog.querySelector(".danger");
  yes.textContent = verb;
  yes.onclick = () => dialog.close("yes");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
