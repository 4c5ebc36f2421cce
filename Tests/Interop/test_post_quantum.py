"""RFC 9980 beside Sequoia, Kyber beside GnuPG 2.5, and a machine that lacks the library of both."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pysequoia as sq
import pytest

from chips import chip
from logs import Operator, Reader, fronting
from packets import Tag, split
from programs import CYPHER, DAY, FIXTURES, LETTER, PASSWORD, PROJECT, Cypher, GnuPG, execute, flipped, user_id

SAMPLE = FIXTURES / "post-quantum-1"
KYBER, ECDH, ML_KEM_768 = 8, 18, 35
each_profile = pytest.mark.parametrize(
    ("profile", "ids"), [("post-quantum", [30, 35]), ("post-quantum-high", [31, 36])]
)


def key_algorithms(cypher: Cypher, certificate: bytes) -> list[int]:
    packets = split(cypher.run("sop", "dearmor", stdin=certificate))
    return [body[5] for tag, body in packets if tag in (Tag.PUBLIC_KEY, Tag.PUBLIC_SUBKEY)]


def recipient_algorithms(message: bytes) -> list[int]:
    return [body[2 + body[1] if body[0] == 6 else 9] for tag, body in split(message) if tag == Tag.SESSION_KEY]


def add_ml_kem(cypher: Cypher, key: str) -> str:
    return cypher.text("subkey", "add", key, "--use", "encrypt", "--algorithm", "mlkem768")


def exchange(cypher: Cypher, secret: sq.Tsk, *password: str) -> None:
    """Both have the key, and each reads what the other has signed and encrypted."""
    certificate = secret.extract_certificate()
    theirs = sq.encrypt(LETTER, [certificate], secret.signer(*password))
    assert cypher.run("decrypt", "--signer", certificate.fingerprint, stdin=theirs) == LETTER
    ours = cypher.run("encrypt", "-r", certificate.fingerprint, "--sign", stdin=LETTER)
    opened = sq.decrypt(ours, secret.decryptor(*password), lambda _: [certificate])
    assert (opened.bytes, len(opened.valid_sigs)) == (LETTER, 1)


@pytest.fixture
def conda() -> Path:
    """The prefix in which `make` puts GnuPG 2.5 and OpenSSL 3.5."""
    if not shutil.which("micromamba") and not (PROJECT / ".build/conda").exists():
        pytest.skip("its peer comes from conda-forge, and micromamba is not installed")
    return PROJECT / ".build/conda"


@pytest.fixture
def new_gpg(conda: Path) -> Iterator[GnuPG]:
    with GnuPG(conda / "bin/gpg") as home:
        yield home


@pytest.fixture
def stored(tmp_path: Path) -> Cypher:
    """Has Pat's post-quantum key, and the ML-KEM subkey of Ann's default one."""
    cypher = Cypher(tmp_path / "stored")
    shutil.copytree(SAMPLE / "home", cypher.home)
    return cypher


def without_library(cypher: Cypher) -> Cypher:
    """The same person, with a copy of the program that has no libcrypto beside it and finds a broken one by name."""
    folder = cypher.folder / "bare/bin"
    folder.mkdir(parents=True)
    (folder / "libcrypto.so.3").touch()
    (folder / "cypher-gpg").symlink_to("cypher")
    return Cypher(cypher.folder, Path(shutil.copy(CYPHER, folder)), LD_LIBRARY_PATH=folder)


@each_profile
def test_a_key_stays_post_quantum_through_its_upkeep(cypher: Cypher, profile: str, ids: list[int]) -> None:
    key = cypher.keygen("Ann", "--profile", profile)
    old = cypher.run("encrypt", "-r", key, stdin=LETTER)
    cypher.run("rotate", key)
    cypher.run("subkey", "add", key, "--use", "sign")
    cypher.run("expire", key, "5y")
    assert key_algorithms(cypher, cypher.run("export", key)) == [*ids, *reversed(ids)]
    assert cypher.describe(key)["postQuantum"] == {"encryption": True, "signatures": True}
    exchange(cypher, sq.Tsk.from_bytes(cypher.export_secret(key)), PASSWORD)

    cypher.run("revoke", key, "--yes")
    restored = Cypher(cypher.folder / "restored")
    restored.run("restore", "--no-passphrase", *cypher.password(), stdin=cypher.run("backup", *cypher.password()))
    assert (restored.run("decrypt", stdin=old), restored.describe(key)["status"]) == (LETTER, "revoked")


@pytest.mark.parametrize(
    ("version", "signing", "encryption"),
    [
        ("RFC9580", "MLDSA65_Ed25519", "MLKEM768_X25519"),
        ("RFC9580", "MLDSA87_Ed448", "MLKEM1024_X448"),
        ("RFC9580", "SLHDSA128f", "MLKEM768_X25519"),
        ("RFC4880", "Ed25519", "MLKEM768_X25519"),
    ],
)
def test_every_operation_with_a_sequoia_key(cypher: Cypher, version: str, signing: str, encryption: str) -> None:
    secret = sq.Tsk.generate(
        user_id("Bob"),
        profile=getattr(sq.Profile, version),
        signing_algorithm=getattr(sq.SigningAlgorithm, signing),
        encryption_algorithm=getattr(sq.EncryptionAlgorithm, encryption),
    )
    cypher.import_secret(bytes(secret))
    exchange(cypher, secret)
    signature = sq.sign(secret.signer(), LETTER, mode=sq.SignatureMode.DETACHED, armor=False)
    cypher.run("verify", "--signature", cypher.file("good", signature), stdin=LETTER)
    cypher.attempt("verify", "-s", cypher.file("bad", flipped(signature, -9)), stdin=LETTER).assert_refused(3, "BAD")
    cypher.run("import", stdin=bytes(secret.extract_certificate().revoke(secret.certifier())))
    cypher.attempt("encrypt", "-r", "Bob", stdin=LETTER).assert_refused(17, "revoked")


@each_profile
def test_sop_makes_and_uses_the_key(cypher: Cypher, profile: str, ids: list[int]) -> None:
    key = cypher.file("key", cypher.run("sop", "generate-key", "--profile", profile, "--signing-only", "Ann"))
    key = cypher.file("key", cypher.run("sop", "update-key", stdin=key.read_bytes()))
    certificate = cypher.file("certificate", cypher.run("sop", "extract-cert", stdin=key.read_bytes()))
    assert key_algorithms(cypher, certificate.read_bytes()) == ids
    message = cypher.run("sop", "encrypt", "--sign-with", key, certificate, stdin=LETTER)
    opened = cypher.run(
        "sop", "decrypt", "--verify-with", certificate, "--verifications-out", "good", key, stdin=message
    )
    assert (opened, len(cypher.read("good").splitlines())) == (LETTER, 1)


@pytest.mark.parametrize("home", ["gpg", "new_gpg"])
def test_a_default_key_gains_a_subkey_and_stays_usable_by_gnupg(
    cypher: Cypher, home: str, request: pytest.FixtureRequest
) -> None:
    gpg, key = request.getfixturevalue(home), cypher.keygen("Ann")
    add_ml_kem(cypher, key)
    cypher.run("rotate", key)
    assert recipient_algorithms(cypher.run("encrypt", "-r", key, "--binary", stdin=LETTER)) == [ML_KEM_768]
    gpg.run("--import", stdin=cypher.export_secret(key), password=PASSWORD)
    assert cypher.run("verify", stdin=gpg.run("--sign", stdin=LETTER, password=PASSWORD)) == LETTER
    gpg.run("--import", stdin=cypher.run("export", key))
    theirs = gpg.run("--encrypt", "-r", key, stdin=LETTER)
    assert (recipient_algorithms(theirs), cypher.run("decrypt", stdin=theirs)) == ([ECDH], LETTER)
    assert gpg.check("--decrypt", stdin=cypher.run("sign", "--clear", stdin=LETTER))[1] == [key]
    refusal = cypher.attempt("subkey", "add", key, "--use", "encrypt", "--algorithm", "mlkem1024")
    refusal.assert_error(13, "ML-KEM-1024", "version 6")


def test_a_message_goes_to_each_of_gnupgs_kyber_subkeys(cypher: Cypher, new_gpg: GnuPG) -> None:
    key = new_gpg.keygen("Bob")
    kinds = ["ky768_bp256", "ky768_cv25519", "ky1024_cv448", "ky1024_bp384", "ky1024_bp512", "ky768_nistp256"]
    for kind in kinds:
        new_gpg.run("--quick-add-key", key, kind, "encr", age=DAY)
    cypher.run("import", stdin=new_gpg.certificate(key))
    assert recipient_algorithms(cypher.run("encrypt", "-r", key, "--binary", stdin=LETTER)) == [KYBER] * len(kinds)
    for subkey in cypher.describe(key)["subkeys"][1:]:
        message = cypher.run("encrypt", "-r", subkey["fingerprint"], stdin=LETTER)
        assert new_gpg.run("--decrypt", stdin=message) == LETTER, subkey["algorithm"]

    def columns(listing: bytes) -> list[list[str]]:
        rows = [line.split(":") for line in listing.decode().splitlines() if line.startswith("sub:")]
        return [[*row[2:5], row[16]] for row in rows]

    stand_in = Cypher(cypher.folder, CYPHER.with_name("cypher-gpg"))
    assert columns(stand_in.run("--with-colons", "-k")) == columns(new_gpg.run("--with-colons", "-k"))


def test_a_kyber_secret_is_refused_by_name(cypher: Cypher, new_gpg: GnuPG) -> None:
    key = new_gpg.keygen("Bob", subkey="ky768_bp256")
    assert "secret of a Kyber" in cypher.notes("import", "--no-passphrase", stdin=new_gpg.secret_key(key))
    sent = cypher.attempt("encrypt", "-r", key, stdin=LETTER)
    assert "you cannot decrypt this here" in sent.errors
    cypher.attempt("decrypt", stdin=sent.checked()).assert_error(13, "Kyber", "GnuPG")


def test_each_front_end_says_whether_it_is_post_quantum(stored: Cypher) -> None:
    bob = stored.keygen("Bob", "--profile", "advanced")
    files = [stored.file(name, stored.run("export", name)) for name in ["Pat", "Bob"]]
    stand_in = Cypher(stored.folder, CYPHER.with_name("cypher-gpg"))
    for note in [
        stored.notes("encrypt", "-r", "Pat", "-r", "Bob", stdin=LETTER),
        stored.notes("sop", "encrypt", *files, stdin=LETTER),
        stand_in.notes("--encrypt", "-r", "Pat", "-r", "Bob", stdin=LETTER),
    ]:
        assert f"only as strong as the classical key {bob}" in note
    assert "quantum" not in stored.notes("encrypt", "-r", "Pat", "-r", "Ann", stdin=LETTER)

    for name, words in [("Pat", "post-quantum, for"), ("Ann", "post-quantum for encryption"), ("Bob", "not post-")]:
        assert words in stored.text("show", name)
        assert words in stored.text("inspect", stdin=stored.run("export", name))
    for words, is_post_quantum in [
        (["encrypt", "-r", "Pat", "-r", "Ann"], True),
        (["encrypt", "-r", "Pat", "-r", "Bob"], False),
        (["sign", "--key", "Pat"], True),
        (["sign", "--key", "Bob"], False),
    ]:
        made = stored.run(*words, stdin=LETTER)
        assert stored.json("inspect", stdin=made)[0]["postQuantum"] is is_post_quantum
        assert re.search(r"(not )?post-quantum", stored.text("inspect", stdin=made))[1] == (
            None if is_post_quantum else "not "
        )


def test_a_qr_code_and_ssh_say_what_to_do_instead(stored: Cypher) -> None:
    stored.attempt("export", "Pat", "--qr").assert_error(1, "too large for a QR code", "as a file")
    stored.attempt("export", "Pat", "--ssh").assert_error(79, "--use authenticate")
    stored.run("subkey", "add", "Pat", "--use", "authenticate")
    assert stored.run("export", "Pat", "--ssh").startswith(b"ssh-ed25519 ")


def test_the_sample_store_and_backup_open(stored: Cypher, cypher: Cypher) -> None:
    cypher.run("restore", SAMPLE / "backup.pgp", "--no-passphrase", *cypher.password())
    for user in [stored, cypher]:
        assert [key["trust"] for key in user.json("list")] == ["own", "own"]
        assert [user.run("decrypt", SAMPLE / name) for name in ["ann.asc", "pat.asc"]] == [LETTER, LETTER]


def test_the_key_works_from_a_tpm(stored: Cypher) -> None:
    with chip(stored):
        stored.run("store", "enclave", "tpm", "--yes")
        assert stored.run("decrypt", stdin=stored.run("encrypt", "-r", "Pat", "--key", "Pat", stdin=LETTER)) == LETTER


def test_the_key_is_found_in_a_log(stored: Cypher, tmp_path: Path) -> None:
    log = Operator(tmp_path / "log")
    verifier = log.start()
    log.add(stored.run("export", "Pat"))
    with log.serving() as address, fronting(address) as front:
        bob = Reader(tmp_path / "bob", front)
        bob.pin(verifier).checked()
        bob.fetch("pat").checked()
    assert stored.run("decrypt", stdin=bob.run("encrypt", "-r", "pat@example.org", stdin=LETTER)) == LETTER


def test_it_works_beside_the_systems_libcrypto(stored: Cypher) -> None:
    """libcurl brings that into cypher-net, which knows every command."""
    helper = Cypher(stored.folder, CYPHER.with_name("cypher-net"))
    sent = helper.attempt("encrypt", "-r", "Pat", "--key", "Pat", stdin=LETTER, LD_DEBUG="files")
    assert "libcrypto.so.3" in sent.errors
    assert helper.run("decrypt", "--signer", "Pat", stdin=sent.checked()) == LETTER


def test_the_systems_libcrypto_serves_where_it_has_the_algorithms(stored: Cypher, conda: Path) -> None:
    bare = without_library(stored)
    (bare.program.parent / "libcrypto.so.3").unlink()
    (bare.program.parent / "libcrypto.so.3").symlink_to(conda / "lib/libcrypto.so.3")
    sent = bare.run("encrypt", "-r", "Pat", "--key", "Pat", stdin=LETTER)
    assert [user.run("decrypt", "--signer", "Pat", stdin=sent) for user in [bare, stored]] == [LETTER, LETTER]


def test_only_a_use_of_the_algorithms_opens_the_library(stored: Cypher) -> None:
    def opens(*words: str, stdin: bytes = LETTER) -> bool:
        outcome = stored.attempt(*words, stdin=stdin, LD_DEBUG="files")
        outcome.checked()
        return "crypto.so" in outcome.errors

    assert not opens("keygen", "Bob")
    message = stored.run("encrypt", "-r", "Bob", "--key", "Bob", stdin=LETTER)
    assert not opens("decrypt", stdin=message)
    for words in [["list"], ["show", "Pat"], ["export", "Pat"], ["encrypt", "-r", "Bob"], ["sign", "--key", "Bob"]]:
        assert not opens(*words), words
    assert opens("encrypt", "-r", "Pat")


def test_without_the_library_each_use_is_refused_by_name(stored: Cypher) -> None:
    signature = stored.file("signature", stored.run("sign", "--key", "Pat", stdin=LETTER))
    certificate = stored.file("pat", stored.run("export", "Pat"))
    bare, before = without_library(stored), stored.run("export", "--all")
    # A library in the working folder is never taken.
    for library in (PROJECT / ".build/libcrypto").glob("*.so"):
        (stored.folder / library.name).symlink_to(library)
    for name, words in [
        ("ML-KEM-768", ["encrypt", "-r", "Ann"]),
        ("ML-KEM-768", ["decrypt", SAMPLE / "pat.asc"]),
        ("ML-DSA-65", ["sign", "--key", "Pat"]),
        ("ML-DSA-65", ["verify", "--signature", signature]),
        ("ML-DSA-65", ["sop", "verify", signature, certificate]),
        ("ML-DSA-65", ["encrypt", "-R", certificate]),
        ("ML-DSA-65", ["import", certificate]),
        ("ML-DSA-65", ["expire", "Pat", "1y"]),
        ("ML-DSA-65", ["backup", "-o", "backup", *bare.password()]),
        ("ML-DSA-65", ["restore", SAMPLE / "backup.pgp", *bare.password()]),
        ("ML-DSA-87", ["keygen", "Bob", "--profile", "post-quantum-high"]),
    ]:
        outcome = bare.attempt(*words, stdin=LETTER)
        outcome.assert_error(13, name, "Install OpenSSL 3.5")
        assert "BAD" not in outcome.errors
    status = Cypher(bare.folder, bare.program.with_name("cypher-gpg"), **bare.variables).attempt(
        "--status-fd", "1", "--verify", signature, "-", stdin=LETTER
    )
    assert (status.status, b"ERRSIG" in status.output, b"BADSIG" in status.output) == (2, True, False)
    assert (bare.run("export", "--all"), bare.has("backup")) == (before, False)
    assert [key["trust"] for key in bare.json("list")] == ["own", "own"]
    assert "were not tested" in bare.notes("selftest")


def test_without_the_library_nothing_is_lost(cypher: Cypher, stored: Cypher) -> None:
    key = cypher.keygen("Amy")
    subkey = add_ml_kem(cypher, key)
    message = cypher.run("encrypt", "-r", key, stdin=LETTER)
    cypher.run("revoke", key, "--subkey", subkey, "--yes")
    user = Cypher(cypher.folder / "user")
    bare = without_library(user)
    bare.import_secret(cypher.export_secret(key), *cypher.password())
    assert bare.run("export", key) == cypher.run("export", key)
    restored = Cypher(cypher.folder / "restored")
    restored.run("restore", "--no-passphrase", *bare.password(), stdin=bare.run("backup", *bare.password()))
    assert restored.run("decrypt", stdin=message) == user.run("decrypt", stdin=message) == LETTER

    # A revocation that cannot be checked waits in the store, and counts once its key comes.
    certificate = stored.run("export", "Pat")
    bare.attempt("import", stdin=stored.run("revoke", "Pat", "--yes")).assert_error(13, "ML-DSA-65")
    user.run("import", stdin=certificate)
    assert user.describe("Pat")["status"] == "revoked"


def test_without_the_library_a_revocation_costs_no_other(cypher: Cypher, stored: Cypher) -> None:
    names = ["Pat", stored.keygen("Bob")]
    for name in names:
        cypher.learn(name, stored)
    bare = without_library(cypher)
    revocations = b"".join(stored.run("export", name, "--revocation") for name in names)
    assert "may have been revoked, which cannot be checked" in bare.notes("import", stdin=revocations)
    assert [bare.describe(name)["status"] for name in names] == ["valid", "revoked"]
    assert "may have been revoked" in bare.notes("show", "Pat")
    assert cypher.describe("Pat")["status"] == "revoked"
    cypher.attempt("encrypt", "-r", "Pat", stdin=LETTER).assert_refused(17, "revoked")


def test_without_the_library_forged_revocations_neither_count_nor_hide_a_true_one(stored: Cypher) -> None:
    bare, true = without_library(stored), stored.run("export", "Pat", "--revocation", "--binary")
    bare.attempt("import", stdin=b"".join(flipped(true, -number) for number in range(1, 70)))
    assert (stored.describe("Pat")["status"], "revoked" in stored.notes("show", "Pat")) == ("valid", False)
    bare.attempt("import", stdin=true)
    assert stored.describe("Pat")["status"] == "revoked"


def test_a_message_never_falls_back_to_a_classical_subkey_in_silence(cypher: Cypher) -> None:
    key = cypher.keygen("Ann")
    old = cypher.file("old", cypher.run("export", key))
    subkey = add_ml_kem(cypher, key)
    assert recipient_algorithms(cypher.run("encrypt", "-R", old, "--binary", stdin=LETTER)) == [ML_KEM_768]
    cypher.run("revoke", key, "--subkey", subkey, "--yes")
    sent = cypher.attempt("encrypt", "-r", key, "--binary", stdin=LETTER)
    assert (recipient_algorithms(sent.checked()), "not post-quantum" in sent.errors) == ([ECDH], True)


def test_update_key_replaces_both_encryption_subkeys(cypher: Cypher) -> None:
    key = cypher.keygen("Ann")
    add_ml_kem(cypher, key)
    for subkey in cypher.describe(key)["subkeys"]:
        cypher.run("revoke", key, "--subkey", subkey["fingerprint"], "--yes")
    password = cypher.file("key-password", PASSWORD.encode())
    updated = cypher.run("sop", "update-key", "--with-key-password", password, stdin=cypher.export_secret(key))
    assert key_algorithms(cypher, cypher.run("sop", "extract-cert", stdin=updated))[3:] == [ML_KEM_768, ECDH]


def test_the_build_goes_on_where_no_library_can_be_had(tmp_path: Path) -> None:
    """The system has no libcrypto here, and apt knows no source."""
    for name in ["ldconfig", "apt-get"]:
        (tmp_path / name).symlink_to(shutil.which("true"))
    outcome = execute([PROJECT / "Sources/Packaging/libcrypto", tmp_path / "out"], PATH=f"{tmp_path}:/usr/bin:/bin")
    assert (outcome.status, list((tmp_path / "out").iterdir())) == (0, [])
    assert "will refuse the post-quantum algorithms" in outcome.errors
