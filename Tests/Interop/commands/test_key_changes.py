"""Renewing and rotating keys, user IDs, trust in contacts, settings, and `inspect`."""

import base64
import json
import time

import pytest

from packets import packet, split
from programs import PROFILES, Cypher, flipped, user_id


def holders(user: Cypher, *addresses: str) -> list[str]:
    """Returns the fingerprint of the key that each address stands for."""
    return [user.json("show", address)["fingerprint"] for address in addresses]


@pytest.mark.parametrize("profile", PROFILES)
def test_rotation_outlasts_renewal_and_keeps_old_messages(ann: Cypher, bob: Cypher, profile: str) -> None:
    key = ann.keygen("Ann", "--profile", profile)
    old = ann.run("encrypt", "-r", key, stdin=b"old")
    assert "--secret" in ann.notes("rotate", key)
    ann.run("expire", key, "2099-01-01")
    shown = ann.json("show", key)
    assert [subkey["status"] for subkey in shown["subkeys"]] == ["expired", "valid"]
    assert shown["expires"] == shown["subkeys"][1]["expires"] == "2099-01-01T00:00:00Z"

    bob.learn(key, ann)
    new = bob.run("encrypt", "-r", key, stdin=b"new")
    assert ann.text("inspect", stdin=new).count("\n  for ") == 1
    assert [ann.run("decrypt", stdin=letter) for letter in (old, new)] == [b"old", b"new"]


def test_being_backed_up_is_tracked_for_each_subkey(ann: Cypher, key: str) -> None:
    ann.export_secret(key)
    ann.run("rotate", key)
    shown = ann.json("show", key)
    assert [subkey["backedUp"] for subkey in shown["subkeys"]] == [True, False]
    assert shown["backedUp"] is False


def test_a_key_near_its_end_warns_and_a_lapsed_one_renews(ann: Cypher, bob: Cypher) -> None:
    key = ann.keygen("Ann", "--expires", "29d")
    assert f"cypher expire {key}" in ann.notes("sign")
    from_file = bob.notes("encrypt", "-R", bob.file("ann.asc", ann.run("export", key)))
    ann.learn(bob.keygen("Bob"), bob)
    for notes in [
        from_file,
        ann.notes("encrypt", "-r", key, "-o", "letter"),
        ann.notes("decrypt", "letter"),
        ann.notes("certify", "Bob", "--user-id", user_id("Bob"), "--yes"),
    ]:
        assert "expires on" in notes
        assert "cypher expire" in notes
    ann.run("expire", key, "1s")
    time.sleep(1.1)
    ann.attempt("sign").assert_error(79, "expired", "cypher expire")
    ann.attempt("rotate", key).assert_error(79, "expired")
    ann.run("expire", key, "never")
    assert ann.notes("encrypt", "-r", key, "--sign") == ""
    ann.attempt("expire", key, "2001-01-01").assert_error(37, "future")


def test_only_the_owner_changes_a_key_and_not_once_it_is_revoked(ann: Cypher, key: str, bob: Cypher) -> None:
    bob.learn(key, ann)
    ann.run("revoke", key, "--yes")
    for change in [["expire", key, "1y"], ["rotate", key], ["userid", "add", key, "Other"]]:
        bob.attempt(*change).assert_error(61, "no secret key")
        ann.attempt(*change).assert_error(79, "revoked")


def test_a_user_id_is_added_revoked_and_taken_up_again(ann: Cypher, key: str) -> None:
    work = "Ann <ann@work.example>"
    ann.run("userid", "add", key, work)
    assert ann.json("show", "ann@work.example")["userIDs"] == [user_id("Ann"), work]
    ann.attempt("userid", "add", key, work).assert_error(1, "already")
    ann.run("revoke", key, "--user-id", work, "--yes")
    ann.attempt("encrypt", "-r", "ann@work.example").assert_error(17, "revoked")
    ann.run("userid", "add", key, work)
    ann.run("encrypt", "-r", "ann@work.example")


def test_verifying_moves_only_the_address_that_was_named(ann: Cypher, bob: Cypher) -> None:
    first, second = (bob.keygen("Bob", "boss@example.org") for _ in range(2))
    ann.learn(first, bob)
    assert "stays its recipient" in ann.notes("import", stdin=bob.run("export", second))
    ann.attempt("contact", "verify", "bob@example.org", "A" * 40).assert_error(1, first)
    ann.attempt("contact", "verify", "bob@example.org", second[-16:]).assert_error(37)
    assert holders(ann, "bob@example.org") == [first]

    ann.run("contact", "verify", "bob@example.org", second.lower())
    assert holders(ann, "bob@example.org", "boss@example.org") == [second, first]
    signed = bob.run("sign", "--inline", "--key", second)
    assert "(verified)" in ann.notes("verify", stdin=signed)
    ann.run("contact", "unverify", second)
    assert "(unverified)" in ann.notes("verify", stdin=signed)


def test_verifying_a_key_does_not_hand_it_the_addresses_of_trusted_ones(ann: Cypher, key: str, bob: Cypher) -> None:
    boss, old, gone = (bob.keygen(name) for name in ["Boss", "Bob", "Gone"])
    addresses = [f"{name}@example.org" for name in ["bob", "ann", "boss", "gone"]]
    greedy = bob.text("keygen", *addresses)
    bob.run("revoke", greedy, "--user-id", "gone@example.org", "--yes")
    for contact in [boss, old, gone, greedy]:
        ann.learn(contact, bob)
    ann.run("contact", "verify", boss, boss)
    assert f"cypher contact verify boss@example.org {greedy}" in ann.notes("contact", "verify", greedy, greedy)
    assert holders(ann, *addresses) == [greedy, key, boss, gone]
    ann.run("contact", "verify", "boss@example.org", greedy)
    assert holders(ann, "boss@example.org") == [greedy]


