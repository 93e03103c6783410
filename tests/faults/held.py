"""The real command, whose nodes wait at a phase of a run for as long as a file exists.

A stopped process is taken for lost within seconds, which a test would have to race. A held node stays in contact.

python -m tests.faults.held PHASE FILE node ...
"""

import asyncio
import sys
from pathlib import Path

from loadmesh.privacy.door import Door
from loadmesh_cli.main import main
from loadmesh_node.site import Site

NOTICE = "held by the test"


def held(phase, gate):
    """`phase` is `preparing`, or the start of a kind of global sum."""
    return [sys.executable, "-m", "tests.faults.held", phase, str(gate)]


if __name__ == "__main__":
    phase, gate = sys.argv.pop(1), Path(sys.argv.pop(1))

    def after_the_gate(step, name):
        async def gated(*arguments):
            if name(arguments).startswith(phase) and gate.exists():
                print(NOTICE, file=sys.stderr, flush=True)
                while gate.exists():
                    await asyncio.sleep(0.05)
            return await step(*arguments)

        return gated

    Door.sum = after_the_gate(Door.sum, lambda given: given[1])
    Door.share = after_the_gate(Door.share, lambda given: given[1])
    Site.prepare = after_the_gate(Site.prepare, lambda _: "preparing")
    main()
