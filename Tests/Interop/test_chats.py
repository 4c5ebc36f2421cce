"""Chats with the holder of a key, kept chats, and the options for what a chat or a room shows."""

import base64
import contextlib
import hashlib
import re
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from card_simulator import ADMIN_PIN, PIN, SimulatedCard
from cards import Pcscd
from chips import chip
from organisations import ANN, organisation
from packets import PRIMARY_USER_ID, Key, Reason, Tag, packet
from programs import PASSWORD, STARTED, Cypher, Outcome, Word, execute, user_id
from relays import Relay, SOCKSPort, closed_port, serving
from talkers import Talker, TerminalTalker

Host = Callable[..., Talker]
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"
UNUSED_RELAY = "ws://127.0.0.1:1"


@pytest.fixture
def relay(tmp_path: Path) -> Iterator[str]:
    with Relay(tmp_path) as running:
        yield running.url


@pytest.fixture
def ann(tmp_path: Path) -> Cypher:
    return Cypher(tmp_path / "ann")


@pytest.fixture
def bob(tmp_path: Path) -> Cypher:
    return Cypher(tmp_path / "bob")


@pytest.fixture
def host(ann: Cypher, relay: str) -> Iterator[Host]:
    """Starts a chat of Ann's, who has typed a line already."""

    def start(*words: Word) -> Talker:
        talker = stack.enter_context(Talker(ann.folder, "chat", "host", "--relay", relay, *words))
        talker.say("for Bob")
        return talker

    with contextlib.ExitStack() as stack:
        yield start


def join(guest: Cypher, invite: str, *words: Word) -> Outcome:
    return guest.attempt("chat", "join", invite, *words, stdin=b"for Ann\n")


def assert_proven_chat(host: Host, ann: Cypher, bob: Cypher, his: str, *words: Word) -> None:
    hers = ann.keygen("Ann")
    ann.learn(his, bob)
    bob.learn(hers, ann)
    talker = host("--peer", "bob@example.org")
    outcome = join(bob, talker.invite(), "--peer", hers, "--name", "Carol", *words)
    assert outcome.checked() == b"Ann: for Bob\n"
    assert f"Ann has proven the key {hers} (unverified) of {user_id('Ann')}" in outcome.errors
    assert (talker.exits(), talker.output.seen) == (0, ["Bob: for Ann\n"])
    talker.errors.expect(f"^Bob has proven the key {his}")


@pytest.mark.parametrize("profile", ["universal", "post-quantum-high"])
def test_each_side_proves_its_key(host: Host, ann: Cypher, bob: Cypher, profile: str) -> None:
    bob.keygen("Default")
    his = bob.keygen("Bob", "--profile", profile)
    assert_proven_chat(host, ann, bob, his, "--key", his)


def test_a_key_in_a_tpm_proves_itself(host: Host, ann: Cypher, bob: Cypher) -> None:
    with chip(bob):
        assert_proven_chat(host, ann, bob, bob.keygen("Bob", "--in", "tpm", "--yes"))


def test_a_key_on_a_card_proves_itself(host: Host, ann: Cypher, bob: Cypher, pcscd: Pcscd) -> None:
    pcscd.insert(SimulatedCard())
    pin, admin_pin = bob.file("pin", PIN.encode()), bob.file("admin-pin", ADMIN_PIN.encode())
    bob = bob.using(CYPHER_PIN_FILE=pin, CYPHER_ADMIN_PIN_FILE=admin_pin, **pcscd.variables)
    assert_proven_chat(host, ann, bob, bob.text("keygen", user_id("Bob"), "--in", "card", "--yes"))


def test_a_later_key_with_the_same_address_gets_nothing(host: Host, ann: Cypher, bob: Cypher, tmp_path: Path) -> None:
    eve = Cypher(tmp_path / "eve")
    eve.learn(ann.keygen("Ann"), ann)
    for owner in bob, eve:
        ann.learn(owner.keygen("Bob"), owner)
    talker = host("--peer", "bob@example.org")
    join(eve, talker.invite(), "--peer", "Ann").assert_error(3, "did not accept the proof of your key")
    talker.fails("did not prove to be bob@example.org: signed by the key")
    assert (talker.exits(), talker.output.seen) == (3, [])


