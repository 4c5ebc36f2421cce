"""A store in the TPM enclave, on an emulated chip."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from chips import chip, emulated_tpm
from programs import CYPHER, LETTER
from store_owners import Owner


@pytest.fixture(autouse=True)
def in_the_tpm(owner: Owner) -> Iterator[None]:
    with chip(owner):
        owner.run("store", "enclave", "tpm")
        yield


@pytest.fixture
def without_tpm(owner: Owner, tmp_path: Path) -> Owner:
    return owner.using(CYPHER_TPM_TCTI=f"swtpm:path={tmp_path}/no-tpm")


@pytest.fixture
def on_another_tpm(owner: Owner, tmp_path: Path) -> Iterator[Owner]:
    with emulated_tpm(tmp_path / "another") as server:
        yield owner.using(CYPHER_TPM_TCTI=f"swtpm:path={server}")


def test_the_store_needs_its_own_tpm_until_it_moves_back(
    owner: Owner, without_tpm: Owner, on_another_tpm: Owner
) -> None:
    assert owner.without_passphrase.status()["enclave"] == "tpm"
    assert owner.decrypt().checked() == LETTER
    without_tpm.attempt("list").assert_error(67, "no TPM")
    on_another_tpm.decrypt().assert_error(67, "another TPM")

    owner.run("store", "enclave", "software")
    before = owner.read("home/store/store.db")
    without_tpm.attempt("store", "enclave", "tpm").assert_error(67, "no TPM")
    assert owner.read("home/store/store.db") == before
    assert without_tpm.decrypt().checked() == LETTER


def test_each_wrong_passphrase_costs_one_try_of_three(owner: Owner) -> None:
    letter = owner.run("encrypt", "-r", "Ann", "-r", owner.text("keygen", "Bea"))
    guesser = owner.using(CYPHER_PASSPHRASE_FILE="other")
    guesser.attempt("decrypt", stdin=letter).assert_error(67, "passphrase is wrong")
    guesser.attempt("store", "check").assert_error(67, "passphrase is wrong")
    assert owner.decrypt().checked() == LETTER
    guesser.attempt("sign").assert_error(67, "passphrase is wrong")
    owner.attempt("decrypt", stdin=letter).assert_error(67, "lockout")
    owner.run("encrypt", "-r", "Ann")
    recovery = owner.recover_to_other()
    recovery.checked()
    assert "lockout" in recovery.errors
    assert owner.decrypt("--passphrase-file", "other").checked() == LETTER


def test_a_recovery_leaves_the_tpm_only_if_it_must_and_says_so(without_tpm: Owner, on_another_tpm: Owner) -> None:
    on_another_tpm.recover_to_other().checked()
    assert on_another_tpm.without_passphrase.status()["enclave"] == "tpm"

    without_tpm.recover_to_other("--enclave", "tpm").assert_error(67, "no TPM")
    recovery = without_tpm.recover_to_other()
    recovery.checked()
    assert "warning: the store goes into the software enclave" in recovery.errors
    assert without_tpm.decrypt("--passphrase-file", "other").checked() == LETTER


def test_commands_share_a_tpm_that_has_no_resource_manager(owner: Owner) -> None:
    line = "cypher encrypt -r Ann | cypher decrypt"
    assert owner.shell(f"{line} | {line}", stdin=b"hi").checked() == b"hi"


def test_one_helper_serves_a_reseal_and_is_told_nothing_but_through_its_pipe(owner: Owner) -> None:
    def install_helper(script: str) -> None:
        owner.file("libexec/cypher/cypher-tpm", f"#!/bin/sh\n{script}\n".encode()).chmod(0o700)

    owner.shell('mkdir -p bin libexec/cypher && cp "$1" bin', CYPHER).checked()
    owner.shell("bin/cypher list").assert_error(1, "cypher-tpm is neither")
    install_helper(f"echo \"started:$*\" >> starts; exec '{CYPHER.parent}/cypher-tpm'")
    owner.shell("bin/cypher store mode high --yes").checked()
    assert owner.read("starts") == b"started:\n"
    owner.run("store", "check")

    install_helper("echo nonsense")
    owner.shell("bin/cypher list").assert_error(1, "TPM cannot be used")
