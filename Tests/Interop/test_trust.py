"""What the commands say and refuse where a key is not what it seems, or has been revoked somewhere else."""

import base64
import json
import time

import pytest

from packets import Key, Reason, Tag, Type, counted, packet, split, subpacket, with_false_secret
from programs import DAY, LETTER, Cypher, GnuPG, Word, user_id

NOW = int(time.time())
MADE = NOW - 100 * DAY
ANN, BOSS, EVE = (Key(name, MADE) for name in ["Ann", "Boss", "Eve"])
CERTIFICATE = ANN.certificate(user_id("Ann"))


def signature(cypher: Cypher, key: Key = ANN) -> list[Word]:
    return ["--signature", cypher.file("signature", key.sign(LETTER, NOW - DAY))]


def tags(data: bytes) -> list[int]:
    return [tag for tag, _ in split(data)]


def test_listing_a_key_as_a_subkey_meets_no_use_of_its_fingerprint(cypher: Cypher) -> None:
    cypher.keygen("Me")
    listed = ANN.public(Tag.PUBLIC_SUBKEY) + EVE.binding(ANN, MADE, consents=False)
    cypher.run("import", stdin=EVE.certificate(user_id("Ann")) + listed)
    uses = [["verify", *signature(cypher, EVE), "--signer"], ["encrypt", "-r"], ["export"], ["show"], ["list"]]
    for words in [*uses, ["certify", "--yes", "--user-id", user_id("Ann")]]:
        cypher.attempt(*words, ANN.fingerprint, stdin=LETTER).assert_refused(61, "listed as a subkey")


def test_an_encryption_subkey_shows_its_certificate_and_vouches_for_nothing(cypher: Cypher) -> None:
    cypher.run("import", stdin=CERTIFICATE)
    subkey = cypher.describe("Ann")["subkeys"][0]["fingerprint"]
    assert json.loads(cypher.run("show", subkey, "--json"))["fingerprint"] == ANN.fingerprint
    cypher.run("encrypt", "-r", subkey, stdin=LETTER)
    cypher.attempt("verify", *signature(cypher), "--signer", subkey, stdin=LETTER).assert_refused(61)


def test_a_revoked_address_names_no_signer(cypher: Cypher) -> None:
    work = "Ann <ann@work.example>"
    cypher.run("import", stdin=CERTIFICATE + ANN.user_id(work, MADE))
    words = ["verify", *signature(cypher), "--signer"]
    cypher.run(*words, "ann@work.example", stdin=LETTER)
    cypher.run("import", stdin=ANN.public() + ANN.revocation(NOW, Reason.USER_ID_INVALID, of=work))
    cypher.attempt(*words, "ann@work.example", stdin=LETTER).assert_refused(3, "revoked")
    cypher.run(*words, "ann@example.org", stdin=LETTER)


def test_a_designated_revocation_warns_until_the_revoker_comes(cypher: Cypher) -> None:
    designated = ANN.public() + ANN.revocation(NOW, Reason.COMPROMISED, by=BOSS) + ANN.designation(BOSS, MADE)
    path = cypher.file("ann", CERTIFICATE + designated)
    uses = [["encrypt", "-r", "Ann"], ["verify", *signature(cypher)], ["show", "Ann"], ["sop", "encrypt", path]]
    for words in [["import", path], *uses]:
        outcome = cypher.attempt(*words, stdin=LETTER)
        outcome.checked()
        assert f"revoker {BOSS.fingerprint}" in outcome.errors

    report = json.loads(cypher.run("import", "--json", stdin=BOSS.certificate("Boss")))
    changes = {entry["fingerprint"]: entry["change"] for entry in report["imported"]}
    assert changes == {BOSS.fingerprint: "new", ANN.fingerprint: "updated"}
    cypher.attempt("encrypt", "-r", "Ann", stdin=LETTER).assert_refused(17, "revoked")
    assert tags(cypher.run("export", "Ann", "--binary"))[:3] == [Tag.PUBLIC_KEY, Tag.SIGNATURE, Tag.SIGNATURE]


