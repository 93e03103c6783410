"""A meter's stored readings to its cleaned net load on the local clock, with an account of each repair.

Nothing here looks at another meter. `clock` is that of a Timeline, in minutes from the first midnight.
"""

import numpy as np

from loadmesh.arrays import Bools, Floats, Ints
from loadmesh.compute.jit import kernel
from loadmesh.readings.clean import meter_cleaning as cleaning
from loadmesh.readings.clean import meter_series as series
from loadmesh.readings.clean.meter_series import DAY
from loadmesh.readings.grid.clock import FLAGS, INSTANT, IS_NAIVE, IS_REPEATED, LENGTH, LOCAL

# Columns of `traits`. Series with one GROUP are the same channel from different sources, and are adjacent.
# THOUSANDTHS is a multiplier that the values may or may not include.
SIGN, GROUP, IS_POWER, STAMPS, COUNTING, IS_TARIFF, THOUSANDTHS = range(7)
STARTS, ENDS, STARTS_OF_NUMBERED = range(3)
NEVER, IF_CLEAR, UNLESS_CLEARLY_NOT, ALWAYS = range(4)
# Entries of `settings`.
PERIOD_START, PERIOD_END, SITE_STEP, TRIM_PEAKS, FIND_ZERO_RUNS, METERED = range(6)
# Columns of `account`.
(
    READINGS, IMPORTED, EXPORTED, FIRST, LAST, STEP, STEP_CHANGES, DUPLICATES, CONFLICTS, PLACEHOLDERS, REGISTERS,
    NOT_REGISTERS, DOUBTFUL, RESETS, BLIPS, SPIKES, TRIMMED, ZERO_RUN, HOURS, ACTIVE_HOURS, CLOCK_HOURS, DAYS,
    MISSING_HOURS, IS_CONSTANT, SKIPPED_ZEROS, STALLS, MULTIPLIED, NOT_MULTIPLIED, ACCOUNT_SIZE,
) = range(29)  # fmt: skip

TOO_COARSE = 90
# A meter behind current transformers sees 6 A at most, on three phases of 230 V.
_MOST_SECONDARY_KW = 4.2
# Bit d is set if d divides both the index and 60.
_DIVISORS = np.array([sum(1 << d for d in range(1, 61) if 60 % d == 0 == n % d) for n in range(60)])


@kernel()
def _sort(times: Ints, columns: Ints, n: int) -> None:
    """By insertion, as no stamp is more than a day from its place."""
    for i in range(n):
        time, column, j = times[i], columns[i], i
        while j and times[j - 1] > time:
            times[j], columns[j] = times[j - 1], columns[j - 1]
            j -= 1
        times[j], columns[j] = time, column


@kernel()
def _share_offsets(clock: Ints, times: Ints, columns: Ints, n: int) -> None:
    """Put stamps with no offset on the clock of the meter's stamp before them."""
    offset = 0
    for i in range(n - 1, -1, -1):
        offset = offset if clock[FLAGS, columns[i]] & IS_NAIVE else clock[LOCAL, columns[i]] - times[i]
        times[i] = clock[LOCAL, columns[i]]
    _sort(times, columns, n)
    for i in range(n):
        offset = offset if clock[FLAGS, columns[i]] & IS_NAIVE else times[i] - clock[INSTANT, columns[i]]
        times[i] -= offset
    _sort(times, columns, n)


