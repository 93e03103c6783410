"""The sending half of a stream, for senders that must never wait."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from typing import Any

import grpc

from loadmesh.limits import MAX_MESSAGE_BYTES

# Room for the two frames that a link may have under way, and no more than a receiver takes in one message.
LIMIT_BYTES = 2 * MAX_MESSAGE_BYTES


def stop_if_cancelled() -> None:
    """gRPC swallows a task's cancellation if it comes just as the call ends, and a loop would then dial for ever."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def answer(context: grpc.aio.ServicerContext) -> None:
    """Send the headers before pumping. If they went with a write that is cancelled, gRPC would send them twice."""
    with contextlib.suppress(grpc.aio.InternalError):  # the caller has gone, as the first read will find
        await context.send_initial_metadata(())


class Outbox:
    """What does not fit is dropped, since a neighbour asks again for a frame that it lacks.

    `joined` writes all that is waiting as one message. Not an asyncio.Queue, whose bookkeeping shows in a round's time.
    """

    def __init__(self, *, joined: bool = False) -> None:
        self.held_bytes = 0
        self._joined = joined
        self._queue: deque[bytes] = deque()
        self._queued = asyncio.get_running_loop().create_future()

    def put(self, message: bytes) -> None:
        if self.held_bytes + len(message) <= LIMIT_BYTES:
            self.held_bytes += len(message)
            self._queue.append(message)
            if not self._queued.done():
                self._queued.set_result(None)

    async def pump(self, stream: Any, receive: Callable[[bytes], None]) -> None:
        """Write to the stream and read from it, until it ends."""
        writer = asyncio.create_task(self._write(stream))
        try:
            while (message := await stream.read()) is not grpc.aio.EOF:
                receive(message)
        finally:
            writer.cancel()
            # The reader reports why a stream broke; the writer's view of it adds nothing.
            await asyncio.gather(writer, return_exceptions=True)
            stop_if_cancelled()

    async def _write(self, stream: Any) -> None:
        while True:
            await self._queued
            while self._queue:
                count = len(self._queue) if self._joined else 1
                message = b"".join([self._queue.popleft() for _ in range(count)])
                await stream.write(message)
                stop_if_cancelled()
                self.held_bytes -= len(message)
            self._queued = asyncio.get_running_loop().create_future()
