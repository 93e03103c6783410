"""One channel of one meter: how long each reading lasts, and whether the values are a running total.

Times are whole minutes. Every rule compares a series with itself only, by ratios.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import bare

DAY = 1440
# Readings that are looked at together, with vector instructions.
BLOCK = 64
INTERVAL_VALUES, REGISTER, UNDECIDED, DOUBTFUL = range(4)
_RUN_OF_FINER, _RUN_OF_COARSER = 3, 8
_LONGEST_BLIP = 96
_JUMP = 100.0


@bare
def largest(values: Floats, n: int, rank: int) -> float:
    """The value that `rank` of the first `n` others exceed or equal. Reorders them."""
    low, high = 0, n - 1
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] > pivot:
                i += 1
            while values[j] < pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < rank else low, j if rank < i else high
    return values[rank]


@bare
def steady_until(times: Ints, i: int, n: int) -> int:
    """The last of the first `n` stamps up to which all steps are like the one after stamp i."""
    step, last = times[i + 1] - times[i], i + 1
    while last < n - 1 and times[np.uint64(last + 1)] - times[np.uint64(last)] == step:
        last += 1
        while (last - i) % BLOCK == 8 and last + BLOCK < n:
            before, after, others = times[last : last + BLOCK], times[last + 1 : last + BLOCK + 1], np.int32(0)
            for j in range(BLOCK):
                others = np.int32(others | np.int32(after[j] - before[j]) ^ step)
            if others:
                break
            last += BLOCK
    return last


@bare
def usual_step(times: Ints, n: int, tally: Ints) -> int:
    """The most frequent step between stamps, or 0 if there is one stamp. `tally` is zero before and after."""
    best = most = i = 0
    while i < n - 1:
        step, run = times[i + 1] - times[i], steady_until(times, i, n)
        place = min(step, DAY + 1)
        tally[place] += run - i
        if tally[place] > most or (tally[place] == most and step < best):
            best, most = step, tally[place]
        i = run
    for place in range(len(tally)):
        tally[place] = 0
    return best


@bare
def measure_steps(times: Ints, n: int, usual: int, lengths: Ints) -> bool:
    """Fill `lengths[i]`, the part of the step after stamp i that a reading covers. Says if the interval changes.

    A longer step is a gap, unless it repeats often enough to be the meter's new interval.
    """
    current, settled, changed = usual, False, False
    i = 0
    while i < n - 1:
        step, run = times[i + 1] - times[i], steady_until(times, i, n)
        if run - i >= (_RUN_OF_FINER if step <= max(current, usual) else _RUN_OF_COARSER):
            changed |= settled and step != current
            current = step
            if not settled:
                for j in range(i):
                    earlier = times[j + 1] - times[j]
                    lengths[j] = earlier if 2 * earlier < 3 * current else current
            settled = True
        for j in range(i, run):
            lengths[np.uint64(j)] = step if 2 * step < 3 * current else current
        i = run
    lengths[n - 1] = current
    return changed


@bare
def judge_register(times: Ints, values: Floats, n: int) -> int:
    """A register rises and hardly ever falls. DOUBTFUL is one that falls daily, or wanders on a high level."""
    rises = falls = 0
    for i in range(n - 1):
        rises += values[i + 1] > values[i]
        falls += values[i + 1] < values[i]
    if rises < 6 and falls <= 1:
        return UNDECIDED
    if 5 * falls > rises:
        level = abs(values[0] + values[n // 2] + values[n - 1]) / 3
        for i in range(n - 1):
            if abs(values[i + 1] - values[i]) > 0.01 * level:
                return INTERVAL_VALUES
        return DOUBTFUL if rises + falls > n // 2 else UNDECIDED
    lasting = 0
    for i in range(2, n - 1):
        lasting += values[i] < min(values[i - 1], values[i - 2]) and values[i + 1] < values[i - 1]
    days = (times[n - 1] - times[0]) / DAY
    # For a few hours, load itself may climb from a low level.
    is_ramp = days < 1 and values[0] * n < 200 * (values[n - 1] - values[0])
    return DOUBTFUL if is_ramp or lasting >= max(2, 0.6 * days) else REGISTER


@bare
def drop_blips(times: Ints, columns: Ints, values: Floats, n: int) -> int:
    """Remove values from which a register jumps back to where it was. Returns how many are left."""
    kept = i = 1
    while i < n:
        last, value, resume = values[kept - 1], values[i], i
        if value < last:
            for j in range(i + 1, min(n, i + _LONGEST_BLIP)):
                if values[j] >= last:
                    resume = j if values[j] - values[j - 1] > 0.5 * (last - value) else i
                    break
        elif value > last:
            for j in range(i + 1, min(n, i + 4)):
                if values[j] >= last and value - values[j] > values[j] - last:
                    resume = j
                    break
        times[kept], columns[kept], values[kept] = times[resume], columns[resume], values[resume]
        kept += 1
        i = resume + 1
    return kept


@bare
def drop_stalls(times: Ints, columns: Ints, values: Floats, n: int, scratch: Floats) -> int:
    """Remove the repeats of a value after which the register catches up. Returns how many values are left."""
    moving = stops = 0
    for i in range(1, n):
        if values[i] > values[i - 1]:
            scratch[moving] = (values[i] - values[i - 1]) / (times[i] - times[i - 1])
            moving += 1
            stops += i > 1 and values[i - 1] == values[i - 2]
    # A register that counts in coarse steps stands still all the time.
    if stops == 0 or 10 * stops > moving:
        return n
    low_rate = largest(scratch, moving, 3 * moving // 4)
    kept = i = 1
    while i < n:
        last, resume = kept - 1, i
        while resume < n - 1 and values[resume] == values[last]:
            resume += 1
        if resume > i:
            after = min(resume + 1, n - 1)
            rate = (values[after] - values[resume]) / max(1, times[after] - times[resume])
            if last:
                rate = min(rate, (values[last] - values[last - 1]) / (times[last] - times[last - 1]))
            # After a power cut it would go on at its usual rate.
            minutes = max(1.4 * (times[resume] - times[resume - 1]), 0.5 * (times[resume] - times[last]))
            if values[resume] - values[last] >= minutes * max(rate, low_rate):
                i = resume
        for j in range(i, resume + 1):
            times[kept], columns[kept], values[kept] = times[j], columns[j], values[j]
            kept += 1
        i = resume + 1
    return kept


@bare
def runs_backwards(times: Ints, values: Floats, n: int) -> bool:
    """Whether small falls are routine, as on a net register behind solar panels."""
    falls = 0
    for i in range(n - 1):
        falls += 0.9 * values[i] < values[i + 1] < values[i]
    return falls > max(3, 0.02 * n, (times[n - 1] - times[0]) / DAY)


@bare
def take_differences(times: Ints, values: Floats, n: int, signed: bool, scratch: Floats) -> int:
    """Replace each value but the last by the rise to the next. Returns the number of resets and exchanges.

    After a reset to zero the new value is the energy since. Any other break gives NaN.
    """
    moving = 0
    for i in range(n - 1):
        if values[i + 1] > values[i] or (signed and values[i + 1] != values[i]):
            scratch[moving] = abs(values[i + 1] - values[i]) / (times[i + 1] - times[i])
            moving += 1
    high_rate = largest(scratch, moving, min(moving - 1, 1 + moving // 20)) if moving else 0.0
    resets = 0
    for i in range(n - 1):
        rise, high = values[i + 1] - values[i], high_rate * (times[i + 1] - times[i])
        if abs(rise) > _JUMP * high or (rise < 0 and not signed):
            resets += 1
            rise = values[i + 1] if 0 <= values[i + 1] <= 3 * high else np.nan
        values[i] = rise
    return resets
