"""Gives one command line to GnuPG and to cypher in its place, and returns what each did in a form that can be compared.

A line is a bash script, so it can have pipes and descriptors. In it `gpg`, `gpgv` and `gpgconf` are the programs of the
side that runs it, and descriptor 9 is a file for status lines.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from programs import CYPHER, Word, execute

STAND_INS = CYPHER.parent / "gnupg"
# gpg and gpgv write their status lines to descriptor 9, unless the line names another or says `command gpg`.
PRELUDE = 'gpg() { command gpg --status-fd 9 "$@"; }; gpgv() { command gpgv --status-fd 9 "$@"; }; exec 9>"$0"\n'


@dataclass
class Result:
    """What a line did. `files` has those that it made or changed, and None for those that it removed."""

    code: int
    status: list[str]
    output: bytes
    files: dict[str, bytes | None]
    errors: str = field(compare=False)

    @property
    def keywords(self) -> list[str]:
        return [line.split()[0] for line in self.status]


class Side:
    """A GnuPG home and a working folder, with the programs in the folder `programs` before the system's."""

    def __init__(self, root: Path, programs: Path | None = None) -> None:
        self.root = root
        self.home = root / "home"
        self.folder = root / "work"
        self.path = f"{programs}:{os.environ['PATH']}" if programs else os.environ["PATH"]
        self.home.mkdir(mode=0o700, parents=True)
        self.folder.mkdir()
        (self.home / "gpg-agent.conf").write_text("disable-scdaemon\ns2k-count 65536\n")
        (self.home / "gpg.conf").write_text("disable-dirmngr\nno-auto-key-locate\n")

    def lay_out(self, files: dict[str, bytes]) -> None:
        """Leaves exactly these files in the working folder."""
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        for name, content in files.items():
            (self.folder / name).write_bytes(content)

    def files(self) -> dict[str, bytes]:
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    def run(self, line: str, *words: Word, stdin: bytes = b"", omitting: Collection[str] = ()) -> Result:
        """Runs a line with `words` as $1 and so on. Status lines with a keyword in `omitting` are left out."""
        before, log = self.files(), self.root / "status"
        shell = ["env", "--chdir", self.folder, "bash", "-o", "pipefail", "-c", PRELUDE + line, log, *words]
        outcome = execute(shell, stdin, PATH=self.path, HOME=self.root, GNUPGHOME=self.home, TZ="UTC")
        after = self.files()
        lines = [text.decode(errors="replace").removeprefix("[GNUPG:] ") for text in log.read_bytes().splitlines()]
        status = [timeless(text).rstrip() for text in lines if text.split()[0] not in omitting]
        changed = {name: after.get(name) for name in sorted(before | after) if before.get(name) != after.get(name)}
        return Result(outcome.status, status, outcome.output, changed, outcome.errors)


class Pair:
    """GnuPG and cypher, each with an empty home. Leaving the `with` block ends GnuPG's agent and removes both."""

    def __enter__(self) -> "Pair":
        assert (STAND_INS / "gpg").exists(), f"{STAND_INS} must hold the links with GnuPG's names"
        # The agent's socket lies in the home, and a socket's path must be short.
        self.root = Path(tempfile.mkdtemp(prefix="cypher-pair-"))
        self.gnupg = Side(self.root / "gnupg")
        self.cypher = Side(self.root / "cypher", STAND_INS)
        return self

    def __exit__(self, *_: object) -> None:
        execute(["gpgconf", "--homedir", self.gnupg.home, "--kill", "gpg-agent"]).checked()
        shutil.rmtree(self.root, ignore_errors=True)

    def lay_out(self, files: dict[str, bytes]) -> None:
        self.gnupg.lay_out(files)
        self.cypher.lay_out(files)

    def run(self, line: str, *words: Word, stdin: bytes = b"", omitting: Collection[str] = ()) -> tuple[Result, Result]:
        """Returns GnuPG's result and then cypher's."""
        theirs = self.gnupg.run(line, *words, stdin=stdin, omitting=omitting)
        return theirs, self.cypher.run(line, *words, stdin=stdin, omitting=omitting)

    def prepare(self, line: str, *words: Word, stdin: bytes = b"") -> None:
        """Runs a line that must succeed on both sides."""
        for result in self.run(line, *words, stdin=stdin):
            assert result.code == 0, result.errors


def timeless(text: str) -> str:
    """Replaces each date, and each time in seconds since 1970."""
    return re.sub(r"\b\d{4}-\d\d-\d\d\b", "DATE", re.sub(r"\b[12]\d{9}\b", "TIME", text))