@kernel()
def _opening(clock: Ints, column: int, before: int, length: int) -> int:
    """The local start of an interval, from its end. One that ends as clocks change ran on the clock from before."""
    end, step = clock[LOCAL, column], clock[LOCAL, column] - clock[LOCAL, before]
    if step == length:
        return end - length
    if clock[FLAGS, column] & IS_NAIVE:
        follows_skip = end % 60 == 0 and end % DAY > 0 and clock[FLAGS, column] >> (end % DAY // 60 - 1) & 1
        return end - length - 60 * (follows_skip != 0 and step == 60 + length)
    elapsed = clock[INSTANT, column] - clock[INSTANT, before]
    return end - length - (step - elapsed) * (abs(step - elapsed) == 60 and elapsed <= 60)


@kernel()
def _is_skipped(clock: Ints, column: int, ends: bool) -> bool:
    """An interval that ends as clocks go forward may bear the time before the change, or the one after."""
    minute, hours = clock[LOCAL, column] % DAY, clock[FLAGS, column]
    return bool(hours >> minute // 60 & 1) or (ends and minute > 0 and bool(hours >> (minute - 1) // 60 & 1))


@kernel()
def _present(
    row: Floats, clock: Ints, ends: bool, times: Ints, columns: Ints, values: Floats, seconds: Floats, account: Floats
) -> int:
    """Collect the row's readings, one for each instant. `seconds` gets the repeated hour's other value, or NaN."""
    count = naive = 0
    for c in range(len(row)):
        naive += clock[FLAGS, c] & IS_NAIVE != 0
    is_mixed = 0 < naive < len(row)
    if is_mixed:
        naive = 0
        for c in range(len(row)):
            times[np.uint64(count)], columns[np.uint64(count)] = clock[INSTANT, c], c
            is_read = row[c] == row[c]
            count += is_read
            naive += is_read & (clock[FLAGS, c] & IS_NAIVE != 0)
        if 0 < naive < count:
            _share_offsets(clock, times, columns, count)
    n, previous = 0, -(1 << 30)
    for i in range(count if is_mixed else len(row)):
        c = columns[i] if is_mixed else i
        value, time = row[np.uint64(c)], times[i] if is_mixed else clock[INSTANT, i]
        if value != value:
            continue
        if abs(value) >= 9999 and (value == -9999 or abs(value) == 99999 or abs(value) == 999999):
            account[PLACEHOLDERS] += 1
        elif value == 0 and clock[FLAGS, c] & IS_NAIVE - 1 and _is_skipped(clock, c, ends):
            account[SKIPPED_ZEROS] += 1
        elif time != previous:
            previous = time
            at = np.uint64(n)
            times[at], columns[at], values[at], seconds[at] = previous, c, value, np.nan
            n += 1
        elif clock[FLAGS, c] & IS_REPEATED and seconds[n - 1] != seconds[n - 1]:
            seconds[n - 1] = value
        elif 0 < clock[LENGTH, columns[n - 1]] < clock[LENGTH, c]:
            # A longer interval with the same start is the sum of the finer ones.
            continue
        elif value == values[n - 1] or value == seconds[n - 1]:
            account[DUPLICATES] += 1
        else:
            account[CONFLICTS] += 1
            values[n - 1] = value if abs(value) > abs(values[n - 1]) else values[n - 1]
    return n


@kernel()
def _is_register(times: Ints, values: Floats, n: int, counting: int, account: Floats) -> bool:
    if counting in (NEVER, ALWAYS):
        return counting == ALWAYS
    verdict = series.judge_register(times, values, n)
    if verdict in (series.REGISTER, series.INTERVAL_VALUES):
        account[NOT_REGISTERS] += verdict == series.INTERVAL_VALUES
        return verdict == series.REGISTER
    account[DOUBTFUL] += verdict == series.DOUBTFUL and counting == IF_CLEAR
    return counting == UNLESS_CLEARLY_NOT


@kernel()
def _own_step(rows: Floats, clock: Ints, times: Ints, tally: Ints) -> int:
    """The step of a meter's channels taken together, for one that has too few readings to show it."""
    n = 0
    for c in range(rows.shape[1]):
        for s in range(len(rows)):
            if rows[s, c] == rows[s, c] and (n == 0 or times[n - 1] != clock[INSTANT, c]):
                times[n] = clock[INSTANT, c]
                n += 1
                break
    return series.usual_step(times, n, tally)


@kernel()
def _intervals(
    row: Floats, clock: Ints, trait: Ints, scale: float, own_step: int, whole: Ints, real: Floats, tally: Ints,
    starts: Ints, lengths: Ints, powers: Floats, passes: Ints, account: Floats,
) -> int:  # fmt: skip
    """Fill each reading's local start, minutes and signed kW, and how often the clock passes through it."""
    times, columns, steps, values, seconds = whole[0], whole[1], whole[2], real[0], real[1]
    n = _present(row, clock, trait[STAMPS] == ENDS, times, columns, values, seconds, account)
    if n == 0:
        return 0
    usual = series.usual_step(times, n, tally)
    if usual == 0 or (trait[IS_TARIFF] and usual > 60):
        usual = own_step or usual or 60
    account[STEP] = min(account[STEP], usual) if account[STEP] else usual
    sign = trait[SIGN]
    if _is_register(times, values, n, trait[COUNTING], account):
        account[REGISTERS] += 1
        for i in range(n):
            values[i] = seconds[i] if seconds[i] < values[i] else values[i]
        signed = series.runs_backwards(times, values, n)
        left = n if signed else series.drop_blips(times, columns, values, n)
        account[BLIPS] += n - left
        moving = left if signed else series.drop_stalls(times, columns, values, left, seconds)
        account[STALLS] += left - moving
        left = moving
        account[RESETS] += series.take_differences(times, values, left, signed, seconds)
        for i in range(left - 1):
            starts[i] = clock[LOCAL, columns[i]] + (usual if trait[STAMPS] == STARTS_OF_NUMBERED else 0)
            lengths[i], passes[i] = times[i + 1] - times[i], 1
            powers[i] = sign * values[i] * scale * 60 / lengths[i]
        return left - 1
    account[STEP_CHANGES] += series.measure_steps(times, n, usual, steps)
    ends, is_power = trait[STAMPS] == ENDS, trait[IS_POWER]
    last_length, factor = 0, 0.0
    for i in range(n):
        twice = seconds[i] == seconds[i]
        value = (values[i] + seconds[i]) / 2 if twice else values[i]
        column, before = np.uint64(columns[i]), np.uint64(max(i - 1, 0))
        length = steps[before] if ends else steps[i]
        if clock[LENGTH, column]:
            room = abs(times[before if ends else np.uint64(min(i + 1, n - 1))] - times[i])
            length = min(clock[LENGTH, column], room or clock[LENGTH, column])
        starts[i] = _opening(clock, column, np.uint64(columns[before]), length) if ends else clock[LOCAL, column]
        lengths[i], passes[i] = length, 1 + twice
        if length != last_length:
            last_length, factor = length, scale if is_power else scale * 60 / length
        # Some files write exports as negative numbers, and some as positive ones.
        powers[i] = (value if sign > 0 else -abs(value)) * factor
    return n


@kernel()
def _multiply(traits: Ints, timing: Ints, powers: Floats, account: Floats) -> None:
    """Apply a transformer's ratio if the values are those of its secondary side, which are never large."""
    readings = large = 0
    for s in range(len(traits)):
        if traits[s, THOUSANDTHS] != 1000:
            readings += timing[s, 0, -1]
            for i in range(timing[s, 0, -1]):
                large += abs(powers[s, i]) > _MOST_SECONDARY_KW
    for s in range(len(traits) if readings else 0):
        is_due = 100 * large <= readings and traits[s, THOUSANDTHS] >= 2000
        if traits[s, THOUSANDTHS] != 1000:
            account[MULTIPLIED if is_due else NOT_MULTIPLIED] = 1
        for i in range(timing[s, 0, -1] if is_due else 0):
            powers[s, i] *= traits[s, THOUSANDTHS] / 1000


@kernel()
def _spread(
    starts: Ints, lengths: Ints, powers: Floats, passes: Ints, n: int, step: int, source: int, settings: Ints,
    kept_days: Bools, load: Floats, sources: Ints, metered: Floats, account: Floats,
) -> None:  # fmt: skip
    """Lay one series over the slots of its channel, and count its energy unless another source got there first."""
    slots, per_minute = len(kept_days) * DAY // step, 1 / step
    readings, imported, exported, first, last = 0, 0.0, 0.0, 1 << 30, -(1 << 30)
    period_start, period_end = settings[PERIOD_START], settings[PERIOD_END]
    # With `.all()`, loading this kernel would import SciPy's BLAS, which takes longer than reading a site.
    is_cut = False
    for is_kept in kept_days:
        is_cut |= not is_kept
    for i in range(n):
        start, length, power = starts[i], lengths[i], powers[i]
        if not period_start <= start < period_end or power != power:
            continue
        if 0 <= start < len(kept_days) * DAY:
            if is_cut and not kept_days[np.uint64(start) // np.uint64(DAY)]:
                continue
            slot = int(start * per_minute + 0.5)
            if sources[np.uint64(slot)] not in (0, source):
                account[DUPLICATES if abs(load[slot] - power) <= 1e-5 * abs(power) else CONFLICTS] += 1
                continue
            end = slot + 1
            if length != step:
                end = min(slots, slot + int(length * per_minute + 0.5)) if length < TOO_COARSE else slot
            while slot < end:
                at = np.uint64(slot)
                if settings[METERED]:
                    cell = 3 * (slot * step // settings[SITE_STEP])
                    metered[cell + (power < 0)] += abs(power) * passes[i] * step / 60
                    metered[cell + 2] = max(metered[cell + 2], passes[i], 1 + (sources[at] != 0))
                load[at] = (load[at] + power) / 2 if sources[at] else power
                sources[at] = source
                slot += 1
        energy = power * (length * passes[i])
        imported, exported = imported + max(energy, 0.0), exported + max(-energy, 0.0)
        readings, first, last = readings + passes[i], min(first, start), max(last, start)
    account[READINGS] += readings
    account[IMPORTED] += imported / 60
    account[EXPORTED] += exported / 60
    account[FIRST], account[LAST] = min(account[FIRST], first), max(account[LAST], last)


@kernel()
def _coverage(hourly: Floats, kept_days: Bools, account: Floats) -> None:
    seen = hours = active = 0
    for day in range(len(kept_days)):
        today = 0
        for hour in range(24):
            value = hourly[np.uint64(24 * day + hour)]
            today |= (value == value) << hour
            hours += value == value
            active += abs(value) > 0
        seen |= today
        account[DAYS] += today != 0
        if kept_days[day]:
            inside = min(24 * day + 23, account[LAST] // 60) - max(24 * day, account[FIRST] // 60) + 1
            account[MISSING_HOURS] += max(inside, 0)
    account[MISSING_HOURS] = max(account[MISSING_HOURS] - hours, 0)
    account[HOURS], account[ACTIVE_HOURS] = hours, active
    for hour in range(24):
        account[CLOCK_HOURS] += seen >> hour & 1


@kernel(
    "void(f8[:, ::1], i8[::1], i8[:, ::1], f8[::1], i4[:, ::1], i8[::1], b1[::1], i4[:, ::1], f8[:, ::1], "
    "i4[:, :, ::1], f8[:, ::1], i4[::1], f4[:, ::1], f4[:, ::1], f8[:, ::1])"
)
def reduce_meters(
    values: Floats, bounds: Ints, traits: Ints, scales: Floats, clock: Ints, settings: Ints, kept_days: Bools,
    whole: Ints, real: Floats, timing: Ints, powers: Floats, tally: Ints,
    hourly: Floats, intervals: Floats, accounts: Floats,
) -> None:  # fmt: skip
    """Meter m has the rows `bounds[m]` to `bounds[m + 1]` of `values`, whose columns are in time order.

    `whole` and `real` are three rows of scratch each, longer than the stamps and as the days' minutes.
    `timing` (channels, 3, stamps + 1), `powers` (channels, stamps) and the zeroed `tally` are scratch too.
    """
    for m in range(len(bounds) - 1):
        account, first, count = accounts[m], bounds[m], bounds[m + 1] - bounds[m]
        account[FIRST], account[LAST] = np.inf, -np.inf
        divisors = _DIVISORS[settings[SITE_STEP] % 60 * settings[METERED]]
        for i in range(intervals.shape[1] * settings[METERED]):
            intervals[m, i] = 0
        own_step = _own_step(values[first : first + count], clock, whole[0], tally) if count > 1 else 0
        for s in range(count):
            starts, lengths, passes = timing[s, 0], timing[s, 1], timing[s, 2]
            n = _intervals(
                values[first + s], clock, traits[first + s], scales[first + s], own_step, whole, real,
                tally, starts, lengths, powers[s], passes, account,
            )  # fmt: skip
            starts[-1], length = n, 0
            for i in range(n):
                # Readings that follow each other at an unchanged length add nothing to what is known.
                if lengths[i] != length or starts[i] != starts[np.uint64(i - 1)] + length:
                    length = lengths[i]
                    divisors &= _DIVISORS[starts[i] % 60] & _DIVISORS[length % 60]
        _multiply(traits[first : first + count], timing, powers, account)
        step = 60
        while not divisors >> step & 1:
            step -= 1
        slots = len(kept_days) * DAY // step
        net, channel, scratch, sources, channels = real[0], real[1], real[2], whole[0], whole[1]
        groups = 0
        for i in range(slots if count == 0 else 0):
            net[i] = np.nan
        for s in range(count):
            trait = traits[first + s]
            load = channel if trait[GROUP] != traits[first, GROUP] else net
            if s == 0 or trait[GROUP] != traits[first + s - 1, GROUP]:
                groups += 1
                for i in range(slots):
                    load[i], sources[i] = np.nan, 0
            _spread(
                timing[s, 0], timing[s, 1], powers[s], timing[s, 2], timing[s, 0, -1], step, s + 1, settings,
                kept_days, load, sources, intervals[m], account,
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
        cleaning.average(net, step, 60, hourly[m])
        if not settings[METERED]:
            cleaning.average(net, step, settings[SITE_STEP], intervals[m])
        _coverage(hourly[m], kept_days, account)
