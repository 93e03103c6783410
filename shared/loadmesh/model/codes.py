"""Failure codes. A code is all that leaves a site about a failure; the message stays in the site's log."""

# The site is left out, and the run goes on without it.
SITE_FAULTS = {
    "lost": "stopped answering",
    "stalled": "stopped making progress",
    "removed": "was removed by the operator",
    "unreachable": "cannot be reached by the other sites",
    "bad_message": "sent a malformed message",
    "wrong_version": "speaks another version of the protocol",
    "wrong_features": "does not know the run's feature definition",
    "bad_input": "cannot use its data; its log has the cause",
    "no_readings": "has no readings in the period",
    "too_few_customers": "has too few usable customers",
    "clock": "seems to have its readings on the wrong clock",
    "unit": "seems to have its readings in the wrong unit",
    "distance": "has customers too unlike the members' (MMD of 1 or more)",
    "season": "has readings from another season than the other founders",
    "over_max_epsilon": "does not allow so high an ε",
    "over_budget": "has too little of its privacy budget left",
    "not_private": "does not allow runs without noise",
    "declined": "declined the run",
    "no_answer": "did not say in time whether it takes part",
    "awaits_refit": "labels with a model that is not private, and joins with the next refit",
    "out_of_bounds": "computed a value out of bounds",  # in runs of the first release
    "cannot_write": "cannot write to its folders",
    "not_joined": "could not be joined to the new model",
    "failed": "failed; its log has the cause",
}
# The attempt is made again.
PASSING_FAULTS = {
    "link_lost": "lost a link",
    "timeout": "waited too long for a neighbour",
    "bad_sum": "saw a global sum fail its check",
    "stale_plan": "was sent a plan that does not fit it",
}
# No other attempt would do better.
RUN_FAULTS = {
    "too_many_segments": "The customers do not form that many distinct segments of at least 15. Choose a smaller K.",
    "too_noisy": "The segments do not stand clear of the noise. Choose a smaller K, add sites or, if every site "
    "agrees, raise ε.",
    "segment_lost": "A segment would fall below 15 customers. Bring back any missing sites, or refit.",
    "too_costly": "Its failed attempts have cost as much as a run may. Put the cause right before you run again.",
    "too_many_customers": "The sites together have more customers than a run takes.",
}
# Labels made from such data would be wrong, so the site is not given the model either.
SUSPECT_DATA = ("clock", "unit", "distance")


def known(code: str) -> str:
    """The code itself, or `failed` if this release does not know it."""
    return code if code in SITE_FAULTS | PASSING_FAULTS | RUN_FAULTS else "failed"


def reason(code: str) -> str:
    """Completes a sentence that starts with the site's name."""
    return (SITE_FAULTS | PASSING_FAULTS).get(code, SITE_FAULTS["failed"])
