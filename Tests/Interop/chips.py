"""An emulated TPM for one user."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from conditions import Conditioned


class Chip:
    """Runs swtpm during a `with` block, which ends as a power cut does. Its state is in the user's folder."""

    def __init__(self, user: Conditioned) -> None:
        self.user = user

    def __enter__(self) -> None:
        state = self.user.folder / "chip"
        state.mkdir(exist_ok=True)
        # A socket's path must be short.
        self.sockets = Path(tempfile.mkdtemp(prefix="cypher-tpm-"))
        server, control = self.sockets / "tpm", self.sockets / "tpm.ctrl"
        channels = ["--server", f"type=unixio,path={server}", "--ctrl", f"type=unixio,path={control}"]
        self.process = subprocess.Popen(
            ["swtpm", "socket", "--tpm2", "--tpmstate", f"dir={state}", "--flags", "startup-clear", *channels],
            stderr=subprocess.DEVNULL,
        )
        while not (server.exists() and control.exists()):
            assert self.process.poll() is None, "swtpm did not start"
            time.sleep(0.01)
        self.user.variables["CYPHER_TPM_TCTI"] = f"swtpm:path={server}"

    def __exit__(self, *_: object) -> None:
        """The user's variable stays, and names a socket at which nothing answers."""
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.sockets)
