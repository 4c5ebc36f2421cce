"""`import --from-gnupg`: the keys, marks and settings that come along, and those that stay behind."""

import json
import os
from pathlib import Path

import pytest

from packets import recipients
from programs import DAY, LETTER, PASSWORD, Cypher, GnuPG, Outcome, Terminal, Word, execute, user_id


def files(gpg: GnuPG) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in gpg.home.rglob("*") if path.is_file()}


def move(cypher: Cypher, gpg: GnuPG, *words: Word) -> Outcome:
    return cypher.attempt("import", "--from-gnupg", gpg.home, "--no-passphrase", *words)


def configure(gpg: GnuPG, text: str, file: str = "gpg.conf") -> None:
    with (gpg.home / file).open("a", newline="") as options:
        options.write(text)


def contacts(gpg: GnuPG, *names: str) -> list[str]:
    with GnuPG() as other:
        keys = [other.keygen(name) for name in names]
        gpg.run("--import", stdin=other.run("--export"))
    return keys


def test_leaving_gnupg_changes_nothing_there(cypher: Cypher, gpg: GnuPG) -> None:
    with GnuPG() as other:
        contact = other.keygen("Cy")
        gpg.run("--import", stdin=other.certificate(contact))
    keys = [gpg.keygen("Ann", "rsa2048", "rsa2048"), gpg.keygen("Bob", password=PASSWORD)]
    execute(["gpgconf", "--homedir", gpg.home, "--kill", "gpg-agent"]).checked()
    before = files(gpg)
    move = ["import", "--from-gnupg", gpg.home, "--no-passphrase"]
    cypher.attempt(*move).assert_error(67, "--password-file")
    cypher.attempt(*move, *cypher.password("a wrong one")).assert_error(67, keys[1], user_id("Bob"))
    assert [cypher.describe(key)["hasSecret"] for key in [*keys, contact]] == [True, False, False]
    cypher.run(*move, *cypher.password())
    assert files(gpg) == before
    assert [cypher.describe(key)["hasSecret"] for key in [*keys, contact]] == [True, True, False]
    for key in keys:
        assert cypher.run("decrypt", stdin=gpg.run("--encrypt", "--recipient", key, stdin=LETTER)) == LETTER
    cypher.attempt("import", "--from-gnupg", cypher.folder / "absent").assert_refused(61)
    assert not (cypher.folder / "absent").exists()


def test_keys_that_gnupg_has_never_opened_stay_as_they_are(cypher: Cypher, gpg: GnuPG) -> None:
    passwords = {"Ann": "first", "Bob": "second", "Cy": ""}
    with GnuPG() as other:
        keys = {other.keygen(name, password=password): password for name, password in passwords.items()}
        gpg.run("--import", stdin=b"".join(other.secret_key(*pair) for pair in keys.items()))
    before = files(gpg)
    given = [word for text in ["first", "second"] for word in ["--password-file", cypher.file(text, text.encode())]]
    cypher.run("import", "--from-gnupg", gpg.home, "--no-passphrase", *given)
    assert files(gpg) == before
    for key in keys:
        assert cypher.run("decrypt", stdin=gpg.run("--encrypt", "--recipient", key, stdin=LETTER)) == LETTER


@pytest.mark.parametrize("has_secret", [True, False])
def test_a_home_of_gnupg_1_is_not_converted(cypher: Cypher, gpg: GnuPG, has_secret: bool) -> None:
    key = gpg.keygen("Bob")
    with GnuPG() as old:
        (old.home / "pubring.gpg").write_bytes(gpg.run("--export"))
        (old.home / "secring.gpg").write_bytes(gpg.run("--export-secret-keys") if has_secret else b"")
        before = files(old)
        cypher.run("import", "--from-gnupg", old.home, "--no-passphrase")
        assert files(old) == before
    assert cypher.describe(key)["hasSecret"] == has_secret


