"""Keys, messages and signatures, to and from Sequoia, in versions 4 and 6."""

import random

import pysequoia as sq
import pytest
from pysequoia.packet import PacketPile, Tag

from programs import LETTER, PASSWORD, PROFILES, Cypher, user_id

each_profile = pytest.mark.parametrize("profile", PROFILES)
each_version = pytest.mark.parametrize("version", ["RFC4880", "RFC9580"])


def make_bob(version: str, suite: str = "Cv25519") -> sq.Tsk:
    return sq.Tsk.generate(
        user_id("Bob"), profile=getattr(sq.Profile, version), cipher_suite=getattr(sq.CipherSuite, suite)
    )


def make_ann(cypher: Cypher, profile: str) -> sq.Cert:
    return sq.Cert.from_bytes(cypher.run("export", cypher.keygen("Ann", "--profile", profile)))


def signers(result: sq.Decrypted) -> list[str]:
    return [signature.certificate for signature in result.valid_sigs]


@pytest.mark.parametrize(
    ("profile", "version", "algorithms"), [("universal", 4, [22, 18]), ("advanced", 6, [28, 26])], ids=PROFILES
)
def test_sequoia_reads_our_certificate(cypher: Cypher, profile: str, version: int, algorithms: list[int]) -> None:
    ann = make_ann(cypher, profile)
    keys = [each.body for each in PacketPile.from_bytes(bytes(ann)) if each.tag in (Tag.PublicKey, Tag.PublicSubkey)]
    assert [(key[0], key[5]) for key in keys] == [(version, algorithm) for algorithm in algorithms]
    assert [str(each) for each in ann.user_ids] == [user_id("Ann")]
    assert ann.expiration is not None
    assert cypher.describe(ann.fingerprint)["expires"].startswith(ann.expiration.date().isoformat())


@each_profile
def test_sequoia_uses_our_secret_key(cypher: Cypher, profile: str) -> None:
    ann = make_ann(cypher, profile)
    secret = sq.Tsk.from_bytes(cypher.export_secret(ann.fingerprint))
    message = cypher.run("encrypt", "-r", ann.fingerprint, stdin=LETTER)
    assert sq.decrypt(message, secret.decryptor(PASSWORD)).bytes == LETTER
    assert cypher.run("verify", stdin=sq.sign(secret.signer(PASSWORD), LETTER)) == LETTER


@each_version
@pytest.mark.parametrize("suite", ["Cv25519", "Cv448", "P256", "P384", "P521", "RSA2k"])
def test_every_operation_with_a_sequoia_key(cypher: Cypher, version: str, suite: str) -> None:
    secret = make_bob(version, suite)
    bob = secret.extract_certificate()
    cypher.import_secret(bytes(secret))
    theirs = sq.encrypt(LETTER, [bob], secret.signer())
    assert cypher.run("decrypt", "--signer", bob.fingerprint, stdin=theirs) == LETTER
    ours = cypher.run("encrypt", "-r", bob.fingerprint, "--sign", stdin=LETTER)
    opened = sq.decrypt(ours, secret.decryptor(), lambda _: [bob])
    assert (opened.bytes, signers(opened)) == (LETTER, [bob.fingerprint])


@each_profile
@each_version
@pytest.mark.parametrize("size", [0, 1 << 16, 1 << 20, (4 << 20) + 1])
def test_signed_messages_both_ways(cypher: Cypher, profile: str, version: str, size: int) -> None:
    data = random.Random(size).randbytes(size)
    ann, bob = make_ann(cypher, profile), make_bob(version)
    cypher.run("import", stdin=bytes(bob.extract_certificate()))
    ours = cypher.run("encrypt", "-r", "bob@example.org", "--sign", stdin=data)
    opened = sq.decrypt(ours, bob.decryptor(), lambda _: [ann])
    assert (opened.bytes, signers(opened)) == (data, [ann.fingerprint])
    assert cypher.run("decrypt", "--signer", "bob@example.org", stdin=sq.encrypt(data, [ann], bob.signer())) == data


@each_profile
def test_sequoia_reads_our_password_message(cypher: Cypher, profile: str) -> None:
    message = cypher.run("encrypt", *cypher.password(), "--profile", profile, stdin=LETTER)
    assert sq.decrypt(message, passwords=[PASSWORD]).bytes == LETTER


def test_we_read_sequoias_password_message(cypher: Cypher) -> None:
    message = sq.encrypt(LETTER, passwords=["another one", PASSWORD])
    assert cypher.run("decrypt", *cypher.password(), stdin=message) == LETTER


@each_profile
@pytest.mark.parametrize("mode", [[], ["--text"]], ids=["binary", "text"])
def test_sequoia_verifies_our_signatures(cypher: Cypher, profile: str, mode: list[str]) -> None:
    ann = make_ann(cypher, profile)
    detached = sq.Sig.from_bytes(cypher.run("sign", *mode, stdin=LETTER))
    assert signers(sq.verify(LETTER, lambda _: [ann], signature=detached)) == [ann.fingerprint]
    for form in ["--inline", "--clear"]:
        verified = sq.verify(cypher.run("sign", form, *mode, stdin=LETTER), lambda _: [ann])
        assert (verified.bytes.splitlines(), signers(verified)) == (LETTER.splitlines(), [ann.fingerprint])


@each_version
def test_we_verify_sequoias_signatures(cypher: Cypher, version: str) -> None:
    bob = make_bob(version)
    cypher.run("import", stdin=bytes(bob.extract_certificate()))
    for mode in [sq.SignatureMode.INLINE, sq.SignatureMode.CLEAR]:
        assert cypher.run("verify", stdin=sq.sign(bob.signer(), LETTER, mode=mode)).splitlines() == LETTER.splitlines()
    detached = cypher.file("detached", sq.sign(bob.signer(), LETTER, mode=sq.SignatureMode.DETACHED))
    cypher.run("verify", "--signature", detached, stdin=LETTER)
    cypher.attempt("verify", "--signature", detached, stdin=LETTER + b"!").assert_refused(3)


@each_profile
def test_sequoia_honours_our_revocation(cypher: Cypher, profile: str) -> None:
    ann = make_ann(cypher, profile)
    assert not ann.is_revoked
    cypher.run("revoke", ann.fingerprint, "--reason", "superseded", "--yes")
    assert sq.Cert.from_bytes(cypher.run("export", ann.fingerprint)).is_revoked


@each_version
def test_we_honour_sequoias_revocation(cypher: Cypher, version: str) -> None:
    secret = make_bob(version)
    bob = secret.extract_certificate()
    cypher.run("import", stdin=bytes(bob))
    cypher.run("import", stdin=bytes(bob.revoke(secret.certifier())))
    cypher.attempt("encrypt", "-r", bob.fingerprint, stdin=LETTER).assert_refused(17, "revoked")
