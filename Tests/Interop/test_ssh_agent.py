"""The SSH agent as a server: its socket, clients that misbehave, and the store's passphrase."""

import hashlib
import os
import random
import resource
import shutil
import signal
import socket
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from conditions import NOBODY, unprivileged
from pinentries import Pinentry, typed
from programs import CYPHER, Cypher, Process, Terminal, execute, user_id
from ssh_keys import LOGIN, SUBKEY, blob_of, own
from ssh_peers import FAILURE, LIST, Agent, Client, agent_of, first_line, sign_request, string

PASSPHRASE = "nine egrets stood in the shallows"
LIMIT = 256 << 10


@pytest.fixture
def path() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="cypher-ssh-") as folder:
        yield Path(folder) / "agent"


def login_key(user: Cypher, *words: str) -> bytes:
    user.run("import", *words, stdin=own() + LOGIN)
    return blob_of(SUBKEY)


@pytest.fixture
def key(cypher: Cypher) -> bytes:
    return login_key(cypher, "--no-passphrase")


@pytest.fixture
def agent(cypher: Cypher, key: bytes) -> Iterator[Agent]:
    """An agent that must still sign when the test is over, and must have had nothing to say."""
    with agent_of(cypher) as running:
        yield running
        assert running.sign(key)
        assert running.stop() == ""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_socket_is_private_and_goes_with_the_agent(cypher: Cypher, path: Path, number: int) -> None:
    cypher.wrappers = ["sh", "-c", 'umask 0; exec "$@"', "sh"]
    with agent_of(cypher, path) as agent:
        assert path.stat().st_mode == stat.S_IFSOCK | 0o600
        agent.process.send_signal(number)
        assert agent.process.finish().status == -number
    assert not path.exists()


def test_only_a_stale_socket_is_replaced(cypher: Cypher, path: Path) -> None:
    with agent_of(cypher, path) as first:
        cypher.attempt("ssh-agent", "--socket", path).assert_error(59, "another program is listening")
        assert first.keys() == []
    assert path.is_socket()
    (link := path.with_name("link")).symlink_to(path)
    (file := path.with_name("file")).write_text("notes")
    for taken in [link, file, path.parent]:
        cypher.attempt("ssh-agent", "--socket", taken).assert_error(59, "no socket")
    assert link.is_symlink()
    assert file.read_text() == "notes"
    with agent_of(cypher, path) as second:
        assert second.keys() == []


def test_an_agent_leaves_the_socket_of_its_successor(cypher: Cypher, path: Path) -> None:
    with agent_of(cypher, path) as first:
        path.unlink()
        with agent_of(cypher, path) as second:
            first.stop()
            assert second.keys() == []


def test_a_bad_place_for_the_socket_is_explained(cypher: Cypher, path: Path) -> None:
    longest = str(path).ljust(107, "x")
    with agent_of(cypher, Path(longest)) as agent:
        assert agent.keys() == []
    cypher.attempt("ssh-agent", "--socket", longest + "x").assert_error(37, "at most 107 bytes")
    cypher.attempt("ssh-agent", "--socket", path / "agent").assert_error(1, "cannot listen", "no such file")
    cypher.attempt("ssh-agent", "--socket", "").assert_error(37)
    for value in [None, "relative"]:
        cypher.attempt("ssh-agent", XDG_RUNTIME_DIR=value).assert_error(19, "--socket")


def test_another_user_is_turned_away_whatever_the_permissions() -> None:
    if os.geteuid() != 0:
        pytest.skip("only root can be two users")
    with unprivileged() as user:
        shutil.copy(CYPHER.with_name("cypher-net"), user.folder)
        with agent_of(user, user.folder / "agent") as agent:
            with Client(agent.path) as client:
                assert client.take(1) == b""
            os.seteuid(NOBODY)
            try:
                assert agent.keys() == []
            finally:
                os.seteuid(0)


def test_requests_that_are_not_served_fail_and_the_connection_goes_on(agent: Agent, key: bytes) -> None:
    good = sign_request(key)
    others = [bytes([kind]) + tail for kind in range(256) for tail in [b"", string(b"query")]]
    malformed = [good[:cut] for cut in range(1, len(good))] + [good + b"\0", good[:1] + b"\xff" * 40]
    with Client(agent.path) as client:
        assert {client.ask(message) for message in others + malformed if message != LIST} == {FAILURE}
        assert client.ask(good)[0] == 14


