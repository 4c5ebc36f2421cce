"""How much memory the release build takes."""

import filecmp

import pytest

from programs import CYPHER, PROFILES, Cypher, execute

MEBIBYTE = 1 << 20


@pytest.mark.parametrize("profile", PROFILES)
def test_memory_does_not_grow_with_a_piped_message(cypher: Cypher, profile: str) -> None:
    key = cypher.keygen("Ann", "--profile", profile)
    plain = cypher.file("plain", b"")
    with plain.open("wb") as sparse:
        sparse.truncate(200 * MEBIBYTE)
    script = """cd "$1"; measure() { command time --format %M --output "$1.peak" "$0" "$@"; }
        cat plain | measure encrypt -r "$2" --sign | measure decrypt --signer "$2" | cat > opened"""
    execute(["bash", "-o", "pipefail", "-c", script, CYPHER, cypher.folder, key], CYPHER_HOME=cypher.home).checked()

    opened = cypher.folder / "opened"
    assert filecmp.cmp(plain, opened, shallow=False)
    opened.unlink()
    for command in ["encrypt", "decrypt"]:
        assert int((cypher.folder / f"{command}.peak").read_text()) * 1024 < 64 * MEBIBYTE
