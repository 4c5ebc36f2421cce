"""Subkeys, the offline primary key and the primary user ID, with GnuPG and Sequoia on the other end."""

from pathlib import Path
from typing import Any

import pysequoia as sq
import pytest

from packets import Tag, packet, recipients, split
from programs import DAY, LETTER, PASSWORD, PROFILES, Cypher, GnuPG, lifetime, rpm_imports, user_id

each_profile = pytest.mark.parametrize("profile", [*PROFILES, "rsa"])


@pytest.fixture
def laptop(tmp_path: Path) -> Cypher:
    return Cypher(tmp_path / "laptop")


def add(cypher: Cypher, key: str, use: str, *words: str) -> str:
    return cypher.text("subkey", "add", key, "--use", use, *words)


def subkeys(cypher: Cypher, key: str) -> dict[str, dict[str, Any]]:
    return {each["fingerprint"]: each for each in cypher.describe(key)["subkeys"]}


def export(cypher: Cypher, key: str, *words: str) -> bytes:
    return cypher.run("export", key, "--secret", *words, *cypher.password())


def held(entry: dict[str, Any]) -> list[str]:
    """The fingerprints of the secrets of a key in a store or in a file."""
    primary = [entry["fingerprint"]] if entry["hasPrimarySecret"] else []
    return primary + [each["fingerprint"] for each in entry["subkeys"] if each["hasSecret"]]


def signing_key(cypher: Cypher, message: bytes) -> str:
    return cypher.json("verify", stdin=message)["signatures"][0]["signingKey"]


def sequoia_accepts(certificate: bytes, message: bytes) -> bool:
    return bool(sq.verify(message, lambda _: [sq.Cert.from_bytes(certificate)]).valid_sigs)


def old_key(cypher: Cypher, gpg: GnuPG, *algorithms: str) -> str:
    """A key that is ten days old, so that no change to it waits for the next second."""
    key = gpg.keygen("Ann", *algorithms)
    cypher.import_secret(gpg.secret_key(key))
    return key


@each_profile
def test_a_laptop_works_without_the_primary_key(cypher: Cypher, laptop: Cypher, profile: str) -> None:
    key = cypher.keygen("Ann", "--profile", profile)
    signer = add(cypher, key, "sign")
    entry = cypher.describe(key)
    assert subkeys(cypher, key)[signer]["algorithm"] == entry["algorithm"]
    assert subkeys(cypher, key)[signer]["expires"] == entry["expires"]

    file = export(cypher, key, "--subkeys-only")
    assert held(cypher.json("inspect", stdin=file)[0]["key"]) == list(subkeys(cypher, key))
    laptop.import_secret(file, *laptop.password())
    assert held(laptop.describe(key)) == list(subkeys(cypher, key))
    certificate, signed = cypher.run("export", key), laptop.run("sign", "--inline", stdin=LETTER)
    assert signing_key(cypher, signed) == signer
    assert sequoia_accepts(certificate, signed)
    assert laptop.run("decrypt", stdin=sq.encrypt(LETTER, [sq.Cert.from_bytes(certificate)])) == LETTER
    letter = cypher.run("encrypt", "-r", key, stdin=LETTER)
    assert sq.decrypt(letter, sq.Tsk.from_bytes(file).decryptor(PASSWORD)).bytes == LETTER

    laptop.attempt("subkey", "add", key, "--use", "sign").assert_error(79, "primary key")
    laptop.run("import", stdin=cypher.run("revoke", key, "--subkey", signer, "--yes"))
    laptop.attempt("sign", stdin=LETTER).assert_error(79, "revoked", f"subkey add {key} --use sign")
    cypher.attempt("verify", stdin=signed).assert_refused(3, "revoked")


