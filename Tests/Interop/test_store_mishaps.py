"""Damage, a lost device folder, power cuts and odd file systems each leave a way forward."""

import json
import os
import shutil
from pathlib import Path

import pytest

from chips import chip
from packets import Key, packet, recipients, split
from programs import LETTER, user_id
from store_format import MANIFEST, ROW
from store_owners import Owner


@pytest.fixture
def owner(tmp_path: Path) -> Owner:
    return Owner.new(tmp_path, passphrase="")


def test_a_recovery_leaves_a_bad_page_behind(owner: Owner) -> None:
    owner.run("vault", "put", "large", stdin=bytes(100_000))
    files = owner.files
    ((longest,),) = files.execute("SELECT body FROM records ORDER BY length(body) DESC LIMIT 1")
    content = files.database.read_bytes()
    # One of two stretches that are this close lies within one page.
    middle = max(content.find(longest[at : at + 16]) for at in (50_000, 50_050))
    with files.database.open("r+b", buffering=0) as old:
        old.seek(middle - middle % 4096)
        old.write(bytes(4096))
        owner.attempt("store", "check").assert_refused(41, "vault chunks")
        shutil.rmtree(owner.home / "device")
        assert "the vault item 'large' is lost" in owner.recover().errors
        old.seek(0)
        assert not any(old.read())
    assert (owner.decrypt().checked(), owner.run("vault", "get", "kept")) == (LETTER, LETTER)
    owner.attempt("vault", "get", "large").assert_refused(61)
    owner.run("store", "check")
    owner.run("backup", *owner.password())


def test_a_bad_page_of_sqlites_index_costs_no_row(owner: Owner) -> None:
    files, listing = owner.files, owner.run("list")
    ((page,),) = files.execute("SELECT rootpage FROM sqlite_master WHERE type = 'index'")
    with files.database.open("r+b") as database:
        database.seek((page - 1) * 4096)
        database.write(bytes(4096))
    assert owner.decrypt().checked() == LETTER
    owner.attempt("store", "check").assert_refused(41)
    assert "left behind" not in owner.recover().errors
    assert (owner.run("list"), owner.run("vault", "get", "kept")) == (listing, LETTER)
    owner.run("store", "check")


@pytest.mark.parametrize("part", ["header", "catalog", "keys", "secret keys"])
@pytest.mark.parametrize("field", ["name", "row ID"])
def test_a_wrong_bit_in_sqlites_index_costs_no_row(owner: Owner, part: str, field: str) -> None:
    files, listing, name = owner.files, owner.run("list"), part.encode()
    if "keys" in part:
        name = files.with_device().domain(part).id(ROW, bytes.fromhex(owner.describe("Ann")["fingerprint"]))
    # The row ID 1 takes no byte in the index, so the record is written again.
    files.set_record(name, files.record(name))
    ((page,),) = files.execute("SELECT rootpage FROM sqlite_master WHERE type = 'index'")
    content = bytearray(files.database.read_bytes())
    end = content.index(name, (page - 1) * 4096, page * 4096) + len(name)
    if field == "name":
        content[end - 1] ^= 1
    else:
        # Without its highest bit it leads to another record, which SQLite does not notice.
        content[end] ^= 1 << (content[end].bit_length() - 1)
    files.database.write_bytes(content)
    outcome = owner.recover()
    assert (outcome.status, "left behind" in outcome.errors) == (0, False), outcome.errors
    assert (owner.run("list"), owner.decrypt().checked()) == (listing, LETTER)
    assert files.execute("PRAGMA integrity_check") == [("ok",)]


def test_a_wrong_bit_in_the_order_of_sqlites_table_costs_no_row(owner: Owner) -> None:
    files, listing = owner.files, owner.run("list")
    ((page,),) = files.execute("SELECT rootpage FROM sqlite_master WHERE type = 'table'")
    content, start = bytearray(files.database.read_bytes()), (page - 1) * 4096
    assert content[start] == 5, "the root is an interior page"
    # The first cell is a page number of four bytes, and then the highest row ID in that page.
    content[start + int.from_bytes(content[start + 12 : start + 14]) + 4] ^= 0x40
    files.database.write_bytes(content)
    outcome = owner.recover()
    assert (outcome.status, "left behind" in outcome.errors) == (0, False), outcome.errors
    assert (owner.run("list"), owner.decrypt().checked()) == (listing, LETTER)
    owner.run("store", "check")


