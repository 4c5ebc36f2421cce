"""GnuPG and rpm read a default key, and GnuPG recovers it from a backup, whatever strangers have added to it."""

import random
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pysequoia as sq
import pytest

from packets import Fields, Key, Reason, Tag, Type, counted, mpi, packet, split, subpacket
from programs import LETTER, PASSWORD, Cypher, GnuPG, rpm_imports, user_id

NOW = int(time.time())
EVE = Key("Eve", NOW - 1000)


def remark(more: bytes = b"", unhashed: bytes = b"", at: int = NOW) -> bytes:
    """A certification by a stranger. Nobody who lacks her key can tell that it is over nothing."""
    return EVE.signature(Type.CERTIFICATION, b"", at, more, unhashed)


def junk(dice: random.Random) -> bytes:
    ((_, body),) = split(remark())
    place, kind = dice.randrange(len(body)), dice.randrange(1, 40)
    return dice.choice(
        [
            remark(subpacket(kind, dice.randbytes(dice.choice([0, 1, 4, 8])), critical=dice.random() < 0.5)),
            remark(unhashed=subpacket(kind, dice.randbytes(dice.choice([0, 1, 4, 8])), critical=dice.random() < 0.5)),
            remark(subpacket(100, bytes(20_000))),
            remark(unhashed=subpacket(100, bytes(20_000))),
            b"".join(remark(at=NOW - age) for age in range(600)),
            EVE.signature(dice.choice(list(Type)), b"", NOW),
            packet(Tag.SIGNATURE, body[:place]),
            packet(Tag.SIGNATURE, body[:place] + dice.randbytes(1) + body[place + 1 :]),
            packet(Tag.SIGNATURE, body[:2] + bytes([dice.choice([1, 16, 17, 19, 27, 28, 99])]) + body[3:]),
            packet(Tag.SIGNATURE, bytes([dice.choice([3, 5, 6, 7])]) + body[1:]),
            packet(Tag.PUBLIC_SUBKEY, b"\x09" + dice.randbytes(9)),
            packet(dice.randrange(40, 64), dice.randbytes(9)),
        ]
    )


def spoil(cypher: Cypher, key: str, seed: int) -> None:
    dice = random.Random(seed)
    parts = [packet(*part) for part in split(cypher.run("export", key, "--binary"))]
    for _ in range(25):
        place = dice.randrange(1, len(parts) + 1)
        cypher.run("import", stdin=b"".join(parts[:place]) + junk(dice))


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 10, 31])
def test_a_default_key_stays_readable(cypher: Cypher, gpg: GnuPG, tmp_path: Path, seed: int) -> None:
    ann = cypher.keygen("Ann")
    letter = cypher.run("encrypt", "-r", ann, stdin=LETTER)
    cypher.run("import", stdin=EVE.certificate("a name too long for GnuPG " * 100))
    spoil(cypher, ann, seed)
    assert rpm_imports(cypher.run("export", ann))
    gpg.run("--import", stdin=cypher.run("export", ann))
    assert cypher.run("decrypt", stdin=gpg.run("--encrypt", "-r", ann, stdin=LETTER)) == LETTER

    backup = cypher.run("backup", *cypher.password())
    with GnuPG() as rescuer:
        rescuer.attempt("--import", stdin=rescuer.run("--decrypt", stdin=backup, password=PASSWORD))
        assert rescuer.run("--decrypt", stdin=letter) == LETTER
    new = Cypher(tmp_path / "new")
    new.run("restore", "--no-passphrase", *new.password(), stdin=backup)
    old, restored = (sorted(split(home.run("export", ann, "--binary", "--all-signatures"))) for home in [cypher, new])
    assert restored == old


def test_rpm_reads_a_key_after_every_change(cypher: Cypher, gpg: GnuPG) -> None:
    ann = cypher.keygen("Ann")
    first = cypher.describe(ann)["subkeys"][0]["fingerprint"]
    for words in [["expire", ann, "2y"], ["rotate", ann], ["userid", "add", ann, "Annie"]]:
        cypher.run(*words)
    for part in [["--subkey", first], ["--user-id", "Annie"]]:
        assert rpm_imports(cypher.run("revoke", ann, *part, "--yes"))
    gpg.run("--import", stdin=cypher.run("export", ann))
    assert gpg.run("--with-colons", "--list-keys", ann).count(b"\nsub:r:") == 1


