"""The store's files under many processes, without the right to write, and after something is deleted."""

import json
import os
import shutil
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from conditions import NOBODY, Conditioned, unprivileged
from programs import LETTER, Outcome, Process, execute
from store_format import StoreFiles


def at_once(user: Conditioned, lines: list[str]) -> list[Outcome]:
    with ThreadPoolExecutor(len(lines)) as pool:
        return list(pool.map(lambda line: user.attempt(*line.split(), stdin=line.encode()), lines))


def test_rivals_set_up_one_store_and_lose_nothing(tmp_path: Path) -> None:
    user = Conditioned(tmp_path)
    keygens = [f"keygen user{n} --no-passphrase --recovery-code-out code{n}" for n in range(12)]
    puts = [f"vault put item{n} --no-passphrase" for n in range(12)]
    outputs = [outcome.checked() for outcome in at_once(user, keygens + puts + ["list", "vault list"] * 4)]
    assert {key["fingerprint"] for key in json.loads(user.run("list", "--json"))} == {
        output.decode().strip() for output in outputs[:12]
    }
    assert [user.run("vault", "get", f"item{n}").decode() for n in range(12)] == puts
    assert len(list(tmp_path.glob("code*"))) <= 1
    assert len(list(user.home.glob("device/*"))) == 1
    user.run("store", "check")


def test_one_rival_gets_a_name(tmp_path: Path) -> None:
    user = Conditioned(tmp_path)
    lines = [f"vault put name --no-passphrase --keep {n}d" for n in range(1, 13)]
    statuses = [outcome.status for outcome in at_once(user, lines)]
    assert sorted(statuses) == [0] + [59] * 11
    assert user.run("vault", "get", "name").decode() == lines[statuses.index(0)]


def test_writers_during_reseals_are_kept_or_refused(tmp_path: Path) -> None:
    user = Conditioned(tmp_path)
    user.keygen("Ann")
    kinds = ["vault put item{0}", "keygen user{0}", "store recovery-code --yes --recovery-code-out code{0}", "list"]
    lines = [kind.format(n) for n in range(8) for kind in kinds]
    outcomes = dict(zip(lines, at_once(user, lines), strict=True))
    assert all(outcome.status == 0 or "meanwhile" in outcome.errors for outcome in outcomes.values()), outcomes
    for n in range(8):
        assert (user.attempt("vault", "get", f"item{n}").status == 0) == (outcomes[kinds[0].format(n)].status == 0)
        assert (user.attempt("sign", "--key", f"user{n}").status == 0) == (outcomes[kinds[1].format(n)].status == 0)
    assert len(list(user.home.glob("device/*"))) == 1
    user.run("store", "check")


def test_a_read_only_home_is_read_and_not_written() -> None:
    with unprivileged() as user:
        user.keygen("Ann")
        user.run("vault", "put", "note", stdin=LETTER)
        user.run("vault", "put", "brief", "--keep", "1s", stdin=LETTER)
        execute(["chmod", "-R", "a-w", user.folder]).checked()
        time.sleep(1)
        before = {path: path.read_bytes() for path in user.home.glob("*/*")}

        assert (
            user.run("decrypt", "--signer", "Ann", stdin=user.run("encrypt", "-r", "Ann", "--sign", stdin=LETTER))
            == LETTER
        )
        for line in ["list", "show Ann", "export Ann", "store status", "store check", "vault list"]:
            user.run(*line.split())
        assert user.run("vault", "get", "note") == LETTER
        user.attempt("vault", "get", "brief").assert_refused(61)
        for line in ["keygen Bob", "vault put other", "vault delete note --yes", "vault purge"]:
            user.attempt(*line.split()).assert_refused(1, "read-only")
        assert {path: path.read_bytes() for path in user.home.glob("*/*")} == before


def records(user: Conditioned) -> set[bytes]:
    with closing(sqlite3.connect(user.home / "store/store.db")) as database:
        return {body for (body,) in database.execute("SELECT body FROM records WHERE name != CAST('header' AS BLOB)")}


