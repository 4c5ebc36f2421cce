"""Keys on OpenPGP cards: a simulated card behind a real pcscd, beside GnuPG and an independent card."""

import shutil
from pathlib import Path

import pysequoia as sq
import pytest

import card_keys
from card_simulator import (
    ADMIN_PIN,
    DECIPHER,
    GENERATE,
    IMPORT,
    PIN,
    SIGN,
    UNBLOCK,
    VERIFY,
    SimulatedCard,
)
from cards import CardGnuPG, IndependentCard, Pcscd
from gpg_users import call, keywords
from packets import Tag, packet, split
from pinentries import Pinentry, typed
from programs import FIXTURES, LETTER, Cypher, GnuPG, Terminal, flipped, user_id
from ssh_peers import agent_of, blob, sshd

each_algorithm = pytest.mark.parametrize(
    ("primary", "subkey", "options"),
    [
        ("ed25519", "cv25519", {}),
        ("nistp256", "nistp256", {"wraps_templates": False, "one_signature_per_pin": True}),
        ("rsa2048", "rsa2048", {"chaining": False}),
        ("rsa2048", "rsa2048", {"extended_lengths": False, "rsa_with_crt": True}),
    ],
)


def holder(folder: Path, pcscd: Pcscd) -> Cypher:
    """Someone who has the readers, and both PINs in files."""
    user = Cypher(folder, CYPHER_PIN_FILE="pin", CYPHER_ADMIN_PIN_FILE="admin-pin", **pcscd.variables)
    user.file("pin", f"{PIN}\n".encode())
    user.file("admin-pin", f"{ADMIN_PIN}\r\n".encode())
    return user


@pytest.fixture
def user(tmp_path: Path, pcscd: Pcscd) -> Cypher:
    return holder(tmp_path / "user", pcscd)


@pytest.fixture
def card(pcscd: Pcscd) -> SimulatedCard:
    return pcscd.insert(SimulatedCard())


@pytest.fixture
def key(user: Cypher, card: SimulatedCard) -> str:
    """Ann's key, which was made on the card. The file `letter` is a message to it."""
    made = keygen(user, "Ann")
    user.run("encrypt", "-r", made, "-o", "letter", stdin=LETTER)
    card.log.clear()
    return made


def keygen(user: Cypher, name: str, *words: str) -> str:
    return user.text("keygen", user_id(name), "--in", "card", "--yes", *words)


def backed_up(user: Cypher, name: str, *words: str) -> str:
    key = user.keygen(name, *words)
    user.file(f"{name}.key", user.export_secret(key))
    return key


def assert_gnupg_works(gpg: CardGnuPG, user: Cypher, key: str) -> None:
    gpg.run("--import", stdin=user.run("export", key))
    gpg.card_status()
    sent = gpg.run("--sign", "--encrypt", "-u", key, "-r", key, stdin=LETTER)
    assert gpg.run("--decrypt", stdin=user.run("encrypt", "-r", key, stdin=LETTER)) == LETTER
    gpg.release()
    assert user.run("decrypt", "--signer", key, stdin=sent) == LETTER


@each_algorithm
def test_a_card_that_gnupg_has_filled(
    user: Cypher, pcscd: Pcscd, card_gpg: CardGnuPG, primary: str, subkey: str, options: dict[str, bool]
) -> None:
    card = pcscd.insert(SimulatedCard(**options))
    key = card_gpg.keygen("Bob", primary, subkey)
    card_gpg.move_to_card(key)
    card_gpg.release()
    user.attempt("card", "link").assert_error(61, "Import your certificate")
    user.run("import", stdin=card_gpg.certificate(key))
    card.log.clear()
    user.run("card", "link")
    assert (user.custody(key), user.describe(key)["trust"], card.pin_attempts) == (["card", "card"], "own", [])
    assert user.run("decrypt", stdin=card_gpg.run("--encrypt", "--throw-keyids", "-r", key, stdin=LETTER)) == LETTER
    user.run("expire", key, "2y")
    assert user.run("export", key, "--revocation") == user.using(PCSCLITE_CSOCK_NAME="none").run(
        "export", key, "--revocation"
    )
    signed = user.run("sign", "--inline", stdin=LETTER)
    assert (card_gpg.check("--decrypt", stdin=signed), card.verified) == ((LETTER, [key]), set())


