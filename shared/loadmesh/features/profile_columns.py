"""What a customer's row of profile values holds, after the 48 hours of its week."""

COLUMNS = 58
LEVEL = 48
# The columns that tell when a profile is from, and not what it is.
FIRST, LAST, DAYS = 51, 52, 53
SEASONS = slice(54, 58)
# No hour counts for more than this many times the customer's mean.
CURVE_BOUND = 12.0
LATEST_DAYS = 28
