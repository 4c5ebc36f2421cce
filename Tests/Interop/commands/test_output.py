"""Where data goes, and what is left when it cannot get there."""

import signal

import pytest

from programs import Cypher


@pytest.fixture(autouse=True)
def letter(ann: Cypher, key: str) -> None:
    ann.run("encrypt", ann.file("plain", b"hello\n"), "-r", key, "-o", "letter")


def test_an_existing_file_is_kept_unless_forced_and_the_work_succeeds(ann: Cypher) -> None:
    ann.file("kept", b"old")
    ann.attempt("decrypt", "letter", "-o", "kept").assert_error(59, "--force")
    ann.attempt("decrypt", "plain", "-o", "kept", "--force").assert_error(41)
    assert ann.read("kept") == b"old"
    ann.run("decrypt", "letter", "-o", "kept", "--force")
    assert (ann.read("kept"), ann.permissions("kept")) == (b"hello\n", 0o600)


def test_an_input_is_never_the_output(ann: Cypher) -> None:
    ann.shell("ln plain hard; ln -s plain soft; cypher export Ann -o cert").checked()
    before = ann.snapshot()
    for line in [
        "cypher encrypt -r Ann plain -fo plain",
        "cypher encrypt -r Ann plain -fo hard",
        "cypher sign plain -fo soft",
        "cypher sign -fo plain < plain",
        "cypher sign plain >> plain",
        "cypher encrypt -R cert plain -fo cert",
        "cypher decrypt letter --signer-file cert -fo cert",
        "cypher decrypt letter --password-file plain -fo plain",
        "cypher export Ann -fo home/store/store.db",
        "cypher export Ann --passphrase-file plain -fo plain",
        "CYPHER_PASSPHRASE_FILE=plain cypher decrypt letter -fo plain",
    ]:
        assert ann.shell(line).status == 83, line
    assert ann.snapshot() == before


def test_secrets_and_plaintext_are_private_whatever_the_umask(ann: Cypher) -> None:
    script = """set -e; umask 022
        cypher decrypt letter -o opened
        cypher export Ann --revocation -o revocation
        cypher export Ann --secret --password-file plain -o secret
        cypher export Ann -o certificate
        cypher sign --inline plain | cypher verify -o verified"""
    ann.shell(script).checked()
    assert [ann.permissions(name) for name in ["opened", "revocation", "secret", "verified"]] == [0o600] * 4
    assert ann.permissions("certificate") == 0o644


def test_an_argument_that_is_not_utf8_is_refused_rather_than_altered(ann: Cypher) -> None:
    before = ann.snapshot()
    ann.shell(r"cypher decrypt letter -o $'caf\xE9'").assert_error(1, "UTF-8")
    ann.shell(r"cypher decrypt $'caf\xE9'").assert_error(1, "UTF-8")
    ann.shell(r"cypher keygen $'Ren\xE9'").assert_error(37, "UTF-8")
    assert ann.snapshot() == before
    ann.run("decrypt", "letter", "-o", "caf\ufffd")


def test_the_name_or_an_option_chooses_armor(ann: Cypher) -> None:
    armored, binary = ["a.asc", "b.gpg --armor"], ["a.gpg", "a.pgp", "a.sig", "b.asc --binary"]
    for line in armored + binary:
        name, *options = line.split()
        ann.run("encrypt", "plain", "-r", "Ann", "-o", name, *options)
        assert ann.read(name).startswith(b"-----BEGIN") == (line in armored)
        assert ann.run("decrypt", name) == b"hello\n"


def test_a_fifo_or_a_device_is_written_in_place(ann: Cypher) -> None:
    line = "mkfifo fifo; timeout 20 cat fifo & cypher decrypt letter -fo fifo && wait $! && test -p fifo"
    assert ann.shell(line).checked() == b"hello\n"
    assert ann.shell("cypher decrypt letter -o /dev/stdout | cat").checked() == b"hello\n"
    ann.shell("cypher decrypt letter -o /dev/null && test -c /dev/null").checked()


def test_an_output_that_fails_leaves_no_file_and_an_unchanged_store(ann: Cypher) -> None:
    ann.shell("head -c 3000000 /dev/zero | tee large | cypher encrypt -r Ann -o large.pgp").checked()
    files, keys = ann.entries(), ann.json("list")
    for line in [
        "cypher decrypt letter -o /dev/full",
        "cypher encrypt -r Ann large > /dev/full",
        "cypher list > /dev/full",
        "cypher keygen Bob > /dev/full",
        "cypher revoke Ann --yes > /dev/full",
        "cypher export Ann --secret --password-file plain > /dev/full",
        "cypher keygen Bob >&-",
        "ulimit -f 100; cypher decrypt large.pgp -o opened",
        "ulimit -f 100; cypher encrypt -r Ann large -o sealed",
        "ulimit -f 1; cypher keygen Bob",
        "cypher decrypt large.pgp | true",
        "cypher encrypt -r Ann large | true",
    ]:
        ann.shell(line).assert_error(1)
        assert (ann.json("list"), ann.entries()) == (keys, files), line


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_partial_file(ann: Cypher, number: int) -> None:
    before = ann.snapshot()
    with ann.start("encrypt", "-r", "Ann", "-o", "partial") as encrypt:
        # This is more than a pipe holds, so the work is under way when the call returns.
        encrypt.send(bytes(4 << 20))
        encrypt.send_signal(number)
        assert encrypt.finish().status == -number
    assert ann.snapshot() == before
