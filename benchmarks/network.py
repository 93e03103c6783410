"""Firewalls, the relay, traffic and crowds: `python -m benchmarks.network [PART...]`. `firewalls` needs root."""

import asyncio
import json
import logging
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import psutil

from loadmesh_coordinator.records import RunRequest
from tests.data import real
from tests.deployment.crowds import Crowd, limit_files, stalled_post
from tests.deployment.firewalls import CLOSED, OPEN, PROXIED, WALLED, Firewalled
from tests.services import Deployment, loadmesh
from tests.simulator.clock import run_virtual
from tests.simulator.network import Network
from tests.simulator.relayed import play
from tests.simulator.world import World
from tests.synthetic import write_site

SITES = "abcdefghij"


def firewalls(work):
    """Six found and four join. Then the coordinator is killed as it relays, for longer than a link waits."""
    for title, kinds in {
        "closed": [CLOSED] * 10,
        "closed, with no setting": [WALLED] * 10,
        "proxy only": [PROXIED] * 10,
        "open first": [OPEN, OPEN, OPEN, WALLED, CLOSED, WALLED, CLOSED, WALLED, PROXIED, CLOSED],
        "open last": [WALLED, CLOSED, WALLED, OPEN, OPEN, OPEN, PROXIED, CLOSED, WALLED, OPEN],
    }.items():
        (folder := work / title).mkdir()
        with Firewalled(folder, dict(zip(SITES, kinds, strict=True))) as federation:
            federation.add(*SITES[:6])
            fit = federation.run()
            shown, needed = federation.relayed()
            for site in SITES[6:]:
                federation.add(site)
            model, runs = federation.api("/models/latest"), federation.api("/runs")
            sent, carried, found = federation.overheard()
            print(
                f"{title}: {len(model['sites'])} sites in the model; runs {dict(Counter(r['state'] for r in runs))}; "
                f"{sum(len(run['cut']) for run in runs)} links cut; {len(shown)} of the fit's {len(fit['links'])} "
                f"links relayed, {len(needed)} had to be; {found} pieces of {sent:,} bytes of values are in the "
                f"{carried:,} bytes that the relay carried"
            )
            if title == "closed":
                run = federation.run(coordinator_away=8)
                print(f"  coordinator killed: {run['state']}, {run['attempts']} attempts, missing {run['missing']}")


def relay(work, repeats=5):
    """London, in turns; the best of each."""
    times = {"direct": [], "relay": []}
    for way in [*times] * repeats:
        before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        loadmesh(
            "simulate", *real("london/*.parquet"), "--out", work / way, "--seed", 0, *["--relay"] * (way == "relay")
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times[way].append((time.perf_counter() - began, sum(after[:2]) - sum(before[:2])))
    direct, relayed = (json.loads((work / way / "model.json").read_text()) for way in times)
    print("Fields of model.json that differ:", [field for field in direct if direct[field] != relayed[field]])
    for column, clock in enumerate(("Wall", "CPU")):
        without, by_relay = (min(taken[column] for taken in times[way]) for way in times)
        print(f"{clock}: {without:.2f} s direct, {by_relay:.2f} s by the relay, {by_relay / without:.2f} times")


def traffic(work):
    loadmesh(
        "simulate", *(write_site(work, f"s{number:02}", seed=number) for number in range(30)), "--out", work / "out"
    )
    print(f"30 sites, as processes: {json.loads((work / 'out' / 'run.json').read_text())['bytes_sent'] / 1e6:.2f} MB")

    async def simulated(count, topology):
        world = World(Network(random.Random(0)))
        for number in range(count):
            world.enrol(f"s{number:03}")
        await asyncio.sleep(2)
        number = world.conductor.request_run(RunRequest(topology=topology), "benchmark").id
        while world.conductor.queue:
            await asyncio.sleep(1)
        run = world.store.run(number)
        return f"{topology} {run.bytes_sent / 1e6:.2f} MB ({run.state}, {run.global_sums} sums)"

    for count in (6, 7, 12, 13, 30, 256):
        topologies = ["auto", "complete"] if count <= 30 else ["auto"]
        print(f"{count} sites, simulated:", ", ".join(run_virtual(simulated(count, one)) for one in topologies))


def crowds(work):
    with Deployment(work) as federation:
        limit_files(federation.coordinator)
        federation.wait_for_api()
        for name in "abc":
            federation.add(name, "--listen", "none")
        federation.settle()
        coordinator, api = psutil.Process(federation.coordinator.process.pid), httpx.URL(federation.url).port
        for title, port, count, saying in [
            ("silent at the enrolment port", federation.enrol_port, 1100, b""),
            ("silent at the control port", federation.control_port, 1100, b""),
            ("silent at the API", api, 1000, b""),
            ("POSTs stalled at 7.9 MB", api, 100, stalled_post(7_900_000)),
        ]:
            with Crowd() as crowd:
                before = coordinator.memory_info().rss
                crowd.gather(port, count, saying)
                with httpx.Client(headers=federation.api.headers, trust_env=False, timeout=120) as fresh:
                    began = time.perf_counter()
                    fresh.get(f"{federation.url}/api/v1/nodes").raise_for_status()
                    seconds = time.perf_counter() - began
                print(
                    f"{count:,} {title}: answered in {seconds:.3f} s, with {coordinator.num_fds()} files open and "
                    f"{(coordinator.memory_info().rss - before) / 1e6:+.0f} MB; a run is {federation.run()['state']}"
                )


def schedules(_, count=500):
    """The fault simulator with relayed links. A broken promise raises."""
    logging.disable()
    outcomes = [play(seed) for seed in range(count)]
    ends = Counter(run.error_code or "done" for outcome in outcomes for run in outcome.runs)
    print(f"{count} schedules, {sum(len(outcome.faults) for outcome in outcomes)} faults; runs: {dict(ends)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (firewalls, relay, traffic, crowds, schedules)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory(prefix="loadmesh-") as folder:
            print(f"== {name}", flush=True)
            parts[name](Path(folder))
