"""docker-compose.yml run without Docker: its own commands, environment, mounts, health checks and start order."""

import json
import re
import shlex
import signal
import subprocess

import yaml

from tests.data import ROOT
from tests.deployment.machines import PATH, PROGRAMS, Machine
from tests.services import PATIENCE, Service, environment, free_ports, until

_NO_PRIVILEGES = ["--clear-groups", "--no-new-privs", "--inh-caps=-all"]


def compose_services():
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text().replace("$$", "$"))["services"]


def dockerfile(instruction):
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [line.partition(" ")[2] for line in lines if line.startswith(f"{instruction} ")]


def mounts(service):
    """(source, target, whether read-only)"""
    return [(*volume.split(":")[:2], volume.endswith(":ro")) for volume in service["volumes"]]


def variables(service):
    image = dict(pair.split("=") for line in dockerfile("ENV") for pair in shlex.split(line))
    # The checkout's kernels are compiled already, in numba's default place.
    del image["NUMBA_CACHE_DIR"]
    return {"PATH": f"{PROGRAMS}:{PATH}"} | image | service.get("environment", {})


class Isolated:
    """A container with nothing translated: its own address, name, root folder, user and capabilities."""

    def __init__(self, name, service, folder, network):
        names = {host: network.address(host) for host in network.hosts}
        machine = Machine(network, name, folder / name, names)
        self.env = variables(service)
        machine.shell(next(line for line in dockerfile("RUN") if "useradd" in line), self.env)
        for source, target, read_only in mounts(service):
            volume = folder / "volumes" / source
            if not volume.exists():
                # As Docker does: a new volume is a copy of the image's folder, or else is root's.
                volume.mkdir(parents=True)
                if machine.path(target).exists():
                    subprocess.run(["cp", "-aT", machine.path(target), volume], check=True)
            machine.mount(volume, target, read_only=read_only)
        user, group = service.get("user", dockerfile("USER")[-1]).split(":")
        kept = "".join(f",+{capability.lower()}" for capability in service.get("cap_add", []))
        become = ["setpriv", f"--reuid={user}", f"--regid={group}", f"--bounding-set=-all{kept}", *_NO_PRIVILEGES]
        self._prefix = [*machine.command(folder=dockerfile("WORKDIR")[-1]), *become]

    def command(self, words):
        return [*self._prefix, *words]


class Translated:
    """Where there are no namespaces: mounts become folders, hosts become loopback, and ports become free ones."""

    def __init__(self, name, service, folder, _):
        (own := folder / name).mkdir(parents=True)
        paths = {"/tmp": own} | {target: folder / "volumes" / source for source, target, _ in mounts(service)}
        for path in paths.values():
            path.mkdir(parents=True, exist_ok=True)
        self._words = paths | dict(zip(("8400", "9402"), free_ports(2), strict=True))
        self.env = environment(LOADMESH_LISTEN="127.0.0.1:0", LOADMESH_ENROL_LISTEN="127.0.0.1:0")
        if name == "coordinator":
            for variable, port in zip(("LOADMESH_LISTEN", "LOADMESH_ENROL_LISTEN"), free_ports(2), strict=True):
                self.env[variable] = f"127.0.0.1:{port}"
        self.env |= {variable: self._translate(value) for variable, value in variables(service).items()}
        # This machine's own, which is not to be translated even if the checkout is under /tmp.
        self.env["PATH"] = variables(service)["PATH"]

    def command(self, words):
        hosts = [
            "127.0.0.1" if flag == "--advertise" else word for flag, word in zip(["", *words], words, strict=False)
        ]
        return [self._translate(word) for word in hosts]

    def _translate(self, text):
        return re.sub(rf"(?<![\w/])({'|'.join(self._words)})\b", lambda found: str(self._words[found[0]]), text)


class Project:
    """`up` and `stop`, as a context manager. With no `network` the containers are translated."""

    def __init__(self, folder, network):
        self._folder = folder
        self._services = compose_services()
        kind = Isolated if network else Translated
        self._containers = {name: kind(name, service, folder, network) for name, service in self._services.items()}
        self.started = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def up(self):
        """Start each service once its conditions hold, and return when every step has ended well."""
        self.started = {}

        def advance():
            for name, service in self._services.items():
                needs = service.get("depends_on", {}).items()
                if name not in self.started and all(self._meets(other, **need) for other, need in needs):
                    self._start(name, service)
            for running in self.started.values():
                assert running.process.poll() in (None, 0), running.log
            steps = [name for name, service in self._services.items() if "restart" not in service]
            return all(self._meets(name, "service_completed_successfully") for name in steps)

        until(advance, 3 * PATIENCE)

    def stop(self, how=signal.SIGTERM):
        for running in self.started.values():
            running.process.send_signal(how)
        return {name: running.wait() for name, running in self.started.items()}

    def execute(self, name, *words):
        container = self._containers[name]
        command = container.command(words)
        return subprocess.run(command, env=container.env, capture_output=True, text=True, timeout=PATIENCE)

    def healthy(self, name):
        kind, *words = self._services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self.execute(name, *words).returncode == 0

    def _start(self, name, service):
        container = self._containers[name]
        entrypoint = service.get("entrypoint", json.loads(dockerfile("ENTRYPOINT")[-1]))
        command = container.command([*entrypoint, *service["command"]])
        self.started[name] = Service(self._folder / f"{name}.log", command=command, env=container.env)

    def _meets(self, name, condition):
        if name not in self.started:
            return False
        if condition == "service_healthy":
            return self.healthy(name)
        return condition == "service_started" or self.started[name].process.poll() == 0
