"""The versions of the libraries, and the warning that one which is linked in has an update waiting."""

import json
import re
import shutil
from pathlib import Path

from programs import PROJECT, Cypher, Outcome, execute

POLICY = """\
libgcrypt20-dev:
  Installed: 1.10.1-3
  Candidate: 1.10.1-3+deb12u1
  Version table:
libgmp-dev:
  Installed: 6.2
  Candidate: 6.2
"""


def test_the_self_test_names_each_library(cypher: Cypher) -> None:
    entries = json.loads(cypher.run("selftest", "--json"))
    assert all(entry["passed"] and entry["problem"] is None for entry in entries)
    versions = {entry["library"]: entry["version"] for entry in entries if "library" in entry}
    assert set(versions) >= {"libgcrypt", "libsodium", "nettle", "GMP", "libargon2", "SQLite", "zlib", "libbz2"}
    text = cypher.run("selftest").decode()
    for name, version in versions.items():
        assert re.search(r"\d+\.\d+", version)
        assert f"{name} {version}\n" in text


def outdated(folder: Path, **scripts: str) -> Outcome:
    """Runs the check on two archives, where the only package tools are the given scripts."""
    tools = folder / "tools"
    tools.mkdir()
    for name in ["bash", "awk", "sed", "sort"]:
        (tools / name).symlink_to(shutil.which(name))
    for name, script in scripts.items():
        tool = tools / name.replace("_", "-")
        tool.write_text(f"#!/bin/sh\n{script}\n")
        tool.chmod(0o755)
    for name in ["libgcrypt.a", "libgmp.a"]:
        (folder / name).touch()
    return execute([PROJECT / "Sources/Packaging/outdated", folder], PATH=tools)


OWNERS = """[ "$*" = '--search */libgcrypt.a */libgmp.a' ] || exit 1
echo 'libgcrypt20-dev: /usr/lib/libgcrypt.a'; echo 'libgmp-dev:amd64: /usr/lib/libgmp.a'"""


def test_only_a_waiting_update_is_named(tmp_path: Path) -> None:
    policy = f"""[ "$*" = 'policy libgcrypt20-dev libgmp-dev:amd64' ] && echo '{POLICY}'"""
    outcome = outdated(tmp_path, dpkg_query=OWNERS, apt_cache=policy)
    assert outcome.checked() == b""
    (warning,) = outcome.errors.splitlines()
    assert re.match(r"warning: libgcrypt20-dev 1\.10\.1-3 .* 1\.10\.1-3\+deb12u1 ", warning)


def test_a_broken_apt_does_not_fail_the_build(tmp_path: Path) -> None:
    assert outdated(tmp_path, dpkg_query=OWNERS, apt_cache="echo broken >&2; exit 100") == Outcome(0, b"", "")


def test_a_system_without_apt_hears_nothing(tmp_path: Path) -> None:
    assert outdated(tmp_path) == Outcome(0, b"", "")
