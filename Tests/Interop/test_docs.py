"""The README's examples run, and the links of the docs lead somewhere."""

import re
from pathlib import Path

import pytest

from programs import CYPHER, PROJECT, execute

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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_page_is_listed_and_its_links_resolve(page: Path) -> None:
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
