"""Faults, distance and leaks: `python -m benchmarks.faults [PART...]`. `partition` needs root."""

import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import product
from pathlib import Path

import psutil

from benchmarks.slow_link import slow_links
from tests.data import real
from tests.faults.doomed import PHASES, doomed
from tests.faults.partition import partitioned_run
from tests.services import Deployment, free_ports, until


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def struck_at(node):
    return float(until(lambda: re.search(r"struck at (\S+)\n", node.log))[1])


def timings(run, since):
    named = next(seconds(event["time"]) for event in run["events"] if "stopped answering" in event["text"])
    finished = seconds(run["finished_at"]) - since
    return f"named after {named - since:.1f} s, {run['state']} after {finished:.1f} s, missing {list(run['missing'])}"


def nodes(work):
    def one(case):
        (folder := work / " ".join(case)).mkdir()
        with Deployment(folder) as federation:
            victim = federation.add("a", command=doomed(*case))
            for name in "bcd":
                federation.add(name)
            federation.settle()
            run, since = federation.run(k=3, tolerance=0), struck_at(victim)
            if case[0] != "labelling":
                return timings(run, since)
            until(lambda: federation.get("/nodes")[0]["state"] == "offline")
            return f"already {run['state']}; shown offline after {time.time() - since:.1f} s"

    cases = list(product(PHASES, ["SIGKILL", "SIGSTOP"]))
    with ThreadPoolExecutor(2) as pool:
        for (phase, how), result in zip(cases, pool.map(one, cases), strict=True):
            print(f"{how} in {phase:15} {result}", flush=True)


def coordinator(work):
    with Deployment(work) as federation:
        killer = federation.add("a", command=doomed("covariance", pid=federation.coordinator.process.pid))
        for name in "bcd":
            federation.add(name)
        federation.settle()
        run_id = federation.start_run()
        struck_at(killer)
        time.sleep(15)
        back = time.time()
        federation.coordinator.start()
        federation.wait_for_api()
        run = federation.finished(run_id)
        after = seconds(run["finished_at"]) - back
        print(f"Coordinator killed for 15 s: {run['state']} {after:.1f} s after its start, attempts {run['attempts']}")


def partition(work):
    run, cut_at, versions = partitioned_run(work)
    print(f"Partition: {timings(run, cut_at)}; afterwards {versions}")


def latency(work):
    files = real("london/*.parquet")
    for round_trip, topology in product((0, 0.05), ("complete", "ring")):
        (folder := work / f"{round_trip} {topology}").mkdir()
        with Deployment(folder) as federation:
            control, *ports = free_ports(13)
            routes = dict(zip(ports[:6], ports[6:], strict=True))
            with slow_links(routes | {control: federation.control_port}, round_trip):
                for file, (front, behind) in zip(files, routes.items(), strict=True):
                    detour = ["--advertise", f"127.0.0.1:{front}", "--coordinator", f"127.0.0.1:{control}"]
                    federation.add(file.stem, "--listen", f"127.0.0.1:{behind}", *detour * bool(round_trip), data=file)
                federation.settle()
                run = federation.run(topology=topology)
        took = seconds(run["finished_at"]) - seconds(run["created_at"])
        print(f"London, {topology}, {round_trip * 1e3:.0f} ms round trips: {run['state']} in {took:.2f} s")


def leaks(work):
    with Deployment(work) as federation:
        for name in "abcd":
            federation.add(name)
        services = {
            "coordinator": federation.coordinator,
            "node a": federation.nodes["a"],
            "node d": federation.nodes["d"],
        }
        for number in range(1, 201):
            federation.settle()
            assert federation.run(seed=number)["missing"] == {}
            if number in (20, 100, 150, 200):
                federation.settle()
                time.sleep(2)
                for name, service in services.items():
                    process = psutil.Process(service.process.pid)
                    memory, threads, files = process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()
                    print(f"After {number} runs, {name}: {memory:.1f} MB, {threads} threads, {files} files and sockets")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (nodes, coordinator, partition, latency, leaks)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[chosen](Path(name))
