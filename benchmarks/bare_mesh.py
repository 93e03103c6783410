"""The floor under a round: six processes that swap a message with each other over gRPC and TLS, and do nothing else."""

import asyncio
import multiprocessing
import time
from datetime import timedelta

import grpc
import uvloop
from cryptography import x509

from loadmesh.wire import tls
from loadmesh.wire.certificates import certify, key_to_pem, new_key
from tests.services import free_ports

ROUNDS, MESSAGE = 2000, bytes(1680)


async def swap(own, ports, credentials, results):
    streams, channels = [], []

    async def accept(_, context):
        streams.append(context)
        await asyncio.Future()

    server, _ = tls.server(f"127.0.0.1:{ports[own]}", credentials)
    handlers = {"Swap": grpc.stream_stream_rpc_method_handler(accept)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Bare", handlers)])
    await server.start()
    for port in ports[own + 1 :]:
        channels.append(tls.channel(f"127.0.0.1:{port}", "bare.loadmesh", credentials))
        streams.append(channels[-1].stream_stream("/Bare/Swap")(wait_for_ready=True))
    while len(streams) < len(ports) - 1:
        await asyncio.sleep(0.01)
    for number in range(ROUNDS + 1):
        await asyncio.gather(*(stream.write(MESSAGE) for stream in streams), *(stream.read() for stream in streams))
        if number == 0:
            began = time.perf_counter()
    results.put((time.perf_counter() - began) / ROUNDS)
    await asyncio.Future()


def node(*arguments):
    uvloop.run(swap(*arguments))


def bare_round_seconds():
    key, ports, context = new_key(), free_ports(6), multiprocessing.get_context("spawn")
    pem = certify("bare", key.public_key(), [x509.DNSName("bare.loadmesh")], timedelta(hours=1), key, None)
    results = context.Queue()
    shared = ports, tls.Credentials(pem, key_to_pem(key), pem), results
    nodes = [context.Process(target=node, args=(own, *shared)) for own in range(6)]
    for process in nodes:
        process.start()
    try:
        return max(results.get(timeout=120) for _ in nodes)
    finally:
        for process in nodes:
            process.kill()
