"""Encrypted and signed data, to and from GnuPG."""

import random

import pytest

from programs import LETTER, PASSWORD, Cypher, GnuPG

# Around the points where a packet's length changes its encoding, and past one block of the stream.
SIZES = [0, 1, 185, 8378, 65536, 3_000_001]
CIPHERS = ["IDEA", "3DES", "CAST5", "BLOWFISH", "AES", "AES192", "AES256", "TWOFISH", "CAMELLIA128", "CAMELLIA256"]
AWKWARD_TEXT = "- a dash\n-----BEGIN PGP SIGNATURE-----\nFrom Ann\n\n  indented\nGrüße\n".encode()


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("armored", [True, False], ids=["armored", "binary"])
def test_signed_messages_both_ways(cypher: Cypher, gpg: GnuPG, ann: str, bob: str, armored: bool, size: int) -> None:
    data = random.Random(size).randbytes(size)
    ours = cypher.run("encrypt", "-r", bob, "--sign", "--armor" if armored else "--binary", stdin=data)
    assert gpg.check("--decrypt", stdin=ours) == (data, [ann])
    theirs = gpg.run("--armor" if armored else "--no-armor", "--encrypt", "--sign", "--recipient", ann, stdin=data)
    assert cypher.run("decrypt", "--signer", bob, stdin=theirs) == data


@pytest.mark.parametrize("compression", ["none", "zip", "zlib", "bzip2"])
def test_we_read_each_compression(cypher: Cypher, gpg: GnuPG, ann: str, bob: str, compression: str) -> None:
    data = random.Random(1).randbytes(300_000).hex().encode()
    message = gpg.run("--compress-algo", compression, "--encrypt", "--sign", "--recipient", ann, stdin=data)
    assert (len(message) < len(data)) == (compression != "none")
    assert cypher.run("decrypt", "--signer", bob, stdin=message) == data


def test_decompression_stops_at_the_limit(cypher: Cypher, gpg: GnuPG, ann: str) -> None:
    zeros = bytes(5_000_000)
    message = gpg.run("--compress-algo", "zlib", "--encrypt", "--recipient", ann, stdin=zeros)
    cypher.attempt("decrypt", "--max-decompressed", "1M", stdin=message).assert_refused(41, "--max-decompressed")
    assert cypher.run("decrypt", "--max-decompressed", "6M", stdin=message) == zeros


@pytest.mark.parametrize("cipher", CIPHERS)
def test_we_read_each_cipher(cypher: Cypher, gpg: GnuPG, ann: str, cipher: str) -> None:
    message = gpg.run("--cipher-algo", cipher, "--encrypt", "--recipient", ann, stdin=LETTER)
    assert cypher.run("decrypt", stdin=message) == LETTER


def test_we_find_a_hidden_recipient(cypher: Cypher, gpg: GnuPG, bob: str) -> None:
    cypher.keygen("Annie")
    key = cypher.keygen("Ann")
    gpg.run("--import", stdin=cypher.run("export", key))
    message = gpg.run("--encrypt", "--hidden-recipient", bob, "--hidden-recipient", key, stdin=LETTER)
    assert cypher.run("decrypt", stdin=message) == LETTER
    cypher.attempt("decrypt", stdin=gpg.run("--encrypt", "--hidden-recipient", bob, stdin=LETTER)).assert_refused(29)


def test_gnupg_reads_a_message_that_is_also_for_a_version_6_key(cypher: Cypher, gpg: GnuPG, bob: str) -> None:
    message = cypher.run("encrypt", "-r", bob, "-r", cypher.keygen("Ann", "--profile", "advanced"), stdin=LETTER)
    assert gpg.run("--decrypt", stdin=message) == LETTER
    assert cypher.run("decrypt", stdin=message) == LETTER


def test_we_refuse_a_message_without_integrity_protection(cypher: Cypher, gpg: GnuPG) -> None:
    message = gpg.run("--rfc2440", "--cipher-algo", "CAST5", "--symmetric", stdin=LETTER, password=PASSWORD)
    cypher.attempt("decrypt", *cypher.password(), stdin=message).assert_refused(29, "integrity")


@pytest.mark.parametrize("password", [PASSWORD, "sieben Reiher überm Fluß"])
def test_gnupg_reads_our_password_message(cypher: Cypher, gpg: GnuPG, password: str) -> None:
    message = cypher.run("encrypt", *cypher.password(password), stdin=LETTER)
    assert gpg.run("--decrypt", stdin=message, password=password) == LETTER


