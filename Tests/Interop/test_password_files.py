"""One password file serves every front end, however it was saved."""

import pytest

from programs import Cypher

TEXT = b"seven herons\n"
FILES = [
    b"herons \n",
    b"\xef\xbb\xbfherons\r\n",
    "herons\N{NO-BREAK SPACE}\n".encode(),
    "grüne Tür\r\n".encode("utf-16"),
    b"herons\nand egrets\n",
]


@pytest.mark.parametrize("contents", FILES)
def test_a_message_opens_in_the_other_front_end(cypher: Cypher, contents: bytes) -> None:
    password, wrong = cypher.file("password", contents), cypher.file("wrong", contents.replace(b"r", b"x"))
    for message in [
        cypher.run("encrypt", "--password-file", password, stdin=TEXT),
        cypher.run("sop", "encrypt", "--with-password", password, stdin=TEXT),
    ]:
        for words in [("decrypt", "--password-file"), ("sop", "decrypt", "--with-password")]:
            assert cypher.run(*words, password, stdin=message) == TEXT
            assert cypher.attempt(*words, wrong, stdin=message).status == 29


@pytest.mark.parametrize("contents", FILES)
def test_a_key_opens_in_the_other_front_end(cypher: Cypher, contents: bytes) -> None:
    password, exported = cypher.file("password", contents), cypher.folder / "exported.key"
    key = cypher.run("sop", "generate-key", "--with-key-password", password, "Ann")
    cypher.run("import", "--no-passphrase", "--password-file", password, stdin=key)
    cypher.run("export", "Ann", "--secret", "--password-file", password, "-o", exported)
    signed = cypher.run("sop", "inline-sign", "--with-key-password", password, exported, stdin=TEXT)
    assert cypher.run("verify", stdin=signed) == TEXT


def test_a_new_subkey_opens_with_the_file_that_opened_its_key(cypher: Cypher) -> None:
    exact = cypher.file("exact", "herons\N{NO-BREAK SPACE}".encode())
    noted = cypher.file("noted", exact.read_bytes() + b"\nthe usual one\n")
    cypher.run("import", "--no-passphrase", stdin=cypher.run("sop", "generate-key", "--signing-only", "Ann"))
    locked = cypher.run("export", "Ann", "--secret", "--password-file", exact)
    key = cypher.file("key", cypher.run("sop", "update-key", "--with-key-password", noted, stdin=locked))
    certificate = cypher.file("certificate", cypher.run("sop", "extract-cert", stdin=key.read_bytes()))
    message = cypher.run("sop", "encrypt", certificate, stdin=TEXT)
    assert cypher.run("sop", "decrypt", "--with-key-password", noted, key, stdin=message) == TEXT


def test_a_password_needs_no_home(cypher: Cypher) -> None:
    password = cypher.file("password", b"herons\n")
    message = cypher.run("encrypt", "--password-file", password, stdin=TEXT)
    assert cypher.run("decrypt", "--home", "", "--password-file", password, stdin=message) == TEXT
