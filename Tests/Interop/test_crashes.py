"""Each change to the store, cut short at every write, sync, rename and unlink, leaves it wholly old or wholly new."""

import json
import os
import shutil
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from conditions import Conditioned
from programs import LETTER, user_id

DRAFT, FINAL = b"draft " * 500, b"final " * 3000


def keys(user: Conditioned) -> list[tuple[list[str], bool]]:
    return sorted((key["userIDs"], key["hasSecret"]) for key in json.loads(user.run("list", "--json")))


def note(user: Conditioned) -> bytes:
    return user.run("vault", "get", "note")


def passphrase(user: Conditioned) -> str:
    """Which passphrase opens the store. It is left in the file `passphrase`."""
    if user.attempt("vault", "list").status == 0:
        return "old"
    shutil.copy(user.folder / "new-passphrase", user.folder / "passphrase")
    assert note(user) == DRAFT
    return "new"


def recovery(user: Conditioned) -> bool:
    """Whether the first recovery code still works. It is tried on a copy."""
    assert user.run("decrypt", "letter") == LETTER
    copy = user.copy(user.folder / "copy")
    outcome = copy.attempt("store", "recover", "--recovery-code-file", "code")
    assert outcome.status in (0, 67), outcome.errors
    return outcome.status == 0


@dataclass(frozen=True)
class Change:
    start: str
    line: str
    observe: Callable[[Conditioned], object]


CHANGES = {
    "set-up": Change("empty", "keygen Ann --no-passphrase", keys),
    "keygen": Change("device", "keygen Cy", keys),
    "import": Change("device", "import two-keys", keys),
    "delete": Change("device", "delete ANN --secret --yes", keys),
    "vault put": Change("device", "vault put note final --force", note),
    "recovery-code": Change("device", "store recovery-code --recovery-code-out new-code --yes", recovery),
    "passphrase": Change("standard", "store passphrase --new-passphrase-file new-passphrase", passphrase),
}


@pytest.fixture(scope="module")
def starts(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Conditioned]:
    users = {name: Conditioned(tmp_path_factory.mktemp(name)) for name in ["empty", "device", "standard"]}
    users["standard"].file("passphrase", b"herons")
    users["standard"].file("new-passphrase", b"egrets")
    for name, options in [("device", ["--no-passphrase"]), ("standard", [])]:
        key = users[name].run("keygen", user_id("Ann"), "--recovery-code-out", "code", *options).strip()
        users[name].file("fingerprint", key)
        users[name].run("encrypt", "-r", "Ann", "-o", "letter", stdin=LETTER)
        users[name].run("vault", "put", "note", stdin=DRAFT)
    two_keys = b"".join(users["empty"].run("sop", "generate-key", name) for name in ["Bob", "Cy"])
    for user in users.values():
        user.file("two-keys", two_keys)
        user.file("final", FINAL)
    return users


def words(change: Change, user: Conditioned) -> list[str]:
    return [(user.folder / "fingerprint").read_text() if word == "ANN" else word for word in change.line.split()]


def undisturbed(change: Change, start: Conditioned, folder: Path) -> Conditioned:
    user = start.copy(folder)
    user.attempt(*words(change, user), **user.fault("none", 0)).checked()
    return user


@pytest.mark.parametrize("fault", ["kill", "EIO", "ENOSPC"])
@pytest.mark.parametrize("name", CHANGES)
def test_the_store_is_old_or_new(starts: dict[str, Conditioned], tmp_path: Path, name: str, fault: str) -> None:
    change = CHANGES[name]
    start = starts[change.start]
    whole = undisturbed(change, start, tmp_path / "new")
    old, new = change.observe(start.copy(tmp_path / "old")), change.observe(whole)
    assert old != new

    def cut_short(at: int) -> bool | None:
        """Whether the store is new. None if this run made fewer calls: the layout of the pages is random."""
        user = start.copy(tmp_path / str(at))
        outcome = user.attempt(*words(change, user), **user.fault(fault, at))
        if len(user.calls()) <= at:
            return None
        where = f"{fault} at {at}, {user.calls()[at]}: exit {outcome.status}, {outcome.errors}"
        state = change.observe(user)
        if fault == "kill":
            assert outcome.status == -signal.SIGKILL, where
            assert state in (old, new), where
        else:
            assert outcome.status in (0, 1), where
            assert state == (new if outcome.status == 0 or "has been changed" in outcome.errors else old), where
        if change.start == "empty" and state == old:
            user.run(*words(change, user))
        check = user.attempt("store", "check")
        assert check.status == 0, where + check.errors
        shutil.rmtree(user.folder)
        return state == new

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(cut_short, range(len(whole.calls()))))
    while results[-1] is not None:
        results.append(cut_short(len(results)))
    assert {False, True} <= set(results)


@pytest.mark.parametrize("name", CHANGES)
def test_all_is_synced_before_the_commit(starts: dict[str, Conditioned], tmp_path: Path, name: str) -> None:
    """A killed process keeps its unsynced writes, and a power cut does not. So the order of the calls is checked."""
    user = undisturbed(CHANGES[name], starts[CHANGES[name].start], tmp_path / "new")
    database, journal = user.home / "store/store.db", user.home / "store/store.db-journal"
    # The library does not see the sync of the folder that holds the home.
    unsynced: set[Path] = set()
    for call, path in user.calls():
        if call == "rename" or (call, path) == ("unlink", journal):
            assert unsynced <= {user.folder, path.parent}, (call, path)
        if (call, path) == ("write", database):
            assert journal not in unsynced
        if call == "sync":
            unsynced.discard(path)
        else:
            unsynced.add(path if call == "write" else path.parent)
    assert unsynced <= {user.folder}
