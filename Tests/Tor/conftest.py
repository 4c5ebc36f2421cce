"""A private Tor network: three authorities, three relays, and a tor each for the service and for its users."""

import contextlib
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from programs import execute

COMMON = ["TestingTorNetwork 1", "UseDefaultFallbackDirs 0", "VanguardsLiteEnabled 0", "ShutdownWaitLength 0"]
ROUTER = ["Address 127.0.0.1", "SocksPort 0", "AssumeReachable 1", "ExitRelay 0"]
TIMING = ["VotingInterval 10", "VoteDelay 2", "DistDelay 2"]
AUTHORITY = [
    *(f"{prefix}{setting}" for prefix in ("V3Auth", "TestingV3AuthInitial") for setting in TIMING),
    "AuthoritativeDirectory 1",
    "V3AuthoritativeDirectory 1",
    "TestingDirAuthVoteGuard *",
    "TestingDirAuthVoteHSDir *",
    "AuthDirFastGuarantee 0",
]


@dataclass(frozen=True)
class Ports:
    """The namespace is empty, so any will do. None is a default of tor's."""

    control_socket: Path
    control: str = "127.0.0.1:7101"
    socks: str = "127.0.0.1:7102"
    users_control: str = "127.0.0.1:7103"


class Node:
    def __init__(self, folder: Path, *settings: str) -> None:
        self.folder, self.settings = folder, list(settings)
        folder.mkdir(mode=0o700)

    def command(self, authorities: list[str]) -> list[str]:
        own = [f"DataDirectory {self.folder}", f"Log notice file {self.folder}/log", f"Nickname {self.folder.name}"]
        (self.folder / "torrc").write_text("\n".join([*COMMON, *authorities, *own, *self.settings, ""]))
        (self.folder / "defaults").touch()
        return ["tor", "--quiet", "--defaults-torrc", f"{self.folder}/defaults", "-f", f"{self.folder}/torrc"]

    def read(self, name: str) -> str:
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def become_authority(self, or_port: int, directory: str) -> str:
        """Makes its keys, and returns the line by which the others know it."""
        keys = self.folder / "keys"
        keys.mkdir(mode=0o700)
        names = {"-i": "identity_key", "-s": "signing_key", "-c": "certificate"}
        files = [word for flag, name in names.items() for word in (flag, keys / f"authority_{name}")]
        execute(
            ["tor-gencert", "--create-identity-key", "--passphrase-fd", "0", "-a", directory, *files], b"\n"
        ).checked()
        execute([*self.command([f"DirAuthority {directory} {'0' * 40}"]), "--list-fingerprint"]).checked()
        identity = re.search(r"fingerprint (\w+)", self.read("keys/authority_certificate"))[1]
        name, fingerprint = self.read("fingerprint").split()
        self.settings += [f"DirPort {directory}", *AUTHORITY]
        return f"DirAuthority {name} orport={or_port} no-v2 v3ident={identity} {directory} {fingerprint}"

    def running_routers(self) -> int:
        return len(re.findall(r"^s .*Running", self.read("cached-microdesc-consensus"), re.MULTILINE))


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.5)


@pytest.fixture(scope="session")
def tor(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Ports]:
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this with 'make test-tor'"
    folder = tmp_path_factory.mktemp("tor")
    ports = Ports(folder / "service/control")
    controls = [f"ControlPort {ports.control}", f"ControlSocket {ports.control_socket}"]
    routers = [Node(folder / f"router{n}", *ROUTER, f"ORPort 127.0.0.1:{5000 + n}") for n in range(6)]
    authorities = [routers[n].become_authority(5000 + n, f"127.0.0.1:{7000 + n}") for n in range(3)]
    clients = [
        Node(folder / "service", "SocksPort 0", *controls, "CookieAuthentication 1"),
        Node(folder / "users", f"SocksPort {ports.socks} ExtendedErrors", f"ControlPort {ports.users_control}"),
    ]
    with contextlib.ExitStack() as stack:

        def start(nodes: list[Node]) -> None:
            for node in nodes:
                words = [*node.command(authorities), "__OwningControllerProcess", str(os.getpid())]
                stack.callback(stack.enter_context(subprocess.Popen(words)).kill)

        start(routers)
        # A client that starts on a partial consensus can wait long for a better one.
        wait_until(lambda: all(node.running_routers() == 6 for node in routers[:3]), "all routers are listed")
        start(clients)
        wait_until(lambda: all("Bootstrapped 100%" in node.read("log") for node in clients), "tor has bootstrapped")
        yield ports
