"""`cypher store`, `unlock` and `lock`, and the sample stores that every later version must open."""

import re
import shutil
import time

import pytest

from conditions import kernel_key
from programs import FIXTURES, LETTER, Cypher, Terminal, flipped
from store_owners import Owner

SAMPLES = sorted(path.name for path in FIXTURES.glob("store-*"))


def test_a_replaced_passphrase_or_code_opens_nothing(owner: Owner) -> None:
    change = ["store", "passphrase", "--new-passphrase-file", "other"]
    owner.attempt(*change, "--passphrase-file", "other").assert_error(67, "wrong")
    owner.attempt("store", "passphrase").assert_error(67, "--new-passphrase-file")
    owner.run(*change)
    owner.decrypt().assert_error(67)

    renew = ["store", "recovery-code", "--passphrase-file", "other"]
    owner.attempt(*renew).assert_error(19, "--recovery-code-out")
    owner.run(*renew, "--recovery-code-out", "second")
    owner.recover_to_other().assert_error(67, "recovery code is wrong")
    owner.recover_to_other(code="second").checked()
    assert owner.decrypt("--passphrase-file", "other").checked() == LETTER
    assert sum(name.endswith(".secret") for name in owner.entries()) == 1


def test_the_high_mode_wants_a_backup_or_a_yes(owner: Owner) -> None:
    key, status = owner.describe("Ann")["fingerprint"], owner.without_passphrase.status
    assert status()["notBackedUp"] == [key]
    owner.attempt("store", "mode", "high").assert_error(19, "never been backed up", key)
    owner.attempt("store", "mode", "high", "--recovery-code-out", "second").assert_error(83)
    owner.export_secret(key)
    assert status()["notBackedUp"] == []
    owner.run("store", "mode", "high")
    assert (status()["mode"], status()["recoveryCode"]) == ("high", False)
    owner.recover_to_other().assert_error(67, "no recovery code")
    owner.attempt("store", "recovery-code", "--recovery-code-out", "second").assert_error(83)
    owner.attempt("unlock").assert_error(83, "every time")

    owner.run("store", "mode", "standard", "--recovery-code-out", "second")
    assert owner.decrypt().checked() == LETTER
    owner.recover_to_other(code="second").checked()


def test_the_device_mode_is_entered_with_the_passphrase_and_left_with_a_new_one(owner: Owner) -> None:
    owner.without_passphrase.attempt("store", "mode", "device").assert_error(67)
    owner.run("store", "mode", "device")
    assert owner.without_passphrase.decrypt().checked() == LETTER
    owner.attempt("store", "passphrase").assert_error(83, "store mode standard")
    assert "never locked" in owner.notes("unlock")
    owner.attempt("store", "mode", "high", "--yes").assert_error(67, "--new-passphrase-file")
    owner.run("store", "mode", "standard", "--new-passphrase-file", "other")
    owner.without_passphrase.decrypt().assert_error(67)
    assert owner.decrypt("--passphrase-file", "other").checked() == LETTER
    assert owner.without_passphrase.status()["recoveryCode"] is True


def test_check_names_what_is_damaged(owner: Owner) -> None:
    assert owner.notes("store", "check") == "The store is sound.\n"
    assert "not opened" in owner.without_passphrase.notes("store", "check")
    whole = owner.read("home/store/store.db")
    owner.file("home/store/store.db", flipped(whole, whole.index(b"software")))
    owner.attempt("store", "check").assert_error(41, "the header", "store reset")


def test_check_warns_of_files_that_others_can_read(owner: Owner) -> None:
    owner.shell("chmod -R a+rX home/device").checked()
    assert f"chmod -R go= {owner.home}/device" in owner.notes("store", "check")


def test_status_notices_that_the_whole_folder_has_gone(owner: Owner) -> None:
    assert owner.notes("store", "status") == ""
    shutil.rmtree(owner.home / "store")
    assert "has a device secret" in owner.notes("store", "status")


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_a_first_key_that_cannot_be_announced_makes_no_store(bob: Cypher, redirection: str) -> None:
    bob.shell(f"cypher keygen Bob --no-passphrase --recovery-code-out code {redirection}").assert_error(1)
    assert bob.entries() == []


def test_a_reset_asks_twice(owner: Owner, terminal: Terminal) -> None:
    owner.attempt("store", "reset").assert_error(19, "--yes", "never been backed up")
    for word, status in [("yes", 1), ("erase", 0)]:
        assert owner.without_passphrase.status()["exists"] is True
        with owner.without_passphrase.start("store", "reset", on=terminal) as reset:
            terminal.answer("[y/N] ", "y")
            terminal.answer("to go ahead: ", word)
            assert reset.finish().status == status
    assert [name for name in owner.entries() if name.startswith("home/")] == ["home/device", "home/store"]
    assert owner.without_passphrase.status()["exists"] is False
    owner.attempt("store", "check").assert_error(61)
    assert "no store" in owner.notes("store", "reset")


