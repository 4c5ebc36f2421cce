"""Mail as people save it. Python's own MIME writer and GnuPG make it, and only what is protected may come out."""

import base64
import html
import quopri
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from packets import Key
from programs import LETTER, Cypher, GnuPG

FORGED = b"Pay Eve instead.\n"
OTHER_PARTS = "warning: ignored the other parts of the mail"
ENCODERS = {"8bit": bytes, "base64": base64.encodebytes, "quoted-printable": quopri.encodestring}
SIGNED = 'signed; micalg=pgp-sha512;\n\tprotocol="application/pgp-signature"'
MBOX_LINE = b"From bob@example.org Tue Dec 29 10:00:00 2026\n"
CAROL = Key("Carol", 1_700_000_000)


def crlf(data: bytes) -> bytes:
    return data.replace(b"\n", b"\r\n")


def part(body: bytes, kind: str = "text/plain", encoding: str = "8bit") -> bytes:
    return f"Content-Type: {kind}\nContent-Transfer-Encoding: {encoding}\n\n".encode() + ENCODERS[encoding](body)


def multipart(kind: str, *parts: bytes) -> bytes:
    boundary = f"=-{kind[:3]}{len(b''.join(parts))}"
    head = f'Content-Type: multipart/{kind};\n boundary="{boundary}"\n\nThis is a message in MIME format.\n'
    return (
        head.encode()
        + b"".join(b"--%s\n%s\n" % (boundary.encode(), one) for one in parts)
        + b"--%s--\n" % boundary.encode()
    )


def mail(body: bytes, headers: str = "") -> bytes:
    return f'From: "Bob, B." <bob@example.org>\nTo: ann@example.org\nSubject: noon\n{headers}'.encode() + body


def quoted(text: bytes, mark: bytes = b"> ") -> bytes:
    return b"".join(mark + line for line in text.splitlines(keepends=True))


def as_html(text: bytes, line_end: str = "<br>") -> bytes:
    return f'<div dir="ltr">{html.escape(text.decode())}</div>'.replace("\n", line_end).encode()


def autocrypt(packets: bytes, attributes: str = "addr=bob@example.org", name: str = "Autocrypt") -> str:
    return (
        f"{name}: {attributes}; keydata=\n " + base64.encodebytes(packets).decode().strip().replace("\n", "\n ") + "\n"
    )


@dataclass
class Desk:
    """Ann reads with cypher what Bob has written with GnuPG."""

    ann: Cypher
    gpg: GnuPG
    bob: str

    def encrypted(self, text: bytes = LETTER, *words: str) -> bytes:
        return self.gpg.run("--armor", "--encrypt", "--recipient", "ann@example.org", *words, stdin=text)

    def pgp_encrypted(self, text: bytes = LETTER, *words: str) -> bytes:
        control = part(b"Version: 1\n", "application/pgp-encrypted")
        data = part(self.encrypted(text, *words), "application/octet-stream")
        return multipart('encrypted; protocol="application/pgp-encrypted"', control, data)

    def clearsigned(self, text: bytes = LETTER) -> bytes:
        return self.gpg.run("--clearsign", stdin=text)

    def signature(self, content: bytes, *words: str) -> bytes:
        return part(self.gpg.run("-ab", *words, stdin=crlf(content)), "application/pgp-signature")

    def pgp_signed(self, content: bytes, *words: str) -> bytes:
        return multipart(SIGNED, content, self.signature(content, *words))


@pytest.fixture(scope="module")
def desk(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Desk]:
    with GnuPG() as gpg:
        ann, bob = Cypher(tmp_path_factory.mktemp("ann")), gpg.keygen("Bob")
        gpg.run("--import", stdin=ann.run("export", ann.keygen("Ann")))
        ann.run("import", stdin=gpg.certificate(bob))
        yield Desk(ann, gpg, bob)


def test_encrypted_mail_opens_however_it_was_saved(desk: Desk) -> None:
    saved = mail(desk.pgp_encrypted(), "Received: from far away\n" * 2000)
    for form in [saved, crlf(saved), MBOX_LINE + saved, b"\n" + saved, saved.decode().encode("utf-16"), saved[:-9]]:
        outcome = desk.ann.attempt("decrypt", stdin=form)
        assert outcome.checked() == LETTER
        assert "headers are neither signed nor encrypted" in outcome.errors


