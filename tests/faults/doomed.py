"""The real command, which signals itself, or another process, on reaching a phase of a run.

python -m tests.faults.doomed PHASE SIGNAL PID_OR_0 node ...
"""

import os
import signal
import sys
import time

from loadmesh_cli.main import main
from loadmesh_node.site import Site

# Apart from the first and the last, a phase is the start of a kind of global sum.
PHASES = ["preparing", "customer count", "covariance", "basis", "summary", "starts", "cluster", "segment", "labelling"]


def doomed(phase, how="SIGKILL", pid=0):
    return [sys.executable, "-m", "tests.faults.doomed", phase, how, str(pid)]


if __name__ == "__main__":
    phase, how, pid = (sys.argv.pop(1) for _ in range(3))
    strikes_at = [True]

    def reach(name):
        if name.startswith(phase) and strikes_at and strikes_at.pop(0):
            print(f"struck at {time.time()}", file=sys.stderr, flush=True)
            os.kill(int(pid) or os.getpid(), signal.Signals[how])

    def hook(method, name):
        real = getattr(Site, method)
        setattr(Site, method, lambda *arguments: reach(name(arguments)) or real(*arguments))

    hook("prepare", lambda _: "preparing")
    hook("disclose", lambda arguments: arguments[2])
    hook("adopt", lambda _: "labelling")
    main()
