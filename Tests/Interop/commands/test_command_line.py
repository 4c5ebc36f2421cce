"""Mistakes on the command line, where the store lies, and what a terminal is shown."""

import pytest

from programs import PROFILES, Cypher, Terminal


@pytest.mark.parametrize("profile", PROFILES)
def test_a_signed_message_goes_through_a_pipe(ann: Cypher, profile: str) -> None:
    ann.keygen("Ann", "--profile", profile)
    outcome = ann.shell("echo hello | cypher encrypt -r ann@example.org --sign | cypher decrypt")
    assert outcome.checked() == b"hello\n"
    assert "Good signature from Ann <ann@example.org>" in outcome.errors


@pytest.mark.parametrize(
    ("line", "status", "phrase"),
    [
        ("encrpyt", 69, "'encrypt'"),
        ("list --jsno", 37, "'--json'"),
        ("encrypt", 19, "-r KEY"),
        ("keygen", 19, "USERID"),
        ("keygen Ann --profile c", 37, "advanced"),
        ("keygen Ann --expires 3", 37, "3y"),
        ("keygen Ann --expires 2020-01-01", 37, "future"),
        ("keygen Ann --expires 999999999999999999y", 37, "3y"),
        ("keygen Ann", 67, "--passphrase-file"),
        ("keygen Ann --passphrase-file absent", 61, "absent"),
        ("keygen Ann --passphrase-file /dev/null", 67, "empty"),
        ("keygen Ann --passphrase secret", 37, "passphrase"),
        ("keygen Ann --no-passphrase --passphrase-file /dev/null", 83, "--no-passphrase"),
        ("encrypt --ask-password", 67, "--password-file"),
        ("encrypt --password-file /dev/null", 41, "empty"),
        ("encrypt --password-file -", 83, "standard input"),
        ("encrypt -r ann --armor --binary", 83, "--binary"),
        ("encrypt -r ann@example.org", 61, "ann@example.org"),
        ("sign", 61, "keygen"),
        ("sign --clear --inline", 83, "--inline"),
        ("decrypt absent", 61, "absent"),
        ("decrypt", 41, ""),
        ("decrypt .", 1, "directory"),
        ("import", 41, ""),
        ("verify --json -o -", 83, "JSON"),
        ("show Ann", 61, "Ann"),
        ("delete Ann --yes", 61, "Ann"),
        ("store recover", 67, "--recovery-code-file"),
    ],
)
def test_a_refusal_has_its_status_and_creates_nothing(ann: Cypher, line: str, status: int, phrase: str) -> None:
    ann.attempt(*line.split()).assert_error(status, phrase)
    assert ann.entries() == []


@pytest.mark.parametrize(
    ("line", "status", "phrase"),
    [
        ("--gen-key", 37, "'cypher keygen"),
        ("--list-keys", 37, "'cypher list'"),
        ("-K", 37, "'cypher list --own'"),
        ("--quick-add-key ann", 37, "'cypher subkey add KEY --use"),
        ("--export-secret-subkeys ann", 37, "--subkeys-only'"),
        ("--delete-secret-keys ann", 37, "--primary-secret"),
        ("--multifile -e", 37, "--each'"),
        ("-sec", 37, "--ask-password --sign'"),
        ("-e -r bob letter", 37, "'cypher encrypt -r"),
        ("-sear bob", 37, "'cypher encrypt -r KEY FILE --sign'"),
        ("-d letter", 37, "'cypher decrypt"),
        ("--armor --export ann", 37, "'cypher export KEY'"),
        ("-rdee -c", 37, "--ask-password"),
        ("gen-key", 69, "'cypher keygen"),
        ("sign --clearsign", 37, "--clear"),
        ("sign -u ann", 37, "--key"),
        ("list --homedir x", 37, "--home DIR"),
        ("verify -d", 37, "verify --help"),
        ("--send-keys ann", 37, "cypher publish"),
        ("--card-status", 37, "smart cards"),
        ("version", 69, "'--version'"),
    ],
)
def test_a_gnupg_habit_names_the_way_here(ann: Cypher, line: str, status: int, phrase: str) -> None:
    ann.attempt(*line.split()).assert_error(status, phrase)


def test_work_that_needs_no_store_creates_none(ann: Cypher, key: str, bob: Cypher) -> None:
    bob.file("ann.asc", ann.run("export", key))
    letter = bob.run("encrypt", "-R", "ann.asc", *bob.password(), stdin=b"hi")
    assert ann.run("decrypt", stdin=letter) == b"hi"
    assert bob.run("decrypt", *bob.password(), stdin=letter) == b"hi"
    assert bob.run("verify", "--signer-file", "ann.asc", stdin=ann.run("sign", "--inline", stdin=b"hi")) == b"hi"
    assert bob.text("list", "--json", "--yes") == "[]"
    assert bob.entries() == ["ann.asc", "password"]

    homeless = bob.using(HOME=None, CYPHER_HOME=None)
    assert homeless.run("encrypt", "-R", "ann.asc").startswith(b"-----BEGIN PGP MESSAGE")
    homeless.attempt("list").assert_error(19, "--home")


def test_the_store_is_private_and_lies_where_the_environment_says(ann: Cypher) -> None:
    ann = ann.using(CYPHER_HOME=None)
    ann.shell("umask 0; cypher keygen Ann --no-passphrase").checked()
    assert ann.permissions(".local/share/cypher") == 0o700
    assert ann.permissions(".local/share/cypher/store.db") == 0o600
    assert ann.permissions(".local/state/cypher") == 0o700
    assert {ann.permissions(name) for name in ann.entries() if name.startswith(".local/state/cypher/")} == {0o600}

    ann.using(XDG_DATA_HOME=ann.folder / "data", XDG_STATE_HOME=ann.folder / "state").keygen("Ann")
    ann.using(CYPHER_HOME="unused").keygen("Ann", "--home", "chosen")
    assert {"data/cypher/store.db", "state/cypher", "chosen/store/store.db"} <= set(ann.entries())
    assert not ann.has("unused")


def test_colour_is_for_terminals_and_honours_no_color(ann: Cypher, terminal: Terminal) -> None:
    def error(**variables: str) -> str:
        with ann.using(TERM="xterm", **variables).start("sign", on=terminal, showing=[2]) as sign:
            sign.finish()
        return terminal.screen()

    assert "\x1b[" in error()
    assert error(NO_COLOR="1").startswith("error: ")
    assert ann.attempt("sign", TERM="xterm").errors.startswith("error: ")


def test_a_terminal_gets_neither_binary_data_nor_control_characters(ann: Cypher, key: str, terminal: Terminal) -> None:
    with ann.start("export", key, "--binary", on=terminal, showing=[1]) as export:
        export.finish().assert_error(83, "terminal")
    ann.run("encrypt", "-r", key, "-o", "binary", stdin=b"\0\1\xff")
    with ann.start("decrypt", "binary", on=terminal, showing=[1]) as decrypt:
        decrypt.finish().assert_error(1, "-o FILE")
    assert terminal.screen() == ""

    ann.run("encrypt", "-r", key, "-o", "text", stdin="a\x1b[2Jb\u202ec".encode())
    with ann.start("decrypt", "text", on=terminal, showing=[1]) as decrypt:
        decrypt.finish().checked()
    shown = terminal.screen()
    assert "[2Jb" in shown
    assert not {"\x1b", "\u202e"} & set(shown)
