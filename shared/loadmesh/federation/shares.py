"""How a run's ρ is divided. Each share is of a fit's ρ, after the small fixed cost of counting the customers."""

MEANS = 0.025
SPREADS = 0.005
COVARIANCE = 0.2
SUMMARY = 0.12
FINER_SUMMARY = 0.13
ROUNDS = 0.40
DESCRIPTION = 0.12

# What is left to do once the basis and the summary are published.
SEGMENTS = ROUNDS + DESCRIPTION

# Class profiles are a release of their own, and cost this much of a fit.
PROFILES = 0.5

# An update costs this much of a fit.
UPDATE_ROUNDS = 0.08
UPDATE_DESCRIPTION = 0.12
UPDATE = 0.2

# A newcomer's join.
NEW_SEGMENT = 0.18
JOIN_COUNT = 0.05
DISTANCE = 0.25
DISTANCE_AFTER = 0.08
JOIN_ROUNDS = 0.14
JOIN_DESCRIPTION = 0.3
