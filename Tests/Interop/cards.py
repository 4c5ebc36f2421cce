"""Smart cards as programs reach them: a pcscd that belongs to one test, its readers, and a GnuPG that uses them."""

import os
import socket
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

from card_simulator import ADMIN_PIN, PIN, CardPulled
from conditions import LIBRARIES
from pinentries import Pinentry
from programs import PATIENCE, PROJECT, GnuPG, Outcome, Process, Word, execute, reports

# pcscd's socket has a fixed place under /run. Hiding the machine's drivers keeps pcscd away from real readers.
CONFINE = """
[ ! -d /usr/lib/pcsc ] || mount -n -t tmpfs none /usr/lib/pcsc || exit
mount -n --bind "$0" /run && exec "$@" >/run/log 2>&1
"""

PINENTRY = """#!/bin/sh
cd "$(dirname "$0")" || exit
echo OK
while read -r line; do
    printf '%s\\n' "$line" >>requests
    case $line in
    SETDESC*Admin*) kind=admin ;;
    SETDESC*) kind=user ;;
    GETPIN) if [ -s queue ]; then echo "D $(head -n 1 queue)" && sed -i 1d queue; else echo "D $(cat "$kind")"; fi ;;
    esac
    echo OK
done
"""


class Card(Protocol):
    def reset(self) -> bytes:
        """Ends the session, and returns the answer to reset."""

    def transmit(self, apdu: bytes) -> bytes:
        """Returns the response with its status, or raises CardPulled."""


AnyCard = TypeVar("AnyCard", bound=Card)


class IndependentCard:
    """The card of the jcecard package, with its state in `folder`. The package's own server is never started."""

    def __init__(self, folder: Path) -> None:
        # The import is slow and sets up logging, so only the tests that use this card make it.
        from jcecard.main import OpenPGPCard

        self.card = OpenPGPCard(storage_path=folder)

    def reset(self) -> bytes:
        # Its own reset would keep the PINs verified.
        self.card.power_off()
        self.card.power_on()
        return self.card.get_atr()

    def transmit(self, apdu: bytes) -> bytes:
        return self.card.process_apdu(apdu)


@cache
def driver() -> Path:
    built, source = Path(LIBRARIES.name) / "card_reader.so", Path(__file__).with_name("card_reader.c")
    execute(["cc", "-Wall", "-Werror", "-shared", "-fPIC", "-I/usr/include/PCSC", "-o", built, source]).checked()
    return built


@cache
def daemon() -> list[Word]:
    program = Path("/usr/sbin/pcscd")
    if not program.exists():
        program = PROJECT / ".build/servers/usr/sbin/pcscd"
    assert program.exists(), "pcscd is missing: run `make need-cards`"
    has_polkit = b"--disable-polkit" in execute([program, "--help"]).output
    return [program, "--foreground", *(["--disable-polkit"] if has_polkit else [])]


class Reader:
    """The test's end of card_reader.c. A thread runs the card. Leaving the `with` block ends pcscd."""

    def __init__(self, name: str, listener: socket.socket) -> None:
        self.name = name
        self.card: Card | None = None
        self.requests, self.changes = listener.accept()[0], listener.accept()[0]
        self.changes.settimeout(PATIENCE)
        # The reader's own arrival is the first change.
        self.announced, self.noticed = 1, 0
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.requests.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.requests.close()
        self.changes.close()

    def insert(self, card: AnyCard) -> AnyCard:
        """Takes out the card that was there, and returns the new one once pcscd has noticed it."""
        self.pull()
        self.announce(card)
        self.wait_until_noticed()
        return card

    def pull(self) -> None:
        """Returns once pcscd knows that the reader is empty."""
        if self.card:
            self.announce(None)
        self.wait_until_noticed()

    def announce(self, card: Card | None) -> None:
        if self.card:
            self.card.reset()
        self.card = card
        self.announced += 1
        self.changes.send(bytes([card is not None]))

    def wait_until_noticed(self) -> None:
        while self.noticed < self.announced:
            assert self.changes.recv(1), "pcscd has ended"
            self.noticed += 1

    def answer(self, request: bytes) -> bytes:
        try:
            if card := self.card:
                return b"\1" + (card.reset() if request == b"R" else card.transmit(request[1:]))
        except CardPulled:
            self.announce(None)
        return b"\0"

    def serve(self) -> None:
        try:
            with suppress(ConnectionError):
                while request := self.requests.recv(1 << 17):
                    self.requests.send(self.answer(request))
        finally:
            # If the card has raised an error, its client must fail and not hang.
            self.requests.shutdown(socket.SHUT_RDWR)


