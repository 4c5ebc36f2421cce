"""The harness: how tests and benchmarks start cypher and its peers, in pipes or on a terminal.

The variable CYPHER names the binary under test. Its helpers must lie in the same folder.
"""

import copy
import fcntl
import json
import os
import re
import select
import shutil
import signal
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[2]
CYPHER = Path(os.environ.get("CYPHER", PROJECT / ".build/release/cypher")).absolute()
FIXTURES = PROJECT / "Fixtures"
# A child inherits ignored and blocked signals, and a shell's background job ignores SIGINT and SIGQUIT.
WITH_DEFAULT_SIGNALS = [shutil.which("env"), "--default-signal"]
# The seconds for which a test waits for something that a running program should show.
PATIENCE = 60
# No program may reach the machine's pcscd, and with it someone's real card. cards.py gives a test its own.
NO_PCSCD = {"PCSCLITE_CSOCK_NAME": "/nonexistent/pcscd.comm"}

PROFILES = ["universal", "advanced"]
LETTER = "Grüße from Ann\nMeet me at noon.\n".encode()
PASSWORD = "seven herons wading"
DAY = 24 * 60 * 60
# The workers of one run inherit this time, since they must agree on the tests whose names have a fingerprint.
STARTED = int(os.environ.setdefault("CYPHER_TESTS_STARTED", str(int(time.time()))))

Word = str | Path


def user_id(name: str) -> str:
    return f"{name} <{name.lower()}@example.org>"


def flipped(data: bytes, index: int) -> bytes:
    """Returns the data with one bit changed at `index`."""
    changed = bytearray(data)
    changed[index] ^= 1
    return bytes(changed)


def lifetime(entry: dict[str, Any]) -> float:
    """Returns the seconds from the creation of a listed key or item to its expiry."""
    created, expires = (datetime.strptime(entry[name], "%Y-%m-%dT%H:%M:%SZ") for name in ["created", "expires"])
    return (expires - created).total_seconds()


@dataclass(frozen=True)
class Outcome:
    status: int
    output: bytes
    errors: str

    def checked(self) -> bytes:
        """The output of a run that must have succeeded."""
        assert self.status == 0, f"exit {self.status}: {self.errors}"
        return self.output

    def assert_refused(self, status: int, saying: str = "") -> None:
        assert (self.status, self.output) == (status, b""), f"exit {self.status}: {self.errors}"
        assert saying.lower() in self.errors.lower(), self.errors

    def assert_error(self, status: int, *phrases: str) -> None:
        """Requires a refusal in the usual form: one line with the cause, and a hint at the end."""
        self.assert_refused(status)
        lines = self.errors.splitlines()
        assert sum(line.startswith("error: ") for line in lines) == 1, self.errors
        assert lines[-1].startswith("hint: "), self.errors
        assert [phrase for phrase in phrases if phrase not in self.errors] == [], self.errors


class Terminal:
    """A terminal whose keyboard and screen belong to the test. Leaving the `with` block closes it."""

    def __init__(self, rows: int = 30, columns: int = 300) -> None:
        self.master, self.slave = os.openpty()
        self.resize(rows, columns)
        self.unread = b""

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.master)
        os.close(self.slave)

    @property
    def echoes(self) -> bool:
        return bool(termios.tcgetattr(self.slave)[3] & termios.ECHO)

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text: str) -> None:
        os.write(self.master, text.encode())

    def expect(self, pattern: bytes) -> re.Match[bytes]:
        """Waits for the next match on the screen."""
        while not (match := re.search(pattern, self.unread, re.DOTALL)):
            assert select.select([self.master], [], [], PATIENCE)[0], f"no {pattern!r} in {self.unread[-500:]!r}"
            self.unread += os.read(self.master, 65536)
        self.unread = self.unread[match.end() :]
        return match

    def answer(self, question: str, answer: str) -> None:
        self.expect(re.escape(question.encode()))
        self.type(answer + "\n")

    def screen(self) -> str:
        """Returns what has appeared since the last match."""
        os.write(self.slave, b"<end>")
        return self.expect(rb"\A(.*)<end>")[1].decode()