@pytest.mark.parametrize(
    "line",
    [
        "delete {key} --secret --yes",
        "vault delete note --yes",
        "vault put note --force",
        "store recovery-code --yes --recovery-code-out code",
    ],
)
def test_what_is_removed_is_overwritten(tmp_path: Path, line: str) -> None:
    """The process is stopped before it commits, so that its journal can be opened and read once it is unlinked."""
    user = Conditioned(tmp_path)
    words = line.format(key=user.keygen("Ann")).split()
    user.run("vault", "put", "note", stdin=bytes(300_000))
    before = records(user)
    old_files = {path: path.open("rb") for path in user.home.glob("*/*")}
    old_secret = next(user.home.glob("device/*")).read_bytes()
    journal = user.home / "store/store.db-journal"

    with Process(user.line(*words, **user.fault("stop", 0) | {"FAULT_UNDER": user.home / "store/store.db"})) as process:
        process.stdin.close()
        assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
        old_files[journal] = journal.open("rb")
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0

    left = {}
    for path, file in old_files.items():
        with file:
            left[path] = file.read()
    assert len(left[journal]) > 4096
    assert not any(left[journal])
    everything = b"".join(left.values())
    assert (old_secret in everything) == (words[0] != "store")

    def traces(bodies: set[bytes]) -> int:
        return sum(body[at : at + 16] in everything for body in bodies for at in range(0, len(body) - 15, 1000))

    after = records(user)
    assert before - after
    assert traces(before - after) == 0
    assert traces(after) > 0


def test_the_journal_of_a_process_that_died_is_overwritten(tmp_path: Path) -> None:
    user = Conditioned(tmp_path / "first")
    user.run("vault", "put", "note", "--no-passphrase", stdin=LETTER)
    trial, words = user.copy(tmp_path / "trial"), ["vault", "delete", "note", "--yes"]
    trial.attempt(*words, **trial.fault("none", 0)).checked()
    first_page = trial.calls().index(("write", trial.home / "store/store.db"))
    assert user.attempt(*words, **user.fault("kill", first_page + 1)).status == -signal.SIGKILL

    with (user.home / "store/store.db-journal").open("rb", buffering=0) as journal:
        assert any(journal.read())
        assert user.run("vault", "get", "note") == LETTER
        journal.seek(0)
        assert not any(journal.read())


def test_a_linked_database_has_its_journal_overwritten_and_is_reset(tmp_path: Path) -> None:
    user = Conditioned(tmp_path)
    user.run("vault", "put", "note", "--no-passphrase", stdin=LETTER)
    link, target = user.home / "store/store.db", user.home / "elsewhere.db"
    link.rename(target)
    link.symlink_to(target)
    user.attempt("vault", "delete", "note", "--yes", **user.fault("none", 0)).checked()
    assert ("write", user.home / "elsewhere.db-journal (deleted)") in user.calls()
    with target.open("rb") as old:
        user.run("store", "reset", "--yes")
        assert not any(old.read())
    assert {path.name for path in user.home.rglob("*")} == {"store", "device"}


@pytest.mark.parametrize("name", ["store.db", "store.draft", "store.db-journal"])
def test_a_reset_follows_no_link_to_another_file(tmp_path: Path, name: str) -> None:
    user = Conditioned(tmp_path)
    user.keygen("Ann")
    (user.home / "store" / name).unlink(missing_ok=True)
    (user.home / "store" / name).symlink_to(user.file("letter", LETTER))
    user.run("store", "reset", "--yes")
    assert (list(user.home.glob("store/*")), (tmp_path / "letter").read_bytes()) == ([], LETTER)


def test_a_write_ends_wal_mode(tmp_path: Path) -> None:
    user = Conditioned(tmp_path)
    user.run("vault", "put", "note", "--no-passphrase", stdin=LETTER)
    StoreFiles(user.home).execute("PRAGMA journal_mode = WAL")
    user.attempt("vault", "delete", "note", "--yes", **user.fault("none", 0)).checked()
    assert ("write", user.home / "store/store.db-wal") not in user.calls()
    assert ("write", user.home / "store/store.db-journal (deleted)") in user.calls()
    assert StoreFiles(user.home).execute("PRAGMA journal_mode") == [("delete",)]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act in another user's home")
def test_what_root_changes_stays_the_owners() -> None:
    with unprivileged() as user:
        root = Conditioned(user.folder)
        user.file("passphrase", b"herons")
        user.run("vault", "put", "note", "--recovery-code-out", "code", stdin=LETTER)
        root.run("store", "passphrase", "--new-passphrase-file", "passphrase")
        assert user.run("vault", "get", "note") == LETTER

        shutil.rmtree(user.home / "device")
        StoreFiles(user.home).execute("CREATE TABLE more (anything)")
        root.run("store", "recover", "--recovery-code-file", "code", "--new-passphrase-file", "passphrase")
        assert {path.stat().st_uid for path in user.home.rglob("*")} == {NOBODY}
        assert user.run("vault", "get", "note") == LETTER
