// Signing in, and keeping the panels up to date.
import { get, post, session } from "./api.js";
import { onSubmit, removeSite, setUpDialogs } from "./dialogs.js";
import { compare } from "./diff.js";
import { button } from "./elements.js";
import { sayOutOfTouch, sayRefusal } from "./notices.js";
import { download, followHistory, openReport, setUpReading } from "./reading.js";
import { auditPanel, figuresPanel } from "./records.js";
import { isActive, runPanel, runsPanel } from "./runs.js";
import { editSchedule, endSchedule, schedulePanel, setUpSchedule } from "./schedule.js";
import { budgetsPanel, linksPanel, nodesPanel } from "./sites.js";
import { cautionAbout, setUpStart } from "./start.js";
import { decide, draftPanel, modelPanel, modelsPanel, rename, setUpRenaming } from "./versions.js";

const PANELS = {
  figures: figuresPanel, draft: draftPanel, run: runPanel, model: modelPanel, nodes: nodesPanel, links: linksPanel,
  budgets: budgetsPanel, schedule: schedulePanel, models: modelsPanel, runs: runsPanel, audit: auditPanel,
};
const [BUSY_MS, IDLE_MS] = [400, 2000];
const MOST_ROWS = 1000;
const limits = { runs: 8, models: 8, audit: 12 };
const byId = (id) => document.getElementById(id);
let held = new Map();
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
  compare: attempt(compare),
  decide: attempt((decision, version) => decide(decision, version, held.get("draft")?.model)),
  rename: attempt(rename),
  editSchedule: attempt(editSchedule),
  endSchedule: attempt(endSchedule),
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

// A version never changes, so it is fetched once.
async function contentsOf({ state, version, created_at: made }) {
  if (held.get(state)?.made === made && held.get(state).model.version === version) return [state, held.get(state)];
  const [model, { synthetic }] = await Promise.all([get(`models/${version}`), get(`models/${version}/summary`)]);
  return [state, { model, synthetic, made }];
}

async function fetchState() {
  me ??= await get("me");
  const [nodes, invitations, links, runs, models, audit, schedule, current] = await Promise.all(
    ["nodes", "invitations", "links", "runs", "models", "audit", "schedule", "models?current=true"]
      .map((list) => get(limits[list] ? `${list}?limit=${limits[list]}` : list)),
  );
  held = new Map(await Promise.all(current.map(contentsOf)));
  for (const invitation of invitations) invitation.expired = new Date(invitation.expires_at) < new Date();
  return { nodes, invitations, links, runs, models, audit, schedule, chosenRun, ...held.get("in force"), draft: held.get("draft")?.model };
}

// Only what differs is replaced, so that a button in use, the focus and a scrolled table all stay put.
function draw(state) {
  actions.admin = me.role === "admin";
  cautionAbout(state);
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

function changed() {
  chosenRun = undefined;
  refresh();
}

for (const setUp of [setUpDialogs, setUpStart, setUpRenaming, setUpSchedule]) setUp(changed, attempt);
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
