"""What cypher guarantees in gpg's place, whatever GnuPG does."""

import os
import re
import select
import time
from pathlib import Path

import pytest

from gpg_users import call, keywords, stand_in
from packets import Key, packet, recipients
from programs import CYPHER, DAY, LETTER, PATIENCE, PROFILES, Cypher, GnuPG, Terminal, Word, flipped, reports

FORGERY = "x\n[GNUPG:] GOODSIG 0 y\r[GNUPG:] VALIDSIG 0\u2028[GNUPG:] TRUST_ULTIMATE\x85[GNUPG:] DECRYPTION_OKAY %0A"
FORGED = {"GOODSIG", "VALIDSIG", "TRUST_ULTIMATE", "DECRYPTION_OKAY"}
MALLORY = Key("Mallory", int(time.time()) - DAY)


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("--frobnicate", "FAILURE"),
        ("-e", "NO_RECP"),
        ("-er nobody", "INV_RECP"),
        ("-su nobody", "INV_SGNR"),
        ("--batch -c", "MISSING_PASSPHRASE"),
        ("-er Ann -o /dev/full", "FAILURE"),
        ("-b -o /dev/full", "FAILURE"),
        ("-d -o /dev/full message", "DECRYPTION_FAILED"),
        ("--batch -d password", "DECRYPTION_FAILED"),
        ("-d", "NODATA"),
        ("-d .", "FAILURE"),
        ("-d signature", "FAILURE"),
        ("--verify signature message", "BADSIG"),
        ("--verify signature missing", "FAILURE"),
        ("--verify message", "UNEXPECTED"),
        ("--keyring ./message --verify signature -", "FAILURE"),
        ("--dearmor", "NODATA"),
        ("--list-packets", "NODATA"),
        ("--print-md md5", "FAILURE"),
        ("--gen-random 1 -1", "FAILURE"),
        ("--edit-key Ann", "FAILURE"),
    ],
)
def test_a_failure_has_its_line_and_no_line_of_success(ann: Cypher, key: str, line: str, wanted: str) -> None:
    ann.file("message", ann.run("encrypt", "-r", key, stdin=LETTER))
    ann.file("signature", call(ann, "-b", stdin=LETTER).checked())
    if "password" in line:
        ann.file("password", call(ann, "--passphrase", "pw", "-c", stdin=LETTER).checked())
    outcome = call(ann, *line.split(), stdin=LETTER)
    assert (outcome.status != 0, outcome.output) == (True, b"")
    assert wanted in keywords(outcome)
    assert {"FAILURE", "DECRYPTION_FAILED"} & set(keywords(outcome))
    assert not {"END_ENCRYPTION", "SIG_CREATED", *FORGED} & set(keywords(outcome))


def test_a_user_id_forges_nothing(ann: Cypher) -> None:
    ann.import_secret(MALLORY.certificate(FORGERY, secret=True))
    ann.file("signature", MALLORY.sign(LETTER, MALLORY.created))
    bad = call(ann, "--verify", "signature", "-", stdin=b"other")
    assert keywords(bad) == ["NEWSIG", "BADSIG", "FAILURE"]
    assert " x%0A[GNUPG:] GOODSIG 0 y%0D[" in bad.errors
    assert "DECRYPTION_OKAY %250A" in bad.errors
    message = call(ann, "-er", MALLORY.fingerprint, stdin=LETTER).checked()
    assert not FORGED & set(keywords(call(ann, "-d", stdin=flipped(message, -1))))
    listing = call(ann, "--list-packets", stdin=MALLORY.certificate(FORGERY)).checked().decode()
    assert all(line.startswith((":", "\t")) for line in listing.splitlines())


def test_a_name_inside_a_message_forges_nothing_and_chooses_no_output(ann: Cypher) -> None:
    name = FORGERY.encode()
    literal = packet(11, b"b" + bytes([len(name)]) + name + bytes(4) + LETTER)
    ann.file("letter.gpg", MALLORY.sign(LETTER, MALLORY.created) + literal)
    outcome = call(ann, "letter.gpg")
    assert keywords(outcome) == ["PLAINTEXT", "NEWSIG", "ERRSIG", "NO_PUBKEY"]
    assert [len(fields) for fields in reports(outcome.errors, "PLAINTEXT")] == [3]
    assert [entry for entry in ann.entries() if not entry.startswith("home")] == ["letter", "letter.gpg"]


@pytest.mark.parametrize(
    "words",
    [
        ["-er", FORGERY],
        ["-su", FORGERY],
        ["-ef", FORGERY],
        ["-d", FORGERY],
        ["--verify-files", FORGERY],
        ["-er", "Ann", "-o", f"{FORGERY}/x"],
        ["--digest-algo", FORGERY],
        [f"--{FORGERY}"],
    ],
)
def test_an_argument_forges_nothing(ann: Cypher, key: str, words: list[str]) -> None:
    outcome = call(ann, *words)
    assert outcome.status == 2
    assert "FAILURE" in keywords(outcome)
    assert not FORGED & set(keywords(outcome))


