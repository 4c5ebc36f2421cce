"""The store's passphrase, its recovery code and the passwords of messages, from files and at prompts."""

import shutil
import signal

import pytest

from programs import PASSWORD, Cypher, Terminal


def test_only_work_with_a_secret_needs_the_passphrase(ann: Cypher) -> None:
    assert "no recovery code was made" in ann.notes("keygen", "Ann", "--passphrase-file", ann.file("lf", b"herons\n"))
    letter = ann.run("encrypt", "-r", "Ann", stdin=b"hi")
    certificate = ann.run("export", "Ann")
    ann.run("import", stdin=certificate)
    ann.run("export", "Ann", "--revocation")

    ann.attempt("decrypt", stdin=letter).assert_error(67, "--passphrase-file")
    wrong = ann.using(CYPHER_PASSPHRASE_FILE=ann.file("wrong", b"herons\n\n"))
    wrong.attempt("decrypt", stdin=letter).assert_error(67, "store recover")
    for file in [ann.file("crlf", b"herons\r\n"), ann.file("bare", b"herons")]:
        assert wrong.run("decrypt", "--passphrase-file", file, stdin=letter) == b"hi"
    ann.attempt("keygen", "Bob", "--no-passphrase").assert_error(83)
    ann.attempt("import", "--no-passphrase", stdin=certificate).assert_error(83)
    ann.attempt("store", "recover", "--recovery-code-file", "lf").assert_error(67)


def test_a_mistyped_passphrase_is_asked_for_again(ann: Cypher, terminal: Terminal) -> None:
    ann.run("keygen", "Ann", "--passphrase-file", ann.file("passphrase", b"right\n"))
    with ann.start("sign", on=terminal) as sign:
        for answer in ["wrong", "right"]:
            terminal.expect(b"Passphrase of your store, to sign as Ann: ")
            assert not terminal.echoes
            terminal.type(answer + "\n")
        signature = sign.finish(b"text").checked()
    ann.run("verify", "--signature", ann.file("text.sig", signature), stdin=b"text")
    assert terminal.echoes


def test_set_up_on_a_terminal_shows_the_recovery_code_there_alone(ann: Cypher, terminal: Terminal) -> None:
    with ann.start("keygen", "Ann", on=terminal) as keygen:
        for first, second in [("one", "two"), ("herons", "herons")]:
            terminal.answer("Choose a passphrase: ", first)
            terminal.answer("Once more: ", second)
        made = keygen.finish()
    assert len(made.checked().strip()) == 40
    screen = terminal.screen()
    code = next(word for word in screen.split() if len(word) == 39)
    assert "herons" not in screen
    assert code not in made.errors

    with ann.start("store", "recover", on=terminal) as recover:
        terminal.answer("Recovery code: ", code.lower())
        terminal.answer("New passphrase: ", "egrets")
        terminal.answer("Once more: ", "egrets")
        recover.finish().checked()
    ann.run("sign", "--passphrase-file", ann.file("new", b"egrets"))
    ann.attempt("sign", "--passphrase-file", ann.file("old", b"herons")).assert_error(67)


def test_the_recovery_code_replaces_a_lost_device_secret(ann: Cypher) -> None:
    ann = ann.using(CYPHER_PASSPHRASE_FILE=ann.file("passphrase", b"herons"))
    ann.attempt("keygen", "Ann", "--recovery-code-out", "passphrase").assert_error(59)
    notes = ann.notes("keygen", "Ann", "--recovery-code-out", "code")
    assert ann.permissions("code") == 0o600
    assert ann.read("code").decode().strip() not in notes
    letter = ann.run("encrypt", "-r", "Ann", stdin=b"hi")

    shutil.rmtree(ann.home / "device")
    ann.file("wrong", b"A" * 28)
    before, recover = ann.snapshot(), ["store", "recover", "--recovery-code-file"]
    ann.attempt("decrypt", stdin=letter).assert_error(67, "store recover")
    ann.attempt("list").assert_error(67, "store recover")
    ann.attempt(*recover, "wrong", "--new-passphrase-file", "passphrase").assert_error(67)
    ann.attempt(*recover, "code").assert_error(67, "--new-passphrase-file")
    assert ann.snapshot() == before

    ann.run(*recover, "code", "--new-passphrase-file", "passphrase")
    assert ann.run("decrypt", stdin=letter) == b"hi"


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGALRM", "SIGABRT", "SIGILL", "SIGSEGV"])
def test_a_signal_at_a_prompt_restores_the_echo(ann: Cypher, terminal: Terminal, name: str) -> None:
    with ann.start("keygen", "Ann", on=terminal) as keygen:
        terminal.expect(b"Choose a passphrase: ")
        assert not terminal.echoes
        keygen.send_signal(signal.Signals[name])
        assert keygen.finish().status == -signal.Signals[name]
    assert terminal.echoes


