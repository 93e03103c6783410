"""A meter's stored readings to its cleaned net load on the local clock, with an account of each repair.

Nothing here looks at another meter. `clock` is that of a Timeline, in minutes from the first midnight.
"""

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.compute.jit import bare, kernel, piece
from loadmesh.readings.clean import meter_cleaning as cleaning
from loadmesh.readings.clean.columns import (
    ACTIVE_HOURS,
    CLOCK_HOURS,
    CONFLICTS,
    COUNT,
    DAYS,
    DUPLICATES,
    EXPORTED,
    FIND_ZERO_RUNS,
    FIRST,
    GROUP,
    HOURS,
    IMPORTED,
    IS_CONSTANT,
    LAST,
    METERED,
    MINUTES,
    MISSING_HOURS,
    MULTIPLIED,
    NOT_MULTIPLIED,
    PASSES,
    PERIOD_END,
    PERIOD_START,
    READINGS,
    SIGN,
    SITE_STEP,
    SPIKES,
    START,
    THOUSANDTHS,
    TOO_COARSE,
    TRIM_PEAKS,
    TRIMMED,
    ZERO_RUN,
)  # fmt: skip
from loadmesh.readings.clean.meter_intervals import intervals as find_intervals
from loadmesh.readings.clean.meter_intervals import own_step
from loadmesh.readings.clean.meter_series import DAY

# A meter behind current transformers sees 6 A at most, on three phases of 230 V.
_MOST_SECONDARY_KW = 4.2
# Bit d is set if d divides both the index and 60.
_DIVISORS = np.array([sum(1 << d for d in range(1, 61) if 60 % d == 0 == n % d) for n in range(60)])


@bare
def _multiply(traits: Ints, sizes: Ints, powers: Floats, account: Floats) -> None:
    """Apply a transformer's ratio if the values are those of its secondary side, which are never large."""
    readings = large = 0
    for s in range(len(traits)):
        if traits[s, THOUSANDTHS] != 1000:
            readings += sizes[s, 1]
            for i in range(sizes[s, 1]):
                large += abs(powers[s, i]) > _MOST_SECONDARY_KW
    for s in range(len(traits) if readings else 0):
        is_due = 100 * large <= readings and traits[s, THOUSANDTHS] >= 2000
        if traits[s, THOUSANDTHS] != 1000:
            account[MULTIPLIED if is_due else NOT_MULTIPLIED] = 1
        for i in range(sizes[s, 1] if is_due else 0):
            powers[s, i] *= traits[s, THOUSANDTHS] / 1000


@piece(fastmath={"reassoc"})
def _count(start: int, minutes: int, passes: int, powers: Floats, account: Floats) -> None:
    """Enter a run's intervals in the account, but for those that are NaN."""
    known, imported, exported, first, last = 0, 0.0, 0.0, 0, len(powers) - 1
    for i in range(len(powers)):
        known += powers[i] == powers[i]
        imported += powers[i] if powers[i] > 0 else 0.0
        exported -= powers[i] if powers[i] < 0 else 0.0
    if known:
        while powers[first] != powers[first]:
            first += 1
        while powers[last] != powers[last]:
            last -= 1
        account[READINGS] += known * passes
        account[IMPORTED] += imported * (minutes * passes / 60)
        account[EXPORTED] += exported * (minutes * passes / 60)
        account[FIRST] = min(account[FIRST], start + first * minutes)
        account[LAST] = max(account[LAST], start + last * minutes)


@bare
def _before(minute: int, start: int, length: int, count: int) -> int:
    """How many of a run's intervals start before that minute."""
    return 0 if minute <= start else count if minute >= start + count * length else (minute - start - 1) // length + 1


