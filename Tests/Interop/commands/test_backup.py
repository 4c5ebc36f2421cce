"""`backup` on Ann's machine, and `restore` on a new one."""

import random
from pathlib import Path

import pytest

from programs import FIXTURES, Cypher, Outcome, Word, flipped, user_id

SAMPLES = sorted(path.name for path in FIXTURES.glob("backup-*"))


@pytest.fixture
def new(tmp_path: Path) -> Cypher:
    return Cypher(tmp_path / "new")


def back_up(user: Cypher) -> bytes:
    return user.run("backup", *user.password(), "--binary")


def restore(user: Cypher, backup: bytes, *words: Word) -> Outcome:
    return user.attempt("restore", *user.password(), "--no-passphrase", *words, stdin=backup)


def test_everything_comes_back(ann: Cypher, bob: Cypher, new: Cypher) -> None:
    contacts = [bob.keygen("Bob"), bob.keygen("Bob")]
    keys = [ann.keygen("Amy", "--profile", "advanced"), ann.keygen("Ann")]
    for contact in contacts:
        ann.learn(contact, bob)
    ann.run("contact", "verify", "bob@example.org", contacts[1])
    ann.run("certify", contacts[0], "--user-id", user_id("Bob"), "--yes")
    ann.run("config", "set", "encrypt-to-self", "on")
    ann.run("vault", "put", "a name, with spaces", "--keep", "1y", stdin=random.Random(6).randbytes(600_001))
    ann.run("vault", "put", "empty")

    backup = back_up(ann)
    assert ann.json("show", keys[0])["backedUp"] is True
    for _ in range(2):
        outcome = restore(new, backup)
        outcome.checked()
        assert "warning" not in outcome.errors
    for words in [
        ["list", "--json"],
        ["show", "bob@example.org", "--json"],
        ["show", contacts[0], "--json"],
        ["config", "list"],
        ["vault", "list", "--json"],
        ["vault", "get", "a name, with spaces"],
        ["export", "--revocation", *keys],
    ]:
        assert new.run(*words) == ann.run(*words), words
    for key in keys:
        assert new.run("decrypt", stdin=ann.run("encrypt", "-r", key, stdin=b"hi")) == b"hi"


def test_the_store_keeps_what_it_has(ann: Cypher, new: Cypher) -> None:
    theirs, ours = ann.keygen("Ann"), new.keygen("Ann")
    for user, key, note in [(ann, theirs, b"old"), (new, ours, b"newer")]:
        user.run("config", "set", "default-key", key)
        user.run("vault", "put", "note", stdin=note)
    backup = back_up(ann)
    new.run("import", stdin=ann.run("revoke", theirs, "--yes"))

    outcome = restore(new, backup)
    outcome.checked()
    assert "--force" in outcome.errors
    assert new.json("show", theirs)["status"] == "revoked"
    assert new.json("show", "ann@example.org")["fingerprint"] == new.text("config", "get", "default-key") == ours
    assert new.run("vault", "get", "note") == b"newer"
    restore(new, backup, "--force").checked()
    assert new.run("vault", "get", "note") == b"old"


def test_contacts_stay_under_the_privacy_lock(ann: Cypher, bob: Cypher, new: Cypher) -> None:
    ann.learn(bob.keygen("Bob"), bob)
    passphrase = ann.file("passphrase", b"nine otters asleep")
    given = ["--passphrase-file", passphrase]
    ann.run("config", "set", "privacy-lock", "on", *given)
    backup = ann.run("backup", *ann.password(), *given)

    new.attempt("restore", "--password-file", passphrase, stdin=backup).assert_error(29, "cypher backup")
    new.attempt("restore", *new.password(), stdin=backup).assert_error(67)
    assert not new.has("home")
    new.run("restore", *new.password(), *given, stdin=backup)
    new.attempt("list").assert_error(67)
    assert "Bob" in new.text("list", *given)


def test_nothing_is_restored_from_what_is_not_a_whole_backup(ann: Cypher, new: Cypher) -> None:
    ann.attempt("backup", *ann.password()).assert_error(61, "no store")
    key = ann.keygen("Ann")
    backup = back_up(ann)
    restore(new, backup[:-30]).assert_error(41)
    restore(new, flipped(backup, -40)).assert_error(29)
    restore(new, ann.run("encrypt", "-r", key, stdin=b"cypher backup 1\nend 0\n")).assert_error(41, "not a backup")
    for text, status in [(b"hello\n", 41), (b"cypher backup 2\n", 1), (b"cypher backup 1\nsetting 9\n", 41)]:
        restore(new, ann.run("encrypt", *ann.password(), stdin=text)).assert_error(status)
    assert not new.has("home")


@pytest.mark.usefixtures("key")
def test_the_present_format_has_its_sample(ann: Cypher) -> None:
    title = ann.text("decrypt", *ann.password(), stdin=back_up(ann)).splitlines()[0]
    assert title.replace("cypher backup ", "backup-") in SAMPLES


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_restores(new: Cypher, sample: str) -> None:
    folder = FIXTURES / sample
    restore(new, b"", folder / "backup.asc").checked()
    assert [new.json("show", key["fingerprint"])["trust"] for key in new.json("list")] == ["own", "own", "verified"]
    assert len(new.json("show", "bob@example.org")["certifications"]) == 1
    assert new.text("config", "get", "encrypt-to-self") == "on"
    for words in [
        ["decrypt", folder / "universal.asc"],
        ["decrypt", folder / "advanced.asc"],
        ["vault", "get", "kept"],
    ]:
        assert new.run(*words).endswith(b"Meet me at noon.\n")