def test_a_key_in_a_file_is_held_to_revocations_elsewhere(cypher: Cypher) -> None:
    stale, revocation = cypher.file("ann", CERTIFICATE), ANN.revocation(NOW, Reason.COMPROMISED)
    verify = ["verify", *signature(cypher), "--signer-file"]
    cypher.run("import", stale)
    cypher.run(*verify, stale, stdin=LETTER)
    cypher.attempt(*verify, cypher.file("bare", revocation), "--signer", "Ann", stdin=LETTER).assert_refused(
        3, "revoked"
    )
    cypher.run("import", stdin=revocation)
    cypher.attempt(*verify, stale, stdin=LETTER).assert_refused(3, "revoked")
    cypher.attempt("encrypt", "-R", stale, stdin=LETTER).assert_refused(17, "revoked")


def test_a_store_under_the_privacy_lock_is_asked_only_without_a_prompt(cypher: Cypher) -> None:
    unlock = ["--passphrase-file", cypher.file("passphrase", b"seven herons")]
    cypher.run("import", stdin=CERTIFICATE + ANN.revocation(NOW, Reason.COMPROMISED))
    cypher.run("config", "set", "privacy-lock", "on", *unlock)
    words = ["verify", *signature(cypher), "--signer-file", cypher.file("ann", CERTIFICATE)]
    outcome = cypher.attempt(*words, stdin=LETTER)
    assert outcome.status == 0
    assert "not looked up" in outcome.errors
    cypher.attempt(*words, *unlock, stdin=LETTER).assert_refused(3, "revoked")


