"""Five sites and a coordinator in network namespaces. Two sites are cut off as the rounds begin."""

import json
import signal
import subprocess
import time
from contextlib import ExitStack

from tests.faults.held import NOTICE, held
from tests.namespaces import Network
from tests.services import LOADMESH, PATIENCE, Service, until
from tests.synthetic import write_site

SITES, CUT_OFF = "abcde", "de"


def partitioned_run(folder):
    """The run, the time of the cut, and each node's model version once the network is whole again."""
    with Network(["hq", *SITES]) as network, ExitStack() as stack:

        def start(host, *arguments, command=LOADMESH):
            own = ["--state", folder / host, "--advertise", network.address(host)]
            service = Service(folder / f"{host}.log", *arguments, *own, command=[*network.command(host), *command])
            stack.callback(service.stop, signal.SIGKILL)
            return service

        def operate(*arguments):
            command = [
                *network.command("hq"),
                *LOADMESH,
                *arguments,
                "--json",
                "--credentials",
                folder / "operator.json",
            ]
            return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE).stdout)

        def at_switch(line):
            subprocess.run([*network.command(None), *line.split()], check=True)

        def plug(bridge):
            for site in CUT_OFF:
                at_switch(f"ip link set {network.port(site)} master {bridge}")

        at_switch("ip link add name island up type bridge")
        start("hq", "coordinator", "--credentials", folder / "operator.json")
        until((folder / "operator.json").exists)
        (gate := folder / "gate").touch()
        nodes = [
            start(
                site,
                *("node", "--token", operate("invite", site)["token"], "--data", write_site(folder, site, seed=seed)),
                command=LOADMESH if seed else held("cluster", gate),
            )
            for seed, site in enumerate(SITES)
        ]
        operate("nodes", "--wait-for", "5")
        operate("run", "--no-wait", "--k", "3")
        # The first node holds the run still, so that the cut falls inside it.
        until(lambda: NOTICE in nodes[0].log)
        plug("island")
        cut_at = time.time()
        gate.unlink()
        run = until(lambda: (run := operate("runs", "1"))["finished_at"] and run)
        assert not any((folder / site / "results" / "model.json").exists() for site in CUT_OFF)
        plug("switch")
        return run, cut_at, {node["name"]: node["model_version"] for node in operate("nodes", "--wait-for", "5")}
