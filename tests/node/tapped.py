"""The real command, with every message that it hands to gRPC copied into the folder that $TAP names."""

import os
from pathlib import Path

from loadmesh.consensus.masked_sum import MaskedSum
from loadmesh.wire import tls
from loadmesh_cli.main import main
from loadmesh_node.network import mesh

folder = Path(os.environ["TAP"]) / str(os.getpid())
folder.mkdir(parents=True)


def keep(kind, message):
    with (folder / kind).open("a") as file:
        print(message.hex(), file=file)
    return message


class TappedStream:
    def __init__(self, stream):
        self.read, self.write = stream.read, lambda frame: stream.write(keep("mesh", frame))


def tapped_method(make):
    def method(path, request_serializer=None, **options):
        tapped = request_serializer and (lambda request: keep("control", request_serializer(request)))
        return make(path, request_serializer=tapped, **options)

    return method


def tapped_channel(*arguments, channel=tls.channel):
    made = channel(*arguments)
    made.unary_unary, made.stream_stream = tapped_method(made.unary_unary), tapped_method(made.stream_stream)
    return made


def noting_words(self, words, add=MaskedSum.__call__):
    if self._neighbours:
        keep("unmasked", words.tobytes())
    return add(self, words)


tls.channel = tapped_channel
mesh._pump = lambda links, peer, stream, pump=mesh._pump: pump(links, peer, TappedStream(stream))
MaskedSum.__call__ = noting_words
main()
