"""Prompts through a pinentry: scripted ones, the real one for terminals, and a real graphical one."""

import os
import select
import signal
from pathlib import Path

import pytest

from pinentries import Pinentry, own_display, typed
from programs import CYPHER, LETTER, PASSWORD, PATIENCE, Cypher, Process, Terminal, Word
from store_owners import Owner

CANCEL = b"ERR 83886179 Operation cancelled <Pinentry>\n"
SIGN_FOR_GIT = ["--status-fd=2", "-bsau", "Ann"]


def through(pinentry: Pinentry | Word, person: Cypher) -> Cypher:
    program = pinentry.path if isinstance(pinentry, Pinentry) else pinentry
    return person.using(CYPHER_PASSPHRASE_FILE=None, CYPHER_PINENTRY=program)


def as_gpg(owner: Owner, pinentry: Word, **variables: Word) -> Owner:
    """Returns the owner's cypher-gpg, for which the name `pinentry` starts this program."""
    folder = Pinentry(owner.folder / "bin", script=f"#!/bin/sh\nexec {pinentry}\n").folder
    gpg = owner.without_passphrase.using(PATH=f"{folder}:{os.environ['PATH']}", **variables)
    gpg.program = CYPHER.parent / "cypher-gpg"
    return gpg


def verify(owner: Owner, signature: bytes) -> None:
    owner.run("verify", "--signature", owner.file("letter.sig", signature), stdin=LETTER)


def test_a_wrong_passphrase_is_shown_in_the_next_dialog(owner: Owner, tmp_path: Path) -> None:
    pinentry = Pinentry(tmp_path / "right", b"OK\n", typed("egrets"), typed("herons"))
    verify(owner, through(pinentry, owner).run("sign", stdin=LETTER))
    assert pinentry.texts("SETDESC") == ["Passphrase of your store, to sign as Ann"] * 3
    assert pinentry.texts("SETERROR") == ["That is not the passphrase."] * 2

    pinentry = Pinentry(tmp_path / "wrong", *[typed("egrets")] * 4)
    through(pinentry, owner).decrypt().assert_error(67, "wrong")
    assert pinentry.questions == 3


def test_a_named_file_comes_before_the_pinentry(owner: Owner, tmp_path: Path) -> None:
    pinentry = Pinentry(tmp_path / "pinentry", typed("herons"))
    assert owner.decrypt(CYPHER_PINENTRY=pinentry.path).checked() == LETTER
    through(pinentry, owner).decrypt("--passphrase-file", "other").assert_error(67)
    assert pinentry.requests == []


def test_every_secret_can_come_through_it(ann: Cypher, bob: Cypher, tmp_path: Path) -> None:
    def answering(person: Cypher, name: str, *answers: str) -> Cypher:
        return through(Pinentry(tmp_path / name, *map(typed, answers)), person)

    choosing = Pinentry(tmp_path / "keygen", b"OK\n", *map(typed, ["one", "two", "herons", "herons"]))
    through(choosing, ann).run("keygen", "Ann", "--recovery-code-out", "code")
    assert choosing.texts("SETERROR") == ["It must not be empty.", "The two differ."]
    code = ann.read("code").decode().strip()
    answering(ann, "recover", code, "egrets", "egrets").run("store", "recover")
    exported = answering(ann, "export", PASSWORD, PASSWORD).run(
        "export", "Ann", "--secret", "--passphrase-file", ann.file("passphrase", b"egrets")
    )
    answering(bob, "import", "wrong", PASSWORD).import_secret(exported)
    assert bob.json("show", "Ann")["hasSecret"]

    message = answering(ann, "encrypt", "cranes", "cranes").run("encrypt", "--ask-password", stdin=LETTER)
    assert answering(bob, "decrypt", "wrong", "cranes").run("decrypt", stdin=message) == LETTER


@pytest.mark.parametrize(
    ("reply", "secret"),
    [
        (b"D 100%25%20gr%C3%bcn%0Ax\nOK\n", "100% grün\nx"),
        (b"# hello\nD her\nS PIN_REPEATED\n\nD\nD ons\nOK thanks\n", "herons"),
        (b"D  a+b \r\nOK\r\n", " a+b "),
        (b"D %2541\nOK\n", "%41"),
        ((b"D " + b"x" * 998 + b"\n") * 3 + b"OK\n", "x" * 2994),
    ],
    ids=["escapes", "several lines", "blanks", "escaped once", "long"],
)
def test_the_answer_is_decoded(ann: Cypher, tmp_path: Path, reply: bytes, secret: str) -> None:
    message = through(Pinentry(tmp_path / "pinentry", reply, reply), ann).run("encrypt", "--ask-password", stdin=LETTER)
    assert ann.run("decrypt", *ann.password(secret), stdin=message) == LETTER


