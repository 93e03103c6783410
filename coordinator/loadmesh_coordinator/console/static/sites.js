// Nodes, open invitations, budgets and links.
import { badge, button, counted, heading, hint, html, nothing, percent, svg, table, time, tone } from "./elements.js";

const MOST_NAMED = 16;

function remark(node, model) {
  if (node.asking) return hint("The run waits for its consent.");
  if (node.problem) return html("p", { class: "problem" }, `${node.problem}.`);
  if (!model || node.in_model) return null;
  if (node.founds) return hint(`Not in model ${model.version}. The next run takes it in.`);
  return node.join_cancelled && hint("Its join was cancelled or undone. The next run joins it.");
}

export function nodesPanel({ nodes, invitations, model }, { admin, remove }) {
  const invited = invitations.filter(({ used, name }) => !used && !nodes.some((node) => node.name === name));
  const rows = [...nodes, ...invited.map((one) => ({ ...one, state: one.expired ? "expired" : "invited" }))];
  const contact = (row) => {
    if (row.expires_at) return ["Valid until ", time(row.expires_at)];
    return row.state === "offline" ? ["Last heard ", time(row.last_contact)] : row.address || "Outbound only";
  };
  const columns = [
    ["Site", (row) => [html("b", {}, row.name), remark(row, model)], "name"],
    ["State", (row) => badge(row.asking ? "asking" : row.state)],
    ["Role", (row) => (row.expires_at ? "–" : row.founds ? "Founder" : "Transfer"), "minor"],
    ["Model", (row) => row.model_version || "–", "count minor"],
    ["Contact", contact, "quiet minor"],
  ];
  const removal = (row) => {
    const verb = row.expires_at ? "Withdraw" : "Remove";
    return button(verb, () => remove(row), { class: "small danger", "aria-label": `${verb} ${row.name}` });
  };
  if (admin) columns.push(["", removal, "count"]);
  return [heading("Nodes"), rows.length ? table(columns, rows) : nothing("No site yet. Invite the first city.")];
}

export function budgetsPanel({ nodes }) {
  const head = heading("Privacy budgets", hint("Over the last 365 days"));
  const rows = nodes.map(({ name, budget }) => ({ name, ...budget }));
  const known = (show) => (row) => (row.limits ? show(row) : "–");
  const epsilon = (value) => (value === "off" ? "no limit" : Math.round(100 * value) / 100);
  const exact = (row) => row.exact_runs > 0 && hint(`${counted(row.exact_runs, "exact run")}, which no ε covers`);
  const columns = [
    ["Site", (row) => [html("b", {}, row.name), exact(row)], "name"],
    ["", (row) => row.limits && html("progress", { value: row.share_spent, "aria-hidden": true }), "gauge"],
    ["Spent", known((row) => (row.limits.budget === "off" ? "–" : percent(row.share_spent))), "share"],
    ["ε so far", known((row) => epsilon(row.epsilon_spent)), "count minor"],
    ["Budget", known((row) => epsilon(row.limits.budget)), "count"],
    ["Room for a fit at ε", known((row) => (row.epsilon_left === null ? "any" : Math.floor(100 * row.epsilon_left) / 100)), "count minor"],
    ["Max ε of a run", known((row) => epsilon(row.limits.max_epsilon)), "count"],
  ];
  return [head, rows.length ? table(columns, rows) : nothing("Each site sets its own.")];
}

export function linksPanel({ nodes, links: { links, topology } }) {
  const shape = Array.isArray(topology) ? "listed links" : topology;
  const head = heading("Links", hint(`Topology: ${shape}`));
  if (!links.length) return [head, nothing("Links appear with the first run.")];
  const places = new Map(nodes.map(({ name }, i) => {
    const angle = (2 * Math.PI * (i + 0.5)) / nodes.length;
    return [name, { x: 82 * Math.sin(angle), y: -82 * Math.cos(angle) }];
  }));
  const edges = links.filter(({ sites }) => sites.every((site) => places.has(site))).map(({ sites, state, relayed }) => {
    const [from, to] = sites.map((site) => places.get(site));
    return svg("line", { x1: from.x, y1: from.y, x2: to.x, y2: to.y, class: relayed ? `${state} relayed` : state });
  });
  const dots = nodes.map(({ name, state }) => {
    const { x, y } = places.get(name);
    const label = svg("text", { x: x + Math.sign(x) * 11, y: y * 1.1 + 4, "text-anchor": x > 0 ? "start" : "end" },
      name.length > 11 ? `${name.slice(0, 10)}…` : name);
    const named = nodes.length <= MOST_NAMED;
    return svg("g", {}, svg("title", {}, `${name}: ${state}`),
      svg("circle", { cx: x, cy: y, r: named ? 7 : 3, class: tone(state) }), named && label);
  });
  const broken = links.filter(({ state }) => state !== "up");
  const relayed = links.filter((link) => link.relayed);
  const listed = [...new Set([...broken, ...relayed])];
  const columns = [
    ["Link", ({ sites }) => sites.join(" – "), "name"],
    ["State", ({ state }) => badge(state)],
    ["Way", (link) => (link.state === "cut" ? "–" : link.relayed ? "relayed" : "direct"), "quiet"],
  ];
  return [
    head,
    svg("svg", { viewBox: "-160 -112 320 224", role: "img", "aria-label": "The links between the nodes" }, edges, dots),
    hint(`${links.length - broken.length} of ${counted(links.length, "link")} up, in the graph of the latest run.`),
    relayed.length > 0 && hint(`${counted(relayed.length, "link")} relayed (dotted), sealed from end to end.`),
    listed.length > 0 && table(columns, listed),
  ];
}
