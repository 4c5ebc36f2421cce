"""What a log or a keyserver has said of a key still counts when another copy of that key comes later."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from logs import Operator, Reader, fronting
from packets import Key, Reason, Tag, packet
from programs import LETTER, Cypher, Outcome, user_id
from web import NAMES, Authority, Visitor, Web, running

CREATED = 1_700_000_000
ANN, ROB, SUBKEY = Key("Ann", CREATED), Key("Rob", CREATED), Key("subkey", CREATED, encrypts=True)
KEYSERVER = "https://keys.example.org"


def copy(*names: str, direct: bytes = b"") -> bytes:
    user_ids = b"".join(ANN.user_id(user_id(name), CREATED) for name in names)
    return ANN.public() + direct + user_ids + ANN.subkey(SUBKEY, CREATED)


def revocation(of: Key | str | None = None, by: Key | None = None) -> bytes:
    return ANN.revocation(CREATED + 9, Reason.COMPROMISED, of, by)


def write_to_bea(folder: Path, *added: bytes) -> Outcome:
    """Adds each of these to a new log in a run of its own, and encrypts to the key that the log then gives for Bea."""
    log = Operator(folder / "operator")
    verifier = log.start()
    for each in added:
        log.add(each)
    with log.serving() as address, fronting(address) as front:
        reader = Reader(folder / "reader", front)
        reader.run("import", stdin=ROB.certificate("Rob"))
        reader.pin(verifier).checked()
        reader.fetch("bea", "--via", "log")
        return reader.attempt("encrypt", "-r", "bea@example.org", stdin=LETTER)


@pytest.mark.parametrize(
    ("earlier", "status"),
    [
        ([copy("Ann")], 0),
        ([copy("Ann"), revocation()], 17),
        ([copy("Ann") + revocation(SUBKEY)], 17),
        ([copy("Ann", direct=ANN.designation(ROB, CREATED)), revocation(by=ROB)], 17),
        ([copy("Ann") + revocation(by=ROB), copy("Ann", direct=ANN.designation(ROB, CREATED))], 17),
        ([copy("Ann", "Bea") + revocation(user_id("Bea"))], 61),
        ([copy("Ann") + revocation(user_id("Bea"))], 61),
    ],
    ids=["none", "key", "subkey", "by a revoker", "by a later revoker", "user ID", "absent user ID"],
)
def test_a_logged_revocation_reaches_a_new_address(tmp_path: Path, earlier: list[bytes], status: int) -> None:
    assert write_to_bea(tmp_path, *earlier, copy("Ann", "Bea")).status == status


def test_the_log_lists_a_user_id_that_was_taken_up_again(tmp_path: Path) -> None:
    again = copy("Ann") + ANN.user_id(user_id("Bea"), CREATED + 10)
    write_to_bea(tmp_path, copy("Ann", "Bea") + revocation(user_id("Bea")), again).checked()


@pytest.fixture
def site(tmp_path: Path) -> Iterator[tuple[Web, Cypher]]:
    authority = Authority(tmp_path)
    with running(authority.server(*NAMES)) as web:
        yield web, Visitor(tmp_path / "reader", web, authority)


STORED = ANN.public() + ANN.user_id("Ann", CREATED)


@pytest.mark.parametrize("revoked", [revocation(SUBKEY), revocation(by=ROB)], ids=["subkey", "by a revoker"])
@pytest.mark.parametrize("beside", [STORED, b""], ids=["with the key", "bare"])
def test_a_served_revocation_waits_for_what_makes_it_count(
    site: tuple[Web, Cypher], revoked: bytes, beside: bytes
) -> None:
    web, reader = site
    web.pages[f"{KEYSERVER}/pks/lookup?op=get&options=mr&exact=on&search=0x{ANN.fingerprint}"] = beside + revoked
    reader.run("import", stdin=STORED + ROB.certificate("Rob"))
    reader.run("refresh", ANN.fingerprint, "--via", "keyserver", "--keyserver", KEYSERVER)
    assert reader.describe(ANN.fingerprint)["status"] == "valid"
    reader.run("import", stdin=copy(direct=ANN.designation(ROB, CREATED)))
    reader.attempt("encrypt", "-r", ANN.fingerprint, stdin=LETTER).assert_refused(17, "revoked")


def test_a_backup_keeps_a_served_revocation_after_the_secret_has_come(site: tuple[Web, Cypher], tmp_path: Path) -> None:
    """The store drops the user ID that names the revoker, so a restore cannot verify the revocation again."""
    web, reader = site
    naming = packet(Tag.USER_ID, b"Other") + ANN.certification("Other", CREATED, more=ROB.as_revoker())
    served = copy("Ann") + naming + revocation(by=ROB) + ROB.certificate("Rob")
    web.pages[f"{KEYSERVER}/pks/lookup?op=get&options=mr&exact=on&search=ann%40example.org"] = served
    reader.run("fetch", "ann@example.org", "--via", "keyserver", "--keyserver", KEYSERVER)
    reader.import_secret(ANN.certificate(user_id("Ann"), secret=True))
    heir = Cypher(tmp_path / "heir")
    heir.run("restore", "--no-passphrase", *heir.password(), stdin=reader.run("backup", *reader.password()))
    restored = heir.describe(ANN.fingerprint)
    assert (restored["status"], restored["hasSecret"], restored["userIDs"]) == ("revoked", True, [user_id("Ann")])
