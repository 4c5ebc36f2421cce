"""Counts the instructions that an RSA decryption takes, for each way in which its padding can be wrong.

Run it with `make bench-padding`. It fails unless the private operation and the test of the padding each take the same
number for every padding. Valgrind counts them, so a busy machine changes nothing.
"""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Interop"))

from packets import Tag, mpi, packet, split  # noqa: E402
from programs import CYPHER, LETTER, Cypher, GnuPG, execute, flipped  # noqa: E402

SIZE = 256
STEPS = {
    "private operation": "_nettle_rsa_sec_compute_root_tr",
    "padding test": "$s10Primitives5PKCS1O10sessionKey2in*",
}


def encoded(message: bytes) -> bytes:
    return b"\0\2" + b"\x55" * (SIZE - len(message) - 3) + b"\0" + message


def paddings(key: bytes) -> dict[str, bytes]:
    def framed(key: bytes) -> bytes:
        return b"\x09" + key + sum(key).to_bytes(2)

    right = encoded(framed(key))
    return {
        "right": right,
        "first byte not 0": b"\1" + right[1:],
        "second byte not 2": b"\0\1" + right[2:],
        "a zero in the padding": right[:5] + b"\0" + right[6:],
        "no zero after the padding": right[:2] + right[2:].replace(b"\0", b"\1"),
        "a key of 20 bytes": encoded(framed(key[:20])),
        "wrong checksum": flipped(right, SIZE - 1),
        "100 leading zeros": bytes(100) + right[100:],
    }


def instructions(user: Cypher, message: bytes, function: str, status: int) -> int:
    counter = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={user.folder}/counts", "--demangle=no"]
    decrypt = [user.folder / "cypher", "--home", user.home, "decrypt"]
    outcome = execute([*counter, f"--toggle-collect={function}", *decrypt], stdin=message)
    assert outcome.status == status, outcome.errors
    return int(re.findall(r"Collected : (\d+)", outcome.errors)[0])


def measure(user: Cypher, gpg: GnuPG) -> bool:
    # Valgrind cannot read Swift's debugging information.
    execute(["strip", "--strip-debug", "-o", user.folder / "cypher", CYPHER]).checked()
    name = "Ann <ann@example.org>"
    gpg.run("--passphrase", "", "--quick-generate-key", name, f"rsa{SIZE * 8}", "sign,encr")
    secret = gpg.secret_key(name)
    user.import_secret(secret)
    (_, body), *_ = split(gpg.run("--export", name))
    n, e = int.from_bytes(body[8 : 8 + SIZE]), int.from_bytes(body[10 + SIZE :])
    message = gpg.run("--cipher-algo", "AES256", "--encrypt", "-r", name, stdin=LETTER)
    user.run("sop", "decrypt", "--session-key-out", user.folder / "key", user.file("secret", secret), stdin=message)
    key = bytes.fromhex((user.folder / "key").read_text().split(":")[1])
    (_, named), (tag, data) = split(message)

    print(f"| Recipient | Padding | {' | '.join(STEPS)} |\n|---|---|---|---|")
    rows = set()
    for recipient, key_id in [("named", named[1:9]), ("hidden", bytes(8))]:
        for fault, padded in paddings(key).items():
            number = pow(int.from_bytes(padded), e, n).to_bytes(SIZE)
            sent = packet(Tag.SESSION_KEY, b"\3" + key_id + b"\1" + mpi(number)) + packet(tag, data)
            counts = tuple(instructions(user, sent, step, 0 if fault == "right" else 29) for step in STEPS.values())
            print(f"| {recipient} | {fault} | {' | '.join(f'{count:,}' for count in counts)} |", flush=True)
            rows.add((recipient, *counts))
    return len(rows) == 2 and all(all(row) for row in rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, GnuPG() as gnupg:
        sys.exit(not measure(Cypher(Path(folder)), gnupg))
