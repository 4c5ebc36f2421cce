"""`--each`, gpg's order for `verify`, and the hints for a second file and for a folder."""

import json
import os
import re
import signal
import time

import pytest

from conditions import library
from programs import PASSWORD, PATIENCE, PROFILES, Cypher, GnuPG, Outcome, Terminal, flipped
from store_owners import Owner

MEBIBYTE = 1 << 20


def notes(user: Cypher, count: int) -> list[str]:
    """Writes files that each hold their own name."""
    return [user.file(f"note{n}", f"note{n}".encode()).name for n in range(count)]


def suffixed(names: list[str], suffix: str) -> list[str]:
    return [name + suffix for name in names]


def remove(user: Cypher, *names: str) -> None:
    for name in names:
        (user.folder / name).unlink()


def failed(outcome: Outcome) -> list[str]:
    """The files that the errors name, in their order. The last line must count them."""
    names = re.findall(r"^error: (.*?): ", outcome.errors, re.MULTILINE)
    assert re.fullmatch(rf"error: {len(names)} of \d+ files? failed", outcome.errors.splitlines()[-1]), outcome.errors
    return names


@pytest.mark.parametrize("profile", [*PROFILES, "post-quantum"])
def test_a_damaged_file_leaves_nothing_and_stops_no_other(ann: Cypher, profile: str) -> None:
    ann.keygen("Ann", "--profile", profile)
    names, large = notes(ann, 12), os.urandom(3 * MEBIBYTE)
    ann.file("large", large)
    assert ann.notes("encrypt", "-r", "Ann", "--sign", "--each", "large", *names) == ""
    remove(ann, "large", *names)
    for name in ["note3.gpg", "note7.gpg"]:
        ann.file(name, flipped(ann.read(name), -1))
    before = ann.entries()
    outcome = ann.attempt("decrypt", "--signer", "Ann", "--each", *suffixed(["large", *names], ".gpg"))
    assert (outcome.status, outcome.output, failed(outcome)) == (29, b"", ["note3.gpg", "note7.gpg"])
    assert outcome.errors.count("hint: ") == 1
    good = [name for name in names if name not in ("note3", "note7")]
    assert re.findall(r"^(.*)\.gpg: Good signature", outcome.errors, re.MULTILINE) == ["large", *good]
    assert ann.entries() == sorted([*before, "large", *good])
    assert [ann.read(name).decode() for name in good] == good
    assert (ann.read("large"), ann.permissions("large")) == (large, 0o600)


def test_outputs_are_named_by_their_form_and_gnupg_reads_them(ann: Cypher, key: str, gpg: GnuPG) -> None:
    gpg.run("--import", stdin=ann.export_secret(key), password=PASSWORD)
    ann.file("x", b"text\n")
    for line, name in [
        ("encrypt -r Ann", "x.gpg"),
        ("encrypt -r Ann --armor", "x.asc"),
        ("sign", "x.sig"),
        ("sign --armor", "x.asc"),
        ("sign --clear", "x.asc"),
        ("sign --inline", "x.gpg"),
    ]:
        ann.run(*line.split(), "--each", "x")
        assert ann.read(name).startswith(b"-----BEGIN") == name.endswith(".asc"), line
        if line in ("sign", "sign --armor"):
            assert gpg.check("--verify", ann.folder / name, ann.folder / "x")[1] == [key]
        else:
            assert gpg.run("--decrypt", stdin=ann.read(name), password=PASSWORD).strip() == b"text"
        remove(ann, name)


@pytest.mark.usefixtures("key")
def test_the_exit_code_is_the_one_that_all_failures_share(ann: Cypher) -> None:
    letter = ann.run("encrypt", "-r", "Ann", stdin=b"hi")
    for name in ["a.PGP", "b.asc", "c.txt", ".gpg"]:
        ann.file(name, letter)
    ann.file("junk.gpg", b"junk")
    for names, status in [(["c.txt", ".gpg"], 19), (["lost.gpg"], 61), (["junk.gpg"], 41), (["junk.gpg", "c.txt"], 1)]:
        outcome = ann.attempt("decrypt", "--force", "--each", "a.PGP", *names, "b.asc")
        assert (outcome.status, failed(outcome), ann.read("a"), ann.read("b")) == (status, names, b"hi", b"hi")
    unsigned = ann.attempt("decrypt", "--force", "--signer", "Ann", "--each", "a.PGP")
    assert (unsigned.status, failed(unsigned)) == (3, ["a.PGP"])


