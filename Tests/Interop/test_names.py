"""A path or a name that is not UTF-8 is used as it is or refused. It never turns into another."""

import os
import shutil
from pathlib import Path

import pytest

from conditions import Conditioned
from programs import CYPHER, LETTER, Cypher, GnuPG, execute

LATIN = os.fsdecode(b"ren\xe9e")
# A repair would make this of it.
REPAIRED = "ren\ufffde"


@pytest.fixture
def ann(tmp_path: Path) -> Conditioned:
    user = Conditioned(tmp_path)
    user.keygen("Ann")
    return user


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["list", "--home", LATIN], 1),
        (["sign", f"--output={LATIN}"], 1),
        (["sop", "sign", LATIN], 1),
        (["log", "serve", LATIN], 1),
        (["vault", "put", LATIN], 37),
        (["userid", "add", "Ann", LATIN], 37),
        (["sop", "generate-key", LATIN], 53),
        (["sop", "certify-userid", "--userid", LATIN, "key"], 53),
        (["encrypt", f"-r{LATIN}"], 61),
    ],
)
def test_an_argument_is_refused(ann: Conditioned, words: list[str], status: int) -> None:
    before = set(ann.folder.iterdir())
    ann.attempt(*words, stdin=LETTER).assert_refused(status, "not UTF-8")
    assert set(ann.folder.iterdir()) == before


def test_a_true_replacement_character_is_a_name_like_any_other(ann: Conditioned) -> None:
    ann.run("vault", "put", REPAIRED, stdin=LETTER)
    ann.attempt("vault", "get", LATIN).assert_refused(37, "not UTF-8")
    assert ann.run("vault", "get", REPAIRED) == LETTER


@pytest.mark.parametrize(
    ("name", "words"),
    [
        *((name, ["keygen", "Ann", "--no-passphrase"]) for name in ["CYPHER_HOME", "HOME", "XDG_DATA_HOME"]),
        *((name, ["keygen", "Ann"]) for name in ["XDG_STATE_HOME", "CYPHER_PASSPHRASE_FILE"]),
        ("TMPDIR", ["selftest"]),
        ("GNUPGHOME", ["import", "--from-gnupg"]),
    ],
)
def test_a_variable_is_refused(tmp_path: Path, name: str, words: list[str]) -> None:
    (tmp_path / LATIN).mkdir()
    outcome = execute([CYPHER, *words], **{"HOME": tmp_path, name: tmp_path / LATIN})
    outcome.assert_refused(1, f"the variable {name}")
    assert list(tmp_path.rglob("*")) == [tmp_path / LATIN]


def test_work_without_a_store_does_not_need_the_home(cypher: Cypher) -> None:
    home = {"HOME": cypher.folder / LATIN}
    key = cypher.file("key", execute([CYPHER, "sop", "generate-key", "Ann"], **home).checked())
    certificate = cypher.file("certificate", cypher.run("sop", "extract-cert", stdin=key.read_bytes()))
    message = execute([CYPHER, "encrypt", "-R", certificate], LETTER, **home).checked()
    assert cypher.run("sop", "decrypt", key, stdin=message) == LETTER


def test_a_link_is_refused_but_a_descriptor_is_used(ann: Conditioned) -> None:
    (ann.folder / "link").symlink_to(LATIN)
    ann.attempt("export", "Ann", "-o", "link", "--force").assert_refused(1, "not UTF-8")
    assert not (ann.folder / REPAIRED).exists()
    execute(["sh", "-c", '"$@" > "$0"', ann.folder / LATIN, *ann.line("export", "Ann", "-o", "/dev/stdout")]).checked()
    assert (ann.folder / LATIN).read_bytes() == ann.run("export", "Ann")


def test_a_stray_entry_is_counted_and_otherwise_left_alone(ann: Conditioned, gpg: GnuPG) -> None:
    (ann.folder / "log").mkdir()
    (ann.folder / "log" / LATIN).touch()
    assert ann.attempt("log", "init", "log", "--origin", "log.example.org").status == 59
    bob = gpg.keygen("Bob")
    (gpg.home / LATIN).touch()
    ann.attempt("import", "--from-gnupg", GNUPGHOME=gpg.home).checked()
    assert ann.describe(bob)["fingerprint"] == bob


def test_the_installation_folder_matters_only_to_the_helpers(ann: Conditioned) -> None:
    (ann.folder / LATIN).mkdir()
    ann.program = Path(shutil.copy(CYPHER, ann.folder / LATIN))
    assert b"Ann" in ann.run("list")
    ann.attempt("log", "audit").assert_refused(1, "not UTF-8")


def test_another_program_gets_the_environment_as_it_is(ann: Conditioned) -> None:
    (ann.folder / LATIN).mkdir()
    ann.attempt("git", "setup", "--global", HOME=ann.folder / LATIN).checked()
    assert "cypher-gpg" in (ann.folder / LATIN / ".gitconfig").read_text()