def test_a_key_is_not_shown_under_anothers_user_id(host: Host, ann: Cypher, bob: Cypher, tmp_path: Path) -> None:
    key, eve = Key("Eve", STARTED - 100), Cypher(tmp_path / "eve")
    claim = packet(Tag.USER_ID, user_id("Bob").encode())
    claim += key.certification(user_id("Bob"), STARTED - 50, more=PRIMARY_USER_ID)
    eve.import_secret(key.certificate(user_id("Eve"), secret=True))
    eve.learn(ann.keygen("Ann"), ann)
    ann.learn(bob.keygen("Bob"), bob)
    ann.run("import", stdin=key.certificate(user_id("Eve")) + claim)
    for query in "eve@example.org", key.fingerprint:
        talker = host("--peer", query)
        join(eve, talker.invite(), "--peer", "Ann", "--name", "Bob").checked()
        assert (talker.exits(), talker.output.seen) == (0, ["Eve: for Ann\n"])
        talker.errors.expect(f"^Eve has proven the key .* of {user_id('Eve')}")
    signed, sealed = eve.run("sign", "--inline", stdin=b"text"), eve.run("encrypt", "-s", "-r", "Ann", stdin=b"text")
    for named in ["--signer", "eve@example.org"], ["--signer", key.fingerprint], []:
        for verb, message in ("verify", signed), ("decrypt", sealed):
            assert f"Good signature from {user_id('Eve')}" in ann.notes(verb, *named, stdin=message)
    assert ann.json("verify", stdin=signed)["signatures"][0]["userID"] == user_id("Bob")
    twin = Key("Twin", STARTED - 100)
    ann.run("import", stdin=twin.certificate(user_id("Bob")))
    ann.file("text", b"text")
    signature = ann.file("text.sig", twin.sign(b"text", STARTED))
    assert f"Good signature from {twin.fingerprint} " in ann.notes("verify", signature)


def test_a_fresh_proof_takes_the_chats_proxy(tmp_path: Path) -> None:
    with organisation(tmp_path) as staff:
        port = staff.front.server_port
        staff.front.url = f"http://localhost:{port}"
        reader = staff.member("cat").using(no_proxy="*")
        reader.fetch().checked()
        reader.keygen("Cat")
        reader.run("config", "set", "fresh-proofs", "on")
        words = ["chat", "host", "--relay", UNUSED_RELAY, "--peer", ANN, "--socks"]
        staff.front.asked.clear()
        with closed_port() as address:
            assert reader.attempt(*words, address).status != 0
        assert staff.front.asked == []
        proxy = SOCKSPort(port)
        with serving(proxy) as address:
            reader.attempt(*words, address)
        # This proxy takes the relay's connection to the log too, where it is the last request.
        assert proxy.targets[-2:] == [("localhost", port), ("127.0.0.1", 1)]
        assert len(proxy.targets) == len(staff.front.asked)
        assert proxy.passwords[0] != proxy.passwords[-1]


class CutAfterKeys(SOCKSPort):
    """Hangs up before the first encrypted message from the host."""

    def copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                before, message, _ = data.partition(b'{"v":1')
                sink.sendall(before)
                if message:
                    break
            sink.shutdown(socket.SHUT_RDWR)


def test_a_guest_calls_a_nameless_host_the_host(host: Host, bob: Cypher, relay: str) -> None:
    with (
        serving(CutAfterKeys(int(relay.rpartition(":")[2]))) as proxy,
        Talker(bob.folder, "chat", "join", host().invite(), "--socks", proxy) as guest,
    ):
        assert guest.errors.expect(r"(\w+) is out of reach")[1] == "host"


def test_a_false_host_gets_nothing(host: Host, ann: Cypher, bob: Cypher) -> None:
    ann.keygen("Ann")
    ann.learn(bob.keygen("Bob"), bob)
    bob.run("import", stdin=Key("Ann", STARTED - 100).certificate(user_id("Ann")))
    talker = host("--peer", "Bob")
    join(bob, talker.invite(), "--peer", "Ann").assert_error(3, "did not prove to be Ann")
    talker.fails("did not accept the proof")
    assert talker.output.seen == []