class Pcscd:
    """A pcscd with up to two empty readers, in a mount and a network namespace of its own, for a `with` block."""

    def __init__(self, reader_count: int = 2) -> None:
        self.reader_count = reader_count

    def __enter__(self) -> "Pcscd":
        with ExitStack() as stack:
            # A socket's path must be short.
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cypher-pcscd-")))
            self.socket = self.folder / "pcscd/pcscd.comm"
            self.variables = {"PCSCLITE_CSOCK_NAME": self.socket}
            (self.folder / "readers").mkdir()
            listeners = [stack.enter_context(self.listen(index)) for index in range(self.reader_count)]
            namespaces = ["unshare", "--mount", "--net", *(["--map-root-user"] if os.geteuid() else [])]
            words = [*namespaces, "sh", "-c", CONFINE, self.folder, *daemon(), "--config", "/run/readers"]
            self.process = stack.enter_context(Process(words))
            self.wait_until_listening()
            names = (f"Test Reader {index:02} 00" for index in range(self.reader_count))
            self.readers = [stack.enter_context(Reader(*pair)) for pair in zip(names, listeners, strict=True)]
            for reader in self.readers:
                reader.wait_until_noticed()
            self.own_threads = self.threads()
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def listen(self, index: int) -> socket.socket:
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        listener.bind(f"{self.folder}/reader{index}")
        listener.listen()
        listener.settimeout(PATIENCE)
        with (self.folder / "readers/reader.conf").open("a") as settings:
            settings.write(f'FRIENDLYNAME "Test Reader"\nDEVICENAME /run/reader{index}\nLIBPATH {driver()}\n\n')
        return listener

    def wait_until_listening(self) -> None:
        log = self.folder / "log"
        log.touch()
        while True:
            with socket.socket(socket.AF_UNIX) as client:
                if client.connect_ex(str(self.socket)) == 0:
                    # pcscd hangs up in turn only once it has started all of its own threads.
                    client.shutdown(socket.SHUT_WR)
                    client.recv(1)
                    return
            assert self.process.poll() is None, f"pcscd did not start: {self.process.finish().errors}{log.read_text()}"
            time.sleep(0.005)

    def threads(self) -> set[Path]:
        return set(Path(f"/proc/{self.process.pid}/task").iterdir())

    def wait_until_idle(self) -> None:
        """Waits until pcscd has no client, each of which has a thread there.

        pcscd resets the card of a client that ended without disconnecting, and that spoils an insertion at that moment.
        """
        deadline = time.monotonic() + PATIENCE
        while self.threads() - self.own_threads:
            assert time.monotonic() < deadline, "a program is still connected to pcscd"
            time.sleep(0.005)

    def insert(self, card: AnyCard, reader: int = 0) -> AnyCard:
        return self.readers[reader].insert(card)

    def pull(self, reader: int = 0) -> None:
        self.readers[reader].pull()


class CardGnuPG(GnuPG):
    """A GnuPG home that uses the test's pcscd. Unless `shared`, it keeps other programs from a card that it has used.

    Its pinentry gives `pin`, or `admin_pin` if GnuPG asks for that. Its keys on disk have no passphrase.
    """

    def __init__(self, pcscd: Pcscd, shared: bool = False, program: Path = Path("gpg")) -> None:
        super().__init__(program)
        self.pcscd, self.shared, self.variables = pcscd, shared, pcscd.variables
        self.pin, self.admin_pin = PIN, ADMIN_PIN

    def __enter__(self) -> "CardGnuPG":
        super().__enter__()
        self.pinentry = Pinentry(self.home / "pinentry", script=PINENTRY)
        (self.home / "gpg-agent.conf").write_text(f"s2k-count 65536\npinentry-program {self.pinentry.path}\n")
        (self.home / "scdaemon.conf").write_text("disable-ccid\n" + "pcsc-shared\n" * self.shared)
        return self

    def attempt(self, *words: Word, stdin: bytes = b"", password: str = "", age: int = 0) -> Outcome:
        (self.pinentry.folder / "user").write_text(self.pin)
        (self.pinentry.folder / "admin").write_text(self.admin_pin)
        return super().attempt("--pinentry-mode", "ask", *words, stdin=stdin, password=password, age=age)

    def converse(self, *words: Word, answers: Sequence[str], pins: Sequence[str] = ()) -> Outcome:
        """Runs one of gpg's menus. The pinentry gives `pins` in turn before its usual answers."""
        (self.pinentry.folder / "queue").write_text("".join(f"{pin}\n" for pin in pins))
        lines = "".join(f"{answer}\n" for answer in answers)
        options = ["--no-batch", "--no-tty", "--command-fd", "0", "--status-fd", "2"]
        return self.attempt(*options, *words, stdin=lines.encode())

    def card_status(self) -> dict[str, list[str]]:
        """Returns the fields of each kind of line. This also tells GnuPG that the keys it knows are on the card."""
        lines = self.run("--with-colons", "--card-status").decode().splitlines()
        return {name: fields for name, *fields in (line.rstrip(":").split(":") for line in lines)}

    def generate_on_card(self, name: str) -> str:
        """Fills all three slots of an empty card, each with its present algorithm, and returns the fingerprint."""
        answers = ["admin", "generate", "n", "0", name, f"{name.lower()}@example.org", "", "quit"]
        # This command needs a trust database, which GnuPG does not make under the home's own trust model.
        outcome = self.converse("--trust-model", "pgp", "--allow-freeform-uid", "--card-edit", answers=answers)
        outcome.checked()
        (created,) = reports(outcome.errors, "KEY_CREATED")
        return created[1]

    def move_to_card(self, fingerprint: str, slots: Sequence[int] = (1, 2)) -> None:
        """Moves the primary key and then each subkey into these empty slots: 1 signs, 2 decrypts, 3 authenticates."""
        answers = ["keytocard", "y", str(slots[0])]
        for index, slot in enumerate(slots[1:], 1):
            answers += [f"key {index}", "keytocard", str(slot), f"key {index}"]
        outcome = self.converse("--edit-key", fingerprint, answers=[*answers, "save"])
        outcome.checked()
        # GnuPG can leave a key on disk without an error, and would then use it from there.
        listing = self.run("--list-secret-keys", fingerprint).decode().splitlines()
        kinds = [line[:4] for line in listing if line.startswith(("sec", "ssb"))]
        assert kinds[: len(slots)] == ["sec>", *["ssb>"] * len(slots[1:])], outcome.errors

    def release(self) -> None:
        """Ends the agent and scdaemon, and puts each card in anew, so that none is held or has a verified PIN."""
        self.end_agent()
        self.pcscd.wait_until_idle()
        for reader in self.pcscd.readers:
            if reader.card:
                reader.insert(reader.card)
