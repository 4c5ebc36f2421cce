"""What each program answers about a history: which signatures are good, and to which subkeys it encrypts."""

import json
import tempfile
from contextlib import suppress
from datetime import datetime
from functools import reduce
from pathlib import Path

import pysequoia as sq

from histories import NOW, History, Question
from packets import Tag, recipients, split
from programs import LETTER, Cypher, Outcome, Word, execute, reports

Answers = dict[Question, bool]
NO_GOOD_SIGNATURE, CANNOT_ENCRYPT, BAD_DATA, UNKNOWN_KEY = 3, 17, 41, 61


def _answers(history: History, good: list[int], message: bytes) -> Answers:
    """From the times of the good signatures, and a message to the key, which is empty if it was refused."""
    written = recipients(message)
    verdicts: Answers = {each: each.at in good for each in history.signatures}
    return verdicts | {each: each.key_id in written for each in history.encrypting}


def _output(outcome: Outcome, *refusals: int) -> bytes:
    """A crash or a mistake in the arguments must not pass for a refusal."""
    assert outcome.status in (0, *refusals), f"exit {outcome.status}: {outcome.errors}"
    return outcome.output


def _seconds(stamp: str) -> int:
    return int(datetime.fromisoformat(stamp).timestamp())


def _signatures(history: History, cypher: Cypher) -> Path:
    return cypher.file("signatures", b"".join(each.packet for each in history.signatures))


def _files(history: History, cypher: Cypher) -> list[Path]:
    return [cypher.file(f"copy-{number}", file) for number, file in enumerate(history.files)]


def ask_store(history: History, cypher: Cypher) -> Answers:
    for file in history.files:
        _output(cypher.attempt("import", stdin=file), BAD_DATA, UNKNOWN_KEY)
    verified = cypher.attempt("verify", "--json", "--signature", _signatures(history, cypher), stdin=LETTER)
    found = json.loads(_output(verified, NO_GOOD_SIGNATURE))["signatures"]
    message = cypher.attempt("encrypt", "--binary", "-r", history.key.fingerprint, stdin=LETTER)
    good = [_seconds(each["created"]) for each in found if each["status"] == "good"]
    return _answers(history, good, _output(message, CANNOT_ENCRYPT, UNKNOWN_KEY))


def ask_sop(history: History, cypher: Cypher) -> Answers:
    files = _files(history, cypher)
    verified = _output(
        cypher.attempt("sop", "verify", _signatures(history, cypher), *files, stdin=LETTER), NO_GOOD_SIGNATURE
    )
    message = _output(cypher.attempt("sop", "encrypt", "--no-armor", *files, stdin=LETTER), CANNOT_ENCRYPT)
    good = [_seconds(line.split()[0]) for line in verified.decode().splitlines()]
    return _answers(history, good, message)


def ask_gnupg(history: History, cypher: Cypher) -> Answers:
    """GnuPG judges a key as it is when asked, so its clock is set back to the time of each signature."""
    with tempfile.TemporaryDirectory(prefix="cypher-gpg-") as home:

        def gpg(*words: Word, stdin: bytes = LETTER, at: int = NOW) -> Outcome:
            options = ["--batch", "--no-autostart", "--trust-model", "always", "--faked-system-time", f"{at}!"]
            outcome = execute(["gpg", "--homedir", home, "--status-fd", "2", *options, *words], stdin)
            _output(outcome, 1, 2)
            return outcome

        # GnuPG skips a copy without a user ID until it knows the key, so it gets each twice.
        gpg("--import", *_files(history, cypher) * 2)
        answers: Answers = {}
        for each in history.signatures:
            verified = gpg("--verify", cypher.file("signature", each.packet), "-", at=min(each.at, NOW))
            answers[each] = verified.status == 0 and bool(reports(verified.errors, "GOODSIG"))
        for each in history.encrypting:
            answers[each] = recipients(gpg("--encrypt", "-r", f"{each.fingerprint}!").output) == [each.key_id]
        return answers


def ask_sequoia(history: History, _: Cypher) -> Answers:
    def copy(file: bytes) -> sq.Cert:
        # pysequoia takes a revocation certificate only behind its key.
        return sq.Cert.from_bytes(history.key.public() + file if next(split(file))[0] == Tag.SIGNATURE else file)

    copies = [each for each in map(copy, history.files) if each.fingerprint.upper() == history.key.fingerprint]
    certificate = reduce(sq.Cert.merge, copies)
    good, message = [], b""
    for each in history.signatures:
        with suppress(RuntimeError):
            if sq.verify(LETTER, lambda _: [certificate], signature=sq.Sig.from_bytes(each.packet)).valid_sigs:
                good.append(each.at)
    with suppress(RuntimeError):
        message = sq.encrypt(LETTER, [certificate], armor=False)
    return _answers(history, good, message)
