"""How much memory the release build takes."""

import filecmp

import pytest

from programs import PROFILES, Cypher

MEBIBYTE = 1 << 20


@pytest.mark.parametrize("profile", PROFILES)
def test_memory_does_not_grow_with_a_piped_message(cypher: Cypher, profile: str) -> None:
    key = cypher.keygen("Ann", "--profile", profile)
    plain = cypher.file("plain", b"")
    with plain.open("wb") as sparse:
        sparse.truncate(200 * MEBIBYTE)
    script = """measure() { command time --format %M --output "$1.peak" cypher "$@"; }
        cat plain | measure encrypt -r "$1" --sign | measure decrypt --signer "$1" | cat > opened"""
    cypher.shell(script, key).checked()

    opened = cypher.folder / "opened"
    assert filecmp.cmp(plain, opened, shallow=False)
    opened.unlink()
    for command in ["encrypt", "decrypt"]:
        assert int((cypher.folder / f"{command}.peak").read_text()) * 1024 < 64 * MEBIBYTE