@pytest.mark.parametrize(("reason", "age"), [(Reason.COMPROMISED, 50), (Reason.RETIRED, -86_400)])
def test_a_revocation_counts_at_once(host: Host, ann: Cypher, bob: Cypher, reason: Reason, age: int) -> None:
    """The key that is retired as of tomorrow stands for one whose holder dates the signature back."""
    key = Key("Bob", STARTED - 100)
    bob.import_secret(key.certificate(user_id("Bob"), secret=True))
    bob.learn(ann.keygen("Ann"), ann)
    ann.learn("Bob", bob)
    talker = host("--peer", "Bob")
    invite = talker.invite()
    ann.run("import", stdin=key.public() + key.revocation(STARTED - age, reason))
    join(bob, invite, "--peer", "Ann").assert_error(3, "did not accept")
    talker.fails("did not prove to be Bob: .*revoked")
    ann.attempt("chat", "host", "--relay", UNUSED_RELAY, "--peer", "Bob").assert_error(3, "revoked")


def test_both_sides_must_name_a_peer(host: Host, ann: Cypher, bob: Cypher) -> None:
    bob.learn(ann.keygen("Ann"), ann)
    ann.learn(bob.keygen("Bob"), bob)
    invite = host("--peer", "Bob").invite()
    join(bob, invite).assert_error(19, "the host passed --peer")
    join(bob, invite, "--key", "Bob").assert_error(19, "only with --peer")
    join(bob, invite, "--peer", "Carol").assert_error(61, "Carol")
    join(bob, invite.replace("/v2/", "/v1/")).assert_error(41, "not a whole invite")
    join(bob, invite.replace("/v2/", "/v3/")).assert_error(41, "version 3")
    join(bob, host().invite(), "--peer", "Ann").assert_error(83, "did not pass --peer", "version 1")
    assert join(bob, invite, "--peer", "Ann").checked() == b"Ann: for Bob\n"


def test_a_terminal_asks_first_and_names_the_contact(host: Host, ann: Cypher, bob: Cypher) -> None:
    passphrase = bob.file("passphrase", PASSWORD.encode())
    ann.learn(bob.text("keygen", user_id("Bob"), "--passphrase-file", passphrase), bob)
    bob.learn(ann.keygen("Ann"), ann)
    with TerminalTalker(bob.folder, "chat", "join", host("--peer", "Bob").invite(), "--peer", "Ann") as screen:
        screen.answer("Passphrase", PASSWORD)
        screen.expect(rb"\d\d:\d\d Ann: for Bob.*proven key \(unverified\): Ann <ann@example.org>")


def test_a_kept_chat_is_read_and_forgotten_whole(host: Host, ann: Cypher, bob: Cypher) -> None:
    keep = ["--keep", "1h", "--no-passphrase"]
    assert (ann.json("chat", "history"), ann.home.exists()) == ([], False)
    talker = host("--name", "Ann", "--times", *keep)
    join(bob, talker.invite(), "--name", "Bob", *keep).checked()
    assert talker.exits() == 0
    talker.output.expect(f"^{TIME} Bob: for Ann$")
    (chat,) = ann.json("chat", "history")
    assert (chat["lines"], chat["speakers"]) == (2, ["Ann", "Bob"])
    assert chat["name"] in ann.text("chat", "history")
    lines = ann.json("chat", "history", chat["name"])
    assert [(line["from"], line["text"]) for line in lines] == [("Ann", "for Bob"), ("Bob", "for Ann")]
    assert chat["started"] <= lines[0]["time"] < lines[1]["expires"] <= chat["expires"]
    ann.attempt("chat", "forget", chat["name"]).assert_error(19, "--yes")
    ann.run("chat", "forget", chat["name"], "--yes")
    assert ann.json("vault", "list") == []
    for verb in "history", "forget":
        ann.attempt("chat", verb, chat["name"]).assert_error(61, "no chat")


