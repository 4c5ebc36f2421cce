"""Each change to the store, cut short at every write, sync, rename and unlink, leaves it wholly old or wholly new."""

import itertools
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
from store_format import StoreFiles
from store_owners import Owner

DRAFT, FINAL = b"draft " * 500, b"final " * 3000
KILL = ("kill",)


def keys(user: Conditioned) -> list[tuple[list[str], bool]]:
    return sorted((key["userIDs"], key["hasSecret"]) for key in json.loads(user.run("list", "--json")))


def protection(user: Conditioned) -> dict[str, object]:
    """How the store is protected. If there is one, its key and its note must open."""
    status = json.loads(user.run("store", "status", "--json"))
    if status["exists"]:
        assert (user.run("decrypt", "letter"), note(user)) == (LETTER, DRAFT)
    return {name: status[name] for name in ["mode", "enclave", "recoveryCode", "privacyLock"]}


def first_keys(user: Conditioned) -> object:
    """None without a store, which is not the same as an empty one."""
    return keys(user) if json.loads(user.run("store", "status", "--json"))["exists"] else None


def is_recovered(user: Conditioned) -> bool:
    """If not, the code must still do it."""
    opens = user.attempt("list").status == 0
    if not opens:
        user.run("store", "recover", "--recovery-code-file", "code")
    assert user.run("decrypt", "letter") == LETTER
    return opens


def is_tagged(user: Conditioned) -> bool:
    """The header is read once `list` has undone a half-made change, and before the passphrase migrates it."""
    user.run("list")
    header = StoreFiles(user.home).header
    assert user.run("decrypt", "universal.asc") == LETTER
    return bool(header.tag)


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
    faults: tuple[str, ...] = ("kill", "EIO", "ENOSPC")
    # Of a run of writes to one file, only the first is then cut short.
    is_sparse: bool = False


CHANGES = {
    "set-up": Change("empty", "keygen Ann --no-passphrase", first_keys),
    "first import": Change("empty", "import two-certificates", first_keys),
    "keygen": Change("device", "keygen Cy", keys),
    "import": Change("device", "import two-keys", keys),
    "delete": Change("device", "delete ANN --secret --yes", keys),
    "vault put": Change("device", "vault put note final --force", note),
    "recovery-code": Change("device", "store recovery-code --recovery-code-out new-code --yes", recovery),
    "recover": Change("stranded", "store recover --recovery-code-file code", is_recovered, ("kill", "EIO")),
    "salvage": Change("damaged", "store recover --recovery-code-file code", is_recovered, ("kill", "EIO"), True),
    "reset": Change("device", "store reset --yes", protection, KILL),
    # These write as the reseals above do, and each trial stretches a passphrase several times.
    "passphrase": Change("standard", "store passphrase --new-passphrase-file new-passphrase", passphrase, KILL),
    "migration": Change("untagged", "decrypt universal.asc", is_tagged, KILL, True),
    "mode": Change("device", "store mode high --yes --new-passphrase-file new-passphrase", protection, KILL, True),
    "privacy lock": Change("standard", "config set privacy-lock on", protection, KILL, True),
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
    users["stranded"] = users["device"].copy(tmp_path_factory.mktemp("stranded") / "copy")
    shutil.rmtree(users["stranded"].home / "device")
    users["damaged"] = users["stranded"].copy(tmp_path_factory.mktemp("damaged") / "copy")
    StoreFiles(users["damaged"].home).execute("CREATE TABLE more (anything)")
    users["untagged"] = Owner.of_sample("store-1-standard", tmp_path_factory.mktemp("untagged"))
    two_keys = b"".join(users["empty"].run("sop", "generate-key", name) for name in ["Bob", "Cy"])
    users["empty"].file("two-certificates", users["empty"].run("sop", "extract-cert", stdin=two_keys))
    for name in ["passphrase", "new-passphrase"]:
        users["device"].file(name, b"egrets")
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


@pytest.mark.parametrize(("name", "fault"), [(name, fault) for name in CHANGES for fault in CHANGES[name].faults])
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
        if not (user.home / "store/store.db").exists():
            user.keygen("Dee")
        check = user.attempt("store", "check")
        assert check.status == 0, where + check.errors
        shutil.rmtree(user.folder)
        return state == new

    calls = whole.calls()
    places = [at for at, call in enumerate(calls) if not (change.is_sparse and at > 0 and call == calls[at - 1])]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(cut_short, places))
    further = itertools.count(len(calls))
    while results[-1] is not None:
        results.append(cut_short(next(further)))
    assert {False, True} <= set(results)


@pytest.mark.parametrize("name", CHANGES)
def test_all_is_synced_before_the_commit(starts: dict[str, Conditioned], tmp_path: Path, name: str) -> None:
    """A killed process keeps its unsynced writes, and a power cut does not. So the order of the calls is checked."""
    user = undisturbed(CHANGES[name], starts[CHANGES[name].start], tmp_path / "new")
    database, journal = user.home / "store/store.db", user.home / "store/store.db-journal"
    # The library does not see the sync of the folder that holds the home.
    unsynced: set[Path] = set()
    for call, path in user.calls():
        if call == "rename" and path.suffix == ".secret":
            assert path.parent not in {file.parent for file in unsynced}
        elif call == "rename" or (call, path) == ("unlink", journal):
            assert unsynced <= {user.folder, path.parent}, (call, path)
        if (call, path) == ("write", database):
            assert journal not in unsynced
        if call == "sync":
            unsynced.discard(path)
        else:
            unsynced.add(path if call == "write" else path.parent)
    assert unsynced <= {user.folder}