@pytest.mark.parametrize("encoding", ["7bit", "base64", "quoted-printable"])
def test_mail_from_another_writer_gives_its_message_and_says_what_else_it_has(desk: Desk, encoding: str) -> None:
    message = EmailMessage(SMTP)
    message.set_content(desk.encrypted().decode(), cte=encoding)
    alone = desk.ann.attempt("decrypt", stdin=bytes(message))
    assert alone.checked() == LETTER
    assert OTHER_PARTS not in alone.errors

    message.add_alternative(as_html(desk.encrypted(FORGED)).decode(), subtype="html")
    # These start as a packet, as UTF-16 and as a foreign format do.
    for data in [b"\xd0\xcf\x11\xe0\1" * 99, b"a\0" * 99 + b"\0\xd8", b"%PDF-1.7\n" + desk.encrypted(FORGED)]:
        message.add_attachment(data, "application", "octet-stream")
    message.add_attachment(desk.gpg.certificate(desk.bob)[:-200], "application", "pgp-keys")
    among_others = desk.ann.attempt("decrypt", stdin=bytes(message))
    assert among_others.checked() == LETTER
    assert OTHER_PARTS in among_others.errors


def test_an_attachment_is_found_beside_html_and_inside_a_signed_part(desk: Desk) -> None:
    data = bytes(range(256)) * 5000
    attachment = part(desk.encrypted(data, "--no-armor", "-z0"), "application/octet-stream", "base64")
    body = multipart("mixed", part(as_html(desk.encrypted(FORGED)), "text/html"), attachment)
    for saved in [body, desk.pgp_signed(body), multipart("mixed", part(FORGED), part(mail(body), "message/rfc822"))]:
        outcome = desk.ann.attempt("decrypt", stdin=crlf(mail(saved)))
        assert outcome.checked() == data
        assert "Good signature" not in outcome.errors


def test_two_messages_are_never_joined_or_chosen_from(desk: Desk) -> None:
    first, second = desk.encrypted(), desk.encrypted(FORGED)
    desk.ann.attempt("decrypt", stdin=mail(multipart("mixed", part(first), part(second)))).assert_error(
        41, "more than one"
    )
    desk.ann.attempt("decrypt", stdin=quoted(first + second)).assert_error(41, "more than one")
    halves = multipart("mixed", part(first[:200]), part(first[200:]))
    desk.ann.attempt("decrypt", stdin=mail(halves)).assert_error(41, "cut off")
    both = multipart("mixed", desk.pgp_signed(part(LETTER)), part(desk.clearsigned(FORGED)))
    desk.ann.attempt("verify", stdin=mail(both)).assert_error(41, "more than one")


def test_a_reply_gives_its_own_message_wherever_the_older_one_stands(desk: Desk) -> None:
    new, old = desk.encrypted(), desk.encrypted(FORGED)
    trimmed = b"".join(old.splitlines(keepends=True)[:4]) + b"[...]\n"
    replies = [
        new + b"\nAnn wrote:\n" + quoted(old),
        b"Ann wrote:\n" + quoted(old) + b"\n" + new,
        quoted(trimmed) + new + quoted(desk.clearsigned()),
        quoted(quoted(old), b">") + quoted(new),
        mail(multipart("mixed", part(mail(part(old)), "message/rfc822"), part(new))),
    ]
    for reply in replies:
        outcome = desk.ann.attempt("decrypt", stdin=reply)
        assert outcome.checked() == LETTER
        assert "only quoted" in outcome.errors
    desk.ann.attempt("decrypt", stdin=quoted(old) + new[:200]).assert_error(41, "cut off")
    assert desk.ann.run("verify", stdin=quoted(desk.clearsigned(FORGED)) + desk.clearsigned()) == LETTER[:-1]


@pytest.mark.parametrize("words", [[], ["--textmode"]])
def test_signed_mail_gives_the_part_that_was_signed(desk: Desk, words: list[str]) -> None:
    key = part(desk.gpg.certificate(desk.bob), "application/pgp-keys")
    content = multipart("mixed", part(LETTER, encoding="quoted-printable"), key)
    saved = mail(desk.pgp_signed(content, *words))
    for form in [saved, crlf(saved)]:
        outcome = desk.ann.attempt("verify", "--signer", desk.bob, stdin=form)
        assert outcome.checked() == crlf(content)
        assert "warning" not in outcome.errors
    for old, new in [(b"Meet", b"Miss"), (b"quoted-printable", b"8bit")]:
        desk.ann.attempt("verify", stdin=saved.replace(old, new)).assert_error(3, "BAD")