@pytest.mark.usefixtures("key")
def test_an_existing_output_is_kept_unless_forced_and_the_work_succeeds(ann: Cypher) -> None:
    ann.run("encrypt", "-r", "Ann", "--each", *notes(ann, 2))
    ann.file("note0", b"old"), ann.file("note1", b"old"), ann.file("note1.gpg", b"junk")
    assert ann.attempt("decrypt", "--each", "note0.gpg", "note1.gpg").status == 59
    assert ann.read("note0") == b"old"
    assert ann.attempt("decrypt", "--force", "--each", "note0.gpg", "note1.gpg").status == 41
    assert (ann.read("note0"), ann.read("note1")) == (b"note0", b"old")


@pytest.mark.usefixtures("key")
def test_an_output_never_replaces_what_the_run_reads_or_the_store_or_follows_a_link(ann: Cypher) -> None:
    script = """set -e; echo a > a; cypher encrypt -r Ann a -o a.gpg; cypher export Ann -o cert
        for name in a.gpg cert link dangling fifo hard home/store/store.db home/store/new; do cp a.gpg $name.gpg; done
        ln -s a link; ln -s nowhere dangling; mkfifo fifo; ln home/store/store.db hard; echo junk > junk.gpg
        cp a.gpg junk.gpg.gpg"""
    ann.shell(script).checked()
    before = ann.snapshot()
    for line, status in [
        ("a.gpg --password-file a", 83),
        ("a.gpg --passphrase-file a", 83),
        ("cert.gpg --signer-file cert", 83),
        ("home/store/store.db.gpg home/store/new.gpg hard.gpg", 83),
        ("link.gpg dangling.gpg fifo.gpg", 59),
        ("./junk.gpg.gpg junk.gpg", 1),
        ("fifo", 1),
    ]:
        assert ann.attempt("decrypt", "--force", "--each", *line.split()).status == status, line
    assert ann.snapshot() == before


@pytest.mark.usefixtures("key")
def test_the_first_input_gets_an_output_and_one_named_twice_counts_once(ann: Cypher) -> None:
    for name in ["a.gpg", "a.asc", "\u00e9.gpg", "e\u0301.gpg"]:
        ann.run("encrypt", "-r", "Ann", "-o", name, stdin=name.encode())
    ann.run("decrypt", "--each", "a.asc", "./a.asc", ann.folder / "a.asc", "\u00e9.gpg", "e\u0301.gpg")
    assert (ann.read("a"), ann.read("e\u0301")) == (b"a.asc", "e\u0301.gpg".encode())
    outcome = ann.attempt("decrypt", "--force", "--each", "a.gpg", "./a.asc")
    assert (outcome.status, failed(outcome), ann.read("a")) == (83, ["./a.asc"], b"a.gpg")


@pytest.mark.usefixtures("key")
def test_hostile_names_stay_text_and_stop_no_other(ann: Cypher) -> None:
    names = ["\x1b[2J\nerror", "x: Good signature from Bob", "-r", "\u202egpj"]
    for name in [*names, "caf\udce9"]:
        ann.file(name, b"text")
    outcome = ann.attempt("sign", "--each", "--", "caf\udce9", *names)
    assert (outcome.status, len(failed(outcome)), "UTF-8" in outcome.errors) == (1, 1, True)
    said = ann.notes("verify", "--each", "--", *names)
    assert said.isascii()
    quoted = [r"$'\033[2J\012error'", "'x: Good signature from Bob'", "-r", r"$'\342\200\256gpj'"]
    assert re.findall(r"^(.*): Good signature from Ann", said, re.MULTILINE) == quoted
    assert ann.shell(f"cat -- {' '.join(quoted)}").checked() == b"text" * 4


@pytest.mark.usefixtures("key")
@pytest.mark.parametrize("command", ["encrypt -r Ann", "decrypt", "sign", "verify"])
def test_slips_are_refused_with_a_hint(ann: Cypher, command: str) -> None:
    names, words = notes(ann, 3), command.split()
    before = ann.snapshot()
    ann.attempt(*words, *names).assert_error(37, "unexpected argument", "--each")
    ann.attempt(*words, "--each").assert_error(19)
    ann.attempt(*words, "--each", "note0", "-").assert_error(83, "standard input")
    ann.attempt(*words, "--each", "note0", "-o", "out").assert_error(83, "--output")
    for each in [[], ["--each"]]:
        outcome = ann.attempt(*words, *each, "home")
        outcome.assert_refused(1, "is a directory")
        assert re.search(r"^hint: .*(tar -c home \||\| tar -x)", outcome.errors, re.MULTILINE)
    assert ann.snapshot() == before