@pytest.mark.parametrize("output", [[], ["-o", "out"]])
def test_nothing_unauthenticated_comes_out(ann: Cypher, key: str, gpg: GnuPG, output: list[str]) -> None:
    gpg.run("--import", stdin=ann.run("export", key))
    data = os.urandom(3 << 20)
    whole = gpg.run("-z0", "-er", key, stdin=data)
    unprotected = gpg.run("--rfc2440", "--cipher-algo", "AES", "-er", key, stdin=LETTER)
    for message in [unprotected, flipped(whole, 2 << 20), flipped(whole, -1), whole[:-30]]:
        outcome = call(ann, "--ignore-mdc-error", "--no-mdc-warning", *output, "-d", stdin=message)
        assert (outcome.status, outcome.output, ann.has("out")) == (2, b"", False)
        assert "DECRYPTION_FAILED" in keywords(outcome)
        assert not {"DECRYPTION_OKAY", "GOODMDC", "PLAINTEXT"} & set(keywords(outcome))
    assert call(ann, "--ignore-mdc-error", "-d", stdin=whole).checked() == data


@pytest.mark.parametrize(
    ("line", "awaited"),
    [
        ("-er Ann", "BEGIN_ENCRYPTION"),
        ("--passphrase pw -c", "BEGIN_ENCRYPTION"),
        ("-ser Ann", "BEGIN_ENCRYPTION"),
        ("-b", "BEGIN_SIGNING"),
        ("--clearsign", "BEGIN_SIGNING"),
    ],
)
def test_a_client_can_wait_for_the_beginning(ann: Cypher, key: str, line: str, awaited: str) -> None:
    with stand_in(ann).start("--status-fd", "1", "--command-fd", "0", "-o", "out", *line.split()) as process:
        seen = b""
        while awaited.encode() not in seen:
            assert select.select([process.stdout], [], [], PATIENCE)[0]
            assert (more := os.read(process.stdout.fileno(), 4096))
            seen += more
        process.finish(LETTER).checked()
    words = ["--verify", "out", "-"] if line == "-b" else ["--passphrase", "pw", "-d", "out"]
    assert call(ann, *words, stdin=LETTER).checked() == (b"" if line == "-b" else LETTER)


@pytest.mark.parametrize(("name", "words"), [("gpgv", []), ("gpg", ["--no-default-keyring", "--verify"])])
def test_only_the_named_keyrings_count(ann: Cypher, key: str, name: str, words: list[str]) -> None:
    ann.file("signature", call(ann, "-b", stdin=LETTER).checked())
    ann.file("ann", ann.run("export", key))
    ann.file("mallory", MALLORY.certificate("Mallory"))
    ann.file("empty", b"")
    for keyring in ["./mallory", "./empty", "./missing", "./ann"]:
        outcome = call(ann, "--keyring", keyring, *words, "signature", "-", stdin=LETTER, name=name)
        assert (outcome.status, "GOODSIG" in keywords(outcome)) == ((0, True) if keyring == "./ann" else (2, False))
    assert "NO_PUBKEY" in keywords(call(ann, "signature", "-", stdin=LETTER, name="gpgv"))


@pytest.mark.parametrize("profile", PROFILES)
def test_a_hidden_recipient_is_named_nowhere(ann: Cypher, bob: Cypher, profile: str) -> None:
    signer, hidden = ann.keygen("Ann", "--profile", profile), bob.keygen("Bob", "--profile", profile)
    ann.learn(hidden, bob)
    bob.learn(signer, ann)
    listing = call(bob, "--with-colons", "-k", hidden).checked().decode()
    fingerprints = [bytes.fromhex(text) for text in re.findall(r"^fpr:+(\w+):", listing, re.MULTILINE)]
    names = [part for whole in fingerprints for part in (whole[:8], whole[-8:])]

    def is_named(*words: str) -> bool:
        message = call(ann, *words, stdin=LETTER).checked()
        opened = call(bob, "-d", stdin=message)
        assert (opened.checked(), "GOODSIG" in keywords(opened)) == (LETTER, "-se" in words)
        return any(name in message for name in names)

    for command in ["-e", "-se"]:
        assert is_named(command, "-r", hidden)
        assert not is_named(command, "-R", hidden)
        assert not is_named(command, "-r", signer, "--hidden-encrypt-to", hidden)
        assert not is_named(command, "--throw-keyids", "-r", hidden)


