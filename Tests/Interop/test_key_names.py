"""Keys named as gpg's users name them, and user IDs as people write them."""

import shutil

import pytest

from packets import Key, Tag, recipients, split
from programs import FIXTURES, LETTER, Cypher

MADE = 1_700_000_000
BOB, EVE = Key("Bob", MADE), Key("Eve", MADE)


def chosen(cypher: Cypher, name: str) -> str:
    return cypher.json("show", name)["fingerprint"]


def subkey(cypher: Cypher, key: str, use: str) -> str:
    return cypher.text("subkey", "add", key, "--use", use)


def test_an_exclamation_mark_chooses_the_key_that_is_written_to(cypher: Cypher) -> None:
    key = cypher.keygen("Ann")
    second = subkey(cypher, key, "encrypt")
    assert len(recipients(cypher.run("encrypt", "--binary", "-r", second, stdin=LETTER))) == 2
    for name in [f"{second}!", f"0x{second[-16:].lower()}!"]:
        message = cypher.run("encrypt", "--binary", "-r", name, stdin=LETTER)
        assert recipients(message) == [second[-16:]]
        assert cypher.run("decrypt", stdin=message) == LETTER
    cypher.attempt("encrypt", "-r", f"{key}!", stdin=LETTER).assert_error(17, "not meant for encryption")
    assert chosen(cypher, f"{second}!") == cypher.json("list", f"{second}!")[0]["fingerprint"] == key


def test_an_exclamation_mark_chooses_the_key_that_signs_and_that_counts(cypher: Cypher) -> None:
    key = cypher.keygen("Ann")
    keys = [key, subkey(cypher, key, "sign"), subkey(cypher, key, "sign")]
    for signer in keys:
        message = cypher.run("sign", "--inline", "--key", f"{signer}!", stdin=LETTER)
        assert [one["signingKey"] for one in cypher.json("verify", stdin=message)["signatures"]] == [signer]
        statuses = [cypher.attempt("verify", "--signer", f"{name}!", stdin=message).status for name in keys]
        assert statuses == [0 if name == signer else 3 for name in keys]
    assert cypher.run("verify", "--signer", f"{key}!", "--signer", "Ann", stdin=message) == LETTER
    cypher.attempt("sign", "--key", f"{subkey(cypher, key, 'encrypt')}!", stdin=LETTER).assert_error(
        79, "not meant for signing"
    )


def test_an_exclamation_mark_never_reaches_more_than_its_key(cypher: Cypher) -> None:
    key = cypher.keygen("Ann")
    signing = subkey(cypher, key, "sign")
    for name in [signing, key]:
        (found,) = cypher.json("inspect", stdin=cypher.export_secret(f"{name}!"))
        held = [found["key"]["hasPrimarySecret"], *(one["hasSecret"] for one in found["key"]["subkeys"])]
        assert held.count(True) == 1
        assert held[0] == (name == key)
        tags = [tag for tag, _ in split(cypher.run("export", "--binary", f"{name}!"))]
        assert tags.count(Tag.PUBLIC_SUBKEY) == (name != key)
    for words in [["delete", "--secret", "--yes"], ["rotate"], ["export", "--revocation"]]:
        cypher.attempt(*words, f"{signing}!").assert_error(61, "one key alone")
    cypher.attempt("expire", f"{key}!", "1y").assert_error(61, "one key alone")
    cypher.attempt("revoke", "--yes", f"{key}!").assert_error(61, "one key alone")

    before = cypher.describe(key)
    cypher.run("expire", f"{signing}!", "1y")
    cypher.run("revoke", "--yes", f"{signing}!")
    after = cypher.describe(key)
    assert (after["status"], after["expires"]) == ("valid", before["expires"])
    assert [one["fingerprint"] for one in after["subkeys"] if one not in before["subkeys"]] == [signing]
    assert [one["fingerprint"] for one in after["subkeys"] if one["status"] == "revoked"] == [signing]