@each_algorithm
def test_a_key_that_is_moved_works_in_gnupg(
    user: Cypher, pcscd: Pcscd, gpg: GnuPG, card_gpg: CardGnuPG, primary: str, subkey: str, options: dict[str, bool]
) -> None:
    card = pcscd.insert(SimulatedCard(**options))
    card.set_up_kdf()
    key = gpg.keygen("Bob", primary, subkey)
    user.import_secret(gpg.secret_key(key))
    user.run("card", "move", key)
    assert (user.custody(key), card.pin.tries, card.admin_pin.tries) == (["card", "card"], 3, 3)
    assert_gnupg_works(card_gpg, user, key)
    pcscd.pull()
    user.attempt("sign", stdin=LETTER).assert_error(67, "no card")


@pytest.mark.parametrize("algorithm", ["ed25519", "p256", "rsa3072"])
def test_a_key_that_is_made_on_the_card(user: Cypher, card: SimulatedCard, card_gpg: CardGnuPG, algorithm: str) -> None:
    user.attempt("keygen", "Ann", "--in", "card").assert_error(19, "no backup")
    assert card.received(GENERATE) == []
    key = keygen(user, "Ann", "--algorithm", algorithm)
    assert (user.custody(key), card.signing.origin, card.decryption.origin) == (["card", "card"], 1, 1)
    assert_gnupg_works(card_gpg, user, key)
    user.run("import", stdin=user.using(PCSCLITE_CSOCK_NAME="none").run("export", key, "--revocation"))
    assert user.describe(key)["status"] == "revoked"


def test_a_version_6_key_on_a_card(user: Cypher, card: SimulatedCard, tmp_path: Path, pcscd: Pcscd) -> None:
    key = keygen(user, "Ann", "--profile", "advanced")
    certificate = sq.Cert.from_bytes(user.run("export", key))
    assert user.run("decrypt", stdin=sq.encrypt(LETTER, [certificate])) == LETTER
    assert sq.verify(user.run("sign", "--inline", stdin=LETTER), lambda _: [certificate]).bytes == LETTER
    assert user.json("card", "status")[0]["keys"][0]["fingerprint"] == key
    user.attempt("export", key, "--secret").assert_error(1, "cypher card link")
    other = holder(tmp_path / "other", pcscd)
    other.run("restore", *other.password(), stdin=user.run("backup", *user.password()))
    other.assert_works(key)

    card.log.clear()
    user.attempt("card", "move", backed_up(user, "Bea", "--profile", "advanced"), "--yes").assert_error(13, "card")
    user.attempt("keygen", "Pat", "--in", "card", "--profile", "post-quantum", "--yes").assert_error(13, "card")
    assert card.pin_attempts == []


def test_the_independent_card(user: Cypher, pcscd: Pcscd, tmp_path: Path) -> None:
    pcscd.insert(IndependentCard(tmp_path))
    user.assert_works(keygen(user, "Ann"))
    moved = backed_up(user, "Bea")
    # This card goes on showing the key that it has made, so no later command would find the imported one.
    user.attempt("card", "move", moved, "--yes").assert_error(67, "does not fit")
    assert user.custody(moved) == ["store", "store"]
    pcscd.insert(IndependentCard(tmp_path / "blank"))
    user.run("card", "move", moved, "--yes")
    assert user.custody(moved) == ["card", "card"]
    user.assert_works(moved)


def test_subkeys_move_and_serve_ssh(user: Cypher, card: SimulatedCard) -> None:
    key = user.keygen("Ann")
    signing, _ = (user.text("subkey", "add", key, "--use", use) for use in ["sign", "authenticate"])
    user.export_secret(key)
    user.attempt("card", "move", key, "--subkey", key, "--subkey", signing).assert_error(83, "signing slot")
    assert "stay in the store" in user.notes("card", "move", key)
    assert user.custody(key) == ["store", "card", "card", "card"]
    user.attempt("card", "move", key, "--yes").assert_error(61, "no secret")
    user.run("delete", key, "--primary-secret", "--yes")
    user.assert_works(key)
    with sshd() as server, agent_of(user) as agent:
        server.authorize(user.run("export", key, "--ssh"))
        server.login(agent).checked()
    assert card.verified == set()