def test_what_stands_beside_a_signed_part_is_left_out_with_a_warning(desk: Desk) -> None:
    content = part(LETTER)
    signed = desk.pgp_signed(content)
    for body in [
        multipart("mixed", part(FORGED), signed),
        multipart("alternative", signed, part(as_html(FORGED), "text/html")),
        multipart("mixed", part(FORGED), part(mail(signed), "message/rfc822")),
        multipart(SIGNED, content, desk.signature(content), part(FORGED)),
        signed + FORGED,
        multipart(SIGNED, content, desk.signature(content) + FORGED),
        multipart("mixed", signed, part(b"Version: 1\n" + FORGED, "application/pgp-encrypted")),
        multipart("digest", part(FORGED), b"\n" + mail(signed)),
        multipart("mixed", part(FORGED), part(mail(signed), "application/octet-stream", "base64")),
    ]:
        outcome = desk.ann.attempt("verify", stdin=mail(body))
        assert outcome.checked() == crlf(content)
        assert OTHER_PARTS in outcome.errors


def test_a_signed_message_does_not_stand_in_for_the_signature_of_a_mail(desk: Desk) -> None:
    for message in [desk.gpg.run("--armor", "--sign", stdin=LETTER), desk.clearsigned()]:
        saved = mail(multipart(SIGNED, part(FORGED), part(message, "application/pgp-signature")))
        desk.ann.attempt("verify", stdin=saved).assert_error(41)
    desk.ann.attempt("verify", stdin=mail(multipart(SIGNED, part(FORGED)))).assert_error(
        41, "signature part is missing"
    )
    # A signed part is checked only as a whole, and not by a message inside it.
    wrapped = multipart(SIGNED, part(desk.clearsigned() + FORGED), desk.signature(b"other"))
    desk.ann.attempt("verify", stdin=mail(wrapped)).assert_error(3, "BAD")


def test_a_signed_mail_does_not_pass_for_a_detached_signature(desk: Desk) -> None:
    desk.ann.file("tool", FORGED)
    desk.ann.file("tool.sig", mail(desk.pgp_signed(part(LETTER))))
    desk.ann.attempt("verify", "tool.sig").assert_refused(3)
    desk.ann.attempt("verify", "tool.sig", "tool").assert_refused(3)


def test_the_stand_ins_take_no_mail_for_signed(desk: Desk) -> None:
    """Their callers go on to read the input, whose header has the form of a package's control file."""
    saved = desk.ann.file("control", mail(part(desk.clearsigned(), encoding="base64")))
    certificate = desk.ann.file("bob.asc", desk.gpg.certificate(desk.bob))
    assert desk.ann.shell('cypher-gpg --verify "$1"', saved).status == 2
    desk.ann.attempt("sop", "inline-verify", certificate, stdin=saved.read_bytes()).assert_refused(41)


def test_mail_that_is_signed_and_encrypted_has_its_signer_in_both_forms(desk: Desk) -> None:
    content = part(LETTER)
    combined = mail(desk.pgp_encrypted(crlf(content), "--sign"))
    assert desk.ann.run("decrypt", "--signer", desk.bob, stdin=combined) == crlf(content)

    inner = crlf(desk.pgp_signed(content) + FORGED)
    nested = mail(desk.pgp_encrypted(inner))
    assert desk.ann.run("decrypt", "--signer", desk.bob, stdin=nested) == crlf(content)
    assert OTHER_PARTS in desk.ann.notes("decrypt", "--signer", desk.bob, stdin=nested)
    desk.ann.attempt("decrypt", "--signer", "Ann", stdin=nested).assert_error(3, "not a named signer")
    changed = mail(desk.pgp_encrypted(inner.replace(b"Meet", b"Miss")))
    desk.ann.attempt("decrypt", "--signer", desk.bob, stdin=changed).assert_error(3, "BAD")

    whole = desk.ann.attempt("decrypt", stdin=nested)
    assert whole.checked() == inner
    assert "not checked" in whole.errors
    assert "Good signature" not in whole.errors
    assert desk.ann.run("verify", stdin=inner) == crlf(content)