def test_a_short_key_id_is_refused_as_that_and_matches_no_user_id(cypher: Cypher) -> None:
    short = BOB.fingerprint[-8:]
    cypher.attempt("encrypt", "-r", short, stdin=LETTER).assert_error(61, "short key ID")
    cypher.run("import", stdin=BOB.certificate("Bob") + EVE.certificate(short) + EVE.certificate(f"{BOB.key_id}!"))
    for words in [["encrypt", "-r", short], ["verify", "--signer", f"0x{short.lower()}"], ["export", f"{short}!"]]:
        cypher.attempt(*words, stdin=LETTER).assert_error(61, "short key ID", BOB.fingerprint)
    cypher.attempt("list", f"0x{short}").assert_error(61, "short key ID")
    assert chosen(cypher, f"{BOB.key_id}!") == BOB.fingerprint
    cypher.run("delete", "--yes", BOB.fingerprint)
    cypher.attempt("show", short).assert_error(61, "short key ID")
    own = cypher.keygen("20240101")
    assert chosen(cypher, "20240101") == own


@pytest.mark.parametrize(
    "user_id",
    [
        "Bob <bob@example.org> (work)",
        "Bob <bob@example.org> (was <b@example.net>)",
        "Bob (B) <Bob@example.org> signing key",
        "bob@example.org (Bob)",
    ],
)
def test_a_comment_may_follow_the_address(cypher: Cypher, user_id: str) -> None:
    cypher.run("import", stdin=BOB.certificate(user_id))
    assert "already has the address" in cypher.notes("import", stdin=EVE.certificate("Bob <bob@example.org>"))
    assert chosen(cypher, "bob@example.org") == chosen(cypher, user_id) == BOB.fingerprint
    cypher.run(
        "verify", "--signer", "bob@example.org", "--signature", cypher.file("sig", BOB.sign(LETTER, MADE)), stdin=LETTER
    )


@pytest.mark.parametrize(
    "user_id",
    [
        "Eve <eve@example.net> (<bob@example.org>)",
        "Eve <bob@example.org> <eve@example.net>",
        "Eve <eve@example.net> (bob@example.org)",
        "bob@example.org (work) <eve@example.net>",
    ],
)
def test_an_address_in_a_comment_is_not_the_keys(cypher: Cypher, user_id: str) -> None:
    cypher.run("import", stdin=EVE.certificate(user_id))
    cypher.attempt("show", "bob@example.org").assert_error(61)


def test_an_at_sign_takes_a_whole_address_or_a_whole_half(cypher: Cypher) -> None:
    carol, dave = Key("Carol", MADE), Key("Dave", MADE)
    names = {
        BOB: "Bob <bob@example.org>",
        EVE: "<example.org@example.org.example>",
        carol: "Carol <@carol:example.net>",
        dave: "@dave@example.com",
    }
    cypher.run("import", stdin=b"".join(key.certificate(name) for key, name in names.items()))
    for name in ["@bob@example.org", "@Example.org", "@bob"]:
        assert BOB.fingerprint in [key["fingerprint"] for key in cypher.json("list", name)]
        assert recipients(cypher.run("encrypt", "--binary", "-r", name, stdin=LETTER)) == [
            Key("Bob's subkey", MADE, True).key_id
        ]
    assert [chosen(cypher, name) for name in ["@carol:example.net", "@dave@example.com"]] == [
        carol.fingerprint,
        dave.fingerprint,
    ]
    for name in ["@", "@example", "@ob@example.org"]:
        cypher.attempt("show", name).assert_error(61)

    cypher.run("import", stdin=Key("Mallory", MADE).certificate("<bob@example.org>"))
    assert chosen(cypher, "@bob@example.org") == BOB.fingerprint
    cypher.attempt("show", "@example.org").assert_error(73)


def test_addresses_that_the_first_release_did_not_index_keep_their_holders(cypher: Cypher) -> None:
    """There, Bob's address has a comment after it. So has Eve's claim to the address that led to Carol."""
    shutil.copytree(FIXTURES / "comments-1/home", cypher.home)
    holders = {
        "bob@example.org": BOB.fingerprint,
        "Bob": BOB.fingerprint,
        "carol@example.org": Key("Carol", MADE).fingerprint,
    }
    before = cypher.snapshot()
    assert {name: chosen(cypher, name) for name in holders} == holders
    assert cypher.snapshot() == before

    assert "already has the address" in cypher.notes(
        "import", stdin=Key("Mallory", MADE).certificate("<bob@example.org>")
    )
    assert {name: chosen(cypher, name) for name in holders} == holders
    assert len(cypher.json("list", "carol@example.org")) == 2
    cypher.run("store", "check")