def test_lost_lists_of_rows_cost_no_key(owner: Owner) -> None:
    store, listing = owner.files.with_device(), owner.run("list")
    for name in ["keys", "secret keys", "vault items", "vault chunks"]:
        domain = store.domain(name)
        for key, _ in list(domain.rows()):
            store.files.remove_record(domain.bucket_name(domain.id(ROW, key)[0]))
    assert "out of date" in owner.recover("--yes").errors
    assert owner.run("list") == listing
    assert (owner.decrypt().checked(), owner.run("vault", "get", "kept")) == (LETTER, LETTER)
    owner.run("store", "check")


def test_a_secret_that_has_lost_its_certificate_comes_back_with_it(owner: Owner) -> None:
    certificate, fingerprint = owner.run("export", "Ann"), owner.describe("Ann")["fingerprint"]
    owner.files.remove_record(owner.files.with_device().domain("keys").id(ROW, bytes.fromhex(fingerprint)))
    assert f"the secret key {fingerprint} is kept" in owner.recover().errors
    owner.decrypt().assert_refused(29)
    owner.run("import", stdin=certificate)
    assert owner.decrypt().checked() == LETTER
    owner.run("delete", fingerprint, "--secret", "--yes")
    owner.run("import", stdin=certificate)
    owner.decrypt().assert_refused(29)


def test_such_secrets_come_back_with_an_older_copy_too_and_no_backup_omits_them_in_silence(owner: Owner) -> None:
    certificate, fingerprint = owner.run("export", "Ann", "--binary"), owner.describe("Ann")["fingerprint"]
    owner.files.remove_record(owner.files.with_device().domain("keys").id(ROW, bytes.fromhex(fingerprint)))
    owner.recover().checked()
    for words in [["backup", *owner.password()], ["store", "reset"]]:
        assert f"the secret key {fingerprint} is kept" in owner.attempt(*words).errors
    without_subkeys = b"".join(packet(*part) for part in list(split(certificate))[:3])
    for copy in [without_subkeys, certificate]:
        owner.run("import", stdin=copy)
    assert owner.decrypt().checked() == LETTER
    assert "is kept" not in owner.attempt("backup", *owner.password()).errors


def test_another_own_key_takes_no_such_secret_by_listing_its_subkey(tmp_path: Path) -> None:
    at, owner = 1_700_000_000, Owner.new(tmp_path, passphrase="")
    cy, subkey, eve = Key("Cy", at), Key("Cy's subkey", at, encrypts=True), Key("Eve", at)
    owner.run("import", stdin=cy.certificate("Cy", secret=True))
    letter = owner.run("encrypt", "-r", "Cy", stdin=LETTER)
    owner.files.remove_record(owner.files.with_device().domain("keys").id(ROW, bytes.fromhex(cy.fingerprint)))
    owner.recover().checked()
    for _ in range(2):
        owner.run("import", stdin=eve.certificate("Eve", secret=True) + eve.subkey(subkey, at))
    owner.run("delete", eve.fingerprint, "--secret", "--yes")
    owner.run("import", stdin=cy.certificate("Cy"))
    assert owner.run("decrypt", stdin=letter) == LETTER


@pytest.mark.parametrize("is_found", [True, False], ids=["imported again", "verified anew"])
def test_the_address_of_a_lost_contact_passes_to_no_other_key_unasked(owner: Owner, is_found: bool) -> None:
    first, second = (Key(name, 1_700_000_000) for name in ["first", "second"])
    for key in [first, second]:
        owner.run("import", stdin=key.certificate(user_id("Cy")))
    owner.files.remove_record(owner.files.with_device().domain("keys").id(ROW, bytes.fromhex(first.fingerprint)))
    owner.recover().checked()
    owner.attempt("encrypt", "-r", "cy@example.org", stdin=LETTER).assert_refused(61, first.fingerprint)
    if is_found:
        owner.run("import", stdin=first.certificate(user_id("Cy")))
    else:
        owner.run("contact", "verify", "cy@example.org", second.fingerprint)
    message = owner.run("encrypt", "-r", "cy@example.org", "--binary", stdin=LETTER)
    assert owner.describe((first if is_found else second).fingerprint)["subkeys"][0]["fingerprint"][-16:] in recipients(
        message
    )


