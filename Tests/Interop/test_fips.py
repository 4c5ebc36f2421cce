"""With libgcrypt in FIPS mode, what it offers works, and what it withholds gets no verdict."""

from pathlib import Path

import pytest

from conditions import Conditioned, unprivileged
from programs import LETTER, PASSWORD, PROFILES, GnuPG

FIPS = {"LIBGCRYPT_FORCE_FIPS_MODE": "1"}


@pytest.fixture
def user(tmp_path: Path) -> Conditioned:
    return Conditioned(tmp_path)


@pytest.mark.parametrize("profile", PROFILES)
def test_a_store_is_the_same_in_and_out_of_the_mode(user: Conditioned, profile: str) -> None:
    user.file("passphrase", b"herons")
    user.attempt("keygen", "Ann", "--profile", profile, **FIPS).checked()
    user.run("vault", "put", "letter", stdin=user.run("encrypt", "-r", "Ann", "--sign", stdin=LETTER))
    message = user.attempt("vault", "get", "letter", **FIPS).checked()
    assert user.attempt("decrypt", "--signer", "Ann", stdin=message, **FIPS).checked() == LETTER
    assert user.run("verify", stdin=user.attempt("sign", "--clear", stdin=LETTER, **FIPS).checked()) == LETTER
    user.attempt("store", "check", **FIPS).checked()


def test_the_self_test_passes(user: Conditioned) -> None:
    assert user.attempt("selftest", **FIPS).errors == ""


@pytest.mark.parametrize("algorithm", ["rsa2048", "nistp256"])
def test_an_approved_key_works_and_a_bad_signature_is_bad(user: Conditioned, gpg: GnuPG, algorithm: str) -> None:
    bob = gpg.keygen("Bob", algorithm, algorithm)
    user.attempt("import", "--no-passphrase", stdin=gpg.secret_key(bob), **FIPS).checked()
    sent = user.attempt("encrypt", "-r", bob, "--sign", stdin=LETTER, **FIPS).checked()
    assert gpg.check("--decrypt", stdin=sent) == (LETTER, [bob])
    received = gpg.run("--encrypt", "--sign", "-r", bob, stdin=LETTER)
    assert user.attempt("decrypt", "--signer", bob, stdin=received, **FIPS).checked() == LETTER

    # The changed byte lies in the signature's number, so only libgcrypt can find it.
    signature = gpg.run("--detach-sign", stdin=LETTER)
    user.file("letter", LETTER)
    user.file("letter.sig", signature[:-1] + bytes([signature[-1] ^ 1]))
    user.attempt("verify", "letter.sig", **FIPS).assert_refused(3)


@pytest.mark.parametrize(
    ("algorithm", "name"), [("brainpoolP256r1", "brainpoolP256r1"), ("dsa2048", "DSA"), ("rsa1024", "RSA-1024")]
)
def test_a_withheld_key_is_neither_stored_nor_judged(user: Conditioned, gpg: GnuPG, algorithm: str, name: str) -> None:
    bob = gpg.keygen("Bob", algorithm)
    user.keygen("Ann")
    user.attempt("import", stdin=gpg.certificate(bob), **FIPS).assert_refused(13, f"{name} is unavailable")
    assert bob.encode() not in user.run("list", "--json")

    user.run("import", stdin=gpg.certificate(bob))
    stored = user.describe(bob)
    user.attempt("import", stdin=gpg.revocation(bob), **FIPS).assert_refused(13, f"{name} is unavailable")
    assert bob.encode() in user.attempt("list", "--json", **FIPS).checked()
    assert user.describe(bob) == stored
    if name != "RSA-1024":
        signed = gpg.run("--sign", stdin=LETTER)
        assert user.run("verify", stdin=signed) == LETTER
        user.attempt("verify", stdin=signed, **FIPS).assert_refused(13, f"{name} is unavailable")


@pytest.mark.parametrize(
    ("option", "name"),
    [("--cipher-algo", "CAMELLIA256"), ("--cipher-algo", "CAST5"), ("--s2k-digest-algo", "RIPEMD160")],
)
def test_a_withheld_algorithm_is_no_wrong_password(user: Conditioned, gpg: GnuPG, option: str, name: str) -> None:
    message = gpg.run("--symmetric", option, name, stdin=LETTER, password=PASSWORD)
    outcome = user.attempt("decrypt", *user.password(), "-o", "out", stdin=message, **FIPS)
    outcome.assert_refused(13, f"{name} is unavailable")
    assert not (user.folder / "out").exists()


def test_the_mode_needs_memory_that_can_be_locked() -> None:
    with unprivileged() as user:
        user.keygen("Ann")
        user.wrappers += ["prlimit", "--memlock=0"]
        user.attempt("list", **FIPS).assert_refused(1, "ulimit -l")
        user.wrappers[-1] = "--memlock=65536"
        assert b"Ann" in user.attempt("list", **FIPS).checked()
