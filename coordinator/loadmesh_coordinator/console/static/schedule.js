// Runs that start by themselves.
import { call, put } from "./api.js";
import { onSubmit } from "./dialogs.js";
import { button, heading, hint, html, nothing, time } from "./elements.js";
import { confirmed } from "./notices.js";

const dialog = document.getElementById("timetable");
const form = dialog.querySelector("form");

export function schedulePanel({ schedule }, { admin, editSchedule, endSchedule }) {
  // A button is kept while it looks the same, so it carries the schedule that it edits.
  const edit = button(schedule ? "Change" : "Set", () => editSchedule(schedule), { "aria-label": "Set the schedule", value: JSON.stringify(schedule) });
  const end = schedule && button("End", endSchedule, { class: "small danger", "aria-label": "End the schedule" });
  const head = heading("Schedule", admin && html("p", { class: "buttons" }, end, edit));
  if (!schedule) return [head, nothing("No runs are scheduled.")];
  return [
    head,
    html("p", { class: "outcome" }, "Next run ", time(schedule.next_run)),
    hint([html("code", {}, schedule.cron), ` in ${schedule.timezone}`]),
    hint(schedule.draft ? "Each result waits for approval." : "Each result goes into force at once."),
  ];
}

export async function editSchedule(schedule) {
  const { cron, timezone, draft } = form.elements;
  cron.value = schedule?.cron ?? "";
  timezone.value = schedule?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  draft.checked = Boolean(schedule?.draft);
  dialog.showModal();
}

export async function endSchedule() {
  if (await confirmed("End the schedule?", "No run will start by itself.", "End")) await call("schedule", { method: "DELETE" });
}

export function setUpSchedule(changed) {
  onSubmit(form, async ({ cron, timezone, draft }) => {
    await put("schedule", { cron: cron.trim(), timezone: timezone.trim(), draft: Boolean(draft) });
    dialog.close();
    changed();
  });
}