@pytest.mark.parametrize("algorithm", ["ed25519", "p256", "p384", "p521", "rsa3072"])
def test_peers_use_each_kind_of_subkey(cypher: Cypher, gpg: GnuPG, algorithm: str) -> None:
    key = old_key(cypher, gpg)
    signer = add(cypher, key, "sign", "--algorithm", algorithm)
    reader = add(cypher, key, "encrypt", "--algorithm", algorithm.replace("ed", "x"))
    message = cypher.run("encrypt", "-r", key, "--sign", "--binary", stdin=LETTER)
    assert len(recipients(message)) == 2
    assert sequoia_accepts(cypher.run("export", key), cypher.run("sign", "--inline", stdin=LETTER))
    assert rpm_imports(cypher.run("export", key))
    with GnuPG() as other:
        other.run("--import", stdin=export(cypher, key, "--subkey", signer, "--subkey", reader), password=PASSWORD)
        assert other.check("--decrypt", stdin=message, password=PASSWORD) == (LETTER, [key])
        assert signing_key(cypher, other.run("--sign", stdin=LETTER, password=PASSWORD)) == signer
        assert cypher.run("decrypt", stdin=other.run("--encrypt", "-r", f"{reader}!", stdin=LETTER)) == LETTER


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cv25519", "X25519"),
        ("nistp384", "ECDH NIST P-384"),
        ("brainpoolP512r1", "ECDH brainpoolP512r1"),
        ("rsa2048", "RSA 3072"),
        ("rsa1024", "X25519"),
        ("elg1024", "X25519"),
    ],
)
def test_rotation_keeps_a_sound_algorithm(cypher: Cypher, gpg: GnuPG, old: str, new: str) -> None:
    key = old_key(cypher, gpg, "ed25519", old)
    cypher.run("rotate", key)
    fresh = cypher.describe(key)["subkeys"][-1]
    assert (fresh["algorithm"], fresh["status"]) == (new, "valid")
    gpg.run("--import", stdin=cypher.run("export", key))
    message = gpg.run("--encrypt", "-r", f"{fresh['fingerprint']}!", stdin=LETTER)
    assert cypher.run("decrypt", stdin=message) == LETTER


def test_gnupg_and_rpm_use_the_rsa_profile(cypher: Cypher, gpg: GnuPG) -> None:
    key = cypher.keygen("Ann", "--profile", "rsa")
    entry = cypher.describe(key)
    assert [(each["version"], each["algorithm"]) for each in [entry, *entry["subkeys"]]] == [(4, "RSA 4096")] * 2
    assert rpm_imports(cypher.run("export", key))
    gpg.run("--import", stdin=export(cypher, key), password=PASSWORD)
    ours = cypher.run("encrypt", "-r", key, "--sign", stdin=LETTER)
    assert gpg.check("--decrypt", stdin=ours, password=PASSWORD) == (LETTER, [key])
    assert cypher.run("decrypt", "--signer", key, stdin=gpg.run("-ser", key, stdin=LETTER, password=PASSWORD)) == LETTER


def test_a_subkey_serves_only_its_use(cypher: Cypher) -> None:
    key = cypher.keygen("Ann", "--profile", "advanced")
    login = add(cypher, key, "authenticate", "--expires", "30d")
    entry = subkeys(cypher, key)[login]
    assert (entry["uses"], entry["algorithm"], entry["backedUp"]) == (["authenticate"], "Ed25519", False)
    assert 30 * DAY - 60 < lifetime(entry) <= 30 * DAY
    assert signing_key(cypher, cypher.run("sign", "--inline", stdin=LETTER)) == key
    assert f"subkey add {key} --use authenticate" in cypher.notes("revoke", key, "--subkey", login, "--yes")


def test_slips_in_adding_a_subkey_change_nothing(cypher: Cypher, gpg: GnuPG, bob: str) -> None:
    key = old_key(cypher, gpg)
    before = cypher.run("export", key)
    cypher.attempt("subkey", "add", key).assert_error(19, "--use")
    cypher.attempt("subkey", "add", key, "--use", "certify").assert_error(37, "sign, encrypt or authenticate")
    cypher.attempt("subkey", "add", key, "--use", "encrypt", "--algorithm", "ed25519").assert_error(37, "x25519")
    cypher.attempt("subkey", "add", key, "--use", "sign", "--algorithm", "rsa1024").assert_error(37, "rsa3072")
    cypher.attempt("subkey", "add", bob, "--use", "sign").assert_error(61, "no secret key")
    assert cypher.run("export", key) == before
    cypher.run("revoke", key, "--yes")
    cypher.attempt("subkey", "add", key, "--use", "sign").assert_error(79, "revoked")


