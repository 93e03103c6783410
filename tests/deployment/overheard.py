"""The real command. Into the folder $OVERHEARD a node copies the values that it sends, and the relay what it is given.

If that folder has a file `doom`, the coordinator deletes it and dies as it is about to pass values on.
"""

import os
import signal
import sys
from pathlib import Path

from loadmesh_cli.main import main, set_library_defaults

folder = Path(os.environ["OVERHEARD"])


def keep(kind, message):
    with (folder / f"{os.getpid()}.{kind}").open("a") as file:
        print(message.hex(), file=file)
    return message


set_library_defaults()
if sys.argv[1] == "node":
    from loadmesh_node.network.links import Links

    Links.exchange = lambda self, values, real=Links.exchange: real(self, keep("sent", values))
else:
    from loadmesh_coordinator.relay.switchboard import Switchboard

    def forward(self, sender, parcels, real=Switchboard.forward):
        for parcel in parcels:
            keep("carried", parcel.SerializeToString())
            if len(parcel.sealed) > 200 and (folder / "doom").exists():
                (folder / "doom").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
        return real(self, sender, parcels)

    Switchboard.forward = forward
main()