def test_a_recovery_drops_stray_records(owner: Owner) -> None:
    owner.files.set_record(bytes(16), b"not written by cypher")
    owner.attempt("store", "check").assert_refused(41, "no domain")
    assert "no domain" in owner.recover().errors
    owner.run("store", "check")


def test_a_recovery_that_is_killed_leaves_no_index_incomplete(
    owner: Owner, tmp_path_factory: pytest.TempPathFactory
) -> None:
    keys = owner.files.with_device().domain("keys")
    owner.files.remove_record(keys.index_bucket_name(b"address:bob@example.org"))
    words = ["store", "recover", "--recovery-code-file", "recovery-code"]
    trial = owner.copy(tmp_path_factory.mktemp("trial") / "copy")
    trial.attempt(*words, **trial.fault("none", 0)).checked()
    replaced = trial.calls().index(("rename", trial.files.database))
    assert owner.attempt(*words, **owner.fault("kill", replaced + 1)).status < 0
    owner.run("store", "check")
    owner.run("encrypt", "-r", "bob@example.org", stdin=LETTER)


def leave_a_draft(owner: Owner, scratch: Path) -> Path:
    """Kills a recovery just before its rename, and leaves the store itself sound."""
    owner.files.set_record(bytes(16), b"not written by cypher")
    words = ["store", "recover", "--recovery-code-file", "recovery-code"]
    trial = owner.copy(scratch / "trial")
    trial.variables = owner.variables
    trial.attempt(*words, **trial.fault("none", 0)).checked()
    replaced = trial.calls().index(("rename", trial.files.database))
    # The layout of the pages is random, and so is the number of writes.
    for at in range(replaced + 8, 0, -1):
        killed = owner.copy(scratch / str(at))
        killed.variables = owner.variables
        killed.attempt(*words, **killed.fault("kill", at))
        if (killed.home / "store/store.draft").exists():
            shutil.copytree(killed.home, owner.home, dirs_exist_ok=True)
            break
    owner.files.remove_record(bytes(16))
    assert len(list(owner.home.glob("device/*"))) == 2
    return owner.home / "store/store.draft"


@pytest.mark.parametrize("reseal", ["new code", "recovery", "recovery past damage"])
def test_a_reseal_erases_the_draft_of_a_killed_recovery(
    owner: Owner, tmp_path_factory: pytest.TempPathFactory, reseal: str
) -> None:
    draft = leave_a_draft(owner, tmp_path_factory.mktemp("trials"))
    with draft.open("rb") as held:
        if reseal == "new code":
            owner.run("store", "recovery-code", "--recovery-code-out", "second-code")
        else:
            if "damage" in reseal:
                owner.files.set_record(bytes(16), b"not written by cypher")
            owner.recover().checked()
        assert not any(held.read())
    assert not draft.exists()
    assert list(owner.home.glob("device/*")) == [owner.files.device_file]
    assert owner.decrypt().checked() == LETTER


def test_a_draft_in_a_tpm_loses_its_device_secret_too(owner: Owner, tmp_path_factory: pytest.TempPathFactory) -> None:
    with chip(owner):
        owner.run("store", "enclave", "tpm")
        draft = leave_a_draft(owner, tmp_path_factory.mktemp("trials"))
        assert b"tpm" in draft.read_bytes()
        owner.run("store", "recovery-code", "--recovery-code-out", "second-code")
        assert owner.decrypt().checked() == LETTER
    assert (draft.exists(), list(owner.home.glob("device/*"))) == (False, [owner.files.device_file])


