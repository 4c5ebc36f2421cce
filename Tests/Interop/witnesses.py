"""A witness, written from c2sp.org/tlog-witness and RFC 9162."""

import base64
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from logs import Signer, sha256


def is_consistent(old_size: int, old_root: bytes, size: int, root: bytes, proof: list[bytes]) -> bool:
    """RFC 9162, 2.1.4.2, for 0 < old_size < size."""
    if not proof:
        return False
    if old_size.bit_count() == 1:
        proof = [old_root, *proof]
    node, last = old_size - 1, size - 1
    while node & 1:
        node, last = node >> 1, last >> 1
    old = new = proof[0]
    for sibling in proof[1:]:
        if last == 0:
            return False
        if node & 1 or node == last:
            old, new = sha256(b"\1" + sibling + old), sha256(b"\1" + sibling + new)
            while node and not node & 1:
                node, last = node >> 1, last >> 1
        else:
            new = sha256(b"\1" + new + sibling)
        node, last = node >> 1, last >> 1
    return (old, new, last) == (old_root, root, 0)


def has_signed(verifier: str, text: str, lines: list[str]) -> bool:
    name, key_id, key = verifier.split("+", 2)
    for line in lines:
        _, signer, signature = line.split(" ")
        signed = base64.b64decode(signature)
        if (signer, signed[:4].hex()) == (name, key_id):
            try:
                Ed25519PublicKey.from_public_bytes(base64.b64decode(key)[1:]).verify(signed[4:], text.encode())
            except InvalidSignature:
                return False
            return True
    return False


class Witness(ThreadingHTTPServer):
    """It knows one log, by `verifier`. `outage` is the status with which it answers everything."""

    def __init__(self, name: str, verifier: str) -> None:
        super().__init__(("127.0.0.1", 0), Submission)
        self.url = f"http://127.0.0.1:{self.server_port}/{name}"
        self.signer = Signer(name, sha256(name.encode()), is_witness=True)
        self.verifier = verifier
        self.outage = 0
        self.size, self.root = 0, b""
        self.lock = threading.Lock()

    def add_checkpoint(self, body: str) -> tuple[int, str]:
        request = re.fullmatch(r"old (0|[1-9]\d*)\n((?:\S+\n){0,63})\n((\S+)\n(\d+)\n(\S+)\n)\n((?:— .+\n)+)", body)
        if not request:
            return 400, ""
        old, proof, text, origin, size, root, signatures = request.groups()
        old, size, root = int(old), int(size), base64.b64decode(root)
        if origin != self.verifier.split("+")[0]:
            return 404, ""
        if not has_signed(self.verifier, text, signatures.splitlines()):
            return 403, ""
        if old > size:
            return 400, ""
        if old != self.size or (old == size and root != self.root):
            return 409, f"{self.size}\n"
        hashes = [base64.b64decode(line) for line in proof.split()]
        if not (is_consistent(old, self.root, size, root, hashes) if 0 < old < size else hashes == []):
            return 422, ""
        self.size, self.root = size, root
        # A witness may also sign with keys that the log does not know.
        return 200, Signer("another", bytes(32), is_witness=True).line(text) + self.signer.line(text)


class Submission(BaseHTTPRequestHandler):
    server: Witness

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        assert self.path == f"/{self.server.signer.name}/add-checkpoint"
        with self.server.lock:
            status, answer = (self.server.outage, "") if self.server.outage else self.server.add_checkpoint(body)
        self.send_response(status)
        if status == 409:
            self.send_header("Content-Type", "text/x.tlog.size")
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *_: object) -> None:
        pass
