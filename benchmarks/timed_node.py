"""The real command, which also prints the times at which its rounds of k-means began."""

import sys
import time

from loadmesh_cli.main import main, set_library_defaults

began = []


def time_rounds():
    from loadmesh_node.site import Site

    def disclose(self, task, kind, *rest, real=Site.disclose):
        if kind.startswith("cluster"):
            began.append(time.perf_counter())
        elif began:
            print("rounds", *began, file=sys.stderr, flush=True)
            began.clear()
        real(self, task, kind, *rest)

    Site.disclose = disclose


set_library_defaults()
time_rounds()
main()