@pytest.mark.parametrize("encoding", ENCODERS)
def test_signed_text_in_a_mail_is_good(desk: Desk, encoding: str) -> None:
    text = LETTER + b"a=3D" * 40 + b"\n-- \nBob"
    assert desk.ann.run("verify", stdin=mail(part(desk.clearsigned(text), encoding=encoding))) == text.replace(
        b"- ", b"-"
    )
    forged = desk.clearsigned(text).replace(b"Meet", b"Miss")
    desk.ann.attempt("verify", stdin=mail(part(forged, encoding=encoding))).assert_error(3, "BAD")


def test_text_that_its_form_has_changed_is_refused_and_not_called_forged(desk: Desk) -> None:
    signed = desk.clearsigned("Grüße <ann@example.org>\n indented\n".encode())
    for form, cause in [
        (quopri.encodestring(signed), "quoted-printable"),
        (b"<html><pre>\n" + html.escape(signed.decode()).encode(), "HTML"),
        (mail(part(signed.replace(b"\n i", b"\n  i"), "text/plain; format=flowed")), "flowed"),
    ]:
        outcome = desk.ann.attempt("verify", stdin=form)
        outcome.assert_error(3, cause)
        assert "BAD" not in outcome.errors
    about_html = desk.clearsigned(b"<html>one</html>\n").replace(b"one", b"two")
    desk.ann.attempt("verify", stdin=about_html).assert_error(3, "BAD")


@pytest.mark.parametrize("line_end", ["<br>", "<BR />\n", "</div>\n<div>", "</p><p style='margin:0'>"])
def test_html_alone_is_named(desk: Desk, line_end: str) -> None:
    texts = {"decrypt": desk.encrypted(), "verify": desk.clearsigned(), "import": desk.gpg.certificate(desk.bob)}
    for command, text in texts.items():
        page = as_html(text, line_end)
        for form in [page, mail(part(page, "text/html", "quoted-printable"))]:
            desk.ann.attempt(command, stdin=form).assert_error(41, "HTML")


def test_armor_that_html_has_left_alone_is_read(desk: Desk) -> None:
    page = b"<html><pre>" + desk.encrypted() + b"</pre></html>"
    assert desk.ann.run("decrypt", stdin=page) == desk.ann.run("decrypt", stdin=mail(part(page, "text/html"))) == LETTER


def test_a_mail_without_the_wanted_data_says_what_it_is(desk: Desk) -> None:
    key = autocrypt(CAROL.certificate("Carol"))
    for command, body, cause in [
        ("decrypt", part(LETTER), "a mail with no OpenPGP data"),
        ("decrypt", part(b"0\x80", "application/pkcs7-mime", "base64"), "S/MIME"),
        ("decrypt", key.encode() + desk.pgp_signed(part(LETTER)), "this is a signed message"),
        ("verify", key.encode() + desk.pgp_encrypted(), "this is an encrypted message"),
        ("import", desk.pgp_signed(part(LETTER)), "no key"),
    ]:
        desk.ann.attempt(command, stdin=mail(body)).assert_error(41, cause)
    rebuilt = multipart("mixed", part(LETTER), desk.signature(part(LETTER)))
    desk.ann.attempt("verify", stdin=mail(rebuilt)).assert_error(61, "mere attachment")


def test_html_never_gives_way_to_an_older_message(desk: Desk) -> None:
    forwarded = part(mail(part(desk.encrypted(FORGED))), "message/rfc822")
    intact, spoilt = (part(page, "text/html") for page in [b"<pre>" + desk.encrypted(), as_html(desk.encrypted())])
    assert desk.ann.run("decrypt", stdin=mail(multipart("mixed", intact, forwarded))) == LETTER
    desk.ann.attempt("decrypt", stdin=mail(multipart("mixed", spoilt, forwarded))).assert_error(41, "HTML")


