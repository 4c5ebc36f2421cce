"""`cypher relay`, with Python's websockets as its clients and a stand-in for tor's control port."""

import contextlib
import random
import socket
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import ClientConnection, connect

from programs import PATIENCE, Cypher
from relays import ONION, ControlPort, Relay, closed_port, serving

LARGEST = 256 << 10
CHANNEL = "/v1/open/" + "ab" * 16
BROADCAST = b"\1"

Join = Callable[..., ClientConnection]


def message(kind: int, *peers: int, payload: bytes = b"") -> bytes:
    return bytes([kind]) + b"".join(peer.to_bytes(4, "big") for peer in peers) + payload


def member_of(relay: Relay, path: str = CHANNEL) -> ClientConnection:
    limits = {"open_timeout": PATIENCE, "close_timeout": PATIENCE, "ping_timeout": PATIENCE, "max_queue": None}
    return connect(relay.url + path, proxy=None, **limits)


@pytest.fixture
def relay(tmp_path: Path) -> Iterator[Relay]:
    with Relay(tmp_path) as server:
        yield server
        assert server.process.poll() is None
    assert (server.output.seen, server.errors.seen) == ([], [f"listening on {server.address}\n"])
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def join(relay: Relay) -> Iterator[Join]:
    with contextlib.ExitStack() as stack:
        yield lambda path=CHANNEL: stack.enter_context(member_of(relay, path))


@pytest.fixture
def pair(join: Join) -> tuple[ClientConnection, ClientConnection]:
    ann, bob = join(), join()
    assert [ann.recv(PATIENCE), ann.recv(PATIENCE)] == [message(1, 1), message(2, 2)]
    assert bob.recv(PATIENCE) == message(1, 2, 1)
    return ann, bob


def bare_member(relay: Relay) -> socket.socket:
    """A connection that has asked for the channel, and does only what the test does with it."""
    member = socket.create_connection(("127.0.0.1", relay.port), PATIENCE)
    fields = "Host: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
    member.sendall(f"GET {CHANNEL} HTTP/1.1\r\n{fields}\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode())
    return member


def rest_of(connection: socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(65536), b""))


def test_frames_reach_their_channel_and_addressee_alone(join: Join, pair: tuple) -> None:
    ann, bob = pair
    stranger, cat = join("/v1/open/" + "cd" * 16), join(CHANNEL.replace("open", "join"))
    ann.send(message(2, 2, payload=b"for Bob"))
    ann.send([BROADCAST, b"in ", b"", b"fragments"])
    ann.close()
    shared = [message(4, 1, payload=b"in fragments"), message(3, 1)]
    assert [bob.recv(PATIENCE) for _ in range(4)] == [message(2, 3), message(4, 1, payload=b"for Bob"), *shared]
    assert [cat.recv(PATIENCE) for _ in range(3)] == [message(1, 3, 1, 2), *shared]
    assert ann.close_code == 1000
    assert stranger.ping().wait(PATIENCE)
    stranger.close()
    assert list(stranger) == [message(1, 1)]


def test_a_sender_over_the_rate_loses_nothing(pair: tuple) -> None:
    ann, bob = pair
    noise = random.Random(1).randbytes(LARGEST)
    payloads = [b"line %d" % number for number in range(1000)] + [noise] * 48 + [b""]
    for payload in payloads:
        ann.send(BROADCAST + payload)
    ann.close()
    for payload in payloads:
        assert bob.recv(PATIENCE) == message(4, 1, payload=payload)
    assert bob.recv(PATIENCE) == message(3, 1)


def test_a_slow_reader_is_dropped_and_the_others_go_on(relay: Relay, pair: tuple) -> None:
    ann, bob = pair
    with bare_member(relay):
        assert ann.recv(PATIENCE) == message(2, 3)
        is_dropped = threading.Event()

        def flood() -> None:
            for _ in range(256):
                if not is_dropped.is_set():
                    ann.send(message(2, 3, payload=bytes(LARGEST)))

        sender = threading.Thread(target=flood)
        sender.start()
        assert ann.recv(PATIENCE) == message(3, 3)
        is_dropped.set()
        sender.join()
    ann.send(BROADCAST + b"still here")
    expected = [message(2, 3), message(3, 3), message(4, 1, payload=b"still here")]
    assert [bob.recv(PATIENCE) for _ in expected] == expected


@pytest.fixture
def sleepers(relay: Relay, pair: tuple) -> Iterator[list[socket.socket]]:
    """Peers 3 to 42, who read nothing. 15 MiB is less than may wait for each, and 40 times that more than for all."""
    with contextlib.ExitStack() as stack:
        members = []
        for peer in range(3, 43):
            members.append(stack.enter_context(bare_member(relay)))
            assert [member.recv(PATIENCE) for member in pair] == [message(2, peer)] * 2
        yield members


@pytest.mark.usefixtures("sleepers")
def test_a_frame_for_many_counts_once(pair: tuple) -> None:
    ann, bob = pair
    for payload in [bytes(LARGEST)] * 60 + [b"nobody has left"]:
        ann.send(BROADCAST + payload)
        assert bob.recv(PATIENCE) == message(4, 1, payload=payload)


