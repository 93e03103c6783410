"""A whole federation on loopback, driven through the coordinator's API as an operator would."""

import contextlib
import shutil
import signal
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from loadmesh.errors import InputError, LoadmeshError
from loadmesh.model import codes
from loadmesh.model.record import Model
from loadmesh.model.run_summary import RunSummary
from loadmesh.wire.service.noise_secret import noise_secret
from loadmesh_cli.output.output_folder import write_result
from loadmesh_cli.output.terminal import say
from loadmesh_cli.simulation.processes import Child, run_coordinator, run_node
from loadmesh_coordinator.records import RunRequest
from loadmesh_coordinator.settings import CoordinatorSettings

if TYPE_CHECKING:
    from loadmesh_cli.client import Client

_ANY_PORT = "127.0.0.1:0"
_START_SECONDS = 120
# Two hours of polls, for sites that are still reading.
_POLLS = 14_400


@dataclass
class Simulation:
    """`founders` and `newcomers` map a site's name to its node's settings."""

    founders: Mapping[str, dict[str, Any]]
    newcomers: Mapping[str, dict[str, Any]]
    request: RunRequest
    synthetic: bool = False
    relay: bool = False
    state: Path | None = None
    refusals: list[str] = field(default_factory=list)
    _nodes: dict[str, Child] = field(default_factory=dict)
    _lost: set[str] = field(default_factory=set)
    _told: set[str] = field(default_factory=set)  # notes that hold for all founders

    def run(self, stage: Path) -> tuple[Model, RunSummary]:
        from_signal = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            with (
                tempfile.TemporaryDirectory(prefix="loadmesh-") as work,
                self._services(self.state or Path(work), stage) as client,
            ):
                members = {node["name"] for node in client.get("/nodes")}
                if absent := members - self._nodes.keys():
                    raise InputError(
                        f"--state {self.state} also has {', '.join(sorted(absent))}. Give every site's data."
                    )
                self._found(client, members)
                for name in (name for name in self.newcomers if name not in members):
                    self._join(client, name)
                model, summary = client.result()
                self._require_results(client, model)
                write_result(stage, model, summary, client.report(model.version))
        except KeyboardInterrupt:
            say("Interrupted. All processes are stopped, and nothing was written.")
            raise
        finally:
            signal.signal(signal.SIGTERM, from_signal)
        for name in self._nodes.keys() - set(model.sites):
            shutil.rmtree(stage / "sites" / name, ignore_errors=True)
        return model, summary

    @contextlib.contextmanager
    def _services(self, work: Path, stage: Path) -> Iterator["Client"]:
        # Built without the environment: a deployed service's LOADMESH_* variables must not reach these.
        ports: dict[str, Any] = dict.fromkeys(("listen", "enrol_listen", "api_listen"), _ANY_PORT)
        own = CoordinatorSettings.exactly(
            state=work / "coordinator", credentials=work / "operator.json", synthetic=self.synthetic, **ports
        )
        say(f"Starting a coordinator and {len(self.founders) + len(self.newcomers)} nodes")
        self._coordinator = Child("the coordinator", run_coordinator, own)
        try:
            self._start_nodes(work, stage)
            from loadmesh_cli.client import Client, Unreachable

            if (started := self._coordinator.receive(_START_SECONDS)) is None:
                self._coordinator.receive(1)
                raise LoadmeshError(f"The coordinator {self._coordinator.death or 'did not start'}.")
            credentials, *self._addresses = started
            try:
                yield Client(credentials)
            except Unreachable:
                self._coordinator.receive(1)
                raise LoadmeshError(f"The coordinator {self._coordinator.death or 'stopped answering'}.") from None
        finally:
            children = [self._coordinator, *self._nodes.values()]
            for child in children:
                child.kill()
            for child in children:
                child.join()

    def _start_nodes(self, work: Path, stage: Path) -> None:
        from loadmesh.compute.threads import thread_count
        from loadmesh_node.preload import preload
        from loadmesh_node.settings import NodeSettings

        sites = {**self.founders, **self.newcomers}
        fixed = {"listen": "none" if self.relay else _ANY_PORT, "cache_readings": bool(self.state)}
        # Whoever runs a simulation speaks for its sites.
        leave = {"max_epsilon": "off", "budget": "off"}
        settings = {
            name: NodeSettings.exactly(state=work / "nodes" / name, out=stage / "sites" / name, **fixed, **leave | own)
            for name, own in sites.items()
        }
        preload({own.solver or self.request.solver for own in settings.values()}, len(self.newcomers) > 1)
        threads, secret = -(-thread_count() // len(sites)), noise_secret()
        for name in sites:
            self._nodes[name] = Child(name, run_node, name, settings[name], threads, secret, not self.state)

    def _found(self, client: "Client", members: Collection[str]) -> None:
        from loadmesh_cli.client import require_success

        present = [name for name in self._nodes if name in self.founders or name in members]
        self._enrol(client, present, members)
        started = client.post("/runs", self.request.model_dump(mode="json", exclude_unset=True))
        say(
            f"{len(present)} sites have read their data and enrolled; "
            f"{'updating' if started['kind'] == 'update' else 'fitting'}"
        )
        require_success(client.follow(started["id"], _tell_trouble, self._watch))
        self._wait_for_nodes(client, len(present))
        self._approve_new_segments(client)

    def _join(self, client: "Client", name: str) -> None:
        say(f"{name} is joining by transfer")
        self._enrol(client, [name])
        run = next((run for run in client.get("/runs", limit=1) if name in run["newcomers"]), None)
        self._watch()
        failure = self._nodes[name].failure
        if run and run["missing"].get(name) in codes.SUSPECT_DATA and failure:
            self.refusals.append(f"{name} did not join. {failure.message}")
        elif not run or run["state"] != "done":
            raise LoadmeshError(
                f"{name} could not join. {run['error'] if run else ''} {failure.message if failure else ''}"
            )
        self._approve_new_segments(client)

    def _approve_new_segments(self, client: "Client") -> None:
        """Whoever runs a simulation speaks for its operator too."""
        for draft in (entry for entry in client.get("/models") if entry["state"] == "draft"):
            known = {segment.brought_by for segment in client.result()[0].segments}
            for new in (each for each in client.result(draft["version"])[0].segments if each.brought_by not in known):
                say(f"{new.brought_by} proposes a new segment, {new.name}, of about {new.customers:,}; approving it")
            client.post(f"/models/{draft['version']}/approve")
            self._wait_for_nodes(client, len(client.get("/invitations")))

    def _enrol(self, client: "Client", names: Collection[str], members: Collection[str] = ()) -> None:
        for name in names:
            # The ports are others than last time.
            given: dict[str, Any] = dict(zip(("coordinator", "enrol"), self._addresses, strict=True))
            if name not in members:
                invitation = {"name": name, "founder": bool(members) and name in self.founders}
                given["token"] = SecretStr(client.post("/invitations", invitation)["token"])
            with contextlib.suppress(BrokenPipeError):
                self._nodes[name].pipe.send(given)
        self._wait_for_nodes(client, len(client.get("/invitations")), needed=names)
        for note in dict.fromkeys(note for name in names for note in self._nodes[name].notes):
            sites = [name for name in names if note in self._nodes[name].notes]
            if note not in self._told:
                say(note if len(sites) == len(self.founders) > 1 else f"{', '.join(sites)}: {note}")
            if len(sites) == len(self.founders):
                self._told.add(note)

    def _wait_for_nodes(self, client: "Client", enrolled: int, needed: Collection[str] = ()) -> None:
        """Until every node that is still alive is idle. One that is `needed` must not die meanwhile."""
        for _ in range(_POLLS):
            nodes = client.get("/nodes", wait=0.5, at_least=enrolled - len(self._lost))
            self._watch()
            self._lost |= {node["name"] for node in nodes if node["state"] == "offline" and node["last_contact"]}
            for name in self._lost.intersection(needed):
                raise LoadmeshError(f"The node of {name} {self._nodes[name].death or 'stopped answering'}.")
            idle = {node["name"] for node in nodes if node["state"] in ("ready", "problem")}
            if len(idle | self._lost) >= enrolled and idle.issuperset(needed):
                return
        raise LoadmeshError("The nodes did not become ready within two hours.")

    def _watch(self) -> None:
        """Bad input at any site ends the simulation, unless it only keeps a newcomer out."""
        for name, node in self._nodes.items():
            # In this order: a node sends its failure and then dies, which may fall between the two looks.
            death = node.death
            node.receive()
            failure = node.failure
            if failure and failure.bad_input and not (name in self.newcomers and failure.code in codes.SUSPECT_DATA):
                where = "" if failure.code in codes.RUN_FAULTS else f"Site {name}: "
                hint = " To make several files one site, give their folder." * (failure.code == "too_few_customers")
                raise InputError(where + failure.message + hint)
            if failure and failure.code == "failed" and not death:
                say(f"{name} failed: {failure.message}")
                node.kill()
                node.join()
                death = node.death
            if death and name not in self._lost:
                say(f"The node of {name} {node.death}")
                self._lost.add(name)

    def _require_results(self, client: "Client", model: Model) -> None:
        for view in client.get("/nodes"):
            node = self._nodes[view["name"]]
            if node.name in model.sites and view["model_version"] != model.version:
                cause = node.failure.message if node.failure else f"its node {node.death or 'stopped answering'}"
                raise LoadmeshError(f"{node.name} did not write its labels: {cause}.")


def _tell_trouble(event: dict[str, Any]) -> None:
    if event["code"] not in ("opened", "ready"):
        say(event["text"])
