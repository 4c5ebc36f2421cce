"""Stores whose headers have no tag open as they are, and gain one with the first use of their passphrase."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cryptography.exceptions import InvalidTag

from chips import chip
from conditions import unprivileged
from programs import LETTER, PASSWORD, execute, user_id
from store_format import ROW, pack, recovery_field, unpack
from store_owners import STRANGERS_CODE, Owner, swap_recovery_key


@pytest.fixture
def owner(tmp_path: Path) -> Owner:
    return Owner.of_sample("store-1-standard", tmp_path)


@pytest.mark.parametrize("sample", ["store-1-standard", "store-1-high"])
def test_the_passphrase_brings_the_tag_and_changes_no_secret(tmp_path: Path, sample: str) -> None:
    owner = Owner.of_sample(sample, tmp_path)
    before, device_file = owner.files.with_device(PASSWORD).secret_keys(), owner.files.device_file
    assert not owner.files.header.tag
    assert owner.decrypt().checked() == LETTER
    assert owner.files.device_file == device_file
    assert owner.files.with_device(PASSWORD).secret_keys() == before
    assert owner.decrypt().errors == ""

    store = owner.files.with_device()
    swap_recovery_key(store)
    for tag in [store.header.tag, b""]:
        store.header.tag = tag
        store.write()
        owner.attempt("keygen", user_id("Cy")).assert_refused(41, "without the passphrase")


def test_nothing_is_migrated_without_the_right_passphrase(owner: Owner) -> None:
    before = owner.files.database.read_bytes()
    owner.run("list")
    owner.decrypt(CYPHER_PASSPHRASE_FILE="recovery-code").assert_refused(67)
    assert owner.files.database.read_bytes() == before


def test_commands_that_meet_in_the_migration_all_succeed(owner: Owner) -> None:
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: owner.decrypt().checked(), range(4))) == [LETTER] * 4


def test_a_read_only_store_opens_unmigrated(owner: Owner) -> None:
    with unprivileged() as user:
        shutil.copytree(owner.folder, user.folder, dirs_exist_ok=True)
        execute(["chmod", "-R", "a=rX", user.folder]).checked()
        outcome = user.attempt("decrypt", "universal.asc")
        assert (outcome.checked(), outcome.errors) == (LETTER, "")


def test_a_damaged_store_opens_unmigrated(owner: Owner) -> None:
    vault_key = owner.files.with_device().domain("vault key")
    owner.files.remove_record(vault_key.id(ROW, next(vault_key.rows())[0]))
    outcome = owner.decrypt()
    assert outcome.checked() == LETTER
    assert "could not be upgraded" in outcome.errors


def test_the_migration_seals_nothing_to_a_key_that_was_swapped_before(owner: Owner) -> None:
    store = owner.files.with_device()
    swap_recovery_key(store)
    store.write()
    assert "store recovery-code" in owner.decrypt().errors
    with pytest.raises(InvalidTag):
        owner.files.with_code(STRANGERS_CODE).secret_keys()
    owner.run("store", "recovery-code", "--recovery-code-out", "second")
    assert unpack(owner.files.header.recovery)[0] != STRANGERS_CODE.public
    assert owner.attempt("store", "status").errors == ""


@pytest.mark.parametrize("claimed_mode", [b"high", b"standard"])
def test_a_recovery_key_that_was_added_to_high_mode_is_removed(tmp_path: Path, claimed_mode: bytes) -> None:
    owner = Owner.of_sample("store-1-high", tmp_path)
    store = owner.files.with_device()
    swap_recovery_key(store)
    store.header.gate = pack(claimed_mode, *unpack(store.header.gate)[1:])
    store.write()
    outcome = owner.attempt("keygen", user_id("Cy"))
    assert (outcome.status, owner.files.header.recovery) == (0, b"")
    assert "has been removed" in outcome.errors
    assert not any(unpack(row)[3] for _, row in owner.files.with_device(PASSWORD).domain("secret keys").rows())


def test_a_short_code_outlasts_the_migration_and_a_reseal_and_says_what_it_found(owner: Owner) -> None:
    key = owner.describe("Bob")["fingerprint"]
    owner.run("contact", "verify", key, key)
    owner.change_passphrase().checked()
    shutil.rmtree(owner.home / "device")
    outcome = owner.recover()
    assert "standard mode" in outcome.errors
    assert f"{key}  verified" in outcome.errors
    assert owner.decrypt().checked() == LETTER
    assert owner.files.header.proof == owner.files.header.proof_under(owner.code.proof_key)


def test_a_short_code_takes_no_passphrase_away_while_the_device_secret_shows_that_there_was_one(owner: Owner) -> None:
    owner.decrypt().checked()
    store = owner.files.with_device()
    store.header.gate = pack(b"device", b"", store.files.enclave().make_key())
    store.write()
    owner.attempt("store", "recover", "--recovery-code-file", "recovery-code").assert_refused(41, "has been changed")
    owner.recover().checked()
    assert (owner.status()["mode"], owner.decrypt().checked()) == ("standard", LETTER)


def test_a_short_code_recovers_a_store_that_has_no_passphrase(owner: Owner) -> None:
    owner.run("store", "mode", "device")
    assert not owner.files.header.proof
    (owner.folder / "passphrase").unlink()
    owner.recover().checked()
    assert (owner.status()["mode"], owner.decrypt().checked()) == ("device", LETTER)


def test_a_secret_that_the_code_does_not_open_costs_no_other(owner: Owner) -> None:
    store = owner.files.with_device()
    genuine = store.header.recovery
    swap_recovery_key(store)
    store.write()
    lost = owner.run("keygen", user_id("Cy")).decode().strip()
    store = owner.files.with_device()
    store.header.recovery = genuine
    store.write()
    owner.recover().assert_refused(41, "--yes")
    assert lost in owner.recover("--yes").errors
    assert owner.decrypt().checked() == LETTER


def test_a_short_code_retires_only_a_device_secret_of_its_own_store(owner: Owner, tmp_path: Path) -> None:
    honest = owner.copy(tmp_path / "honest")
    honest.recover().checked()
    assert list(honest.home.glob("device/*")) == [honest.files.device_file]

    stranger = Owner(tmp_path / "stranger")
    stranger.run("config", "set", "vault-keep", "30d")
    planted, named = stranger.files.with_device(), owner.files.device_file
    planted.header.gate = pack(b"device", b"", planted.header.binding_key)
    planted.header.recovery = recovery_field(owner.code.public, planted.root)
    planted.header.device_id = planted.header.retired_id = owner.files.header.device_id
    planted.write()
    shutil.copy(planted.files.database, owner.home / "store")
    assert "device mode" in owner.recover().errors
    assert named.exists()


def test_a_store_in_a_tpm_is_migrated_there(tmp_path: Path) -> None:
    owner = Owner.of_sample("tpm-1", tmp_path)
    assert not owner.files.header.tag
    with chip(owner):
        assert owner.decrypt().checked() == LETTER
        assert owner.files.header.tag
        assert owner.decrypt().checked() == LETTER
        owner.recover("--enclave", "tpm").checked()
        assert owner.decrypt().checked() == LETTER
