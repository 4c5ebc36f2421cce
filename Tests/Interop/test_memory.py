"""Where secrets lie in the memory of a running cypher, and that they do not outlast their use."""

import hashlib
import os
import re
import resource
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from conditions import Conditioned, library, unprivileged
from packets import split
from programs import LETTER, PROFILES, Process, execute, user_id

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


def packet_bodies(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and body of each short packet (RFC 9580, 4.2.1)."""
    while data:
        start, length = (2, data[1]) if data[1] < 192 else (3, (data[1] - 192 << 8) + data[2] + 192)
        yield data[0] & 0x3F, data[start : start + length]
        data = data[start + length :]


def secrets_of(key: bytes) -> list[bytes]:
    """The end of each secret in a binary key with no password (RFC 9580, 5.5.3)."""
    return [body[-33:-2] if body[0] == 4 else body[-56:] for kind, body in packet_bodies(key) if kind in (5, 7)]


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


def x448(secret: bytes, point: bytes) -> bytes:
    """OpenSSL's shared secret, with the keys wrapped as in RFC 8410."""
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder) / "ours", Path(folder) / "theirs"
        ours.write_bytes(bytes.fromhex("3046020100300506032b656f043a0438") + secret)
        theirs.write_bytes(bytes.fromhex("3042300506032b656f033900") + point)
        keys = ["-keyform", "DER", "-inkey", ours, "-peerform", "DER", "-peerkey", theirs]
        return execute(["openssl", "pkeyutl", "-derive", *keys]).checked()


@pytest.mark.parametrize("profile", PROFILES)
def test_work_with_key_files_leaves_no_secret(user: Conditioned, profile: str) -> None:
    runs = {"generate": Memory(user, "sop", "generate-key", "--no-armor", "--profile", profile, user_id("Ann"))}
    key = runs["generate"].output
    user.file("key", key)
    user.file("certificate", user.run("sop", "extract-cert", stdin=key))
    runs["lock"] = Memory(user, "sop", "change-key-password", "--new-key-password", "passphrase", stdin=key)
    user.file("locked", runs["lock"].output)
    runs["sign"] = Memory(user, "sop", "sign", "key", stdin=LETTER)
    runs["sign locked"] = Memory(user, "sop", "sign", "--with-key-password", "passphrase", "locked", stdin=LETTER)
    runs["encrypt"] = Memory(user, "sop", "encrypt", "--no-armor", "certificate", stdin=LETTER)
    message = runs["encrypt"].output
    runs["decrypt"] = Memory(user, "sop", "decrypt", "--session-key-out", "session", "key", stdin=message)
    runs["inspect"] = Memory(user, "inspect", "key")
    assert runs["decrypt"].output == LETTER
    assert not user.home.exists()

    signing, decrypting = secrets_of(key)
    session = bytes.fromhex((user.folder / "session").read_text().partition(":")[2])
    secrets = {"password": PASSPHRASE, "signing": signing, "decrypting": decrypting, "session": session}
    if profile == "advanced":
        # nettle computes these two in memory from GMP (RFC 8032, 5.2.5 and RFC 9580, 5.1.7).
        seed = next(body for kind, body in packet_bodies(key) if kind == 5)[-57:]
        secrets["scalar"] = hashlib.shake_256(seed).digest(57)
        secrets["shared"] = x448(decrypting, next(packet_bodies(message))[1][36:92])
    assert is_guarded(runs["sign locked"].holding(signing, "input"))
    left = {
        (run, name): memory.holding(secret, "exit") for run, memory in runs.items() for name, secret in secrets.items()
    }
    assert {place: mappings for place, mappings in left.items() if mappings} == {}


def test_post_quantum_seeds_and_what_they_expand_to_do_not_outlast_their_use(user: Conditioned) -> None:
    runs = {"generate": Memory(user, "sop", "generate-key", "--no-armor", "--profile", "post-quantum")}
    key = runs["generate"].output
    runs["import"] = Memory(user, "import", stdin=key)
    runs["sign"] = Memory(user, "sign", stdin=LETTER)
    (ann,) = user.json("list")
    runs["decrypt"] = Memory(user, "decrypt", stdin=user.run("encrypt", "-r", ann["fingerprint"], stdin=LETTER))
    assert runs["decrypt"].output == LETTER

    signing, decrypting = (body[-64:] for kind, body in split(key) if kind in (5, 7))
    assert is_guarded(runs["sign"].holding(signing[32:], "input"))
    # The seeds of the secret vectors, and ML-DSA's key for signing (FIPS 203, algorithm 13; FIPS 204, algorithm 6).
    sigma = hashlib.sha3_512(decrypting[:32] + bytes([3])).digest()[32:]
    rho_and_k = hashlib.shake_256(signing[32:] + bytes([6, 5])).digest(128)[32:]
    secrets = {"signing": signing, "decrypting": decrypting, "sigma": sigma, "rho and K": rho_and_k}
    left = {
        (run, name): memory.holding(secret, "exit") for run, memory in runs.items() for name, secret in secrets.items()
    }
    assert {place: mappings for place, mappings in left.items() if mappings} == {}


@pytest.mark.parametrize("prefix", [[], ["sop"]])
def test_the_password_of_a_message_does_not_outlast_its_use(user: Conditioned, prefix: list[str]) -> None:
    given = ["--with-password" if prefix else "--password-file", "passphrase"]
    encrypt = Memory(user, *prefix, "encrypt", *given, stdin=LETTER)
    decrypt = Memory(user, *prefix, "decrypt", *given, stdin=encrypt.output)
    assert decrypt.output == LETTER
    assert all(memory.holding(PASSPHRASE, "passphrase") for memory in (encrypt, decrypt))
    assert [memory.holding(PASSPHRASE, "exit") for memory in (encrypt, decrypt)] == [[]] * 2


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
        with Process(user.line("sign")) as process:
            # More than a pipe holds, so that cypher is at work when this returns.
            process.send(bytes(4 << 20))
            assert re.search(r"core file size +0 +0 ", Path(f"/proc/{process.pid}/limits").read_text())
            assert execute([*user.wrappers, "cat", "/proc/self/environ"]).status == 0
            execute([*user.wrappers, "cat", f"/proc/{process.pid}/environ"]).assert_refused(1, "permission denied")
            process.send_signal(number)
            end = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert (end.si_code, end.si_status) == (os.CLD_KILLED, number)