def test_ssh_add_changes_nothing(cypher: Cypher, agent: Agent, key: bytes) -> None:
    execute(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", cypher.folder / "id"]).checked()
    assert "agent refused" in agent.run("ssh-add", cypher.folder / "id").errors
    assert agent.run("ssh-add", "-D").status == 1
    assert agent.keys() == [key]


def test_no_secret_stays_in_memory(agent: Agent, key: bytes) -> None:
    if os.geteuid() != 0:
        pytest.skip("only root can read the agent's memory")
    seed = hashlib.sha256(SUBKEY.name.encode()).digest()
    assert Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw() == key[-32:]
    sent, public = random.Random(1).randbytes(64), random.Random(2).randbytes(64)
    with Client(agent.path) as done, Client(agent.path) as adding, Client(agent.path) as signing:
        adding.sendall(string(b"\x11" + sent * 100)[:-1])
        signing.sendall(string(sign_request(key, public))[:-1])
        assert done.ask(b"\x11" + sent * 100) == FAILURE
        assert agent.sign(key)
        memory = b""
        with Path(f"/proc/{agent.process.pid}/mem").open("rb", buffering=0) as file:
            for line in Path(f"/proc/{agent.process.pid}/maps").read_text().splitlines():
                if line.split()[1].startswith("rw"):
                    start, end = (int(number, 16) for number in line.split()[0].split("-"))
                    memory += os.pread(file.fileno(), end - start, start)
    assert [piece in memory for piece in [public, sent[20:36], seed[15:]]] == [True, False, False]


def test_a_message_may_reach_the_limit_and_a_longer_one_ends_the_connection(agent: Agent, key: bytes) -> None:
    assert agent.sign(key, bytes(LIMIT - len(sign_request(key, b""))))
    for length in [0, LIMIT + 1, 2**32 - 1]:
        with Client(agent.path) as client:
            client.sendall(length.to_bytes(4))
            assert client.take(1) == b""


def test_junk_and_clients_that_leave_early_do_no_harm(agent: Agent, key: bytes) -> None:
    source = random.Random(1)
    for size in range(200):
        with Client(agent.path) as client, suppress(ConnectionError):
            client.sendall(source.choice([source.randbytes(size), string(sign_request(key))[:size], string(LIST)]))
    assert agent.keys() == [key]


def test_requests_may_come_together_or_by_the_byte_and_after_a_half_close(agent: Agent, key: bytes) -> None:
    with Client(agent.path) as client:
        for byte in string(sign_request(key)):
            client.sendall(bytes([byte]))
        client.sendall(string(LIST) + string(b"\x13") + string(sign_request(key)))
        client.shutdown(socket.SHUT_WR)
        assert [client.reply()[:1] for _ in range(5)] == [b"\x0e", b"\x0c", FAILURE, b"\x0e", b""]


def test_a_client_that_does_not_read_holds_up_nobody_and_loses_nothing(agent: Agent, key: bytes) -> None:
    with Client(agent.path) as client:
        # The replies are far more than the kernel holds for a socket.
        client.sendall(string(b"\x13") * 5000)
        assert agent.keys() == [key]
        assert client.take(5 * 5000) == string(FAILURE) * 5000


@pytest.mark.parametrize(("descriptors", "count"), [(1100, 1100), (48, 24)])
def test_idle_clients_past_the_limit_block_nobody(cypher: Cypher, key: bytes, descriptors: int, count: int) -> None:
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2 * count), limits[1]))
    cypher.wrappers = ["prlimit", f"--nofile=48:{descriptors}"]
    with agent_of(cypher) as agent, ExitStack() as stack:
        clients = [stack.enter_context(Client(agent.path)) for _ in range(count)]
        for client in clients[count // 2 :]:
            client.sendall(LIMIT.to_bytes(4) + b"\x0d")
        assert agent.sign(key)
        assert clients[0].take(1) == b""


def test_more_clients_than_descriptors_are_all_served(cypher: Cypher, key: bytes) -> None:
    cypher.wrappers = ["prlimit", "--nofile=48"]
    with agent_of(cypher) as agent, ExitStack() as stack:
        clients = [stack.enter_context(Client(agent.path)) for _ in range(100)]
        for number, client in enumerate(clients):
            client.sendall(string(sign_request(key, bytes(number))))
        replies = set()
        for client in clients:
            replies.add(client.reply())
            client.close()
        assert [reply[0] for reply in replies] == [14] * 100


class Locked:
    """Someone whose store has a passphrase. The test answers their pinentry."""

    def __init__(self, cypher: Cypher) -> None:
        self.plain = cypher
        self.typing = cypher.using(CYPHER_PASSPHRASE_FILE=cypher.file("passphrase", PASSPHRASE.encode()))
        self.key = login_key(self.typing)
        self.pinentry = Pinentry(cypher.folder / "bin")
        self.asked = cypher.using(CYPHER_PINENTRY=self.pinentry.path)
        # Each reply is a pipe, so that a prompt stays open until the test answers it.
        self.replies = [self.pinentry.folder / f"reply-{number}" for number in range(1, 5)]
        for reply in self.replies:
            os.mkfifo(reply)

    def prompt(self) -> BinaryIO:
        """Waits for the next prompt, and returns the file that takes its answer."""
        return self.replies.pop(0).open("wb")

    def ask(self, agent: Agent, message: bytes, answer: str | None) -> bytes:
        """Sends a request that must bring up one prompt. None cancels that."""
        with Client(agent.path) as client:
            client.sendall(string(message))
            with self.prompt() as prompt:
                prompt.write(typed(answer) if answer else b"ERR 83886179 Operation cancelled\n")
            return client.reply()

    def signs(self, agent: Agent, answer: str | None = PASSPHRASE) -> bool:
        return self.ask(agent, sign_request(self.key), answer) != FAILURE


@pytest.fixture
def locked(cypher: Cypher) -> Locked:
    return Locked(cypher)


def test_each_signature_asks_and_a_cancelled_prompt_fails_only_its_own(locked: Locked) -> None:
    with agent_of(locked.asked) as agent:
        assert agent.keys() == [locked.key]
        assert agent.sign(locked.key[:-1]) is None
        assert [locked.signs(agent, answer) for answer in [PASSPHRASE, None, PASSPHRASE]] == [True, False, True]

        locked.typing.run("store", "passphrase", "--new-passphrase-file", locked.plain.file("new", b"a heron at dawn"))
        assert locked.signs(agent, "a heron at dawn")


def test_with_a_display_the_agent_finds_pinentry_itself(locked: Locked) -> None:
    with agent_of(locked.plain.using(DISPLAY="none", PATH=f"{locked.pinentry.folder}:{os.environ['PATH']}")) as agent:
        assert locked.signs(agent)


def test_the_privacy_lock_takes_effect_at_once(locked: Locked) -> None:
    with agent_of(locked.asked) as agent:
        assert agent.keys() == [locked.key]
        locked.typing.run("config", "set", "privacy-lock", "on")
        assert locked.ask(agent, LIST, None) == b"\x0c\0\0\0\0"
        assert locked.key in locked.ask(agent, LIST, PASSPHRASE)
        assert locked.signs(agent)
    with agent_of(locked.plain) as agent:
        assert agent.keys() == []


@pytest.mark.usefixtures("kernel_keyring")
def test_unlock_and_lock_take_effect_at_once(locked: Locked) -> None:
    with agent_of(locked.plain) as agent:
        assert agent.sign(locked.key) is None
        assert "cypher unlock" in first_line(agent.process)
        locked.typing.run("unlock")
        try:
            assert agent.sign(locked.key)
        finally:
            locked.plain.run("lock")
        assert agent.sign(locked.key) is None


@pytest.mark.usefixtures("kernel_keyring")
def test_a_remembered_passphrase_is_asked_for_once_until_the_store_is_locked(locked: Locked) -> None:
    locked.typing.run("config", "set", "remember", "5m")
    with agent_of(locked.asked) as agent:
        try:
            assert locked.signs(agent)
            assert agent.sign(locked.key)
        finally:
            locked.plain.run("lock")
        assert not locked.signs(agent, None)


def test_a_revocation_during_the_prompt_counts(locked: Locked) -> None:
    with agent_of(locked.asked) as agent, Client(agent.path) as client:
        client.sendall(string(sign_request(locked.key)))
        with locked.prompt() as prompt:
            locked.typing.run("revoke", "ann@example.org", "--reason", "compromised", "--yes")
            prompt.write(typed(PASSPHRASE))
        assert client.reply() == FAILURE


def test_nobody_is_asked_for_a_client_that_has_left(locked: Locked) -> None:
    with agent_of(locked.asked) as agent, Client(agent.path) as client:
        client.sendall(string(sign_request(locked.key)))
        with locked.prompt() as prompt:
            with Client(agent.path) as impatient:
                impatient.sendall(string(sign_request(locked.key)))
            prompt.write(typed(PASSPHRASE))
        assert client.reply() != FAILURE
        assert [agent.keys() for _ in range(3)] == [[locked.key]] * 3
        assert locked.pinentry.questions == 1


def test_the_terminal_asks_and_a_signal_there_cleans_up(locked: Locked, terminal: Terminal) -> None:
    with agent_of(locked.plain, on=terminal) as agent, Client(agent.path) as client:
        client.sendall(string(sign_request(locked.key)) * 2)
        terminal.answer(f"to use SSH as {user_id('Ann')}: ", PASSPHRASE)
        assert client.reply() != FAILURE
        terminal.expect(b"to use SSH")
        terminal.type("\x03")
        assert agent.process.finish().status == -signal.SIGINT
        assert terminal.echoes
        assert not agent.path.exists()


def test_a_background_job_fails_a_request_instead_of_being_stopped(
    locked: Locked, terminal: Terminal, path: Path
) -> None:
    script = '"$@" & read -r _; kill -KILL $!'
    with Process(
        ["bash", "-mc", script, "bash", *locked.plain.line("ssh-agent", "--socket", path)], terminal, [2]
    ) as shell:
        try:
            terminal.expect(b"listening on")
            assert Agent(shell, path).sign(locked.key) is None
            terminal.expect(b"cypher unlock")
        finally:
            shell.finish(b"\n")


def test_a_passphrase_file_is_read_each_time_and_so_is_no_pipe(locked: Locked, path: Path) -> None:
    for pipe in ["-", locked.replies[0]]:
        locked.plain.attempt("ssh-agent", "--socket", path, "--passphrase-file", pipe).assert_error(83, "regular file")
    with agent_of(locked.typing) as agent:
        assert agent.sign(locked.key)
        locked.plain.file("passphrase", b"not this one")
        assert agent.sign(locked.key) is None