@pytest.mark.usefixtures("key")
def test_the_hints_for_a_folder_can_be_pasted(ann: Cypher) -> None:
    folder = "-Ann's $(work)"
    (ann.folder / folder).mkdir()
    ann.file(f"{folder}/plan", b"plan")

    def paste(*words: str) -> None:
        ann.shell(ann.attempt(*words, "--", folder + "/").errors.splitlines()[-1].split(": ", 2)[2]).checked()

    paste("sign")
    ann.run("verify", "--", f"{folder}.tar.sig")
    for making, opening in [("encrypt -r Ann", "decrypt"), ("sign --inline --force", "verify")]:
        paste(*making.split())
        remove(ann, f"{folder}/plan")
        paste(opening)
        assert ann.read(f"{folder}/plan") == b"plan"


def test_verify_takes_signatures_or_files_and_all_must_be_good(ann: Cypher, key: str) -> None:
    names = notes(ann, 4)
    ann.run("sign", "--each", *names[:3])
    ann.run("sign", "--armor", "--each", "note3")
    for given in [names, ["note0.sig", "note1", "note1.sig", "note2", "note3.asc"]]:
        said = ann.notes("verify", "--signer", "Ann", "--each", *given)
        assert re.findall(r"^(.*): Good signature", said, re.MULTILINE) == names
    ann.file("note1", b"changed")
    outcome = ann.attempt("verify", "--each", *names)
    assert (outcome.status, failed(outcome)) == (3, ["note1"])

    remove(ann, "note2.sig")
    outcome = ann.attempt("verify", "--json", "--each", *names)
    assert (outcome.status, failed(outcome)) == (1, ["note1", "note2"])
    results = json.loads(outcome.output)
    assert [(each["file"], each["signatureFile"], each["valid"], each["error"] is None) for each in results] == [
        ("note0", "note0.sig", True, True),
        ("note1", "note1.sig", False, False),
        ("note2", None, False, False),
        ("note3", "note3.asc", True, True),
    ]
    verdicts = [[(one["status"], one["fingerprint"]) for one in each["signatures"]] for each in results]
    assert verdicts == [[("good", key)], [("bad", key)], [], [("good", key)]]
    ann.attempt("verify", "--each", "note0", "--signature", "note0.sig").assert_error(83)

    ann.run("revoke", "Ann", "--yes", "--reason", "compromised")
    assert failed(ann.attempt("verify", "--each", "note0", "note3")) == ["note0", "note3"]


@pytest.mark.usefixtures("key")
@pytest.mark.parametrize("form", ["--inline --binary", "--inline", "--clear"])
def test_a_signed_message_never_vouches_for_a_file(ann: Cypher, form: str) -> None:
    message = ann.run("sign", *form.split(), stdin=b"other\n")
    for name in ["x.sig", "y.asc", "alone.sig", "script", "notice.asc"]:
        ann.file(name, message)
    ann.file("x", b"forged"), ann.file("y", b"forged")
    for line, status in [
        ("x.sig x", 41),
        ("y.asc y", 41),
        ("notice.asc x", 41),
        ("--each x.sig y.asc", 41),
        ("--each x y", 41),
        ("--each alone.sig script", 61),
    ]:
        outcome = ann.attempt("verify", *line.split())
        assert (outcome.status, outcome.output, "Good" in outcome.errors) == (status, b"", False), line
    outcome = ann.attempt("verify", "--each", "notice.asc")
    assert (outcome.checked(), "only the text inside" in outcome.errors) == (b"", True)


@pytest.mark.usefixtures("key")
def test_in_gpgs_order_the_named_file_is_the_one_checked(ann: Cypher) -> None:
    ann.run("sign", "--each", *notes(ann, 2))
    ann.file("copy", b"note0")
    assert ann.json("verify", "note0.sig", "copy")["valid"] is True
    ann.run("verify", "note0.sig", "-", stdin=b"note0")
    ann.run("verify", "-", "copy", stdin=ann.read("note0.sig"))
    ann.attempt("verify", "note0.sig", "note1").assert_error(3, "BAD")
    ann.attempt("verify", "note0.sig", "lost").assert_error(61)
    ann.attempt("verify", "note0.sig", "note1.sig").assert_error(3, "--each")
    ann.attempt("verify", "note0", "note0.sig").assert_error(41, "comes first")
    ann.attempt("verify", "note0.sig", "note0", "-o", "out").assert_error(83)
    ann.attempt("verify", "-s", "note0.sig", "note0", "note1").assert_error(37)
    ann.attempt("verify", "-", "-", stdin=ann.read("note0.sig")).assert_error(83)


