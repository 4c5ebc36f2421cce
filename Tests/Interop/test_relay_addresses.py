"""The relay's limits for clients that are not on 127.0.0.1 or ::1.

The test runs this file in a network namespace of its own, whose loopback interface gets further addresses.
"""

import contextlib
import fcntl
import socket
import struct
import sys
from pathlib import Path

from programs import CYPHER, PATIENCE, execute
from relays import Relay

RELAY, PROXY, NEIGHBOUR, STRANGER = "fd00::1", "fd00::2", "fd00::3", "fd00:0:0:1::1"
# These are from netdevice(7).
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1


def add_addresses() -> None:
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        for address in RELAY, PROXY, NEIGHBOUR, STRANGER:
            request = struct.pack("16sIi", socket.inet_pton(socket.AF_INET6, address), 128, socket.if_nametoindex("lo"))
            fcntl.ioctl(control, SIOCSIFADDR, request)


def check_limits(folder: Path) -> None:
    def connect(source: str) -> socket.socket:
        return stack.enter_context(socket.create_connection((RELAY, relay.port), PATIENCE, (source, 0)))

    def enter(source: str, client: int) -> int:
        """Asks for a new channel in the name of `client`, and returns the status."""
        fields = f"Host: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nX-Forwarded-For: 192.0.2.{client}\r\n"
        fields += f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}==\r\n"
        member = connect(source)
        member.sendall(f"GET /v1/open/{next(channels):032x} HTTP/1.1\r\n{fields}\r\n".encode())
        return int(member.recv(4096).split()[1])

    channels = iter(range(1000))
    with Relay(folder, "--proxy", PROXY, listen=f"[{RELAY}]:0") as relay, contextlib.ExitStack() as stack:
        assert [enter(NEIGHBOUR, client) for client in range(65)] == [101] * 64 + [429]
        assert [enter(PROXY, client) for client in range(130)] == [101] * 130
        assert [enter(PROXY, 200) for _ in range(65)] == [101] * 64 + [429]
        for _ in range(127):
            connect(STRANGER)
        assert enter(STRANGER, 200) == 101
        assert connect(STRANGER).recv(1) == b""


def test_only_a_proxy_itself_is_believed_and_direct_clients_are_limited(tmp_path: Path) -> None:
    inside = ["env", f"CYPHER={CYPHER}", sys.executable, __file__, tmp_path]
    assert execute(["unshare", "--map-root-user", "--net", *inside]).checked() == b"checked\n"


if __name__ == "__main__":
    add_addresses()
    check_limits(Path(sys.argv[1]))
    sys.stdout.write("checked\n")
