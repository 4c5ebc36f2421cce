"""An organisation with a served log, and keys whose every signature a test chooses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from logs import UPDATE, Front, Operator, Reader, fronting, request
from packets import Key
from programs import DAY, LETTER, STARTED, Outcome, Word, user_id

MADE = STARTED - 100 * DAY
ANN, AMY = "ann@example.org", "amy@example.org"
# Eve's key is newer than Ann's, and claims her address too.
ANNS, EVES, AMYS = Key("Ann", MADE), Key("Eve", MADE + DAY), Key("Amy", MADE)
ANN_CERTIFICATE, EVE_CERTIFICATE = (key.certificate(user_id("Ann")) for key in [ANNS, EVES])
AMY_CERTIFICATE = AMYS.certificate(user_id("Amy"))


@dataclass
class Organisation:
    """Ann's key is entry 1 of the log. Bob has pinned it through the front."""

    folder: Path
    log: Operator
    verifier: str
    front: Front
    bob: Reader

    def member(self, name: str, *pin: Word) -> Reader:
        member = Reader(self.folder / name, self.front)
        member.pin(self.verifier, *pin).checked()
        return member

    def ann(self) -> Reader:
        ann = self.member("ann")
        ann.import_secret(ANNS.certificate(user_id("Ann"), secret=True))
        return ann

    def update(self, certificate: bytes) -> int:
        """Sends a certificate to the log as anyone could, and returns the status."""
        return request(self.front.behind, UPDATE, certificate)[0]

    def kinds(self, *address: str) -> list[str]:
        return [entry["kind"] for entry in self.log.json("log", "entries", self.log.home, *address)]


def encrypt(sender: Reader, *words: Word, to: str = ANN) -> Outcome:
    return sender.attempt("encrypt", "-r", to, *words, stdin=LETTER)


def holder(user: Reader, address: str = ANN) -> str:
    return user.json("show", address)["fingerprint"]


@contextmanager
def organisation(folder: Path) -> Iterator[Organisation]:
    log = Operator(folder / "operator")
    verifier = log.start()
    log.add(ANN_CERTIFICATE)
    with log.serving() as address, fronting(address) as front:
        bob = Reader(folder / "bob", front)
        bob.pin(verifier).checked()
        yield Organisation(folder, log, verifier, front, bob)
