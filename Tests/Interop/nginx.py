"""A real nginx on loopback, with a configuration of the test's own."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from programs import PATIENCE, PROJECT, Process

TEMPORARY_KINDS = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]


def accepts_connections(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder: Path, server: str, http: str = "", listen: str = "") -> Iterator[int]:
    """Serves the inside of one `server` block, and yields its port.

    `http` goes before the block, and `listen` after the address, as "ssl" does. nginx runs as one process, so it reads
    files as the test's user.
    """
    program = Path("/usr/sbin/nginx")
    if not program.exists():
        program = PROJECT / ".build/servers/usr/sbin/nginx"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder.mkdir(exist_ok=True)
    temporary = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in TEMPORARY_KINDS)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log {folder}/access.log; {temporary}\n{http}\n"
        f"server {{ listen 127.0.0.1:{port} {listen};\n{server}\n}} }}\n"
    )
    with Process([program, "-p", folder, "-e", folder / "error.log", "-c", folder / "nginx.conf"]) as running:
        deadline = time.monotonic() + PATIENCE
        while not accepts_connections(port):
            assert running.poll() is None, (folder / "error.log").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.02)
        yield port
