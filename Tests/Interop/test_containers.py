"""What happens where the kernel keyring is forbidden, as it is by the usual seccomp profiles of containers."""

import ctypes
import errno
import os
import platform
import struct
import sys
from pathlib import Path

from conditions import KEYRING_CALLS
from programs import CYPHER, LETTER, Cypher, Outcome, Word, execute


def forbid_the_keyring() -> None:
    """Makes both calls fail with EPERM, for this process and what it starts."""
    add_key, keyctl = KEYRING_CALLS[platform.machine()]
    load, if_equal, answer = 0x20, 0x15, 0x06
    allow, fail = 0x7FFF_0000, 0x0005_0000 | errno.EPERM
    steps = [(load, 0, 0, 0), (if_equal, 2, 0, add_key), (if_equal, 1, 0, keyctl), (answer, 0, 0, allow)]
    steps.append((answer, 0, 0, fail))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges, set_seccomp, by_filter = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, by_filter, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0


def test_only_unlock_needs_the_keyring(cypher: Cypher) -> None:
    def confined(*words: Word, stdin: bytes = b"") -> Outcome:
        return execute([sys.executable, "-B", Path(__file__), *words], stdin, CYPHER=CYPHER, CYPHER_HOME=cypher.home)

    given = ["--passphrase-file", cypher.file("passphrase", b"herons")]
    confined("keygen", "Ann", *given).checked()
    letter = confined("encrypt", "-r", "Ann", stdin=LETTER).checked()
    confined("unlock", "--for", "5s", *given).assert_refused(1, "kernel keyring is unavailable")
    confined("decrypt", stdin=letter).assert_refused(67, "--passphrase-file")
    for words in [["lock"], ["store", "status"], ["store", "mode", "high", "--yes", *given]]:
        confined(*words).checked()
    assert confined("decrypt", *given, stdin=letter).checked() == LETTER


if __name__ == "__main__":
    forbid_the_keyring()
    os.execv(CYPHER, [CYPHER, *sys.argv[1:]])
