"""The setting `remember`, with which a typed passphrase unlocks the store."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from pinentries import Pinentry, typed
from programs import CYPHER, LETTER, PASSWORD, PATIENCE, PROJECT, Cypher, GnuPG, Outcome, Terminal, execute
from store_owners import Owner

needs_keyring = pytest.mark.usefixtures("kernel_keyring")


@pytest.fixture
def pinentry(tmp_path: Path) -> Pinentry:
    return Pinentry(tmp_path / "pinentry", *[typed("herons")] * 9)


@pytest.fixture
def typist(owner: Owner, pinentry: Pinentry) -> Iterator[Owner]:
    """The owner, who types the passphrase whenever it is asked for."""
    yield owner.without_passphrase.using(CYPHER_PINENTRY=pinentry.path)
    owner.run("lock")


@needs_keyring
def test_a_typed_passphrase_serves_until_lock(owner: Owner, typist: Owner, pinentry: Pinentry) -> None:
    assert owner.text("config", "get", "remember") == "off"
    typist.decrypt().checked()
    owner.run("config", "set", "remember", "1m")
    owner.decrypt().checked()
    assert not owner.status()["unlocked"]

    assert "remembered for 1m" in typist.decrypt().errors
    assert typist.decrypt().checked() == LETTER
    assert pinentry.questions == 2
    owner.without_passphrase.attempt("store", "mode", "device").assert_error(67)
    owner.run("lock")
    owner.without_passphrase.decrypt().assert_error(67)


@needs_keyring
def test_only_the_right_passphrase_is_remembered(owner: Owner, typist: Owner, terminal: Terminal) -> None:
    owner.run("config", "set", "remember", "1m")
    for answers, is_unlocked in [(["egrets"] * 3, False), (["herons"], True)]:
        with owner.without_passphrase.start("sign", on=terminal) as sign:
            for answer in answers:
                terminal.answer("to sign as Ann: ", answer)
            sign.finish()
        assert typist.status()["unlocked"] == is_unlocked


@needs_keyring
def test_use_does_not_extend_it(owner: Owner, typist: Owner) -> None:
    owner.run("config", "set", "remember", "2s")
    assert "remembered" in typist.decrypt().errors
    deadline = time.monotonic() + PATIENCE
    while owner.without_passphrase.decrypt().status == 0:
        assert time.monotonic() < deadline
        time.sleep(0.1)


@needs_keyring
@pytest.mark.parametrize("change", ["set remember off", "unset remember", "set remember 30s"])
def test_a_change_ends_it_under_the_privacy_lock_too(owner: Owner, typist: Owner, change: str) -> None:
    owner.run("config", "set", "remember", "1m")
    owner.run("config", "set", "privacy-lock", "on")
    owner.without_passphrase.attempt("config", "set", "remember", "1y").assert_error(67)
    typist.run("list")
    assert owner.without_passphrase.decrypt().checked() == LETTER
    typist.run("config", *change.split())
    owner.without_passphrase.attempt("list").assert_error(67)


def test_high_mode_asks_every_time(owner: Owner, typist: Owner, pinentry: Pinentry) -> None:
    owner.run("store", "mode", "high", "--yes")
    assert "high mode, which never remembers" in owner.notes("config", "set", "remember", "1m")
    for _ in range(2):
        assert "remembered" not in typist.decrypt().errors
    assert pinentry.questions == 2


def test_it_takes_a_duration_or_off(ann: Cypher) -> None:
    for value in ["on", "10", "0s", "forever", "99999999999999999999m"]:
        ann.attempt("config", "set", "remember", value).assert_error(37, "a duration")
    for value, stored in [("10m", "10m"), ("No", "off")]:
        ann.run("config", "set", "remember", value)
        assert ann.json("config", "list")["remember"] == stored


def test_a_forbidden_keyring_costs_only_a_note(owner: Owner, typist: Owner) -> None:
    def confined(*words: str) -> Outcome:
        variables = {
            "CYPHER": CYPHER,
            "CYPHER_HOME": owner.home,
            "CYPHER_PINENTRY": typist.variables["CYPHER_PINENTRY"],
        }
        program = [sys.executable, "-B", PROJECT / "Tests/Interop/test_containers.py"]
        return execute([*program, *words], owner.read("universal.asc"), **variables)

    confined("config", "set", "remember", "1m").checked()
    outcome = confined("decrypt")
    assert outcome.checked() == LETTER
    assert "note: the passphrase is not remembered: the kernel keyring is unavailable" in outcome.errors
    confined("config", "unset", "remember").checked()


def test_a_backup_neither_holds_nor_brings_it(ann: Cypher, bob: Cypher, gpg: GnuPG) -> None:
    ann.run("config", "set", "remember", "1y")
    ann.run("config", "set", "vault-keep", "1y")
    records = gpg.run("--decrypt", stdin=ann.run("backup", *ann.password()), password=PASSWORD)
    assert b"remember" not in records
    for name, keeps in [(b"remember", "forever"), (b"vault-keep", "1y")]:
        backup = bob.run("encrypt", *bob.password(), stdin=records.replace(b"vault-keep", name))
        bob.run("restore", *bob.password(), stdin=backup)
        settings = bob.json("config", "list")
        assert (settings["remember"], settings["vault-keep"]) == ("off", keeps)
