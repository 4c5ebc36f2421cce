"""The other ends of SSH for the tests: a running agent, a client of its protocol (RFC 9987), and an sshd."""

import base64
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conditions import NOBODY
from packets import counted
from programs import PATIENCE, PROJECT, Cypher, Outcome, Process, Terminal, Word, execute

FAILURE, LIST, SIGN = b"\5", b"\x0b", b"\x0d"
SHA256, SHA512 = 2, 4


def string(data: bytes) -> bytes:
    return counted(data, 4)


def strings(data: bytes) -> list[bytes]:
    found = []
    while data:
        end = 4 + int.from_bytes(data[:4])
        assert end <= len(data)
        found.append(data[4:end])
        data = data[end:]
    return found


def blob(line: bytes) -> bytes:
    """The key in a line of authorized_keys."""
    return base64.b64decode(line.split()[1])


def sign_request(key: bytes, data: bytes = b"data", flags: int = 0) -> bytes:
    return SIGN + string(key) + string(data) + flags.to_bytes(4)


class Client(socket.socket):
    def __init__(self, path: Path) -> None:
        super().__init__(socket.AF_UNIX)
        self.connect(str(path))
        self.settimeout(PATIENCE)

    def take(self, count: int) -> bytes:
        """Returns fewer bytes only if the agent has closed the connection."""
        data = b""
        while len(data) < count and (piece := self.recv(count - len(data))):
            data += piece
        return data

    def reply(self) -> bytes:
        return self.take(int.from_bytes(self.take(4)))

    def ask(self, message: bytes) -> bytes:
        self.sendall(string(message))
        return self.reply()


class Agent:
    def __init__(self, process: Process, path: Path) -> None:
        self.process, self.path = process, path

    def ask(self, message: bytes) -> bytes:
        with Client(self.path) as client:
            return client.ask(message)

    def keys(self) -> list[bytes]:
        reply = self.ask(LIST)
        fields = strings(reply[5:])
        assert reply[:5] == b"\x0c" + (len(fields) // 2).to_bytes(4)
        return fields[::2]

    def sign(self, key: bytes, data: bytes = b"data", flags: int = 0) -> list[bytes] | None:
        """The signature's algorithm and value, or None if the agent refuses."""
        reply = self.ask(sign_request(key, data, flags))
        assert reply == FAILURE or reply[0] == 14
        return None if reply == FAILURE else strings(*strings(reply[1:]))

    def run(self, *words: Word, stdin: bytes = b"") -> Outcome:
        """Runs a program that uses this agent."""
        return execute(words, stdin, SSH_AUTH_SOCK=self.path)

    def stop(self) -> str:
        """Returns what the agent has said since it began to listen."""
        self.process.terminate()
        return self.process.finish().errors


def first_line(process: Process) -> str:
    """Reads no further on standard error, so that `finish` gets the rest."""
    line = b""
    while not line.endswith(b"\n") and (byte := os.read(process.stderr.fileno(), 1)):
        line += byte
    return line.decode()


@contextmanager
def agent_of(user: Cypher, path: Path | None = None, on: Terminal | None = None) -> Iterator[Agent]:
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="cypher-ssh-") as folder:
        path = path or Path(folder) / "agent"
        with user.start("ssh-agent", "--socket", path, on=on) as process:
            assert first_line(process) == f"listening on {path}\n"
            yield Agent(process, path)


class Server:
    """An sshd on a free port of loopback, with a host key of its own and accounts that only it sees."""

    def __init__(self, folder: Path) -> None:
        self.authorized_keys = folder / "authorized_keys"
        self.config = folder / "client"
        user, group = os.geteuid(), os.getegid()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        execute(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "host"]).checked()
        (folder / "passwd").write_text(f"ann:x:{user}:{group}::{folder}:/bin/sh\nsshd:x:{NOBODY}:{NOBODY}::/:\n")
        (folder / "group").write_text(f"ann:x:{group}:\n")
        (folder / "known").write_text("server " + (folder / "host.pub").read_text())
        self.config.write_text(
            f"HostName 127.0.0.1\nPort {port}\nUser ann\nHostKeyAlias server\nUserKnownHostsFile {folder}/known\n"
            "BatchMode yes\nIdentityFile none\n"
        )
        settings = [f"ListenAddress 127.0.0.1:{port}", f"HostKey {folder}/host", "PidFile none", "StrictModes no"]
        settings += [f"AuthorizedKeysFile {self.authorized_keys}", "AuthenticationMethods publickey"]

        program = Path("/usr/sbin/sshd")
        if not program.exists():
            unpacked = PROJECT / ".build/servers"
            program = unpacked / "usr/sbin/sshd"
            # Since 9.8, sshd is several programs.
            parts = {"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"}
            settings += [f'{name} "{path}"' for name, part in parts.items() for path in unpacked.rglob(part)]
        (folder / "config").write_text("\n".join(settings) + "\n")
        if user == 0:
            # Root's sshd confines itself to this empty folder until a client has authenticated.
            Path("/run/sshd").mkdir(0o755, exist_ok=True)
        self.words: list[Word] = ["env", "LD_PRELOAD=libnss_wrapper.so", f"NSS_WRAPPER_PASSWD={folder}/passwd"]
        self.words += [f"NSS_WRAPPER_GROUP={folder}/group", program, "-D", "-e", "-f", folder / "config"]

    def authorize(self, lines: bytes) -> None:
        self.authorized_keys.write_bytes(lines)

    def login(self, agent: Agent, *options: str) -> Outcome:
        return agent.run("ssh", "-F", self.config, *options, "server", "echo", "welcome")


@contextmanager
def sshd() -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="cypher-sshd-") as folder:
        server = Server(Path(folder))
        with Process(server.words) as process:
            said = ""
            while "Server listening on 127.0.0.1" not in said:
                line = first_line(process)
                assert line, said
                said += line
            yield server
