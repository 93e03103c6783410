"""What the cleaning kernels' tables hold."""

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

# Columns of `runs`: the local start of the first interval, how often the clock passes through each, and so on.
START, MINUTES, PASSES, COUNT = range(4)
# A further row of the Timeline's clock: the column before which nothing is special about the stamps from here on.
CALM = 4

TOO_COARSE = 90