def test_revoking_the_last_of_a_kind_says_how_to_go_on(ann: Cypher, key: str) -> None:
    subkey = ann.json("show", key)["subkeys"][0]["fingerprint"]
    assert "cypher rotate" in ann.notes("revoke", key, "--subkey", subkey, "--yes")
    ann.run("rotate", key)
    notes = ann.notes("revoke", key, "--user-id", "ann@example.org", "--yes")
    assert "cypher userid add" in notes
    assert "cypher rotate" not in notes
    assert "(revoked user ID)" in ann.text("list")


def test_a_certification_is_kept_apart_and_checked_on_arrival(ann: Cypher, key: str, bob: Cypher) -> None:
    other, name = bob.keygen("Bob"), user_id("Bob")
    ann.learn(other, bob)
    bob.learn(key, ann)
    ann.attempt("certify", other, "--user-id", "bob@example.org", "--yes").assert_error(61)
    ann.attempt("certify", other, "--user-id", name).assert_error(19, "--yes")
    certified = ann.run("certify", other, "--user-id", name, "--yes", "--binary")
    shown = ann.json("show", other)
    assert (shown["certifications"], shown["trust"]) == ([{"userID": name, "by": key}], "unverified")
    plain = bob.run("export", other)
    assert ann.run("export", other) == plain

    # The fourth packet is the certification.
    packets = [packet(tag, body) for tag, body in split(certified)]
    packets[3] = flipped(packets[3], -1)
    assert "do not verify" in bob.notes("import", stdin=b"".join(packets))
    assert bob.run("export", other) == plain
    bob.run("import", stdin=certified)
    assert bob.json("show", other)["certifications"] == [{"userID": name, "by": key}]
    assert bob.run("export", other) != plain


def test_a_link_carries_no_secret_and_has_a_limit(ann: Cypher, bob: Cypher) -> None:
    secret = ann.run("sop", "generate-key", "--no-armor", "Ann")
    link = "cypher://import/v1/" + base64.urlsafe_b64encode(secret).decode().rstrip("=")
    bob.attempt("import", link, "--yes").assert_error(41, "secret key")
    bob.attempt("import", "--yes", stdin=link.encode()).assert_error(41, "secret key")
    bob.attempt("import", "cypher://import/v2/AAAA").assert_error(41, "version 1")
    assert not bob.has("home")
    large = ann.text("keygen", "--no-passphrase", *(f"Name {number}" for number in range(20)))
    ann.attempt("export", large, "--qr").assert_error(1, "too large")


@pytest.mark.usefixtures("key")
def test_settings_choose_the_signer_and_add_a_recipient(ann: Cypher, bob: Cypher) -> None:
    amy = ann.keygen("Amy")
    ann.learn(bob.keygen("Bob"), bob)
    ann.attempt("config", "set", "default-key", "bob@example.org").assert_error(61)
    ann.attempt("config", "set", "encrypt-to-self", "maybe").assert_error(37, "on or off")
    ann.attempt("decrypt", stdin=ann.run("encrypt", "-r", "Bob")).assert_error(29)
    ann.run("config", "set", "default-key", "amy@example.org")
    ann.run("config", "set", "encrypt-to-self", "on")
    assert ann.text("config", "get", "default-key") == amy
    ann.run("decrypt", "--signer", amy, stdin=ann.run("encrypt", "-r", "Bob", "--sign"))
    ann.run("delete", amy, "--secret", "--yes")
    assert ann.run("config", "get", "default-key") == b""


def test_inspect_shows_neither_secrets_nor_text(ann: Cypher, bob: Cypher) -> None:
    secret = ann.run("sop", "generate-key", "Ann \u202e")
    signed = ann.run("sop", "inline-sign", ann.file("key", secret), stdin=b"the plan")
    assert bob.text("inspect", stdin=secret).startswith("A secret key, NOT under a password")
    assert bob.text("inspect", stdin=signed).startswith("A signed message\n  8 bytes of data")
    listed = bob.text("inspect", "--packets", stdin=secret + signed)
    assert "Literal Data packet" in listed
    assert r"Ann \u{202E}" in listed
    assert "the plan" not in listed
    assert not bob.has("home")
    bob.attempt("inspect", stdin=b"hello").assert_error(41)


@pytest.mark.parametrize("profile", PROFILES)
def test_inspect_tells_scripts_the_kind(ann: Cypher, bob: Cypher, profile: str) -> None:
    key = ann.keygen("Ann", "--profile", profile)
    lines = ["export Ann", "export Ann --revocation", "encrypt -r Ann", "sign", "sign --clear"]
    data = b"".join(ann.run(*line.split()) for line in lines)
    report = bob.text("inspect", "--json", stdin=data)
    parts = json.loads(report)
    kinds = ["certificate", "revocation", "encryptedMessage", "signature", "signedMessage"]
    assert [part["kind"] for part in parts] == kinds
    assert all(part.keys() >= {"recipients", "passwords", "claimedSigners"} for part in parts)
    assert (len(parts[2]["recipients"]), parts[2]["passwords"], parts[3]["claimedSigners"]) == (1, 0, [key])
    assert f'"fingerprint": "{key}"' in report
    bob.attempt("inspect", "--json", "--packets", stdin=data).assert_error(83)


def test_list_and_show_escape_a_user_id(bob: Cypher) -> None:
    bob.import_secret(bob.run("sop", "generate-key", "Eve \x1b[2J\u202e"))
    shown = bob.text("list") + bob.text("show", bob.json("list")[0]["fingerprint"])
    assert r"Eve \u{1B}[2J\u{202E}" in shown
    assert not {"\x1b", "\u202e"} & set(shown)