def test_a_signature_does_not_give_a_hidden_recipient_away(ann: Cypher, key: str, gpg: GnuPG) -> None:
    """Another recipient sees the signature, which names those whom a message is for."""
    other = gpg.keygen("Cat")
    ann.run("import", stdin=gpg.certificate(other))
    ann.run("import", stdin=MALLORY.certificate("Mallory"))
    for option, is_named in [("-r", True), ("-R", False)]:
        message = call(ann, "-se", "-r", other, option, "Mallory", stdin=LETTER).checked()
        assert ("0" * 16 in recipients(message)) != is_named
        inside = gpg.run("--unwrap", "-d", stdin=message)
        assert LETTER in inside
        assert (bytes.fromhex(MALLORY.key_id) in inside) == is_named


@pytest.mark.parametrize("digest", ["SHA256", "SHA512"])
def test_a_version_6_key_signs_with_a_hash_of_its_size(ann: Cypher, digest: str) -> None:
    key = ann.keygen("Ann", "--profile", "advanced")
    for form in ["-s", "--clearsign"]:
        signed = call(ann, "--digest-algo", digest, form, stdin=LETTER)
        checked = call(ann, "-d", stdin=signed.checked())
        assert checked.checked() == LETTER
        (created,), (valid,) = reports(signed.errors, "SIG_CREATED"), reports(checked.errors, "VALIDSIG")
        assert (created[2], valid[4], valid[7], valid[-1]) == ("10", "6", "10", key)


def test_each_signature_has_its_own_id(ann: Cypher, key: str) -> None:
    messages = [call(ann, "-s", stdin=text).checked() for text in [b"one", b"two"]]
    first, second, again = (reports(call(ann, "--verify", stdin=m).errors, "SIG_ID") for m in [*messages, messages[0]])
    assert first == again != second


@pytest.mark.parametrize(
    ("word", "saying"),
    [
        ("--frobnicate", 'invalid option "--frobnicate"'),
        ("-aX", 'invalid option "-X"'),
        ("--de", '"--de" is ambiguous'),
        ("--use-embedded-filename", '"--use-embedded-filename" is not supported'),
        ("--cipher-algo=3DES", '"--cipher-algo" does not take "3DES"'),
    ],
)
def test_an_option_that_is_not_followed_is_named(ann: Cypher, key: str, word: str, saying: str) -> None:
    call(ann, word, "-er", key, stdin=LETTER).assert_refused(2, saying)


def test_a_file_is_replaced_only_with_consent_and_stays_private(ann: Cypher, key: str) -> None:
    message = call(ann, "-er", key, stdin=LETTER).checked()
    ann.file("out", b"old").chmod(0o600)
    # A path that starts with /dev, as those in /dev/shm do, need not be a device.
    for path in ["out", f"/dev/..{ann.folder}/out"]:
        call(ann, "--batch", "-o", path, "-d", stdin=message).assert_refused(2, "--yes")
    assert call(ann, "--yes", "-o", "out", "-d", stdin=flipped(message, -1)).status == 2
    assert ann.read("out") == b"old"
    call(ann, "--yes", "-o", "out", "-d", stdin=message).checked()
    assert (ann.read("out"), ann.permissions("out")) == (LETTER, 0o600)


@pytest.mark.parametrize("mode", [0o640, 0o755])
def test_a_replaced_file_keeps_its_mode_unless_it_gets_a_secret_key(ann: Cypher, key: str, mode: int) -> None:
    ann.file("out", LETTER).chmod(mode)
    for words, wanted in [(["-er", key, "out"], mode), (["-d", "out"], mode), (["--export-secret-keys"], 0o600)]:
        call(ann, "--yes", "-o", "out", *words).checked()
        assert ann.permissions("out") == wanted


def test_a_failure_of_the_system_has_its_own_code(ann: Cypher, key: str) -> None:
    ann.file("file", b"")
    codes = [reports(call(ann, "-b", "-o", path).errors, "FAILURE")[0][1] for path in ["none/out", "file/out"]]
    no_such_file, not_a_folder = 0x8051, 0x8061
    assert [int(code) & 0xFFFF for code in codes] == [no_such_file, not_a_folder]


def test_ssh_is_set_up_as_with_gpg(ann: Cypher, key: str) -> None:
    call(ann, "--export-ssh-key", key).assert_refused(2, "no key for authentication")
    call(ann, "--quick-add-key", key, "ed25519", "auth").checked()
    assert call(ann, "--export-ssh-key", key).checked() == ann.run("export", key, "--ssh")
    gpgconf = stand_in(ann, "gpgconf", XDG_RUNTIME_DIR="/run/user/7")
    assert gpgconf.text("--list-dirs", "agent-ssh-socket") == "/run/user/7/cypher-ssh-agent.sock"
    assert "has no agent-socket" in gpgconf.notes("--list-dirs", "agent-socket")