def test_a_subkey_whose_password_is_lost_stays_behind_alone(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Ann", password=PASSWORD)
    with GnuPG() as other:
        other.run("--import", stdin=gpg.secret_key(key, PASSWORD), password=PASSWORD)
        other.run("--quick-add-key", key, "ed25519", "sign", "2d", password=PASSWORD, age=5 * DAY)
        other.run("--quick-add-key", key, "ed25519", "auth", "never", password=PASSWORD, age=4 * DAY)
        cypher.import_secret(other.secret_key(key, PASSWORD), *cypher.password())
    subkeys = [each["fingerprint"] for each in cypher.describe(key)["subkeys"]]
    for subkey, password in zip(subkeys[1:], ["second", "lost"], strict=True):
        part = cypher.run("export", key, "--secret", "--subkey", subkey, *cypher.password(password))
        gpg.run("--import", stdin=part, password=password)

    moved = Cypher(cypher.folder / "moved")
    outcome = move(moved, gpg, *moved.password(), "--password-file", moved.file("second", b"second"), "--json")
    assert outcome.status == 67
    assert [subkeys[2] in each["problem"] for each in json.loads(outcome.output)["skipped"]] == [True]
    entry = moved.describe(key)
    assert [entry["hasPrimarySecret"], *(each["hasSecret"] for each in entry["subkeys"])] == [True, True, True, False]


def test_a_key_is_skipped_at_the_prompt(cypher: Cypher, gpg: GnuPG, terminal: Terminal) -> None:
    keys = [gpg.keygen("Old", password="lost"), gpg.keygen("Ann", password=PASSWORD)]
    with cypher.start("import", "--from-gnupg", gpg.home, "--no-passphrase", on=terminal) as process:
        terminal.answer(user_id("Old"), "a guess")
        terminal.expect(b"old@example.org>: ")
        terminal.type("\x04")
        terminal.answer(user_id("Ann"), PASSWORD)
        process.finish().assert_error(67, user_id("Old"))
    assert [cypher.describe(key)["hasSecret"] for key in keys] == [False, True]


def test_a_locked_key_of_gnupg_1_is_skipped(cypher: Cypher, gpg: GnuPG) -> None:
    keys = {gpg.keygen(name, password=password): password for name, password in [("Old", "lost"), ("Ann", PASSWORD)]}
    with GnuPG() as old:
        (old.home / "pubring.gpg").write_bytes(gpg.run("--export"))
        secrets = [gpg.run("--export-secret-keys", key, password=password) for key, password in keys.items()]
        (old.home / "secring.gpg").write_bytes(b"".join(secrets))
        configure(old, "default-key Ann\n")
        before = files(old)
        move(cypher, old, *cypher.password()).assert_error(67, user_id("Old"))
        assert files(old) == before
    assert [cypher.describe(key)["hasSecret"] for key in keys] == [False, True]
    assert cypher.text("config", "get", "default-key") == list(keys)[1]


def test_a_key_with_a_designated_revoker_comes_along(cypher: Cypher, gpg: GnuPG) -> None:
    amy, ann = gpg.keygen("Amy"), gpg.keygen("Ann")
    gpg.run("--command-fd", "0", "--edit-key", ann, stdin=f"addrevoker\n{amy}\ny\nsave\n".encode(), age=DAY)
    assert b"\nrvk:" in gpg.run("--with-colons", "-K")
    configure(gpg, f"default-key {ann}\n")
    move(cypher, gpg).checked()
    assert cypher.text("config", "get", "default-key") == ann
    assert cypher.describe(ann)["hasPrimarySecret"]
    assert cypher.run("decrypt", stdin=gpg.run("--encrypt", "--recipient", ann, stdin=LETTER)) == LETTER


def test_a_secret_that_gnupg_withholds_is_named(cypher: Cypher, gpg: GnuPG) -> None:
    key = gpg.keygen("Ann")
    configure(gpg, "export-filter drop-subkey=key_algo = 18\n")
    outcome = move(cypher, gpg)
    (gpg.home / "gpg.conf").write_text("")
    move(cypher, gpg).checked()
    (subkey,) = cypher.describe(key)["subkeys"]
    assert subkey["hasSecret"]
    outcome.assert_error(1, "not come along", subkey["fingerprint"])


def test_only_good_certifications_of_ones_own_verify_a_contact(cypher: Cypher, gpg: GnuPG) -> None:
    ann, locked = gpg.keygen("Ann"), gpg.keygen("Stranger", password="unknown")
    bob, local, withdrawn, weak, by_other, unchecked = contacts(gpg, "Bob", "Cy", "Di", "Ed", "Flo", "Gil")
    gpg.run("-u", ann, "--default-cert-level", "1", "--quick-sign-key", unchecked, age=DAY)
    gpg.run("-u", ann, "--quick-sign-key", bob, age=DAY)
    gpg.run("-u", ann, "--quick-lsign-key", local, age=DAY)
    gpg.run("-u", ann, "--quick-sign-key", withdrawn, age=2 * DAY)
    gpg.run("--quick-revoke-sig", withdrawn, ann, age=DAY)
    rsa = gpg.keygen("Amy", "rsa2048")
    gpg.run("-u", rsa, "--allow-weak-key-signatures", "--cert-digest-algo", "SHA1", "--quick-sign-key", weak, age=DAY)
    gpg.run("-u", locked, "--quick-sign-key", by_other, password="unknown", age=DAY)
    configure(gpg, "export-options export-minimal\n")
    assert "Marked 2 contacts" in move(cypher, gpg).errors
    verified = {each["fingerprint"] for each in cypher.json("list") if each["trust"] == "verified"}
    assert verified == {bob, local}
    assert cypher.json("show", local)["certifications"] == []


def test_a_certified_address_leads_to_the_certified_key(cypher: Cypher, gpg: GnuPG) -> None:
    ann = gpg.keygen("Ann")
    (squatter,), (bob,), (cy,) = (contacts(gpg, name) for name in ["Bob", "Bob", "Cy"])
    gpg.run("-u", ann, "--quick-lsign-key", bob, age=DAY)
    outcome = move(cypher, gpg)
    assert (outcome.status, "another key" in outcome.errors) == (0, False)
    assert [cypher.describe(key)["trust"] for key in [squatter, bob, cy]] == ["unverified", "verified", "unverified"]
    assert cypher.json("show", "bob@example.org")["fingerprint"] == bob


@pytest.mark.parametrize(
    ("added", "trust"),
    [
        ("Cy <cy@work.example>", "verified"),
        ("Cyril <cy@example.org>", "verified"),
        ("Bob <bob@work.example>", "unverified"),
        ("Cy <bob@example.org>", "unverified"),
    ],
)
def test_a_mark_vouches_for_nobody_else(cypher: Cypher, gpg: GnuPG, added: str, trust: str) -> None:
    ann = gpg.keygen("Ann")
    with GnuPG() as other:
        cy = other.keygen("Cy")
        other.run("--quick-add-uid", cy, added, age=2 * DAY)
        gpg.run("--import", stdin=other.certificate(cy))
    (bob,) = contacts(gpg, "Bob")
    gpg.run("-u", ann, "--quick-sign-key", cy, f"={user_id('Cy')}", age=DAY)
    gpg.run("-u", ann, "--quick-sign-key", bob, age=DAY)
    outcome = move(cypher, gpg)
    assert (outcome.status, "stays unverified" in outcome.errors) == (0, trust == "unverified")
    assert (cypher.describe(cy)["userIDs"][0], cypher.describe(cy)["trust"]) == (added, trust)
    assert cypher.json("show", "bob@example.org")["fingerprint"] == bob


def test_the_default_key_comes_along_and_the_rest_is_named(cypher: Cypher, gpg: GnuPG) -> None:
    gpg.keygen("Ann")
    amy, (bob,) = gpg.keygen("Amy"), contacts(gpg, "Bob")
    configure(gpg, f'# default-key Ann\r\n  default-key\t"{amy[-8:]}"\r\ndefault-key {bob}\nencrypt-to amy@\n')
    configure(gpg, f"encrypt-to {bob}\nkeyserver hkp://127.0.0.1:1\npassphrase hunter2\n")
    configure(gpg, "default-cache-ttl 600\n", "gpg-agent.conf")
    outcome = move(cypher, gpg)
    assert outcome.status == 0
    assert "hunter2" not in outcome.errors
    for phrase in [f"encrypt-to {bob} was left", "keyserver, passphrase", "default-cache-ttl", "config set remember"]:
        assert phrase in outcome.errors
    settings = cypher.json("config", "list")
    assert [settings[name] for name in ["default-key", "encrypt-to-self", "keyserver"]] == [amy, "on", None]
    assert gpg.run("--decrypt", stdin=cypher.run("encrypt", "-r", bob, stdin=LETTER)) == LETTER


def test_encrypt_to_may_name_another_key_than_the_default(cypher: Cypher, gpg: GnuPG) -> None:
    ann, amy, (bob,) = gpg.keygen("Ann"), gpg.keygen("Amy"), contacts(gpg, "Bob")
    configure(gpg, f"default-key {ann}\nencrypt-to {amy}\n")
    move(cypher, gpg).checked()
    expected = {cypher.describe(key)["subkeys"][0]["keyID"] for key in [amy, bob]}
    assert set(recipients(cypher.run("encrypt", "-r", bob, "--binary", stdin=LETTER))) == expected
    cypher.run("config", "set", "encrypt-to-self", "ann@example.org")
    assert cypher.text("config", "get", "encrypt-to-self") == ann
    assert cypher.attempt("config", "set", "encrypt-to-self", bob).status != 0
    cypher.run("delete", ann, "--secret", "--yes")
    assert cypher.text("config", "get", "encrypt-to-self") == "off"


def test_the_real_gpg_is_found_behind_cyphers(cypher: Cypher, gpg: GnuPG) -> None:
    ann, stand_ins = gpg.keygen("Ann"), cypher.text("gpg", "path")
    configure(gpg, f"output {cypher.folder}/stray\n")
    move(cypher.using(PATH=stand_ins), gpg).assert_error(61, "not on the PATH")
    move(cypher.using(PATH=f"{stand_ins}:{os.environ['PATH']}"), gpg).checked()
    assert cypher.describe(ann)["hasSecret"]
    assert not cypher.has("stray")


def test_the_stores_own_choices_stay(cypher: Cypher, gpg: GnuPG) -> None:
    own, amy = cypher.keygen("Ann"), gpg.keygen("Amy")
    cypher.run("config", "set", "default-key", own)
    configure(gpg, f"default-key {amy}\nencrypt-to {amy}\nno-encrypt-to\n")
    assert move(cypher, gpg).errors.count("was left behind") == 2
    assert [cypher.text("config", "get", name) for name in ["default-key", "encrypt-to-self"]] == [own, "off"]
