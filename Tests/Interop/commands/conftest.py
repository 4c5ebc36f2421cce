"""The people in these tests. Each has an empty folder of their own."""

from pathlib import Path

import pytest

from programs import LETTER, Cypher
from store_owners import Owner


@pytest.fixture
def ann(tmp_path: Path) -> Cypher:
    return Cypher(tmp_path / "ann")


@pytest.fixture
def bob(tmp_path: Path) -> Cypher:
    return Cypher(tmp_path / "bob")


@pytest.fixture
def key(ann: Cypher) -> str:
    """The fingerprint of Ann's key, in a store with no passphrase."""
    return ann.keygen("Ann")


@pytest.fixture
def owner(tmp_path: Path) -> Owner:
    """Someone with one key, a letter to it, a passphrase, a recovery code, the passphrase `other`, and no TPM."""
    owner = Owner(tmp_path / "owner", CYPHER_TPM_TCTI=f"swtpm:path={tmp_path}/no-tpm")
    owner.file("passphrase", b"herons")
    owner.file("other", b"egrets")
    owner.run("keygen", "Ann", "--recovery-code-out", "recovery-code")
    owner.run("encrypt", "-r", "Ann", "-o", "universal.asc", stdin=LETTER)
    return owner
