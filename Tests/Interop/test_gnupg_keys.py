"""Keys and revocations, to and from GnuPG."""

import pytest

from programs import DAY, LETTER, PASSWORD, Cypher, GnuPG, user_id

ALGORITHMS = [
    ("ed25519", "cv25519"),
    ("rsa2048", "rsa2048"),
    ("rsa3072", "rsa4096"),
    ("nistp256", "nistp256"),
    ("nistp384", "nistp384"),
    ("nistp521", "nistp521"),
    ("brainpoolP256r1", "brainpoolP256r1"),
    ("brainpoolP384r1", "brainpoolP384r1"),
    ("brainpoolP512r1", "brainpoolP512r1"),
    ("secp256k1", "secp256k1"),
]


@pytest.mark.parametrize(("primary", "subkey"), ALGORITHMS)
def test_every_operation_with_a_gnupg_key(cypher: Cypher, gpg: GnuPG, primary: str, subkey: str) -> None:
    key = gpg.keygen("Bob", primary, subkey)
    cypher.import_secret(gpg.secret_key(key))
    theirs = gpg.run("--encrypt", "--sign", "--recipient", key, stdin=LETTER)
    assert cypher.run("decrypt", "--signer", key, stdin=theirs) == LETTER
    ours = cypher.run("encrypt", "-r", key, "--sign", stdin=LETTER)
    assert gpg.check("--decrypt", stdin=ours) == (LETTER, [key])

    with GnuPG() as other:
        other.run("--import", stdin=cypher.export_secret(key), password=PASSWORD)
        assert other.check("--decrypt", stdin=theirs, password=PASSWORD) == (LETTER, [key])


def test_dsa_and_elgamal_are_only_read(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Bob", "dsa2048", "elg1024")
    cypher.import_secret(gpg.secret_key(key))
    message = gpg.run("--encrypt", "--sign", "--recipient", key, stdin=LETTER)
    assert cypher.run("decrypt", "--signer", key, stdin=message) == LETTER
    cypher.attempt("encrypt", "-r", key, stdin=LETTER).assert_refused(17, "ElGamal")


def test_a_short_rsa_key_only_decrypts(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Bob", "rsa1024", "rsa1024")
    cypher.import_secret(gpg.secret_key(key))
    assert cypher.run("decrypt", stdin=gpg.run("--encrypt", "--recipient", key, stdin=LETTER)) == LETTER
    cypher.attempt("encrypt", "-r", key, stdin=LETTER).assert_refused(17, "2048")
    cypher.attempt("sign", "--key", key, stdin=LETTER).assert_refused(79, "2048")
    cypher.attempt("verify", stdin=gpg.run("--sign", stdin=LETTER)).assert_refused(3, "2048")


def test_gnupg_takes_our_secret_key(cypher: Cypher, gpg: GnuPG, ann: str) -> None:
    gpg.run("--import", stdin=cypher.export_secret(ann), password=PASSWORD)
    assert gpg.run("--decrypt", stdin=cypher.run("encrypt", "-r", ann, stdin=LETTER), password=PASSWORD) == LETTER
    assert cypher.run("verify", "--signer", ann, stdin=gpg.run("--sign", stdin=LETTER, password=PASSWORD)) == LETTER


def test_a_locked_secret_key_needs_its_password(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Bob", password=PASSWORD)
    locked = gpg.secret_key(key, PASSWORD)
    cypher.attempt("import", "--no-passphrase", stdin=locked).assert_refused(67, "--password-file")
    cypher.attempt("import", "--no-passphrase", *cypher.password("wrong"), stdin=locked).assert_refused(67)
    cypher.import_secret(locked, *cypher.password())
    assert cypher.run("decrypt", stdin=gpg.run("--encrypt", "--recipient", key, stdin=LETTER)) == LETTER


def test_subkeys_work_while_the_primary_key_is_offline(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Bob")
    gpg.run("--quick-add-key", key, "ed25519", "sign", "never", age=DAY)
    cypher.import_secret(gpg.run("--export-secret-subkeys", key))
    assert cypher.run("decrypt", stdin=gpg.run("--encrypt", "--recipient", key, stdin=LETTER)) == LETTER
    assert gpg.check("--decrypt", stdin=cypher.run("sign", "--inline", stdin=LETTER)) == (LETTER, [key])
    cypher.attempt("revoke", key, "--yes").assert_refused(79)


def test_a_stub_does_not_replace_a_secret(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Bob")
    cypher.import_secret(gpg.secret_key(key))
    cypher.import_secret(gpg.run("--export-secret-subkeys", key))
    assert gpg.check("--decrypt", stdin=cypher.run("sign", "--inline", stdin=LETTER)) == (LETTER, [key])


def test_an_update_merges_and_an_older_copy_takes_nothing_away(cypher: Cypher, gpg: GnuPG, bob: str) -> None:
    older = gpg.certificate(bob)
    gpg.run("--quick-add-uid", bob, user_id("Robert"), age=DAY)
    cypher.run("import", stdin=gpg.certificate(bob))
    cypher.run("import", stdin=older)
    assert sorted(cypher.describe(bob)["userIDs"]) == [user_id("Bob"), user_id("Robert")]


def test_an_expired_key_works_again_once_renewed(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Bob", expires="2d")
    cypher.run("import", stdin=gpg.certificate(key))
    assert cypher.describe(key)["status"] == "expired"
    cypher.attempt("encrypt", "-r", key, stdin=LETTER).assert_refused(17, "expired")
    gpg.run("--quick-set-expire", key, "1y")
    cypher.run("import", stdin=gpg.certificate(key))
    assert gpg.run("--decrypt", stdin=cypher.run("encrypt", "-r", key, stdin=LETTER)) == LETTER


@pytest.mark.parametrize("command", [["revoke", "--yes"], ["revoke", "--reason=retired", "--yes"]], ids=" ".join)
def test_gnupg_honours_our_revocation(cypher: Cypher, gpg: GnuPG, ann: str, command: list[str]) -> None:
    assert not gpg.is_revoked(ann)
    gpg.run("--import", stdin=cypher.run(*command, ann))
    assert gpg.is_revoked(ann)


def test_gnupg_honours_the_revocation_made_at_import(cypher: Cypher, gpg: GnuPG, bob: str) -> None:
    cypher.import_secret(gpg.secret_key(bob))
    gpg.run("--import", stdin=cypher.run("export", bob, "--revocation"))
    assert gpg.is_revoked(bob)


def test_we_honour_gnupgs_revocation(cypher: Cypher, gpg: GnuPG, bob: str) -> None:
    signed = gpg.run("--sign", stdin=LETTER)
    cypher.attempt("import", gpg.home / f"openpgp-revocs.d/{bob}.rev").assert_refused(41, "revocation")
    assert cypher.describe(bob)["status"] == "valid"
    cypher.run("import", stdin=gpg.revocation(bob))
    cypher.attempt("encrypt", "-r", bob, stdin=LETTER).assert_refused(17, "revoked")
    cypher.attempt("verify", stdin=signed).assert_refused(3, "revoked")
