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
    password, wrong = cypher.folder / "password", cypher.folder / "wrong"
    password.write_bytes(contents)
    wrong.write_bytes(contents.replace(b"r", b"x"))
    for message in [
        cypher.run("encrypt", "--password-file", password, stdin=TEXT),
        cypher.run("sop", "encrypt", "--with-password", password, stdin=TEXT),
    ]:
        for words in [("decrypt", "--password-file"), ("sop", "decrypt", "--with-password")]:
            assert cypher.run(*words, password, stdin=message) == TEXT
            assert cypher.attempt(*words, wrong, stdin=message).status == 29


@pytest.mark.parametrize("contents", FILES)
def test_a_key_opens_in_the_other_front_end(cypher: Cypher, contents: bytes) -> None:
    password, exported = cypher.folder / "password", cypher.folder / "exported.key"
    password.write_bytes(contents)
    key = cypher.run("sop", "generate-key", "--with-key-password", password, "Ann")
    cypher.run("import", "--no-passphrase", "--password-file", password, stdin=key)
    cypher.run("export", "Ann", "--secret", "--password-file", password, "-o", exported)
    signed = cypher.run("sop", "inline-sign", "--with-key-password", password, exported, stdin=TEXT)
    assert cypher.run("verify", stdin=signed) == TEXT
