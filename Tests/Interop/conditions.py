"""cypher under conditions that a test chooses: with a library preloaded, under limits, or without privileges."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from programs import CYPHER, Cypher, Outcome, Word, execute

NOBODY = 65534
LIBRARIES = tempfile.TemporaryDirectory(prefix="cypher-preload-")


@cache
def library(name: str) -> Path:
    """Builds preload/NAME.c. Its symbols are bound at once, since the lazy binder saves registers on the stack."""
    built, source = Path(LIBRARIES.name) / f"{name}.so", Path(__file__).parent / f"preload/{name}.c"
    execute(["cc", "-Wall", "-Werror", "-shared", "-fPIC", "-Wl,-z,now", "-o", built, source, "-ldl"]).checked()
    return built


class Conditioned(Cypher):
    """Runs in its folder, behind `wrappers` and with `variables`. The file `passphrase`, if any, opens the store."""

    def __init__(self, folder: Path, program: Path = CYPHER) -> None:
        super().__init__(folder)
        self.program = program
        self.wrappers: list[Word] = []
        self.variables: dict[str, Word] = {}

    def line(self, *words: Word, **variables: Word) -> list[Word]:
        variables = {"CYPHER_HOME": self.home, **self.variables, **variables}
        if (self.folder / "passphrase").exists():
            variables.setdefault("CYPHER_PASSPHRASE_FILE", "passphrase")
        settings = [f"{name}={value}" for name, value in variables.items()]
        return [*self.wrappers, "env", "--chdir", self.folder, *settings, self.program, *words]

    def attempt(self, *words: Word, stdin: bytes = b"", **variables: Word) -> Outcome:
        return execute(self.line(*words, **variables), stdin)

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
def started(line: list[Word]) -> Iterator[subprocess.Popen[bytes]]:
    """A process whose standard input stays open. It is killed if it outlives the block."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, env={"PATH": os.environ["PATH"]}, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def unprivileged() -> Iterator[Conditioned]:
    """Someone to whom permissions and limits apply. Root hands over to nobody, who gets a copy of the program."""
    with tempfile.TemporaryDirectory(prefix="cypher-user-") as folder:
        user = Conditioned(Path(folder), Path(shutil.copy(CYPHER, folder)))
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            user.wrappers = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        yield user