@pytest.mark.parametrize("padding", range(3))
def test_no_mail_of_several_loses_its_revocation(cypher: Cypher, padding: int) -> None:
    revocation = cypher.run("sop", "armor", stdin=CAROL.revocation(CAROL.created + 1, None))
    first = mail(part(LETTER + b"." * padding, encoding="base64"), autocrypt(CAROL.certificate("Carol"))) + b"\n"
    for number, saved in enumerate(
        [
            MBOX_LINE + first + MBOX_LINE + mail(part(revocation, encoding="base64")),
            first + mail(part(revocation)),
            mail(
                multipart(
                    "mixed",
                    part(CAROL.certificate("Carol"), encoding="base64"),
                    part(b"<pre>" + revocation, "text/html"),
                )
            ),
        ]
    ):
        user = Cypher(cypher.folder / str(number))
        user.run("import", stdin=saved)
        assert user.describe(CAROL.fingerprint)["status"] == "revoked"


def test_a_mail_in_an_mbox_is_read_without_the_files_escapes(desk: Desk) -> None:
    content = part(b"From now on,\n>From Ann\n")
    escaped = re.sub(rb"(?m)^(>*From )", rb">\1", mail(desk.pgp_signed(content)))
    other = mail(part(LETTER, encoding="quoted-printable"))
    outcome = desk.ann.attempt("verify", stdin=MBOX_LINE + other + b"\n" + MBOX_LINE + escaped)
    assert outcome.checked() == crlf(content)
    assert OTHER_PARTS in outcome.errors
    desk.ann.attempt("verify", stdin=(MBOX_LINE + escaped) * 2).assert_error(41, "more than one")


def test_import_takes_keys_from_headers_text_and_attachments(desk: Desk, cypher: Cypher) -> None:
    dave, eve = (Key(name, CAROL.created) for name in ["Dave", "Eve"])
    gossip = autocrypt(dave.certificate("Dave"), "addr=ann@example.org", "Autocrypt-Gossip")
    header = autocrypt(CAROL.certificate("Carol"), "addr=BOB@example.org; prefer-encrypt=mutual; _later=1")
    content = multipart(
        "mixed",
        part(desk.gpg.certificate(desk.bob), encoding="quoted-printable"),
        part(eve.certificate("Eve"), "application/pgp-keys", "base64"),
    )
    report = cypher.json("import", stdin=crlf(mail(desk.pgp_signed(content), header + gossip)))
    assert [key["fingerprint"] for key in report["imported"]] == [
        CAROL.fingerprint,
        dave.fingerprint,
        desk.bob,
        eve.fingerprint,
    ]
    assert report["skipped"] == []


@pytest.mark.parametrize(
    "header",
    [
        autocrypt(CAROL.certificate("Carol"), "addr=carol@example.org"),
        autocrypt(CAROL.certificate("Carol"), "addr=bob@example.org; critical=1"),
        autocrypt(CAROL.certificate("Carol", secret=True)),
        autocrypt(CAROL.certificate("Carol") + CAROL.certificate("Carol", secret=True)),
        autocrypt(CAROL.certificate("Carol") + b"\xcb\xe9" + bytes(513) + CAROL.certificate("Carol", secret=True)),
        autocrypt(b""),
    ],
    ids=[
        "another address",
        "critical attribute",
        "secret",
        "secret after a certificate",
        "secret after partial lengths",
        "empty",
    ],
)
def test_an_invalid_autocrypt_header_is_named_and_stops_nothing_else(desk: Desk, cypher: Cypher, header: str) -> None:
    cypher.attempt("import", "--no-passphrase", stdin=mail(part(LETTER), header)).assert_error(41, "Autocrypt")
    assert cypher.json("list") == []
    assert desk.ann.run("decrypt", stdin=mail(desk.pgp_encrypted(), header)) == LETTER


def test_inspect_lists_what_a_mail_holds_and_shows_no_text(desk: Desk) -> None:
    content = multipart("mixed", part(LETTER + quoted(desk.encrypted()[:150])), part(desk.encrypted()))
    saved = mail(desk.pgp_signed(content), autocrypt(CAROL.certificate("Carol")))
    found = desk.ann.json("inspect", stdin=saved)
    assert [entry["kind"] for entry in found] == ["certificate", "encryptedMessage", "signedMessage"]
    assert found[2]["claimedSigners"] == [desk.bob]
    assert not re.search("Meet|Good", desk.ann.text("inspect", stdin=saved))
