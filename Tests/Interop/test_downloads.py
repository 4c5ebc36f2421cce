"""What a download page offers: signatures under several names, packed archives, and KEYS files."""

import bz2
import gzip
import lzma
from collections.abc import Callable

import pytest

from packets import Key, Reason, Tag, packet, split
from programs import DAY, LETTER, Cypher, GnuPG

MADE = 1_700_000_000
ANN, BOB, EVE = (Key(name, MADE) for name in ["Ann", "Bob", "Eve"])
SIGNATURE = BOB.sign(LETTER, MADE + 10)
Damage = Callable[[list[bytes]], list[bytes]]
# Each changes the lines of one block.
DAMAGES: dict[str, Damage] = {
    "no END line": lambda lines: lines[:-1],
    "cut in its data": lambda lines: lines[:5],
    "a stray character": lambda lines: [*lines[:5], b"*" + lines[5], *lines[6:]],
    "a merge marker": lambda lines: [*lines[:5], b"<<<<<<< HEAD\n", *lines[5:]],
    "a lost line": lambda lines: lines[:5] + lines[6:],
}


def armored(cypher: Cypher, packets: bytes) -> bytes:
    return cypher.run("sop", "armor", stdin=packets)


def keys_file(cypher: Cypher, damage: Damage, middle: bytes = EVE.certificate("Eve")) -> bytes:
    damaged = b"".join(damage(armored(cypher, middle).splitlines(keepends=True)))
    blocks = [
        b"The keys of the project\n",
        armored(cypher, ANN.certificate("Ann")),
        damaged,
        armored(cypher, BOB.certificate("Bob")),
    ]
    return b"\npub   ed25519 2023-11-14 [SC]\nuid   Someone <someone@example.org>\n\n".join(blocks)


@pytest.fixture
def user(cypher: Cypher) -> Cypher:
    cypher.run("import", stdin=BOB.certificate("Bob"))
    return cypher


def test_a_sign_file_is_a_detached_signature_and_nothing_else(user: Cypher, gpg: GnuPG, bob: str) -> None:
    user.file("tool.tar", LETTER)
    user.file("tool.tar.sign", SIGNATURE)
    for words in [
        ["tool.tar.sign"],
        ["tool.tar.sign", "tool.tar"],
        ["--each", "tool.tar"],
        ["--each", "tool.tar.sign"],
    ]:
        assert "Good signature" in user.notes("verify", *words)
        user.file("tool.tar.sign", gpg.run("--local-user", bob, "--sign", stdin=LETTER))
        user.attempt("verify", *words).assert_refused(41, "not a detached signature")
        user.file("tool.tar.sign", SIGNATURE)


@pytest.mark.parametrize(("suffix", "pack"), [(".xz", lzma.compress), (".gz", gzip.compress), (".bz2", bz2.compress)])
def test_a_signature_over_the_unpacked_file_gets_a_command_that_works(
    user: Cypher, gpg: GnuPG, bob: str, suffix: str, pack: Callable[[bytes], bytes]
) -> None:
    packed = f"my tool.tar{suffix}"
    user.file(packed, pack(LETTER))
    user.file("my tool.tar.sign", SIGNATURE)
    for words, status in [(["my tool.tar.sign", packed], 3), (["my tool.tar.sign"], 61)]:
        outcome = user.attempt("verify", *words)
        outcome.assert_error(status, "compressed")
        assert "BAD" not in outcome.errors
        user.shell(outcome.errors.rpartition(": ")[2]).checked()

    user.file(f"{packed}.sig", SIGNATURE)
    user.attempt("verify", f"{packed}.sig").assert_error(3, "BAD")
    user.file("my tool.tar.sign", gpg.run("--local-user", bob, "--sign", stdin=LETTER))
    user.attempt("verify", "my tool.tar.sign").assert_error(61)


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_one_damaged_block_is_named_and_costs_no_other(cypher: Cypher, damage: Damage) -> None:
    keys = cypher.file("KEYS", keys_file(cypher, damage))
    notes = cypher.notes("verify", "--signer-file", keys, "--signature", cypher.file("sig", SIGNATURE), stdin=LETTER)
    assert f"warning: skipped {EVE.fingerprint}" in notes
    assert "Good signature from Bob" in notes
    cypher.attempt("encrypt", "-R", keys, stdin=LETTER).assert_error(41)
    report = cypher.json("import", keys)
    assert [key["fingerprint"] for key in report["imported"]] == [ANN.fingerprint, BOB.fingerprint]
    assert report["skipped"][0]["name"] == EVE.fingerprint
    assert "BEGIN line" not in notes


