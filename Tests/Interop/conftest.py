from collections.abc import Iterator
from pathlib import Path

import pytest

from programs import Cypher, GnuPG


@pytest.fixture
def cypher(tmp_path: Path) -> Cypher:
    return Cypher(tmp_path)


@pytest.fixture
def gpg() -> Iterator[GnuPG]:
    with GnuPG() as home:
        yield home


@pytest.fixture
def ann(cypher: Cypher, gpg: GnuPG) -> str:
    """The fingerprint of a key that cypher made and GnuPG knows."""
    fingerprint = cypher.keygen("Ann")
    gpg.run("--import", stdin=cypher.run("export", fingerprint))
    return fingerprint


@pytest.fixture
def bob(cypher: Cypher, gpg: GnuPG) -> str:
    """The fingerprint of a key that GnuPG made and cypher knows."""
    fingerprint = gpg.keygen("Bob")
    cypher.run("import", stdin=gpg.certificate(fingerprint))
    return fingerprint
