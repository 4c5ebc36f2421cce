"""The setting in which gpg's clients are tested: Ann has cypher in gpg's place, and Bob and Eve have GnuPG."""

import os
from pathlib import Path

from programs import CYPHER, Cypher, GnuPG, Outcome, Word, execute

# Debian's Python, which alone sees the modules that apt installs.
SYSTEM_PYTHON = "/usr/bin/python3"


class Desk(Cypher):
    """Ann's folder, with `cypher gpg path` first on her PATH. She has verified Bob's key, and does not know Eve's.

    Her secret key is only in cypher's store, so a client that found the real gpg could not use it.
    """

    def __init__(self, folder: Path, gpg: GnuPG) -> None:
        super().__init__(folder)
        self.links = Path(self.text("gpg", "path"))
        self.variables["PATH"] = f"{self.links}:{os.environ['PATH']}"
        self.gpg = gpg
        self.ann, self.bob, self.eve = self.keygen("Ann"), gpg.keygen("Bob"), gpg.keygen("Eve")
        gpg.run("--import", stdin=self.run("export", self.ann))
        self.run("import", stdin=gpg.certificate(self.bob))
        self.run("contact", "verify", "bob@example.org", self.bob)

    def call(self, *words: Word, stdin: bytes = b"", **variables: Word) -> Outcome:
        """Runs a client."""
        return execute([*self.prefix(**variables), *words], stdin)

    def signed(self, signer: str, form: str, data: bytes) -> bytes:
        """Returns what GnuPG makes of the data with `--sign`, `--clearsign` or `--detach-sign`, in armor."""
        return self.gpg.run("--armor", "--local-user", signer, form, stdin=data)

    def encrypted(self, data: bytes, *words: Word) -> bytes:
        """Returns a message from GnuPG to Ann."""
        return self.gpg.run(*words, "--recipient", self.ann, "--encrypt", stdin=data)

    def signers(self, signature: bytes, data: bytes) -> list[str]:
        """Returns whose good signatures GnuPG finds in a detached signature."""
        return self.gpg.check("--verify", self.file("checked.sig", signature), "-", stdin=data)[1]


def stand_in(user: Cypher, name: str = "gpg", **variables: Word | None) -> Cypher:
    """Returns the same person, calling one of GnuPG's names."""
    changed = user.using(**variables)
    changed.program = CYPHER.parent / "gnupg" / name
    return changed


def call(user: Cypher, *words: Word, stdin: bytes = b"", name: str = "gpg") -> Outcome:
    """Status lines and log lines share standard error, as they do for many clients."""
    return stand_in(user, name).attempt("--status-fd", "2", *words, stdin=stdin)


def keywords(outcome: Outcome) -> list[str]:
    """Python ends a line at more characters than any other client does."""
    return [line.split()[1] for line in outcome.errors.splitlines() if line.startswith("[GNUPG:]")]
