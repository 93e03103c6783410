"""`python -m benchmarks --peers PYTHON [PART...]`: each speed target beside its peers, one after the other."""

import argparse
import subprocess
import sys

PARTS = ["reading", "solvers", "federation", "privacy", "monthly", "transfer", "analyst", "scale", "commands", "tricks"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--peers", required=True, help="the Python of an environment with benchmarks/peers.txt")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
options = parser.parse_args()
failed = []
for part in options.parts or PARTS:
    print(f"\n== {part}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{part}", "--peers", options.peers]).returncode:
        failed.append(part)
sys.exit(f"Did not finish: {', '.join(failed)}" if failed else 0)
