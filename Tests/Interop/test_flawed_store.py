"""A store and a backup of the first release, after input that it filed wrongly. Fixtures/generate says what input."""

import json
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from packets import Key, Reason, split
from programs import CYPHER, LETTER, PASSWORD, PROJECT, Cypher, GnuPG, execute, rpm_imports

SAMPLE = PROJECT / "Fixtures/flawed-1"
MADE = 1_700_000_000
BOB, DAVE, EVE = (Key(name, MADE).fingerprint for name in ["Bob", "Dave", "Eve"])


@pytest.fixture
def old(tmp_path: Path) -> Cypher:
    cypher = Cypher(tmp_path / "old")
    shutil.copytree(SAMPLE / "home", cypher.home)
    return cypher


def assert_whole(cypher: Cypher) -> None:
    keys = {key["fingerprint"]: key for key in json.loads(cypher.run("list", "--json"))}
    assert len(keys) == 9
    assert {name for name, key in keys.items() if key["status"] != "valid"} == {BOB, DAVE}
    assert keys[BOB]["status"] == keys[DAVE]["status"] == "revoked"
    assert [subkey["status"] for subkey in keys[EVE]["subkeys"]] == ["valid"]
    assert cypher.run("decrypt", SAMPLE / "universal.asc") == cypher.run("vault", "get", "kept") == LETTER
    cypher.run("store", "check")


def test_the_store_opens_and_its_revocations_count(old: Cypher) -> None:
    old.attempt("encrypt", "-r", BOB, stdin=LETTER).assert_refused(17, "revoked")
    assert_whole(old)


def test_a_revocation_is_not_overlooked_where_the_store_cannot_be_written(old: Cypher) -> None:
    script = 'mount --bind -o ro "$1" "$1" && exec "$0" encrypt -r "$2"'
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, CYPHER, old.home, BOB]
    execute(words, CYPHER_HOME=old.home).assert_refused(1, "revocation")
    assert_whole(old)
    execute(words, CYPHER_HOME=old.home).assert_refused(17, "revoked")


def with_one_record_removed(cypher: Cypher, folder: Path) -> Iterator[Cypher]:
    with closing(sqlite3.connect(cypher.home / "store/store.db")) as database:
        names = database.execute("SELECT name FROM records").fetchall()
    for number, name in enumerate(names):
        damaged = Cypher(folder / str(number))
        shutil.copytree(cypher.home, damaged.home)
        with closing(sqlite3.connect(damaged.home / "store/store.db")) as database, database:
            database.execute("DELETE FROM records WHERE name = ?", name)
        yield damaged


def test_no_damage_hides_a_misfiled_revocation_in_silence(old: Cypher, tmp_path: Path) -> None:
    outcomes = [each.attempt("encrypt", "-r", BOB, stdin=LETTER) for each in with_one_record_removed(old, tmp_path)]
    accepted = [outcome for outcome in outcomes if outcome.status == 0]
    assert accepted
    assert all("may hold a revocation" in outcome.errors for outcome in accepted)


def test_no_damage_hides_the_revocation_of_a_key_from_a_file_in_silence(old: Cypher, tmp_path: Path) -> None:
    owner, stolen = Key("owner", MADE), Key("stolen", MADE)
    revoked = owner.subkey(stolen, MADE) + owner.revocation(MADE, Reason.COMPROMISED, stolen)
    old.run("import", stdin=owner.certificate("Owner") + revoked)
    words = ["encrypt", "-R", old.file("thief", stolen.certificate("Thief"))]
    old.attempt(*words, stdin=LETTER).assert_refused(17, "revoked")
    outcomes = [each.attempt(*words, stdin=LETTER) for each in with_one_record_removed(old, tmp_path)]
    accepted = [outcome for outcome in outcomes if outcome.status == 0]
    assert accepted
    assert all(outcome.errors.count("were not looked up") == 1 for outcome in accepted)


def test_the_backup_restores(cypher: Cypher) -> None:
    outcome = cypher.attempt("restore", SAMPLE / "backup.pgp", "--no-passphrase", *cypher.password())
    outcome.checked()
    assert "does not match its public key" in outcome.errors
    assert_whole(cypher)
    assert [subkey["hasSecret"] for subkey in cypher.describe("Dan")["subkeys"]] == [True]


def test_a_new_backup_restores_and_gnupg_recovers_from_it(old: Cypher, cypher: Cypher, gpg: GnuPG) -> None:
    backup = old.run("backup", *old.password())
    cypher.run("restore", "--no-passphrase", *cypher.password(), stdin=backup)
    assert_whole(cypher)
    gpg.attempt("--import", stdin=gpg.run("--decrypt", stdin=backup, password=PASSWORD))
    assert gpg.run("--decrypt", SAMPLE / "universal.asc") == LETTER


def test_the_true_secret_replaces_the_false_one(old: Cypher) -> None:
    assert "does not match its public key" in old.attempt("backup", *old.password()).errors
    old.run("import", SAMPLE / "dan.key")
    assert "warning" not in old.attempt("backup", *old.password()).errors


def test_a_renewal_makes_the_key_readable_to_rpm_and_keeps_its_history(old: Cypher) -> None:
    def dates(certificate: bytes) -> set[bytes]:
        return {body[8:12] for tag, body in split(certificate) if tag == 2 and body[1] == 0x13}

    before = dates(old.run("export", "Ann", "--binary"))
    assert not rpm_imports(old.run("export", "Ann"))
    old.run("expire", "Ann", "1y")
    assert rpm_imports(old.run("export", "Ann"))
    (new,) = dates(old.run("export", "Ann", "--binary")) ^ before
    assert int.from_bytes(new) > time.time() - 600