def test_a_key_is_never_lost_on_its_way(user: Cypher, card: SimulatedCard, pcscd: Pcscd) -> None:
    key = user.keygen("Ann")
    user.attempt("card", "move", key, "--yes").assert_error(1, "never been backed up")
    user.export_secret(key)
    wrong = user.file("wrong", b"87654321")
    for option in ["--pin-file", "--admin-pin-file"]:
        user.attempt("card", "move", key, option, wrong).assert_error(67, "2 tries left")
    assert card.received(IMPORT) == []
    for fault, value, cause in [
        ("stores_another_key", True, "does not fit"),
        ("signs_wrongly", True, "does not fit"),
        ("forced_responses", {DECIPHER: bytes(range(32)) + b"\x90\0"}, "does not fit"),
        ("pull_after", IMPORT, "removed"),
        ("pull_at", DECIPHER, "removed"),
    ]:
        pcscd.insert(SimulatedCard(**{fault: value}))
        user.attempt("card", "move", key).assert_error(67, cause)
        assert user.custody(key) == ["store", "store"]
    user.assert_works(key)


def test_a_slot_is_overwritten_only_on_request(user: Cypher, card: SimulatedCard, key: str) -> None:
    other = backed_up(user, "Bea")
    user.attempt("card", "move", other).assert_error(19, key, "no backup of it")
    user.attempt("subkey", "add", key, "--use", "sign", "--in", "card", "--yes").assert_error(
        1, "erase the primary key"
    )
    assert "is in the store" in user.notes("rotate", key, "--no-passphrase")
    user.run("subkey", "add", key, "--use", "authenticate", "--in", "card", "--yes")
    assert (user.custody(key), user.run("decrypt", "letter")) == (["card", "card", "store", "card"], LETTER)
    assert f"{key} of {user_id('Ann')} is erased" in user.notes("card", "move", other, "--yes")
    assert user.custody(key) == [None, None, "store", "card"]

    # The backup brings the secrets back, and the card that has them already is not asked about again.
    assert "in the store again" in user.notes("import", "Bea.key", *user.password())
    assert "until 'cypher card move'" in user.notes("card", "link")
    assert user.custody(other) == ["store", "store"]
    user.run("card", "move", other)
    user.assert_works(other)


@pytest.mark.parametrize("reports_tries", [False, True])
def test_a_wrong_pin_costs_one_try(user: Cypher, card: SimulatedCard, key: str, reports_tries: bool) -> None:
    card.reports_tries = reports_tries
    files = [user.file(f"{number}.asc", user.read("letter")) for number in range(5)]
    user.file("pin", b"123")
    user.attempt("decrypt", "letter").assert_error(67, "no try")
    user.file("pin", b"654321")
    outcome = user.attempt("decrypt", "--each", *files)
    assert (outcome.status, outcome.errors.count("2 tries left"), len(card.pin_attempts)) == (67, 5, 1)
    user.attempt("encrypt", "-r", key, "--sign", stdin=LETTER).assert_error(67, "PIN", "1 try left")
    assert user.json("card", "status")[0]["pinTriesLeft"] == 1
    for _ in range(2):
        user.attempt("decrypt", "letter").assert_error(67, "blocked", "--unblock")
    assert len(card.pin_attempts) == 3
    user.run("card", "pin", "--unblock", "--new-pin-file", "pin")
    user.run("decrypt", "--each", *files)
    assert [user.read(str(number)) for number in range(5)] == [LETTER] * 5


def test_no_other_key_hides_a_wrong_pin(user: Cypher, card: SimulatedCard, key: str, pcscd: Pcscd) -> None:
    second = pcscd.insert(SimulatedCard(serial=2), reader=1)
    other, stored = keygen(user, "Bea", "--card", "FFFF00000002"), user.keygen("Cy")
    card.pin.change(b"another")
    assert user.run("decrypt", stdin=user.run("encrypt", "-r", key, "-r", stored, stdin=LETTER)) == LETTER
    assert card.pin_attempts == []
    user.attempt("decrypt", stdin=user.run("encrypt", "-r", key, "-r", other)).assert_error(67, "2 tries left")
    assert (card.pin.tries, second.pin.tries) == (2, 3)