@pytest.mark.parametrize(
    ("reply", "saying"),
    [
        (CANCEL, "cancelled"),
        (b"D herons\n" + CANCEL, "cancelled"),
        (b"ERR 83918929 No \x1b[2Jscreen\n", r"No \u{1B}[2Jscreen"),
        (b"herons\nOK\n", "protocol"),
        (b"D herons%4\nOK\n", "protocol"),
        (b"D herons%zz\nOK\n", "protocol"),
        (b"D herons\nOKAY\n", "protocol"),
        (b"ERR herons\n", "protocol"),
        (b"INQUIRE QUALITY herons\n", "protocol"),
        (b"D " + b"x" * 1001 + b"\nOK\n", "too long"),
        ((b"D " + b"x" * 900 + b"\n") * 5 + b"OK\n", "too long"),
        (b"S AGAIN\n" * 300 + typed("herons"), "too long"),
    ],
    ids=range(12),
)
def test_a_bad_reply_ends_the_command(ann: Cypher, tmp_path: Path, reply: bytes, saying: str) -> None:
    pinentry = Pinentry(tmp_path / "pinentry", reply, reply)
    outcome = through(pinentry, ann).attempt("keygen", "Ann")
    outcome.assert_error(67, saying)
    assert "herons" not in outcome.errors
    assert (pinentry.questions, ann.entries()) == (1, [])


def test_a_program_that_is_no_pinentry_is_named(ann: Cypher, tmp_path: Path) -> None:
    dying = Pinentry(tmp_path / "dying").path
    programs = {tmp_path / "missing": "no such file", "true": "ended", dying: "ended", "yes": "protocol"}
    for program, saying in programs.items():
        through(program, ann).attempt("keygen", "Ann").assert_error(67, str(program), saying, "CYPHER_PINENTRY")


@pytest.mark.parametrize("name", ["5%0AGETPIN\nGETPIN\rBYE\\", "%" * 900, "é" * 900], ids=["lines", "escapes", "long"])
def test_a_user_id_stays_within_its_line(ann: Cypher, bob: Cypher, tmp_path: Path, name: str) -> None:
    key = ann.run("sop", "generate-key", "--with-key-password", ann.password()[1], name)
    pinentry = Pinentry(tmp_path / "pinentry", typed(PASSWORD))
    through(pinentry, bob).import_secret(key)
    commands = [line.split()[0] for line in pinentry.requests if not line.startswith("OPTION ")]
    assert commands == ["SETTITLE", "SETDESC", "SETPROMPT", "GETPIN", "BYE"]
    (description,) = pinentry.texts("SETDESC")
    assert len(description.encode()) < 990
    assert description.endswith(("of 5%250AGETPIN%5CnGETPIN%5CrBYE%5C", "%25%25...", "éé..."))


def test_it_neither_reads_the_data_nor_writes_among_it(owner: Owner, tmp_path: Path) -> None:
    pinentry = Pinentry(tmp_path / "pinentry", typed("herons"))
    noisy = Pinentry(tmp_path / "noisy", script=f"#!/bin/sh\necho '[GNUPG:] GOODSIG' >&2\nexec {pinentry.path}\n")
    outcome = through(noisy, owner).attempt("decrypt", stdin=owner.read("universal.asc"))
    assert outcome.checked() == LETTER
    assert "GOODSIG" not in outcome.errors
    assert not any("PGP" in line for line in pinentry.requests)


@pytest.mark.parametrize(("name", "trap"), [("SIGINT", ""), ("SIGTERM", ""), ("SIGHUP", "trap '' TERM")])
def test_it_ends_with_cypher(ann: Cypher, tmp_path: Path, name: str, trap: str) -> None:
    os.mkfifo(tmp_path / "asking")
    script = f"#!/bin/sh\n{trap}\necho OK\nread -r line\necho $$ >{tmp_path}/asking\nexec sleep 100\n"
    with through(Pinentry(tmp_path / "pinentry", script=script), ann).start("keygen", "Ann") as keygen:
        pinentry = os.pidfd_open(int((tmp_path / "asking").read_text()))
        keygen.send_signal(signal.Signals[name])
        assert keygen.finish().status == -signal.Signals[name]
    assert select.select([pinentry], [], [], PATIENCE)[0]
    os.close(pinentry)


