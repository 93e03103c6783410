"""The real services as processes, started by their real commands on free loopback ports."""

import atexit
import contextlib
import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time
import zlib

import httpx

from tests.synthetic import write_site

LOADMESH = [sys.executable, "-m", "loadmesh_cli"]
# Seconds. It only ends a hung test, so it allows for many processes that all compile their kernels at once.
PATIENCE = 300


def environment(**more):
    return {name: value for name, value in os.environ.items() if not name.startswith("LOADMESH_")} | more


def loadmesh(*arguments, status=0, **options):
    """Run a command to its end, and check its exit status (None: any) and that it shows no traceback."""
    options.setdefault("env", environment())
    command = [*LOADMESH, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def until(condition, seconds=PATIENCE):
    """Poll until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def free_ports(count):
    """Ports that the kernel gives to nobody else until this process ends, even while their service restarts.

    Each stays bound and never listens. Linux lets a server with SO_REUSEADDR bind it too; other systems do not.
    """
    holders = [socket.socket() for _ in range(count)]
    for holder in holders:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
    ports = [holder.getsockname()[1] for holder in holders]
    for holder in holders:
        atexit.register(holder.close) if sys.platform == "linux" else holder.close()
    return ports


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def shared_columns(path):
    """Of a labels.csv, what the model and the readings decide."""
    return [{name: cell for name, cell in row.items() if name != "local_segment"} for row in rows(path)]


class Service:
    """One command that can be stopped and started again. `log` is all that it has printed."""

    def __init__(self, log_file, *arguments, env=None, command=LOADMESH):
        self.command = [*command, *map(str, arguments)]
        self.env = env or environment()
        self._log_file = log_file
        self.start()

    def start(self):
        with self._log_file.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.wait()

    def wait(self):
        return self.process.wait(PATIENCE)

    @property
    def log(self):
        return self._log_file.read_text()


class Deployment:
    """A coordinator and its nodes under `folder`. Use it as a context manager; `api` holds the admin token."""

    def __init__(self, folder, *coordinator_flags, env=None):
        self.folder = folder
        # Unless a test asks for it, no look at the data falls between two of its steps.
        # A real node's noise cannot be seeded, so runs are exact unless a test asks for an ε.
        self.env = {"LOADMESH_WATCH_SECONDS": "86400", "LOADMESH_MAX_EPSILON": "off"} | (env or environment())
        self.nodes = {}
        self.credentials = folder / "operator.json"
        self.control_port, self.enrol_port, api_port = free_ports(3)
        self.url = f"http://127.0.0.1:{api_port}"
        self._flags = [
            *("--state", folder / "coordinator", "--credentials", self.credentials),
            *("--listen", f"127.0.0.1:{self.control_port}", "--enrol-listen", f"127.0.0.1:{self.enrol_port}"),
            *("--api-listen", f"127.0.0.1:{api_port}", *coordinator_flags),
        ]

    def __enter__(self):
        self.coordinator = Service(self.folder / "coordinator.log", "coordinator", *self._flags, env=self.env)
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", trust_env=False, timeout=PATIENCE)
        try:
            until(lambda: self.credentials.exists() or self.coordinator.process.poll() is not None)
            assert self.credentials.exists(), self.coordinator.log
            self.token = json.loads(self.credentials.read_text())["token"]
            self.api.headers["Authorization"] = f"Bearer {self.token}"
            self.wait_for_api()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for service in (self.coordinator, *self.nodes.values()):
            service.stop(signal.SIGKILL)
        self.api.close()

    def wait_for_api(self):
        def answers():
            assert self.coordinator.process.poll() is None, self.coordinator.log
            with contextlib.suppress(httpx.TransportError):
                return self.api.get("/me").is_success

        until(answers)

    def get(self, path, **query):
        return self.api.get(path, params=query).raise_for_status().json()

    def invite(self, name, **fields):
        return self.api.post("/invitations", json={"name": name, **fields}).raise_for_status().json()["token"]

    def add(self, name, *flags, data=None, token=None, command=LOADMESH, **site):
        """Invite a site and start its node, by default on generated data."""
        home = self.folder / name
        home.mkdir(exist_ok=True)
        data = data or write_site(home, name, **{"seed": zlib.crc32(name.encode())} | site)
        own = ["--data", data, "--state", home / "state", "--out", home / "out", "--listen", "127.0.0.1:0"]
        arguments = ["node", "--token", token or self.invite(name), *own, *flags]
        self.nodes[name] = Service(home / "node.log", *arguments, env=self.env, command=command)
        return self.nodes[name]

    def settle(self, count=None):
        """Wait until so many nodes (by default all) are in contact and idle, and return all by name."""
        count = len(self.nodes) if count is None else count

        def idle():
            nodes = self.get("/nodes", wait=2, at_least=count)
            states = [node["state"] for node in nodes if node["state"] != "offline"]
            return len(states) >= count and set(states) <= {"ready", "problem"} and nodes

        return {node["name"]: node for node in until(idle)}

    def start_run(self, **request):
        return self.api.post("/runs", json={"epsilon": "off"} | request).raise_for_status().json()["id"]

    def finished(self, run_id):
        return until(lambda: (run := self.get(f"/runs/{run_id}", wait=5))["finished_at"] and run)

    def run(self, **request):
        return self.finished(self.start_run(**request))

    def site_model(self, name):
        return json.loads((self.folder / name / "out" / "model.json").read_text())

    def labels(self, name):
        return rows(self.folder / name / "out" / "labels.csv")