def test_control_c_at_a_prompt_restores_the_echo_and_makes_no_store(ann: Cypher, terminal: Terminal) -> None:
    with ann.start("keygen", "Ann", "--recovery-code-out", "code", on=terminal) as keygen:
        terminal.expect(b"Choose a passphrase: ")
        terminal.type("her\3")
        assert keygen.finish().status == -signal.SIGINT
    assert terminal.echoes
    assert ann.entries() == []


def test_a_password_is_asked_on_the_terminal_while_a_pipe_carries_the_data(ann: Cypher, terminal: Terminal) -> None:
    with ann.start("encrypt", "--ask-password", "-o", "letter", on=terminal) as encrypt:
        encrypt.send(b"hi")
        terminal.answer("Choose a password for the message: ", "herons")
        terminal.answer("Once more: ", "herons")
        encrypt.finish().checked()

    ann.attempt("decrypt", "letter").assert_error(29, "--password-file")
    ann.attempt("decrypt", "letter", *ann.password("egrets")).assert_error(29)
    with ann.start("decrypt", "letter", on=terminal) as decrypt:
        terminal.answer("Password of the message: ", "herons")
        assert decrypt.finish().checked() == b"hi"


def test_a_password_too_costly_for_any_machine_is_refused_with_both_figures(ann: Cypher) -> None:
    # A version 4 SKESK whose Argon2 asks for 2^31 KiB comes before a SEIPDv1 packet (RFC 9580, 3.7.1.4).
    message = bytes.fromhex("C316 04 09 04") + bytes(16) + bytes.fromhex("01 04 1F D241 01") + bytes(64)
    ann.attempt("decrypt", *ann.password(), stdin=message).assert_error(1, "2 TiB", "available")


@pytest.mark.parametrize("saved", [b"\xff\xfeg\0\xfc\0\r\0\n\0", b"\xfe\xff\0g\0\xfc", b"g\0\xfc\0", "gü\r".encode()])
def test_a_password_file_means_the_same_however_it_was_saved(ann: Cypher, saved: bytes) -> None:
    message = ann.run("encrypt", "--password-file", ann.file("saved", saved), stdin=b"hello")
    assert ann.run("decrypt", "--password-file", ann.file("plain", "gü".encode()), stdin=message) == b"hello"


def test_a_latin1_file_opens_a_message(ann: Cypher) -> None:
    message = ann.run("encrypt", "--password-file", ann.file("plain", "gü".encode()), stdin=b"hello")
    assert ann.shell(r"cypher decrypt --password-file <(printf 'g\374\r\n')", stdin=message).checked() == b"hello"
    ann.shell(r"cypher decrypt --password-file <(printf 'g\375')", stdin=message).assert_error(29)
    ann.attempt("decrypt", "--password-file", "/dev/null", stdin=message).assert_error(29, "is empty")


@pytest.mark.parametrize(
    ("password", "is_weak"),
    [
        ("x", True),
        ("k7#Qp2!vLm9", True),
        ("k7#Qp2!vLm9z", False),
        ("семь цапель", True),
        ("семеро цапель", False),
        ("passwordpasswordpass", True),
        ("a" * 100, True),
        ("3141592653589793238", True),
        ("31415926535897932384", False),
        (PASSWORD * 2, False),
    ],
)
def test_which_passwords_of_a_backup_are_weak(ann: Cypher, password: str, is_weak: bool) -> None:
    ann.run("config", "set", "encrypt-to-self", "on")
    outcome = ann.attempt("backup", *ann.password(password))
    assert ("warning: this password is weak" in outcome.errors) == is_weak
    ann.run("restore", *ann.password(password), stdin=outcome.checked())


def test_a_weak_passphrase_gets_a_warning_when_it_is_new(ann: Cypher, terminal: Terminal) -> None:
    weak, strong = ann.file("weak", b"herons"), ann.file("strong", PASSWORD.encode())
    made = ann.attempt("keygen", "Ann", "--passphrase-file", weak)
    assert len(made.checked().strip()) == 40
    assert made.errors.count("warning: this passphrase is weak") == 1
    assert "herons" not in made.errors
    assert "weak" in ann.notes("export", "Ann", "--secret", "--passphrase-file", weak, "--password-file", weak)
    assert "weak" not in ann.notes("store", "passphrase", "--passphrase-file", weak, "--new-passphrase-file", strong)
    with ann.start("store", "passphrase", "--passphrase-file", strong, on=terminal) as change:
        terminal.answer("New passphrase: ", "herons")
        terminal.answer("Once more: ", "herons")
        assert "this passphrase is weak" in change.finish().errors
    assert ann.notes("sign", "--passphrase-file", weak) == ""
