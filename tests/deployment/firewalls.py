"""A federation in network namespaces, behind firewalls and a real proxy. The coordinator has one port, 443."""

import contextlib
import itertools
import json
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.namespaces import Network
from tests.services import PATIENCE, Service, environment, until
from tests.simulator.sites import EPSILON
from tests.synthetic import write_site

# What a site's network allows, and what its node is told.
OPEN = "open"
CLOSED = "closed"  # nothing inbound, and `--listen none`
WALLED = "walled"  # nothing inbound, and no setting
PROXIED = "proxied"  # nothing but the proxy, and `--proxy`

_OVERHEARD = [sys.executable, "-m", "tests.deployment.overheard"]


@contextlib.contextmanager
def tinyproxy(folder, address, allowed_ports, enter=()):
    """Gives its URL, with a password that is partly percent-encoded."""
    if not shutil.which("tinyproxy"):
        pytest.skip("tinyproxy is not installed")
    host, port = address.split(":")
    lines = [f"Listen {host}", f"Port {port}", "Timeout 600", "MaxClients 100", "BasicAuth site s3cr3t-x"]
    (config := folder / "tinyproxy.conf").write_text(
        "\n".join([*lines, *(f"ConnectPort {p}" for p in allowed_ports), ""])
    )
    proxy = Service(folder / "tinyproxy.log", "-d", "-c", config, command=[*enter, "tinyproxy"])
    try:
        until(lambda: "Accepting connections" in proxy.log or proxy.process.poll() is not None)
        assert proxy.process.poll() is None, proxy.log
        yield f"http://site:s3cr3t%2Dx@{address}"
    finally:
        proxy.stop(signal.SIGKILL)


class Firewalled(contextlib.ExitStack):
    """`sites` maps each name to its kind of network."""

    def __init__(self, folder, sites, *coordinator_flags):
        super().__init__()
        self.folder, self.sites, self._flags, self.nodes = folder, sites, coordinator_flags, {}

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(super().__enter__())
            self._network = network = self.enter_context(Network(["hq", "proxy", *self.sites]))
            for site, kind in self.sites.items():
                if kind != OPEN:
                    network.drop_inbound(site)
                if kind == PROXIED:
                    network.reach_only(site, "proxy")
            proxy = tinyproxy(self.folder, f"{network.address('proxy')}:3128", [443], network.command("proxy"))
            self._proxy = self.enter_context(proxy)
            credentials = self.folder / "operator.json"
            ports = "--listen", "0.0.0.0:443", "--enrol-listen", "none", "--advertise", network.address("hq")
            self.coordinator = self._start("hq", "coordinator", "--credentials", credentials, *ports, *self._flags)
            self._wait_for_coordinator(1)
            self._token = json.loads(credentials.read_text())["token"]
            undo.pop_all()
        return self

    def api(self, path, body=None):
        command = [*self._network.command("hq"), "curl", "--silent", "--fail-with-body", "--noproxy", "*"]
        command += ["--oauth2-bearer", self._token, *([] if body is None else ["--json", json.dumps(body)])]
        done = subprocess.run([*command, f"http://127.0.0.1:8400/api/v1{path}"], capture_output=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stdout
        return json.loads(done.stdout)

    def add(self, *sites):
        """Start their nodes, and wait until they are idle, which for newcomers is after their join."""
        for site in sites:
            data = write_site(self.folder, site, seed=list(self.sites).index(site))
            flags = {CLOSED: ["--listen", "none"], PROXIED: ["--proxy", self._proxy]}.get(self.sites[site], [])
            token = self.api("/invitations", {"name": site})["token"]
            self.nodes[site] = self._start(
                site, "node", "--token", token, "--data", data, "--max-epsilon", "off", "--budget", "off", *flags
            )
        self.settle()

    def settle(self):
        def idle():
            for node in self.nodes.values():
                assert node.process.poll() is None, node.log
            states = [node["state"] for node in self.api(f"/nodes?wait=2&at_least={len(self.nodes)}")]
            return states == ["ready"] * len(self.nodes)

        until(idle)

    def run(self, coordinator_away=None, **request):
        """With `coordinator_away`, it is killed as it relays, and is started again after so many seconds."""
        if coordinator_away is not None:
            (self.folder / "doom").touch()
        number = self.api("/runs", {"epsilon": EPSILON} | request)["id"]
        if coordinator_away is not None:
            assert self.coordinator.wait() == -signal.SIGKILL
            starts = self.coordinator.log.count("the API is at")
            time.sleep(coordinator_away)
            self.coordinator.start()
            self._wait_for_coordinator(starts + 1)
        run = until(lambda: (run := self.api(f"/runs/{number}?wait=5"))["finished_at"] and run)
        self.settle()
        return run

    def relayed(self):
        """The links that the API shows as relayed, and those of its links that have no other way."""
        links = {tuple(sorted(link["sites"])): link["relayed"] for link in self.api("/links")["links"]}
        kinds = {link: {self.sites[site] for site in link} for link in links}
        needed = {link for link in links if PROXIED in kinds[link] or OPEN not in kinds[link]}
        return set(itertools.compress(links, links.values())), needed

    def overheard(self):
        """Bytes of values sent, bytes that the relay carried, and how many 8-byte pieces of the former are in those."""
        sent, carried = (
            [bytes.fromhex(line) for path in self.folder.glob(f"*.{kind}") for line in path.read_text().split()]
            for kind in ("sent", "carried")
        )
        pieces = {values[at : at + 8] for values in sent for at in range(0, len(values) - 7, 4)}
        found = sum(parcel[at : at + 8] in pieces for parcel in carried for at in range(len(parcel)))
        return sum(map(len, sent)), sum(map(len, carried)), found

    def _start(self, host, *arguments):
        command, env = [*self._network.command(host), *_OVERHEARD], environment(OVERHEARD=str(self.folder))
        service = Service(
            self.folder / f"{host}.log", *arguments, "--state", self.folder / host, command=command, env=env
        )
        self.callback(service.stop, signal.SIGKILL)
        return service

    def _wait_for_coordinator(self, starts):
        until(lambda: self.coordinator.log.count("the API is at") == starts or self.coordinator.process.poll())
        assert self.coordinator.process.poll() is None, self.coordinator.log