def test_history_reads_the_first_releases_items_and_no_others(ann: Cypher) -> None:
    chat = "chat/2026-03-01T14:05:09Z-3F2A"
    others = [f"{chat}/notes", f"{chat}B/000001", "chat/2026-03-01T14:05:09Z-3F2B/000001", "chat/mine/000001"]
    items = {f"{chat}/1000000": b"Ann: last\n", f"{chat}/999999": b"Ann: a: b\nBob: \x1b[2J\xff\n"}
    for name, contents in (items | dict.fromkeys(others, b"Cat: other\n")).items():
        ann.run("vault", "put", name, "--no-passphrase", stdin=contents)
    assert [entry["lines"] for entry in ann.json("chat", "history")] == [3, 1]
    shown = [line.partition(" UTC  ")[2] for line in ann.text("chat", "history", chat).splitlines()]
    assert shown == ["Ann: a: b", "Bob: \\u{1B}[2J\ufffd", "Ann: last"]
    ann.run("chat", "forget", chat, "--yes")
    assert {item["name"] for item in ann.json("vault", "list")} == set(others)


@pytest.mark.parametrize("words", [["chat", "host"], ["room", "host", "--no-tor"]])
def test_a_scanned_code_is_the_invite(ann: Cypher, relay: str, words: list[str]) -> None:
    with TerminalTalker(ann.folder, *words, "--relay", relay, "--qr") as screen:
        screen.expect(b"Type /help")
        screen.resize(50, 300)
        drawn, invite = screen.expect(rb"\A(.*?)invite: ([\w:/-]+)\x1b").groups()
    lines = re.findall("H([█▀▄ ]{40,})", drawn.decode())
    rows = [" ".join("0 0 0" if cell in lit else "1 1 1" for cell in line) for line in lines for lit in ["█▀", "█▄"]]
    image = f"P1 {3 * len(lines[0])} {3 * len(rows)}\n" + "".join(f"{row}\n" * 3 for row in rows)
    scanner = ["zbarimg", "-Sdisable", "-Sqrcode.enable", "--quiet", "--raw", "--nodbus"]
    assert execute([*scanner, ann.file("code.pbm", image.encode())]).checked() == invite + b"\n"


def test_the_invite_stays_in_a_window_too_small_for_its_code(ann: Cypher, relay: str) -> None:
    with TerminalTalker(ann.folder, "chat", "host", "--relay", relay, "--qr") as screen:
        screen.expect(b"Type /help")
        screen.resize(24, 80)
        screen.expect(rb"invite:.*cypher://chat/v1/.*Type /help")


def test_the_bar_names_a_room_of_version_1(ann: Cypher, bob: Cypher, relay: str) -> None:
    with Talker(ann.folder, "room", "host", "--relay", relay, "--no-tor") as talker:
        prefix, _, text = talker.invite().rpartition("/")
        fields = bytearray(base64.urlsafe_b64decode(text + "==")[:-4])
        fields[64] = 0
        fields += hashlib.sha256(b"cypher invite check v1\0" + fields).digest()[:4]
        invite = f"{prefix}/{base64.urlsafe_b64encode(fields).decode().rstrip('=')}"
        with TerminalTalker(bob.folder, "room", "join", invite, "--no-tor") as screen:
            screen.expect(rb"\x1b\[7m VERSION 1 \| ")


def test_a_host_sets_when_keys_change(ann: Cypher, bob: Cypher, relay: str) -> None:
    room = ["room", "host", "--relay", relay, "--no-tor", "--approve-all"]
    for flag, value in ("--rekey-after", "0"), ("--rekey-every", "0s"), ("--rekey-every", "2d"):
        ann.attempt(*room, flag, value).assert_error(37, flag)
    with Talker(ann.folder, *room, "--rekey-after", "2", "--rekey-every", "1d", "--qr") as talker:
        with TerminalTalker(bob.folder, "room", "join", talker.invite(), "--no-tor") as screen:
            screen.expect(b"encrypted, key 1 ")
            talker.say(*"abcd")
            screen.expect(b"encrypted, key 3 ")
        talker.errors.expect("^█{40}")
