"""`cypher relay`, with Python's websockets as its clients and a stand-in for tor's control port."""

import contextlib
import random
import resource
import socket
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import ClientConnection, connect

from programs import PATIENCE, Cypher
from relays import ONION, ControlPort, Relay, Running, closed_port, serving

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


def bare_member(relay: Relay, path: str = CHANNEL, forwarded_for: str = "") -> socket.socket:
    """A connection that has asked for the channel, and does only what the test does with it."""
    member = socket.create_connection(("127.0.0.1", relay.port), PATIENCE)
    fields = "Host: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
    fields += f"\r\nX-Forwarded-For: {forwarded_for}" if forwarded_for else ""
    member.sendall(f"GET {path} HTTP/1.1\r\n{fields}\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode())
    return member


class Crowd(contextlib.ExitStack):
    """Members who each ask for a channel of their own."""

    def __init__(self, relay: Relay) -> None:
        super().__init__()
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.relay = relay
        self.members: list[socket.socket] = []

    def enter(self, forwarded_for: str = "") -> int:
        """Returns the status of the answer."""
        path = f"/v1/open/{len(self.members):032x}"
        self.members.append(self.enter_context(bare_member(self.relay, path, forwarded_for)))
        return int(self.members[-1].recv(4096).split()[1])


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


def test_those_who_stall_in_a_frame_go_first_and_memory_stays_low(relay: Relay, pair: tuple) -> None:
    """The frames that are begun here would take 300 MiB."""
    with bare_member(relay, forwarded_for="192.0.2.1") as slow, Crowd(relay) as crowd:
        ann, _ = pair
        assert ann.recv(PATIENCE) == message(2, 3)
        frame = b"\x82\xff" + (LARGEST + 1).to_bytes(8, "big") + bytes(4) + BROADCAST + bytes(LARGEST)
        slow.sendall(frame[:-1])
        for _ in range(1200):
            assert crowd.enter() == 101
            crowd.members[-1].sendall(frame[:-1])
        assert rest_of(crowd.members[0]) == b""
        slow.sendall(frame[-1:])
        assert ann.recv(PATIENCE) == message(4, 3, payload=bytes(LARGEST))
        status = Path(f"/proc/{relay.process.pid}/status").read_text()
        assert int(status.partition("VmHWM:")[2].split()[0]) < 256 << 10


def test_one_client_cannot_fill_the_relay(relay: Relay) -> None:
    with Crowd(relay) as crowd:
        assert [crowd.enter(f"2001:db8::{number:x}") for number in range(65)] == [101] * 64 + [429]
        assert [crowd.enter("192.0.2.1, 2001:db8::1"), crowd.enter("2001:db8:0:1::1")] == [429, 101]
        crowd.members[0].sendall(b"\x88\x80" + bytes(4))
        rest_of(crowd.members[0])
        assert crowd.enter("2001:db8::1") == 101
        assert [crowd.enter() for _ in range(1537)] == [101] * 1536 + [503]
        assert crowd.enter("192.0.2.1") == 101


def test_idle_connections_make_way(relay: Relay) -> None:
    with Crowd(relay) as crowd:
        idle = [crowd.enter_context(socket.create_connection(("127.0.0.1", relay.port), PATIENCE)) for _ in range(3072)]
        assert crowd.enter() == 101
        assert rest_of(idle[0]) == b""


def test_only_the_host_needs_the_token_and_it_outlasts_a_restart(cypher: Cypher) -> None:
    token = ["--token-file", cypher.file("token", b"sixteen bytes ok\n")]
    wrong = ["--token-file", cypher.file("wrong", b"sixteen bytes no\n")]
    with Relay(cypher.folder, *token) as first:
        host = ["chat", "host", "--relay", first.url]
        for words in [], wrong:
            cypher.attempt(*host, *words).assert_error(1, "its token", "--token-file")
        with (
            Running(cypher.folder, *host, *token) as ann,
            Running(cypher.folder, "chat", "join", ann.errors.expect(r"invite: (\S+)")[1]) as bob,
        ):
            ann.say("before")
            bob.output.expect("before")
            first.stop()
            with Relay(cypher.folder, *token, listen=first.address):
                bob.say("after")
                ann.output.expect("after")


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
    relay = ["relay", "--listen", "127.0.0.1:0"]
    cypher.attempt(*relay, "--onion-key", "key").assert_refused(19, "--onion")
    cypher.attempt(*relay, "--token-file", cypher.file("short", b"\n")).assert_refused(41, "16 bytes")
    cypher.attempt(*relay, "--proxy", "proxy.example").assert_refused(37, "IP address")
    absent = [*relay, "--onion", "--tor-control", "unix:absent"]
    cypher.attempt(*absent).assert_refused(1, "ControlSocket")
    cypher.attempt(*absent, "--onion-key", "short").assert_refused(41, "holds no key")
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
        assert tor.commands[-1] == f"ADD_ONION NEW:ED25519-V3 Flags=DiscardPK MaxStreams=64 Port=80,{relay.address}"
        assert (cookie.hex() in "".join(tor.commands).lower()) == (methods == "COOKIE")
        tor.stopped.set()
        relay.fails("closed the control connection")


def test_an_onion_key_is_made_once_and_goes_to_the_control_socket(cypher: Cypher) -> None:
    tor, key = ControlPort("NULL", Path(), b""), cypher.folder / "onion.key"
    with serving(tor, cypher.folder / "s"):
        for address in "./s", "unix:s":
            with Relay(cypher.folder, "--onion", "--onion-key", key, "--tor-control", address) as relay:
                relay.errors.expect("^published at")
                with Crowd(relay) as crowd:
                    # Through tor, anyone can write the field.
                    assert {crowd.enter("192.0.2.1") for _ in range(65)} == {101}
            assert not any("warning" in line for line in relay.errors.seen)
        tor.stopped.set()
    sent = [command.split()[1] for command in tor.commands if command.startswith("ADD_ONION")]
    assert (sent, key.stat().st_mode & 0o777) == ([key.read_text().strip()] * 2, 0o600)


def test_an_onion_key_that_others_can_read_gets_a_warning(cypher: Cypher) -> None:
    words = ["relay", "--listen", "127.0.0.1:0", "--onion", "--onion-key", "key", "--tor-control", "unix:absent"]
    assert "warning" not in cypher.attempt(*words).errors
    (cypher.folder / "key").chmod(0o644)
    assert "warning: other users may be able to read key" in cypher.attempt(*words).errors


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
