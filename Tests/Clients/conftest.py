from collections.abc import Iterator
from pathlib import Path

import pytest

from gpg_users import Desk
from programs import GnuPG


@pytest.fixture
def gpg() -> Iterator[GnuPG]:
    with GnuPG() as home:
        yield home


@pytest.fixture
def desk(tmp_path: Path, gpg: GnuPG) -> Desk:
    return Desk(tmp_path, gpg)
