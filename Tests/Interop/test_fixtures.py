"""The files in Fixtures/, which stay as they are when GnuPG and Sequoia change."""

import pytest

from programs import FIXTURES, LETTER, Cypher

each_set = pytest.mark.parametrize("name", ["gnupg-ed25519", "gnupg-rsa", "sequoia-v4", "sequoia-v6"])


@each_set
def test_messages_open(cypher: Cypher, name: str) -> None:
    folder = FIXTURES / name
    cypher.run("import", folder / "ann.key", "--no-passphrase", *cypher.password())
    assert cypher.run("decrypt", folder / "to-ann.pgp", "--signer-file", folder / "bob.cert") == LETTER
    assert cypher.run("decrypt", folder / "password.pgp", *cypher.password()) == LETTER


@each_set
def test_signatures_hold_until_the_key_is_revoked(cypher: Cypher, name: str) -> None:
    folder = FIXTURES / name
    cypher.run("import", folder / "bob.cert")
    assert cypher.run("verify", folder / "inline.pgp") == LETTER
    assert cypher.run("verify", folder / "clear.asc").splitlines() == LETTER.splitlines()
    cypher.run("verify", "--signature", folder / "detached.sig", stdin=LETTER)
    cypher.run("import", folder / "bob.revocation")
    cypher.attempt("verify", folder / "inline.pgp").assert_refused(3, "revoked")
