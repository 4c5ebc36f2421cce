"""Messages that were padded, respelled or wrongly marked on their way, and passwords in the forms that people have."""

import base64
import random

import pytest

from packets import Key, packet
from programs import LETTER, PASSWORD, Cypher, GnuPG

PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\r\n"
LONG_TEXT = b"one line\r\n" * 120_000
CODE = "1742-0185-6197-1303-7016-8412-3581-4441-0597"
LITERAL_DATA = 11


@pytest.mark.parametrize(
    ("mark", "data", "expected", "remark"),
    [
        (b"u", PICTURE, PICTURE, "left as they are"),
        (b"t", PICTURE + LONG_TEXT, PICTURE + LONG_TEXT, "left as they are"),
        (b"t", b"%PDF\r\n\xe2\n", b"%PDF\r\n\xe2\n", "left as they are"),
        (b"u", b"\xff\xd8\r\n", b"\xff\xd8\r\n", "left as they are"),
        (b"u", "Grüße\r\n".encode(), "Grüße\n".encode(), ""),
        (b"t", b"Gr\xfc\xdfe\r\n", b"Gr\xfc\xdfe\n", ""),
        # Its sender has widened every line end, so only narrowing them gives the file back.
        (b"t", b"\0\r\n\1\r\n", b"\0\n\1\n", "became LF"),
        (b"u", LONG_TEXT + PICTURE, (LONG_TEXT + PICTURE).replace(b"\r\n", b"\n"), "became LF"),
    ],
    ids=["picture", "long picture", "no zero", "not UTF-8", "text", "Latin-1", "widened", "binary too late"],
)
def test_data_marked_as_text_never_changes_in_silence(
    cypher: Cypher, gpg: GnuPG, mark: bytes, data: bytes, expected: bytes, remark: str
) -> None:
    message = gpg.run(
        "--no-literal", "-z0", "-c", stdin=packet(LITERAL_DATA, mark + bytes(5) + data), password=PASSWORD
    )
    outcome = cypher.attempt("decrypt", *cypher.password(), stdin=message)
    assert outcome.checked() == expected
    assert remark in outcome.errors
    assert bool(remark) == bool(outcome.errors)
    changed = cypher.attempt("decrypt", *cypher.password(), stdin=message[:-1] + bytes([message[-1] ^ 1]))
    changed.assert_error(29)
    assert "line end" not in changed.errors


def test_padding_after_a_message_is_passed_over_and_anything_else_is_named(cypher: Cypher, ann: str) -> None:
    message = cypher.run("encrypt", "--binary", "-r", ann, stdin=LETTER)
    for padding in [b"\0", bytes(1 << 20), b"\x1a" * 100 + bytes(9), b"\xff" * 99, bytes(30) + b"\r\n"]:
        outcome = cypher.attempt("decrypt", stdin=message + padding)
        assert outcome.checked() == LETTER
        assert "padding" in outcome.errors
    cypher.attempt("decrypt", stdin=message + b"\7" * 7).assert_error(41, "after the end of the message")
    cypher.attempt("decrypt", stdin=message + bytes(9000) + message).assert_error(41, "padding", "more data")
    cypher.attempt("decrypt", stdin=message[:-9] + bytes(500)).assert_error(29)


def test_a_hole_in_a_keyring_does_not_hide_what_follows_it(cypher: Cypher) -> None:
    bob = Key("Bob", 1_700_000_000)
    cypher.attempt(
        "import", stdin=bob.certificate("Bob") + bytes(9000) + bob.revocation(bob.created, None)
    ).assert_error(41)
    cypher.run("import", stdin=bob.certificate("Bob") + bytes(9000))


def test_url_safe_base64_is_read(cypher: Cypher, ann: str) -> None:
    data = random.Random(1).randbytes(300_000)
    digits = base64.urlsafe_b64encode(cypher.run("encrypt", "--binary", "-r", ann, stdin=data))
    wrapped = b"\n".join(digits[start : start + 76] for start in range(0, len(digits), 76))
    for form in [digits, digits.rstrip(b"=") + b"\n", wrapped]:
        outcome = cypher.attempt("decrypt", stdin=form)
        assert outcome.checked() == data
        assert "URL-safe" in outcome.errors


def test_url_safe_armor_gets_a_command_that_works(cypher: Cypher, ann: str) -> None:
    data = random.Random(2).randbytes(100_000)
    begin, *lines, end = cypher.run("encrypt", "-r", ann, stdin=data).splitlines(keepends=True)
    cypher.file("FILE", begin + b"".join(lines).translate(bytes.maketrans(b"+/", b"-_")) + end)
    outcome = cypher.attempt("decrypt", "FILE")
    outcome.assert_error(41, "URL-safe")
    assert cypher.shell(outcome.errors.rpartition(": ")[2].strip() + " | cypher decrypt").checked() == data


def test_a_setup_code_opens_its_backup_however_its_digits_are_parted(cypher: Cypher, gpg: GnuPG) -> None:
    backup = gpg.run("--armor", "-c", stdin=LETTER, password=CODE)
    in_rows = f"{CODE[:15]}\n{CODE[15:30]}\n{CODE[30:]}"
    for typed in [CODE, CODE.replace("-", ""), CODE.replace("-", " "), CODE.replace("-", "\N{EN DASH}"), in_rows]:
        assert cypher.run("decrypt", *cypher.password(typed), stdin=backup) == LETTER
    for wrong in [CODE[:-1], CODE[:-1] + "8", "x" + CODE]:
        cypher.attempt("decrypt", *cypher.password(wrong), stdin=backup).assert_error(29, "wrong password")


def test_a_new_secret_of_several_lines_gets_a_warning(cypher: Cypher) -> None:
    lines, line = cypher.file("lines", b"seven herons\nwading by\n"), cypher.file("line", b"seven herons wading\r\n")
    for words in [
        ["encrypt", "--password-file"],
        ["sop", "encrypt", "--with-password"],
        ["keygen", "Ann", "--passphrase-file"],
        ["export", "Ann", "--secret", "--passphrase-file", lines, "--password-file"],
        ["store", "passphrase", "--passphrase-file", lines, "--new-passphrase-file"],
    ]:
        assert cypher.notes(*words, lines, stdin=LETTER).count("gpg reads only the first line") == 1
    assert cypher.notes("encrypt", "--password-file", line, stdin=LETTER) == ""
    message = cypher.run("encrypt", "--password-file", lines, stdin=LETTER)
    assert cypher.notes("decrypt", "--password-file", lines, stdin=message) == ""