@pytest.mark.parametrize("kept", [slice(1, None), slice(0, 1), None], ids=["no BEGIN line", "only that", "no data"])
def test_the_remains_of_a_block_are_not_passed_in_silence(cypher: Cypher, kept: slice | None) -> None:
    keys = cypher.file("KEYS", keys_file(cypher, lambda lines: lines[kept] if kept else [*lines[:2], lines[-1]]))
    report = cypher.json("import", keys)
    assert (len(report["imported"]), len(report["skipped"])) == (2, 1)
    cypher.attempt("encrypt", "-R", keys, stdin=LETTER).assert_error(41)


def test_a_revocation_in_a_damaged_block_counts(user: Cypher) -> None:
    revoked = BOB.public() + BOB.revocation(MADE + 1, Reason.COMPROMISED) + BOB.user_id("Bob", MADE)
    keys = user.file("KEYS", keys_file(user, lambda lines: [*lines[:-3], b"*", *lines[-3:]], revoked))
    user.attempt("verify", "--signer-file", keys, "-s", user.file("sig", SIGNATURE), stdin=LETTER).assert_error(
        3, "revoked"
    )
    user.run("import", keys)
    assert user.describe(BOB.fingerprint)["status"] == "revoked"


def test_a_file_of_one_damaged_block_is_refused(cypher: Cypher) -> None:
    cypher.attempt("import", stdin=armored(cypher, BOB.certificate("Bob"))[:-60]).assert_error(41, "cut off")


@pytest.mark.parametrize(
    ("certificate", "problem", "advice"),
    [
        (BOB.public(), "no valid self-signature", "whole certificate"),
        (BOB.public() + BOB.user_id("Bob", MADE, MADE + 1), "expired", "renewed"),
        (BOB.certificate("Bob") + BOB.revocation(MADE + 20, Reason.COMPROMISED), "revoked", "another key"),
    ],
    ids=["stripped", "expired", "revoked"],
)
def test_a_key_that_does_not_count_makes_no_signature_bad(
    cypher: Cypher, certificate: bytes, problem: str, advice: str
) -> None:
    words = ["verify", "--signer-file", cypher.file("cert", certificate), "--signature", cypher.file("sig", SIGNATURE)]
    honest = cypher.attempt(*words, stdin=LETTER)
    honest.assert_error(3, problem, advice)
    assert "BAD" not in honest.errors
    assert "new signature" not in honest.errors
    cypher.attempt(*words, stdin=LETTER + b"!").assert_error(3, "BAD")
    for data, mismatch in [(LETTER, b'"mismatch": false'), (b"other", b'"mismatch": true')]:
        assert mismatch.replace(b" ", b"") in cypher.attempt(*words, "--json", stdin=data).output.replace(b" ", b"")


def test_the_hint_for_a_sha1_self_signature_works(cypher: Cypher, gpg: GnuPG) -> None:
    gpg.run("--cert-digest-algo", "SHA1", "--quick-generate-key", "Vendor", "rsa2048", "sign", age=DAY)
    words = ["verify", "--signer-file", cypher.file("cert", gpg.certificate("Vendor"))]
    message = gpg.run("--sign", "--digest-algo", "SHA256", stdin=LETTER)
    cypher.attempt(*words, stdin=message).assert_error(3, "does not count", "SHA-1", "renew the certificate")
    cypher.import_secret(gpg.secret_key("Vendor"))
    cypher.run("expire", "Vendor", "1y")
    cypher.file("cert", cypher.run("export", "Vendor"))
    assert cypher.run(*words, stdin=message) == LETTER


@pytest.mark.parametrize(("stub", "place"), [(b"\2\x10" + bytes(16), "smart card"), (b"\1", "offline")])
def test_a_secret_key_without_its_secrets_says_where_they_are(cypher: Cypher, stub: bytes, place: str) -> None:
    secret = {Tag.PUBLIC_KEY: Tag.SECRET_KEY, Tag.PUBLIC_SUBKEY: Tag.SECRET_SUBKEY}
    stubs = b"".join(
        packet(secret[tag], body + b"\xff\0\x65\0GNU" + stub) if tag in secret else packet(tag, body)
        for tag, body in split(BOB.certificate("Bob"))
    )
    assert place in cypher.text("inspect", stdin=stubs)
    assert place in cypher.notes("import", stdin=stubs)
    assert not cypher.describe(BOB.fingerprint)["hasSecret"]