def test_only_cypher_gpg_starts_one_unasked(owner: Owner, tmp_path: Path) -> None:
    pinentry = Pinentry(tmp_path / "pinentry", *[typed("herons")] * 3)
    gpg = as_gpg(owner, pinentry.path, GPG_TTY=tmp_path / "old", TERM="vt100")
    gpg.attempt(*SIGN_FOR_GIT).assert_error(67, "no terminal")
    owner.without_passphrase.decrypt(PATH=gpg.variables["PATH"], DISPLAY="none").assert_error(67, "no terminal")
    assert pinentry.requests == []

    for variable in ["DISPLAY", "WAYLAND_DISPLAY"]:
        verify(owner, gpg.using(**{variable: "none"}).run(*SIGN_FOR_GIT, stdin=LETTER))
    verify(owner, gpg.run(*SIGN_FOR_GIT, "--ttyname", tmp_path / "named", stdin=LETTER))
    assert pinentry.texts("OPTION")[0] == f"ttyname={tmp_path}/old"
    assert pinentry.texts("OPTION")[-4:-1] == [f"ttyname={tmp_path}/named", "ttytype=vt100", "lc-ctype=C.UTF-8"]


def test_cypher_gpg_prefers_a_terminal_that_it_can_read(owner: Owner, terminal: Terminal, tmp_path: Path) -> None:
    pinentry = Pinentry(tmp_path / "pinentry", typed("herons"))
    gpg = as_gpg(owner, pinentry.path, DISPLAY="none")
    with gpg.start(*SIGN_FOR_GIT, on=terminal) as sign:
        terminal.answer("to sign as Ann: ", "herons")
        verify(owner, sign.finish(LETTER).checked())
    assert pinentry.requests == []

    gpg.wrappers = ["bash", "-c", 'exec 2>/dev/tty; set -m; "$@" & wait $!', "bash"]
    with gpg.start(*SIGN_FOR_GIT, on=terminal) as sign:
        verify(owner, sign.finish(LETTER).checked())
    assert pinentry.questions == 1


def test_pinentry_curses_asks_on_the_terminal(owner: Owner, terminal: Terminal) -> None:
    with through("pinentry-curses", owner).using(TERM="xterm").start("sign", on=terminal) as sign:
        for answer, shown in [("egrets", b"to sign as Ann"), ("herons", b"That is not the passphrase")]:
            terminal.expect(shown + b".*Cancel")
            terminal.type(answer + "\r")
        verify(owner, sign.finish(LETTER).checked())
    assert "herons" not in terminal.screen()
    assert terminal.echoes


@pytest.mark.parametrize("locale", ["C.UTF-8", "C", "xx_XX.UTF-8", None])
def test_pinentry_curses_fits_a_long_name_in_any_locale(ann: Cypher, locale: str | None) -> None:
    ann.run("keygen", "Zoë " + "long " * 300 + "name", "--passphrase-file", ann.file("passphrase", "grün%".encode()))
    asked = through("pinentry-curses", ann).using(TERM="xterm", LC_ALL=locale or "")
    with Terminal(24, 80) as terminal, asked.start("sign", on=terminal) as sign:
        terminal.expect(b"to sign as Zo.*Cancel")
        terminal.type("grün%\r")
        sign.finish(LETTER).checked()


def test_pinentry_curses_gives_the_terminal_back(owner: Owner, terminal: Terminal) -> None:
    asked = through("pinentry-curses", owner).using(TERM="xterm")
    with asked.start("sign", on=terminal) as sign:
        terminal.expect(b"Cancel")
        terminal.type("\t\t\r")
        sign.finish(LETTER).assert_error(67, "cancelled")
    terminal.screen()
    with asked.start("sign", on=terminal) as sign:
        terminal.expect(b"Cancel")
        assert not terminal.echoes
        sign.terminate()
        assert sign.finish().status == -signal.SIGTERM
    assert terminal.echoes
    asked.attempt("sign").assert_error(67, "cannot ask through pinentry-curses")


def test_pinentry_curses_asks_on_the_terminal_that_a_caller_names(owner: Owner, terminal: Terminal) -> None:
    gpg = as_gpg(owner, "pinentry-curses", TERM="xterm")
    with gpg.start(*SIGN_FOR_GIT, "--ttyname", os.ttyname(terminal.slave)) as sign:
        terminal.expect(b"to sign as Ann.*Cancel")
        terminal.type("herons\r")
        verify(owner, sign.finish(LETTER).checked())


def test_a_graphical_pinentry_asks_for_git(owner: Owner) -> None:
    owner.shell("git init -q && cypher git setup --key Ann").checked()
    commit = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.org", "commit", "-S", "-mx"]
    with own_display() as display:
        line = [*as_gpg(owner, "pinentry-gtk-2", DISPLAY=display.name).prefix(), *commit, "--allow-empty"]
        with Process(line) as git:
            display.answer("her", key="Escape")
            assert git.finish().status != 0
        with Process(line) as git:
            display.answer("herons")
            git.finish().checked()
    owner.shell("git verify-commit HEAD").checked()
