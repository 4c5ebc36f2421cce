"""What only the release build can show: how it is linked, and how much memory it takes."""

import filecmp
import re

import pytest

from programs import CYPHER, PROFILES, Cypher, execute

MEBIBYTE = 1 << 20


def test_the_executable_is_hardened_and_needs_no_toolchain() -> None:
    layout = execute(["readelf", "--wide", "--program-headers", "--dynamic", CYPHER]).checked().decode()
    assert re.search(r"\(FLAGS_1\).* NOW .*PIE", layout)
    assert "GNU_RELRO" in layout
    assert re.search(r"GNU_STACK .* RW ", layout)
    assert not re.search(r"\(NEEDED\).*(swift|Foundation|curl|tss2)", layout)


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
