"""Federated k-means on Flower's legacy gRPC API, as lean as it allows: raw bytes, no evaluation, no TLS, no logs.

    flower_peer.py apart|forked FOLDER ROUNDS

FOLDER has one .npy of ready-made features for each site, and starts.npz. Or it has one .parquet of readings for each,
and the clients do the whole job with `flower_site.py`, and write their labels there.
ROUNDS 0 means until converged. `apart`
starts each process on its own, as Flower's documentation does; `forked` imports Flower once and forks.
"""

import json
import logging
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

os.environ.update(FLWR_TELEMETRY_ENABLED="0", FLWR_DISABLE_UPDATE_CHECK="1", GRPC_VERBOSITY="NONE", OMP_NUM_THREADS="1")


def site_files(folder):
    return sorted([*Path(folder).glob("*.npy"), *Path(folder).glob("*.parquet")])


def nearest(points, centres):
    return (points @ (-2 * centres.T) + (centres**2).sum(axis=1)).argmin(axis=1)


def tally(points, centres):
    import numpy as np

    members = (nearest(points, centres) == np.arange(len(centres))[:, None]).astype(float)
    return np.column_stack([members.sum(axis=1), members @ points])


def client(port, file):
    import numpy as np
    from flwr.client import Client, start_client
    from flwr.common import Code, FitRes, Parameters, Status

    logging.disable()
    if file.endswith(".npy"):
        points = np.load(file)
        squares = float((points**2).sum())
    else:
        import flower_site

        ids, points = flower_site.read_vectors(file)
        squares = 0.0

    class Site(Client):
        def fit(self, ins):
            nonlocal points, squares
            given, step = np.frombuffer(ins.parameters.tensors[0]).reshape(-1, 12), ins.config.get("step")
            if not step:
                answer = tally(points, given)
            elif step == "moments":
                answer = flower_site.moments(points)
            elif step == "starts":
                points = points @ given[:-1] - given[-1]
                answer, squares = flower_site.starts(points, 4, tally), float((points**2).sum())
            else:
                lines = map("{},{}\n".format, ids, nearest(points, answer := given))
                Path(file).with_suffix(".csv").write_text("meter_id,segment\n" + "".join(lines))
            return FitRes(Status(Code.OK, ""), Parameters([answer.tobytes()], "raw"), len(points), {"squares": squares})

    for _ in range(6000):  # Flower's own retries would wait for seconds
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", int(port))):
                break
        time.sleep(0.005)
    start_client(server_address=f"127.0.0.1:{port}", client=Site(), insecure=True, max_retries=1)


def server(port, folder, rounds):
    import numpy as np
    from flwr.common import FitIns, Parameters
    from flwr.server import Server, ServerConfig, SimpleClientManager, start_server
    from flwr.server.history import History
    from flwr.server.server import fit_clients
    from flwr.server.strategy import FedAvg

    logging.disable()
    sites, rounds = len(site_files(folder)), int(rounds)
    is_raw, errors, times = not (ready := Path(folder) / "starts.npz").exists(), [], []
    centres = np.zeros((4, 12)) if is_raw else np.load(ready)["starts"]

    def ask_all(manager, step, values):
        instruction = FitIns(Parameters([values.tobytes()], "raw"), {"step": step})
        results, _ = fit_clients([(proxy, instruction) for proxy in manager.all().values()], None, None, 0)
        return [np.frombuffer(r.parameters.tensors[0]) for _, r in sorted(results, key=lambda r: -r[1].num_examples)]

    class KMeans(FedAvg):
        def configure_fit(self, server_round, parameters, client_manager):
            times.append(time.perf_counter())
            instruction = FitIns(Parameters([centres.tobytes()], "raw"), {})
            return [(proxy, instruction) for proxy in client_manager.all().values()]

        def aggregate_fit(self, server_round, results, failures):
            total = sum(np.frombuffer(r.parameters.tensors[0]) for _, r in results).reshape(len(centres), -1)
            centres[:] = total[:, 1:] / total[:, :1].clip(min=1)
            errors.append(sum(r.metrics["squares"] for _, r in results) - (total[:, 1:] * centres).sum())
            return None, {}

    class UntilConverged(Server):
        def fit(self, num_rounds, timeout):
            self.client_manager().wait_for(sites, 60)
            if is_raw:
                from flower_site import basis

                shared = basis(sum(ask_all(self.client_manager(), "moments", centres)).reshape(56, 56))
                centres[:] = ask_all(self.client_manager(), "starts", shared)[0].reshape(centres.shape)
            for number in range(1, num_rounds + 1):
                self.fit_round(number, timeout)
                if not rounds and number > 1 and errors[-2] - errors[-1] < 2e-5 * errors[-1]:
                    break
            if is_raw:
                ask_all(self.client_manager(), "labels", centres)
            result = {"round_seconds": float(np.median(np.diff(times))), "rounds": len(errors), "error": errors[-1]}
            print(json.dumps(result), flush=True)
            return History(), 0.0

    running = UntilConverged(client_manager=SimpleClientManager(), strategy=KMeans())
    start_server(server_address=f"127.0.0.1:{port}", server=running, config=ServerConfig(rounds or 300))


def launch(how, folder, rounds):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    roles = [(server, port, folder, rounds), *((client, port, str(file)) for file in site_files(folder))]
    if how == "apart":
        for process in [subprocess.Popen([sys.executable, __file__, role.__name__, *rest]) for role, *rest in roles]:
            process.wait(120)
        return
    import flwr.client
    import flwr.server  # noqa: F401

    if site_files(folder)[0].suffix == ".parquet":
        import flower_site  # noqa: F401

    children = [multiprocessing.get_context("fork").Process(target=role, args=rest) for role, *rest in roles]
    for child in children:
        child.start()
    for child in children:
        child.join(120)


if __name__ == "__main__":
    role, *arguments = sys.argv[1:]
    {"client": client, "server": server}.get(role, lambda *rest: launch(role, *rest))(*arguments)
