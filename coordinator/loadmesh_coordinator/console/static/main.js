// Signing in, and keeping the panels up to date.
import { get, post, session } from "./api.js";
import { cautionAbout, onSubmit, removeSite, setUpDialogs } from "./dialogs.js";
import { button } from "./elements.js";
import { sayOutOfTouch, sayRefusal } from "./notices.js";
import { download, followHistory, openReport, setUpReading } from "./reading.js";
import { auditPanel, figuresPanel, modelPanel, modelsPanel } from "./records.js";
import { isActive, runPanel, runsPanel } from "./runs.js";
import { linksPanel, nodesPanel } from "./sites.js";

const PANELS = {
  figures: figuresPanel, run: runPanel, model: modelPanel, nodes: nodesPanel, links: linksPanel,
  models: modelsPanel, runs: runsPanel, audit: auditPanel,
};
const [BUSY_MS, IDLE_MS] = [400, 2000];
const MOST_ROWS = 1000;
const limits = { runs: 8, models: 8, audit: 12 };
const byId = (id) => document.getElementById(id);
let latest = {};
let timer;
let turn = 0;
let me;
let chosenRun;

// Wraps what a button does, so that a refusal is shown and the panels follow at once.
const attempt = (act) => async (...values) => {
  sayRefusal("");
  await act(...values).catch((error) => sayRefusal(error.message));
  refresh();
};

const actions = {
  admin: false,
  cancel: attempt((id) => post(`runs/${id}/cancel`)),
  remove: attempt(removeSite),
  showRun: attempt(async (id) => {
    chosenRun = id;
    byId("run").scrollIntoView({ block: "center" });
  }),
  openReport: attempt(openReport),
  saveModel: attempt((version) => download(`models/${version}`, `model-${version}.json`)),
  older: (list, rows) => rows.length === limits[list] && rows.length < MOST_ROWS && button("Show older", () => {
    limits[list] = Math.min(4 * limits[list], MOST_ROWS);
    refresh();
  }, { class: "small older" }),
};

async function fetchState() {
  me ??= await get("me");
  const [nodes, invitations, links, runs, models, audit] = await Promise.all(
    ["nodes", "invitations", "links", "runs", "models", "audit"].map((list) => get(limits[list] ? `${list}?limit=${limits[list]}` : list)),
  );
  const version = models[0]?.version;
  if (version && version !== latest.model?.version) {
    const [model, { synthetic }] = await Promise.all([get(`models/${version}`), get(`models/${version}/summary`)]);
    latest = { model, synthetic };
  }
  for (const invitation of invitations) invitation.expired = new Date(invitation.expires_at) < new Date();
  return { nodes, invitations, links, runs, models, audit, chosenRun, ...latest };
}

// Only what differs is replaced, so that a button in use, the focus and a scrolled table all stay put.
function draw(state) {
  actions.admin = me.role === "admin";
  cautionAbout(state.nodes);
  for (const [id, panel] of Object.entries(PANELS)) {
    const [shown, fresh] = [[...byId(id).children], panel(state, actions).filter(Boolean)];
    fresh.forEach((element, i) => {
      if (!shown[i]) byId(id).append(element);
      else if (!shown[i].isEqualNode(element)) shown[i].replaceWith(element);
    });
    for (const stale of shown.slice(fresh.length)) stale.remove();
  }
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  let pause = IDLE_MS;
  try {
    const state = await fetchState();
    if (mine !== turn) return;
    draw(state);
    sayOutOfTouch("");
    if (byId("console").hidden) enter();
    if (state.runs.some(isActive)) pause = BUSY_MS;
  } catch (error) {
    if (mine !== turn) return;
    if (error.status === 401) return signOut();
    sayOutOfTouch(`${error.message} What you see may be out of date; trying again.`);
  }
  timer = setTimeout(refresh, pause);
}

// Reloading leaves nothing of the session on the page.
function signOut() {
  history.replaceState(null, "");
  session.end();
  location.reload();
}

function enter() {
  byId("who").textContent = me.label === me.role ? me.label : `${me.label} · ${me.role}`;
  byId("actions").hidden = !actions.admin;
  byId("sign-in").reset();
  byId("sign-in").hidden = true;
  byId("account").hidden = byId("console").hidden = false;
  if (history.state) attempt(followHistory)();
}

setUpDialogs(() => {
  chosenRun = undefined;
  refresh();
}, attempt);
setUpReading(attempt);
byId("sign-out").addEventListener("click", signOut);
onSubmit(byId("sign-in"), async ({ token }) => {
  session.begin(token.trim());
  me = await get("me").catch((error) => {
    session.end();
    throw error.status === 401 ? new Error("That token is not valid here, or was revoked.") : error;
  });
  await refresh();
});
if (session.token) refresh();
else {
  byId("sign-in").hidden = false;
  byId("sign-in").elements.token.focus();
}
