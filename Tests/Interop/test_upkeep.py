"""Renewal, rotation, certification, backups and the move from GnuPG, as GnuPG sees them."""

from pathlib import Path

import pysequoia as sq
import pytest

from programs import DAY, LETTER, PASSWORD, PROFILES, Cypher, GnuPG, execute, reports, user_id


def records(gpg: GnuPG, kind: str, key: str) -> list[list[str]]:
    listing = gpg.run("--with-colons", "--check-signatures", key).decode()
    return [line.split(":") for line in listing.splitlines() if line.startswith(f"{kind}:")]


def recipients(gpg: GnuPG, message: bytes) -> list[str]:
    listing = gpg.attempt("--status-fd", "1", "--list-only", "--decrypt", stdin=message).output.decode()
    return [fields[0] for fields in reports(listing, "ENC_TO")]


def test_renewing_a_lapsed_rsa_key_replaces_sha1(cypher: Cypher, gpg: GnuPG) -> None:
    old = ["--cert-digest-algo", "SHA1", "--allow-weak-key-signatures", "--faked-system-time", "1500000000!"]
    status = gpg.run(*old, "--status-fd", "1", "--quick-generate-key", user_id("Bob"), "rsa2048", "cert", "1y")
    key = reports(status.decode(), "KEY_CREATED")[0][1]
    for use in ["sign", "encr"]:
        gpg.run(*old, "--quick-add-key", key, "rsa2048", use, "1y")
    cypher.import_secret(gpg.secret_key(key))
    assert (cypher.describe(key)["status"], cypher.describe(key)["reliesOnSHA1"]) == ("expired", True)

    cypher.run("expire", key, "2y")
    renewed = cypher.describe(key)
    assert (renewed["status"], renewed["reliesOnSHA1"]) == ("valid", False)
    assert [subkey["expires"] for subkey in renewed["subkeys"]] == [renewed["expires"]] * 2
    gpg.run("--import", stdin=cypher.run("export", key))
    assert cypher.run("decrypt", stdin=gpg.run("--encrypt", "--recipient", key, stdin=LETTER)) == LETTER
    assert gpg.check("--weak-digest", "SHA1", "--decrypt", stdin=cypher.run("sign", "--inline", stdin=LETTER))[1] == [
        key
    ]


@pytest.mark.parametrize("uses", ["sign", "sign,encr"])
def test_after_rotation_everyone_writes_to_the_new_subkey_alone(cypher: Cypher, gpg: GnuPG, uses: str) -> None:
    status = gpg.run("--status-fd", "1", "--quick-generate-key", user_id("Bob"), "rsa2048", uses, "never", age=DAY)
    key = reports(status.decode(), "KEY_CREATED")[0][1]
    gpg.run("--quick-add-key", key, "rsa2048", "encr", "never", age=DAY)
    before = gpg.run("--encrypt", "--recipient", key, stdin=LETTER)
    cypher.import_secret(gpg.secret_key(key))
    cypher.run("rotate", key)
    cypher.run("expire", key, "1y")

    gpg.run("--import", stdin=cypher.run("export", key))
    messages = [cypher.run("encrypt", "-r", key, stdin=LETTER), gpg.run("--encrypt", "--recipient", key, stdin=LETTER)]
    assert [recipients(gpg, message) for message in messages] == [[cypher.describe(key)["subkeys"][1]["keyID"]]] * 2
    assert [cypher.run("decrypt", stdin=message) for message in [before, *messages]] == [LETTER] * 3


def test_rotation_leaves_a_subkey_its_other_uses(cypher: Cypher, gpg: GnuPG) -> None:
    status = gpg.run("--status-fd", "1", "--quick-generate-key", user_id("Bob"), "ed25519", "cert", "never", age=DAY)
    key = reports(status.decode(), "KEY_CREATED")[0][1]
    gpg.run("--quick-add-key", key, "rsa2048", "sign,encr", "never", age=DAY)
    before = gpg.run("--encrypt", "--recipient", key, stdin=LETTER)
    cypher.import_secret(gpg.secret_key(key))
    cypher.run("rotate", key)
    assert [subkey["uses"] for subkey in cypher.describe(key)["subkeys"]] == [["sign"], ["encrypt"]]
    gpg.run("--import", stdin=cypher.run("export", key))
    assert [row[11] for row in records(gpg, "sub", key)] == ["s", "e"]
    assert gpg.check("--decrypt", stdin=cypher.run("sign", "--inline", stdin=LETTER))[1] == [key]
    assert cypher.run("decrypt", stdin=before) == LETTER


