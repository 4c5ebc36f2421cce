"""In gpg's place, no revocation is lost, and a name chooses and vouches for no more than it says."""

import re
import time

import pytest

from gpg_users import call, keywords, stand_in
from packets import Key, Reason, Type, counted, recipients, subpacket
from programs import DAY, LETTER, Cypher

THEN = int(time.time()) - DAY
BOB, CAT, MALLORY = (Key(name, THEN) for name in ["Bob", "Cat", "Mallory"])
REVOCATION = BOB.revocation(THEN + 2, Reason.COMPROMISED)
IN_FILE = ["--no-default-keyring", "--keyring", "./ring"]


def verdict_on_bob(user: Cypher, *words: str) -> str:
    user.file("signature", BOB.sign(LETTER, THEN + 1))
    found = keywords(call(user, *words, "--verify", "signature", "-", stdin=LETTER))
    return next(keyword for keyword in found if keyword in {"GOODSIG", "REVKEYSIG", "ERRSIG"})


def validities(user: Cypher, key: Key) -> list[str]:
    listing = call(user, "--with-colons", "-k", key.fingerprint).checked().decode()
    return re.findall(r"^uid:(.):", listing, re.MULTILINE)


def test_a_revocation_that_finds_no_key_in_the_file_is_reported(ann: Cypher) -> None:
    ann.file("ring", CAT.certificate("Cat"))
    call(ann, *IN_FILE, "--import", stdin=REVOCATION).assert_refused(2, "IMPORT_PROBLEM")
    for keys in [BOB.certificate("Bob"), REVOCATION, REVOCATION]:
        call(ann, *IN_FILE, "--import", stdin=keys).checked()
    assert verdict_on_bob(ann, *IN_FILE) == "REVKEYSIG"


@pytest.mark.parametrize("keys", [REVOCATION, BOB.certificate("Bob") + REVOCATION], ids=["alone", "with its key"])
def test_a_revocation_reaches_the_store_behind_a_primary_keyring(ann: Cypher, keys: bytes) -> None:
    ann.run("import", stdin=BOB.certificate("Bob"))
    assert verdict_on_bob(ann) == "GOODSIG"
    call(ann, "--primary-keyring", "./ring", "--import", stdin=keys).checked()
    assert verdict_on_bob(ann) == "REVKEYSIG"


@pytest.mark.parametrize("is_first", [False, True])
def test_a_file_is_not_rewritten_without_its_revocation_of_another_key(ann: Cypher, is_first: bool) -> None:
    ring = REVOCATION + CAT.certificate("Cat") if is_first else CAT.certificate("Cat") + REVOCATION
    ann.file("ring", ring)
    call(ann, *IN_FILE, "--import", stdin=MALLORY.certificate("Mallory")).assert_refused(2, "holds a revocation")
    assert ann.read("ring") == ring
    call(ann, *IN_FILE, "--import", stdin=BOB.certificate("Bob")).checked()
    assert verdict_on_bob(ann, *IN_FILE) == "REVKEYSIG"
    call(ann, *IN_FILE, "--batch", "--delete-keys", BOB.fingerprint).checked()


def test_a_file_keeps_its_local_signatures_and_takes_no_others(ann: Cypher) -> None:
    def signed(key: Key) -> tuple[bytes, bytes]:
        subject = key.framed + b"\xb4" + counted(key.name.encode(), 4)
        signature = MALLORY.signature(Type.CERTIFICATION, subject, THEN, subpacket(4, b"\0"))
        return key.public() + key.user_id(key.name, THEN) + signature, signature[-30:]

    (old, kept), (new, dropped) = signed(BOB), signed(CAT)
    ann.file("ring", old)
    call(ann, *IN_FILE, "--import", stdin=new).checked()
    assert (kept in ann.read("ring"), dropped in ann.read("ring")) == (True, False)


def test_a_file_keeps_its_permissions(ann: Cypher) -> None:
    ann.file("ring", b"").chmod(0o664)
    call(ann, *IN_FILE, "--import", stdin=BOB.certificate("Bob")).checked()
    assert ann.permissions("ring") == 0o664


def test_no_keyring_takes_no_key(ann: Cypher) -> None:
    call(ann, "--no-keyring", "--import", stdin=BOB.certificate("Bob")).assert_refused(2, "no writable keyring")
    assert verdict_on_bob(ann) == "ERRSIG"


