"""The examples run, and the links of the docs lead somewhere."""

import re
from pathlib import Path

import pytest

from programs import CYPHER, PASSWORD, PROJECT, Cypher, Process, Terminal, execute

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/scripting.md"])
def test_the_console_examples_run_and_print_what_they_show(page: str, tmp_path: Path) -> None:
    (tmp_path / "typed").write_text("what the user would type\n")
    variables = {"PATH": f"{CYPHER.parent}:/usr/bin:/bin", "HOME": tmp_path}
    if page == "README.md":
        variables["CYPHER_PASSPHRASE_FILE"] = tmp_path / "typed"
    blocks = re.findall(r"```console\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)
    steps = re.findall(r"^\$ (.*)\n((?:[^$\n].*\n)*)", "".join(blocks), re.MULTILINE)
    assert len(steps) > 4
    for line, shown in steps:
        outcome = execute(["bash", "-o", "pipefail", "-c", f"cd; {line}"], **variables)
        printed = outcome.checked().decode() + outcome.errors
        for expected in shown.splitlines():
            assert expected in printed, line


def test_the_walk_through_subkeys_runs_on_a_terminal(tmp_path: Path, terminal: Terminal) -> None:
    text = (PROJECT / "docs/subkeys.md").read_text()
    steps = re.findall(r"^([a-z-]+)\$ (.*)\n((?:[^$`\n]+\n)*)", text, re.MULTILINE)
    assert len(steps) == text.count("$ ") > 20
    placeholders = ["OLD_ENCRYPT_FPR", "LAPTOP_FPR", "CI_FPR", "NEW_LAPTOP_FPR", "NEW_ENCRYPT_FPR"]
    safe = Cypher(tmp_path, CYPHER_HOME=tmp_path / "safe", PATH=f"{CYPHER.parent}:/usr/bin:/bin")
    for machine, line, shown in steps:
        if "_FPR" in line:
            subkeys = [each["fingerprint"] for each in safe.describe("ann@example.org")["subkeys"]]
            line = re.sub(r"\w+_FPR", lambda word, known=subkeys: known[placeholders.index(word[0])], line)
        script = f"{line}; echo exit $? >/dev/tty"
        with Process(
            [*safe.prefix(CYPHER_HOME=tmp_path / machine), "bash", "-o", "pipefail", "-c", script], terminal
        ) as run:
            while (seen := terminal.expect(rb"(: |\[y/N\] )\Z|exit (\d+)"))[1]:
                terminal.type(f"{PASSWORD if seen[1] == b': ' else 'y'}\n")
            outcome = run.finish()
        printed = outcome.output.decode() + outcome.errors
        assert seen[2] == b"0", f"{line}: {printed}"
        assert [each for each in shown.splitlines() if each not in printed] == [], line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_page_is_listed_and_its_links_resolve(page: Path) -> None:
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
