"""cypher under conditions that a test chooses: with a library preloaded, under limits, or without privileges."""

import ctypes
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from programs import CYPHER, Cypher, Word, execute

NOBODY = 65534
# The numbers of add_key and keyctl.
KEYRING_CALLS = {"x86_64": (248, 250), "aarch64": (217, 219)}
KEYCTL_GET_KEYRING_ID, KEYCTL_SEARCH, KEYCTL_READ, USER_KEYRING = 0, 10, 11, -4
LIBRARIES = tempfile.TemporaryDirectory(prefix="cypher-preload-")


@cache
def library(name: str) -> Path:
    """Builds preload/NAME.c. Its symbols are bound at once, since the lazy binder saves registers on the stack."""
    built, source = Path(LIBRARIES.name) / f"{name}.so", Path(__file__).parent / f"preload/{name}.c"
    execute(["cc", "-Wall", "-Werror", "-shared", "-fPIC", "-Wl,-z,now", "-o", built, source, "-ldl"]).checked()
    return built


class Conditioned(Cypher):
    """Someone whose system calls can be made to fail. The file `passphrase`, while it exists, opens their store."""

    def prefix(self, **variables: Word | None) -> list[Word]:
        given = {"CYPHER_PASSPHRASE_FILE": "passphrase"} if self.has("passphrase") else {}
        return super().prefix(**given | self.variables | variables)

    def copy(self, folder: Path) -> "Conditioned":
        return Conditioned(shutil.copytree(self.folder, folder))

    def fault(self, kind: str, at: int) -> dict[str, Word]:
        """The variables for preload/faults.c."""
        places = {"FAULT_UNDER": self.home, "FAULT_LOG": self.folder / "calls"}
        return {"LD_PRELOAD": library("faults"), "FAULT": kind, "FAULT_AT": str(at), **places}

    def calls(self) -> list[tuple[str, Path]]:
        """What preload/faults.c has seen."""
        lines = (line.partition(" ") for line in (self.folder / "calls").read_text().splitlines())
        return [(call, Path(path)) for call, _, path in lines]


@contextmanager
def unprivileged() -> Iterator[Conditioned]:
    """Someone to whom permissions and limits apply. Root hands over to nobody, who gets a copy of the program."""
    with tempfile.TemporaryDirectory(prefix="cypher-user-") as folder:
        user = Conditioned(Path(folder), Path(shutil.copy(CYPHER, folder)))
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            user.wrappers = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        yield user


def keyctl(*arguments: int | bytes | ctypes.Array | None) -> int:
    """Makes the system call, which returns -1 if it fails."""
    widened = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    return ctypes.CDLL(None).syscall(KEYRING_CALLS[platform.machine()][1], *widened)


def has_kernel_keyring() -> bool:
    """Asks the kernel rather than cypher, so that a fault in cypher cannot pass for a limit of the machine."""
    return keyctl(KEYCTL_GET_KEYRING_ID, USER_KEYRING, 1) >= 0


def kernel_key(name: str) -> bytes | None:
    """Returns the contents of the user's key of this name, or None if there is none."""
    contents = ctypes.create_string_buffer(4096)
    key = keyctl(KEYCTL_SEARCH, USER_KEYRING, b"user", name.encode(), 0)
    size = keyctl(KEYCTL_READ, key, contents, len(contents)) if key >= 0 else -1
    return contents.raw[:size] if size >= 0 else None
