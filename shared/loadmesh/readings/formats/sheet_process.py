"""A program that turns workbooks into Arrow streams, within a limit on its memory.

The workbook library allocates the whole rectangle around a sheet's cells, and aborts when it cannot. So it runs
here, apart from the reader. A request is two sizes, the sheet's name and the workbook. An answer is a line of JSON,
followed by a stream for each sheet that it lists.
"""

import json
import struct
import sys
from pathlib import Path

REQUEST = struct.Struct("<QQ")
_LEAST_BYTES, _BYTES_PER_BYTE = 500 << 20, 60


def allowance(workbook_bytes: int) -> int:
    return max(_LEAST_BYTES, _BYTES_PER_BYTE * workbook_bytes)


def _serve() -> None:
    # Arrow does without numpy, whose import is half of this program's start.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    import fastexcel
    import pyarrow as pa

    def answer(wanted: str, data: bytes) -> list[bytes]:
        workbook = fastexcel.read_excel(data)
        names = [name for name in workbook.sheet_names if not wanted or name.casefold() == wanted.casefold()]
        streams = []
        for name in names:
            cells = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
            streams.append(pa.BufferOutputStream(pa.system_memory_pool()))
            with pa.ipc.new_stream(streams[-1], cells.schema) as writer:
                writer.write(cells)
        return [f"{json.dumps({'all': workbook.sheet_names, 'sent': names})}\n".encode()] + [
            stream.getvalue() for stream in streams
        ]

    while request := sys.stdin.buffer.read(REQUEST.size):
        wanted, data = map(sys.stdin.buffer.read, REQUEST.unpack(request))
        _limit_memory(allowance(len(data)))
        try:
            sys.stdout.buffer.writelines(answer(wanted.decode(), data))
        except fastexcel.FastExcelError as error:
            sys.stdout.buffer.write(f"{json.dumps({'error': str(error).splitlines()[0]})}\n".encode())
        sys.stdout.buffer.flush()


def _limit_memory(more_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        most = resource.getrlimit(resource.RLIMIT_AS)[1]
        limit = held + more_bytes if most == resource.RLIM_INFINITY else min(held + more_bytes, most)
        resource.setrlimit(resource.RLIMIT_AS, (limit, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    _serve()
