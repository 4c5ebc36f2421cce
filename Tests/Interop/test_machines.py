"""Machines with few threads, few descriptors, little memory or unusual mounts, and commands that are terminated."""

import os
import select
import signal
import socket
import struct
from collections.abc import Iterator
from pathlib import Path

import pytest

from chips import emulated_tpm
from conditions import Conditioned, library, unprivileged
from programs import LETTER, Outcome, Process, Word
from relays import closed_port

MEBIBYTE = 1 << 20
# It is long enough for the stages that run on threads.
LONG = LETTER * 40_000


@pytest.fixture
def ann(tmp_path: Path) -> Conditioned:
    user = Conditioned(tmp_path)
    user.keygen("Ann")
    user.file("long", LONG)
    user.run("encrypt", "-r", "Ann", "--sign", tmp_path / "long", "-o", "message")
    return user


def limited(user: Conditioned, limit: str, *words: Word, **variables: Word) -> Outcome:
    """The limit is set last, so that it holds for cypher alone."""
    limiter = Conditioned(user.folder, Path("prlimit"))
    limiter.wrappers = user.wrappers
    return limiter.attempt(limit, user.program, *words, **variables)


def sweep(user: Conditioned, limits: list[str], words: list[str], shortage: str) -> None:
    """Under each of the falling limits, the command writes the whole file `out`, or names the shortage and leaves
    nothing. That ends where the system cannot load the program."""
    before, statuses = set(user.folder.iterdir()), []
    for limit in limits:
        outcome = limited(user, limit, *words, "-o", "out")
        if outcome.status == 127:
            break
        statuses.append(outcome.status)
        if outcome.status == 0:
            out = user.folder / "out"
            assert LONG in (out.read_bytes(), user.attempt("decrypt", out).output), limit
            out.unlink()
        else:
            outcome.assert_refused(1, shortage)
        assert set(user.folder.iterdir()) == before, limit
    assert (statuses[0], statuses[-1]) == (0, 1)
    assert user.run("decrypt", "--signer", "Ann", "message") == LONG


WORK = [["decrypt", "--signer", "Ann", "message"], ["encrypt", "-r", "Ann", "--sign", "long"]]


@pytest.mark.parametrize("words", WORK, ids=lambda words: words[0])
def test_few_descriptors_are_enough_or_are_named(ann: Conditioned, words: list[str]) -> None:
    sweep(ann, [f"--nofile={count}" for count in range(16, 2, -1)], words, "too many open files")


@pytest.mark.parametrize("kind", ["as", "data"])
@pytest.mark.parametrize("words", WORK, ids=lambda words: words[0])
def test_little_memory_is_enough_or_is_named(ann: Conditioned, kind: str, words: list[str]) -> None:
    # Bisection finds the least that the program starts with, since that depends on the build.
    low, high = 0, 256 * MEBIBYTE
    while high - low > 4096:
        middle = (low + high) // 2
        low, high = (low, middle) if limited(ann, f"--{kind}={middle}", "--version").status == 0 else (middle, high)
    sizes = [256 * MEBIBYTE, *(high + step * step * 24_576 for step in range(30, -1, -1))]
    sweep(ann, [f"--{kind}={size}" for size in sizes], words, "memory")


def test_a_passphrase_needs_no_second_thread() -> None:
    with unprivileged() as user:
        user.file("passphrase", b"herons").chmod(0o644)
        user.run("keygen", "Ann")
        user.file("message", user.run("encrypt", "-r", "Ann", stdin=LONG)).chmod(0o644)
        for count in range(1, 6):
            assert limited(user, f"--nproc={count}", "decrypt", "message").checked() == LONG
        limited(user, "--nproc=1", "selftest", TMPDIR=user.folder).assert_refused(1, "ulimit -u")
        assert list(user.folder.glob("cypher-*")) == []