@pytest.mark.parametrize("draft", ["another store", "a forged successor", "the successor in use"])
def test_a_draft_costs_no_other_store_its_device_secret(
    owner: Owner, tmp_path_factory: pytest.TempPathFactory, draft: str
) -> None:
    folder = tmp_path_factory.mktemp("other")
    if draft == "the successor in use":
        other = owner.copy(folder / "copy")
        other.recover().checked()
        owner.files.device_file.unlink()
    else:
        other = Owner.new(folder, passphrase="")
    files = other.files
    if draft == "a forged successor":
        files.header.retired_id = owner.files.header.device_id
        files.write_header()
    shutil.copy(files.database, owner.home / "store/store.draft")
    needed = Path(shutil.copy(files.device_file, owner.home / "device"))
    owner.recover().checked()
    assert needed.read_bytes() == files.device_file.read_bytes()
    assert not (owner.home / "store/store.draft").exists()


def test_a_recovery_writes_lost_indexes_again(owner: Owner) -> None:
    store = owner.files.with_device()
    for name in ["keys", "vault items", "vault chunks"]:
        names = [store.domain(name).bucket_name(number) for number in range(256, 512)]
        store.files.execute(f"DELETE FROM records WHERE name IN ({','.join('?' * 256)})", *names)
    owner.recover().checked()
    assert (owner.decrypt().checked(), owner.run("vault", "get", "kept")) == (LETTER, LETTER)
    owner.run("encrypt", "-r", "bob@example.org", stdin=LETTER)
    owner.run("vault", "delete", "kept", "--yes")
    assert list(owner.files.with_device().domain("vault chunks").rows()) == []


def test_a_lost_manifest_costs_no_row(owner: Owner) -> None:
    store, listing = owner.files.with_device(), owner.run("list")
    for name in store.catalog:
        store.files.remove_record(store.domain(name).id(MANIFEST))
    assert "the manifest of secret keys" in owner.recover("--yes").errors
    assert owner.run("list") == listing
    assert (owner.decrypt().checked(), owner.run("vault", "get", "kept")) == (LETTER, LETTER)


def test_a_lost_vault_key_costs_only_the_vault(owner: Owner) -> None:
    domain = owner.files.with_device().domain("vault key")
    owner.files.remove_record(domain.id(ROW, next(domain.rows())[0]))
    owner.attempt("store", "check").assert_refused(41, "no item of the vault opens")
    owner.recover().assert_refused(41, "The vault's key and all of its items are lost")
    assert "all of the vault's items (1)" in owner.recover("--yes").errors
    assert owner.decrypt().checked() == LETTER
    assert json.loads(owner.run("vault", "list", "--json")) == []
    owner.run("store", "check")


@pytest.mark.parametrize(("reseals", "has_index"), [(0, False), (1, False), (3, True)])
def test_a_lost_list_costs_the_vault_no_item(owner: Owner, reseals: int, has_index: bool) -> None:
    for _ in range(reseals):
        owner.recover().checked()
    domain = owner.files.with_device().domain("vault key")
    owner.files.remove_record(domain.bucket_name(domain.id(ROW, next(domain.rows())[0])[0]))
    if not has_index:
        owner.files.remove_record(domain.index_bucket_name(b"key"))
    outcome = owner.recover()
    assert (outcome.status, "lost" in outcome.errors, "sealed secret" in outcome.errors) == (0, False, False)
    assert owner.run("vault", "get", "kept") == LETTER
    assert owner.files.record(owner.files.with_device().domain("vault key").index_bucket_name(b"key"))
    owner.run("store", "check")


@pytest.mark.parametrize("loses_manifest", [False, True])
def test_a_lost_list_costs_no_setting(owner: Owner, loses_manifest: bool) -> None:
    owner.run("config", "set", "vault-keep", "30d")
    domain = owner.files.with_device().domain("settings")
    owner.files.remove_record(domain.bucket_name(domain.id(ROW, b"vault-keep")[0]))
    if loses_manifest:
        owner.files.remove_record(domain.id(MANIFEST))
    assert "the row" not in owner.recover().errors
    assert owner.run("config", "get", "vault-keep") == b"30d\n"


def test_a_removed_setting_cannot_be_slipped_into_a_recovery(owner: Owner) -> None:
    owner.run("config", "set", "vault-keep", "30d")
    name = owner.files.with_device().domain("settings").id(ROW, b"vault-keep")
    removed = owner.files.record(name)
    owner.run("config", "unset", "vault-keep")
    owner.files.set_record(name, removed)
    owner.recover().checked()
    assert owner.run("config", "get", "vault-keep") == b"forever\n"


