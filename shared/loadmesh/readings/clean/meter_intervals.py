"""One channel's stored readings to its intervals: when each starts on the local clock, its minutes and its kW.

Intervals come in runs that follow each other at one length, so that a year without a gap is a handful of them.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import bare, inner
from loadmesh.readings.clean import meter_series as series
from loadmesh.readings.clean.columns import (
    ALWAYS,
    BLIPS,
    CALM,
    CONFLICTS,
    COUNT,
    COUNTING,
    DOUBTFUL,
    DUPLICATES,
    ENDS,
    IF_CLEAR,
    IS_POWER,
    IS_TARIFF,
    MINUTES,
    NEVER,
    NOT_REGISTERS,
    PASSES,
    PLACEHOLDERS,
    REGISTERS,
    RESETS,
    SIGN,
    SKIPPED_ZEROS,
    STALLS,
    STAMPS,
    START,
    STARTS_OF_NUMBERED,
    STEP,
    STEP_CHANGES,
    UNLESS_CLEARLY_NOT,
)  # fmt: skip
from loadmesh.readings.clean.meter_series import BLOCK, DAY
from loadmesh.readings.grid.clock import FLAGS, INSTANT, IS_NAIVE, IS_REPEATED, LENGTH, LOCAL


@bare
def _sort(times: Ints, columns: Ints, n: int) -> None:
    """By insertion, as no stamp is more than a day from its place."""
    for i in range(n):
        time, column, j = times[i], columns[i], i
        while j and times[j - 1] > time:
            times[j], columns[j] = times[j - 1], columns[j - 1]
            j -= 1
        times[j], columns[j] = time, column


@bare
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


@bare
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


@bare
def _is_skipped(clock: Ints, column: int, ends: bool) -> bool:
    """An interval that ends as clocks go forward may bear the time before the change, or the one after."""
    minute, hours = clock[LOCAL, column] % DAY, clock[FLAGS, column]
    return bool(hours >> minute // 60 & 1) or (ends and minute > 0 and bool(hours >> (minute - 1) // 60 & 1))


@inner
def _is_placeholder(value: float) -> bool:
    return (value == -9999) | (abs(value) == 99999) | (abs(value) == 999999)


@inner
def _are_plain(values: Floats) -> bool:
    odd = False
    for i in range(len(values)):
        odd |= (values[i] != values[i]) | _is_placeholder(values[i])
    return not odd


@bare
def _present(
    row: Floats, clock: Ints, ends: bool, times: Ints, columns: Ints, values: Floats, seconds: Floats, account: Floats
) -> int:
    """Collect the row's readings, one for each instant. `seconds` gets the repeated hour's other value, or NaN."""
    count, naive, is_mixed = 0, 0, clock[CALM, 0] < 0
    if is_mixed:
        for c in range(len(row)):
            times[np.uint64(count)], columns[np.uint64(count)] = clock[INSTANT, c], c
            is_read = row[c] == row[c]
            count += is_read
            naive += is_read & (clock[FLAGS, c] & IS_NAIVE != 0)
        if 0 < naive < count:
            _share_offsets(clock, times, columns, count)
    n, previous, i, total = 0, -(1 << 30), -1, count if is_mixed else len(row)
    while i + 1 < total:
        i += 1
        if i % BLOCK == 0 and clock[CALM, i] > i and _are_plain(row[i : min(i + BLOCK, clock[CALM, i])]):
            block = row[i : min(i + BLOCK, clock[CALM, i])]
            instants, own_times, own_columns = clock[INSTANT, i:], times[n:], columns[n:]
            own_values, own_seconds = values[n:], seconds[n:]
            for j in range(len(block)):
                own_times[j], own_columns[j] = instants[j], i + j
            for j in range(len(block)):
                own_values[j], own_seconds[j] = block[j], np.nan
            n, i, previous = n + len(block), i + len(block) - 1, instants[len(block) - 1]
            continue
        c = columns[i] if is_mixed else i
        value, time = row[np.uint64(c)], times[i] if is_mixed else clock[INSTANT, i]
        if value != value:
            continue
        if _is_placeholder(value):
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


@bare
def _is_register(times: Ints, values: Floats, n: int, counting: int, account: Floats) -> bool:
    if counting in (NEVER, ALWAYS):
        return counting == ALWAYS
    verdict = series.judge_register(times, values, n)
    if verdict in (series.REGISTER, series.INTERVAL_VALUES):
        account[NOT_REGISTERS] += verdict == series.INTERVAL_VALUES
        return verdict == series.REGISTER
    account[DOUBTFUL] += verdict == series.DOUBTFUL and counting == IF_CLEAR
    return counting == UNLESS_CLEARLY_NOT


@bare
def own_step(rows: Floats, clock: Ints, times: Ints, tally: Ints) -> int:
    """The step of a meter's channels taken together, for one that has too few readings to show it."""
    n = 0
    for c in range(rows.shape[1]):
        for s in range(len(rows)):
            if rows[s, c] == rows[s, c] and (n == 0 or times[n - 1] != clock[INSTANT, c]):
                times[n] = clock[INSTANT, c]
                n += 1
                break
    return series.usual_step(times, n, tally)


