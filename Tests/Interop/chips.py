"""Emulated TPMs."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from programs import Cypher, Process


@contextmanager
def emulated_tpm(state: Path) -> Iterator[Path]:
    """Runs swtpm and yields its socket. The block ends as a power cut does. Three wrong authorizations lock it out."""
    state.mkdir(exist_ok=True)
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="cypher-tpm-") as sockets:
        server, control = Path(sockets) / "tpm", Path(sockets) / "tpm.ctrl"
        channels = ["--server", f"type=unixio,path={server}", "--ctrl", f"type=unixio,path={control}"]
        options = ["--tpmstate", f"dir={state}", "--flags", "startup-clear", "--log", f"file={sockets}/log"]
        with Process(["swtpm", "socket", "--tpm2", *options, *channels]) as process:
            while not (server.exists() and control.exists()):
                assert process.poll() is None, f"swtpm did not start: {process.finish().errors}"
                time.sleep(0.01)
            yield server


@contextmanager
def chip(user: Cypher) -> Iterator[None]:
    """Gives the user a TPM whose state is in their folder. Afterwards their variable names a dead socket."""
    with emulated_tpm(user.folder / "chip") as server:
        user.variables["CYPHER_TPM_TCTI"] = f"swtpm:path={server}"
        yield