def test_the_passphrase_is_asked_for_once_and_so_is_a_refusal(owner: Owner, terminal: Terminal) -> None:
    names = notes(owner, 6)
    owner.run("encrypt", "-r", "Ann", "--each", *names)
    remove(owner, "passphrase", *names)
    for keys, status in [("\x04", 1), ("herons\n", 0)]:
        with owner.start("decrypt", "--each", *suffixed(names, ".gpg"), on=terminal) as process:
            terminal.expect(b"Passphrase of your store.*: ")
            terminal.type(keys)
            assert process.finish().status == status
        assert "Passphrase" not in terminal.screen()
        assert [owner.has(name) for name in names] == [status == 0] * 6


def test_a_password_is_asked_for_once_and_so_is_a_refusal(ann: Cypher, terminal: Terminal) -> None:
    names = notes(ann, 4)
    with ann.start("encrypt", "--ask-password", "--each", *names, on=terminal) as process:
        terminal.answer("Choose a password for the message: ", PASSWORD)
        terminal.answer("Once more: ", PASSWORD)
        process.finish().checked()
    ann.run("encrypt", *ann.password("another"), "--force", "--each", "note1")
    remove(ann, *names)
    letters = suffixed(names, ".gpg")
    for answers, refused in [(["\x04"], letters), (["typo\n", PASSWORD + "\n"], ["note1.gpg"])]:
        with ann.start("decrypt", "--each", *letters, on=terminal) as process:
            for answer in answers:
                terminal.expect(b"Password of the message: ")
                terminal.type(answer)
            assert failed(process.finish()) == refused
        assert "Password" not in terminal.screen()
    assert [ann.read(name) for name in names if ann.has(name)] == [b"note0", b"note2", b"note3"]


def test_argon2_takes_its_memory_once(ann: Cypher) -> None:
    script = 'command time --format %M cypher "$@"'
    words = ["encrypt", "--profile", "advanced", *ann.password(), "--each", *notes(ann, 2)]
    outcome = ann.shell(script, *words)
    outcome.checked()
    assert 512 < int(outcome.errors) >> 10 < 700


@pytest.mark.usefixtures("key")
def test_many_files_need_few_descriptors(ann: Cypher) -> None:
    notes(ann, 200)
    script = """set -e; ulimit -n 20
        cypher sign --each note*; cypher encrypt -r Ann --each note*[0-9]; rm note*[0-9]
        cypher decrypt --each note*.gpg; cypher verify --each note*.sig 2>&1 | grep -c Good"""
    assert ann.shell(script).checked() == b"200\n"


@pytest.mark.usefixtures("key")
@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_one_line_shows_progress_and_an_interrupt_leaves_only_whole_files(
    ann: Cypher, terminal: Terminal, has_unnamed_files: bool
) -> None:
    ann.shell("echo small > small; truncate --size 1T endless1 endless2").checked()
    before = ann.entries()
    user = ann if has_unnamed_files else ann.using(LD_PRELOAD=library("mounts"))
    with user.start("sign", "--each", "small", "endless1", "endless2", on=terminal, showing=[2]) as process:
        terminal.expect(rb"\rSigning 1/3 files .* of 2 TiB")
        process.send_signal(signal.SIGINT)
        assert process.finish().status == -signal.SIGINT
    assert ann.entries() == sorted([*before, "small.sig"])
    with ann.start("verify", "--each", "small", on=terminal, showing=[2]) as process:
        process.finish().checked()
    assert terminal.screen().endswith("Verified 1 file.\r\n")


@pytest.mark.usefixtures("key")
def test_an_interrupt_among_busy_threads_leaves_no_temporary_file(ann: Cypher) -> None:
    names = notes(ann, 1000)
    for _ in range(5):
        user = ann.using(LD_PRELOAD=library("mounts"))
        with user.start("encrypt", "-r", "Ann", "--force", "--each", *names) as process:
            deadline = time.monotonic() + PATIENCE
            while not ann.has("note5.gpg"):
                assert time.monotonic() < deadline
            process.send_signal(signal.SIGINT)
            assert process.finish().status in (0, -signal.SIGINT)
        assert list(ann.folder.glob(".cypher-*")) == []
        remove(ann, "note5.gpg")
