"""A pinentry whose answers a test chooses, and a display for the real graphical one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from programs import Process, execute

SCRIPT = """#!/bin/sh
cd "$(dirname "$0")" || exit
echo 'OK Pleased to meet you'
while read -r line; do
    printf '%s\\n' "$line" >>requests
    case $line in
    GETPIN) cat "reply-$(grep -c '^GETPIN' requests)" || exit ;;
    OPTION\\ lc-messages=*) echo 'ERR 83886254 Unknown option' ;;
    *) echo OK ;;
    esac
done
"""


def typed(text: str) -> bytes:
    return f"D {text}\nOK\n".encode()


class Pinentry:
    """A program called `pinentry` in a new folder. It gives one reply to each GETPIN, and ends when they run out."""

    def __init__(self, folder: Path, *replies: bytes, script: str = SCRIPT) -> None:
        folder.mkdir()
        self.folder = folder
        self.path = folder / "pinentry"
        self.path.write_text(script)
        self.path.chmod(0o755)
        (folder / "requests").touch()
        for number, reply in enumerate(replies, 1):
            (folder / f"reply-{number}").write_bytes(reply)

    @property
    def requests(self) -> list[str]:
        return (self.folder / "requests").read_text().splitlines()

    @property
    def questions(self) -> int:
        return self.requests.count("GETPIN")

    def texts(self, command: str) -> list[str]:
        return [line.partition(" ")[2] for line in self.requests if line.startswith(f"{command} ")]


class Display:
    """An X server that belongs to the test."""

    def __init__(self, name: str) -> None:
        self.name = name

    def xdotool(self, *words: str) -> str:
        return execute(["xdotool", *words], DISPLAY=self.name).checked().decode().strip()

    def answer(self, text: str, key: str = "Return") -> None:
        """Waits for cypher's dialog, types into it, and presses `key`."""
        window = self.xdotool("search", "--sync", "--onlyvisible", "--name", "^cypher$")
        self.xdotool("windowfocus", "--sync", window, "type", text)
        self.xdotool("key", key)


@contextmanager
def own_display() -> Iterator[Display]:
    """The server takes a free number, and prints it once it is ready."""
    with Process(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "800x600x24"]) as server:
        try:
            yield Display(f":{int(server.stdout.readline())}")
        finally:
            server.terminate()
            server.wait()
