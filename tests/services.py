"""The real services as processes, started by their real commands on free loopback ports."""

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


def environment(**more):
    return {name: value for name, value in os.environ.items() if not name.startswith("LOADMESH_")} | more


def loadmesh(*arguments, status=0, **options):
    """Run a command to its end, and check its exit status (None: any) and that it shows no traceback."""
    options.setdefault("env", environment())
    done = subprocess.run([*LOADMESH, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def until(condition, seconds=90):
    """Poll until `condition()` gives something true, and return that. The limit only ends a hung test."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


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
        return self.process.wait(60)

    @property
    def log(self):
        return self._log_file.read_text()


class Deployment:
    """A coordinator and its nodes under `folder`. Use it as a context manager; `api` holds the admin token."""

    def __init__(self, folder, *coordinator_flags, env=None):
        self.folder = folder
        self.env = env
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
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", trust_env=False, timeout=60)
        try:
            until(self.credentials.exists)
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
        return self.api.post("/runs", json=request).raise_for_status().json()["id"]

    def finished(self, run_id):
        return until(lambda: (run := self.get(f"/runs/{run_id}", wait=5))["finished_at"] and run)

    def run(self, **request):
        return self.finished(self.start_run(**request))

    def site_model(self, name):
        return json.loads((self.folder / name / "out" / "model.json").read_text())

    def labels(self, name):
        return rows(self.folder / name / "out" / "labels.csv")