def test_a_lack_of_descriptors_is_not_blamed_on_the_server_or_the_build(ann: Conditioned) -> None:
    with closed_port() as address:
        words = ["fetch", "bob@example.org", "--via", "keyserver", "--keyserver", f"http://{address}"]
        outcomes = [limited(ann, f"--nofile={count}", *words) for count in range(4, 7)]
        assert "too many open files" not in limited(ann, "--nofile=32", *words).errors
    for outcome in [*outcomes, limited(ann, "--nofile=6", "selftest")]:
        outcome.assert_refused(1, "too many open files")


def test_without_proc_only_the_helpers_are_out_of_reach(ann: Conditioned) -> None:
    mounts = {"LD_PRELOAD": library("mounts"), "CYPHER_TPM_TCTI": "device:absent"}
    ann.attempt("decrypt", "message", "-o", "out", **mounts).checked()
    assert (ann.folder / "out").read_bytes() == LONG
    for words in [["log", "audit"], ["store", "enclave", "tpm", "--yes"], ["git", "setup"]]:
        ann.attempt(*words, **mounts).assert_refused(1, "/proc is not mounted")


def test_a_mounted_file_is_named_and_kept(ann: Conditioned) -> None:
    bound, before = ann.file("bound", b"old"), set(ann.folder.iterdir())
    outcome = ann.attempt("decrypt", "message", "-o", "bound", "--force", LD_PRELOAD=library("mounts"))
    outcome.assert_refused(1, "bound: it is a mount point")
    assert (bound.read_bytes(), set(ann.folder.iterdir())) == (b"old", before)


@pytest.fixture
def tpm(tmp_path: Path) -> Iterator[Path]:
    with emulated_tpm(tmp_path / "chip") as server:
        yield server


def ask(tpm: Path, command: bytes) -> bytes:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(tpm))
        connection.sendall(command)
        return connection.recv(4096)


def loaded_objects(tpm: Path) -> int:
    """Counts the transient handles with TPM2_GetCapability."""
    reply = ask(tpm, struct.pack(">HIIIII", 0x8001, 22, 0x17A, 1, 0x8000_0000, 8))
    return int.from_bytes(reply[15:19], "big")


def relay(listener: socket.socket, tpm: Path, process: Process) -> Iterator[None]:
    """Passes on one command at each step, until the process and its helper have closed standard error."""
    while process.stderr not in select.select([listener, process.stderr], [], [])[0] or process.stderr.read1():
        if select.select([listener], [], [], 0)[0]:
            with listener.accept()[0] as connection:
                if command := connection.recv(4096):
                    connection.sendall(ask(tpm, command))
                    yield


def test_little_memory_leaves_nothing_loaded_in_the_tpm(ann: Conditioned, tpm: Path) -> None:
    tcti = f"swtpm:path={tpm}"
    ann.attempt("store", "enclave", "tpm", "--yes", CYPHER_TPM_TCTI=tcti).checked()
    for size in [*range(2 * MEBIBYTE, 4 * MEBIBYTE, 64 << 10), 256 * MEBIBYTE]:
        outcome = limited(ann, f"--data={size}", "store", "check", CYPHER_TPM_TCTI=tcti)
        assert loaded_objects(tpm) == 0, size
    outcome.checked()


def test_a_terminated_command_leaves_nothing_loaded_in_the_tpm(ann: Conditioned, tpm: Path) -> None:
    ann.attempt("store", "enclave", "tpm", "--yes", CYPHER_TPM_TCTI=f"swtpm:path={tpm}").checked()
    front = tpm.with_name("front")
    front.with_suffix(".ctrl").symlink_to(tpm.with_suffix(".ctrl"))
    line = ann.line("store", "check", CYPHER_TPM_TCTI=f"swtpm:path={front}")
    with socket.create_server(str(front), family=socket.AF_UNIX) as listener, Process(line) as process:
        steps = relay(listener, tpm, process)
        assert any(loaded_objects(tpm) > 0 for _ in steps)
        os.killpg(process.pid, signal.SIGTERM)
        list(steps)
        assert process.wait() == -signal.SIGTERM
    assert loaded_objects(tpm) == 0
    assert ann.attempt("decrypt", "message", CYPHER_TPM_TCTI=f"swtpm:path={tpm}").checked() == LONG
