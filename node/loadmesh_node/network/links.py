"""Lock-step exchanges with the neighbours, over streams that may break. No I/O: a carrier moves the bytes.

A neighbour is never more than one step ahead or behind, so the last two frames are all that is ever sent again,
and a frame is accepted once, by its step, also if it overtakes the one before. Time is counted in ticks: a node that
was itself frozen blames nobody.
"""

import asyncio
from collections.abc import Callable, Iterable

from google.protobuf.message import DecodeError

from loadmesh.errors import LoadmeshError, PeerError
from loadmesh.limits import MAX_MESSAGE_BYTES
from loadmesh.wire import PROTOCOL
from loadmesh.wire.v1.mesh_pb2 import Frame

TICK_SECONDS = 0.5
SILENT_TICKS = 10
STEP_TICKS = 120


class Links:
    def __init__(self, attempt: int, neighbours: Iterable[str]) -> None:
        self.attempt = attempt
        self.neighbours = list(neighbours)
        self.step = 0
        self.bytes_sent = 0
        self.finished = False
        self._outlets: dict[str, Callable[[bytes], None]] = {}
        self._sent: dict[int, bytes] = {}
        self._completed = 0
        self._inbox: dict[int, dict[str, bytes]] = {}
        self._silent = dict.fromkeys(self.neighbours, 0)
        self._unheard = set(self.neighbours)
        self._coming_up = False
        self._waited = 0
        self._complete: asyncio.Future[None] | None = None
        self._failure: LoadmeshError | None = None

    async def exchange(self, values: bytes) -> dict[str, bytes]:
        self.step += 1
        self._waited = 0
        frame = Frame(protocol=PROTOCOL, attempt=self.attempt, step=self.step, values=values).SerializeToString()
        self._sent[self.step] = frame
        self._sent.pop(self.step - 2, None)
        for peer in self._outlets:
            self._send(peer, frame)
        if not self._failure and len(self._inbox.setdefault(self.step, {})) < len(self.neighbours):
            self._complete = asyncio.get_running_loop().create_future()
            await self._complete
        if self._failure:
            raise self._failure
        self._completed = self.step
        return self._inbox.pop(self.step)

    def connected(self, peer: str, outlet: Callable[[bytes], None]) -> None:
        """A new stream to `peer`. Whatever was in flight on the last one may be lost."""
        self._outlets[peer] = outlet
        self.resend(outlet)

    def resend(self, outlet: Callable[[bytes], None]) -> None:
        for frame in self._sent.values():
            self.bytes_sent += len(frame)
            outlet(frame)

    def receive(self, peer: str, message: bytes) -> None:
        try:
            frame = self._parse(peer, message)
        except PeerError as error:
            return self.fail(error)
        self._silent[peer] = 0
        if peer in self._unheard:
            self._unheard.remove(peer)
            self._coming_up = True
        if frame.step == 0:
            if frame.awaiting in self._sent:
                self._send(peer, self._sent[frame.awaiting])
        elif self._lacks(peer, frame.step):
            arrived = self._inbox.setdefault(frame.step, {})
            arrived[peer] = frame.values
            if frame.step == self.step and len(arrived) == len(self.neighbours):
                self._wake()

    def tick(self) -> None:
        """Show signs of life, also after finishing or failing, so that only a real silence is reported."""
        self._waited += 1
        # While links keep coming up, the rest are taken to be waiting their turn for a handshake.
        excused, self._coming_up = self._unheard if self._coming_up else set(), False
        for peer in self.neighbours:
            self._silent[peer] += peer not in excused
            lacking = self._lacks(peer, self.step)
            awaiting = self.step if lacking and self._waited > 1 else 0
            self._send(peer, Frame(protocol=PROTOCOL, attempt=self.attempt, awaiting=awaiting).SerializeToString())
            if lacking and self._silent[peer] > SILENT_TICKS:
                self.fail(PeerError(peer, f"was silent for {SILENT_TICKS * TICK_SECONDS:g} s", code="link_lost"))
            elif lacking and self._waited > STEP_TICKS:
                self.fail(PeerError(peer, f"sent no values for {STEP_TICKS * TICK_SECONDS:g} s", code="timeout"))

    def fail(self, error: LoadmeshError) -> None:
        self._failure = self._failure or error
        self._wake()

    def _lacks(self, peer: str, step: int) -> bool:
        return step > self._completed and peer not in self._inbox.get(step, ())

    def _wake(self) -> None:
        if self._complete and not self._complete.done():
            self._complete.set_result(None)

    def _send(self, peer: str, frame: bytes) -> None:
        if outlet := self._outlets.get(peer):
            self.bytes_sent += len(frame)
            outlet(frame)

    def _parse(self, peer: str, message: bytes) -> Frame:
        if len(message) > MAX_MESSAGE_BYTES:
            raise PeerError(peer, f"sent {len(message):,} bytes in one message; the limit is {MAX_MESSAGE_BYTES:,}")
        try:
            frame = Frame.FromString(message)
        except DecodeError:
            raise PeerError(peer, "sent a message that is not a frame") from None
        if frame.protocol != PROTOCOL:
            raise PeerError(peer, f"speaks protocol {frame.protocol}, not {PROTOCOL}", code="wrong_version")
        if frame.attempt != self.attempt:
            raise PeerError(peer, f"sent a stale frame, of attempt {frame.attempt}, in attempt {self.attempt}")
        if frame.step > self.step + 1:
            raise PeerError(peer, f"sent step {frame.step} before it could have had step {frame.step - 1}")
        return frame
