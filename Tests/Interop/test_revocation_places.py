"""A revocation counts also where it stands among packets that are not its subject's, or comes before them."""

import base64
import hashlib
import itertools
from pathlib import Path

import pytest

from logs import Operator
from packets import EDDSA, Fields, Key, Reason, Tag, Type, counted, packet, subpacket
from programs import LETTER, Cypher, Outcome, user_id

CREATED = 1_700_000_000
ANN, SUBKEY, ROB = (Key(name, CREATED) for name in ["Ann", "subkey", "Rob"])
PARTS = ANN.user_id(user_id("Ann"), CREATED) + ANN.subkey(SUBKEY, CREATED)

each_route = pytest.mark.parametrize("route", ["store", "file", "sop"])
each_subject = pytest.mark.parametrize("subject", [None, SUBKEY], ids=["key", "subkey"])


def verify(cypher: Cypher, route: str, content: bytes) -> Outcome:
    keys, signature = cypher.file("keys", content), cypher.file("signature", SUBKEY.sign(LETTER, CREATED + 1))
    if route == "sop":
        return cypher.attempt("sop", "verify", signature, keys, stdin=LETTER)
    if route == "file":
        return cypher.attempt("verify", "--signature", signature, "--signer-file", keys, stdin=LETTER)
    cypher.run("import", keys)
    return cypher.attempt("verify", "--signature", signature, stdin=LETTER)


@each_route
@each_subject
@pytest.mark.parametrize("is_named", [True, False], ids=["revoker", "stranger"])
def test_after_its_makers_certificate(cypher: Cypher, route: str, subject: Key | None, is_named: bool) -> None:
    certificate = ANN.public() + (ANN.designation(ROB, CREATED) if is_named else b"") + PARTS
    revocation = ANN.revocation(CREATED + 9, Reason.COMPROMISED, subject, by=ROB)
    outcome = verify(cypher, route, certificate + ROB.certificate(user_id("Rob")) + revocation)
    if is_named:
        outcome.assert_refused(3, "revoked")
    else:
        outcome.checked()


@each_route
@each_subject
@pytest.mark.parametrize("order", [1, -1], ids=["before the junk", "after it"])
def test_in_a_copy_that_cannot_be_read(cypher: Cypher, route: str, subject: Key | None, order: int) -> None:
    certificate, junk = ANN.public() + PARTS, packet(30, b"unknown and critical")
    verify(cypher, route, certificate + certificate + junk).checked()
    appended = b"".join([ANN.revocation(CREATED + 9, Reason.COMPROMISED, subject), junk][::order])
    verify(cypher, route, certificate + certificate + appended).assert_refused(3, "revoked")


def decoy(maker: Key) -> tuple[bytes, bytes]:
    """The revocation of Ann's key by `maker`, and a stranger's certificate that it seems to be about."""
    stranger = Key("Eve", CREATED)
    revocation = Fields.of(ANN.revocation(CREATED + 9, Reason.COMPROMISED, by=maker)).fitting(stranger.framed).packet()
    parts = stranger.designation(maker, CREATED) + revocation + stranger.user_id(user_id("Eve"), CREATED)
    listed = SUBKEY.public(Tag.PUBLIC_SUBKEY) + stranger.binding(SUBKEY, CREATED, consents=False)
    return revocation, stranger.public() + parts + listed


@each_route
@pytest.mark.parametrize("maker", [ANN, ROB], ids=["owner", "revoker"])
def test_beside_a_certificate_that_claims_it(cypher: Cypher, route: str, maker: Key) -> None:
    certificates = ANN.public() + ANN.designation(ROB, CREATED) + PARTS + ROB.certificate(user_id("Rob"))
    revocation, stranger = decoy(maker)
    verify(cypher, route, revocation + certificates + stranger).assert_refused(3, "revoked")


def test_the_log_takes_it_beside_a_certificate_that_claims_it(tmp_path: Path) -> None:
    log = Operator(tmp_path)
    log.start()
    log.run("log", "add", log.home, log.file("ann", ANN.public() + PARTS))
    before = len(log.leaves())
    log.run("log", "add", log.home, log.file("both", b"".join(decoy(ANN))))
    assert len(log.leaves()) == before + 2


def test_in_a_recipient_file_beside_a_stored_recipient(cypher: Cypher) -> None:
    cypher.run("import", stdin=ANN.certificate(user_id("Ann")))
    rob = ROB.certificate(user_id("Rob"))
    cypher.run("encrypt", "-r", "Ann", "-R", cypher.file("rob", rob), stdin=LETTER)
    both = cypher.file("both", rob + ANN.revocation(CREATED + 9, Reason.COMPROMISED))
    cypher.attempt("encrypt", "-r", "Ann", "-R", both, stdin=LETTER).assert_refused(17, "revoked")


