"""Where secrets lie in the memory of a running cypher, and that they do not outlast their use."""

import os
import re
import resource
import signal
from pathlib import Path

import pytest

from conditions import Conditioned, library, started, unprivileged
from programs import LETTER, PROFILES, execute, user_id

PASSPHRASE = b"nine egrets stood in the shallows, all of them grey"


class Memory:
    """Runs a command under preload/snapshots.c."""

    def __init__(self, user: Conditioned, *words: str, stdin: bytes = b"") -> None:
        self.folder = user.folder / f"snapshots-{os.urandom(4).hex()}"
        self.folder.mkdir()
        self.output = user.attempt(
            *words, stdin=stdin, LD_PRELOAD=library("snapshots"), SNAPSHOTS=self.folder
        ).checked()
        self.mappings = {}
        for maps in self.folder.glob("*.maps"):
            found = re.findall(r"^(\w+)-\w+ rw.*? \d+ +(\S*)$.*?^VmFlags:(.*?)$", maps.read_text(), re.M | re.S)
            self.mappings[maps.stem] = [
                ({name, *flags.split()}, maps.with_suffix(f".{start}").read_bytes()) for start, name, flags in found
            ]
        for file in self.folder.iterdir():
            file.unlink()

    def holding(self, secret: bytes, moment: str) -> list[set[str]]:
        """The name and flags of each mapping with 12 bytes of the secret, in either order. Freeing spoils a few."""
        pieces = [secret[at : at + 12] for at in range(1, len(secret) - 12, 8)]
        pieces += [piece[::-1] for piece in pieces]
        return [flags for flags, content in self.mappings[moment] if any(piece in content for piece in pieces)]


def is_guarded(mappings: list[set[str]]) -> bool:
    """Whether there are some, and all are locked and left out of dumps."""
    return bool(mappings) and all({"lo", "dd"} <= flags for flags in mappings)


def secrets_of(key: bytes) -> list[bytes]:
    """The end of each secret in a binary key with no password (RFC 9580, 4.2.1 and 5.5.3)."""
    secrets = []
    while key:
        start, length = (2, key[1]) if key[1] < 192 else (3, (key[1] - 192 << 8) + key[2] + 192)
        body = key[start : start + length]
        if key[0] & 0x3F in (5, 7):
            secrets.append(body[-33:-2] if body[0] == 4 else body[-56:])
        key = key[start + length :]
    return secrets


@pytest.fixture
def user(tmp_path: Path) -> Conditioned:
    user = Conditioned(tmp_path)
    user.file("passphrase", PASSPHRASE)
    return user


@pytest.mark.parametrize("profile", PROFILES)
def test_keys_and_the_passphrase_do_not_outlast_their_use(user: Conditioned, profile: str) -> None:
    key = user.run("sop", "generate-key", "--no-armor", "--profile", profile, user_id("Ann"))
    signing, decrypting = secrets_of(key)
    runs = {"import": Memory(user, "import", stdin=key), "sign": Memory(user, "sign", stdin=LETTER)}
    runs["decrypt"] = Memory(user, "decrypt", stdin=user.run("encrypt", "-r", "Ann", stdin=LETTER))
    assert runs["decrypt"].output == LETTER
    device_secret = next(user.home.glob("device/*")).read_bytes()

    # The search finds each secret while it is needed, and then only in guarded memory.
    assert is_guarded(runs["sign"].holding(PASSPHRASE, "passphrase"))
    assert is_guarded(runs["sign"].holding(signing, "input"))
    assert runs["import"].holding(decrypting, "passphrase")
    assert runs["sign"].holding(device_secret, "passphrase")

    assert runs["sign"].holding(PASSPHRASE, "input") == []
    secrets = {"passphrase": PASSPHRASE, "signing": signing, "decrypting": decrypting, "device": device_secret}
    left = {
        (run, name): memory.holding(secret, "exit") for run, memory in runs.items() for name, secret in secrets.items()
    }
    assert {place: mappings for place, mappings in left.items() if mappings} == {}


@pytest.mark.parametrize("repeats", [1, 20_000])
def test_a_vault_item_does_not_outlast_its_use(user: Conditioned, repeats: int) -> None:
    note = b"the spare key is under the third flowerpot"
    put, get = Memory(user, "vault", "put", "note", stdin=note * repeats), Memory(user, "vault", "get", "note")
    assert get.output == note * repeats
    assert put.holding(note, "passphrase")
    assert [memory.holding(secret, "exit") for memory in (put, get) for secret in (note, PASSPHRASE)] == [[]] * 4


def test_a_recovery_leaves_neither_code_nor_key_nor_passphrase(user: Conditioned) -> None:
    key = user.run("sop", "generate-key", "--no-armor", user_id("Ann"))
    user.run("import", "--recovery-code-out", "code", stdin=key)
    code = (user.folder / "code").read_bytes().strip()
    recovery = Memory(user, "store", "recover", "--recovery-code-file", "code", "--new-passphrase-file", "passphrase")
    assert is_guarded(recovery.holding(code, "passphrase"))
    assert [recovery.holding(secret, "exit") for secret in [code, PASSPHRASE, *secrets_of(key)]] == [[]] * 4


def test_all_works_where_no_memory_may_be_locked() -> None:
    with unprivileged() as user:
        user.wrappers += ["prlimit", "--memlock=0"]
        user.file("passphrase", PASSPHRASE).chmod(0o644)
        user.run("keygen", "Ann")
        user.run("vault", "put", "letter", stdin=user.run("encrypt", "-r", "Ann", "--sign", stdin=LETTER))
        assert user.run("decrypt", "--signer", "Ann", stdin=user.run("vault", "get", "letter")) == LETTER


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGSEGV, signal.SIGQUIT])
def test_a_process_with_a_key_is_neither_dumped_nor_read(number: signal.Signals) -> None:
    with unprivileged() as user:
        user.keygen("Ann")
        user.wrappers += ["prlimit", f"--core={resource.getrlimit(resource.RLIMIT_CORE)[1]}"]
        with started(user.line("sign")) as process:
            # More than a pipe holds, so that cypher is at work when this returns.
            process.stdin.write(bytes(4 << 20))
            process.stdin.flush()
            assert re.search(r"core file size +0 +0 ", Path(f"/proc/{process.pid}/limits").read_text())
            assert execute([*user.wrappers, "cat", "/proc/self/environ"]).status == 0
            execute([*user.wrappers, "cat", f"/proc/{process.pid}/environ"]).assert_refused(1, "permission denied")
            process.send_signal(number)
            end = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert (end.si_code, end.si_status) == (os.CLD_KILLED, number)
