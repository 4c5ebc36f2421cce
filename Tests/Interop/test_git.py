"""Real git, signing and verifying through cypher-gpg."""

import pytest

from programs import DAY, PROFILES, Cypher, GnuPG, Outcome, execute


class Repository:
    def __init__(self, cypher: Cypher) -> None:
        self.cypher = cypher
        self.git("init", "--quiet")
        self.cypher.shell("cypher git setup").checked()

    def attempt(self, *words: str, stdin: bytes = b"") -> Outcome:
        """Runs git, which must find cypher without the help of the PATH."""
        author = ["-c", "user.name=Ann B.", "-c", "user.email=ann@example.org"]
        return execute([*self.cypher.prefix(), "git", *author, *words], stdin)

    def git(self, *words: str, stdin: bytes = b"") -> str:
        return self.attempt(*words, stdin=stdin).checked().decode().strip()

    def commit(self) -> None:
        self.git("commit", "--gpg-sign", "--allow-empty", "--message", "first")

    def verdict(self, commit: str = "HEAD") -> list[str]:
        return self.git("log", "-1", "--format=%G? %GT %GP", commit).split()

    def add_signed(self, gpg: GnuPG, *options: str, age: int = 0) -> str:
        """Stores a commit that GnuPG has signed."""
        person = "Bob <bob@example.org> 1700000000 +0000"
        head = f"tree {self.git('write-tree')}\nauthor {person}\ncommitter {person}\n"
        signature = gpg.run(*options, "--armor", "--detach-sign", stdin=f"{head}\ntext\n".encode(), age=age).decode()
        commit = head + "gpgsig " + signature.strip().replace("\n", "\n ") + "\n\ntext\n"
        return self.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=commit.encode())


@pytest.fixture
def repository(cypher: Cypher) -> Repository:
    return Repository(cypher)


@pytest.mark.parametrize("profile", [*PROFILES, "post-quantum"])
def test_own_commits_and_tags(cypher: Cypher, repository: Repository, profile: str) -> None:
    cypher.keygen("Amy")
    key = cypher.keygen("Ann", "--profile", profile)
    repository.commit()
    repository.git("tag", "--sign", "v1", "--message", "v1")
    repository.git("verify-commit", "HEAD")
    assert "Good signature from Ann" in repository.attempt("verify-tag", "v1").errors
    assert repository.verdict() == ["G", "ultimate", key]

    changed = repository.git("cat-file", "commit", "HEAD").replace("first", "other") + "\n"
    forged = repository.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=changed.encode())
    assert repository.verdict(forged)[0] == "B"
    cypher.run("revoke", key, "--yes")
    assert repository.verdict()[0] == "R"
    assert repository.attempt("verify-tag", "v1").status != 0
    assert repository.attempt("commit", "--gpg-sign", "--allow-empty", "--message", "x").status != 0


def test_a_contact_from_unknown_to_verified(cypher: Cypher, gpg: GnuPG, repository: Repository) -> None:
    key = gpg.keygen("Bob")
    commit = repository.add_signed(gpg)
    assert repository.verdict(commit)[0] == "E"
    cypher.run("import", stdin=gpg.certificate(key))
    assert repository.verdict(commit) == ["U", "undefined", key]
    cypher.run("contact", "verify", "bob@example.org", key)
    assert repository.verdict(commit) == ["G", "fully", key]


def test_expired_signatures_and_keys(cypher: Cypher, gpg: GnuPG, repository: Repository) -> None:
    key = gpg.keygen("Bob")
    early, late = (repository.add_signed(gpg, age=days * DAY) for days in [9, 1])
    lapsed = repository.add_signed(gpg, "--default-sig-expire", "1d", age=9 * DAY)
    gpg.run("--quick-set-expire", key, "2d", age=5 * DAY)
    cypher.run("import", stdin=gpg.certificate(key))
    assert [repository.verdict(commit)[0] for commit in [early, late, lapsed]] == ["U", "Y", "X"]


def test_setup_chooses_the_key_and_the_scope(cypher: Cypher, repository: Repository) -> None:
    key = cypher.keygen("Amy")
    commit = "git -c user.name=Ann -c user.email=ann@example.org commit --gpg-sign --allow-empty --message x"
    on_terminal = repository.cypher.shell('script --quiet --command "$1" /dev/null', commit)
    assert b"cypher git setup --key" in on_terminal.output
    repository.cypher.shell("cypher git setup --global --key amy@example.org").checked()
    assert repository.git("config", "--global", "user.signingkey") == key
    repository.commit()
    assert repository.verdict() == ["G", "ultimate", key]
    repository.cypher.shell("rm -rf .git && GIT_CEILING_DIRECTORIES=$HOME cypher git setup").assert_refused(
        1, "--global"
    )


def test_a_signature_that_cannot_be_checked_does_not_stop_the_log(cypher: Cypher, repository: Repository) -> None:
    cypher.keygen("Ann")
    repository.commit()
    lines = repository.git("cat-file", "commit", "HEAD").splitlines(keepends=True)
    damaged = "".join(lines[:6] + lines[7:]) + "\n"
    commit = repository.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=damaged.encode())
    assert repository.verdict(commit) == ["E", "undefined"]
    (cypher.home / "store/store.db").write_bytes(b"not a store")
    assert repository.verdict() == ["E", "undefined"]


def test_the_default_key_and_an_exact_subkey_are_honoured(cypher: Cypher, gpg: GnuPG, repository: Repository) -> None:
    def signer() -> str:
        repository.commit()
        return repository.git("log", "-1", "--format=%GF")

    key = gpg.keygen("Ann")
    gpg.run("--quick-add-key", key, "ed25519", "sign")
    cypher.import_secret(gpg.secret_key(key))
    encrypting, signing = (subkey["fingerprint"] for subkey in cypher.describe(key)["subkeys"])
    assert cypher.keygen("Ann") == signer()
    cypher.run("config", "set", "default-key", key)
    assert signer() == signing
    repository.git("config", "user.signingkey", f"0x{key[-16:]}!")
    assert signer() == key
    repository.git("config", "user.signingkey", f"{encrypting}!")
    assert repository.attempt("commit", "--gpg-sign", "--allow-empty", "--message", "x").status != 0


def test_setup_passes_on_why_git_refuses(cypher: Cypher, repository: Repository) -> None:
    (cypher.folder / ".git/config.lock").touch()
    repository.cypher.shell("cypher git setup").assert_refused(1, "could not lock")


def test_setup_mentions_remember_where_it_would_help(cypher: Cypher, repository: Repository) -> None:
    def mentions() -> bool:
        return "cypher config set remember" in repository.cypher.notes("git", "setup")

    assert not mentions()
    owner = cypher.using(CYPHER_PASSPHRASE_FILE=cypher.file("passphrase", b"herons"))
    owner.run("keygen", "Ann")
    assert mentions()
    owner.run("config", "set", "remember", "10m")
    assert not mentions()
    owner.run("config", "unset", "remember")
    owner.run("config", "set", "privacy-lock", "on")
    assert mentions()
    owner.run("store", "mode", "high", "--yes")
    assert not mentions()
