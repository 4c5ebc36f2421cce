"""People in a chat or a room, on pipes or on a terminal, and a proxy that can cut them off."""

import contextlib
import socket
import termios
import threading
from pathlib import Path

from programs import PATIENCE, Cypher, Terminal, Word
from relays import Running, SOCKSPort


class Talker(Running):
    def invite(self) -> str:
        return self.errors.expect(r"^invite: (\S+)$")[1]

    def hears(self, name: str, lines: list[str]) -> None:
        assert [self.output.expect(f"^{name}: (.*)")[1] for _ in lines] == lines

    def finish(self) -> int:
        """Ends its input, and gives its exit status."""
        self.process.stdin.close()
        return self.exits()

    def exits(self) -> int:
        status = self.process.wait(PATIENCE)
        self.output.thread.join()
        self.errors.thread.join()
        return status


class Wire(SOCKSPort):
    """A SOCKS port that records what it carries."""

    def __init__(self, port: int) -> None:
        super().__init__(port)
        self.clients: list[socket.socket] = []
        self.carried = bytearray()
        self.opened = threading.Condition()

    def __call__(self, client: socket.socket) -> None:
        self.clients.append(client)
        super().__call__(client)

    def copy(self, source: socket.socket, sink: socket.socket) -> None:
        with self.opened:
            self.opened.notify_all()
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.carried += data
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def has_opened(self, count: int) -> bool:
        with self.opened:
            return self.opened.wait_for(lambda: len(self.targets) >= count, PATIENCE)

    def cut(self) -> None:
        self.clients[-1].shutdown(socket.SHUT_RDWR)


class TerminalTalker(Terminal):
    """cypher on a terminal of its own, until the `with` block ends."""

    def __init__(self, folder: Path, *words: Word) -> None:
        super().__init__()
        self.settings = termios.tcgetattr(self.slave)
        self.process = Cypher(folder, TERM="xterm", NO_COLOR="1").start(*words, on=self, showing=[0, 1, 2])

    def __exit__(self, *details: object) -> None:
        self.process.__exit__(*details)
        super().__exit__(*details)

    def exits_clean(self) -> int:
        """Its exit status, once it has cleared the screen and given the terminal back as it was."""
        self.expect(rb"\x1b\[H\x1b\[J\x1b\[\?2004l\x1b\[\?1049l")
        status = self.process.wait(PATIENCE)
        assert termios.tcgetattr(self.slave) == self.settings
        return status