class Process(subprocess.Popen[bytes]):
    """A program in a session of its own, with default signals. Its group is killed if it outlives the `with` block.

    The terminal `on` becomes its controlling one, and replaces the pipes of the descriptors that `showing` lists.
    """

    def __init__(
        self, words: Sequence[Word], on: Terminal | None = None, showing: Sequence[int] = (), **variables: Word
    ) -> None:
        if on:
            # The first terminal that the leader of a session opens becomes its controlling one.
            words = ["/bin/sh", "-c", ': <>"$0" && exec "$@"', os.ttyname(on.slave), *words]
        names = enumerate(["stdin", "stdout", "stderr"])
        streams = {name: on.slave if number in showing else subprocess.PIPE for number, name in names}
        environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", **NO_PCSCD, **variables}
        super().__init__([*WITH_DEFAULT_SIGNALS, *words], env=environment, start_new_session=True, **streams)

    def __exit__(self, *details: object) -> None:
        self.kill()
        super().__exit__(*details)

    def kill(self) -> None:
        # The group's number is safe to use only until its leader has been waited for.
        if self.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)

    def send(self, data: bytes) -> None:
        self.stdin.write(data)
        self.stdin.flush()

    def finish(self, stdin: bytes = b"") -> Outcome:
        """Sends the rest of the input, and waits for the end. A fatal signal gives its negative as the status."""
        # The limit also frees a test's threads, which pytest's own limit does not reach.
        output, errors = self.communicate(stdin, timeout=300)
        return Outcome(self.returncode, output or b"", (errors or b"").decode(errors="replace"))


def execute(words: Sequence[Word], stdin: bytes = b"", **variables: Word) -> Outcome:
    with Process(words, **variables) as process:
        return process.finish(stdin)


class Cypher:
    """One person's cypher. It runs in their folder, behind `wrappers` and with `variables`, where None unsets one."""

    def __init__(self, folder: Path, program: Path = CYPHER, **variables: Word | None) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.program = program
        self.wrappers: list[Word] = []
        self.variables = variables
        folder.mkdir(exist_ok=True)

    def using(self, **variables: Word | None) -> "Cypher":
        """Returns the same person with these variables changed."""
        changed = copy.copy(self)
        changed.variables = self.variables | variables
        return changed

    def prefix(self, **variables: Word | None) -> list[Word]:
        """Returns the words that put any program in this person's folder and environment."""
        variables = {"HOME": self.folder, "TMPDIR": self.folder, "CYPHER_HOME": self.home} | self.variables | variables
        settings = [f"{name}={value}" for name, value in variables.items() if value is not None]
        return [*self.wrappers, "env", "--chdir", self.folder, *settings]

    def line(self, *words: Word, **variables: Word | None) -> list[Word]:
        return [*self.prefix(**variables), self.program, *words]

    def start(self, *words: Word, on: Terminal | None = None, showing: Sequence[int] = ()) -> Process:
        return Process(self.line(*words), on, showing)

    def attempt(self, *words: Word, stdin: bytes = b"", **variables: Word | None) -> Outcome:
        return execute(self.line(*words, **variables), stdin)

    def run(self, *words: Word, stdin: bytes = b"") -> bytes:
        return self.attempt(*words, stdin=stdin).checked()

    def text(self, *words: Word, stdin: bytes = b"") -> str:
        """Returns the output of a command that must succeed, without its last line end."""
        return self.run(*words, stdin=stdin).decode().removesuffix("\n")

    def notes(self, *words: Word, stdin: bytes = b"") -> str:
        """Returns the standard error of a command that must succeed."""
        outcome = self.attempt(*words, stdin=stdin)
        outcome.checked()
        return outcome.errors

    def json(self, *words: Word, stdin: bytes = b"") -> Any:  # noqa: ANN401
        return json.loads(self.run(*words, "--json", stdin=stdin))

    def shell(self, script: str, *words: Word, stdin: bytes = b"") -> Outcome:
        """Runs bash with cypher on the PATH and `words` as $1 and so on. A pipeline fails if any part of it does."""
        prefix = self.prefix(PATH=f"{self.program.parent}:{os.environ['PATH']}")
        return execute([*prefix, "bash", "-o", "pipefail", "-c", script, "bash", *words], stdin)

    def file(self, name: str, content: bytes) -> Path:
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def permissions(self, name: str) -> int:
        return (self.folder / name).stat().st_mode & 0o7777

    def entries(self) -> list[str]:
        """Returns the relative paths of everything in the folder, sorted."""
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))

    def snapshot(self) -> dict[str, bytes | None]:
        """Returns everything in the folder, with the contents of each file."""
        return {name: self.read(name) if (self.folder / name).is_file() else None for name in self.entries()}

    def password(self, text: str = PASSWORD) -> list[Word]:
        """The arguments that give a command this password."""
        return ["--password-file", self.file("password", f"{text}\n".encode())]

    def keygen(self, name: str, *words: Word) -> str:
        return self.text("keygen", user_id(name), "--no-passphrase", *words)

    def learn(self, key: str, owner: "Cypher") -> None:
        """Imports the certificate of one of the owner's keys."""
        self.run("import", stdin=owner.run("export", key))

    def import_secret(self, key: bytes, *words: Word) -> None:
        self.run("import", "--no-passphrase", *words, stdin=key)

    def export_secret(self, fingerprint: str) -> bytes:
        return self.run("export", fingerprint, "--secret", *self.password())

    def describe(self, fingerprint: str) -> dict[str, Any]:
        (entry,) = self.json("list", fingerprint)
        return entry

    def custody(self, key: str) -> list[str | None]:
        """Returns where the secret of the primary key is, and that of each subkey."""
        entry = self.describe(key)
        return [part["custody"] for part in [entry, *entry["subkeys"]]]

    def assert_works(self, key: str) -> None:
        message = self.run("encrypt", "-r", key, "--key", key, stdin=LETTER)
        assert self.run("decrypt", "--signer", key, stdin=message) == LETTER


