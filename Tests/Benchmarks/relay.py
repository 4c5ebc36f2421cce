"""`cypher relay` with 1,000 connections, beside a minimal relay on Python's websockets. Run it with `make bench-relay`.

One process plays all members, in 100 channels of 10, over bare sockets so that it costs less than either relay. In a
round each member broadcasts one frame and reads the other nine. Each figure is the median of five runs, taken in turn.
Then cypher alone is filled with members who stall, for its peak memory.
"""

import asyncio
import contextlib
import itertools
import os
import resource
import socket
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.exceptions import ConnectionClosed

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Interop"))

from programs import CYPHER, Process  # noqa: E402

CHANNELS, MEMBERS, RUNS = 100, 10, 5
LISTEN = "127.0.0.1"
MOST_MEMBERS, LARGEST = 2048, 256 << 10


async def serve_peer() -> None:
    """The same wire format, for broadcasts alone and with no limits."""
    channels: dict[str, dict[bytes, ServerConnection]] = defaultdict(dict)
    numbers = itertools.count(1)

    async def attend(connection: ServerConnection) -> None:
        members, you = channels[connection.request.path], next(numbers).to_bytes(4, "big")
        broadcast([connection], b"\1" + you + b"".join(members))
        broadcast(members.values(), b"\2" + you)
        members[you] = connection
        with contextlib.suppress(ConnectionClosed):
            async for message in connection:
                broadcast((other for other in members.values() if other is not connection), b"\4" + you + message[1:])
        del members[you]

    async with serve(attend, LISTEN, 0, compression=None, ping_interval=None) as server:
        print(f"listening on {LISTEN}:{server.sockets[0].getsockname()[1]}", file=sys.stderr, flush=True)
        await server.serve_forever()


def take(member: socket.socket, count: int) -> bytes:
    data = member.recv(count, socket.MSG_WAITALL)
    assert len(data) == count
    return data


def join(port: int, channel: int, place: int) -> socket.socket:
    member = socket.create_connection((LISTEN, port))
    member.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    fields = "Host: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
    fields += f"\r\nX-Forwarded-For: 2001:db8:{channel:x}:{place:x}::1"
    member.sendall(
        f"GET /v1/open/{channel:032x} HTTP/1.1\r\n{fields}\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
    )
    head = member.recv(4096, socket.MSG_PEEK).index(b"\r\n\r\n") + 4
    assert take(member, head + 7 + 4 * place).startswith(b"HTTP/1.1 101")
    return member


def exchange(senders: list[socket.socket], readers: list[socket.socket], frames: int, size: int) -> float:
    """The seconds until each reader has `frames` frames of `size` bytes, from 126 to 65,530."""
    payload = os.urandom(size)
    frame = b"\x82\xfe" + (size + 1).to_bytes(2, "big") + bytes(4) + b"\1" + payload
    started = time.perf_counter()
    for member in senders:
        member.sendall(frame)
    for member in readers:
        assert take(member, frames * (size + 9)).endswith(payload)
    return time.perf_counter() - started


def measure(command: list[str]) -> dict[str, float]:
    with Process(command) as relay, contextlib.ExitStack() as stack:
        port = int(relay.stderr.readline().rpartition(b":")[2])
        started = time.perf_counter()
        members = [stack.enter_context(join(port, *divmod(n, MEMBERS))) for n in range(CHANNELS * MEMBERS)]
        for number, member in enumerate(members):
            take(member, 7 * (MEMBERS - 1 - number % MEMBERS))
        figures = {"1,000 members join, ms": (time.perf_counter() - started) * 1e3}
        for size, rounds in (320, 30), (8192, 10):
            seconds = statistics.median(exchange(members, members, MEMBERS - 1, size) for _ in range(rounds))
            figures[f"a round of {size:,}-byte frames (9,000 deliveries), ms"] = seconds * 1e3
        lone = [exchange(members[:1], members[1:MEMBERS], 1, 320) for _ in range(1000)]
        figures["one frame reaches its nine readers, µs"] = statistics.median(lone) * 1e6
        figures["peak memory, MiB"] = peak_memory(relay)
        return figures


def peak_memory(relay: Process) -> float:
    return int(Path(f"/proc/{relay.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def has_unread_input(port: int) -> bool:
    """Whether any bytes are still on their way to the relay."""
    for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
        _, local, remote, state, queues, *_ = line.split()
        unsent, unread = (int(size, 16) for size in queues.split(":"))
        if state == "01" and (
            (unread and local.endswith(f":{port:04X}")) or (unsent and remote.endswith(f":{port:04X}"))
        ):
            return True
    return False


def stall(command: list[str], unread_frames: int) -> float:
    """The peak memory once every member has sent all but one byte of the largest frame.

    Before that, each of the first 64 sends `unread_frames` whole ones to a neighbour who reads nothing.
    """
    frame = b"\x82\xff" + (LARGEST + 1).to_bytes(8, "big") + bytes(4) + b"\1" + bytes(LARGEST)
    with Process(command) as relay, contextlib.ExitStack() as stack:
        port = int(relay.stderr.readline().rpartition(b":")[2])
        members = [stack.enter_context(join(port, *divmod(n, 2))) for n in range(MOST_MEMBERS)]
        sends = [(member, frame) for member in members[:64] * unread_frames]
        for member, data in sends + [(member, frame[:-1]) for member in members]:
            with contextlib.suppress(ConnectionError):
                member.sendall(data)
        while has_unread_input(port):
            time.sleep(0.1)
        return peak_memory(relay)


def main() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, most), most))
    commands = [[str(CYPHER), "relay", "--listen", f"{LISTEN}:0"], [sys.executable, "-B", __file__, "peer"]]
    runs = [[measure(command) for command in commands] for _ in range(RUNS)]
    print("| | cypher | websockets | Ratio |\n|---|---|---|---|")
    for name in runs[0][0]:
        own, peer = (statistics.median(run[side][name] for run in runs) for side in (0, 1))
        print(f"| {name} | {own:,.0f} | {peer:,.0f} | {own / peer:.2f} |")
    print("\n| 2,048 members | Peak memory, MiB |\n|---|---|")
    for name, frames in (
        ("all stall in a frame of 256 KiB", 0),
        ("and 64 of them were sent 10 MiB that they do not read", 40),
    ):
        print(f"| {name} | {max(stall(commands[0], frames) for _ in range(RUNS)):.0f} |")


if __name__ == "__main__":
    asyncio.run(serve_peer()) if sys.argv[1:] == ["peer"] else main()