def test_a_version_6_certification_is_kept_and_exported_on_request(cypher: Cypher, tmp_path: Path) -> None:
    ann, friend = cypher.keygen("Ann"), Cypher(tmp_path / "friend")
    bob = friend.keygen("Bob", "--profile", "advanced")
    plain = cypher.run("export", ann)
    friend.run("import", stdin=plain)
    certified = friend.run("certify", ann, "--user-id", user_id("Ann"), "--yes")
    cypher.run("import", stdin=friend.run("export", bob) + certified)
    outcome = cypher.attempt("export", ann)
    assert outcome.checked() == plain
    assert "--all-signatures" in outcome.errors
    assert cypher.run("export", ann, "--all-signatures") == certified


def test_gnupg_sees_a_revocation_whose_unsigned_issuer_was_changed(cypher: Cypher, gpg: GnuPG) -> None:
    ann = Key("Ann", NOW - 1000)
    head, _, tail = ann.revocation(NOW - 9, 2).rpartition(bytes.fromhex(ann.key_id))
    cypher.run("import", stdin=ann.certificate("Ann") + head + bytes.fromhex(EVE.key_id) + tail)
    gpg.run("--import", stdin=cypher.run("export", "Ann"))
    assert gpg.is_revoked(ann.fingerprint)


def test_a_certification_is_not_exported_without_its_revocation(cypher: Cypher) -> None:
    cypher.keygen("Ann")
    plain = cypher.run("export", "Ann", "--binary")
    identity = b"".join(packet(*part) for part in list(split(plain))[:3])
    cypher.run("import", stdin=identity + remark())
    assert remark() in cypher.run("export", "Ann", "--binary")
    unreadable = subpacket(29, b"\0", critical=True)
    cypher.run("import", stdin=identity + EVE.signature(Type.CERTIFICATION_REVOCATION, b"", NOW, unreadable))
    assert cypher.run("export", "Ann", "--binary") == plain


def recovered_by_gnupg(cypher: Cypher) -> str:
    """The secret keys that GnuPG finds in a backup."""
    backup = cypher.run("backup", *cypher.password())
    with GnuPG() as rescuer:
        rescuer.run("--import", stdin=rescuer.run("--decrypt", stdin=backup, password=PASSWORD))
        return rescuer.run("--with-colons", "--list-secret-keys").decode()


def test_a_signature_in_the_owners_name_with_an_unknown_hash_is_left_out(cypher: Cypher) -> None:
    ann = cypher.keygen("Ann")
    plain = cypher.run("export", ann, "--binary")
    areas = counted(subpacket(2, NOW.to_bytes(4)), 2) + counted(subpacket(16, bytes.fromhex(ann[-16:])), 2)
    forged = packet(Tag.SIGNATURE, bytes([4, Type.CERTIFICATION, 22, 99]) + areas + bytes(2) + mpi(b"\1") * 2)
    parts = [packet(*part) for part in split(plain)]
    for place in range(1, len(parts) + 1):
        cypher.run("import", stdin=b"".join(parts[:place]) + forged + remark(subpacket(38, b"")))
    assert cypher.run("export", ann, "--binary") == plain
    assert ann in recovered_by_gnupg(cypher)


def test_rpm_reads_a_key_that_others_have_filled_to_the_last_byte(cypher: Cypher) -> None:
    ann = cypher.keygen("Ann")
    plain = cypher.run("export", ann, "--binary")
    identity = b"".join(packet(*part) for part in list(split(plain))[:3])
    filler = b"".join(remark(subpacket(100, bytes(7000)), at=NOW - age) for age in range(9))
    cypher.run("import", stdin=identity + filler)
    room = 65_536 - len(cypher.run("export", ann, "--binary"))
    assert 500 < room < 2000
    # A packet of this size gets a header of three bytes.
    remarks = (remark(subpacket(100, bytes(size)), at=at) for size in range(300, room) for at in [NOW, NOW - 1])
    cypher.run("import", stdin=identity + next(each for each in remarks if 3 + len(next(split(each))[1]) == room))
    assert len(cypher.run("export", ann, "--binary", "--all-signatures")) == 65_536
    assert rpm_imports(cypher.run("export", ann))


def odd_subkey(material: bytes) -> bytes:
    body = b"\4" + EVE.created.to_bytes(4) + material
    binding = EVE.signature(Type.SUBKEY_BINDING, EVE.framed + b"\x99" + counted(body, 2), NOW, subpacket(27, b"\x0c"))
    return packet(Tag.PUBLIC_SUBKEY, body) + binding


def picture(body: bytes) -> bytes:
    return packet(17, body) + EVE.signature(Type.CERTIFICATION, EVE.framed + b"\xd1" + counted(body, 4), NOW)


