"""A room and a chat through `cypher relay --onion`, over real tor. Run it with `make test-tor`."""

import contextlib
import os
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from conftest import Ports, wait_until
from relays import Relay, Running

TOR_PATIENCE = 180

Start = Callable[..., Running]


@pytest.fixture(scope="module")
def onion(tor: Ports, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with Relay(tmp_path_factory.mktemp("relay"), "--onion", "--tor-control", tor.control) as relay:
        yield relay.errors.expect(r"^published at (ws://\w{56}\.onion)$", TOR_PATIENCE)[1]


@pytest.fixture
def start(tor: Ports, tmp_path: Path) -> Iterator[Start]:
    with contextlib.ExitStack() as stack:
        yield lambda name, *words: stack.enter_context(Running(tmp_path, *words, "--name", name, "--socks", tor.socks))


def circuits_in_use(tor: Ports) -> list[str]:
    """The circuit of each open stream to an onion service."""
    host, port = tor.users_control.split(":")
    with socket.create_connection((host, int(port))) as control, control.makefile() as replies:
        control.sendall(b"AUTHENTICATE\r\nGETINFO stream-status\r\nQUIT\r\n")
        return [line.split()[2] for line in replies if " SUCCEEDED " in line and ".onion:" in line]


def test_a_room(tor: Ports, onion: str, start: Start, tmp_path: Path) -> None:
    ann = start("Ann", "room", "host", "--relay", onion, "--approve-all")
    invite = ann.errors.expect(r"invite: (\S+)", TOR_PATIENCE)[1]
    bob, cat = (start(name, "room", "join", invite) for name in ("Bob", "Cat"))
    for guest in bob, cat:
        guest.errors.expect("joined", TOR_PATIENCE)
    first_circuits = set(circuits_in_use(tor))
    assert len(first_circuits) == 3

    ann.say("welcome")
    for guest in bob, cat:
        guest.output.expect("Ann: welcome")
    lines = [f"line {number}" for number in range(50)]
    bob.say(*lines)
    for member in ann, bob, cat:
        member.say("/circuit")
    for listener in ann, cat:
        assert [listener.output.expect("Bob: (.*)")[1] for _ in lines] == lines
    wait_until(lambda: len(set(circuits_in_use(tor)) - first_circuits) == 3, "all have changed their circuits")

    contents = os.urandom(5_000_000)
    (tmp_path / "sent").write_bytes(contents)
    cat.say("/send sent")
    bob.errors.expect("/save 1", TOR_PATIENCE)
    bob.say("/save 1 saved")
    bob.errors.expect("saved")
    assert (tmp_path / "saved").read_bytes() == contents


def test_a_chat(onion: str, start: Start) -> None:
    ann = start("Ann", "chat", "host", "--relay", onion)
    bob = start("Bob", "chat", "join", ann.errors.expect(r"invite: (\S+)", TOR_PATIENCE)[1])
    assert len({side.errors.expect(r"safety number: ([\d ]+)", TOR_PATIENCE)[1] for side in (ann, bob)}) == 1
    lines = [f"line {number} é" for number in range(1000)]
    ann.say(*lines)
    assert [bob.output.expect("Ann: (.*)")[1] for _ in lines] == lines
    bob.say("all here")
    ann.output.expect("Bob: all here")


def test_an_address_and_its_chat_outlast_the_relay(tor: Ports, start: Start, tmp_path: Path) -> None:
    (tmp_path / "token").write_text(os.urandom(16).hex())
    words = ["--onion", "--onion-key", "onion.key", "--tor-control", tor.control_socket, "--token-file", "token"]
    with Relay(tmp_path, *words) as first:
        onion = first.errors.expect(r"^published at (\S+)$", TOR_PATIENCE)[1]
        with Relay(tmp_path, *words) as twin:
            twin.fails("collision")
        ann = start("Ann", "chat", "host", "--relay", onion, "--token-file", "token")
        bob = start("Bob", "chat", "join", ann.errors.expect(r"invite: (\S+)", TOR_PATIENCE)[1])
        ann.say("before")
        bob.output.expect("Ann: before", TOR_PATIENCE)
    with Relay(tmp_path, *words) as second:
        assert second.errors.expect(r"^published at (\S+)$", TOR_PATIENCE)[1] == onion
        bob.say("after")
        ann.output.expect("Bob: after", TOR_PATIENCE)