class ForgetfulCard(SimulatedCard):
    """Goes back to its first PIN whenever it makes a key."""

    def transmit(self, apdu: bytes) -> bytes:
        if apdu[1:].hex().upper().startswith(GENERATE.upper()):
            self.pin.change(PIN.encode())
        return super().transmit(apdu)


def test_a_card_that_resets_its_pin_gets_it_back(user: Cypher, pcscd: Pcscd) -> None:
    card = pcscd.insert(ForgetfulCard())
    card.pin.change(user.file("pin", b"my own PIN").read_bytes())
    user.assert_works(keygen(user, "Ann"))
    card.forced_responses = {UNBLOCK: bytes.fromhex("6982")}
    user.attempt("keygen", "Bea", "--in", "card", "--yes").assert_error(67, "factory PIN", "is erased")


def test_the_agent_does_not_repeat_a_wrong_pin(user: Cypher, card: SimulatedCard, key: str) -> None:
    user.run("subkey", "add", key, "--use", "authenticate", "--in", "card", "--yes")
    login = blob(user.run("export", key, "--ssh"))
    user.file("pin", b"654321")
    with agent_of(user) as agent:
        assert ([agent.sign(login) for _ in range(4)], card.pin.tries) == ([None] * 4, 2)
        user.file("pin", PIN.encode())
        assert agent.sign(login)
        assert "2 tries left" in agent.stop()


def test_the_pin_is_asked_for_once(user: Cypher, card: SimulatedCard, key: str, terminal: Terminal) -> None:
    typing = user.using(CYPHER_PIN_FILE=None)
    typing.attempt("decrypt", "letter").assert_error(67, "CYPHER_PIN_FILE")
    card.one_signature_per_pin = True
    with typing.start("userid", "add", key, "Annie", on=terminal) as process:
        terminal.answer("(3 tries left)", PIN)
        process.finish().checked()
    assert PIN not in terminal.screen()
    pinentry = Pinentry(user.folder / "pinentry", typed(PIN))
    assert call(typing.using(CYPHER_PINENTRY=pinentry.path), "--decrypt", "letter").checked() == LETTER
    assert pinentry.questions == 1


@pytest.mark.parametrize("has_kdf", [False, True])
def test_pins_are_changed_and_unblocked(user: Cypher, card: SimulatedCard, card_gpg: CardGnuPG, has_kdf: bool) -> None:
    if has_kdf:
        card.set_up_kdf()
    key, new = keygen(user, "Ann"), user.file("new", b"a longer secret\n")
    user.attempt("card", "pin", "--new-pin-file", user.file("short", b"123")).assert_error(67, "6 to")
    user.run("card", "pin", "--new-pin-file", new)
    user.run("card", "pin", "--admin", "--new-pin-file", new)
    user.attempt("card", "pin", "--new-pin-file", new).assert_error(67, "2 tries left")
    user.attempt("card", "pin", "--unblock", "--new-pin-file", "pin").assert_error(67, "admin PIN", "2 tries left")
    assert user.run("sign", "--pin-file", new, stdin=LETTER)
    user.run("card", "pin", "--unblock", "--admin-pin-file", new, "--new-pin-file", "pin")
    assert_gnupg_works(card_gpg, user, key)


def test_a_reset_code_unblocks_the_pin(user: Cypher, card: SimulatedCard, key: str) -> None:
    words = ["card", "pin", "--reset-code-file", user.file("code", b"open sesame"), "--new-pin-file", "pin"]
    user.attempt(*words).assert_error(67, "never set")
    card.reset_code.change(b"open sesame")
    card.pin.tries = 0
    user.run(*words)
    user.assert_works(key)


