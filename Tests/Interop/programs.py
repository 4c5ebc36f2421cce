"""cypher and GnuPG as a script would run them, each with a home of its own and no terminal."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[2]
CYPHER = Path(os.environ.get("CYPHER", PROJECT / ".build/release/cypher")).absolute()

PROFILES = ["universal", "advanced"]
LETTER = "Grüße from Ann\nMeet me at noon.\n".encode()
PASSWORD = "seven herons wading"
DAY = 24 * 60 * 60

Word = str | Path


def user_id(name: str) -> str:
    return f"{name} <{name.lower()}@example.org>"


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


def execute(words: Sequence[Word], stdin: bytes = b"", **variables: Word) -> Outcome:
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", **variables}
    done = subprocess.run(
        words, input=stdin, env=environment, capture_output=True, start_new_session=True, timeout=300, check=False
    )
    return Outcome(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


class Cypher:
    """One person's cypher. Its store needs no passphrase."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        folder.mkdir(exist_ok=True)

    def attempt(self, *words: Word, stdin: bytes = b"") -> Outcome:
        return execute([CYPHER, *words], stdin, CYPHER_HOME=self.home)

    def run(self, *words: Word, stdin: bytes = b"") -> bytes:
        return self.attempt(*words, stdin=stdin).checked()

    def file(self, name: str, content: bytes) -> Path:
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def password(self, text: str = PASSWORD) -> list[Word]:
        """The arguments that give a command this password."""
        return ["--password-file", self.file("password", f"{text}\n".encode())]

    def keygen(self, name: str, *words: Word) -> str:
        return self.run("keygen", user_id(name), "--no-passphrase", *words).decode().strip()

    def import_secret(self, key: bytes, *words: Word) -> None:
        self.run("import", "--no-passphrase", *words, stdin=key)

    def export_secret(self, fingerprint: str) -> bytes:
        return self.run("export", fingerprint, "--secret", *self.password())

    def describe(self, fingerprint: str) -> dict[str, Any]:
        (entry,) = json.loads(self.run("list", fingerprint, "--json"))
        return entry


class GnuPG:
    """A GnuPG home that never uses the network. Leaving the `with` block ends its agent and removes it."""

    def __enter__(self) -> "GnuPG":
        # The agent's socket lies in the home, and a socket's path must be short.
        self.home = Path(tempfile.mkdtemp(prefix="cypher-gpg-"))
        options = ["batch", "disable-dirmngr", "no-auto-key-locate", "pinentry-mode loopback", "trust-model always"]
        (self.home / "gpg.conf").write_text("\n".join(options) + "\n")
        (self.home / "gpg-agent.conf").write_text("disable-scdaemon\ns2k-count 65536\n")
        return self

    def __exit__(self, *_: object) -> None:
        execute(["gpgconf", "--homedir", self.home, "--kill", "gpg-agent"]).checked()
        shutil.rmtree(self.home, ignore_errors=True)

    def attempt(self, *words: Word, stdin: bytes = b"", password: str = "", age: int = 0) -> Outcome:
        """Runs gpg as if it were `age` seconds ago."""
        clock = ["--faked-system-time", f"{int(time.time()) - age}!"] if age else []
        return execute(["gpg", "--homedir", self.home, "--passphrase", password, *clock, *words], stdin)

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
