"""Dates far from those of the site at large: a clock that was reset, or a mistyped year."""

import numpy as np

from loadmesh.arrays import Bools, Ints
from loadmesh.errors import InputError, option
from loadmesh.readings.findings import Notes
from loadmesh.readings.formats.stamps import date_of
from loadmesh.readings.grid.jury import Jury, most

# A stretch of dates is stray if it has a small share of the readings, and is brief or very far from the rest.
_STRAY_SHARE, _APART_DAYS, _BRIEF_DAYS, _FAR_DAYS = 0.01, 31, 2, 366
_LONGEST_PAUSE_DAYS = 5 * 366


def usual_span(firsts: Ints, lasts: Ints) -> tuple[int, int]:
    """From the meters' first and last days, without the tenth of them that reach furthest, and at least one."""
    beyond = max(len(firsts) // 10, int(len(firsts) > 2))
    first, last = int(np.sort(firsts)[beyond]), int(np.sort(lasts)[-1 - beyond])
    return (first, last) if most((firsts <= last) & (lasts >= first)) else (int(firsts.min()), int(lasts.max()))


def strays(columns: Ints, day: Ints, counts: Ints, jury: Jury, notes: Notes, name: str) -> Bools:
    """For each of the columns, given its day and its number of readings."""
    days, places = np.unique(day, return_inverse=True)
    if not counts.any() or (days[-1] - days[0] <= _FAR_DAYS and (np.diff(days) <= _APART_DAYS).all()):
        return np.zeros(len(day), np.bool_)
    heard = jury.groups(dict(zip(columns.tolist(), places.tolist(), strict=True)), len(days))
    if not len(heard):
        return np.zeros(len(day), np.bool_)
    totals = heard.sum(axis=1, keepdims=True)
    is_stray = _in_stray_stretch(days, (heard / totals).sum(axis=0) * np.median(totals))
    held = [own for row in heard if len(own := days[(row > 0) & ~is_stray])]
    first, last = usual_span(np.array([own[0] for own in held]), np.array([own[-1] for own in held]))
    is_stray |= (days < first - _FAR_DAYS) | (days > last + _FAR_DAYS)
    readings = np.bincount(places, counts)
    lost, kept = days[is_stray & (readings > 0)], days[~is_stray & (readings > 0)]
    examples = lost[np.diff(lost, prepend=-_FAR_DAYS) > _APART_DAYS]
    notes.add("stray_stamps", int(readings[is_stray].sum()), map(str, map(date_of, examples)))
    for pause in np.flatnonzero(np.diff(kept) > _LONGEST_PAUSE_DAYS):
        raise InputError(
            f"{name} has readings up to {date_of(kept[pause])}, and then none until {date_of(kept[pause + 1])}. "
            f"Correct the dates, or choose a period with {option('start')} and {option('end')}."
        )
    return is_stray[places]


def _in_stray_stretch(days: Ints, weights: Ints) -> Bools:
    stretches = np.split(np.arange(len(days)), np.flatnonzero(np.diff(days) > _APART_DAYS) + 1)
    sizes = [weights[stretch].sum() for stretch in stretches]
    small = max(_STRAY_SHARE * sum(sizes), min(3, max(sizes) / 10))
    main = np.concatenate(
        [days[stretch] for stretch, size in zip(stretches, sizes, strict=True) if size > small or size == max(sizes)]
    )
    is_stray = np.zeros(len(days), np.bool_)
    for stretch in stretches:
        distance = max(main[0] - days[stretch[-1]], days[stretch[0]] - main[-1])
        is_stray[stretch] = distance > 0 and (len(stretch) <= _BRIEF_DAYS or distance > _FAR_DAYS)
    return is_stray