class GnuPG:
    """A GnuPG home that never uses the network. Leaving the `with` block ends its agent and removes it."""

    def __init__(self, program: Path = Path("gpg")) -> None:
        self.program = program
        self.variables: dict[str, Word] = {}

    def __enter__(self) -> "GnuPG":
        # The agent's socket lies in the home, and a socket's path must be short.
        self.home = Path(tempfile.mkdtemp(prefix="cypher-gpg-"))
        options = ["batch", "disable-dirmngr", "no-auto-key-locate", "pinentry-mode loopback", "trust-model always"]
        (self.home / "gpg.conf").write_text("\n".join(options) + "\n")
        (self.home / "gpg-agent.conf").write_text("disable-scdaemon\ns2k-count 65536\n")
        return self

    def __exit__(self, *_: object) -> None:
        self.end_agent()
        shutil.rmtree(self.home, ignore_errors=True)

    def end_agent(self) -> None:
        execute([self.program.with_name("gpgconf"), "--homedir", self.home, "--kill", "gpg-agent"]).checked()

    def attempt(self, *words: Word, stdin: bytes = b"", password: str = "", age: int = 0) -> Outcome:
        """Runs gpg as if it were `age` seconds ago."""
        clock = ["--faked-system-time", f"{int(time.time()) - age}!"] if age else []
        line = [self.program, "--homedir", self.home, "--passphrase", password, *clock, *words]
        return execute(line, stdin, **self.variables)

    def run(self, *words: Word, stdin: bytes = b"", password: str = "", age: int = 0) -> bytes:
        return self.attempt(*words, stdin=stdin, password=password, age=age).checked()

    def keygen(
        self, name: str, primary: str = "ed25519", subkey: str = "cv25519", expires: str = "never", password: str = ""
    ) -> str:
        """Makes a primary key that signs and a subkey that encrypts, both ten days old."""
        generate = ["--status-fd", "1", "--quick-generate-key", user_id(name), primary, "sign", expires]
        (created,) = reports(self.run(*generate, password=password, age=10 * DAY).decode(), "KEY_CREATED")
        self.run("--quick-add-key", created[1], subkey, "encr", "never", password=password, age=10 * DAY)
        return created[1]

    def certificate(self, fingerprint: str) -> bytes:
        return self.run("--armor", "--export", fingerprint)

    def secret_key(self, fingerprint: str, password: str = "") -> bytes:
        return self.run("--armor", "--export-secret-keys", fingerprint, password=password)

    def revocation(self, fingerprint: str) -> bytes:
        """The revocation that was made with the key, without the colon that guards it."""
        return (self.home / f"openpgp-revocs.d/{fingerprint}.rev").read_bytes().replace(b":-----BEGIN", b"-----BEGIN")

    def is_revoked(self, fingerprint: str) -> bool:
        return b"\npub:r:" in b"\n" + self.run("--with-colons", "--list-keys", fingerprint)

    def check(self, *words: Word, stdin: bytes = b"", password: str = "") -> tuple[bytes, list[str]]:
        """Runs a command that verifies. Returns its output and the primary keys of the good signatures."""
        outcome = self.attempt("--status-fd", "2", *words, stdin=stdin, password=password)
        return outcome.checked(), [fields[-1] for fields in reports(outcome.errors, "VALIDSIG")]


def reports(status: str, keyword: str) -> list[list[str]]:
    """The fields of each of GnuPG's status lines of one kind."""
    return [line.split()[2:] for line in status.splitlines() if line.startswith(f"[GNUPG:] {keyword} ")]


def rpm_imports(certificate: bytes) -> bool:
    """Whether rpm takes an armored certificate into a new database."""
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "key.asc").write_bytes(certificate)
        return execute(["rpmkeys", "--dbpath", f"{scratch}/db", "--import", f"{scratch}/key.asc"]).status == 0