@bare
def _spread(
    runs: Ints, powers: Floats, step: int, source: int, filled: int, settings: Ints, kept_days: Bools, is_cut: bool,
    load: Floats, sources: Ints, metered: Floats, account: Floats,
) -> int:  # fmt: skip
    """Lay one series over the slots of its channel, and count its energy unless another source got there first.

    The slots from `filled` on are empty. Returns that slot afterwards.
    """
    minutes, per_minute = len(kept_days) * DAY, 1 / step
    for r in range(len(runs)):
        start, length, passes, count = runs[r, START], runs[r, MINUTES], runs[r, PASSES], runs[r, COUNT]
        early = _before(settings[PERIOD_START], start, length, count)
        own, powers = powers[early : _before(settings[PERIOD_END], start, length, count)], powers[count:]
        start += early * length
        i, stop = _before(0, start, length, len(own)), _before(minutes, start, length, len(own))
        while i < stop:
            slot = int((start + i * length) * per_minute + 0.5)
            if slot >= filled and length == step and not (is_cut or settings[METERED]):
                rest, rest_load, rest_sources = own[i:stop], load[slot:], sources[slot:]
                for j in range(len(rest)):
                    rest_load[j], rest_sources[j] = rest[j], source * (rest[j] == rest[j])
                filled = slot + len(rest)
                break
            power = own[i]
            if is_cut and not kept_days[np.uint64(start + i * length) // np.uint64(DAY)]:
                own[i] = np.nan
            elif power == power and sources[np.uint64(slot)] not in (0, source):
                account[DUPLICATES if abs(load[slot] - power) <= 1e-5 * abs(power) else CONFLICTS] += 1
                own[i] = np.nan
            elif power == power and length < TOO_COARSE:
                end = min(minutes // step, slot + int(length * per_minute + 0.5))
                for at in range(np.uint64(slot), np.uint64(end)):
                    if settings[METERED]:
                        cell = 3 * (np.int64(at) * step // settings[SITE_STEP])
                        metered[cell + (power < 0)] += abs(power) * passes * step / 60
                        metered[cell + 2] = max(metered[cell + 2], passes, 1 + (sources[at] != 0))
                    load[at] = (load[at] + power) / 2 if sources[at] else power
                    sources[at] = source
                filled = max(filled, end)
            i += 1
        _count(start, length, passes, own, account)
    return filled


@bare
def _coverage(hourly: Floats, kept_days: Bools, account: Floats) -> None:
    seen = hours = active = days = expected = 0
    for i in range(len(hourly)):
        hours += hourly[i] == hourly[i]
        active += abs(hourly[i]) > 0
    first, last = account[FIRST] // 60, account[LAST] // 60
    for day in range(len(kept_days)):
        today = 0
        # Once every hour of the clock has been seen, one reading says all that is asked of a day.
        for hour in range(24):
            today |= (hourly[np.uint64(24 * day + hour)] == hourly[np.uint64(24 * day + hour)]) << hour
            if today and seen == (1 << 24) - 1:
                break
        seen |= today
        days += today != 0
        if kept_days[day] and first <= last:
            expected += max(min(24 * day + 23, int(last)) - max(24 * day, int(first)) + 1, 0)
    account[HOURS], account[ACTIVE_HOURS], account[DAYS] = hours, active, days
    account[MISSING_HOURS] = max(expected - hours, 0)
    for hour in range(24):
        account[CLOCK_HOURS] += seen >> hour & 1


@kernel(
    "void(f8[:, ::1], i8[::1], i8[:, ::1], f8[::1], i4[:, ::1], i8[::1], b1[::1], i4[:, ::1], f8[:, ::1], "
    "i4[:, :, ::1], i4[:, ::1], f8[:, ::1], i4[::1], f4[:, ::1], f4[:, ::1], f8[:, ::1])",
)
def reduce_meters(
    values: Floats, bounds: Ints, traits: Ints, scales: Floats, clock: Ints, settings: Ints, kept_days: Bools,
    whole: Ints, real: Floats, runs: Ints, sizes: Ints, powers: Floats, tally: Ints,
    hourly: Floats, intervals: Floats, accounts: Floats,
) -> None:  # fmt: skip
    """Meter m has the rows `bounds[m]` to `bounds[m + 1]` of `values`, whose columns are in time order.

    `whole` and `real` are three rows of scratch each, longer than the stamps and as the days' minutes.
    So are `runs` (channels, stamps, 4), `sizes` (channels, 2), `powers` (channels, stamps) and the zeroed `tally`.
    """
    # With `.all()`, loading this kernel would import SciPy's BLAS, which takes longer than reading a site.
    is_cut = False
    for is_kept in kept_days:
        is_cut |= not is_kept
    for m in range(len(bounds) - 1):
        account, first, count = accounts[m], bounds[m], bounds[m + 1] - bounds[m]
        account[FIRST], account[LAST] = np.inf, -np.inf
        divisors = _DIVISORS[settings[SITE_STEP] % 60 * settings[METERED]]
        for i in range(intervals.shape[1] * settings[METERED]):
            intervals[m, i] = 0
        meter_step = own_step(values[first : first + count], clock, whole[0], tally) if count > 1 else 0
        for s in range(count):
            sizes[s, 1] = 0
            sizes[s, 0] = find_intervals(
                values[first + s], clock, traits[first + s], scales[first + s], meter_step, whole, real, tally,
                runs[s], powers[s], account,
            )  # fmt: skip
            for r in range(sizes[s, 0]):
                sizes[s, 1] += runs[s, r, COUNT]
                divisors &= _DIVISORS[runs[s, r, START] % 60] & _DIVISORS[runs[s, r, MINUTES] % 60]
        _multiply(traits[first : first + count], sizes, powers, account)
        step = 60
        while not divisors >> step & 1:
            step -= 1
        slots = len(kept_days) * DAY // step
        net, channel, scratch, sources, channels = real[0], real[1], real[2], whole[0], whole[1]
        groups = filled = 0
        for i in range(slots if count == 0 else 0):
            net[i] = np.nan
        for s in range(count):
            trait = traits[first + s]
            load = channel if trait[GROUP] != traits[first, GROUP] else net
            if s == 0 or trait[GROUP] != traits[first + s - 1, GROUP]:
                groups, filled = groups + 1, 0
                for i in range(slots):
                    load[i], sources[i] = np.nan, 0
            filled = _spread(
                runs[s, : sizes[s, 0]], powers[s], step, s + 1, filled, settings, kept_days, is_cut, load, sources,
                intervals[m], account,
            )  # fmt: skip
            if count > 1 and (s == count - 1 or trait[GROUP] != traits[first + s + 1, GROUP]):
                for i in range(slots):
                    channels[i] = (sources[i] != 0) + (channels[i] if groups > 1 else 0)
                    if groups > 1 and sources[i]:
                        # Imports come first. A zero export says nothing of a slot whose import is missing.
                        alone = load[i] if trait[SIGN] > 0 or load[i] != 0 else np.nan
                        net[i] = net[i] + load[i] if net[i] == net[i] else alone
        if groups > 1:
            cleaning.open_gaps_of_channels(net, channels, slots, groups)
        if settings[FIND_ZERO_RUNS]:
            account[ZERO_RUN] = cleaning.longest_zero_run(net, slots) * step
        account[SPIKES] = cleaning.remove_spikes(net, slots, scratch)
        if settings[TRIM_PEAKS]:
            account[TRIMMED] = cleaning.trim_peaks(net, slots, scratch)
        account[IS_CONSTANT] = cleaning.is_constant(net, slots)
        cleaning.average(net, step, 60, scratch, hourly[m])
        if not settings[METERED]:
            cleaning.average(net, step, settings[SITE_STEP], scratch, intervals[m])
        _coverage(hourly[m], kept_days, account)
