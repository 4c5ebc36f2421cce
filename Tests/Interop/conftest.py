from collections.abc import Iterator
from pathlib import Path

import pytest

from cards import CardGnuPG, Pcscd
from conditions import has_kernel_keyring
from organisations import Organisation, organisation
from programs import Cypher, GnuPG, Terminal


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Names each test that this machine could not run, just above the totals."""
    if skipped := terminalreporter.stats.get("skipped"):
        terminalreporter.section(f"WARNING: {len(skipped)} TESTS COULD NOT RUN ON THIS MACHINE", "!", red=True)
        for report in skipped:
            terminalreporter.line(f"NOT RUN {report.nodeid}: {report.longrepr[2].removeprefix('Skipped: ')}")


@pytest.fixture
def kernel_keyring() -> None:
    if not has_kernel_keyring():
        pytest.skip("the kernel keyring is forbidden here, as it is in many containers")


@pytest.fixture
def terminal() -> Iterator[Terminal]:
    with Terminal() as opened:
        yield opened


@pytest.fixture
def cypher(tmp_path: Path) -> Cypher:
    return Cypher(tmp_path)


@pytest.fixture
def gpg() -> Iterator[GnuPG]:
    with GnuPG() as home:
        yield home


@pytest.fixture
def pcscd() -> Iterator[Pcscd]:
    with Pcscd() as started:
        yield started


@pytest.fixture
def card_gpg(pcscd: Pcscd) -> Iterator[CardGnuPG]:
    with CardGnuPG(pcscd) as home:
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


@pytest.fixture
def org(tmp_path: Path) -> Iterator[Organisation]:
    with organisation(tmp_path) as started:
        yield started
