"""Making, moving, revoking and deleting keys."""

import re

import pytest

from programs import DAY, PROFILES, Cypher, Terminal, lifetime

pytestmark = pytest.mark.usefixtures("key")


def statuses(user: Cypher) -> list[str]:
    return [key["status"] for key in user.json("list")]


def test_keygen_prints_the_fingerprint_alone_and_says_what_to_do_next(ann: Cypher) -> None:
    made = ann.attempt("generate", "One", "Two", "--profile", "b", "--expires", "2099-03-01")
    assert re.fullmatch(rb"[0-9A-F]{64}\n", made.checked())
    for phrase in ["Back it up", "Share it", "GnuPG cannot read"]:
        assert phrase in made.errors
    ann.keygen("Three", "--expires", "never")

    keys = ann.json("list")
    assert [key["version"] for key in keys] == [4, 6, 4]
    assert (keys[1]["fingerprint"], keys[1]["userIDs"]) == (made.output.decode().strip(), ["One", "Two"])
    assert (keys[1]["expires"], keys[2]["expires"]) == ("2099-03-01T00:00:00Z", None)
    assert [(key["hasSecret"], key["status"]) for key in keys] == [(True, "valid")] * 3
    assert 1095 <= lifetime(keys[0]) / DAY <= 1096
    ann.attempt("keygen", "Ann\x1b[2J").assert_error(37)


@pytest.mark.parametrize("profile", PROFILES)
def test_a_secret_key_moves_under_a_password_and_brings_a_revocation(ann: Cypher, bob: Cypher, profile: str) -> None:
    moved = ann.keygen("Moved", "--profile", profile)
    letter = ann.run("encrypt", "-r", moved, stdin=b"hi")
    ann.attempt("export", moved, "--secret").assert_error(67, "--password-file")
    secret = ann.export_secret(moved)

    bob.attempt("import", "--no-passphrase", stdin=secret).assert_error(67, "--password-file")
    assert not bob.has("home")
    bob.import_secret(secret, *bob.password())
    assert bob.run("decrypt", stdin=letter) == b"hi"
    ann.run("import", stdin=bob.run("export", moved, "--revocation"))
    assert statuses(ann) == ["valid", "revoked"]


def test_a_bad_import_changes_nothing(ann: Cypher, key: str, bob: Cypher) -> None:
    secret = ann.export_secret(key)
    bob.keygen("Bob")
    bob.file("ann.asc", ann.run("export", key))
    bob.file("wrong", b"egrets")
    before = bob.snapshot()
    bob.attempt("import", "ann.asc", "-", "--password-file", "wrong", stdin=secret).assert_error(67)
    bob.attempt("import", "ann.asc", "wrong").assert_error(41, "wrong")
    bob.attempt("import", stdin=ann.run("sign")).assert_error(41, "verify")
    assert bob.snapshot() == before


def test_a_revocation_that_comes_before_its_key_is_kept(ann: Cypher, key: str, bob: Cypher) -> None:
    bob.attempt("import", stdin=ann.run("export", key, "--revocation")).assert_error(61, "kept")
    assert statuses(bob) == []
    bob.learn(key, ann)
    assert statuses(bob) == ["revoked"]


@pytest.mark.parametrize("reason", ["", "--reason compromised", "--reason retired"])
def test_a_revoked_key_only_decrypts(ann: Cypher, key: str, bob: Cypher, reason: str) -> None:
    letter = ann.run("encrypt", "-r", key, stdin=b"hi")
    signed = ann.run("sign", "--inline", stdin=b"hi")
    bob.run("import", stdin=ann.run("revoke", key, "--yes", *reason.split()))
    assert statuses(bob) == ["revoked"]
    bob.attempt("encrypt", "-r", key).assert_error(17, "revoked")
    ann.attempt("sign").assert_error(79, "revoked")
    assert ann.run("decrypt", stdin=letter) == b"hi"
    if "retired" not in reason:
        bob.attempt("verify", stdin=signed).assert_error(3, "revoked")


def test_a_user_id_or_a_subkey_is_revoked_alone(ann: Cypher) -> None:
    both = ann.text("keygen", "<home@example.org>", "<work@example.org>")
    ann.attempt("revoke", both, "--user-id", "work@example.org", "--reason", "bored", "-y").assert_error(37)
    ann.run("revoke", both, "--user-id", "work@example.org", "--yes")
    ann.attempt("encrypt", "-r", "work@example.org").assert_error(17, "revoked")
    ann.run("encrypt", "-r", "home@example.org")

    ann.run("revoke", both, "--subkey", ann.json("show", both)["subkeys"][0]["fingerprint"], "--yes")
    ann.attempt("encrypt", "-r", both).assert_error(17)
    ann.run("sign", "--key", both)


def test_what_cannot_be_undone_asks_first(ann: Cypher, key: str, terminal: Terminal) -> None:
    before = ann.snapshot()
    ann.attempt("revoke", key).assert_error(19, "--yes")
    ann.attempt("delete", key, "--secret").assert_error(19, "--yes")
    ann.attempt("delete", key, "--yes").assert_error(19, "--secret")
    ann.attempt("delete", key[-16:], "--secret", "--yes").assert_error(19, "whole fingerprint")
    with ann.start("revoke", key, "-o", "revoked.asc", on=terminal) as revoke:
        terminal.answer("[y/N] ", "")
        assert revoke.finish().status == 1
    assert ann.snapshot() == before

    for typed, status, left in [("yes", 1, 1), (key[-8:], 0, 0)]:
        with ann.start("delete", key, "--secret", on=terminal) as delete:
            terminal.answer("[y/N] ", "y")
            terminal.answer("to go ahead: ", typed)
            assert delete.finish().status == status
        assert len(ann.json("list")) == left


def test_an_ambiguous_name_lists_its_matches(ann: Cypher, key: str) -> None:
    other = ann.text("keygen", "Ann <ann@work.example>")
    ann.attempt("encrypt", "-r", "ann").assert_error(73, key, other)


def test_the_store_shows_no_name_and_no_fingerprint(ann: Cypher, key: str) -> None:
    for clue in [b"example.org", key.encode(), key.lower().encode(), bytes.fromhex(key[-16:])]:
        assert clue not in ann.read("home/store/store.db")
