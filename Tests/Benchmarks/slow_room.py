"""A file of 1 MiB in a room where one of the two has a slow connection. Run it with `make bench-relay`.

All cases run at once, through one relay. The bytes are counted on the slow connection, from its first one on.
"""

import contextlib
import itertools
import os
import socket
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Interop"))

from relays import Relay, SOCKSPort, serving  # noqa: E402
from talkers import Talker  # noqa: E402

SIZE = 1 << 20
ROLES = ["host", "guest"]


class SlowPort(SOCKSPort):
    """A SOCKS port that holds each direction to `rate` bytes a second."""

    def __init__(self, port: int, rate: int) -> None:
        super().__init__(port)
        self.rate = rate
        self.carried = {"up": 0, "down": 0}

    def copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            direction = "up" if sink.getpeername()[1] == self.port else "down"
            while data := source.recv(4096):
                time.sleep(len(data) / self.rate)
                self.carried[direction] += len(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def measure(folder: Path, relay: Relay, rate: int, slow: str, sender: str) -> str:
    port = SlowPort(relay.port, rate)
    with serving(port) as socks:
        words = {role: ["--no-tor", *(["--socks", socks] if role == slow else [])] for role in ROLES}
        with (
            Talker(folder, "room", "host", "--relay", relay.url, "--approve-all", *words["host"]) as host,
            Talker(folder, "room", "join", host.invite(), *words["guest"]) as guest,
        ):
            guest.errors.expect("joined")
            sending, reading = (host, guest) if sender == "host" else (guest, host)
            started = time.monotonic()
            sending.say("/send photo")
            assert reading.errors.expect("/save 1|out of reach", 600)[0] == "/save 1"
            seconds = time.monotonic() - started
            guest.say("/quit")
            assert guest.finish() == 0
    up, down = (size / SIZE for size in port.carried.values())
    return f"| {rate // 1000} | {slow} | {sender} | {seconds:.0f} | {up:.2f} | {down:.2f} |"


def main() -> None:
    cases = list(itertools.product([12_000, 40_000], ROLES, ROLES))
    with tempfile.TemporaryDirectory() as name, Relay(Path(name)) as relay, ThreadPoolExecutor(len(cases)) as pool:
        (Path(name) / "photo").write_bytes(os.urandom(SIZE))
        print("| kB/s | Slow | Sender | Seconds | MiB to the relay | MiB from it |\n|---|---|---|---|---|---|")
        print(*pool.map(lambda case: measure(Path(name), relay, *case), cases), sep="\n")


if __name__ == "__main__":
    main()