ODD_PARTS = {
    "unknown curve": odd_subkey(b"\x13\3\x2b\1\2" + mpi(b"\x40" + bytes(32))),
    "huge RSA": odd_subkey(b"\1" + mpi(b"\xff" * 4000) + mpi(b"\1\0\1")),
    "no material": odd_subkey(b"\x63"),
    "X25519": odd_subkey(b"\x19" + bytes(range(32))),
    "empty picture": picture(b""),
    "huge picture": picture(bytes(6 << 20)),
}


@pytest.mark.parametrize("part", ODD_PARTS)
def test_what_an_owner_has_signed_costs_gnupg_no_key_of_a_backup(cypher: Cypher, part: str) -> None:
    cypher.run("import", "--no-passphrase", stdin=EVE.certificate(user_id("Eve"), secret=True) + ODD_PARTS[part])
    ann = cypher.keygen("Ann")
    recovered = recovered_by_gnupg(cypher)
    assert EVE.fingerprint in recovered
    assert ann in recovered


@pytest.mark.parametrize("area", ["unhashed", "more"])
def test_a_padded_back_signature_costs_gnupg_no_key_of_a_backup(cypher: Cypher, gpg: GnuPG, area: str) -> None:
    """Anyone can pad the unhashed area. Only the owner can pad the other, and then GnuPG cannot have the subkey."""
    subkey = Key("Eve's signing key", EVE.created)
    subject = EVE.framed + subkey.framed
    consent = subkey.signature(Type.PRIMARY_KEY_BINDING, subject, NOW, **{area: subpacket(100, bytes(11_000))})
    binding = EVE.signature(
        Type.SUBKEY_BINDING, subject, NOW, subpacket(27, b"\2"), subpacket(32, Fields.of(consent).body())
    )
    cypher.import_secret(EVE.certificate("Eve", secret=True) + subkey.public(Tag.PUBLIC_SUBKEY) + binding)
    ann = cypher.keygen("Ann")
    recovered = recovered_by_gnupg(cypher)
    assert EVE.fingerprint in recovered
    assert ann in recovered
    if area == "unhashed":
        gpg.run("--import", stdin=cypher.run("export", "Eve"))
        signature = cypher.file("signature", subkey.sign(LETTER, NOW))
        assert gpg.check("--verify", signature, "-", stdin=LETTER)[1] == [EVE.fingerprint]


def with_other_bit_count(fields: Fields) -> Fields:
    bits = int.from_bytes(fields.value[:2])
    return replace(fields, value=(bits + 1 if bits % 8 else bits - 1).to_bytes(2) + fields.value[2:])


def with_false_embedded_signature(fields: Fields) -> Fields:
    return replace(fields, unhashed=fields.unhashed + subpacket(32, replace(fields, value=b"").body()))


@pytest.mark.parametrize("alter", [with_other_bit_count, with_false_embedded_signature])
def test_an_altered_copy_of_a_signature_is_written_as_its_maker_wrote_it(
    cypher: Cypher, alter: Callable[[Fields], Fields]
) -> None:
    head = EVE.public() + packet(Tag.USER_ID, b"Eve")
    binding, revocation = EVE.certification("Eve", EVE.created), EVE.revocation(NOW, Reason.COMPROMISED)
    altered = head + alter(Fields.of(binding)).packet() + alter(Fields.of(revocation)).packet()
    genuine = list(split(EVE.public() + revocation + packet(Tag.USER_ID, b"Eve") + binding))
    cypher.run("import", stdin=altered)
    exported = cypher.run("export", "Eve", "--binary")
    assert list(split(exported)) == genuine
    assert sq.Cert.from_bytes(exported).is_revoked

    cypher.run("import", stdin=revocation)
    cypher.run("import", stdin=head + binding + revocation)
    assert list(split(cypher.run("export", "Eve", "--binary", "--all-signatures"))) == genuine


def test_a_version_6_signature_is_exported_without_what_others_have_put_in_it(cypher: Cypher, tmp_path: Path) -> None:
    owner = Cypher(tmp_path / "owner")
    plain = owner.run("export", owner.keygen("Ann", "--profile", "advanced"), "--binary")
    altered = b""
    for tag, body in split(plain):
        start = 8 + int.from_bytes(body[4:8])
        spoiled = body[:start] + counted(subpacket(32, b"junk"), 4) + body[start + 4 :]
        altered += packet(tag, spoiled if tag == Tag.SIGNATURE else body)
    cypher.run("import", stdin=altered)
    exported = cypher.run("export", "Ann", "--binary")
    assert b"junk" not in exported
    assert owner.run("decrypt", stdin=sq.encrypt(LETTER, recipients=[sq.Cert.from_bytes(exported)])) == LETTER