def test_an_empty_homedir_is_none(ann: Cypher, key: str) -> None:
    assert key in stand_in(ann).text("--homedir", "", "-K")


@pytest.mark.parametrize("command", ["--export-secret-keys", "--export", "-K", "--delete-keys", "--lsign-key", "-er"])
def test_a_blank_name_finds_no_key(ann: Cypher, key: str, command: str) -> None:
    for name in ["", " ", "@"]:
        call(ann, "--batch", "--yes", command, name).assert_refused(2, "Invalid user ID")


def test_a_name_that_fits_an_expired_key_too_chooses_neither(ann: Cypher) -> None:
    ann.run("import", stdin=BOB.certificate("Bob New") + CAT.public() + CAT.user_id("Bob Old", THEN, THEN + 1))
    call(ann, "-er", "bo", stdin=LETTER).assert_refused(2, "INV_RECP 2")
    call(ann, "--batch", "--yes", "--delete-keys", "bo").assert_refused(2, "DELETE_PROBLEM 3")
    call(ann, "--batch", "--yes", "--delete-keys", "old").checked()
    assert [entry["fingerprint"] for entry in ann.json("list")] == [BOB.fingerprint]


@pytest.mark.parametrize(("command", "status"), [("--quick-lsign-key", 2), ("--quick-sign-key", 0)])
def test_signing_one_user_id_vouches_for_no_other(ann: Cypher, key: str, command: str, status: int) -> None:
    names = ["Mallory <mallory@example.org>", "Bob <bob@example.org>"]
    ann.run("import", stdin=BOB.certificate(names[1]))
    ann.run("import", stdin=MALLORY.certificate(names[0]) + MALLORY.user_id(names[1], THEN))
    outcome = call(ann, command, MALLORY.fingerprint, names[0])
    assert (outcome.status, "not marked as verified" in outcome.errors) == (status, True)
    assert validities(ann, MALLORY) == ["-", "-"]
    message = call(ann, "-er", "bob@example.org", stdin=LETTER).checked()
    assert recipients(message) == [Key("Bob's subkey", THEN, encrypts=True).key_id]
    call(ann, command, MALLORY.fingerprint, *names).checked()
    assert validities(ann, MALLORY) == ["f", "f"]


def test_an_imported_key_takes_no_address_from_a_keyring_file(ann: Cypher) -> None:
    ann.file("ring", BOB.certificate("Bob <bob@example.org>"))
    ann.run("import", stdin=CAT.certificate("Bob <bob@example.org>"))
    words = ["--keyring", "./ring", "-er", "bob@example.org"]
    call(ann, *words, stdin=LETTER).assert_refused(2, "INV_RECP 2")
    call(ann, "--quick-lsign-key", CAT.fingerprint).checked()
    assert recipients(call(ann, *words, stdin=LETTER).checked()) == [Key("Cat's subkey", THEN, encrypts=True).key_id]


def test_a_stolen_subkey_does_not_lead_to_the_thief(ann: Cypher) -> None:
    stolen = Key("stolen", THEN)
    ann.run("import", stdin=MALLORY.certificate("Mallory") + MALLORY.subkey(stolen, THEN))
    call(ann, "-er", stolen.fingerprint, stdin=LETTER).checked()
    revocations = BOB.revocation(THEN + 1, Reason.COMPROMISED, of=stolen) + BOB.revocation(THEN + 2, Reason.RETIRED)
    ann.file("ring", BOB.certificate("Bob") + BOB.subkey(stolen, THEN) + revocations)
    for command in ["-er", "--lsign-key"]:
        call(ann, "--batch", "--yes", "--keyring", "./ring", command, stolen.fingerprint).assert_refused(2, "revoked")


def test_a_subkey_that_a_stranger_lists_does_not_verify_the_stranger(ann: Cypher) -> None:
    subkey = Key("Bob's subkey", THEN, encrypts=True)
    ann.run("import", stdin=MALLORY.certificate("Bob") + MALLORY.subkey(subkey, THEN))
    assert call(ann, "--batch", "--yes", "--lsign-key", subkey.fingerprint).status == 2
    assert call(ann, "--command-fd", "0", "--edit-key", subkey.fingerprint, stdin=b"trust\n5\ny\n").status == 2
    assert validities(ann, MALLORY) == ["-"]
