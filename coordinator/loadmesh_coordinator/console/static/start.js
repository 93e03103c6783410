// Starting a run. Only what the operator chose is sent, so that the rest stays as in the last run.
import { get, post } from "./api.js";
import { onSubmit } from "./dialogs.js";
import { html, percent } from "./elements.js";

const TYPING_MS = 250;
const byId = (id) => document.getElementById(id);
const form = byId("start").querySelector("form");
let turn = 0;
let typing;

function request() {
  const read = (name, text) => {
    if (form.elements[name].type === "checkbox") return true;
    if (text === "auto") return null;
    return Number.isFinite(Number(text)) ? Number(text) : text;
  };
  const given = [...new FormData(form)].map(([name, text]) => [name, text.trim().toLowerCase()]).filter(([, text]) => text);
  return Object.fromEntries(given.map(([name, text]) => [name, read(name, text)]));
}

function describe(quote) {
  const kind = quote.kind === "update"
    ? ["An update.", "The segments keep their numbers and names."]
    : ["A fit.", `It starts a new generation${quote.resumes ? ", from the published basis and summary" : ""}.`];
  const share = quote.most_share ? `, which is ${percent(quote.most_share)} of the smallest budget` : "";
  const leftOut = Object.entries(quote.reasons).map(([site, why]) => `${site} is left out: it ${why}.`).join(" ");
  const trouble = quote.obstacle ?? leftOut;
  return [
    html("p", {}, html("b", {}, kind[0]), ` ${kind[1]}`),
    quote.most_epsilon
      ? html("p", {}, `It costs each site at most ε = ${quote.most_epsilon}${share}.`)
      : html("p", {}, html("b", {}, "Not private."), " Each site sends exact sums, with no noise."),
    html("p", { class: trouble ? "problem" : "" }, trouble || "It fits every site's limits."),
  ];
}

// Start is offered only for what the quote on show is about.
function awaitQuote() {
  clearTimeout(typing);
  form.querySelector(".primary").disabled = true;
  form.querySelector(".alert").textContent = "";
  return ++turn;
}

async function showQuote() {
  const mine = awaitQuote();
  const quote = await post("quotes", request()).catch((error) => ({ obstacle: error.message }));
  if (mine !== turn) return quote;
  byId("quote").replaceChildren(...quote.kind ? describe(quote) : [html("p", { class: "problem" }, quote.obstacle)]);
  form.querySelector(".primary").disabled = Boolean(quote.obstacle);
  return quote;
}

// The solvers come from the API's own description, so that this list cannot fall behind.
async function listSolvers(select) {
  if (select.length) return;
  const { components } = await get("../../openapi.json");
  const { solver } = Object.entries(components.schemas).find(([name]) => name.startsWith("RunRequest"))[1].properties;
  select.replaceChildren(new Option("", ""), ...solver.enum.map((name) => new Option(name)));
}

export function setUpStart(changed, attempt) {
  const { epsilon, quorum, solver } = form.elements;
  const showRemembered = ({ request: asked }) => {
    for (const field of [epsilon, quorum]) if (asked && !field.value) field.placeholder = asked[field.name] ?? "auto";
    if (asked && !solver.value) solver.options[0].text = `${asked.solver} (kept)`;
  };
  byId("open-run").addEventListener("click", attempt(async () => {
    await listSolvers(solver);
    showRemembered(await showQuote());
    byId("start").showModal();
  }));
  form.addEventListener("input", () => {
    awaitQuote();
    typing = setTimeout(() => showQuote().then(showRemembered), TYPING_MS);
  });
  onSubmit(form, async () => {
    await post("runs", request());
    byId("start").close();
    changed();
  });
}

const FEW_SITES = {
  1: "With one site the model describes that site alone, and whoever reads it sees that site's totals.",
  2: "With two sites each can work out the other's totals, by taking its own from the model's.",
};

// What a run would mean with the sites and the versions as they stand.
export function cautionAbout({ nodes, model, draft }) {
  const founders = nodes.filter((node) => node.founds);
  const away = founders.filter(({ state }) => state === "offline").map(({ name }) => name);
  const absence = `Not in contact: ${away.join(", ")}. The run goes on without them only if a quorum is left: by default a majority, and at least three.`;
  form.elements.k.placeholder = model?.k ?? "Automatic";
  byId("caution").textContent = [
    FEW_SITES[founders.length], away.length > 0 && absence, draft && `Its result takes the place of model ${draft.version}, the draft.`,
  ].filter(Boolean).join(" ");
}
