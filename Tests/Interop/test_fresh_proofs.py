"""Proofs at each use of a key, and the pins that they rest on: for some domains, and for all users of a machine."""

import json
from pathlib import Path

import pytest

from logs import LOOK_UP, ORIGIN, Reader
from organisations import (
    AMY,
    AMY_CERTIFICATE,
    AMYS,
    ANN,
    ANN_CERTIFICATE,
    ANNS,
    EVE_CERTIFICATE,
    EVES,
    MADE,
    Organisation,
    encrypt,
    holder,
)
from packets import Key, Reason
from programs import LETTER, Outcome, Word, user_id

OUTSIDER = "olga@example.com"
OUTSIDERS = Key("Olga", MADE).certificate(OUTSIDER)


def gpg(user: Reader, *words: Word, stdin: bytes) -> Outcome:
    return user.shell('cypher-gpg --batch "$@"', *words, stdin=stdin)


@pytest.fixture
def bob(org: Organisation) -> Reader:
    """He has Ann's key, and wants fresh proofs."""
    org.bob.fetch().checked()
    org.bob.run("config", "set", "fresh-proofs", "on")
    return org.bob


def test_a_fresh_proof_brings_the_key_and_its_news(org: Organisation) -> None:
    ann = org.ann()
    assert ann.run("decrypt", stdin=encrypt(org.bob, "--fresh").checked()) == LETTER
    assert f"proved by {ORIGIN} for {ANN}" in org.bob.text("show", ANN)
    ann.run("rotate", ANN)
    org.log.add(ann.run("export", ANN))
    encrypt(org.bob, "--fresh", to=ANNS.fingerprint).checked()
    assert len(org.bob.describe(ANN)["subkeys"]) == 2


@pytest.mark.parametrize("name", [ANN, "ANN@example.org", "Ann", f"Ann <{ANN}>", ANNS.fingerprint, f"{ANNS.key_id}"])
def test_no_name_of_a_key_gets_past_its_withdrawal(org: Organisation, bob: Reader, name: str) -> None:
    encrypt(bob, to=name).checked()
    gpg(bob, "-ear", name, stdin=LETTER).checked()
    org.log.remove(ANN)
    assert "withdrawn" in gpg(bob, "-ear", name, stdin=LETTER).errors
    encrypt(bob, to=name).assert_error(61, "withdrawn")
    gpg(bob, "-ear", name, stdin=LETTER).assert_refused(2, "withdrawn")


def test_a_signer_who_is_named_by_address_is_proved_too(org: Organisation, bob: Reader) -> None:
    signature = bob.file("letter.sig", ANNS.sign(LETTER, MADE + 1))
    bob.file("letter", LETTER)
    bob.run("verify", signature, "--signer", ANN)
    org.log.remove(ANN)
    bob.attempt("verify", signature, "--signer", ANN).assert_error(61, "withdrawn")
    bob.run("verify", signature, "--signer", ANNS.fingerprint)


def test_it_fails_closed(org: Organisation, bob: Reader) -> None:
    org.front.lies[LOOK_UP] = lambda _: 500
    encrypt(bob).assert_error(1, "500")
    gpg(bob, "--disable-dirmngr", "-ear", ANN, stdin=LETTER).assert_refused(2, "forbids the network")
    bob.attempt("import", stdin=AMY_CERTIFICATE).assert_error(1, "500")
    org.log.add(ANN_CERTIFICATE + ANNS.revocation(MADE + 1, Reason.COMPROMISED))
    org.front.edit(lambda answer: answer["keys"].pop())
    encrypt(bob).assert_error(3, "withholds")
    bob.run("log", "unpin", org.front.url)
    encrypt(bob).assert_error(19, "no log is pinned")
    own = bob.keygen("Bob")
    encrypt(bob, to=own).checked()
    encrypt(bob, "--fresh", to=own).assert_error(19, "no log is pinned")
    encrypt(bob, "--fresh", "-R", bob.file("olga", OUTSIDERS)).assert_refused(83)


def test_a_key_that_the_log_does_not_list_is_not_used(org: Organisation) -> None:
    org.bob.run("import", stdin=EVE_CERTIFICATE)
    encrypt(org.bob, "--fresh").assert_error(1, "has changed")
    encrypt(org.bob, "--fresh", to=EVES.fingerprint).assert_error(3, "does not list")


def test_a_new_contact_is_checked(org: Organisation, bob: Reader) -> None:
    org.log.add(AMY_CERTIFICATE)
    bob.attempt("import", stdin=EVE_CERTIFICATE).assert_error(3, "does not list")
    assert "does not list" in gpg(bob, "--import", stdin=EVE_CERTIFICATE).errors
    report = bob.json("import", stdin=EVE_CERTIFICATE + AMY_CERTIFICATE + OUTSIDERS)
    assert (len(report["imported"]), len(report["skipped"])) == (2, 1)
    assert bob.json("show", AMY)["logs"] == [{"origin": ORIGIN, "address": AMY, "withdrawn": False}]

    # A stored key cannot take on a listed address, and the revocation that comes with that claim counts.
    olga = Key("Olga", MADE)
    bob.attempt("import", stdin=OUTSIDERS + olga.user_id(ANN, MADE) + olga.revocation(MADE + 1, Reason.COMPROMISED))
    assert [bob.describe(OUTSIDER)[name] for name in ["userIDs", "status"]] == [[OUTSIDER], "revoked"]
    assert EVES.fingerprint not in bob.stored()


