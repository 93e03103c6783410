"""python -m tests.simulator FIRST [COUNT]: play seeded fault schedules. One seed alone is told in full."""

import argparse
import logging
import sys
from collections import Counter

from tests.simulator.scenario import play

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("first", type=int)
parser.add_argument("count", type=int, nargs="?", default=1)
options = parser.parse_args()

if options.count == 1:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    print(*play(options.first).faults, sep="\n")
    sys.exit()

logging.disable()
tally, longest = Counter(), 0
for seed in range(options.first, options.first + options.count):
    try:
        outcome = play(seed)
    except Exception as error:
        print(f"seed {seed}: {error!r}"[:300], flush=True)
        tally["BROKEN"] += 1
        continue
    longest = max(longest, outcome.seconds)
    tally["faults"] += len(outcome.faults)
    for run in outcome.runs:
        tally[f"{run.kind} {run.error_code or ('done without some sites' if run.missing else 'done')}"] += 1
print(*(f"{count:7} {what}" for what, count in sorted(tally.items())), sep="\n")
print(f"The longest schedule took {longest:.0f} virtual seconds.")
sys.exit(tally["BROKEN"] > 0)