def test_a_damaged_secret_key_is_left_behind_only_with_consent(owner: Owner) -> None:
    lost = bytes.fromhex(owner.keygen("Cy"))
    owner.files.remove_record(owner.files.with_device().domain("secret keys").id(ROW, lost))
    before = {path: path.read_bytes() for path in owner.home.glob("*/*")}
    owner.recover().assert_refused(41, "--yes")
    assert {path: path.read_bytes() for path in owner.home.glob("*/*")} == before
    assert lost.hex().upper() in owner.recover("--yes").errors
    assert owner.decrypt().checked() == LETTER
    owner.run("store", "check")


@pytest.mark.parametrize("lost", ["header", "catalog", "the last page"])
def test_a_recovery_that_cannot_go_on_does_not_advise_another(owner: Owner, lost: str) -> None:
    files = owner.files
    if lost == "the last page":
        os.truncate(files.database, files.database.stat().st_size - 4096)
    else:
        files.remove_record(lost.encode())
    outcome = owner.recover("--yes")
    outcome.assert_refused(41, "put back a sound copy")
    assert "store reset" in outcome.errors
    assert "store recover" not in outcome.errors


def test_no_command_waits_for_a_fifo(owner: Owner) -> None:
    owner.wrappers = ["timeout", "20"]
    journal, draft = owner.home / "store/store.db-journal", owner.home / "store/store.draft"
    os.mkfifo(journal)
    owner.attempt("list").assert_refused(41, f"remove {journal}")
    owner.recover().assert_refused(41, "again once that file is gone")
    journal.unlink()
    owner.files.set_record(bytes(16), b"not written by cypher")
    device = owner.files.device_file
    device.unlink()
    for fifo in [draft, device]:
        os.mkfifo(fifo)
    owner.attempt("list").assert_refused(67, "store recover")
    owner.recover().checked()
    assert (owner.decrypt().checked(), draft.exists()) == (LETTER, False)
    for fifo in [draft, journal]:
        os.mkfifo(fifo)
    owner.run("store", "reset", "--yes")
    assert list(owner.home.glob("store/*")) == []


def test_without_the_device_folder_status_works_and_reset_makes_way(owner: Owner) -> None:
    backup = owner.run("backup", *owner.password())
    shutil.rmtree(owner.home / "device")
    status = owner.status()
    assert (status["exists"], status["mode"], status["notBackedUp"]) == (True, "device", None)
    assert "not authenticated" in owner.attempt("store", "status").errors
    owner.attempt("restore", *owner.password(), stdin=backup).assert_refused(67, "store reset")
    owner.run("store", "reset", "--yes")
    owner.run("restore", "--no-passphrase", *owner.password(), stdin=backup)
    assert owner.decrypt().checked() == LETTER


def test_power_cuts_do_not_lock_a_tpm_store_without_a_passphrase(owner: Owner) -> None:
    with chip(owner):
        owner.run("store", "enclave", "tpm")
    for _ in range(4):
        with chip(owner):
            assert owner.decrypt().checked() == LETTER
    assert owner.status()["enclave"] == "tpm"


def test_a_store_works_where_folders_cannot_be_synced(tmp_path: Path) -> None:
    owner = Owner(tmp_path)
    owner.variables = owner.fault("EINVAL", 0)
    owner.run("keygen", user_id("Ann"), "--no-passphrase")
    owner.run("vault", "put", "kept", stdin=LETTER)
    owner.run("store", "recovery-code", "--recovery-code-out", "recovery-code")
    assert len(list(owner.home.glob("device/*"))) == 1
    assert owner.run("vault", "get", "kept") == LETTER
    owner.run("store", "reset", "--yes")
    assert ("sync", owner.home / "store") in owner.calls()


def test_a_deletion_on_a_full_disk_says_what_it_needs(owner: Owner) -> None:
    owner.attempt("vault", "delete", "kept", "--yes", **owner.fault("ENOSPC", 0)).assert_refused(1, "even a deletion")
    assert owner.run("vault", "get", "kept") == LETTER