def test_the_slowest_go_when_too_much_waits_for_all(pair: tuple, sleepers: list[socket.socket]) -> None:
    ann, bob = pair
    for _ in range(60):
        for index, sender in enumerate(sleepers):
            request = message(2, 3 + (index + 1) % len(sleepers), payload=bytes(LARGEST))
            with contextlib.suppress(ConnectionError):
                sender.sendall(b"\x82\xff" + len(request).to_bytes(8, "big") + bytes(4) + request)
    assert ann.recv(PATIENCE) in [message(3, peer) for peer in range(3, 43)]
    assert bob.ping().wait(PATIENCE)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        pytest.param("text", 1003, id="text"),
        pytest.param(b"", 1008, id="empty"),
        pytest.param(b"\x09", 1008, id="unknown"),
        pytest.param(BROADCAST + bytes(LARGEST + 1), 1008, id="long payload"),
        pytest.param(bytes(LARGEST + 6), 1009, id="long message"),
        pytest.param([BROADCAST, bytes(LARGEST), bytes(5)], 1009, id="long in fragments"),
    ],
)
def test_a_bad_message_ends_only_its_sender(pair: tuple, sent: object, code: int) -> None:
    ann, bob = pair
    with contextlib.suppress(ConnectionClosed):
        ann.send(sent)
    with pytest.raises(ConnectionClosed) as closed:
        ann.recv(PATIENCE)
    assert closed.value.rcvd.code == code
    assert bob.recv(PATIENCE) == message(3, 1)


def test_an_unmasked_frame_is_a_protocol_error(relay: Relay) -> None:
    with bare_member(relay) as member:
        member.sendall(b"\x82\x01\x01")
        assert rest_of(member).endswith(b"\x88\x02" + (1002).to_bytes(2, "big"))


def test_refusals_say_why(relay: Relay, join: Join) -> None:
    def status(path: str) -> int:
        with pytest.raises(InvalidStatus) as refusal:
            join(path)
        return refusal.value.response.status_code

    assert (status("/"), status(CHANNEL.replace("open", "join"))) == (404, 410)
    for _ in range(64):
        join()
    assert status(CHANNEL) == 409
    with socket.create_connection(("127.0.0.1", relay.port), PATIENCE) as endless:
        endless.sendall(b"GET /" + b"a" * 100_000)
        assert rest_of(endless).startswith(b"HTTP/1.1 400 ")


def test_it_rebinds_at_once_but_never_shares_a_port(cypher: Cypher) -> None:
    with Relay(cypher.folder) as first, member_of(first):
        cypher.attempt("relay", "--listen", first.address).assert_refused(1, "already in use")
        first.stop()
        with Relay(cypher.folder, listen=first.address) as second, member_of(second) as member:
            assert member.recv(PATIENCE) == message(1, 1)


def test_slips_on_the_command_line_are_named(cypher: Cypher) -> None:
    cypher.attempt("relay").assert_refused(19, "--listen")
    cypher.attempt("relay", "--listen", "8800").assert_refused(37, "a host and a port")
    with closed_port() as port:
        words = ["relay", "--listen", "127.0.0.1:0", "--tor-control", port]
        cypher.attempt(*words).assert_refused(19, "--onion")
        cypher.attempt(*words, "--onion").assert_refused(1, "ControlPort")


@pytest.mark.parametrize("methods", ["NULL", "COOKIE", "COOKIE,SAFECOOKIE,HASHEDPASSWORD"])
def test_the_onion_service_is_published_and_ends_with_tor(cypher: Cypher, methods: str) -> None:
    cookie = bytes(range(32))
    tor = ControlPort(methods, cypher.file("control_auth_cookie", cookie), cookie)
    with serving(tor) as port, Relay(cypher.folder, "--onion", "--tor-control", port) as relay:
        relay.errors.expect(f"waiting for tor to publish ws://{ONION}.onion$")
        relay.errors.expect(f"^published at ws://{ONION}.onion$")
        assert tor.commands[-1] == f"ADD_ONION NEW:ED25519-V3 Flags=DiscardPK Port=80,{relay.address}"
        assert (cookie.hex() in "".join(tor.commands).lower()) == (methods == "COOKIE")
        tor.stopped.set()
        relay.fails("closed the control connection")


@pytest.mark.parametrize(
    ("methods", "name", "saying"),
    [
        ("SAFECOOKIE", "control_auth_cookie", "does not know the cookie"),
        ("SAFECOOKIE", "missing", "cannot read"),
        ("COOKIE", "secret", "no login"),
        ("HASHEDPASSWORD", "control_auth_cookie", "no login"),
    ],
)
def test_a_control_port_gets_nothing_it_should_not(cypher: Cypher, methods: str, name: str, saying: str) -> None:
    for existing in "control_auth_cookie", "secret":
        cypher.file(existing, bytes(range(32)))
    tor = ControlPort(methods, cypher.folder / name, bytes(32))
    with serving(tor) as port, Relay(cypher.folder, "--onion", "--tor-control", port) as relay:
        relay.fails(saying)
    assert not any(command.startswith("AUTHENTICATE") for command in tor.commands)
