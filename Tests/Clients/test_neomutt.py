"""neomutt on a terminal, through GPGME and through the commands of Debian's gpg.rc."""

import email
from email.message import Message

import pytest

from gpg_users import Desk
from programs import GnuPG, Process, Terminal, flipped

TEXT = b"Meet me at noon."
PART = b"Content-Type: text/plain\r\n\r\n" + TEXT + b"\r\n"
# A mail is sent by writing it to `sent`, and shown by copying it to `shown`.
SETTINGS = """
source /etc/neomuttrc.d/gpg.rc
set from=ann@example.org hostname=example.org folder=~ tmpdir=~ spool_file=~/inbox copy=no
set editor=true auto_edit edit_headers abort_unmodified=no sendmail="/bin/sh sendmail"
set pager="cat >shown" prompt_after=no wait_key=no sleep_time=0
bind index v display-message
"""


@pytest.fixture(params=["gpgme", "classic"], autouse=True)
def settings(request: pytest.FixtureRequest, desk: Desk) -> None:
    desk.file("sendmail", b"cat >sent\n")
    desk.file("muttrc", f"set crypt_use_gpgme={'yes' if request.param == 'gpgme' else 'no'}{SETTINGS}".encode())


def neomutt(desk: Desk, when: bytes, keys: str, *words: str) -> str:
    """Runs neomutt, and types keys that end it once the screen shows `when`. Returns what it drew after that."""
    line = [*desk.prefix(TERM="vt100"), "neomutt", "-n", "-F", "muttrc", *words]
    with Terminal() as terminal, Process(["sh", "-c", '"$@"; echo "<ended>"', "sh", *line], terminal, [0, 1, 2]):
        terminal.expect(when)
        terminal.type(keys)
        return terminal.expect(rb"\A(.*)<ended>")[1].decode()


def send(desk: Desk, *settings: str) -> Message:
    desk.file("body", TEXT + b"\n")
    words = ["-e", f"set {' '.join(settings)}", "-s", "Lunch", "-i", "body", "--", "bob@example.org"]
    neomutt(desk, b"Attachments", "y", *words)
    return email.message_from_bytes(desk.read("sent"))


def show(desk: Desk, content_type: str, body: bytes) -> str:
    """Returns what the pager gets of a mail from Bob, or the screen if it gets nothing."""
    head = f"From bob@example.org Thu Jan  1 00:00:00 2026\nFrom: bob@example.org\nContent-Type: {content_type}\n\n"
    desk.file("inbox", head.encode() + body.replace(b"\r\n", b"\n") + b"\n")
    (desk.folder / "shown").unlink(missing_ok=True)
    screen = neomutt(desk, b"Msgs:1", "vx", "-R")
    return desk.read("shown").decode() if desk.has("shown") else screen


def show_multipart(desk: Desk, kind: str, protocol: str, first: bytes, second: bytes) -> str:
    content_type = f'multipart/{kind}; protocol="application/{protocol}"; boundary=cut'
    return show(desk, content_type, b"--cut\n%s\n--cut\n%s\n--cut--\n" % (first, second))


def test_a_signed_mail_is_sent(desk: Desk) -> None:
    mail = send(desk, "crypt_auto_sign")
    part = desk.read("sent").split(f"\n--{mail.get_boundary()}\n".encode())[1]
    assert TEXT in part
    assert desk.signers(mail.get_payload(1).get_payload(decode=True), part.replace(b"\n", b"\r\n")) == [desk.ann]


def test_an_encrypted_mail_is_sent(desk: Desk, gpg: GnuPG) -> None:
    mail = send(desk, "crypt_auto_sign", "crypt_auto_encrypt")
    part, signers = gpg.check("--decrypt", stdin=mail.get_payload(1).get_payload(decode=True))
    assert TEXT in part
    assert signers == [desk.ann]


def test_only_a_good_signature_is_shown_as_good(desk: Desk) -> None:
    def show_signed(signer: str, part: bytes) -> str:
        signature = b"Content-Type: application/pgp-signature\n\n" + desk.signed(signer, "--detach-sign", PART)
        return show_multipart(desk, "signed", "pgp-signature", part, signature)

    assert "Good signature from" in show_signed(desk.bob, PART)
    changed, unknown = show_signed(desk.bob, PART.replace(b"noon", b"dusk")), show_signed(desk.eve, PART)
    assert "BAD" in changed
    assert desk.eve in unknown
    assert "Good signature" not in changed + unknown


def test_only_a_whole_message_is_shown(desk: Desk, gpg: GnuPG) -> None:
    def show_encrypted(message: bytes) -> str:
        armored = gpg.run("--enarmor", stdin=message).replace(b"ARMORED FILE", b"MESSAGE")
        version = b"Content-Type: application/pgp-encrypted\n\nVersion: 1\n"
        data = b"Content-Type: application/octet-stream\n\n" + armored
        return show_multipart(desk, "encrypted", "pgp-encrypted", version, data)

    message = desk.encrypted(PART, "--sign", "--local-user", desk.bob)
    whole, changed = show_encrypted(message), show_encrypted(flipped(message, -1))
    assert TEXT.decode() in whole
    assert "Good signature from" in whole
    assert TEXT.decode() not in changed
    assert "Could not" in changed


def test_an_inline_message_is_shown(desk: Desk) -> None:
    message = desk.encrypted(TEXT + b"\n", "--armor")
    assert TEXT.decode() in show(desk, "text/plain; x-action=pgp-encrypted", message)
