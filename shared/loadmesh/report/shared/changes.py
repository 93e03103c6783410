"""What changed since the last model."""

import numpy as np

from loadmesh.model.record import Changes, Model
from loadmesh.report.page.blocks import SHOWN_ROWS, Column, Note, Section, Table
from loadmesh.report.page.wording import counted, percent
from loadmesh.report.shared.segments import ERRORS_SHOWN


def changes_note(model: Model, here: str = "") -> Note | None:
    """`here` says who moved at this site, in place of the federation's count."""
    changes = model.changes
    if changes is None:
        if here:
            return Note("What changed", here)
        joined = f" {counted(len(model.transferred), 'sites')} joined after the fit." * bool(model.transferred)
        if model.generation > 1 or model.cohorts:
            return Note("What changed is not known", f"Who moved was not counted for this model.{joined}")
        return (
            Note("The first segments", f"There are no earlier ones to compare with.{joined}") if model.version else None
        )
    text = here or _who_moved(changes)
    since = f"since model {changes.since}" if changes.since else "since last time"
    if changes.refit_advised:
        why = "Habits have drifted" if (changes.drift or 0) >= 1 else "A segment has dwindled"
        return Note("A refit is due", f"{text} {why} since the segments were fitted.", "caution")
    if changes.drift is not None:
        return Note(f"Updated {since}", f"{text} No refit is due.")
    return Note(f"Fitted afresh {since}" if model.version else f"What changed {since}", text)


def _who_moved(changes: Changes) -> str:
    if not np.sum(changes.moves):
        return "Too few customers were in both to say who moved."
    said = f"{percent(changes.moved)} of the customers changed segment"
    if not changes.moved_error:
        return f"{said}."
    return (
        f"About {said}, or up to {percent(min(changes.moved + ERRORS_SHOWN * changes.moved_error, 1))} given the noise."
    )


def changes_section(model: Model) -> Section | None:
    if not (changes := model.changes):
        return None
    moves, error = np.array(changes.moves), ERRORS_SHOWN * changes.moves_error
    np.fill_diagonal(moves, 0)
    was, now = np.nonzero(moves > error)
    order = np.argsort(-moves[was, now], kind="stable")
    columns = [
        Column("From", "segment", [old if old < model.k else None for old in was[order].tolist()]),
        Column("To", "segment", now[order].tolist()),
        Column("Customers", "count", moves[was, now][order].tolist()),
    ]
    caption = "Of the founding sites' customers."
    caption += f" Each count is good to ±{error:,.0f}, and smaller ones are left out." * bool(error)
    caption += " A dash is a segment that no longer exists." * (len(moves) > model.k)
    lead = "" if changes.drift is None else f"Drift since the fit is {changes.drift:.2f}. From 1, a refit is due."
    table = Table("The largest moves", caption, columns, shown=SHOWN_ROWS // 2)
    return Section("changes", "Changes", "Who moved", lead, [table])