def test_an_export_holds_and_names_only_the_chosen_secrets(cypher: Cypher, gpg: GnuPG) -> None:
    key = cypher.keygen("Ann")
    (reader,) = subkeys(cypher, key)
    signer = add(cypher, key, "sign")
    outcome = cypher.attempt("export", key, "--secret", "--subkey", signer, *cypher.password())
    assert [name in outcome.errors for name in [key, reader, signer]] == [False, False, True]
    assert held(cypher.json("inspect", stdin=outcome.checked())[0]["key"]) == [signer]
    assert cypher.run("inspect", stdin=outcome.output).count(b"its secret is not in this file") == 2
    gpg.run("--import", stdin=outcome.output, password=PASSWORD)
    rows = [line.split(":") for line in gpg.run("--with-colons", "-K").decode().splitlines()]
    assert [row[4] for row in rows if row[0] in ("sec", "ssb") and row[14] == "+"] == [signer[-16:]]
    assert [each["backedUp"] for each in subkeys(cypher, key).values()] == [False, True]
    cypher.attempt("delete", key, "--primary-secret", "--yes").assert_error(1, "never been backed up")

    whole = cypher.attempt("export", signer, "--secret", *cypher.password())
    assert held(cypher.json("inspect", stdin=whole.checked())[0]["key"]) == [key, reader, signer]
    assert "with that of the primary key" in whole.errors
    assert f"--subkey {signer}" in whole.errors


def test_slips_in_exporting_a_subkey_write_nothing(cypher: Cypher, gpg: GnuPG, laptop: Cypher) -> None:
    key, other = old_key(cypher, gpg), cypher.keygen("Bob")
    (reader,), (strange,) = subkeys(cypher, key), subkeys(cypher, other)
    secret = ["--secret", *cypher.password()]
    for subkey in [key, strange, "ann@example.org"]:
        cypher.attempt("export", key, *secret, "--subkey", subkey).assert_error(61, "no subkey")
    cypher.attempt("export", key, "--subkey", reader).assert_error(83, "--secret")
    cypher.attempt("export", key, "--subkeys-only").assert_error(83, "--secret")
    cypher.attempt("export", key, other, *secret, "--subkey", reader).assert_error(83, "one key")
    laptop.import_secret(export(cypher, key, "--subkey", add(cypher, key, "sign")), *laptop.password())
    laptop.attempt("export", key, *secret, "--subkey", reader).assert_error(61, "not here")


@pytest.mark.parametrize(("mode", "is_named"), [(1, False), (2, False), (3, True)])
def test_a_secret_in_gnupgs_own_form_is_not_taken_for_a_stub(
    cypher: Cypher, gpg: GnuPG, mode: int, is_named: bool
) -> None:
    key = gpg.keygen("Ann")
    public = dict(split(gpg.run("--export")))[Tag.PUBLIC_SUBKEY]
    subkey = public + bytes([255, 0, 101, 0]) + b"GNU" + bytes([mode, 0])
    file = b"".join(
        packet(tag, subkey if tag == Tag.SECRET_SUBKEY else body)
        for tag, body in split(gpg.run("--export-secret-keys"))
    )
    notes = cypher.notes("import", "--no-passphrase", cypher.file("key", file))
    assert (held(cypher.describe(key)), "skipped a secret subkey" in notes) == ([key], is_named)


