"""Running relays and their clients, and stand-ins for tor's two ports. All of it stays on the loopback interface."""

import contextlib
import hashlib
import hmac
import os
import queue
import re
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from programs import PATIENCE, Cypher, Word

# An example in Tor's rendezvous specification.
ONION = "pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd"


class Lines:
    """A stream that is read on a thread, so that its writer never waits."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.seen: list[str] = []
        self.queue: queue.Queue[str | None] = queue.Queue()
        self.thread = threading.Thread(target=self.read, args=[stream], daemon=True)
        self.thread.start()

    def read(self, stream: IO[bytes]) -> None:
        for line in stream:
            self.seen.append(line.decode(errors="replace"))
            self.queue.put(self.seen[-1])
        self.queue.put(None)

    def expect(self, pattern: str, patience: float = PATIENCE) -> re.Match[str]:
        """The next line that matches."""
        with contextlib.suppress(queue.Empty):
            while (line := self.queue.get(timeout=patience)) is not None:
                if match := re.search(pattern, line):
                    return match
        raise AssertionError(f"no line matches {pattern!r}; the last were {self.seen[-10:]}")


class Running:
    """cypher in the background, in `folder`, until the `with` block ends."""

    def __init__(self, folder: Path, *words: Word, **variables: Word) -> None:
        self.process = Cypher(folder, **variables).start(*words)
        self.output, self.errors = Lines(self.process.stdout), Lines(self.process.stderr)

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def say(self, *lines: str) -> None:
        self.process.send("".join(f"{line}\n" for line in lines).encode())

    def stop(self) -> None:
        self.process.kill()
        self.output.thread.join()
        self.errors.thread.join()
        self.process.__exit__(None, None, None)

    def fails(self, saying: str) -> None:
        self.errors.expect(f"^error: .*{saying}")
        self.errors.expect("^hint: ")
        assert self.process.wait(PATIENCE) > 0


class Relay(Running):
    def __init__(self, folder: Path, *words: Word, listen: str = "127.0.0.1:0") -> None:
        super().__init__(folder, "relay", "--listen", listen, *words)
        self.address = self.errors.expect(r"^listening on (\S+)")[1]
        self.port = int(self.address.rpartition(":")[2])
        self.url = f"ws://{self.address}"


@contextlib.contextmanager
def serving(handle: Callable[[socket.socket], None], path: Path | None = None) -> Iterator[str]:
    """The address of a server that gives each connection to `handle`. With a path, it is a Unix socket."""

    def run(connection: socket.socket, *_: object) -> None:
        with contextlib.suppress(ConnectionError):
            handle(connection)

    kind = socketserver.ThreadingUnixStreamServer if path else socketserver.ThreadingTCPServer
    with kind(str(path) if path else ("127.0.0.1", 0), run) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield str(path or f"127.0.0.1:{server.server_address[1]}")
        finally:
            server.shutdown()


def hold_a_chat(folder: Path, url: str, *words: str, **variables: Word) -> None:
    with Running(folder, "chat", "host", "--relay", url, "--name", "Ann", *words, **variables) as ann:
        invite = ann.errors.expect(r"invite: (\S+)")[1]
        with Running(folder, "chat", "join", invite, "--name", "Bob", *words, **variables) as bob:
            ann.say("hello\tthere \x1b[2J")
            assert bob.output.expect("^Ann: (.*)")[1] == "hello\tthere \\u{1B}[2J"
            bob.say("é" * 30_000)
            assert ann.output.expect("^Bob: (.*)")[1] == "é" * 30_000


@contextlib.contextmanager
def closed_port() -> Iterator[str]:
    """An address that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


class ControlPort:
    """Answers as tor does, and hangs up once `stopped` is set. It knows `cookie`, whatever the file holds."""

    def __init__(self, methods: str, cookie_file: Path, cookie: bytes) -> None:
        self.methods, self.cookie_file, self.cookie = methods, cookie_file, cookie
        self.commands: list[str] = []
        self.stopped = threading.Event()

    def __call__(self, connection: socket.socket) -> None:
        password = b"" if self.methods == "NULL" else self.cookie
        with connection.makefile("rb") as stream:
            for line in stream:
                self.commands.append(line.decode().strip())
                verb, *words = self.commands[-1].split()
                reply = ["250 OK"]
                if verb == "PROTOCOLINFO":
                    offer = f'250-AUTH METHODS={self.methods} COOKIEFILE="{self.cookie_file}"'
                    reply = ["250-PROTOCOLINFO 1", offer, "250 OK"]
                elif verb == "AUTHCHALLENGE":
                    nonce = os.urandom(32)
                    nonces = bytes.fromhex(words[1]) + nonce
                    password, own = (
                        self.proof(way, nonces) for way in ("controller-to-server", "server-to-controller")
                    )
                    reply = [f"250 AUTHCHALLENGE SERVERHASH={own.hex()} SERVERNONCE={nonce.hex()}"]
                elif verb == "AUTHENTICATE" and bytes.fromhex("".join(words)) != password:
                    reply = ["515 Authentication failed"]
                elif verb == "ADD_ONION":
                    reply = [f"250-ServiceID={ONION}", "250 OK", f"650 HS_DESC UPLOADED {ONION} UNKNOWN $AA"]
                connection.sendall("".join(f"{text}\r\n" for text in reply).encode())
                if verb == "ADD_ONION":
                    self.stopped.wait(PATIENCE)
                    return

    def proof(self, way: str, nonces: bytes) -> bytes:
        return hmac.digest(f"Tor safe cookie authentication {way} hash".encode(), self.cookie + nonces, hashlib.sha256)


class SOCKSPort:
    """Joins every connection to one local port, whatever it asks for, after giving the first ones `failures`."""

    def __init__(self, port: int, *failures: int) -> None:
        self.port, self.failures = port, list(failures)
        self.targets: list[tuple[str, int]] = []
        self.passwords: list[bytes] = []

    def __call__(self, client: socket.socket) -> None:
        def take(count: int) -> bytes:
            return client.recv(count, socket.MSG_WAITALL)

        def field() -> bytes:
            return take(take(1)[0])

        assert take(1) == b"\5"
        assert 2 in field()
        client.sendall(b"\5\2")
        assert take(1) == b"\1"
        field()
        self.passwords.append(field())
        client.sendall(b"\1\0")
        assert take(4) == b"\5\1\0\3"
        self.targets.append((field().decode(), int.from_bytes(take(2), "big")))
        code = self.failures.pop(0) if self.failures else 0
        client.sendall(bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]))
        if code == 0:
            with socket.create_connection(("127.0.0.1", self.port)) as relay:
                back = threading.Thread(target=self.copy, args=[relay, client], daemon=True)
                back.start()
                self.copy(client, relay)
                back.join()

    @staticmethod
    def copy(source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