def test_each_failure_has_its_own_message(user: Cypher, card: SimulatedCard, key: str, pcscd: Pcscd) -> None:
    card.decryption.touch = 1
    assert "touch the card" in user.notes("decrypt", "letter")
    card.is_touched = False
    user.attempt("decrypt", "letter").assert_error(67, "not touched")
    card.signs_wrongly = True
    user.attempt("sign", stdin=LETTER).assert_error(67, "does not fit")
    for status in ["6999", "6581", "6A80"]:
        card.forced_responses = {DECIPHER: bytes.fromhex(status)}
        user.attempt("decrypt", "letter").assert_error(67, "refused to decrypt")
    for command, words in [(VERIFY, ["sign"]), (SIGN, ["sign"]), (DECIPHER, ["decrypt", "letter"])]:
        card.pull_at = command
        user.attempt(*words, stdin=LETTER).assert_error(67, "removed")
        pcscd.insert(card)
    pcscd.insert(SimulatedCard(serial=2))
    user.attempt("decrypt", "letter").assert_error(67, "no card that is present has it")
    pcscd.pull()
    user.attempt("decrypt", "letter").assert_error(67, "FFFF00000001", "no card in any reader")
    failed = call(user, "--decrypt", "letter")
    assert (failed.status, {"BAD_PASSPHRASE", "BADMDC"} & set(keywords(failed))) == (2, set())
    user.using(PCSCLITE_CSOCK_NAME="none").attempt("decrypt", "letter").assert_error(67, "pcscd")
    user.file("libpcsclite.so.1", b"")
    user.using(LD_LIBRARY_PATH=user.folder).attempt("card", "status").assert_error(67, "not installed")
    with Pcscd(0) as without_readers:
        user.using(**without_readers.variables).attempt("card", "status").assert_error(67, "no card reader")


def test_the_card_sees_no_point_that_is_off_its_curve(user: Cypher, card: SimulatedCard) -> None:
    key = keygen(user, "Ann", "--algorithm", "p256")
    (tag, fields), data = split(user.run("encrypt", "-r", key, "--binary", stdin=LETTER))
    card.log.clear()
    outcome = user.attempt("decrypt", stdin=packet(tag, flipped(fields, 20)) + packet(*data))
    assert (outcome.status in (29, 41), outcome.output, card.received(DECIPHER)) == (True, b"", [])


def test_a_card_that_gnupg_holds(user: Cypher, key: str, pcscd: Pcscd, card_gpg: CardGnuPG) -> None:
    card_gpg.card_status()
    user.attempt("decrypt", "letter").assert_error(67, "another program holds", "scdaemon")
    card_gpg.release()
    with CardGnuPG(pcscd, shared=True) as sharing:
        sharing.run("--import", stdin=user.run("export", key))
        sharing.card_status()
        for _ in range(2):
            assert user.run("decrypt", "letter") == sharing.run("--decrypt", stdin=user.read("letter")) == LETTER


def test_several_cards(user: Cypher, card: SimulatedCard, key: str, pcscd: Pcscd) -> None:
    second = pcscd.insert(SimulatedCard(serial=2), reader=1)
    serials = [each["serial"] for each in user.json("card", "status")]
    user.attempt("keygen", "Bea", "--in", "card", "--yes").assert_error(73, *serials, "--card")
    other = keygen(user, "Bea", "--card", serials[1])
    assert card.pin_attempts == []
    pcscd.insert(second, reader=0)
    pcscd.insert(card, reader=1)
    line = (
        f"cypher encrypt -r {other} --key {key} | cypher decrypt | cypher sign --inline --key {other} | cypher verify"
    )
    assert user.shell(line, stdin=LETTER).checked() == LETTER
    assert [each["keys"][0]["certificate"] for each in user.json("card", "status")] == [other, key]


def test_a_link_never_makes_a_strangers_certificate_ones_own(user: Cypher, card: SimulatedCard, gpg: GnuPG) -> None:
    """Eve's certificate lists the subkeys that are on the card, which also claims her primary key's fingerprint."""
    eve = gpg.keygen("Eve")
    user.import_secret(gpg.secret_key(eve))
    user.run("subkey", "add", eve, "--use", "authenticate", "--in", "card", "--yes")
    user.run("card", "move", eve, "--subkey", user.describe(eve)["subkeys"][0]["fingerprint"])
    stubs = user.run("export", eve, "--secret", "--subkeys-only", "--binary")
    user.run("delete", eve, "--secret", "--yes")
    card.signing.algorithm, card.signing.key = "ed25519", card_keys.generate("ed25519")
    card.signing.fingerprint = bytes.fromhex(eve)

    assert "which anyone can do" in user.notes("import", stdin=stubs)
    for words in [[], ["eve@example.org"]]:
        user.attempt("card", "link", *words).assert_error(19, eve)
    assert (user.describe(eve)["trust"], user.custody(eve)) == ("unverified", [None, None, None])
    user.run("card", "link", eve)
    assert (user.describe(eve)["trust"], user.custody(eve)) == ("own", [None, "card", "card"])