def test_renewal_covers_each_subkey_that_lasted_as_long_as_the_key(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Bob", expires="5d")
    for days, lasting in [(9, "1d"), (8, "4d"), (7, "4d")]:
        gpg.run("--quick-add-key", key, "ed25519", "sign", lasting, age=days * DAY)
    cypher.import_secret(gpg.secret_key(key))
    told = cypher.attempt("expire", key, "1y").errors
    subkeys = cypher.describe(key)["subkeys"]
    assert [subkey["status"] for subkey in subkeys] == ["valid", "expired", "valid", "valid"]
    assert f"{subkeys[1]['fingerprint']} was replaced" in told


def test_gnupg_sees_changes_made_within_one_second(cypher: Cypher, gpg: GnuPG, ann: str) -> None:
    work = "Ann <ann@work.example>"
    cypher.run("userid", "add", ann, work)
    gpg.run("--import", stdin=cypher.run("revoke", ann, "--user-id", work, "--yes"))
    assert {row[9]: row[1] == "r" for row in records(gpg, "uid", ann)} == {user_id("Ann"): False, work: True}


def test_certifications_go_both_ways(cypher: Cypher, gpg: GnuPG, ann: str, bob: str) -> None:
    gpg.run("--import", stdin=cypher.run("certify", bob, "--user-id", user_id("Bob"), "--yes"))
    assert ["!", ann[-16:]] in [[row[1], row[4]] for row in records(gpg, "sig", bob)]
    gpg.run("--local-user", bob, "--quick-sign-key", ann)
    assert "is certified by Bob" in cypher.attempt("import", stdin=gpg.certificate(ann)).errors
    assert f'"by": "{bob}"'.encode() in cypher.run("show", ann, "--json")


def test_gnupg_recovers_the_keys_of_a_backup(cypher: Cypher, gpg: GnuPG, bob: str) -> None:
    cypher.keygen("Amy", "--profile", "advanced")
    key = cypher.keygen("Ann")
    cypher.run("vault", "put", "spare", stdin=cypher.run("export", key, "--revocation"))
    plaintext = gpg.run("--decrypt", stdin=cypher.run("backup", *cypher.password()), password=PASSWORD)
    with GnuPG() as other:
        other.run("--import", stdin=plaintext)
        assert other.run("--decrypt", stdin=cypher.run("encrypt", "-r", key, stdin=LETTER)) == LETTER
        assert other.certificate(bob)
        assert not other.is_revoked(key)


def test_sequoia_recovers_the_keys_of_an_advanced_backup(cypher: Cypher) -> None:
    key = cypher.keygen("Ann", "--profile", "advanced")
    plaintext = sq.decrypt(
        cypher.run("backup", "--profile", "advanced", *cypher.password()), passwords=[PASSWORD]
    ).bytes
    message = cypher.run("encrypt", "-r", key, stdin=LETTER)
    assert sq.decrypt(message, decryptor=sq.Tsk.from_bytes(plaintext).decryptor()).bytes == LETTER


def test_inspect_reads_what_only_gnupg_writes(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Bob")
    assert f"revokes {key}".encode() in cypher.run("inspect", gpg.home / f"openpgp-revocs.d/{key}.rev")
    assert b"subkeys only" in cypher.run("inspect", stdin=gpg.run("--export-secret-subkeys"))


def scan(image: Path) -> bytes:
    """Only QR codes are looked for, since their random modules can also read as a linear barcode."""
    return execute(["zbarimg", "-Sdisable", "-Sqrcode.enable", "--quiet", "--raw", "--nodbus", image]).checked()


def test_a_code_has_room_for_a_key_with_a_history(cypher: Cypher) -> None:
    key = cypher.keygen("Ann", "--profile", "advanced")
    cypher.run("userid", "add", key, "Old")
    cypher.run("rotate", key)
    cypher.run("expire", key, "1y")
    cypher.run("revoke", key, "--user-id", "Old", "--yes")
    cypher.run("export", key, "--qr", "-o", cypher.folder / "key.png")
    link = scan(cypher.folder / "key.png")
    bob = Cypher(cypher.folder / "bob")
    assert user_id("Ann").encode() in bob.run("inspect", stdin=link)
    bob.run("import", "--yes", stdin=link)
    ours, theirs = (
        [entry["expires"], entry["userIDs"], entry["revokedUserIDs"], [part["status"] for part in entry["subkeys"]]]
        for entry in [cypher.describe(key), bob.describe(key)]
    )
    assert ours == theirs


@pytest.mark.parametrize("profile", PROFILES)
def test_a_scanned_code_imports(cypher: Cypher, profile: str) -> None:
    key = cypher.keygen("Ann", "--profile", profile)
    cypher.run("export", key, "--qr", "-o", cypher.folder / "key.png")
    link = scan(cypher.folder / "key.png").decode().strip()
    assert link.startswith("cypher://import/v1/")
    assert "=" not in link

    # The terminal's picture, four pixels to a module, holds the same.
    lines = cypher.run("export", key, "--qr").decode().splitlines()
    rows = [
        " ".join("0 0 0 0" if cell in lit else "1 1 1 1" for cell in line) for line in lines for lit in ["█▀", "█▄"]
    ]
    image = f"P1 {4 * len(lines[0])} {4 * len(rows)}\n" + "".join(f"{row}\n" * 4 for row in rows)
    assert link.encode() in scan(cypher.file("key.pbm", image.encode()))

    bob = Cypher(cypher.folder / "bob")
    bob.attempt("import", link).assert_refused(19, key[:4] + " " + key[4:8])
    bob.run("import", link, "--yes")
    assert bob.run("export", key) == cypher.run("export", key)