@inner
def _note(runs: Ints, used: int, start: int, minutes: int, passes: int, count: int) -> int:
    """Add to the last of the `used` runs, or begin one. Returns how many are used then."""
    last = runs[np.uint64(max(used - 1, 0))]
    if used and last[MINUTES] == minutes and last[PASSES] == passes and last[START] + last[COUNT] * minutes == start:
        last[COUNT] += count
        return used
    run = runs[np.uint64(used)]
    run[START], run[MINUTES], run[PASSES], run[COUNT] = start, minutes, passes, count
    return used + 1


@inner
def _alike(clock: Ints, times: Ints, columns: Ints, n: int, i: int, length: int) -> int:
    """How many readings from i on have that length, and each start where the one before ends."""
    if not (0 < i < n - 1 and times[i] - times[i - 1] == length == times[i + 1] - times[i]):
        return 1
    calm = clock[CALM, columns[i - 1]]
    if calm <= columns[i + 1]:
        return 1
    reach = i + (clock[INSTANT, calm - 1] - times[i]) // length
    return series.steady_until(times, i, min(n, reach + 1)) - i


@bare
def intervals(
    row: Floats, clock: Ints, trait: Ints, scale: float, meter_step: int, whole: Ints, real: Floats, tally: Ints,
    runs: Ints, powers: Floats, account: Floats,
) -> int:  # fmt: skip
    """Fill `runs`, and each interval's signed kW. Returns the number of runs."""
    times, columns, steps, values, seconds = whole[0], whole[1], whole[2], real[0], real[1]
    n = _present(row, clock, trait[STAMPS] == ENDS, times, columns, values, seconds, account)
    if n == 0:
        return 0
    usual = series.usual_step(times, n, tally)
    if usual == 0 or (trait[IS_TARIFF] and usual > 60):
        usual = meter_step or usual or 60
    account[STEP] = min(account[STEP], usual) if account[STEP] else usual
    sign, used = trait[SIGN], 0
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
            start = clock[LOCAL, columns[i]] + (usual if trait[STAMPS] == STARTS_OF_NUMBERED else 0)
            used = _note(runs, used, start, times[i + 1] - times[i], 1, 1)
            powers[i] = sign * values[i] * scale * 60 / (times[i + 1] - times[i])
        return used
    account[STEP_CHANGES] += series.measure_steps(times, n, usual, steps)
    ends, i = trait[STAMPS] == ENDS, 0
    while i < n:
        twice = seconds[i] == seconds[i]
        values[i] = (values[i] + seconds[i]) / 2 if twice else values[i]
        column, before = np.uint64(columns[i]), np.uint64(max(i - 1, 0))
        length = steps[before] if ends else steps[i]
        if clock[LENGTH, column]:
            room = abs(times[before if ends else np.uint64(min(i + 1, n - 1))] - times[i])
            length = min(clock[LENGTH, column], room or clock[LENGTH, column])
        start = _opening(clock, column, np.uint64(columns[before]), length) if ends else clock[LOCAL, column]
        count, factor = _alike(clock, times, columns, n, i, length), scale if trait[IS_POWER] else scale * 60 / length
        used, own, read = _note(runs, used, start, length, 1 + twice, count), powers[i : i + count], values[i:]
        for j in range(count):
            # Some files write exports as negative numbers, and some as positive ones.
            own[j] = (read[j] if sign > 0 else -abs(read[j])) * factor
        i += count
    return used