def test_links_come_from_gnupg_and_go_into_exports_and_backups(
    user: Cypher, card: SimulatedCard, card_gpg: CardGnuPG, pcscd: Pcscd, tmp_path: Path
) -> None:
    key = card_gpg.keygen("Bob")
    card_gpg.move_to_card(key)
    theirs = card_gpg.run("--export-secret-keys", key)
    listing = card_gpg.run("--with-colons", "--list-secret-keys")
    card_gpg.release()
    pcscd.pull()
    user.run("import", "--from-gnupg", card_gpg.home)
    assert user.custody(key) == ["card", "card"]

    def stubs(exported: bytes) -> list[bytes]:
        return [body for tag, body in split(exported) if tag in (Tag.SECRET_KEY, Tag.SECRET_SUBKEY)]

    def places(text: bytes) -> list[bytes]:
        return [line.split(b":")[14] for line in text.splitlines() if line.startswith((b"sec", b"ssb"))]

    assert stubs(user.run("export", key, "--secret", "--binary")) == stubs(theirs)
    assert stubs(call(user, "--export-secret-keys").checked()) == stubs(theirs)
    assert places(call(user, "--with-colons", "-K").checked()) == places(listing)
    backup = user.attempt("backup", *user.password())
    assert (
        f"{key} of {user_id('Bob')} is on a card" in backup.errors,
        user.json("store", "status")["notBackedUp"],
    ) == (
        True,
        [],
    )

    restored, imported = holder(tmp_path / "restored", pcscd), holder(tmp_path / "imported", pcscd)
    restored.run("restore", *restored.password(), stdin=backup.checked())
    assert "cypher card link" in imported.notes("import", stdin=theirs)
    assert imported.custody(key) == [None, None]
    pcscd.insert(card)
    imported.run("import", stdin=theirs)
    for each in [user, restored, imported]:
        each.assert_works(key)


def test_git_and_pass_use_the_card(user: Cypher, key: str) -> None:
    git = "git -c user.name=Ann -c user.email=ann@example.org"
    script = f"git init -q && cypher git setup && {git} commit -q --allow-empty -m one -S{key} && git log --format=%G?"
    assert user.shell(script).checked().split()[-1] == b"G"
    script = f"PATH=$(cypher gpg path):$PATH; pass init {key} >&2 && pass insert --multiline door >&2 && pass show door"
    assert user.shell(script, stdin=LETTER).checked() == LETTER


def test_only_a_use_of_a_card_opens_the_library(user: Cypher, key: str) -> None:
    def opens(*words: str) -> bool:
        return "libpcsclite" in user.using(LD_DEBUG="files").notes(*words, stdin=LETTER)

    for words in [["keygen", "Bea", "--no-passphrase"], ["list"], ["encrypt", "-r", key], ["sign", "--key", "Bea"]]:
        assert not opens(*words), words
    assert opens("sign", "--key", key)


def test_the_sample_store_and_backup_open(user: Cypher, card: SimulatedCard, tmp_path: Path, pcscd: Pcscd) -> None:
    sample = FIXTURES / "hardware-1"
    filler, restored = holder(tmp_path / "filler", pcscd), holder(tmp_path / "restored", pcscd)
    filler.import_secret((sample / "cat.key").read_bytes(), *filler.password())
    filler.run("card", "move", "Cat")
    shutil.copytree(sample / "home", user.home)
    restored.run("restore", sample / "backup.pgp", *restored.password())
    for each in [user, restored]:
        assert (each.custody("Cat"), each.run("decrypt", sample / "cat.asc")) == (["card", "card"], LETTER)
