"""`cypher vault`."""

import re
import shutil
import time

import pytest

from programs import DAY, Cypher, lifetime


def test_an_item_is_put_listed_replaced_and_deleted(ann: Cypher) -> None:
    ann.run("vault", "put", "door code", "--no-passphrase", stdin=b"4711\n")
    ann.run("vault", "put", "Taxes", ann.file("taxes", b"owed"), "--keep", "7d")
    items = ann.json("vault", "list")
    assert [(item["name"], item["size"]) for item in items] == [("Taxes", 4), ("door code", 5)]
    assert (lifetime(items[0]), items[1]["expires"]) == (7 * DAY, None)
    assert re.search(r"door code +5 bytes +[-\d]+ +never", ann.text("vault", "list"))

    ann.attempt("vault", "put", "Taxes", stdin=b"paid").assert_error(59, "--force")
    ann.attempt("vault", "get", "Taxes", "-o", "taxes").assert_error(59, "--force")
    ann.attempt("vault", "get", "taxes", "-o", "copy").assert_error(61, "'taxes'")
    ann.run("vault", "get", "Taxes", "-o", "copy")
    assert (ann.read("copy"), ann.permissions("copy")) == (b"owed", 0o600)
    ann.run("vault", "put", "Taxes", "--force", stdin=b"paid")
    assert ann.run("vault", "get", "Taxes") == b"paid"

    ann.attempt("vault", "delete", "Taxes").assert_error(19, "--yes")
    ann.run("vault", "delete", "Taxes", "--yes")
    ann.attempt("vault", "delete", "Taxes", "--yes").assert_error(61)
    assert ann.run("vault", "get", "door code") == b"4711\n"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("put a --keep 0s", 37),
        ("put a --keep 7", 37),
        ("put a --keep 9999y", 37),
        ("put a\7b", 37),
        ("put", 19),
        ("put a", 67),
        ("put a absent", 61),
        ("get a", 61),
        ("delete a", 61),
        ("list", 0),
        ("purge", 0),
    ],
)
def test_nothing_but_an_item_creates_a_store(ann: Cypher, line: str, status: int) -> None:
    assert ann.attempt("vault", *line.split()).status == status
    assert ann.entries() == []


def test_names_and_contents_need_the_passphrase_and_a_purge_does_not(cypher: Cypher) -> None:
    ann = cypher.using(CYPHER_PASSPHRASE_FILE=cypher.file("passphrase", b"herons"))
    ann.run("vault", "put", "payroll", stdin=b"an invoice")
    ann.run("vault", "put", "brief", "--keep", "1s", stdin=b"soon gone")
    time.sleep(1)
    assert cypher.notes("vault", "purge") == "Erased 1 expired item.\n"
    assert cypher.notes("vault", "purge") == ""

    for line in ["list", "get payroll", "get absent", "put new", "delete payroll -y"]:
        cypher.attempt("vault", *line.split()).assert_error(67)
    ann.attempt("vault", "get", "payroll", "--passphrase-file", ann.file("wrong", b"egrets")).assert_error(67)
    assert ann.run("vault", "get", "payroll") == b"an invoice"
    assert ann.shell("grep -rE 'payroll|invoice' home").status == 1


def test_items_outlive_reseals_and_expire_under_the_privacy_lock(cypher: Cypher) -> None:
    ann = cypher.using(CYPHER_PASSPHRASE_FILE=cypher.file("old", b"herons"))
    ann.run("vault", "put", "kept", "--recovery-code-out", "code", stdin=b"text")
    ann.run("store", "passphrase", "--new-passphrase-file", ann.file("new", b"egrets"))
    ann.attempt("vault", "get", "kept").assert_error(67)
    assert ann.run("vault", "get", "kept", "--passphrase-file", "new") == b"text"
    shutil.rmtree(ann.home / "device")
    ann.run("store", "recover", "--recovery-code-file", "code", "--new-passphrase-file", "old")

    ann.run("config", "set", "privacy-lock", "on")
    ann.run("config", "set", "vault-keep", "1s")
    ann.run("vault", "put", "brief")
    ann.run("config", "set", "vault-keep", "forever")
    time.sleep(1)
    assert cypher.notes("vault", "purge") == "Erased 1 expired item.\n"
    assert ann.run("vault", "get", "kept") == b"text"


def test_any_vault_command_erases_what_has_expired(ann: Cypher) -> None:
    ann.run("vault", "put", "brief", "--keep", "1s", "--no-passphrase", stdin=b"soon gone")
    time.sleep(1)
    ann.attempt("vault", "get", "brief").assert_error(61, "expired")
    assert ann.notes("vault", "purge") == ""


def test_a_stalled_pipe_holds_up_nobody_else(ann: Cypher) -> None:
    ann.run("vault", "put", "large", "--no-passphrase", stdin=bytes(8 << 20))
    with ann.start("vault", "put", "slow") as writer:
        writer.send(bytes(1 << 20))
        line = "cypher vault get large | { head -c 1; cypher vault delete large --yes; cat; } | wc -c"
        assert int(ann.shell(line).checked()) == 8 << 20
        writer.finish().checked()
    assert len(ann.run("vault", "get", "slow")) == 1 << 20


def test_the_largest_item_takes_little_memory(ann: Cypher) -> None:
    # The limit is on all private memory that can be written, stacks included.
    limited = f"prlimit --data={64 << 20} cypher vault"
    ann.shell(f"head -c 256M /dev/zero | {limited} put large --no-passphrase").checked()
    ann.shell(f"{limited} get large | cmp - <(head -c 256M /dev/zero)").checked()