def test_a_false_dsa_secret_is_refused(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.run("--export-secret-keys", gpg.keygen("Dan", "dsa2048"))
    cypher.attempt("import", "--no-passphrase", stdin=with_false_secret(key)).assert_refused(41, "does not match")
    cypher.import_secret(key)
    assert cypher.describe("Dan")["trust"] == "own"


def test_expire_says_when_it_cannot(cypher: Cypher) -> None:
    ann = cypher.keygen("Ann")
    cypher.run("revoke", ann, "--user-id", user_id("Ann"), "--yes")
    cypher.attempt("expire", ann, "9y").assert_refused(1, "userid add")
    cypher.run("userid", "add", ann, "Annie")
    cypher.run("expire", ann, "never")
    assert cypher.describe(ann)["expires"] is None


def test_a_key_that_was_renewed_under_a_fast_clock_can_be_changed(cypher: Cypher) -> None:
    ahead = ANN.user_id(user_id("Ann"), NOW + 300 * DAY, expires=NOW + 400 * DAY)
    cypher.import_secret(ANN.certificate(user_id("Ann"), secret=True) + ahead)
    cypher.run("expire", "Ann", "2090-01-01")
    assert cypher.describe("Ann")["expires"].startswith("2090-01-01")


def test_a_device_that_keeps_nothing_is_no_backup(cypher: Cypher) -> None:
    ann = cypher.keygen("Ann")
    for words in [["backup"], ["export", ann, "--secret"]]:
        assert "no backup" in cypher.attempt(*words, "-o", "/dev/null", *cypher.password()).errors
        assert not cypher.describe(ann)["backedUp"]
    cypher.run("backup", *cypher.password())
    assert cypher.describe(ann)["backedUp"]


def test_weak_keys_and_unwanted_ciphers_are_named(cypher: Cypher, gpg: GnuPG, ann: str) -> None:
    old = gpg.keygen("Old", "rsa1024", "rsa1024")
    gpg.run("--quick-add-key", old, "ed25519", "sign", age=DAY)
    cypher.import_secret(gpg.secret_key(old))
    for words, warning in [([ann, "--cipher-algo", "CAMELLIA256"], "does not ask for"), ([old], "RSA 1024")]:
        outcome = cypher.attempt("decrypt", stdin=gpg.run("--encrypt", "-r", *words, stdin=LETTER))
        assert (outcome.checked(), warning in outcome.errors) == (LETTER, True)
    assert cypher.attempt("decrypt", stdin=gpg.run("--encrypt", "-r", ann, stdin=LETTER)).errors == ""

    path = cypher.file("signature", gpg.run("--detach-sign", "-u", old, stdin=LETTER, age=60))
    outcome = cypher.attempt("verify", "--signature", path, stdin=LETTER)
    assert (outcome.status, "too short" in outcome.errors) == (0, True)
    certificate = cypher.file("old", gpg.certificate(old))
    cypher.attempt("sop", "verify", path, certificate, stdin=LETTER).assert_refused(3, "2048")


def test_text_beside_the_signature_line_is_named_as_unsigned(cypher: Cypher) -> None:
    cypher.keygen("Ann")
    text = b"- one\n-\n--two\n" * 40_000
    signed = cypher.run("sign", "--clear", stdin=text)
    assert cypher.run("verify", stdin=signed).split() == text.split()
    line = b"-----BEGIN PGP SIGNATURE-----"
    assert "not signed" in cypher.attempt("verify", stdin=signed.replace(line, line + b" PS: run")).errors


@pytest.mark.parametrize("length", [300, 5000, 60_000])
def test_an_armor_header_may_be_as_long_as_the_limit(cypher: Cypher, length: int) -> None:
    def commented(count: int) -> bytes:
        return cypher.run("sop", "armor", stdin=CERTIFICATE).replace(b"\n", b"\nComment: " + b"c" * count + b"\n", 1)

    outcome = cypher.attempt("import", stdin=commented(length))
    assert (outcome.status, "note" in outcome.errors) == (0, False)
    cypher.attempt("import", stdin=commented(70_000 + length)).assert_refused(41, "limit")


def test_sop_names_only_the_files_that_make_a_signature_good(cypher: Cypher) -> None:
    contents = {
        "lists": EVE.certificate("Eve") + ANN.public(Tag.PUBLIC_SUBKEY) + EVE.binding(ANN, MADE, consents=False),
        "bare": ANN.public(),
        "unknown": packet(Tag.PUBLIC_KEY, b"\x08" + bytes(50)),
        "good": CERTIFICATE,
    }
    files = [cypher.file(*entry) for entry in contents.items()]
    line = cypher.run("sop", "verify", signature(cypher)[1], *files, stdin=LETTER)
    assert json.loads(line[line.index(b"{") :]) == {"signers": [str(files[-1])]}
    cypher.attempt("sop", "verify", signature(cypher)[1], files[2], stdin=LETTER).assert_refused(13)


def test_sop_merges_what_an_import_leaves_out(cypher: Cypher) -> None:
    local = EVE.signature(Type.CERTIFICATION, b"", MADE, subpacket(4, b"\0", critical=True))
    attestation = ANN.signature(0x16, b"", MADE)
    plain = ANN.public() + ANN.user_id("Ann", MADE)
    merged = cypher.run(
        "sop", "merge-certs", "--no-armor", cypher.file("ann", plain), stdin=plain + local + attestation
    )
    assert merged == plain + local + attestation
    cypher.run("import", stdin=merged)
    assert cypher.run("export", "Ann", "--binary", "--all-signatures") == plain + attestation


def test_sop_uses_the_secrets_that_it_has(cypher: Cypher) -> None:
    signer, encrypter = Key("signer", MADE + 1), Key("encrypter", MADE, encrypts=True)
    own = ANN.secret() + ANN.user_id("Ann", MADE)
    both = own + signer.secret(Tag.SECRET_SUBKEY) + ANN.binding(signer, MADE + 1)
    password = cypher.password()[1]
    locked = cypher.run("sop", "change-key-password", "--no-armor", "--new-key-password", password, stdin=both)
    mixed = own + b"".join(packet(*part) for part in list(split(locked))[3:])
    path = cypher.file("signature", cypher.run("sop", "sign", cypher.file("mixed", mixed), stdin=LETTER))
    line = cypher.run("sop", "verify", path, cypher.file("ann", CERTIFICATE), stdin=LETTER)
    assert line.split()[1].decode() == ANN.fingerprint
    cypher.attempt("sop", "sign", cypher.file("locked", locked), stdin=LETTER).assert_refused(67)

    updated = cypher.run("sop", "update-key", stdin=own + ANN.subkey(encrypter, MADE))
    certificate = cypher.file("updated", cypher.run("sop", "extract-cert", stdin=updated))
    message = cypher.run("sop", "encrypt", certificate, stdin=LETTER)
    assert cypher.run("sop", "decrypt", cypher.file("key", updated), stdin=message) == LETTER


def test_a_stolen_key_signs_nothing_as_the_subkey_of_its_thief(cypher: Cypher) -> None:
    thief = cypher.file("eve", EVE.certificate("Eve") + EVE.subkey(ANN, MADE))
    owner = cypher.file("ann", CERTIFICATE + ANN.revocation(NOW, Reason.COMPROMISED))
    cypher.run("import", thief)
    cypher.run("verify", *signature(cypher), stdin=LETTER)
    cypher.run("import", owner)
    cypher.attempt("verify", *signature(cypher), stdin=LETTER).assert_refused(3, "revoked")
    cypher.attempt("sop", "verify", signature(cypher)[1], thief, owner, stdin=LETTER).assert_refused(3, "revoked")


def test_an_rsa_key_that_is_listed_for_encryption_exports_no_other_certificate(cypher: Cypher, gpg: GnuPG) -> None:
    victim = gpg.keygen("Ann", "rsa2048")
    listed = Key("stand-in", MADE, encrypts=True)
    listed.body = next(split(gpg.run("--export", victim)))[1]
    listed.framed = b"\x99" + len(listed.body).to_bytes(2) + listed.body
    cypher.run("import", stdin=EVE.certificate("Eve") + EVE.subkey(listed, MADE))
    cypher.attempt("export", victim).assert_refused(61, "listed as a subkey")
    assert "listed as a subkey" in cypher.attempt("list", victim).errors


@pytest.mark.parametrize("header", [b"", b"Comment: -----BEGIN PGP MESSAGE-----\n"])
@pytest.mark.parametrize("indent", [b"", b" \t"])
def test_a_signed_message_does_not_pass_for_the_signature_of_other_text(
    cypher: Cypher, header: bytes, indent: bytes
) -> None:
    cypher.keygen("Ann")
    _, *data, _ = cypher.run("sign", "--inline", stdin=LETTER).splitlines(keepends=True)
    frame = b"-----BEGIN PGP SIGNED TEXT-----\n\nother text\n" + indent + b"-----BEGIN PGP SIGNATURE-----\n"
    forged = frame + header + b"".join(data) + b"-----END PGP SIGNATURE-----\n"
    cypher.attempt("verify", stdin=forged).assert_refused(41, "labelled as a signature")


def test_a_subkey_whose_secret_was_left_out_does_not_stop_a_backup(cypher: Cypher) -> None:
    unknown = packet(Tag.SECRET_SUBKEY, EVE.body + bytes([254, 9, 77, 0, 0]))
    cypher.import_secret(ANN.certificate("Ann", secret=True) + unknown)
    cypher.run("backup", *cypher.password())


STOLEN = Key("Ann's signing key", MADE)
WITH_STOLEN = CERTIFICATE + ANN.subkey(STOLEN, MADE)
THEFTS = {
    "subkey as primary key": (STOLEN, WITH_STOLEN, STOLEN.certificate("Eve")),
    "subkey bound again": (STOLEN, WITH_STOLEN, EVE.certificate("Eve") + EVE.subkey(STOLEN, MADE)),
    "bare revocation": (ANN, b"", EVE.certificate("Eve") + EVE.subkey(ANN, MADE)),
}


@pytest.mark.parametrize("theft", THEFTS)
@pytest.mark.parametrize(("reason", "status"), [(Reason.COMPROMISED, 3), (Reason.RETIRED, 0)], ids=["hard", "soft"])
def test_a_stolen_key_signs_nothing_under_the_thiefs_certificate(
    cypher: Cypher, theft: str, reason: int, status: int
) -> None:
    key, victim, thief = THEFTS[theft]
    revoked = victim + ANN.revocation(MADE + 9, reason, of=None if key is ANN else key)
    words, thiefs = signature(cypher, key), cypher.file("thief", thief)
    assert cypher.attempt("sop", "verify", words[1], thiefs, cypher.file("ann", revoked), stdin=LETTER).status == status
    cypher.run("import", stdin=revoked + thief)
    for signers in [[], ["--signer", "Eve"], ["--signer-file", thiefs]]:
        assert cypher.attempt("verify", *words, *signers, stdin=LETTER).status == status


@pytest.mark.parametrize("revoked", [STOLEN, None], ids=["subkey", "whole key"])
@pytest.mark.parametrize(("reason", "is_void"), [(Reason.COMPROMISED, True), (Reason.RETIRED, False)])
def test_a_stolen_subkey_vouches_for_nothing_as_a_primary_key(
    cypher: Cypher, revoked: Key | None, reason: int, is_void: bool
) -> None:
    thief = cypher.file("thief", STOLEN.certificate("Eve") + STOLEN.subkey(EVE, MADE))
    victim = cypher.file("ann", WITH_STOLEN + ANN.revocation(MADE + 9, reason, revoked))
    words = signature(cypher, EVE)
    bad, unusable, failed = (3, 17, 1) if is_void else (0, 0, 0)
    assert cypher.attempt("sop", "verify", words[1], thief, victim, stdin=LETTER).status == bad
    if revoked:
        assert cypher.attempt("sop", "encrypt", thief, victim, stdin=LETTER).status == unusable
    cypher.run("import", victim)
    assert cypher.attempt("verify", *words, "--signer-file", thief, stdin=LETTER).status == bad
    assert cypher.attempt("encrypt", "-R", thief, stdin=LETTER).status == unusable
    cypher.run("import", thief)
    for signers in [[], ["--signer", STOLEN.fingerprint]]:
        assert cypher.attempt("verify", *words, *signers, stdin=LETTER).status == bad
    assert cypher.attempt("encrypt", "-r", STOLEN.fingerprint, stdin=LETTER).status == unusable
    cypher.keygen("Me")
    assert cypher.attempt("certify", STOLEN.fingerprint, "--user-id", "Eve", "--yes").status == failed
    assert ("revoked" in cypher.attempt("contact", "verify", "Eve", STOLEN.fingerprint).errors) == is_void


@pytest.mark.parametrize(("authority", "subject"), [(STOLEN, BOSS), (BOSS, STOLEN)], ids=["authority", "subject"])
def test_a_stolen_subkey_validates_no_user_id(cypher: Cypher, authority: Key, subject: Key) -> None:
    certification = authority.signature(Type.CERTIFICATION, subject.framed + b"\xb4" + counted(b"Bob", 4), NOW - DAY)
    certified = subject.public() + subject.user_id("Bob", MADE) + certification
    for revocation, status in [(b"", 0), (ANN.revocation(MADE + 9, Reason.COMPROMISED, STOLEN), 107)]:
        files = cypher.file("authorities", authority.certificate("Authority") + WITH_STOLEN + revocation)
        assert cypher.attempt("sop", "validate-userid", "Bob", files, stdin=certified).status == status


def link(packets: bytes) -> str:
    return "cypher://import/v1/" + base64.urlsafe_b64encode(packets).decode().rstrip("=")


@pytest.mark.parametrize("before", [b"", CERTIFICATE], ids=["bare", "after its key"])
@pytest.mark.parametrize("after", [b"", packet(39, b"critical"), CERTIFICATE[:-9]], ids=["whole", "junk", "cut off"])
def test_a_revocation_counts_in_any_link(cypher: Cypher, before: bytes, after: bytes) -> None:
    cypher.run("import", stdin=CERTIFICATE)
    cypher.run("import", "--yes", link(before + ANN.revocation(NOW, Reason.COMPROMISED) + after))
    assert cypher.describe(ANN.fingerprint)["status"] == "revoked"


@pytest.mark.parametrize("revocation", [b"", ANN.revocation(NOW, Reason.COMPROMISED)], ids=["plain", "revoked"])
def test_a_damaged_link_brings_no_certificate(cypher: Cypher, revocation: bytes) -> None:
    damaged = link(EVE.certificate("Eve") + revocation + CERTIFICATE[:-9])
    cypher.attempt("import", "--yes", damaged).assert_refused(41, "damaged")
    assert json.loads(cypher.run("list", "--json")) == []


def test_the_fingerprint_of_a_stolen_key_is_not_met_by_its_thief(cypher: Cypher) -> None:
    cypher.run("import", stdin=EVE.certificate("Eve") + EVE.subkey(ANN, MADE) + ANN.revocation(NOW, Reason.COMPROMISED))
    words = ["verify", *signature(cypher, EVE), "--signer"]
    cypher.attempt(*words, ANN.fingerprint, stdin=LETTER).assert_refused(3, "revoked")
    cypher.attempt("encrypt", "-r", ANN.fingerprint, stdin=LETTER).assert_refused(17, "revoked")
    cypher.attempt("export", ANN.fingerprint).assert_refused(61, "listed as a subkey")
    cypher.run(*words, EVE.fingerprint, stdin=LETTER)


def test_a_revoked_subkey_still_names_the_certificate_that_revoked_it(cypher: Cypher) -> None:
    cypher.run("import", stdin=WITH_STOLEN + ANN.revocation(NOW, Reason.COMPROMISED, STOLEN))
    cypher.run("verify", *signature(cypher), "--signer", STOLEN.fingerprint, stdin=LETTER)
    cypher.run("encrypt", "-r", STOLEN.fingerprint, stdin=LETTER)
    cypher.run("import", stdin=ANN.revocation(NOW, Reason.COMPROMISED))
    assert cypher.run("export", STOLEN.fingerprint) == cypher.run("export", ANN.fingerprint)


def test_a_revoked_designation_sets_no_expiry(cypher: Cypher) -> None:
    expiring = ANN.signature(Type.DIRECT_KEY, ANN.framed, MADE + 1, BOSS.as_revoker() + subpacket(9, DAY.to_bytes(4)))
    cypher.run("import", stdin=CERTIFICATE + expiring)
    assert cypher.describe(ANN.fingerprint)["status"] == "expired"
    cypher.run("import", stdin=ANN.public() + ANN.signature(Type.CERTIFICATION_REVOCATION, ANN.framed, MADE + 2))
    assert cypher.describe(ANN.fingerprint)["status"] == "valid"


def test_nobody_voids_a_key_by_listing_and_revoking_it(cypher: Cypher) -> None:
    listed = ANN.public(Tag.PUBLIC_SUBKEY) + EVE.binding(ANN, MADE, consents=False)
    cypher.run(
        "import", stdin=CERTIFICATE + EVE.certificate("Eve") + listed + EVE.revocation(MADE, Reason.COMPROMISED, of=ANN)
    )
    for signers in [[], ["--signer", ANN.fingerprint]]:
        cypher.run("verify", *signature(cypher), *signers, stdin=LETTER)


@pytest.mark.parametrize(("at", "status"), [(NOW, 0), (NOW + 400 * DAY, 3)], ids=["today", "next year"])
def test_a_back_signature_counts_from_its_date(cypher: Cypher, at: int, status: int) -> None:
    ((_, consent),) = split(STOLEN.signature(Type.PRIMARY_KEY_BINDING, ANN.framed + STOLEN.framed, at))
    binding = ANN.binding(STOLEN, MADE, consents=False, more=subpacket(32, consent))
    cypher.run("import", stdin=CERTIFICATE + STOLEN.public(Tag.PUBLIC_SUBKEY) + binding)
    assert cypher.attempt("verify", *signature(cypher, STOLEN), stdin=LETTER).status == status