def test_a_primary_key_that_is_also_a_subkey_stays_behind(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Ann")
    keygrip = gpg.run("--with-colons", "-K").decode().split("grp:::::::::")[1][:40]
    answers = f"addkey\nkeygrip\n{keygrip}\nq\n0\nsave\n".encode()
    gpg.run("--expert", "--command-fd", "0", "--edit-key", key, stdin=answers, age=DAY)
    cypher.import_secret(gpg.secret_key(key))
    reader, twin = subkeys(cypher, key)
    assert held(cypher.json("inspect", stdin=export(cypher, key, "--subkeys-only"))[0]["key"]) == [reader]
    cypher.attempt("export", key, "--secret", "--subkey", twin, *cypher.password()).assert_error(1, "same secret")
    cypher.attempt("delete", key, "--primary-secret", "--yes").assert_error(1, "same secret")


@pytest.mark.parametrize("profile", PROFILES)
def test_the_primary_secret_leaves_and_comes_back(cypher: Cypher, laptop: Cypher, profile: str) -> None:
    key = cypher.keygen("Ann", "--profile", profile)
    signer = add(cypher, key, "sign")
    whole = export(cypher, key)
    cypher.attempt("delete", key, "--primary-secret").assert_error(19, "--yes")
    assert "never let one replace" in cypher.notes("delete", key, "--primary-secret", "--yes")
    assert held(cypher.describe(key)) == list(subkeys(cypher, key))
    assert signing_key(cypher, cypher.run("sign", "--inline", stdin=LETTER)) == signer
    cypher.attempt("expire", key, "1y").assert_error(79, "primary key")
    cypher.attempt("delete", key, "--primary-secret", "--yes").assert_error(79, "not here")
    assert "sound" in cypher.notes("store", "check")
    # A sealed secret that was left behind would be taken up again with its certificate.
    cypher.learn(key, cypher)
    assert not cypher.describe(key)["hasPrimarySecret"]

    backup = cypher.attempt("backup", *cypher.password())
    assert "keep the older copy" in backup.errors
    laptop.run("restore", "--no-passphrase", *laptop.password(), stdin=backup.checked())
    assert held(laptop.describe(key)) == list(subkeys(cypher, key))
    laptop.run("import", stdin=laptop.run("export", key, "--revocation"))
    assert laptop.describe(key)["status"] == "revoked"

    cypher.import_secret(whole, *cypher.password())
    cypher.run("expire", key, "1y")


def test_the_only_secret_is_not_deleted_as_a_primary_one(cypher: Cypher, gpg: GnuPG) -> None:
    cypher.import_secret(cypher.run("sop", "generate-key", "--signing-only", "Ann"))
    cypher.attempt("delete", "Ann", "--primary-secret", "--yes").assert_error(61, "subkey add")
    key = old_key(cypher, gpg)
    assert "none of them can sign" in cypher.notes("delete", key, "--primary-secret", "--yes")
    cypher.attempt("sign", "--key", key, stdin=LETTER).assert_error(79, "subkey add")


def test_one_subkey_is_renewed_alone(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Ann", expires="1y")
    gpg.run("--quick-add-key", key, "ed25519", "sign", "2d", age=5 * DAY)
    cypher.import_secret(gpg.secret_key(key))
    before = cypher.describe(key)
    reader, signer = subkeys(cypher, key)
    notes = cypher.notes("expire", key, "2y", "--subkey", signer)
    assert (signer in notes, reader in notes, "no subkey outlasts the primary key" in notes) == (True, False, True)
    after = cypher.describe(key)
    assert (after["expires"], after["subkeys"][0]) == (before["expires"], before["subkeys"][0])
    assert (before["subkeys"][1]["status"], after["subkeys"][1]["status"]) == ("expired", "valid")
    gpg.run("--import", stdin=cypher.run("export", key))
    assert signing_key(cypher, gpg.run("--sign", "-u", f"{signer}!", stdin=LETTER)) == signer

    cypher.run("revoke", key, "--subkey", signer, "--yes")
    cypher.attempt("expire", key, "1y", "--subkey", signer).assert_error(1, "revoked", "subkey add")
    cypher.attempt("expire", key, "1y", "--subkey", key).assert_error(61, "no subkey")
    moved = [line.split() for line in cypher.notes("expire", key, "3y").splitlines() if " was " in line]
    assert [(words[-4 if reader in words else -5], words[-1]) for words in moved] == [
        (key, before["expires"][:10]),
        (reader, "never"),
    ]


@pytest.mark.parametrize("profile", PROFILES)
def test_peers_see_the_chosen_primary_user_id(cypher: Cypher, gpg: GnuPG, profile: str) -> None:
    names = [user_id("Ann"), user_id("Work"), user_id("Old")]
    key = cypher.text("keygen", *names, "--no-passphrase", "--profile", profile)
    before = cypher.describe(key)
    cypher.run("userid", "primary", key, "work@example.org")
    assert cypher.describe(key) == before | {"userIDs": [names[1], names[0], names[2]]}
    assert str(sq.Cert.from_bytes(cypher.run("export", key)).user_ids[0]) in names
    if profile == "universal":
        gpg.run("--import", stdin=cypher.run("export", key))
        assert "Work" in gpg.run("--with-colons", "-k").decode().split("\nuid:")[1]
    cypher.run("revoke", key, "--user-id", names[2], "--yes")
    cypher.attempt("userid", "primary", key, names[2]).assert_error(1, "revoked")
    cypher.attempt("userid", "primary", key, "nobody@example.org").assert_error(61, "no user ID")


def test_the_preferences_move_with_the_primary_user_id(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Ann", expires="1y")
    gpg.run("--default-preference-list", "AES SHA256", "--quick-add-uid", key, user_id("Work"), age=2 * DAY)
    gpg.run("--quick-set-primary-uid", key, user_id("Ann"), age=DAY)
    cypher.import_secret(gpg.secret_key(key))
    before = cypher.describe(key)
    cypher.run("userid", "primary", key, user_id("Work"))
    assert cypher.describe(key) == before | {"userIDs": [user_id("Work"), user_id("Ann")]}
    opened = gpg.attempt("--status-fd", "2", "--decrypt", stdin=cypher.run("encrypt", "-r", key, stdin=LETTER))
    assert "DECRYPTION_INFO 2 9" in opened.errors


def test_listing_and_exporting_many_keys(cypher: Cypher, ann: str, bob: str, laptop: Cypher) -> None:
    laptop.attempt("export", "--all").assert_error(61, "nothing")
    assert laptop.json("list", "--own") == []
    assert [each["fingerprint"] for each in cypher.json("list", "--own")] == [ann]
    assert [each["fingerprint"] for each in cypher.json("list", "--own", "example")] == [ann]
    cypher.attempt("list", "--own", bob).assert_error(61, "no secret key")
    cypher.attempt("export").assert_error(19, "KEY")
    cypher.attempt("export", "--all", ann).assert_error(83, "--all")
    files = cypher.json("inspect", stdin=cypher.run("export", "--all"))
    assert [(each["kind"], each["key"]["fingerprint"]) for each in files] == [
        ("certificate", ann),
        ("certificate", bob),
    ]
    files = cypher.json("inspect", stdin=cypher.run("export", "--all", "--secret", *cypher.password()))
    assert [(each["kind"], each["key"]["fingerprint"]) for each in files] == [("secretKey", ann)]


def test_a_minimal_export_loses_no_revocation(cypher: Cypher, gpg: GnuPG, laptop: Cypher) -> None:
    key, friend = old_key(cypher, gpg), gpg.keygen("Bob")
    gpg.run("--quick-add-uid", key, user_id("Old"), age=5 * DAY)
    gpg.run("-u", friend, "--quick-sign-key", key, age=4 * DAY)
    cypher.run("import", stdin=gpg.certificate(key))
    cypher.run("expire", key, "1y")
    cypher.run("revoke", key, "--user-id", user_id("Old"), "--yes")
    cypher.run("revoke", key, "--subkey", *subkeys(cypher, key), "--yes")

    def signature_count(*words: str) -> int:
        return sum(tag == Tag.SIGNATURE for tag, *_ in split(cypher.run("export", key, "--binary", *words)))

    assert (signature_count(), signature_count("--minimal")) == (10, 5)
    laptop.run("import", stdin=cypher.run("export", key, "--minimal"))
    entry = laptop.describe(key)
    assert (entry["revokedUserIDs"], entry["subkeys"][0]["status"]) == ([user_id("Old")], "revoked")
    assert entry["expires"] == cypher.describe(key)["expires"]


def test_certify_picks_only_a_sole_user_id(cypher: Cypher, gpg: GnuPG, ann: str, bob: str) -> None:
    gpg.run("--quick-add-uid", bob, user_id("Robert"), age=2 * DAY)
    cypher.run("import", stdin=gpg.certificate(bob))
    cypher.attempt("certify", bob, "--yes").assert_error(19, "--user-id", user_id("Bob"), user_id("Robert"))
    gpg.run("--quick-revoke-uid", bob, user_id("Bob"), age=DAY)
    cypher.run("import", stdin=gpg.certificate(bob))
    cypher.attempt("certify", "bob@example.org", "--yes").assert_error(19, "--user-id")
    cypher.run("certify", bob, "--yes")
    assert cypher.json("show", bob)["certifications"] == [{"userID": user_id("Robert"), "by": ann}]