@pytest.mark.parametrize("s2k", ["0", "1", "3"], ids=["simple", "salted", "iterated"])
def test_we_read_gnupgs_password_message(cypher: Cypher, gpg: GnuPG, s2k: str) -> None:
    message = gpg.run("--s2k-mode", s2k, "--symmetric", stdin=LETTER, password=PASSWORD)
    assert cypher.run("decrypt", *cypher.password(), stdin=message) == LETTER
    cypher.attempt("decrypt", *cypher.password("wrong"), stdin=message).assert_refused(29)


def test_a_key_or_a_password_opens_a_message_for_both(cypher: Cypher, gpg: GnuPG, ann: str) -> None:
    ours = cypher.run("encrypt", "-r", ann, *cypher.password(), stdin=LETTER)
    assert gpg.run("--decrypt", stdin=ours, password=PASSWORD) == LETTER
    theirs = gpg.run("--symmetric", "--encrypt", "--recipient", ann, stdin=LETTER, password=PASSWORD)
    assert cypher.run("decrypt", stdin=theirs) == LETTER
    assert Cypher(cypher.folder / "stranger").run("decrypt", *cypher.password(), stdin=theirs) == LETTER


@pytest.mark.parametrize("form", [["--inline"], ["--inline", "--binary"], ["--inline", "--text"], ["--clear"]], ids=str)
def test_gnupg_verifies_our_signed_text(cypher: Cypher, gpg: GnuPG, ann: str, form: list[str]) -> None:
    text, signers = gpg.check("--decrypt", stdin=cypher.run("sign", *form, stdin=AWKWARD_TEXT))
    assert (text.rstrip(b"\n"), signers) == (AWKWARD_TEXT.rstrip(b"\n"), [ann])


@pytest.mark.parametrize("form", [["--sign"], ["--sign", "--armor"], ["--sign", "-t"], ["--clear-sign"]], ids=str)
def test_we_verify_gnupgs_signed_text(cypher: Cypher, gpg: GnuPG, bob: str, form: list[str]) -> None:
    text = cypher.run("verify", "--signer", bob, stdin=gpg.run(*form, stdin=AWKWARD_TEXT))
    assert text.splitlines() == AWKWARD_TEXT.splitlines()


@pytest.mark.parametrize("text", [b"", b"\n", b"no line end", b"trailing \t\nspace \n", b"dos\r\nlines\r\n"], ids=repr)
def test_cleartext_edges_both_ways(cypher: Cypher, gpg: GnuPG, ann: str, bob: str, text: bytes) -> None:
    assert gpg.check("--verify", stdin=cypher.run("sign", "--clear", stdin=text))[1] == [ann]
    assert cypher.run("verify", "--signer", bob, stdin=gpg.run("--clear-sign", stdin=text)).split() == text.split()


@pytest.mark.parametrize("as_text", [False, True], ids=["binary", "text"])
def test_only_a_text_signature_survives_new_line_ends(
    cypher: Cypher, gpg: GnuPG, ann: str, bob: str, as_text: bool
) -> None:
    ours = cypher.file("ours", cypher.run("sign", *["--text"] * as_text, stdin=LETTER))
    theirs = cypher.file("theirs", gpg.run("--detach-sign", *["--textmode"] * as_text, stdin=LETTER))
    for data, holds in [(LETTER, True), (LETTER.replace(b"\n", b"\r\n"), as_text), (LETTER + b"!", False)]:
        assert gpg.attempt("--verify", ours, "-", stdin=data).status == (0 if holds else 1)
        assert cypher.attempt("verify", "--signature", theirs, stdin=data).status == (0 if holds else 3)


@pytest.mark.parametrize("form", ["--sign", "--clear-sign"])
def test_each_of_several_signers_is_enough(cypher: Cypher, gpg: GnuPG, ann: str, bob: str, form: str) -> None:
    other = gpg.keygen("Robert", "nistp384", "nistp384")
    signed = gpg.run("--local-user", bob, "--local-user", other, form, stdin=LETTER)
    for signer in [["--signer", bob], ["--signer-file", cypher.file("other", gpg.certificate(other))]]:
        assert cypher.run("verify", *signer, stdin=signed).splitlines() == LETTER.splitlines()
    cypher.attempt("verify", "--signer", ann, stdin=signed).assert_refused(3)


def test_we_verify_strong_hashes_only(cypher: Cypher, gpg: GnuPG) -> None:
    cypher.run("import", stdin=gpg.certificate(gpg.keygen("Bob", "rsa2048")))
    for digest in ["SHA224", "SHA256", "SHA384", "SHA512"]:
        assert cypher.run("verify", stdin=gpg.run("--digest-algo", digest, "--sign", stdin=LETTER)) == LETTER
    for digest, name in [("SHA1", "SHA-1"), ("RIPEMD160", "RIPEMD-160")]:
        cypher.attempt("verify", stdin=gpg.run("--digest-algo", digest, "--sign", stdin=LETTER)).assert_refused(3, name)