def test_a_lost_database_is_missed_even_if_its_mark_was_once_lost(owner: Owner) -> None:
    (owner.home / "store/store.mark").unlink()
    owner.run("config", "set", "encrypt-to-self", "on")
    (owner.home / "store/store.db").unlink()
    owner.attempt("list").assert_error(41, "missing")


@pytest.mark.parametrize("harm", ["rm", "truncate --size 100"])
def test_a_damaged_store_can_be_reset(owner: Owner, harm: str) -> None:
    owner.shell(f"{harm} home/store/store.db").checked()
    owner.attempt("store", "status").assert_error(41)
    owner.run("store", "reset", "--yes")
    owner.run("keygen", "Bob")
    assert len(owner.json("list")) == 1


def cached(owner: Owner) -> bytes | None:
    """Returns what the kernel keyring holds for the owner's store. Each such key expires by itself."""
    folder = (owner.home / "store").stat()
    return kernel_key(f"cypher:{folder.st_dev}:{folder.st_ino}")


@pytest.mark.usefixtures("kernel_keyring")
def test_unlock_serves_one_store_until_lock(owner: Owner) -> None:
    owner.attempt("unlock", "--for", "0s").assert_error(37)
    owner.attempt("unlock", "--passphrase-file", "other").assert_error(67)
    owner.without_passphrase.decrypt().assert_error(67)
    owner.run("unlock", "--for", "60s")
    assert owner.without_passphrase.decrypt().checked() == LETTER
    assert owner.without_passphrase.status()["unlocked"] is True
    assert len(cached(owner)) == 32 + 32
    assert b"herons" not in cached(owner)
    owner.decrypt("--passphrase-file", "other").assert_error(67)
    owner.shell("cp -a home copy").checked()
    owner.without_passphrase.decrypt("--home", "copy").assert_error(67)
    owner.run("lock")
    owner.without_passphrase.decrypt().assert_error(67)
    assert "was not unlocked" in owner.notes("lock")


@pytest.mark.usefixtures("kernel_keyring")
def test_the_last_unlock_sets_the_end(owner: Owner) -> None:
    owner.run("unlock", "--for", "60s")
    owner.run("unlock", "--for", "1s")
    deadline = time.monotonic() + 30
    while cached(owner) and time.monotonic() < deadline:
        time.sleep(0.1)
    owner.without_passphrase.decrypt().assert_error(67)


@pytest.mark.usefixtures("kernel_keyring")
def test_the_cache_changes_nothing_and_ends_with_a_change(owner: Owner) -> None:
    owner.run("unlock", "--for", "60s")
    for line in ["unlock", "store mode device", "store passphrase", "store enclave tpm"]:
        owner.without_passphrase.attempt(*line.split()).assert_error(67, "--passphrase-file")
    owner.run("store", "recovery-code", "--recovery-code-out", "second")
    assert cached(owner) is None
    owner.run("unlock", "--for", "60s")
    owner.run("store", "reset", "--yes")
    assert cached(owner) is None


def private_copy(sample: str, person: Cypher) -> Owner:
    """Copies a sample, and gives it the permissions that git does not keep."""
    owner = Owner.of_sample(sample, person.folder)
    owner.shell("chmod -R go= .").checked()
    return owner


def assert_letters_open(owner: Owner) -> None:
    for line in ["decrypt universal.asc", "decrypt advanced.asc", "vault get kept"]:
        assert owner.run(*line.split()).endswith(b"Meet me at noon.\n")


@pytest.mark.usefixtures("key")
def test_the_present_format_has_its_samples(ann: Cypher) -> None:
    # SQLite keeps the user version in bytes 60 to 63.
    version = int.from_bytes(ann.read("home/store/store.db")[60:64], "big")
    assert {f"store-{version}-tagged-{mode}" for mode in ["device", "standard", "high"]} <= set(SAMPLES)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_opens_and_takes_a_new_key(ann: Cypher, sample: str) -> None:
    owner = private_copy(sample, ann)
    assert [key["hasSecret"] for key in owner.json("list")] == [True, True, False]
    assert_letters_open(owner)
    owner.run("encrypt", "-r", "bob@example.org")
    owner.run("keygen", "New")
    assert len(owner.json("list")) == 4
    assert owner.text("config", "get", "vault-keep") == "30d"
    assert owner.text("config", "get", "privacy-lock") == ("on" if sample.endswith("-high") else "off")
    assert re.search(r"expiring +0 bytes +\S+ +29\d\d-", owner.text("vault", "list"))
    owner.run("store", "check")


@pytest.mark.parametrize("sample", [name for name in SAMPLES if name.endswith("-standard")])
def test_a_sample_is_recovered_with_its_code(ann: Cypher, sample: str) -> None:
    owner = private_copy(sample, ann)
    shutil.rmtree(owner.home / "device")
    owner.file("passphrase", b"a new one")
    owner.recover().checked()
    assert_letters_open(owner)