def test_under_the_privacy_lock_the_passphrase_is_read_once(org: Organisation, bob: Reader) -> None:
    bob.run("config", "set", "privacy-lock", "on", "--passphrase-file", bob.file("passphrase", b"seven herons"))
    org.log.remove(ANN)
    script = 'cypher encrypt -r "$1" --passphrase-file <(cat passphrase)'
    bob.shell(script, ANN, stdin=LETTER).assert_error(61, "withdrawn")


def test_outsiders_need_a_pin_that_is_limited_to_its_domains(org: Organisation, bob: Reader) -> None:
    bob.run("import", stdin=OUTSIDERS)
    encrypt(bob, to=OUTSIDER).assert_error(61, "--domain")
    bob.pin(org.verifier, "--domain", "@example.org").assert_refused(37, "a domain")
    bob.pin(org.verifier, "--domain", "Example.org").checked()
    org.front.asked.clear()
    encrypt(bob, to=OUTSIDER).checked()
    encrypt(bob, "--fresh", to=OUTSIDER).assert_error(19, "no log is pinned for")
    bob.attempt("fetch", OUTSIDER)
    assert org.front.asked == []
    encrypt(bob).checked()
    assert org.front.asked[0] == LOOK_UP


def test_several_addresses_take_one_request_or_one_each(org: Organisation) -> None:
    names = [f"user{number}@example.org" for number in range(40)]
    org.log.add(b"".join(Key(name, MADE).certificate(name) for name in names))
    assert len(org.bob.json("fetch", *names)["imported"]) == 40
    assert {key["outcome"] for key in org.bob.report("refresh", "--via", "log")} == {"unchanged"}
    encrypt(org.bob, "--fresh", "-r", names[0], "-r", names[1]).checked()
    assert org.front.asked.count(LOOK_UP) == 2 + 2 + 1

    org.front.lies[LOOK_UP] = lambda body: 400 if b'"answers"' in body else body
    encrypt(org.bob, "--fresh", "-r", names[0], "-r", names[1]).checked()
    org.front.lies[LOOK_UP] = lambda body: json.dumps({"answers": json.loads(body)["answers"][::-1]}).encode()
    encrypt(org.bob, "--fresh", "-r", names[0]).assert_error(3, "VRF")


def test_an_answer_that_came_ahead_is_not_held_against_what_another_command_has_seen(org: Organisation) -> None:
    org.log.add(AMY_CERTIFICATE)

    def meanwhile(body: bytes) -> bytes:
        org.front.lies.clear()
        org.log.add(AMYS.public() + AMYS.user_id(user_id("Amy"), MADE + 1))
        org.bob.fetch("amy").checked()
        return body

    org.front.lies[LOOK_UP] = meanwhile
    org.bob.run("fetch", ANN, AMY)
    assert org.bob.stored() == {ANNS.fingerprint, AMYS.fingerprint}


def test_tiles_are_cached_and_never_trusted(org: Organisation) -> None:
    def tiles_for(name: str) -> list[str]:
        org.front.asked.clear()
        assert "has no key" in org.bob.fetch(name).errors
        return [path for path in org.front.asked if path.startswith("/tile/entries")]

    assert (tiles_for("first"), tiles_for("second")) == (["/tile/entries/000.p/2"], [])
    (cached,) = (org.bob.home / "cache/tiles").glob("*/*")
    for damaged in [cached.read_bytes()[:-9] + b"tampered\n", b"\xff"]:
        cached.write_bytes(damaged)
        assert (tiles_for("third"), tiles_for("fourth")) == (["/tile/entries/000.p/2"], [])
    org.log.add(AMY_CERTIFICATE)
    assert tiles_for("fifth") == ["/tile/entries/000.p/3"]
    org.bob.run("log", "unpin", org.front.url)
    assert not cached.exists()


def test_an_administrator_pins_a_log_for_everyone(org: Organisation, tmp_path: Path) -> None:
    pins = tmp_path / "etc/cypher/pins"
    pins.parent.mkdir(parents=True)
    pins.write_bytes(f"\ufeff# Ours\r\n{org.front.url} {org.verifier} --domain example.org\r\n".encode())
    cat = Reader(tmp_path / "cat", org.front).using(XDG_CONFIG_DIRS=tmp_path / "etc")
    assert [(pin["system"], pin["size"]) for pin in cat.report("log", "list")] == [(True, None)]
    cat.attempt("log", "unpin", org.front.url).assert_error(1, "all users")
    fork = org.log.copy(tmp_path / "fork")
    org.log.add(AMY_CERTIFICATE)
    cat.fetch().checked()
    assert holder(cat) == ANNS.fingerprint

    # A new key reaches everyone through the file, and the last checkpoint goes on binding the log.
    for log, status in [(fork, 3), (org.log, 0)]:
        newer = log.text("log", "key", log.home, "--rotate", "--retire", "--yes")
        pins.write_text(f"{org.front.url} {newer}")
        with log.serving() as org.front.behind:
            assert cat.fetch().status == status
    pins.write_text(f"\n{org.front.url}\n")
    cat.fetch().assert_error(41, "line 2 of")
    assert org.front.tunnels == []
    pins.unlink()
    assert (cat.report("log", "list"), cat.json("show", ANN)["logs"]) == ([], [])