@pytest.mark.parametrize("is_bare", [True, False], ids=["bare", "after a subkey"])
def test_that_of_a_certification_apart_from_its_user_id(cypher: Cypher, is_bare: bool) -> None:
    subject = ANN.framed + b"\xb4" + counted(user_id("Ann").encode(), 4)
    identity = ANN.public() + ANN.user_id(user_id("Ann"), CREATED)
    certified = identity + ROB.signature(Type.CERTIFICATION, subject, CREATED) + ANN.subkey(SUBKEY, CREATED)
    revocation = ROB.signature(Type.CERTIFICATION_REVOCATION, subject, CREATED + 9)
    rob = cypher.file("rob", ROB.certificate(user_id("Rob")))
    for content, holds in [(certified, True), (revocation + certified if is_bare else certified + revocation, False)]:
        cypher.run("import", rob, cypher.file("ann", content))
        assert (b"Rob" in cypher.run("show", "Ann")) == holds
        assert cypher.attempt("sop", "validate-userid", user_id("Ann"), rob, stdin=content).status == (
            0 if holds else 107
        )


def armored(packets: bytes) -> bytes:
    label = b"PGP PUBLIC KEY BLOCK-----\n"
    return b"-----BEGIN " + label + b"\n" + base64.encodebytes(packets) + b"-----END " + label


@each_route
def test_in_a_block_that_starts_with_another_signature(cypher: Cypher, route: str) -> None:
    certificate, other = armored(ANN.public() + PARTS), ANN.certification(user_id("Ann"), CREATED + 1)
    verify(cypher, route, certificate + armored(other)).checked()
    revocation = ANN.revocation(CREATED + 9, Reason.COMPROMISED)
    verify(cypher, route, certificate + armored(other + revocation)).assert_refused(3, "revoked")


def revocation_without_issuer() -> bytes:
    hashed = bytes([4, Type.KEY_REVOCATION, EDDSA, 10]) + counted(subpacket(2, CREATED.to_bytes(4)), 2)
    digest = hashlib.sha512(ANN.framed + hashed + b"\4\xff" + len(hashed).to_bytes(4)).digest()
    return Fields(hashed, b"", digest[:2], ROB.value(digest)).packet()


ODD_REVOCATIONS = {
    "no issuer": revocation_without_issuer(),
    "seems to be about its maker": Fields.of(ANN.revocation(CREATED, None, by=ROB)).fitting(ROB.framed).packet(),
}


@pytest.mark.parametrize("oddity", ODD_REVOCATIONS)
def test_a_revokers_in_every_order_of_imports(tmp_path: Path, oddity: str) -> None:
    inputs = [ANN.public() + ANN.designation(ROB, CREATED) + PARTS, ROB.certificate("Rob"), ODD_REVOCATIONS[oddity]]
    for number, order in enumerate(itertools.permutations(inputs)):
        cypher = Cypher(tmp_path / str(number))
        for each in order:
            cypher.attempt("import", stdin=each)
        assert cypher.describe(ANN.fingerprint)["status"] == "revoked"


@each_subject
def test_in_a_file_whose_copy_lacks_the_user_id_that_names_the_revoker(cypher: Cypher, subject: Key | None) -> None:
    content = ANN.public() + PARTS + ANN.revocation(CREATED + 9, Reason.COMPROMISED, subject, by=ROB)
    cypher.run("import", stdin=ROB.certificate("Rob"))
    verify(cypher, "file", content).checked()
    naming = packet(Tag.USER_ID, b"Other") + ANN.certification("Other", CREATED, more=ROB.as_revoker())
    cypher.run("import", stdin=ANN.public() + naming)
    verify(cypher, "file", content).assert_refused(3, "revoked")


def test_a_later_designation_does_not_take_back_that_of_a_direct_key_signature(cypher: Cypher) -> None:
    direct = ANN.signature(Type.DIRECT_KEY, ANN.framed, CREATED, subpacket(27, b"\3"))
    old = ANN.public() + direct + ANN.subkey(SUBKEY, CREATED)
    verify(cypher, "file", old).checked()
    revocation = ANN.signature(Type.CERTIFICATION_REVOCATION, ANN.framed, CREATED + 5)
    cypher.run("import", stdin=ANN.public() + direct + revocation + ANN.designation(ROB, CREATED + 6))
    verify(cypher, "file", old).assert_refused(3, "no valid self-signature")


def test_that_of_a_user_id_whose_self_signature_was_cut_off(cypher: Cypher) -> None:
    certification = ROB.signature(Type.CERTIFICATION, ANN.framed + b"\xb4" + counted(b"Other", 4), CREATED)
    certified = ANN.public() + ANN.user_id("Ann", CREATED) + packet(Tag.USER_ID, b"Other") + certification
    words = ["sop", "validate-userid", "Other", cypher.file("rob", ROB.certificate("Rob"))]
    cypher.run(*words, stdin=certified)
    revoked = certified + ANN.revocation(CREATED + 9, Reason.USER_ID_INVALID, "Other")
    cypher.attempt(*words, stdin=revoked).assert_refused(107)
    cypher.attempt(*words, cypher.file("ann", revoked), stdin=certified).assert_refused(107)
