"""A web on one loopback port. It is its clients' proxy and every site behind that, so no name is ever resolved."""

import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from programs import Cypher, Word, execute

NAMES = ["example.org", "openpgpkey.example.org", "keys.example.org", "mirror.example.org"]

Page = bytes | Callable[["Visit"], None]
Server = TypeVar("Server", bound=ThreadingHTTPServer)


class Authority:
    """A CA that lasts as long as its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.bundle = self.issue("ca")

    def issue(self, name: str, *words: Word) -> Path:
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", self.folder / f"{name}.key"]
        certificate = self.folder / f"{name}.pem"
        execute(["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", certificate, *words]).checked()
        return certificate

    def server(self, *names: str) -> ssl.SSLContext:
        alternatives = "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)
        signer = ["-CA", self.bundle, "-CAkey", self.folder / "ca.key"]
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue(names[0], *signer, "-addext", alternatives), self.folder / f"{names[0]}.key")
        return context


class Web(ThreadingHTTPServer):
    """A host exists once it has a page, or a place in `hosts`."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        super().__init__(("127.0.0.1", 0), Visit)
        self.tls = tls
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages: dict[str, Page] = {}
        # How a host shows who it is, or the status with which the proxy refuses it.
        self.hosts: dict[str, ssl.SSLContext | int] = {}
        self.asked: list[str] = []


class Visit(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Web
    # The scheme and host of a tunnel.
    origin = ""

    def handle(self) -> None:
        # Clients hang up on dishonest sites.
        with suppress(OSError), self.connection:
            super().handle()

    def do_CONNECT(self) -> None:
        host = self.path.removesuffix(":443")
        exists = any(urlsplit(url).netloc == host for url in self.server.pages)
        tls = self.server.hosts.get(host, self.server.tls if exists else 503)
        if isinstance(tls, int):
            self.answer(tls)
            return
        self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        with tls.wrap_socket(self.connection, server_side=True) as tunnel:
            Tunnel(tunnel, host, self.server)
        self.close_connection = True

    def do_GET(self) -> None:
        url = self.origin + self.path
        self.server.asked.append(url)
        page = self.server.pages.get(url, status(404))
        return page(self) if callable(page) else self.answer(200, page)

    def do_POST(self) -> None:
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def answer(self, code: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(code)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Tunnel(Visit):
    def __init__(self, connection: ssl.SSLSocket, host: str, web: Web) -> None:
        self.origin = f"https://{host}"
        super().__init__(connection, (host, 443), web)


def status(code: int) -> Page:
    return lambda visit: visit.answer(code)


def redirect(target: str) -> Page:
    return lambda visit: visit.answer(302, Location=target)


def endless(start: bytes, piece: bytes, pause: float = 0) -> Page:
    """An answer that goes on until the client hangs up."""

    def send(visit: Visit) -> None:
        visit.wfile.write(start)
        while not threading.Event().wait(pause):
            visit.wfile.write(piece)

    return send


@contextmanager
def in_background(server: Server) -> Iterator[Server]:
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def running(tls: ssl.SSLContext) -> AbstractContextManager[Web]:
    return in_background(Web(tls))


class Visitor(Cypher):
    """Someone who reaches nothing but `web`, and trusts `authority`."""

    def __init__(self, folder: Path, web: Web, authority: Authority) -> None:
        super().__init__(folder, all_proxy=web.url, SSL_CERT_FILE=authority.bundle)