def test_gits_form_signs_a_file_to_standard_output(ann: Cypher, key: str) -> None:
    ann.file("letter", LETTER)
    signer = Cypher(ann.folder, CYPHER.with_name("cypher-gpg"))
    assert signer.run("--status-fd=2", "-bsau", key, "letter").startswith(b"-----BEGIN PGP SIGNATURE")
    assert not ann.has("letter.asc")


def test_an_empty_name_chooses_no_key(ann: Cypher, key: str) -> None:
    for words in [["-er", ""], ["-su", ""], ["-s", "--default-key", ""]]:
        call(ann, *words, stdin=LETTER).assert_refused(2, "Invalid user ID")


def test_a_weak_algorithm_in_the_option_file_is_passed_over(ann: Cypher, key: str) -> None:
    ann.file("options", b"cipher-algo CAST5\ndigest-algo SHA1\narmor\n")
    outcome = call(ann, "--options", "options", "-ser", key, stdin=LETTER)
    assert outcome.checked().startswith(b"-----BEGIN PGP MESSAGE")
    assert outcome.errors.count("passed over") == 2
    assert (reports(outcome.errors, "BEGIN_SIGNING"), reports(outcome.errors, "BEGIN_ENCRYPTION")) == (
        [["H10"]],
        [["2", "9"]],
    )


def test_a_file_can_take_its_own_place(ann: Cypher, key: str) -> None:
    ann.file("letter", LETTER)
    for command in ["-e", "-d"]:
        call(ann, "--yes", "-r", key, command, "-o", "letter", "letter").checked()
        assert (ann.read("letter") == LETTER) == (command == "-d")


def test_a_person_is_asked_on_the_terminal(ann: Cypher, terminal: Terminal) -> None:
    ann.file("letter", b"old")
    ann.file("letter.gpg", call(ann, "--passphrase", "pw", "-c", stdin=LETTER).checked())
    for answer, status, content in [("n", 2, b"old"), ("y", 0, LETTER)]:
        with stand_in(ann).start("letter.gpg", on=terminal) as process:
            terminal.answer("Password of the message: ", "pw")
            terminal.answer("Overwrite?", answer)
            assert (process.finish().status, ann.read("letter")) == (status, content)


def test_gnupg_is_never_run(ann: Cypher, key: str, tmp_path: Path) -> None:
    (folder := tmp_path / "bin").mkdir()
    for name in ["gpg", "gpg2", "gpgv", "gpgconf", "gpg-agent", "gpg-connect-agent", "dirmngr"]:
        (folder / name).write_text(f"#!/bin/sh\n: >{tmp_path}/ran\n")
        (folder / name).chmod(0o755)
    user = ann.using(PATH=f"{folder}:{os.environ['PATH']}")
    message = call(user, "-ser", key, stdin=LETTER).checked()
    for line in ["-d", "--verify", "--version", "-K", "--list-packets", "--card-status", "--edit-key Ann", "--import"]:
        call(user, *line.split(), stdin=message)
    for line in ["--list-components", "--launch gpg-agent", "--kill all"]:
        stand_in(user, "gpgconf").run(*line.split())
    assert not (tmp_path / "ran").exists()


def test_which_store_is_used(tmp_path: Path) -> None:
    usual = Cypher(tmp_path, CYPHER_HOME=None)
    homes = {
        "Usual": None,
        "Named": tmp_path / "named",
        "First": tmp_path / "a/cypher",
        "Second": tmp_path / "b/cypher",
    }
    for folder in ["a", "b", "empty", ".gnupg"]:
        (tmp_path / folder).mkdir()
    (tmp_path / "link").symlink_to(".gnupg")
    for name, home in homes.items():
        usual.using(CYPHER_HOME=home).keygen(name)

    def found(*words: Word, **variables: Word) -> list[str]:
        return re.findall(r"(\w+) <", stand_in(usual, **variables).text(*words, "--with-colons", "-K"))

    assert found() == ["Usual"]
    assert found(GNUPGHOME="a") == ["First"]
    assert found(GNUPGHOME="a", CYPHER_HOME=homes["Named"]) == ["Named"]
    assert found("--homedir", "b", GNUPGHOME="a", CYPHER_HOME=homes["Named"]) == ["Second"]
    assert found("--homedir", "empty") == []
    for spelling in [tmp_path / ".gnupg", "~/.gnupg/", "link"]:
        assert found("--homedir", spelling) == found(GNUPGHOME=spelling) == ["Usual"]

    for_git = ["--status-fd=2", "-bsau", "usual@example.org"]
    stand_in(usual, GNUPGHOME="empty").attempt(*for_git).assert_refused(2, "No secret key")
    usual.program = CYPHER.parent / "cypher-gpg"
    assert usual.attempt(*for_git, GNUPGHOME="empty").checked().startswith(b"-----BEGIN PGP SIGNATURE")
