"""A gateway that one client abuses, and a bystander who must still be served."""

import contextlib
import resource
import struct
from pathlib import Path

from footprint import status_kib

from api import Api, joined, ok

MIB = 1 << 20
HEADERS, SETTINGS, PING = 1, 4, 6
END_STREAM, END_HEADERS = 1, 4


def assert_served(server, key):
    """On new connections of both kinds. Only the clients' own patience bounds the time."""
    for http2 in (False, True):
        with Api(server.url, key, http2=http2) as api:
            sandbox = api.create()
            ok(sandbox.write({"file": b"x" * 200_000}))
            assert joined(sandbox.events(["cat", "file"])) == "x" * 200_000
            ok(sandbox.stop())


@contextlib.contextmanager
def peak_below(pid, mebibytes):
    """Fails if the process ever held more.

    The kernel also caps it, so that a fault cannot take the machine's memory. That cap is four
    times as high, since it counts the pages of stacks and buffers that are never touched.
    """
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    before = resource.prlimit(pid, resource.RLIMIT_DATA)
    cap = status_kib(pid, "VmData") * 1024 + 4 * mebibytes * MIB
    resource.prlimit(pid, resource.RLIMIT_DATA, (cap, before[1]))
    try:
        yield
        peak = status_kib(pid, "VmHWM") // 1024
    finally:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_DATA, before)
    print(f"peak of {Path(f'/proc/{pid}/comm').read_text().strip()}: {peak} MiB of {mebibytes}")
    assert peak < mebibytes


def frame(kind, flags=0, stream=0, payload=b""):
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS)


def many_streams(method, path, key, count=128):
    """A connection's first bytes. A POST's body never comes, and no window is ever opened."""
    fields = {":method": method, ":scheme": "http", ":authority": "a", ":path": f"/api/v1{path}"}
    block = b"".join(
        b"\0%c%b%c%b" % (len(name), name.encode(), len(value), value.encode())
        for name, value in (fields | {"x-api-key": key}).items()
    )
    flags = END_HEADERS | (END_STREAM if method == "GET" else 0)
    return PREFACE + b"".join(frame(HEADERS, flags, 2 * n + 1, block) for n in range(count))


def await_ping(connection):
    """Returns once the server has read all that was sent."""
    connection.sendall(frame(PING, payload=bytes(8)))
    with connection.makefile("rb") as reader:
        while (head := reader.read(9)) and head[3] != PING:
            reader.read(int.from_bytes(head[:3]))
    assert head, "the connection was closed"
