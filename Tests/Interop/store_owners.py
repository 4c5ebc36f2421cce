"""Owners of stores, for the tests that read and tamper with them."""

import shutil
from pathlib import Path
from typing import Any

from conditions import Conditioned
from programs import LETTER, PASSWORD, PROJECT, Outcome, Word, user_id
from store_format import Code, OpenStore, StoreFiles, recovery_field

STRANGERS_CODE = Code("Z" * 32)


class Owner(Conditioned):
    """Has the files of a sample store: `recovery-code`, a letter in `universal.asc`, and perhaps `passphrase`."""

    @classmethod
    def new(cls, folder: Path, passphrase: str = PASSWORD) -> "Owner":
        """Makes a store with Ann's key, Bob as a contact and a vault item."""
        owner = cls(folder)
        if passphrase:
            owner.file("passphrase", passphrase.encode())
        options = [] if passphrase else ["--no-passphrase"]
        owner.run("keygen", user_id("Ann"), "--recovery-code-out", "recovery-code", *options)
        owner.run("encrypt", "-r", "Ann", "-o", "universal.asc", stdin=LETTER)
        owner.run("import", PROJECT / "Fixtures/gnupg-ed25519/bob.cert")
        owner.run("vault", "put", "kept", stdin=LETTER)
        return owner

    @classmethod
    def of_sample(cls, name: str, folder: Path) -> "Owner":
        return cls(shutil.copytree(PROJECT / "Fixtures" / name, folder / name))

    def copy(self, folder: Path) -> "Owner":
        return Owner(shutil.copytree(self.folder, folder))

    @property
    def files(self) -> StoreFiles:
        return StoreFiles(self.home)

    @property
    def code(self) -> Code:
        return Code((self.folder / "recovery-code").read_text())

    @property
    def without_passphrase(self) -> "Owner":
        return self.using(CYPHER_PASSPHRASE_FILE=None)

    def status(self) -> dict[str, Any]:
        return self.json("store", "status")

    def decrypt(self, *words: Word, **variables: Word) -> Outcome:
        return self.attempt("decrypt", "universal.asc", *words, **variables)

    def recover(self, *words: Word) -> Outcome:
        """Keeps the passphrase, if the owner has one."""
        new = ["--new-passphrase-file", "passphrase"] if self.has("passphrase") else []
        return self.attempt("store", "recover", "--recovery-code-file", "recovery-code", *new, *words)

    def recover_to_other(self, *words: Word, code: str = "recovery-code") -> Outcome:
        """Recovers the store under the passphrase in the file `other`."""
        return self.attempt("store", "recover", "--recovery-code-file", code, "--new-passphrase-file", "other", *words)

    def change_passphrase(self) -> Outcome:
        """Reseals the store under the passphrase that it has."""
        return self.attempt("store", "passphrase", "--new-passphrase-file", "passphrase")


def swap_recovery_key(store: OpenStore) -> None:
    store.header.recovery = recovery_field(STRANGERS_CODE.public, store.root)
